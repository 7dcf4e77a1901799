#include "import/schedule_log.h"

#include "import/filter.h"

enum {
    HELD_SWITCHES = 8192,
    OVERTAKEN_SWITCHES = 64, // how many a switch that was logged late may go before
};

static struct logged_switch *held_at(const struct schedule_log *log, uint64_t position)
{
    return &log->held[position % HELD_SWITCHES];
}

void schedule_log_init(struct importer *importer)
{
    importer->schedule.held =
        heap_alloc(importer->heap, HELD_SWITCHES, sizeof(struct logged_switch));
    importer->schedule.takes_first_runs = true;
}

static void write_oldest(struct importer *importer, uint64_t count)
{
    struct schedule_log *log = &importer->schedule;
    for (size_t i = 0; i < log->first_run_count; i++) {
        struct logged_switch first = {log->first_runs[i], false};
        filter_write_switch(importer, &first);
    }
    log->first_run_count = 0;
    log->takes_first_runs = false;
    for (; count > 0; count--) {
        struct logged_switch *oldest = held_at(log, log->held_from++);
        log->written_ticks = oldest->change.ticks;
        filter_write_switch(importer, oldest);
    }
}

// After all that are not later.
static void insert(struct schedule_log *log, struct logged_switch logged)
{
    uint64_t position = log->held_to++;
    for (; position > log->held_from &&
           held_at(log, position - 1)->change.ticks > logged.change.ticks;
         position--)
        *held_at(log, position) = *held_at(log, position - 1);
    *held_at(log, position) = logged;
}

uint64_t earliest_place(const struct importer *importer)
{
    const struct schedule_log *log = &importer->schedule;
    if (log->is_direct)
        return log->latest;
    if (log->held_to - log->held_from >= OVERTAKEN_SWITCHES)
        return held_at(log, log->held_to - OVERTAKEN_SWITCHES)->change.ticks;
    return max_u64(log->written_ticks, importer->segment_start);
}

void hold_switch(struct importer *importer, const struct fxt_switch *change)
{
    struct schedule_log *log = &importer->schedule;
    insert(log, (struct logged_switch){*change, false});
    if (log->held_to - log->held_from < HELD_SWITCHES)
        return;
    log->is_direct = !importer->options->wakeups && !importer->filter.is_active;
    write_oldest(importer, log->is_direct ? HELD_SWITCHES : 1);
}

void log_first_run(struct importer *importer, const struct fxt_switch *change)
{
    importer->schedule.first_runs[importer->schedule.first_run_count++] = *change;
}

void log_wakeup(struct importer *importer, uint64_t ticks, uint8_t cpu, struct fxt_thread thread)
{
    struct schedule_log *log = &importer->schedule;
    if (ticks < log->written_ticks || ticks < importer->segment_start)
        return;
    insert(log, (struct logged_switch){{.ticks = ticks, .cpu = cpu, .in = thread}, true});
    if (log->held_to - log->held_from == HELD_SWITCHES)
        write_oldest(importer, 1);
}

void end_segment_of_log(struct importer *importer)
{
    struct schedule_log *log = &importer->schedule;
    write_oldest(importer, log->held_to - log->held_from);
    log->held_from = log->held_to = 0;
    log->is_direct = false;
    log->takes_first_runs = true;
}
