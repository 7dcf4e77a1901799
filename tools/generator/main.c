// Writes a made-up but faithful ktrace of any size to standard output, the same on every run.
#include "machine.h"
#include "workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE                                                                                      \
    "usage: generate-ktrace [--records N] [--cpus N] [--live-threads N] [--new-threads N]\n"       \
    "                       [--unread-messages N] [--switch-heavy] [--cut] [--today]\n"            \
    "The trace goes to standard output, and its counts to standard error as JSON.\n"               \
    "--switch-heavy has threads switch and block about 1.7 times as often.\n"                      \
    "--cut ends it with the first 16 bytes of a record.\n"                                         \
    "--today restates it as the FXT of today's kernel; the counts stay those of 2019.\n"

static bool set_figure(struct plan *plan, const char *name, const char *text)
{
    const struct {
        const char *name;
        uint64_t *figure;
        uint64_t lowest;
        uint64_t highest;
    } figures[] = {
        {"--records", &plan->records, 1, UINT32_MAX},
        {"--cpus", &plan->cpus, 1, MAX_CPUS},
        {"--live-threads", &plan->live_threads, 2, MAX_LIVE_THREADS},
        {"--new-threads", &plan->new_threads, 0, 100000000},
        {"--unread-messages", &plan->unread_messages, 0, UINT32_MAX},
    };
    char *end = NULL;
    const uint64_t value = strtoull(text, &end, 10);
    for (size_t i = 0; i < sizeof figures / sizeof figures[0]; i++) {
        if (strcmp(name, figures[i].name) == 0) {
            *figures[i].figure = value;
            return *end == '\0' && value >= figures[i].lowest && value <= figures[i].highest;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    struct plan plan = {.records = 1600000, .cpus = 4, .live_threads = 32, .new_threads = 1000};
    bool is_cut = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--cut") == 0) {
            is_cut = true;
        } else if (strcmp(argv[i], "--switch-heavy") == 0) {
            plan.mix = MIX_SWITCH_HEAVY;
        } else if (strcmp(argv[i], "--today") == 0) {
            records_restate();
        } else if (i + 1 < argc && set_figure(&plan, argv[i], argv[i + 1])) {
            i++;
        } else {
            fputs(USAGE, stderr);
            return 2;
        }
    }
    const uint64_t last_ticks = workload_run(&plan);
    if (is_cut)
        write_cut_record(last_ticks + 1);
    records_finish();
    return 0;
}
