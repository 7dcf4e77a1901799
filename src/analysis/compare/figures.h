// What is kept of the runs: one figure for each thread name and gauge. The OLD runs are folded
// into a sum and a range.
#ifndef ANALYSIS_COMPARE_FIGURES_H
#define ANALYSIS_COMPARE_FIGURES_H

#include "model/task_table.h"

enum metric {
    METRIC_COUNT,
    METRIC_PAGE_FAULTS,
    METRIC_CPU,
    METRIC_LOCK_WAIT,
    METRIC_RUNNABLE,
    METRIC_P50,
    METRIC_P99,
};

// A kind of record, which a run may have been traced without.
struct trace_group {
    const struct interned *name;
    size_t runs;      // that have it
    size_t last_run;  // of those, from 1
    const char *file; // of that run
    bool is_used;     // some figure rests on it
};

// What a figure measures, whichever thread it is of.
struct gauge {
    uint32_t index;
    enum metric metric;
    struct trace_group *group;
    const struct interned *name; // of the slices; empty for a figure of the whole thread
    bool is_syscall;
    bool is_waiting; // the slices wait or end a wait, so their number follows from other causes
    bool mirrors_syscalls; // each of the slices lies in a syscall
    uint64_t vanished;     // the old figures of the threads that NEW lacks, added up
};

// All the threads that share a name and their process's name.
struct named_thread {
    uint32_t index;
    const struct interned *process;
    const struct interned *name;
    bool is_in_old;
    bool is_in_new;
    bool is_active_in_old;
    bool is_active_in_new;
    bool needs_ids; // in NEW, the names do not pick out one thread
    uint64_t tid;   // of the busiest in NEW
};

// A slice of NEW for --why to explain.
struct example {
    uint64_t tid;
    uint64_t start_ns;
    uint64_t length_ns; // 0 if there is none
};

struct figure {
    const struct named_thread *thread;
    struct gauge *gauge;
    size_t old_runs; // that gave a value
    uint64_t old_sum;
    uint64_t old_min;
    uint64_t old_max;
    bool has_new;
    uint64_t new_value;
    uint64_t samples; // behind a percentile, in the run that has fewest
    // Of a wait for locks, in square microseconds, if each single wait came about by chance.
    uint64_t old_variance; // the largest
    uint64_t new_variance;
    struct example example;
};

// It must not move once it is in use.
struct figure_table {
    struct heap *heap;
    struct interner names;
    struct map groups_by_name;
    struct map gauge_names; // by group and name, to an array of gauges by metric
    struct map threads_by_names;
    struct map figures_by_owner;
    uint32_t gauge_count;
    struct list groups;
    struct list threads;
    struct list figures;
};

void figures_init(struct figure_table *table, struct heap *heap);

// These add what they do not find.
const struct interned *figures_name(struct figure_table *table, const char *text);
struct trace_group *figures_group(struct figure_table *table, const char *name);
struct gauge *figures_gauge(struct figure_table *table, enum metric metric,
                            struct trace_group *group, const char *name);
struct figure *figures_find(struct figure_table *table, const struct named_thread *thread,
                            struct gauge *gauge);

// Ids and addresses in the names become "*", since they change from boot to boot.
struct named_thread *figures_thread(struct figure_table *table, const struct trace_thread *thread);

// Takes one run's value.
void figures_record(struct figure *figure, bool is_new, uint64_t value);

static inline bool metric_is_time(enum metric metric)
{
    return metric != METRIC_COUNT && metric != METRIC_PAGE_FAULTS;
}

static inline bool metric_is_percentile(enum metric metric)
{
    return metric == METRIC_P50 || metric == METRIC_P99;
}

#endif
