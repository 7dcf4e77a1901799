// What is kept of the runs: one figure for each thread name and gauge, with a reading from each
// run.
#ifndef ANALYSIS_COMPARE_FIGURES_H
#define ANALYSIS_COMPARE_FIGURES_H

#include "analysis/compare/metrics.h"
#include "model/task_table.h"

#define GROUP_SWITCHES "context switches"
#define GROUP_FAULTS "page faults" // whose category depends on the kernel

// A kind of record, which a run may have been traced without.
struct trace_group {
    const struct interned *name;
    size_t runs;          // that have it
    size_t last_run;      // of those, from 1
    const char *file;     // of that run
    bool is_used;         // some figure rests on it
    bool adds_lock_waits; // to those that the syscalls show
    bool has_counts;      // such as a count of its events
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

enum scope {
    SCOPE_THREAD,  // all that share a name and their process's name
    SCOPE_POOL,    // all whose names differ only in a last number
    SCOPE_PROCESS, // "*"
    SCOPES,
};

struct named_thread {
    uint32_t index;
    enum scope scope;
    const struct interned *process;
    const struct interned *name;
    struct named_thread *wider[SCOPES]; // of a thread: itself, its pool or NULL, and its process
    size_t members;                     // of the narrowest scope, in all the runs together
    bool is_in_old;
    bool is_in_new;
    bool is_active_in_old;
    bool is_active_in_new;
    uint64_t old_longest_ns; // of its slices that are timed, in any OLD run
    // The rest is of NEW.
    bool is_one_thread; // which its names pick out
    bool has_own_names; // as filters, they keep all its threads
    uint64_t tid;       // of the busiest
};

// A slice or a wait of NEW, for --why to explain.
struct example {
    uint64_t tid;
    uint64_t start_ns;
    uint64_t length_ns; // 0 if there is none
};

// What one run shows of a figure.
struct reading {
    uint64_t run; // from 0
    uint64_t value;
    uint64_t samples; // the slices, runs or waits behind it
    // A total time if each sample took as long as the first quartile, which stalls leave alone. It
    // is the value where there are too few.
    uint64_t steady_ns;
    uint64_t middle_ns; // the same by the median
    uint64_t longest_ns;
    uint64_t squares; // of each wait for a lock, in microseconds: the variance that chance gives
};

static inline uint64_t reading_value(const struct reading *reading, bool is_steady)
{
    return is_steady ? reading->steady_ns : reading->value;
}

struct figure {
    const struct named_thread *thread;
    struct gauge *gauge;
    struct reading *old; // of the runs that gave one
    size_t old_runs;
    size_t old_capacity;
    bool has_new;
    struct reading new;
    // Of a pool or a process: the parts of that from threads that OLD lacks, and from those for
    // which it has no such figure.
    uint64_t of_new_threads;
    uint64_t of_unmeasured_threads;
    struct example example;
};

// It must not move once it is in use.
struct figure_table {
    struct heap *heap;
    size_t old_runs;
    struct interner names;
    struct map groups_by_name;
    struct map gauge_names; // by group and name, to an array of gauges by metric
    struct map threads_by_names[SCOPES];
    struct map figures_by_owner;
    uint32_t gauge_count;
    struct list groups;
    struct list threads;
    struct list figures;
};

void figures_init(struct figure_table *table, struct heap *heap, size_t old_runs);

// These add what they do not find.
const struct interned *figures_name(struct figure_table *table, const char *text);
struct trace_group *figures_group(struct figure_table *table, const char *name);
struct gauge *figures_gauge(struct figure_table *table, enum metric metric,
                            struct trace_group *group, const char *name);
struct figure *figures_find(struct figure_table *table, const struct named_thread *thread,
                            struct gauge *gauge);

// NULL if there is none.
struct figure *figures_get(const struct figure_table *table, const struct named_thread *thread,
                           const struct gauge *gauge);

// By its stable names.
struct named_thread *figures_thread(struct figure_table *table, const struct trace_thread *thread);

void figures_record(struct figure_table *table, struct figure *figure, bool is_new,
                    struct reading reading);

#endif
