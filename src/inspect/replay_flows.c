#include "inspect/replay_state.h"

// Where a flow was last seen.
struct flow_stop {
    const struct moment *event;
    const struct moment *slice_start;
    struct arrow_end end;
};

static void report(const struct replay *replay, enum finding_kind kind, const struct moment *event,
                   const char *fault)
{
    replay_report_event(replay, kind, event, "flow", fault);
}

void replay_init_flows(struct replay *replay)
{
    map_init(&replay->open_flows, replay->timeline->heap);
    pool_init(&replay->flow_pool, replay->timeline->heap, sizeof(struct flow_stop));
}

// We describe a message in an instant that the flow binds to. Fuchsia's importer describes it in
// the flow event, which binds to whatever syscall is open.
static struct flow_stop make_stop(const struct replay *replay, const struct moment *event,
                                  const struct stacked_slice *slice)
{
    const bool binds_to_instant = slice->end_ns == slice->start->ns;
    const struct moment *described = binds_to_instant ? slice->start : event;
    const struct arrow_end end = {
        .track = event->track,
        .label = timeline_label(replay->timeline, described),
        .ns = event->ns,
        .detail = described->detail,
        .marks = described->marks,
    };
    return (struct flow_stop){event, slice->start, end};
}

static bool keeps_stop(const struct replay *replay, const struct flow_stop *stop)
{
    return replay_keeps(replay, stop->event) &&
           filter_keeps_span(replay->filter, stop->end.ns, stop->end.ns);
}

static void draw_arrow(const struct replay *replay, const struct flow_stop *from,
                       const struct flow_stop *to)
{
    if (from->slice_start == to->slice_start)
        report(replay, FINDING_FLOW_TO_ITSELF, to->event, "joins a slice to itself");
    if (replay->observer != NULL && keeps_stop(replay, from) && keeps_stop(replay, to))
        replay->observer->on_arrow(replay->observer->context, &from->end, &to->end);
}

void replay_flow_event(struct replay *replay, const struct moment *event)
{
    const struct track_state *track = &replay->tracks[event->track];
    if (track->depth == 0) {
        report(replay, FINDING_FLOW_NO_SLICE, event, "has no slice to bind to");
        return;
    }
    const struct stacked_slice *slice = &track->stack[track->depth - 1];
    if (slice->end_ns < event->ns)
        report(replay, FINDING_FLOW_STALE_SLICE, event, "binds to a slice that has ended");
    const struct flow_stop stop = make_stop(replay, event, slice);
    struct flow_stop *previous = map_get(&replay->open_flows, event->flow_id);
    if (event->type == MOMENT_FLOW_BEGIN && previous != NULL) {
        report(replay, FINDING_FLOW_ID_IN_USE, event, "begins with the id of one that is open");
    } else if (event->type == MOMENT_FLOW_BEGIN) {
        struct flow_stop *first = pool_take(&replay->flow_pool);
        *first = stop;
        map_put(&replay->open_flows, event->flow_id, first);
    } else if (previous == NULL) {
        report(replay, FINDING_FLOW_WITHOUT_BEGIN, event, "goes on but never began");
    } else {
        draw_arrow(replay, previous, &stop);
        *previous = stop;
        if (event->type == MOMENT_FLOW_END)
            pool_give(&replay->flow_pool, map_remove(&replay->open_flows, event->flow_id));
    }
}

void replay_finish_flows(const struct replay *replay)
{
    const struct timeline *timeline = replay->timeline;
    for (size_t i = 0; i < timeline->moment_count && replay->open_flows.count > 0; i++) {
        const struct moment *event = &timeline->moments[i];
        if (event->type != MOMENT_FLOW_BEGIN && event->type != MOMENT_FLOW_STEP)
            continue;
        const struct flow_stop *stop = map_get(&replay->open_flows, event->flow_id);
        if (stop != NULL && stop->event == event)
            report(replay, FINDING_FLOW_NEVER_ENDS, event, "never ends");
    }
}
