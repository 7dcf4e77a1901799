// Finds the operations that were asked about, and how long their like usually takes. An operation
// is an outermost slice on a thread, among those that --groups and --name keep.
#ifndef ANALYSIS_WHY_OPERATIONS_H
#define ANALYSIS_WHY_OPERATIONS_H

#include "analysis/why/history.h"
#include "base/durations.h"

// The marks of a slice that was not logged whole.
enum {
    OPERATION_PARTIAL = MARK_UNFINISHED | MARK_BEGAN_BEFORE_TRACE | MARK_CLIPPED
};

enum operation_kind {
    OPERATION_SLICE,
    OPERATION_FUTEX_WAIT, // which is one only if the thread does not idle that way
    OPERATION_HANG,
    OPERATION_CPU_WAIT, // outside the others
    OPERATION_STRETCH,  // that --at gives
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
    const struct event_label *method; // of a FIDL call, or NULL
    const struct peers *peers;
    unsigned marks; // enum mark
    enum operation_kind kind;
};

// A call goes by its FIDL method, if that is known.
static inline const struct event_label *operation_name(const struct operation *operation)
{
    return operation->method != NULL ? operation->method : operation->label;
}

enum operations_purpose {
    FOR_SLOWEST,
    FOR_WHY,
    FOR_DIAGNOSIS,
};

struct operation_track;

struct operations {
    const struct trace *trace;
    const struct activity *activities;
    const struct history *history;
    enum operations_purpose purpose;
    struct sorter *candidates; // for the slowest, by tid
    uint64_t most;             // that will be chosen
    uint64_t least_ns;         // of --over
    uint64_t budget_ns;        // UINT64_MAX if there is none
    uint64_t over_budget;      // how many took longer
    bool *has_operation;       // by label: whether one of that name or method is in the window
    uint64_t reaching[64];     // by power of two: how many last that many nanoseconds or more
    unsigned least_power;      // that `most` of them reach
    struct map peers;          // by track and label
    struct operation_track *tracks;
    const struct event_label *cpu_wait, *stretch;
    bool has_slices; // of the chosen threads and groups
    bool has_moment;
    bool is_under_way;  // anything, at that moment
    uint64_t moment_ns; // of --at
    uint64_t count;     // that the filters keep, without the waits for a CPU
    uint64_t cpu_waits; // that were chosen
    uint64_t waits;     // that the filters keep, but that were left out
    uint64_t too_short; // the same
};

// It adds labels to the trace, so it comes before the table of activities. Set that and `history`
// next.
void operations_init(struct operations *operations, struct trace *trace,
                     enum operations_purpose purpose, uint64_t most);
void operations_add_slice(struct operations *operations, const struct ledger_slice *slice);
void operations_add_wait(struct operations *operations, uint32_t track, struct ledger_wait wait);

// A value of --name that no operation has, or NULL.
const char *operations_unmatched_name(const struct operations *operations);

// The same for a value of --thread whose threads have none.
const char *operations_idle_thread(const struct operations *operations);

// Returns a sorter of the `most` slowest, in which the one that ends last comes first.
struct sorter *operations_choose(struct operations *operations);

// Such a sorter, for operations that are added to it with this.
struct sorter *operations_new_sorter(const struct trace *trace);
void operations_add_to_sorter(struct sorter *sorter, struct operation operation);

#endif
