// The critical path. At each moment of an operation it leads from the operation's thread to the one
// that will wake it, and so on, and ends at a thread that waits for no other. One sweep from the
// trace's end to its start serves any number of operations.
#ifndef ANALYSIS_WHY_PATH_H
#define ANALYSIS_WHY_PATH_H

#include "analysis/why/bottlenecks.h"

struct path_step {
    _Alignas(8) uint64_t start_ns;
    uint64_t duration_ns;
    struct link link; // inferred or inverted if any link that leads to it is
    const struct bottleneck *bottleneck;
    const struct trace_thread *lock_waiter; // if that is a lock; else NULL
    enum wait_reason own_reason;            // of the operation's thread, if that is blocked
};

// What ended the wait that a step follows.
struct path_wake {
    const struct trace_thread *waker; // NULL if the step follows no known wake
    bool is_inferred;
};

// An operation's steps that have one bottleneck.
struct share {
    const struct bottleneck *bottleneck;
    uint64_t duration_ns;
};

// A thread that had a CPU while another was runnable.
struct holder {
    const struct trace_thread *thread;
    uint64_t duration_ns;
};

// The steps of one thread in one state.
struct cause {
    struct link link; // in its longest stretch; inferred if any step is
    uint64_t duration_ns;
    struct list behind; // struct holder, the longest first, down to a tenth of that
    uint64_t idle_ns;   // in which the CPU that a runnable thread got was idle
    uint64_t longest_ns;
    uint64_t longest_at; // the serial of a moment in that stretch
};

// Such a wait is the kernel's or a host's doing, though others may have had the CPU for a moment.
static inline bool cause_awaits_idle_cpu(const struct cause *cause)
{
    return cause->idle_ns > cause->duration_ns / 2;
}

struct path {
    struct operation operation;
    struct list shares; // struct share, the largest first
    // The rest is zero if the observer needs no causes.
    struct list causes;                         // struct cause, the largest first
    uint64_t own_ns[PATH_STATES][WAIT_REASONS]; // what the operation's thread itself did
    uint64_t unknown_ns;
    uint64_t inferred_ns;
    uint64_t inverted_ns;
    uint64_t stopped_ns[WAIT_ENDINGS]; // blocked, with no thread to follow
    const struct event_label *loss;    // behind some of the unknown time, or NULL
    // With DETAIL_CHAIN: from the operation's thread to the largest cause, at its longest.
    const struct link *chain;
    size_t chain_length;
};

enum path_detail {
    DETAIL_SHARES,
    DETAIL_CAUSES,      // what a path points to is freed after on_path()
    DETAIL_KEPT_CAUSES, // it stays
    DETAIL_CHAIN,       // so does the chain; for one operation only
};

struct path_observer {
    void *context;
    // Latest first; may be NULL.
    void (*on_step)(void *context, const struct operation *operation, const struct path_step *step,
                    struct path_wake wake);
    void (*on_path)(void *context, const struct path *path);
    enum path_detail detail;
    bool needs_wakes;
};

// `changes` is a finished history's, and `operations` comes from operations_choose().
void path_sweep(struct bottlenecks *bottlenecks, struct sorter *changes, struct sorter *operations,
                const struct path_observer *observer);

#endif
