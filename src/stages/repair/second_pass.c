#include "stages/repair/second_pass.h"

#include "stages/repair/events.h"
#include "stages/repair/late_slices.h"
#include "stages/repair/switches.h"

// Whether an item that starts before this trace is an earlier one's. If so, it is counted.
static bool drops_as_earlier(struct repair_events *events, const struct ordered *item)
{
    if (item->kind == ORDERED_NOTE ||
        (item->kind >= ORDERED_TIMED_BEGIN && item->extra >= events->trackers->trace_start))
        return false;
    if (item->kind == ORDERED_FLOW)
        flow_plan_next(&events->flows);
    events->trackers->counts->earlier_trace +=
        item->kind == ORDERED_CALL ? 2 : item->kind != ORDERED_TIMED_END;
    return true;
}

// As one complete event, it would take the next flow event from the slice around it.
static void put_call(struct repair_events *events, struct ordered call, uint64_t ticks)
{
    call.kind = ORDERED_BEGIN;
    repair_events_put(events, &call, ticks);
    call.kind = ORDERED_END;
    repair_events_put(events, &call, call.extra);
}

static NEVER_INLINE void put_item(struct repair_events *events, struct repair_switches *switches,
                                  const struct ordered *item, uint64_t ticks)
{
    struct repair_trackers *trackers = events->trackers;
    if (ticks < trackers->trace_start && drops_as_earlier(events, item))
        return;
    if (item->kind == ORDERED_NOTE)
        repair_switches_note(switches, (const struct order_note *)item);
    else if (item->kind == ORDERED_SWITCH)
        repair_switches_put(switches, (const struct order_switch *)item, ticks);
    else if (item->kind == ORDERED_WAKEUP)
        repair_switches_wake(switches, item, ticks);
    else if (item->kind == ORDERED_CALL)
        put_call(events, *item, ticks);
    else
        repair_events_put(events, item, ticks);
    // A thread that is on no CPU that we know of may run on one that is losing its records.
    if (trackers->losses > 0)
        thread_deactivate_waiting(&trackers->threads, ticks);
    sched_limit_threads(&trackers->sched,
                        (struct stamp){ticks, order_offset_of(item), NO_SOURCE_RECORD});
}

void repair_second_pass(struct scratch *scratch, struct repair_trackers *trackers,
                        struct order *order, const struct rings *rings, struct time_span trace)
{
    struct repair_switches *switches = repair_switches_new(trackers, order, rings);
    struct repair_events events = {
        .trackers = trackers,
        .flows = flow_plan_make(scratch, order->flows, trackers->context),
        .seems_whole = rings_losses(rings)->count == 0,
    };
    trackers->first_ticks = trackers->trace_start = trace.from;
    koids_name_rest(&trackers->koids, &trackers->threads);
    const uint64_t late_start = late_slices_first_start(trackers);
    const struct ordered *item = sorter_next(order->records);
    for (; item != NULL && order_ticks_of(order, item) < late_start;
         item = sorter_next(order->records))
        put_item(&events, switches, item, order_ticks_of(order, item));
    late_slices_begin_first(trackers);
    for (; item != NULL; item = sorter_next(order->records)) {
        const uint64_t ticks = order_ticks_of(order, item);
        if (!repair_events_put_fast(trackers, item, ticks))
            put_item(&events, switches, item, ticks);
    }
    sched_end_segment(&trackers->sched, trace.to, FXT_THREAD_RUNNING);
    trackers->counts->too_deep = trackers->dropped.dropped_for[DROP_TOO_DEEP];
}
