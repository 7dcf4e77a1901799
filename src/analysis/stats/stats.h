// Where a trace's time went: sums over its items. Every figure is a plain count,
// sum or maximum over what Perfetto would show, so that SQL can reproduce it.
#ifndef ANALYSIS_STATS_STATS_H
#define ANALYSIS_STATS_STATS_H

#include "analysis/locks.h"
#include "analysis/rows.h"
#include "analysis/stats/counters.h"
#include "analysis/stats/latency.h"
#include "base/durations.h"

struct time_sum {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
};

static inline void stats_add_time(struct time_sum *sum, uint64_t ns)
{
    *sum = (struct time_sum){sum->count + 1, add_saturating(sum->total_ns, ns),
                             max_u64(sum->max_ns, ns)};
}

struct cpu_stats {
    uint16_t cpu;
    struct time_sum runs;
    uint64_t irq_ns;
    uint64_t idle_irq_ns; // of that, while no thread ran
    uint64_t known_ns;    // for which its records are whole
    bool has_switch;
    bool is_busy;
    bool irq_found_it_idle;
};

struct thread_stats {
    const struct trace_thread *thread;
    struct cpu_stats *cpu; // if the thread is only a CPU's track
    bool is_seen;
    bool makes_syscalls;
    bool is_unplaced; // it ran, but no switch says where or how long
    struct time_sum runs;
    uint64_t preemptions;
    struct time_sum page_faults;
    const struct durations *wakeups; // their latencies
    uint64_t untimed_wakes;
    uint64_t runnable_ns;
};

struct process_stats {
    const struct trace_process *process;
    uint64_t threads;
    uint64_t cpu_ns;
    uint64_t page_faults;
    uint64_t page_fault_ns;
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
    uint64_t self_ns;
    struct durations lengths; // not of interrupts
};

struct channel_stats {
    const struct trace_process *sender;
    const struct trace_process *receiver;
    struct time_sum messages; // the time is from write to read
    uint64_t bytes;
    uint64_t inferred;
    bool lacks_sizes;
};

struct call_stats {
    const struct trace_process *caller;
    const struct trace_process *server;
    const struct event_label *method; // or NULL
    struct durations lengths;         // from the request to the reply's arrival
};

struct waker_stats {
    const struct trace_thread *waker; // NULL for an interrupt, or if the trace does not say
    const struct trace_thread *woken;
    struct time_sum wakeups; // the time is from the wake to the run
};

struct lock_stats {
    struct lock lock;
    uint32_t row_number;
    const struct trace_process *process;
    struct time_sum waits;
    uint64_t timeouts;
    uint64_t releases;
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

struct stats {
    const char *file; // or NULL
    const char *generation;
    uint64_t ticks_per_second;
    uint64_t start_ns;
    uint64_t duration_ns;
    const struct options *options;
    struct trace *trace;
    unsigned losses; // enum loss
    bool is_filtered;
    struct recorded recorded;
    uint64_t channel_writes;
    uint64_t channel_reads;
    bool has_message_counts;
    bool channels_include_calls;
    const struct latency *latency;

    // The rows. The largest comes first, but see the functions that rank CPUs and wakers.
    struct list cpus;         // struct cpu_stats
    struct list threads;      // struct thread_stats
    struct list syscalls;     // struct slice_stats
    struct list irqs;         // struct slice_stats
    struct list other_slices; // struct slice_stats
    struct list channels;     // struct channel_stats
    struct list locks;        // struct lock_stats
    struct list processes;    // struct process_stats
    struct list calls;        // struct call_stats
    struct list wakers;       // struct waker_stats
    struct list counters;     // struct counter_stats
};

// Plays the source. The rows point into it. `diagnostics` tells of the input's losses.
void stats_gather(struct stats *stats, struct trace *trace, struct item_source source,
                  const struct diagnostics *diagnostics);

// Puts the rows in order; ties go by name or id, so that the order never varies.
void stats_rank(struct stats *stats);
void stats_rank_by_cpu_time(const struct list *slices);

// Brings the busiest that are shown to the front, where they are in their own order.
void stats_rank_cpus(const struct stats *stats, size_t usual);

// There can be a row for each pair of threads, so these are ranked only as far as they are shown.
void stats_rank_wakers(const struct stats *stats, const struct list *wakers, size_t usual);

// As --top allows, or else `usual`.
static inline size_t stats_rows_shown(const struct stats *stats, const struct list *rows,
                                      size_t usual)
{
    return (size_t)min_u64(rows->count, rows_wanted(stats->options, usual));
}

void stats_print_json(struct printer *out, const struct stats *stats);
void stats_print_text(struct printer *out, const struct stats *stats);
void stats_print_fuchsiaperf(struct printer *out, const struct stats *stats, const char *suite);

#endif
