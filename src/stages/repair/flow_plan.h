// Finds the flow events that have a partner. A flow event must be written straight behind the
// event that it binds to, so this has to be known before the records are replayed.
#ifndef STAGES_REPAIR_FLOW_PLAN_H
#define STAGES_REPAIR_FLOW_PLAN_H

#include "base/diagnostics.h"
#include "stages/repair/order.h"

struct flow_plan {
    struct sorter *arrows;
    const uint64_t *next;
    uint64_t asked;
};

// Takes all the items of `flows`.
void flow_plan_make(struct flow_plan *plan, struct scratch *scratch, struct sorter *flows,
                    struct diagnostics *diagnostics);

// For each flow event in turn: whether an arrow leads to it, and one from it.
void flow_plan_next(struct flow_plan *plan, bool *has_arrow_in, bool *has_arrow_out);

#endif
