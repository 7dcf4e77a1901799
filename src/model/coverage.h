// Says how long each loss lasts: from its mark until there are records again. For a loss of one CPU
// that takes a switch on it, and for any other, any record of the kernel's.
#ifndef MODEL_COVERAGE_H
#define MODEL_COVERAGE_H

#include "model/trace.h"

struct loss_span {
    struct item mark;
    uint64_t end_ns; // UINT64_MAX if it outlasts the trace
};

static inline bool loss_is_of_all_cpus(const struct item *mark)
{
    return mark->detail == 0;
}

static inline uint16_t loss_cpu(const struct item *mark)
{
    return (uint16_t)(mark->detail - 1);
}

// Set the first three, and leave the rest zero.
struct coverage {
    const struct trace *trace;
    void (*on_end)(void *context, const struct loss_span *loss);
    void *context;
    struct item *open; // their marks
    size_t open_count;
    size_t capacity;
};

void coverage_add_slow(struct coverage *coverage, const struct item *item,
                       const struct event_label *label);

// `label` is NULL for a switch or a wakeup.
static inline void coverage_add(struct coverage *coverage, const struct item *item,
                                const struct event_label *label)
{
    if (coverage->open_count > 0 || (label != NULL && label->role == ROLE_LOSS))
        coverage_add_slow(coverage, item, label);
}

void coverage_finish(struct coverage *coverage);

// The losses that the input told of, but that have no mark. They may lie in any window, except
// that a provider's buffer cannot have filled before the events that came before its notice.
struct unmarked_losses {
    bool has_damage;
    bool has_overflow;
};
struct unmarked_losses coverage_unmarked_losses(const struct trace *trace,
                                                const struct diagnostics *diagnostics);

#endif
