#include "timeline/replay/flows.h"

#include "timeline/replay/slices.h"

// Where a flow was last seen.
struct open_item {
    struct open_item *newer;
    struct open_item *older;
    struct arrow_end end;
    uint32_t slice_offset_words; // that the flow is bound to there
    bool is_shared;              // another process has begun a flow with its id
    uint64_t pid;                // in which the flow began
};

void replay_init_flows(struct replay *replay)
{
    map_init(&replay->open_flows, replay->trace->heap);
    map_init(&replay->shared_flows, replay->trace->heap);
    pool_init(&replay->open_pool, replay->trace->heap, sizeof(struct open_item));
}

// A healthy kernel logs flows that began before the trace, that use an id again, and that a waiter
// ends itself once its wait is over.
static void report(const struct replay *replay, enum diagnostic_kind kind, const struct item *event,
                   const char *fault)
{
    static const enum diagnostic_kind harmless[][2] = {
        {DIAG_FLOW_NO_SLICE, DIAG_KERNEL_FLOW_NO_SLICE},
        {DIAG_FLOW_STALE_SLICE, DIAG_KERNEL_FLOW_STALE_SLICE},
        {DIAG_FLOW_WITHOUT_BEGIN, DIAG_KERNEL_FLOW_WITHOUT_BEGIN},
        {DIAG_FLOW_TO_ITSELF, DIAG_KERNEL_FLOW_TO_ITSELF},
        {DIAG_FLOW_ID_IN_USE, DIAG_FLOW_ID_SHARED}};
    const bool is_of_kernel =
        replay->timeline->has_raw_kernel && trace_label(replay->trace, event)->is_of_kernel;
    for (size_t i = 0; i < COUNT_OF(harmless) && is_of_kernel; i++)
        kind = kind == harmless[i][0] ? harmless[i][1] : kind;
    replay_report(replay, kind, event, fault);
}

static void open_item(struct replay *replay, struct map *open, uint64_t key,
                      const struct open_item *value)
{
    struct open_item *item = pool_take(&replay->open_pool);
    *item = *value;
    item->older = replay->newest_open;
    if (item->older != NULL)
        item->older->newer = item;
    map_put(open, key, replay->newest_open = item);
}

static void close_item(struct replay *replay, struct map *open, uint64_t key)
{
    struct open_item *item = map_remove(open, key);
    *(item->newer != NULL ? &item->newer->older : &replay->newest_open) = item->older;
    if (item->older != NULL)
        item->older->newer = item->newer;
    pool_give(&replay->open_pool, item);
}

// We describe a message in an instant that the flow binds to. Fuchsia's importer describes it in
// the flow event, which binds to whatever syscall is open.
static struct open_item make_stop(const struct replay *replay, const struct item *event,
                                  const struct stacked_slice *slice)
{
    const struct item *described = slice->end_ns == slice->start.ns ? &slice->start : event;
    return (struct open_item){
        .end = {.flow = *event,
                .label = trace_label(replay->trace, described),
                .detail = described->detail,
                .marks = described->marks,
                .anchor = trace_label(replay->trace, &slice->start),
                .anchor_ns = slice->start.ns,
                .anchor_end_ns = slice->end_ns,
                .outermost =
                    trace_label(replay->trace, &replay->tracks[event->track].stack[0].start),
                .is_chosen = replay_chooses(replay, event),
                .order = replay->form != NULL ? replay->form->order : 0},
        .slice_offset_words = slice->start.offset_words,
    };
}

struct flow_place {
    struct map *open;
    uint64_t key;
};

// Perfetto looks for an id in the event's own process first. It crosses to another only while no
// second process has begun it.
static struct flow_place place_flow(struct replay *replay, const struct item *event, uint64_t pid)
{
    const uint64_t parts[] = {event->id, pid};
    const struct flow_place own = {&replay->shared_flows,
                                   hash_words(parts, COUNT_OF(parts), (uintptr_t)replay)};
    if (map_get(own.open, own.key) != NULL)
        return own;
    struct open_item *first = map_get(&replay->open_flows, event->id);
    if (first != NULL && first->pid != pid && event->type == ITEM_FLOW_BEGIN) {
        report(replay, DIAG_FLOW_ID_SHARED, event,
               "has the id of one in another process, so Perfetto v47 loses it");
        first->is_shared = true;
    }
    return first != NULL && first->pid != pid && first->is_shared
               ? own
               : (struct flow_place){&replay->open_flows, event->id};
}

void replay_flow_event(struct replay *replay, const struct item *event)
{
    const struct track_state *track = &replay->tracks[event->track];
    if (track->depth == 0) {
        report(replay, DIAG_FLOW_NO_SLICE, event, "has no slice to bind to");
        return;
    }
    const struct stacked_slice *slice = &track->stack[track->depth - 1];
    if (slice->end_ns < event->ns)
        report(replay, DIAG_FLOW_STALE_SLICE, event, "binds to a slice that has ended");

    struct open_item stop = make_stop(replay, event, slice);
    stop.pid = replay_thread(replay, event->track)->process->pid;
    const struct flow_place place = place_flow(replay, event, stop.pid);
    const struct open_item *previous = map_get(place.open, place.key);
    const bool is_begin = event->type == ITEM_FLOW_BEGIN;
    if (is_begin && previous != NULL) {
        report(replay, DIAG_FLOW_ID_IN_USE, event, "begins with the id of one that is open");
        return;
    }
    if (!is_begin && previous == NULL) {
        report(replay, DIAG_FLOW_WITHOUT_BEGIN, event, "goes on but never began");
        return;
    }
    if (replay->form != NULL)
        sink_put(replay->sink, event, replay->form);
    if (!is_begin) {
        stop.pid = previous->pid;
        stop.is_shared = previous->is_shared;
        stop.end.stop = (uint8_t)min_u64(previous->end.stop + 1U, UINT8_MAX);
        if (previous->slice_offset_words == stop.slice_offset_words)
            report(replay, DIAG_FLOW_TO_ITSELF, event, "joins a slice to itself");
        if (!replay->sink->put_arrow(replay->sink->context, &previous->end, &stop.end))
            stop.end.stop = 0;
        close_item(replay, place.open, place.key);
    }
    if (event->type != ITEM_FLOW_END)
        open_item(replay, place.open, place.key, &stop);
}

void replay_finish_flows(struct replay *replay)
{
    const struct open_item *item = replay->newest_open;
    while (item != NULL && item->older != NULL)
        item = item->older;
    for (; item != NULL; item = item->newer)
        report(replay, DIAG_FLOW_NEVER_ENDS, &item->end.flow, "never ends");
}
