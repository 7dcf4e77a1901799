#include "stages/repair/flow_plan.h"

#include "import/trackers/flow_tracker.h"

enum {
    ARROWS_BUDGET = 1 << 20
};

// An item of the plan is an event's number, and then one of these.
enum planned_end {
    ARROW_OUT,
    ARROW_IN,
    ARROW_IN_FROM_SAME_THREAD,
    ARROW_ENDS,
};

static void add_end(struct flow_plan *plan, uint64_t number, enum planned_end end)
{
    *(uint64_t *)sorter_add(plan->arrows, sizeof number) = number * ARROW_ENDS + end;
}

struct flow_plan flow_plan_make(struct scratch *scratch, struct sorter *flows,
                                struct import_context context)
{
    struct flow_plan plan = {.arrows = sorter_new(scratch, sizeof(uint64_t), ARROWS_BUDGET)};
    struct flow_tracker tracker;
    flow_tracker_init(&tracker, &context, NULL);
    uint64_t number = 0;
    uint64_t losses = 0; // that have started and not ended
    for (const struct flow_item *item = sorter_next(flows); item != NULL;
         item = sorter_next(flows)) {
        if (item->type == 0) {
            context.gaps++;
            losses += item->starts_loss;
            losses -= !item->starts_loss && !item->starts_trace;
            continue;
        }
        const enum flow_part part = item->type == FXT_FLOW_END || losses > 0 ? FLOW_ENDS
                                    : item->type == FXT_FLOW_BEGIN           ? FLOW_STARTS
                                                                             : FLOW_GOES_ON;
        struct flow_stop before = {.number = 0};
        const bool is_linked = flow_link(
            &tracker, (uint64_t)item->offset_words * FXT_WORD, FLOWS_NAMED, item->id, part,
            (struct flow_stop){.anchor.thread.tid = item->task, .number = number}, &before);
        const bool is_own = before.anchor.thread.tid == item->task;
        // A waiter that timed out ends its own flow, which joins it to nobody.
        if (is_linked && !(item->is_contention && is_own)) {
            add_end(&plan, before.number, ARROW_OUT);
            add_end(&plan, number, is_own ? ARROW_IN_FROM_SAME_THREAD : ARROW_IN);
        }
        number++;
    }
    plan.next = sorter_next(plan.arrows);
    return plan;
}

struct flow_arrows flow_plan_next(struct flow_plan *plan)
{
    struct flow_arrows arrows = {false, false, false};
    for (; plan->next != NULL && *plan->next / ARROW_ENDS == plan->asked;
         plan->next = sorter_next(plan->arrows)) {
        const uint64_t end = *plan->next % ARROW_ENDS;
        arrows.has_out |= end == ARROW_OUT;
        arrows.has_in |= end != ARROW_OUT;
        arrows.is_from_same_thread |= end == ARROW_IN_FROM_SAME_THREAD;
    }
    plan->asked++;
    return arrows;
}
