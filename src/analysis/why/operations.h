// Finds the operations that were asked about, and how long their like usually takes. An operation
// is an outermost slice on a thread, among those that --groups keeps.
#ifndef ANALYSIS_WHY_OPERATIONS_H
#define ANALYSIS_WHY_OPERATIONS_H

#include "analysis/ledger.h"
#include "analysis/why/activity.h"
#include "base/durations.h"

// The marks of a slice that was not logged whole.
enum {
    OPERATION_PARTIAL = MARK_UNFINISHED | MARK_BEGAN_BEFORE_TRACE | MARK_CLIPPED
};

// The slices of one name on one thread that were logged whole.
struct peers {
    struct durations lengths;
    uint64_t median_ns; // once one of them is chosen
};

struct operation {
    _Alignas(8) uint64_t key; // for the sorter that it is in
    uint64_t rank;            // 0 for the slowest
    uint64_t start_ns;
    uint64_t duration_ns;
    const struct trace_thread *thread;
    const struct event_label *label;
    const struct peers *peers;
    unsigned marks; // enum mark
};

struct operations {
    const struct trace *trace;
    const struct activity *activities;
    struct sorter *candidates; // for the slowest, by tid
    uint64_t most;             // that will be chosen
    uint64_t reaching[64];     // by power of two: how many last that many nanoseconds or more
    unsigned least_power;      // that `most` of them reach
    struct map peers;          // by track and label
    bool *is_cpu;              // by track
    bool has_slices;           // of the chosen threads and groups
    bool has_moment;
    uint64_t moment_ns; // of --at
    uint64_t count;     // that the filters keep
    uint64_t waits;     // that they keep, but that were left out
};

// With `uses_at`, --at picks instead if it is given.
void operations_init(struct operations *operations, const struct trace *trace,
                     const struct activity *activities, uint64_t most, bool uses_at);
void operations_add_slice(struct operations *operations, const struct ledger_slice *slice);

// Returns a sorter of the `most` slowest, in which the one that ends last comes first.
struct sorter *operations_choose(struct operations *operations);

#endif
