#include "timeline/replay/replay.h"

#include "timeline/replay/flows.h"
#include "timeline/replay/slices.h"

static bool keeps_scheduling(const struct replay *replay, const struct timeline_event *event,
                             uint32_t track)
{
    return replay->timeline->keeps_scheduling &&
           selection_keeps_thread(replay_thread(replay, track)) &&
           selection_keeps_span(replay->selection, event->ns, event->ns);
}

// Thread 0 stands for any thread that the writer did not know, so it may be in two places at once.
static enum diagnostic_kind kind_for_thread_zero(enum diagnostic_kind kind)
{
    switch (kind) {
    case DIAG_SWITCH_CHAIN_BROKEN:
        return DIAG_ZERO_CHAIN_BROKEN;
    case DIAG_SWITCH_IN_WHILE_RUNNING:
        return DIAG_ZERO_IN_WHILE_RUNNING;
    case DIAG_SWITCH_OUT_WHILE_NOT_RUNNING:
        return DIAG_ZERO_OUT_WHILE_NOT_RUNNING;
    case DIAG_WAKEUP_WHILE_RUNNING:
        return DIAG_ZERO_WAKEUP_WHILE_RUNNING;
    default:
        return kind;
    }
}

static bool is_thread_zero(const struct replay *replay, uint32_t track)
{
    return track != IDLE_TRACK && replay_thread(replay, track)->tid == 0;
}

static void report_scheduling(const struct replay *replay, enum diagnostic_kind kind,
                              const struct timeline_event *event, uint32_t track, const char *fault)
{
    if (is_thread_zero(replay, track) ||
        (kind == DIAG_SWITCH_CHAIN_BROKEN && is_thread_zero(replay, event->track)))
        kind = kind_for_thread_zero(kind);
    if (keeps_scheduling(replay, event, track))
        diagnostics_add_at(replay->timeline->diagnostics, kind, timeline_event_offset(event),
                           "thread %" PRIu64 " %s", replay_thread(replay, track)->tid, fault);
}

// `end` is the next switch that names the thread, or NULL if there is none.
static void end_run(struct replay *replay, uint32_t number, const struct timeline_event *end)
{
    struct track_state *track = &replay->tracks[number];
    struct selection *selection = replay->selection;
    const uint64_t ns = end != NULL ? end->ns : replay->timeline->extent->last_ns;
    const bool is_switched_out = end != NULL && end->track == number;
    const uint64_t cpu_clock = replay_cpu_clock(replay, track, ns);
    const bool was_woken = track->is_woken && track->woken_ns >= selection->from_ns;
    const struct replay_run run = {
        .start = &track->since,
        .end_word = is_switched_out ? end->word : NO_RECORD,
        .length_ns = cpu_clock - track->cpu_ns,
        .never_ends = end == NULL,
        .ended_runnable =
            (is_switched_out && end->state <= FXT_THREAD_RUNNING) || ns > selection->to_ns,
        .runnable_ns = track->ready_ns < track->since.ns
                           ? selection_clip(selection, track->since.ns) -
                                 selection_clip(selection, track->ready_ns)
                           : 0,
        .waker = was_woken ? track->waker : IDLE_TRACK,
        .was_woken = was_woken,
        .latency_ns = was_woken ? track->since.ns - track->woken_ns : 0,
        .is_chosen = selection_keeps_thread(replay_thread(replay, number)),
    };
    track->cpu_ns = cpu_clock;
    track->is_woken = false;
    if (!replay->timeline->keeps_scheduling ||
        !selection_keeps_span(selection, track->since.ns, ns))
        return;
    selection->has_kept |= run.is_chosen;
    if (replay->observer != NULL && replay->observer->on_run != NULL)
        replay->observer->on_run(replay->observer->context, &run);
}

static void switch_out(struct replay *replay, const struct timeline_event *event)
{
    struct track_state *track = &replay->tracks[event->track];
    replay_slices_before_switch(replay, track, event->ns);
    if (track->presence == PRESENCE_ON_CPU) {
        end_run(replay, event->track, event);
    } else if (track->presence == PRESENCE_OFF_CPU) {
        report_scheduling(replay, DIAG_SWITCH_OUT_WHILE_NOT_RUNNING, event, event->track,
                          "is switched out but was not running");
    } else if (replay->observer != NULL && replay->observer->on_lone_end != NULL &&
               keeps_scheduling(replay, event, event->track)) {
        replay->observer->on_lone_end(replay->observer->context, event);
    }
    if (event->state > FXT_THREAD_DEAD) {
        report_scheduling(replay, DIAG_BAD_THREAD_STATE, event, event->track,
                          "is switched out to a state that FXT does not have");
    }
    track->presence = PRESENCE_OFF_CPU;
    track->since = *event;
    track->ready_ns = event->state <= FXT_THREAD_RUNNING ? event->ns : NOT_ENDED;
}

static void switch_in(struct replay *replay, const struct timeline_event *event)
{
    struct track_state *track = &replay->tracks[event->incoming];
    replay_slices_before_switch(replay, track, event->ns);
    if (track->presence == PRESENCE_ON_CPU) {
        report_scheduling(replay, DIAG_SWITCH_IN_WHILE_RUNNING, event, event->incoming,
                          "is switched in but is running already");
        end_run(replay, event->incoming, event);
    }
    if (track->presence != PRESENCE_OFF_CPU || track->ready_ns < replay->last_loss_ns) {
        track->ready_ns = NOT_ENDED;
        track->is_woken = false;
    }
    track->presence = PRESENCE_ON_CPU;
    track->since = *event;
}

static void replay_switch(struct replay *replay, const struct timeline_event *event)
{
    const struct timeline_event previous = replay->last_switches[event->cpu];
    replay->last_switches[event->cpu] = *event;
    if (previous.type == EVENT_SWITCH && previous.incoming != event->track) {
        if (previous.incoming != IDLE_TRACK) {
            report_scheduling(replay, DIAG_SWITCH_CHAIN_BROKEN, event, previous.incoming,
                              "is on a CPU whose next switch names another as outgoing");
        } else {
            report_scheduling(replay, DIAG_SWITCH_CHAIN_BROKEN, event, event->track,
                              "is switched out of an idle CPU");
        }
    }
    if (event->track != IDLE_TRACK)
        switch_out(replay, event);
    if (event->incoming != IDLE_TRACK)
        switch_in(replay, event);
}

// A wakeup in an interrupt names the thread that was interrupted.
static bool is_interrupted(const struct replay *replay, uint32_t number, uint64_t ns)
{
    const struct track_state *track = &replay->tracks[number];
    if (track->presence != PRESENCE_ON_CPU || replay->cpu_tracks[track->since.cpu] == IDLE_TRACK)
        return false;
    const struct track_state *cpu = &replay->tracks[replay->cpu_tracks[track->since.cpu]];
    return cpu->depth > 0 && cpu->stack[0].end_ns > ns &&
           timeline_label(replay->timeline, &cpu->stack[0].start)->role == ROLE_INTERRUPT;
}

static void replay_wakeup(struct replay *replay, const struct timeline_event *event)
{
    struct track_state *track = &replay->tracks[event->track];
    if (track->presence == PRESENCE_ON_CPU) {
        report_scheduling(replay, DIAG_WAKEUP_WHILE_RUNNING, event, event->track,
                          "is woken while it runs");
        return;
    }
    if (track->presence == PRESENCE_UNKNOWN) {
        track->presence = PRESENCE_OFF_CPU;
        track->since = *event;
        track->ready_ns = NOT_ENDED;
    }
    track->ready_ns = min_u64(track->ready_ns, event->ns);
    track->waker =
        event->incoming != IDLE_TRACK && is_interrupted(replay, event->incoming, event->ns)
            ? IDLE_TRACK
            : event->incoming;
    track->is_woken = true;
    track->woken_ns = event->ns;
}

static void replay_event(struct replay *replay, const struct timeline_event *event)
{
    switch (event->type) {
    case EVENT_SPAN:
    case EVENT_BEGIN:
        replay_start_slice(replay, event);
        break;
    case EVENT_END:
        replay_end_slice(replay, event);
        break;
    case EVENT_ASYNC_BEGIN:
    case EVENT_ASYNC_INSTANT:
    case EVENT_ASYNC_END:
        replay_async_event(replay, event);
        break;
    case EVENT_SWITCH:
        replay_switch(replay, event);
        break;
    case EVENT_WAKEUP:
        replay_wakeup(replay, event);
        break;
    default:
        replay_flow_event(replay, event);
        break;
    }
}

void replay_timeline(struct timeline *timeline, const struct replay_observer *observer)
{
    const size_t track_count = timeline->selection.tasks.threads.count;
    struct replay replay = {
        .timeline = timeline,
        .selection = &timeline->selection,
        .observer = observer,
        .tracks = heap_alloc(timeline->heap, track_count, sizeof(struct track_state)),
        .last_switches =
            heap_alloc(timeline->heap, timeline->cpu_count, sizeof(struct timeline_event)),
    };
    replay.cpu_tracks = heap_alloc(timeline->heap, timeline->cpu_count, sizeof(uint32_t));
    memset(replay.cpu_tracks, 0xff, timeline->cpu_count * sizeof(uint32_t));
    for (uint32_t number = 0; number < track_count; number++) {
        uint16_t cpu = 0;
        if (event_thread_is_cpu(replay_thread(&replay, number), &cpu) && cpu < timeline->cpu_count)
            replay.cpu_tracks[cpu] = number;
    }
    replay_init_flows(&replay);
    for (const struct timeline_event *event = sorter_next(timeline->events); event != NULL;
         event = sorter_next(timeline->events)) {
        replay_event(&replay, event);
        if (observer != NULL && observer->on_event != NULL)
            observer->on_event(observer->context, &replay, event);
    }
    for (uint32_t number = 0; number < track_count; number++) {
        replay_finish_slices(&replay, &replay.tracks[number]);
        if (replay.tracks[number].presence == PRESENCE_ON_CPU)
            end_run(&replay, number, NULL);
    }
    replay_finish_flows(&replay);
}
