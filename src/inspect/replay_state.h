// What the parts of a replay share: replay.c follows the CPUs, replay_slices.c each thread's
// stack of slices, and replay_flows.c the arrows between slices.
#ifndef INSPECT_REPLAY_STATE_H
#define INSPECT_REPLAY_STATE_H

#include "base/pool.h"
#include "inspect/replay.h"

// The end of a slice whose end event has not come.
#define NOT_ENDED UINT64_MAX

// A slice stays on the stack past its end, until the thread's next slice begins or ends. Perfetto
// binds flows to it all that while.
struct stacked_slice {
    const struct moment *start;
    uint64_t end_ns;
    uint64_t cpu_clock_at_start;
    uint32_t detail;
    uint8_t marks;
    bool is_handed_over;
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
    const struct moment *since;  // the scheduling record that set `presence`
    const struct moment *wakeup; // the one that leads to the present or next run, or NULL
    uint64_t cpu_ns;             // of the runs that have ended, within the window

    // A slice that starts off the CPU is forgiven if a switch-in follows in the same nanosecond.
    const struct moment *start_off_cpu;
};

struct replay {
    struct timeline *timeline;
    const struct filter *filter;
    const struct observer *observer;
    struct track_state *tracks;
    const struct moment **last_switches; // by CPU
    struct map open_flows;
    struct pool flow_pool;
};

static inline const struct thread *replay_thread(const struct replay *replay, uint32_t track)
{
    return replay->timeline->tracks[track].thread;
}

// Whether --groups and --process keep the event.
static inline bool replay_keeps(const struct replay *replay, const struct moment *event)
{
    return timeline_label(replay->timeline, event)->category->as_category == VERDICT_KEEP &&
           replay_thread(replay, event->track)->process->verdict == VERDICT_KEEP;
}

// The thread's time on a CPU up to `ns`, which is not before its latest switch.
static inline uint64_t replay_cpu_clock(const struct replay *replay,
                                        const struct track_state *track, uint64_t ns)
{
    if (track->presence != PRESENCE_ON_CPU)
        return track->cpu_ns;
    return track->cpu_ns + subtract_saturating(filter_clip(replay->filter, ns),
                                               filter_clip(replay->filter, track->since->ns));
}

// Reports a problem with an event that the filters keep: "`what` 'NAME' of thread TID `fault`".
void replay_report_event(const struct replay *replay, enum finding_kind kind,
                         const struct moment *event, const char *what, const char *fault);

void replay_start_slice(struct replay *replay, const struct moment *start);
void replay_end_slice(struct replay *replay, const struct moment *end);

// Called before the thread's presence changes at `ns`, while its CPU clock still holds.
void replay_slices_before_switch(struct replay *replay, struct track_state *track, uint64_t ns);
void replay_finish_slices(struct replay *replay, struct track_state *track);

void replay_init_flows(struct replay *replay);
void replay_flow_event(struct replay *replay, const struct moment *event);
void replay_finish_flows(const struct replay *replay);

#endif
