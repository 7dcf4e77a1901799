// What the text and the page of a diagnosis share.
#ifndef ANALYSIS_DIAGNOSE_DIAGNOSIS_WORDING_H
#define ANALYSIS_DIAGNOSE_DIAGNOSIS_WORDING_H

#include "analysis/diagnose/diagnosis.h"

#define WORDING_UNNAMED_HOLDERS "holders that the trace does not name"
#define WORDING_IDLE_CPU "no thread: the CPU was slow to wake, as when a host stalls it"

// The victims of one name, whose group is that of the largest.
struct named_victims {
    struct victim sum;
    size_t groups;
};

static inline bool diagnosis_is_inferred(const struct finding *finding)
{
    return finding->inferred_ns > finding->duration_ns / 2;
}

static inline bool diagnosis_blames_idle_cpu(const struct finding *finding)
{
    return finding->bottleneck->kind == BOTTLENECK_CPU && finding->bottleneck->group == NULL;
}

// The largest first.
struct list diagnosis_victims_by_name(struct heap *heap, const struct list *victims);

// Unless they are asked for, the findings under a hundredth are left to diagnosis_print_rest().
size_t diagnosis_worth_showing(const struct diagnosis *diagnosis);

// "3 operations took 1.0 ms or more, 150.2 ms in all."
void diagnosis_print_extent(struct printer *out, const struct diagnosis *diagnosis);

// "78.1 ms (52%) went to a futex of compositor"
void diagnosis_print_title(struct printer *out, const struct diagnosis *diagnosis,
                           const struct finding *finding);

// These print whole lines, or nothing.
void diagnosis_print_rest(struct printer *out, const struct diagnosis *diagnosis);
void diagnosis_print_doubts(struct printer *out, const struct diagnosis *diagnosis);

#endif
