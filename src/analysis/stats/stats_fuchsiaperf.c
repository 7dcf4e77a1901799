// The statistics in Fuchsia's format for performance results. A dashboard follows a label from
// build to build, so a label has no id, address or worker's number, and what shares one is added
// up.
#include "analysis/stats/stats.h"

#include "analysis/thread_groups.h"
#include "base/json.h"

#include <stdio.h>

#define NANOSECONDS "nanoseconds_smallerIsBetter"
#define COUNT "count_smallerIsBetter"

enum {
    MOST_PARTS = 4, // of a label, before the figure's own name
    ESCAPE_LENGTH = sizeof "=2A" - 1,
};

// "thread/player/decode"
struct subject {
    char text[MOST_PARTS * (ESCAPE_LENGTH * TASK_MAX_NAME + 1)];
};

struct result {
    const char *label;
    const char *unit;
    uint64_t total;
    uint64_t whole; // of which the total is a percentage, or 0
};

struct results {
    struct interner labels;
    struct map by_label;
    struct list all;
};

// Any byte that a label may not hold becomes "=" and its value.
static struct subject subject_of(const char *const parts[MOST_PARTS])
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 _.:+-/";
    struct subject subject;
    char *end = subject.text;
    for (size_t i = 0; i < MOST_PARTS && parts[i] != NULL; i++) {
        for (const char *at = parts[i]; *at != '\0'; at++) {
            if (strchr(plain, *at) != NULL)
                *end++ = *at;
            else if (*at == '*')
                end += snprintf(end, ESCAPE_LENGTH + 1, "<n>");
            else
                end += snprintf(end, ESCAPE_LENGTH + 1, "=%02X", (uint8_t)*at);
        }
        *end++ = '/';
    }
    end[-1] = '\0';
    return subject;
}

#define SUBJECT(...) subject_of((const char *const[MOST_PARTS]){__VA_ARGS__})

static struct result *find(struct results *results, const struct subject *subject,
                           const char *figure, const char *unit)
{
    char text[sizeof subject->text + 32];
    const int length = snprintf(text, sizeof text, "%s/%s", subject->text, figure);
    const struct interned *label = interner_find(&results->labels, text, (uint16_t)length, true);
    struct result *result =
        rows_find(&results->all, &results->by_label, label->number, sizeof *result);
    result->label = label->text;
    result->unit = unit;
    return result;
}

static void add(struct results *results, const struct subject *subject, const char *figure,
                const char *unit, uint64_t value)
{
    struct result *result = find(results, subject, figure, unit);
    result->total = add_saturating(result->total, value);
}

static void keep_longest(struct results *results, const struct subject *subject, const char *figure,
                         uint64_t ns)
{
    struct result *result = find(results, subject, figure, NANOSECONDS);
    result->total = max_u64(result->total, ns);
}

static void add_times(struct results *results, const struct subject *subject, struct time_sum sum)
{
    add(results, subject, "count", COUNT, sum.count);
    add(results, subject, "total", NANOSECONDS, sum.total_ns);
    keep_longest(results, subject, "max", sum.max_ns);
}

static void add_percentiles(struct results *results, const struct subject *subject,
                            const struct durations *lengths)
{
    if (lengths->count == 0)
        return;
    keep_longest(results, subject, "p50", durations_percentile(lengths, 50));
    keep_longest(results, subject, "p99", durations_percentile(lengths, 99));
}

static void add_whole_trace(struct results *results, const struct stats *stats)
{
    struct subject subject = SUBJECT("trace");
    add(results, &subject, "duration", "nanoseconds", stats->duration_ns);
    add(results, &subject, "incomplete", COUNT, stats->losses != 0);
    subject = SUBJECT("cpu");
    for (size_t i = 0; i < stats->cpus.count && stats->recorded.switches; i++) {
        const struct cpu_stats *cpu = stats->cpus.items[i];
        add(results, &subject, "busy", NANOSECONDS, cpu->runs.total_ns);
        add(results, &subject, "switches", COUNT, cpu->runs.count);
        if (cpu->known_ns == 0)
            continue;
        struct result *load = find(results, &subject, "load", "percent_smallerIsBetter");
        load->total = add_saturating(load->total, cpu->runs.total_ns);
        load->whole = add_saturating(load->whole, cpu->known_ns);
    }
    subject = SUBJECT("wakeup_latency");
    add_percentiles(results, &subject, &stats->latency->all);
    if (stats->latency->all.count > 0)
        keep_longest(results, &subject, "max", stats->latency->all.max_ns);
}

static void add_thread(struct results *results, const struct recorded *recorded,
                       const struct thread_stats *row)
{
    struct stable_names names = stable_names_of(row->thread->process, row->thread);
    name_fold_number(names.thread);
    const struct subject subjects[] = {SUBJECT("process", names.process),
                                       SUBJECT("thread", names.process, names.thread)};
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        if (recorded->switches && !row->is_unplaced) {
            add(results, &subjects[i], "cpu", NANOSECONDS, row->runs.total_ns);
            add(results, &subjects[i], "runnable", NANOSECONDS, row->runnable_ns);
        }
        if (recorded->page_faults)
            add(results, &subjects[i], "page_faults", COUNT, row->page_faults.count);
    }
}

static void add_slices(struct results *results, const struct list *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        const struct slice_stats *row = rows->items[i];
        const struct event_label *label = row->label;
        char name[TASK_MAX_NAME + 1];
        name_without_ids(name, label->name->text, 0, 0);
        const struct subject subject = label->role == ROLE_SYSCALL ? SUBJECT("syscall", name)
                                       : label->role == ROLE_INTERRUPT
                                           ? SUBJECT("irq", name)
                                           : SUBJECT("slice", label->category->text, name);
        if (row->slices.max_ns == 0) {
            add(results, &subject, "count", COUNT, row->slices.count);
            continue;
        }
        add_times(results, &subject, row->slices);
        add_percentiles(results, &subject, &row->lengths);
    }
}

static void add_calls_and_locks(struct results *results, const struct stats *stats)
{
    for (size_t i = 0; i < stats->calls.count; i++) {
        const struct call_stats *row = stats->calls.items[i];
        const struct stable_names caller = stable_names_of(row->caller, NULL);
        const struct stable_names server = stable_names_of(row->server, NULL);
        const struct subject subject =
            SUBJECT("call", caller.process, server.process,
                    row->method != NULL ? row->method->name->text : NULL);
        add_times(
            results, &subject,
            (struct time_sum){row->lengths.count, row->lengths.total_ns, row->lengths.max_ns});
    }
    for (size_t i = 0; i < stats->locks.count; i++) {
        const struct lock_stats *row = stats->locks.items[i];
        const struct stable_names names = stable_names_of(row->process, NULL);
        const struct subject subject = SUBJECT("lock", lock_noun(row->lock.kind),
                                               row->lock.process != NULL ? names.process : NULL);
        add_times(results, &subject, row->waits);
    }
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct result *)row_at(left))->label,
                  ((const struct result *)row_at(right))->label);
}

static void put_result(struct json *json, const struct result *result, const char *suite)
{
    json_open_row(json);
    json_text(json, "label", result->label);
    json_text(json, "test_suite", suite);
    json_text(json, "unit", result->unit);
    json_open(json, "values", '[');
    if (result->whole > 0)
        print(json_item(json, NULL), "%.4f", 100 * (double)result->total / (double)result->whole);
    else
        json_number(json, NULL, result->total);
    json_close(json, ']');
    json_close(json, '}');
}

void stats_print_fuchsiaperf(struct printer *out, const struct stats *stats, const char *suite)
{
    struct results results = {.all = {0}};
    map_init(&results.labels.by_hash, stats->trace->heap);
    map_init(&results.by_label, stats->trace->heap);
    add_whole_trace(&results, stats);
    for (size_t i = 0; i < stats->threads.count; i++)
        add_thread(&results, &stats->recorded, stats->threads.items[i]);
    add_slices(&results, &stats->syscalls);
    add_slices(&results, &stats->irqs);
    add_slices(&results, &stats->other_slices);
    add_calls_and_locks(&results, stats);
    rows_sort(&results.all, compare_labels);

    struct json json = {.out = out};
    json_open_table(&json, NULL);
    for (size_t i = 0; i < results.all.count; i++)
        put_result(&json, results.all.items[i], suite);
    json_close(&json, ']');
    print(out, "\n");
}
