// Questions to the events that have not been imported yet. No event is searched more than a few
// times, or more than a fixed number of events for one answer.
#ifndef IMPORT_COMMON_LOOKAHEAD_H
#define IMPORT_COMMON_LOOKAHEAD_H

#include "ktrace/records/fields.h"
#include "ktrace/records/window.h"

enum {
    LOOKAHEAD_NEAR = 256 // events
};

static inline bool lookahead_ends_segment(const struct ktrace_event *event)
{
    return event->kind == KTRACE_GAP && event->a != KTRACE_GAP_SLOT;
}

// The event that lies `distance` after this one; NULL if the window ends first.
static inline const struct ktrace_event *lookahead_at(const struct ktrace_window *window,
                                                      const struct ktrace_event *event,
                                                      uint64_t distance)
{
    const uint64_t position = ktrace_window_position(window, event) + distance;
    return position < window->added ? ktrace_window_at(window, position) : NULL;
}

// How far one CPU's next switch has been looked for. Starts as all zeros.
struct switch_search {
    uint64_t position;
    uint64_t after_last_gap;
    bool is_after_gap; // of the last switch found: another may have come before it
};

// The CPU's first switch in this segment from `event` on, or after it if that is a gap; else NULL.
const struct ktrace_event *lookahead_switch_on(const struct ktrace_window *window,
                                               const struct ktrace_event *event, uint8_t cpu,
                                               struct switch_search *search);

// The next switch on any CPU, if it is near and before any gap; else NULL.
const struct ktrace_event *lookahead_near_switch(const struct ktrace_window *window,
                                                 const struct ktrace_event *event);

// A thread can run before the record of its creation or start. Returns false if none is close.
bool lookahead_process_of(const struct ktrace_window *window, uint32_t koid, uint32_t *pid);

// A steady thread keeps one CPU throughout the window, so no switch names it.
struct steady_threads {
    bool has_switches;               // in, out: the trace has any; without, none is looked for
    uint64_t known[KTRACE_MAX_CPUS]; // in: the key of each CPU's thread, or 0
    uint32_t found[KTRACE_MAX_CPUS]; // out: a koid, or 0
};

// Recognises them by what they log during their CPU's syscalls. It searches the whole window.
void lookahead_steady_threads(const struct ktrace_window *window, const struct ktrace_event *event,
                              struct steady_threads *steady);

#endif
