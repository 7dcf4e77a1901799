// Measures a trace's items for every question: how much of each slice was on a CPU or inside other
// slices, each run, and each wait for a CPU. It says of each whether --process and --thread choose
// it.
#ifndef ANALYSIS_LEDGER_H
#define ANALYSIS_LEDGER_H

#include "model/coverage.h"

// The end of a slice whose end has not come.
#define NOT_ENDED UINT64_MAX

struct ledger_level {
    struct item start; // with the marks and the detail of its end too, once that has come
    const struct event_label *label;
    uint64_t end_ns;
    uint64_t cpu_clock_at_start;
    uint64_t inner_ns;
};

// An instant is a slice of no length, and an async span counts as one.
struct ledger_slice {
    const struct item *start;
    const struct event_label *label;
    uint64_t length_ns;
    uint64_t on_cpu_ns;
    uint64_t self_ns;                  // less the slices inside it
    const struct ledger_level *around; // outermost first
    size_t depth;                      // how many those are
    bool is_async;
    bool is_chosen;
};

// NULL if it is outermost.
static inline const struct event_label *ledger_parent(const struct ledger_slice *slice)
{
    return slice->depth > 0 ? slice->around[slice->depth - 1].label : NULL;
}

// A stay of a thread on a CPU.
struct ledger_run {
    uint32_t track;
    uint16_t cpu;
    uint64_t start_ns;
    uint64_t length_ns;
    bool ended_runnable;
    uint32_t waker;        // the track that a wakeup record names, or IDLE_TRACK
    bool was_woken;        // by a wakeup record,
    uint64_t latency_ns;   // this long before it started
    bool has_untimed_wake; // it had blocked, and no record says when that ended
    bool is_chosen;
};

// For a CPU: from a preemption or a wake, until the thread ran, data was lost or the trace ended.
struct ledger_wait {
    uint64_t start_ns;
    uint64_t length_ns;
};

struct ledger_track {
    struct ledger_level *stack;
    size_t depth;
    size_t capacity;
    bool is_chosen;
    bool is_on_cpu;
    bool is_blocked;
    uint64_t cpu_ns;   // of the runs that have ended
    uint64_t ready_ns; // since when it has waited for the next; NOT_ENDED if it does not
    size_t next_loss;  // as coverage_next_loss() said then
    uint64_t woken_ns;
    struct ledger_run run; // the present or next
};

// Where a trace has such arrows, they give the wakeups' latencies, and else the runs do.
static inline bool arrow_is_wake(const struct arrow_end *from, const struct arrow_end *to)
{
    return from->label->role == ROLE_WAKE && to->label->role == ROLE_WOKEN;
}

struct ledger;

// Any but the first call may be NULL.
struct ledger_observer {
    void *context;
    void (*on_slice)(void *context, const struct ledger_slice *slice);
    void (*on_run)(void *context, const struct ledger_run *run);
    void (*on_wait)(void *context, uint32_t track, struct ledger_wait wait);
    void (*on_arrow)(void *context, const struct arrow_end *from, const struct arrow_end *to);
    void (*on_loss)(void *context, const struct loss_span *loss);
    // Each sample and each item of a watched label once it has been entered, and each switch and
    // wakeup, whose `label` is NULL.
    void (*on_item)(void *context, const struct ledger *ledger, const struct item *item,
                    const struct event_label *label);
    void (*on_unknown_cpu)(void *context, uint32_t cpu, uint64_t from_ns, uint64_t to_ns);
};

const struct ledger_track *ledger_track(const struct ledger *ledger, uint32_t track);
const struct coverage *ledger_coverage(const struct ledger *ledger);

// Plays the whole trace, or with the second only what a cut by time and group would keep.
const struct coverage *ledger_play_all(struct trace *trace, struct item_source source,
                                       const struct ledger_observer *observer);
const struct coverage *ledger_play_kept(struct trace *trace, struct item_source source,
                                        const struct ledger_observer *observer);

#endif
