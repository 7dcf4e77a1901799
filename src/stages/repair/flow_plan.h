// Finds the flow events that have a partner. A flow event must be written straight after the event
// that it binds to, so this has to be known before the first is written.
#ifndef STAGES_REPAIR_FLOW_PLAN_H
#define STAGES_REPAIR_FLOW_PLAN_H

#include "stages/repair/order.h"

struct flow_plan {
    struct sorter *arrows;
    const uint64_t *next;
    uint64_t asked;
};

// Of one flow event: whether an arrow leads to it, and one from it.
struct flow_arrows {
    bool has_in;
    bool has_out;
    bool is_from_same_thread;
};

// Takes all the items of `flows`.
struct flow_plan flow_plan_make(struct scratch *scratch, struct sorter *flows,
                                struct import_context context);

// For each flow event in turn.
struct flow_arrows flow_plan_next(struct flow_plan *plan);

#endif
