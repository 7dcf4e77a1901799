// The one account of when a trace is whole, for every question and for the filter. It follows the
// marks. A loss of one CPU lasts until that CPU's next switch. A loss of all lasts until the
// kernel's next record, and on a CPU that does not switch again, to the end. Outside the span of
// the kernel's records no CPU is known.
#ifndef MODEL_COVERAGE_H
#define MODEL_COVERAGE_H

#include "model/trace.h"

struct loss_span {
    struct item mark;
    uint64_t end_ns; // UINT64_MAX if it outlasts the trace
};

static inline bool loss_is_of_all_cpus(const struct item *mark)
{
    return mark->loss_cpu == 0;
}

struct cpu_coverage {
    uint64_t lost_ns;
    uint64_t unknown_since;
    uint64_t resumed_ns; // if its next switch comes, it was known from here on; or UINT64_MAX
    uint64_t latest_mark_ns;
    bool is_unknown;
    bool has_own_loss;
};

// Set the first four, and leave the rest zero.
struct coverage {
    const struct trace *trace;
    void (*on_end)(void *context, const struct loss_span *loss); // or NULL
    void (*on_unknown_cpu)(void *context, uint32_t cpu, uint64_t from_ns,
                           uint64_t to_ns); // the same
    void *context;
    struct item *marks; // of all the losses so far
    size_t count, capacity;
    size_t *open; // their places in `marks`, in order
    size_t open_count, open_capacity;
    size_t unknown_cpus;
    uint64_t lost_on_all_ns, lost_on_all_until;
    struct cpu_coverage *cpus; // NULL unless they are counted
    unsigned kinds;            // enum loss
};

// Before the first item, for those who will ask how long a CPU is known.
void coverage_count_cpus(struct coverage *coverage);

void coverage_add_slow(struct coverage *coverage, const struct item *item,
                       const struct event_label *label);

// Takes the items in time order. `label` is NULL for a switch or a wakeup.
static inline void coverage_add(struct coverage *coverage, const struct item *item,
                                const struct event_label *label)
{
    if (coverage->open_count > 0 ||
        (label != NULL ? label->role == ROLE_LOSS : coverage->unknown_cpus > 0))
        coverage_add_slow(coverage, item, label);
}

// A thread that is on no CPU from `ns` on may run unseen once this loss has begun: the first that
// is open, or that begins then or later. Ask coverage_mark() about it when the stretch is over.
size_t coverage_next_loss(const struct coverage *coverage, uint64_t ns);

// NULL if that loss has not begun.
static inline const struct item *coverage_mark(const struct coverage *coverage, size_t loss)
{
    return loss < coverage->count ? &coverage->marks[loss] : NULL;
}

void coverage_finish(struct coverage *coverage);

// Once it is finished: how much of the window.
uint64_t coverage_known_ns(const struct coverage *coverage, uint32_t cpu);

// The kinds of loss that the input told of, but that have no mark. They may lie in any window.
unsigned coverage_unmarked_losses(const struct trace *trace, const struct diagnostics *diagnostics);

#endif
