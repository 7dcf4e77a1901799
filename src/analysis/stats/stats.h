// Where a trace's time went: sums over a replay of its timeline. Every figure is a plain count,
// sum or maximum over what Perfetto would show, so that SQL can reproduce it.
#ifndef ANALYSIS_STATS_STATS_H
#define ANALYSIS_STATS_STATS_H

#include "timeline/timeline.h"

struct time_sum {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
};

struct cpu_stats {
    uint16_t cpu;
    struct time_sum runs;
    uint64_t irq_ns;
};

struct thread_stats {
    const struct trace_thread *thread;
    struct cpu_stats *cpu; // if the thread is only a CPU's track
    bool is_seen;
    struct time_sum runs;
    uint64_t preemptions;
    struct time_sum page_faults;
    struct time_sum wakeups; // from arrows; in the end, from records if there were none
    struct time_sum recorded_wakeups;
};

// Of all the slices with one label.
struct slice_stats {
    const struct event_label *label;
    struct time_sum slices;
    uint64_t on_cpu_ns;
    uint64_t unfinished;
    uint64_t began_before_trace;
    uint64_t continued;
    uint64_t clipped;
    uint64_t on_cpu_tracks;
    uint64_t *lengths; // kept for syscalls only
    size_t lengths_capacity;
    uint64_t p50_ns;
    uint64_t p99_ns;
};

struct channel_stats {
    const struct trace_process *sender;
    const struct trace_process *receiver;
    struct time_sum messages; // the time is from write to read
    uint64_t bytes;
    uint64_t inferred;
};

struct lock_stats {
    bool is_futex; // else a kernel mutex
    uint64_t address;
    const struct trace_process *process;
    struct time_sum waits;
    uint64_t threads;
};

// Whether the trace has any of a kind. Without it a figure is unknown rather than 0.
struct recorded {
    bool switches;
    bool syscalls;
    bool irqs;
    bool page_faults;
    bool wakeups;
    bool channels;
    bool locks;
};

enum loss {
    LOSS_BUFFER_FULL = 1 << 0,
    LOSS_PAUSE = 1 << 1,
    LOSS_DAMAGE = 1 << 2,
};

struct stats {
    const char *file; // or NULL
    uint64_t duration_ns;
    unsigned losses; // enum loss
    bool is_filtered;
    struct recorded recorded;
    uint64_t channel_writes;
    uint64_t channel_reads;

    // The rows. CPUs are in their own order; in the others the largest comes first.
    struct list cpus;         // struct cpu_stats
    struct list threads;      // struct thread_stats
    struct list syscalls;     // struct slice_stats
    struct list irqs;         // struct slice_stats
    struct list other_slices; // struct slice_stats
    struct list channels;     // struct channel_stats
    struct list locks;        // struct lock_stats
};

// Replays the finished timeline. The rows point into it. `diagnostics` tells of the input's losses.
void stats_gather(struct stats *stats, struct timeline *timeline,
                  const struct diagnostics *diagnostics);

// Puts the rows in order; ties go by name or id, so that the order never varies.
void stats_rank(struct stats *stats);

// "buffer full", "tracing paused" or "damaged input", as the markers in a trace are named.
const char *stats_loss_name(enum loss loss);

void stats_print_json(struct printer *out, const struct stats *stats);
void stats_print_text(struct printer *out, const struct stats *stats);

#endif
