// The trackers that a capture drives, set up for a kernel's FXT, and what their callers share.
#ifndef STAGES_REPAIR_TRACKERS_H
#define STAGES_REPAIR_TRACKERS_H

#include "stages/repair/counts.h"
#include "stages/repair/order.h"

struct repair_trackers {
    struct import_context context;
    struct slice_tracker slices;
    struct thread_tracker threads;
    struct sched_tracker sched;
    struct fxt_strings strings;
    struct koids koids;
    struct event_names names;
    struct record_counts dropped; // by the trackers
    struct repair_counts *counts;
    uint32_t provider;
    uint64_t ticks_per_second;
    uint64_t trace_start; // what was written before it is an earlier trace's
    uint64_t first_ticks; // of all that is written
    uint32_t cpu_count;   // that the written records name
    uint32_t losses;      // that have started and not ended
};

// Nothing is written until its writer is started.
struct repair_trackers *repair_trackers_new(struct heap *heap, const struct options *options,
                                            uint64_t ticks_per_second, struct repair_counts *counts,
                                            struct diagnostics *diagnostics);

static inline uint64_t repair_ns(const struct repair_trackers *trackers, uint64_t ticks)
{
    return viewer_ns(&(struct viewer_clock){0}, ticks, trackers->ticks_per_second);
}

// What Perfetto would bind a thread's flow event to: the slice that it opened last, even if that
// has ended.
enum flow_binding {
    BINDS_TO_NOTHING, // of use
    BINDS_TO_OPEN_SLICE,
    BINDS_TO_LEAF,
};

// Before anything that shows the thread to run.
static inline void repair_activate(struct repair_trackers *trackers, struct thread *thread,
                                   uint64_t ticks)
{
    *thread_recent(&trackers->threads, thread->key) = thread;
    if (thread->segment != 0)
        return;
    thread->notes.flow_binding = BINDS_TO_NOTHING;
    thread_activate(&trackers->threads, thread, ticks);
}

// Writes an instant on the track of marks.
void repair_mark(struct repair_trackers *trackers, const char *name, uint64_t ticks,
                 struct arg_list args);

#endif
