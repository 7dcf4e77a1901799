#include "timeline/replay/flows.h"

#include "timeline/replay/slices.h"

// Where a flow was last seen, or an async span's begin.
struct open_item {
    struct open_item *newer;
    struct open_item *older;
    struct open_item *around; // the async span with the same key that this one lies in
    struct arrow_end end;
    uint32_t slice_word; // that the flow is bound to there
    bool is_kept;        // by --groups and the window
    bool is_shared;      // another process has begun a flow with its id
    uint64_t pid;        // in which the flow began
};

void replay_init_flows(struct replay *replay)
{
    map_init(&replay->open_flows, replay->timeline->heap);
    map_init(&replay->shared_flows, replay->timeline->heap);
    map_init(&replay->open_spans, replay->timeline->heap);
    pool_init(&replay->open_pool, replay->timeline->heap, sizeof(struct open_item));
}

static void open_item(struct replay *replay, struct map *open, uint64_t key,
                      const struct open_item *value)
{
    struct open_item *item = pool_take(&replay->open_pool);
    *item = *value;
    item->around = map_get(open, key);
    item->older = replay->newest_open;
    if (item->older != NULL)
        item->older->newer = item;
    map_put(open, key, replay->newest_open = item);
}

static void close_item(struct replay *replay, struct map *open, uint64_t key)
{
    struct open_item *item = map_remove(open, key);
    if (item->around != NULL)
        map_put(open, key, item->around);
    *(item->newer != NULL ? &item->newer->older : &replay->newest_open) = item->older;
    if (item->older != NULL)
        item->older->newer = item->newer;
    pool_give(&replay->open_pool, item);
}

// Without its slice a flow event would bind to another, so one that may only touch the window is
// not enough.
static bool keeps_stop(const struct replay *replay, const struct timeline_event *event,
                       const struct stacked_slice *slice)
{
    const struct selection *selection = replay->selection;
    const uint64_t known_end = min_u64(slice->end_ns, max_u64(event->ns, slice->start.ns + 1));
    return timeline_label(replay->timeline, event)->is_kept &&
           timeline_label(replay->timeline, &slice->start)->is_kept &&
           selection_keeps_span(selection, event->ns, event->ns) &&
           selection_keeps_span(selection, slice->start.ns,
                                slice->end_ns != NOT_ENDED ? slice->end_ns : known_end);
}

// We describe a message in an instant that the flow binds to. Fuchsia's importer describes it in
// the flow event, which binds to whatever syscall is open.
static struct open_item make_stop(const struct replay *replay, const struct timeline_event *event,
                                  const struct stacked_slice *slice)
{
    const struct timeline_event *described =
        slice->end_ns == slice->start.ns ? &slice->start : event;
    return (struct open_item){
        .end = {*event, timeline_label(replay->timeline, described), described->detail,
                described->marks, replay_chooses(replay, event), 0,
                timeline_label(replay->timeline, &replay->tracks[event->track].stack[0].start)},
        .slice_word = slice->start.word,
        .is_kept = keeps_stop(replay, event, slice),
    };
}

struct flow_place {
    struct map *open;
    uint64_t key;
};

// Perfetto looks for an id in the event's own process first. It crosses to another only while no
// second process has begun it.
static struct flow_place place_flow(struct replay *replay, const struct timeline_event *event,
                                    uint64_t pid)
{
    const uint64_t parts[] = {event->id, pid};
    const struct flow_place own = {&replay->shared_flows,
                                   hash_words(parts, COUNT_OF(parts), (uintptr_t)replay)};
    if (map_get(own.open, own.key) != NULL)
        return own;
    struct open_item *first = map_get(&replay->open_flows, event->id);
    if (first != NULL && first->pid != pid && event->type == EVENT_FLOW_BEGIN) {
        replay_report(replay, DIAG_FLOW_ID_SHARED, event,
                      "has the id of one in another process, so Perfetto v47 loses it");
        first->is_shared = true;
    }
    return first != NULL && first->pid != pid && first->is_shared
               ? own
               : (struct flow_place){&replay->open_flows, event->id};
}

void replay_flow_event(struct replay *replay, const struct timeline_event *event)
{
    struct track_state *track = &replay->tracks[event->track];
    if (track->depth == 0) {
        replay_report(replay, DIAG_FLOW_NO_SLICE, event, "has no slice to bind to");
        return;
    }
    const struct stacked_slice *slice = &track->stack[track->depth - 1];
    if (slice->end_ns < event->ns)
        replay_report(replay, DIAG_FLOW_STALE_SLICE, event, "binds to a slice that has ended");

    struct open_item stop = make_stop(replay, event, slice);
    stop.pid = replay_thread(replay, event->track)->process->pid;
    const struct flow_place place = place_flow(replay, event, stop.pid);
    const struct open_item *previous = map_get(place.open, place.key);
    const bool is_begin = event->type == EVENT_FLOW_BEGIN;
    if (is_begin && previous != NULL) {
        replay_report(replay, DIAG_FLOW_ID_IN_USE, event, "begins with the id of one that is open");
        return;
    }
    if (!is_begin && previous == NULL) {
        replay_report(replay, DIAG_FLOW_WITHOUT_BEGIN, event, "goes on but never began");
        return;
    }
    if (!is_begin) {
        stop.pid = previous->pid;
        stop.is_shared = previous->is_shared;
        stop.end.stop = (uint8_t)min_u64(previous->end.stop + 1U, UINT8_MAX);
        // The arrow ends where the run starts, so it tells how long the thread waited for that.
        if (previous->end.label->role == ROLE_WAKE && stop.end.label->role == ROLE_WOKEN)
            track->ready_ns = min_u64(track->ready_ns, previous->end.event.ns);
        if (previous->slice_word == stop.slice_word)
            replay_report(replay, DIAG_FLOW_TO_ITSELF, event, "joins a slice to itself");
        if (replay->observer != NULL && previous->is_kept && stop.is_kept)
            replay->observer->on_arrow(replay->observer->context, &previous->end, &stop.end);
        close_item(replay, place.open, place.key);
    }
    if (event->type != EVENT_FLOW_END)
        open_item(replay, place.open, place.key, &stop);
}

// Perfetto has a track for each process, name and id.
static uint64_t async_key(const struct replay *replay, const struct timeline_event *event)
{
    const uint64_t parts[] = {event->id, replay_thread(replay, event->track)->process->pid,
                              timeline_label(replay->timeline, event)->name->number};
    return hash_words(parts, COUNT_OF(parts), (uintptr_t)replay);
}

void replay_async_event(struct replay *replay, const struct timeline_event *event)
{
    const uint64_t key = async_key(replay, event);
    const struct open_item *begin = map_get(&replay->open_spans, key);
    struct stacked_slice span = {.start = *event, .end_ns = event->ns, .end_word = NO_RECORD};
    if (event->type == EVENT_ASYNC_BEGIN) {
        open_item(replay, &replay->open_spans, key, &(struct open_item){.end.event = *event});
    } else if (event->type == EVENT_ASYNC_INSTANT) {
        replay_hand_over(replay, NULL, &span);
    } else if (begin == NULL) {
        replay_report(replay, DIAG_ASYNC_WITHOUT_BEGIN, event, "ends but never began");
        replay_hand_over_lone_end(replay, event);
    } else {
        span.start = begin->end.event;
        span.start.marks |= event->marks;
        span.end_word = event->word;
        replay_hand_over(replay, NULL, &span);
        close_item(replay, &replay->open_spans, key);
    }
}

void replay_finish_flows(struct replay *replay)
{
    const struct open_item *item = replay->newest_open;
    while (item != NULL && item->older != NULL)
        item = item->older;
    for (; item != NULL; item = item->newer) {
        struct stacked_slice span = {.start = item->end.event,
                                     .end_ns = replay->timeline->extent->last_ns,
                                     .end_word = NO_RECORD,
                                     .never_ends = true};
        if (item->end.event.type == EVENT_ASYNC_BEGIN) {
            replay_report(replay, DIAG_ASYNC_NEVER_ENDS, &span.start, "begins but never ends");
            replay_hand_over(replay, NULL, &span);
        } else {
            replay_report(replay, DIAG_FLOW_NEVER_ENDS, &item->end.event, "never ends");
        }
    }
}
