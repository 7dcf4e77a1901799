// What a replay finds. It hands over all that --groups and the window keep, cut to the window, and
// says of each whether --process and --thread choose it.
#ifndef TIMELINE_REPLAY_OBSERVER_H
#define TIMELINE_REPLAY_OBSERVER_H

#include "timeline/timeline.h"

// In place of an event's `word`, for an end that has no record of its own.
#define NO_RECORD UINT32_MAX

struct replay;
struct stacked_slice;

// An instant is a slice of no length, and an async span counts as one.
struct replay_slice {
    const struct timeline_event *start;
    const struct event_label *label;
    uint32_t end_word;
    uint64_t length_ns;
    uint64_t on_cpu_ns;
    uint64_t self_ns;                   // less the slices inside it
    const struct event_label *parent;   // NULL if it is outermost
    const struct stacked_slice *around; // outermost first; NULL for an async span
    size_t depth;                       // how many those are
    uint32_t detail;
    unsigned marks;  // enum mark
    bool never_ends; // so it is taken to last as long as the trace
    bool is_chosen;
};

// A stay of a thread on a CPU.
struct replay_run {
    const struct timeline_event *start; // its switch-in
    uint32_t end_word;
    uint64_t length_ns;
    bool never_ends;
    bool ended_runnable;
    // Before it started: preempted, or woken and not yet on a CPU. A wait across a loss is unknown.
    uint64_t runnable_ns;
    uint32_t waker;      // the track that a wakeup record names, or IDLE_TRACK
    bool was_woken;      // by a wakeup record,
    uint64_t latency_ns; // this long before it started
    bool is_chosen;
};

struct arrow_end {
    struct timeline_event event;     // of the flow
    const struct event_label *label; // this and the next two: of what describes it
    uint32_t detail;
    unsigned marks; // enum mark
    bool is_chosen;
    uint8_t stop;                        // how many came before it in its flow, up to 255
    const struct event_label *outermost; // of the slices around it
};

struct replay_observer {
    void *context;
    void (*on_slice)(void *context, const struct replay_slice *slice);
    void (*on_run)(void *context, const struct replay_run *run); // may be NULL
    void (*on_arrow)(void *context, const struct arrow_end *from, const struct arrow_end *to);
    // An end or a switch-out with no start, of a chosen thread. May be NULL.
    void (*on_lone_end)(void *context, const struct timeline_event *event);
    // Every event, whatever the filters, once it has been played. May be NULL.
    void (*on_event)(void *context, const struct replay *replay,
                     const struct timeline_event *event);
};

#endif
