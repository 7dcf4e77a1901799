// What the parts of a replay share: replay.c follows the CPUs, slices.c each thread's stack of
// slices, and flows.c the arrows, which are found by their ids.
#ifndef TIMELINE_REPLAY_STATE_H
#define TIMELINE_REPLAY_STATE_H

#include "base/pool.h"
#include "model/async_spans.h"
#include "model/coverage.h"
#include "timeline/timeline.h"

#include <inttypes.h>

// The end of a slice whose end event has not come.
#define NOT_ENDED UINT64_MAX

// A slice stays on the stack past its end, until the thread's next slice begins or ends. Perfetto
// binds flows to it all that while.
struct stacked_slice {
    struct item start;
    uint64_t end_ns;
    struct fxt_label *written_label; // this and the next: for an end that has no record
    uint64_t ticks_per_second;
    // The end that named this slice closed an inner one, which by the names is still open.
    bool is_misnamed;
    struct item by_name;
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
    uint64_t since_ns; // of the scheduling record that set `presence`
    size_t next_loss;  // as coverage_next_loss() said then
    // A slice that starts off the CPU is forgiven if a switch-in follows in the same nanosecond.
    bool has_start_off_cpu;
    struct item start_off_cpu;
};

struct replay {
    struct timeline *timeline;
    struct trace *trace;
    struct selection *selection;
    const struct item_sink *sink;
    struct item_form *form; // of the event that is being played, or NULL
    struct track_state *tracks;
    struct item *last_switches; // by CPU
    struct coverage coverage;
    struct async_spans spans;
    struct map open_flows;
    struct map shared_flows;       // by process and id: begun while another process had the id open
    struct open_item *newest_open; // of both
    struct pool open_pool;
};

static inline const struct trace_thread *replay_thread(const struct replay *replay, uint32_t track)
{
    return trace_thread(replay->trace, track);
}

static inline bool replay_chooses(const struct replay *replay, const struct item *event)
{
    return trace_chooses(replay->trace, event->track, trace_label(replay->trace, event));
}

// Whether every filter keeps the event, taken as an instant.
static inline bool replay_keeps(const struct replay *replay, const struct item *event)
{
    return trace_label(replay->trace, event)->is_kept && replay_chooses(replay, event) &&
           selection_keeps_span(replay->selection, event->ns, event->ns);
}

// Reports a problem with an event that the filters keep.
static inline void replay_report(const struct replay *replay, enum diagnostic_kind kind,
                                 const struct item *event, const char *fault)
{
    if (replay_keeps(replay, event))
        diagnostics_add_at(replay->timeline->diagnostics, kind, item_offset(event),
                           "%s '%s' of thread %" PRIu64 " %s",
                           event->type >= ITEM_FLOW_BEGIN    ? "flow"
                           : event->type >= ITEM_ASYNC_BEGIN ? "async span"
                                                             : "slice",
                           trace_label(replay->trace, event)->name->text,
                           replay_thread(replay, event->track)->tid, fault);
}

#endif
