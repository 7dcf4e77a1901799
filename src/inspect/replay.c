#include "inspect/replay_state.h"

#include <inttypes.h>

void replay_report_event(const struct replay *replay, enum finding_kind kind,
                         const struct moment *event, const char *what, const char *fault)
{
    if (!replay_keeps(replay, event) || !filter_keeps_span(replay->filter, event->ns, event->ns))
        return;
    findings_add(replay->timeline->findings, kind, moment_offset(event),
                 "%s '%s' of thread %" PRIu64 " %s", what,
                 timeline_label(replay->timeline, event)->name->text,
                 replay_thread(replay, event->track)->tid, fault);
}

static bool keeps_runs(const struct replay *replay, uint32_t track)
{
    return replay->timeline->scheduling_category->as_category == VERDICT_KEEP &&
           replay_thread(replay, track)->process->verdict == VERDICT_KEEP;
}

static void report_scheduling(const struct replay *replay, enum finding_kind kind,
                              const struct moment *moment, uint32_t track, const char *fault)
{
    if (!keeps_runs(replay, track) || !filter_keeps_span(replay->filter, moment->ns, moment->ns))
        return;
    findings_add(replay->timeline->findings, kind, moment_offset(moment), "thread %" PRIu64 " %s",
                 replay_thread(replay, track)->tid, fault);
}

static void end_run(struct replay *replay, uint32_t number, uint64_t ns, bool is_runnable)
{
    struct track_state *track = &replay->tracks[number];
    const struct filter *filter = replay->filter;
    const uint64_t start_ns = track->since->ns;
    const uint64_t cpu_clock = replay_cpu_clock(replay, track, ns);
    const bool was_woken = track->wakeup != NULL && track->wakeup->ns >= filter->from_ns;
    const struct run run = {
        .track = number,
        .cpu = track->since->cpu,
        .length_ns = cpu_clock - track->cpu_ns,
        .ended_runnable = is_runnable || ns > filter->to_ns,
        .was_woken = was_woken,
        .latency_ns = was_woken ? start_ns - track->wakeup->ns : 0,
    };
    track->cpu_ns = cpu_clock;
    track->wakeup = NULL;
    if (replay->observer != NULL && keeps_runs(replay, number) &&
        filter_keeps_span(filter, start_ns, ns))
        replay->observer->on_run(replay->observer->context, &run);
}

static void switch_out(struct replay *replay, const struct moment *moment)
{
    struct track_state *track = &replay->tracks[moment->track];
    replay_slices_before_switch(replay, track, moment->ns);
    if (track->presence == PRESENCE_ON_CPU) {
        end_run(replay, moment->track, moment->ns, moment->state <= FXT_THREAD_RUNNING);
    } else if (track->presence == PRESENCE_OFF_CPU) {
        report_scheduling(replay, FINDING_SWITCH_OUT_WHILE_NOT_RUNNING, moment, moment->track,
                          "is switched out but was not running");
    }
    if (moment->state > FXT_THREAD_DEAD) {
        report_scheduling(replay, FINDING_BAD_THREAD_STATE, moment, moment->track,
                          "is switched out to a state that FXT does not have");
    }
    track->presence = PRESENCE_OFF_CPU;
    track->since = moment;
}

static void switch_in(struct replay *replay, const struct moment *moment)
{
    struct track_state *track = &replay->tracks[moment->incoming];
    replay_slices_before_switch(replay, track, moment->ns);
    if (track->presence == PRESENCE_ON_CPU) {
        report_scheduling(replay, FINDING_SWITCH_IN_WHILE_RUNNING, moment, moment->incoming,
                          "is switched in but is running already");
        end_run(replay, moment->incoming, moment->ns, false);
    }
    track->presence = PRESENCE_ON_CPU;
    track->since = moment;
}

static void replay_switch(struct replay *replay, const struct moment *moment)
{
    const struct moment *previous = replay->last_switches[moment->cpu];
    replay->last_switches[moment->cpu] = moment;
    if (previous != NULL && previous->incoming != moment->track) {
        if (previous->incoming != IDLE_TRACK) {
            report_scheduling(replay, FINDING_SWITCH_CHAIN_BROKEN, moment, previous->incoming,
                              "is on a CPU whose next switch names another as outgoing");
        } else {
            report_scheduling(replay, FINDING_SWITCH_CHAIN_BROKEN, moment, moment->track,
                              "is switched out of an idle CPU");
        }
    }
    if (moment->track != IDLE_TRACK)
        switch_out(replay, moment);
    if (moment->incoming != IDLE_TRACK)
        switch_in(replay, moment);
}

static void replay_wakeup(struct replay *replay, const struct moment *moment)
{
    struct track_state *track = &replay->tracks[moment->track];
    if (track->presence == PRESENCE_ON_CPU) {
        report_scheduling(replay, FINDING_WAKEUP_WHILE_RUNNING, moment, moment->track,
                          "is woken while it runs");
        return;
    }
    if (track->presence == PRESENCE_UNKNOWN) {
        track->presence = PRESENCE_OFF_CPU;
        track->since = moment;
    }
    track->wakeup = moment;
}

static void replay_moment(struct replay *replay, const struct moment *moment)
{
    switch (moment->type) {
    case MOMENT_SPAN:
    case MOMENT_BEGIN:
        replay_start_slice(replay, moment);
        break;
    case MOMENT_END:
        replay_end_slice(replay, moment);
        break;
    case MOMENT_SWITCH:
        replay_switch(replay, moment);
        break;
    case MOMENT_WAKEUP:
        replay_wakeup(replay, moment);
        break;
    default:
        replay_flow_event(replay, moment);
        break;
    }
}

void replay_timeline(struct timeline *timeline, const struct observer *observer)
{
    const size_t track_count = timeline->roster.threads.count;
    struct replay replay = {
        .timeline = timeline,
        .filter = &timeline->filter,
        .observer = observer,
        .tracks = heap_alloc(timeline->heap, track_count, sizeof(struct track_state)),
        .last_switches = heap_alloc(timeline->heap, timeline->cpu_count, sizeof(struct moment *)),
    };
    replay_init_flows(&replay);
    for (size_t i = 0; i < timeline->moment_count; i++)
        replay_moment(&replay, &timeline->moments[i]);
    for (uint32_t number = 0; number < track_count; number++) {
        replay_finish_slices(&replay, &replay.tracks[number]);
        if (replay.tracks[number].presence == PRESENCE_ON_CPU)
            end_run(&replay, number, timeline->last_ns, false);
    }
    replay_finish_flows(&replay);
}
