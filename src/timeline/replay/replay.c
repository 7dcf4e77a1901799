#include "timeline/replay/replay.h"

#include "timeline/replay/flows.h"
#include "timeline/replay/slices.h"

static bool keeps_scheduling(const struct replay *replay, const struct item *event, uint32_t track)
{
    return replay->selection->keeps_scheduling &&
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
                              const struct item *event, uint32_t track, const char *fault)
{
    if (is_thread_zero(replay, track) ||
        (kind == DIAG_SWITCH_CHAIN_BROKEN && is_thread_zero(replay, event->track)))
        kind = kind_for_thread_zero(kind);
    if (keeps_scheduling(replay, event, track))
        diagnostics_add_at(replay->timeline->diagnostics, kind, item_offset(event),
                           "thread %" PRIu64 " %s", replay_thread(replay, track)->tid, fault);
}

static void switch_out(struct replay *replay, const struct item *event)
{
    struct track_state *track = &replay->tracks[event->track];
    replay_slices_before_switch(replay, track, event->ns);
    if (track->presence == PRESENCE_OFF_CPU)
        report_scheduling(replay, DIAG_SWITCH_OUT_WHILE_NOT_RUNNING, event, event->track,
                          "is switched out but was not running");
    if (event->state > FXT_THREAD_DEAD)
        report_scheduling(replay, DIAG_BAD_THREAD_STATE, event, event->track,
                          "is switched out to a state that FXT does not have");
    track->presence = PRESENCE_OFF_CPU;
    track->since_ns = event->ns;
    track->next_loss = coverage_next_loss(&replay->coverage, event->ns);
}

static void switch_in(struct replay *replay, const struct item *event)
{
    struct track_state *track = &replay->tracks[event->incoming];
    replay_slices_before_switch(replay, track, event->ns);
    if (track->presence == PRESENCE_ON_CPU)
        report_scheduling(replay, DIAG_SWITCH_IN_WHILE_RUNNING, event, event->incoming,
                          "is switched in but is running already");
    track->presence = PRESENCE_ON_CPU;
    track->since_ns = event->ns;
}

static void replay_switch(struct replay *replay, const struct item *event)
{
    const struct item previous = replay->last_switches[event->cpu];
    replay->last_switches[event->cpu] = *event;
    if (previous.type == ITEM_SWITCH && previous.incoming != event->track) {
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
    sink_put(replay->sink, event, replay->form);
}

static void replay_wakeup(struct replay *replay, const struct item *event)
{
    struct track_state *track = &replay->tracks[event->track];
    if ((event->marks & MARK_NO_RECORD) != 0) {
        if (replay->timeline->has_wakeups || track->presence == PRESENCE_ON_CPU)
            return;
    } else if (track->presence == PRESENCE_ON_CPU) {
        // A healthy kernel can wake a thread that has not left its CPU yet.
        report_scheduling(replay,
                          replay->timeline->has_raw_kernel ? DIAG_ZERO_WAKEUP_WHILE_RUNNING
                                                           : DIAG_WAKEUP_WHILE_RUNNING,
                          event, event->track, "is woken while it runs");
    } else if (track->presence == PRESENCE_UNKNOWN) {
        track->presence = PRESENCE_OFF_CPU;
        track->since_ns = event->ns;
        track->next_loss = coverage_next_loss(&replay->coverage, event->ns);
    }
    sink_put(replay->sink, event, replay->form);
}

static void replay_async_event(struct replay *replay, const struct item *event)
{
    const uint64_t pid = replay_thread(replay, event->track)->process->pid;
    if (!async_spans_put(&replay->spans, replay->sink, *event, pid, replay->form))
        replay_report(replay, DIAG_ASYNC_WITHOUT_BEGIN, event, "ends but never began");
}

static void replay_event(struct replay *replay, const struct item *event)
{
    if (replay->timeline->has_losses)
        coverage_add(&replay->coverage, event,
                     item_is_scheduling(event) ? NULL : trace_label(replay->trace, event));
    switch (event->type) {
    case ITEM_SPAN:
    case ITEM_BEGIN:
        replay_start_slice(replay, event);
        break;
    case ITEM_END:
        replay_end_slice(replay, event);
        break;
    case ITEM_ASYNC_BEGIN:
    case ITEM_ASYNC_INSTANT:
    case ITEM_ASYNC_END:
        replay_async_event(replay, event);
        break;
    case ITEM_COUNTER:
        sink_put(replay->sink, event, replay->form);
        break;
    case ITEM_SWITCH:
        replay_switch(replay, event);
        break;
    case ITEM_WAKEUP:
        replay_wakeup(replay, event);
        break;
    default:
        replay_flow_event(replay, event);
        break;
    }
}

void replay_timeline(struct timeline *timeline, const struct item_sink *sink, bool with_forms)
{
    struct trace *trace = timeline->trace;
    struct item_form form = {0};
    struct replay replay = {
        .timeline = timeline,
        .trace = trace,
        .selection = &trace->selection,
        .sink = sink,
        .coverage.trace = trace,
        .form = with_forms ? &form : NULL,
        .tracks = heap_alloc(trace->heap, timeline->track_count, sizeof(struct track_state)),
        .last_switches = heap_alloc(trace->heap, timeline->cpu_count, sizeof(struct item)),
    };
    async_spans_init(&replay.spans, trace);
    replay_init_flows(&replay);
    events_start(&timeline->events);
    const struct item *event = NULL;
    while ((event = events_next(&timeline->events, replay.form)) != NULL)
        replay_event(&replay, event);
    for (size_t number = 0; number < timeline->track_count; number++)
        replay_finish_slices(&replay, &replay.tracks[number]);
    for (struct item begin; async_spans_end_next(&replay.spans, sink, &begin);)
        replay_report(&replay, DIAG_ASYNC_NEVER_ENDS, &begin, "begins but never ends");
    replay_finish_flows(&replay);
    sink->finish(sink->context);
}

static void play(void *timeline, const struct item_sink *sink)
{
    replay_timeline(timeline, sink, false);
}

struct item_source replay_source(struct timeline *timeline)
{
    return (struct item_source){play, timeline};
}
