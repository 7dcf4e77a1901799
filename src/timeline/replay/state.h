// What the parts of a replay share: replay.c follows the CPUs, slices.c each thread's stack of
// slices, and flows.c the arrows and async spans, which are found by their ids.
#ifndef TIMELINE_REPLAY_STATE_H
#define TIMELINE_REPLAY_STATE_H

#include "base/pool.h"
#include "timeline/replay/observer.h"

#include <inttypes.h>

// The end of a slice whose end event has not come.
#define NOT_ENDED UINT64_MAX

// A slice stays on the stack past its end, until the thread's next slice begins or ends. Perfetto
// binds flows to it all that while.
struct stacked_slice {
    struct timeline_event start; // with the marks and the detail of its end too
    uint64_t end_ns;
    uint64_t cpu_clock_at_start;
    uint64_t inner_ns; // within the window
    uint32_t end_word;
    bool never_ends;
    bool is_handed_over;
    // The end that named this slice closed an inner one, which by the names is still open.
    bool is_stand_in;
    struct timeline_event stands_for;
};

enum presence {
    PRESENCE_UNKNOWN,
    PRESENCE_ON_CPU,
    PRESENCE_OFF_CPU,
};

struct track_state {
    struct stacked_slice *stack;
    size_t depth;
    size_t capacity;
    size_t with_known_end;    // how many on the stack
    uint64_t begins_too_deep; // left off the stack; so are their ends

    enum presence presence;
    struct timeline_event since; // the scheduling record that set `presence`
    uint64_t cpu_ns;             // of the runs that have ended, within the window
    uint64_t woken_ns;           // by the record that leads to the present or next run
    uint32_t waker;
    bool is_woken;
    uint64_t ready_ns; // since when it has waited for that run; NOT_ENDED if that is not known

    // A slice that starts off the CPU is forgiven if a switch-in follows in the same nanosecond.
    bool has_start_off_cpu;
    struct timeline_event start_off_cpu;
};

struct replay {
    struct timeline *timeline;
    struct selection *selection;
    const struct replay_observer *observer;
    struct track_state *tracks;
    struct timeline_event *last_switches; // by CPU
    uint32_t *cpu_tracks;                 // by CPU: the track of its interrupts, or IDLE_TRACK
    uint64_t last_loss_ns;
    struct map open_flows;
    struct map shared_flows; // by process and id: begun while another process had the id open
    struct map open_spans;
    struct open_item *newest_open; // of all three
    struct pool open_pool;
};

static inline const struct trace_thread *replay_thread(const struct replay *replay, uint32_t track)
{
    return replay->timeline->tracks[track].thread;
}

static inline bool replay_chooses(const struct replay *replay, const struct timeline_event *event)
{
    return timeline_chooses(replay_thread(replay, event->track),
                            timeline_label(replay->timeline, event));
}

// Whether every filter keeps the event, taken as an instant.
static inline bool replay_keeps(const struct replay *replay, const struct timeline_event *event)
{
    return timeline_label(replay->timeline, event)->is_kept && replay_chooses(replay, event) &&
           selection_keeps_span(replay->selection, event->ns, event->ns);
}

// The thread's time on a CPU up to `ns`, which is not before its latest switch.
static inline uint64_t replay_cpu_clock(const struct replay *replay,
                                        const struct track_state *track, uint64_t ns)
{
    if (track->presence != PRESENCE_ON_CPU)
        return track->cpu_ns;
    return track->cpu_ns + subtract_saturating(selection_clip(replay->selection, ns),
                                               selection_clip(replay->selection, track->since.ns));
}

// Reports a problem with an event that the filters keep.
static inline void replay_report(const struct replay *replay, enum diagnostic_kind kind,
                                 const struct timeline_event *event, const char *fault)
{
    if (replay_keeps(replay, event))
        diagnostics_add_at(replay->timeline->diagnostics, kind, timeline_event_offset(event),
                           "%s '%s' of thread %" PRIu64 " %s",
                           event->type >= EVENT_FLOW_BEGIN    ? "flow"
                           : event->type >= EVENT_ASYNC_BEGIN ? "async span"
                                                              : "slice",
                           timeline_label(replay->timeline, event)->name->text,
                           replay_thread(replay, event->track)->tid, fault);
}

#endif
