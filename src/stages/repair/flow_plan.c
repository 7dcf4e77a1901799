#include "stages/repair/flow_plan.h"

#include "base/pool.h"

enum {
    MAX_OPEN_FLOWS = 1 << 17,
    ARROWS_BUDGET = 1 << 20,
};

// The last event of a flow that has not ended.
struct flow_stop {
    uint64_t number;
    uint64_t losses; // that had started by then
    uint32_t tid;
};

// An item is an event's number, doubled, plus 1 if the arrow leads to it.
static void add_arrow(struct flow_plan *plan, uint64_t from, uint64_t to)
{
    *(uint64_t *)sorter_add(plan->arrows, sizeof from) = from * 2;
    *(uint64_t *)sorter_add(plan->arrows, sizeof to) = to * 2 + 1;
}

void flow_plan_make(struct flow_plan *plan, struct scratch *scratch, struct sorter *flows,
                    struct diagnostics *diagnostics)
{
    struct map open;
    struct pool stops;
    map_init(&open, scratch->heap);
    pool_init(&stops, scratch->heap, sizeof(struct flow_stop));
    *plan = (struct flow_plan){.arrows = sorter_new(scratch, sizeof(uint64_t), ARROWS_BUDGET)};
    uint64_t number = 0;
    uint64_t started = 0;
    uint64_t ended = 0;
    for (const struct flow_item *item = sorter_next(flows); item != NULL;
         item = sorter_next(flows)) {
        if (item->type == 0) {
            started += item->starts_loss || item->starts_trace;
            ended += !item->starts_loss;
            continue;
        }
        struct flow_stop *stop = map_remove(&open, item->id);
        // Ids recur, so a loss may hide this flow's end and another's begin. A waiter that timed
        // out ends its own flow, which joins it to nobody.
        if (stop != NULL && item->type != FXT_FLOW_BEGIN && stop->losses == started &&
            !(item->is_contention && stop->tid == item->tid))
            add_arrow(plan, stop->number, number);
        if (stop != NULL)
            pool_give(&stops, stop);
        if (item->type != FXT_FLOW_END && started == ended && open.count == MAX_OPEN_FLOWS) {
            diagnostics_add(diagnostics, DIAG_FLOW_LIMIT, 0,
                            "more than %d flows are open; further ones get no arrows",
                            MAX_OPEN_FLOWS);
        } else if (item->type != FXT_FLOW_END && started == ended) {
            stop = pool_take(&stops);
            *stop = (struct flow_stop){number, started, item->tid};
            map_put(&open, item->id, stop);
        }
        number++;
    }
    plan->next = sorter_next(plan->arrows);
}

void flow_plan_next(struct flow_plan *plan, bool *has_arrow_in, bool *has_arrow_out)
{
    *has_arrow_in = *has_arrow_out = false;
    for (; plan->next != NULL && *plan->next / 2 == plan->asked;
         plan->next = sorter_next(plan->arrows))
        *(*plan->next % 2 != 0 ? has_arrow_in : has_arrow_out) = true;
    plan->asked++;
}
