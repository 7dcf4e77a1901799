// What each of a kernel's events becomes. The calls come in time order.
#ifndef STAGES_REPAIR_EVENTS_H
#define STAGES_REPAIR_EVENTS_H

#include "stages/repair/flow_plan.h"
#include "stages/repair/silences.h"
#include "stages/repair/trackers.h"

struct repair_events {
    struct repair_trackers *trackers;
    struct flow_plan flows;
    bool seems_whole; // the order of the file has shown no loss at all
};

void repair_events_put(struct repair_events *events, const struct ordered *item, uint64_t ticks);

static inline void repair_note_binding(struct thread *thread, enum flow_binding binding)
{
    thread->notes.flow_binding = (uint8_t)binding;
    thread->notes.has_bound_flow = false;
}

// Does what repair_events_put() would for the usual call, if this is one.
static ALWAYS_INLINE bool repair_events_put_fast(struct repair_trackers *trackers,
                                                 const struct ordered *item, uint64_t ticks)
{
    struct thread *thread = *thread_recent(&trackers->threads, item->header.spare);
    if (item->kind != ORDERED_CALL || thread->fast_key != item->header.spare ||
        thread->notes.held != NULL)
        return false;
    struct event_name *name = trackers->names.all.items[item->name];
    struct track *track = &thread->track;
    const struct stamp end = {item->extra, 0, NO_SOURCE_RECORD};
    if (track->depth > 0 ||
        !slice_begin_fast(&trackers->slices, track, (struct stamp){ticks, 0, NO_SOURCE_RECORD},
                          &name->label, name->kind, NO_ARGS))
        return false;
    slice_end(&trackers->slices, track, end, &name->label, name->kind, NO_ARGS);
    thread->notes.has_call |= name->kind == SLICE_SYSCALL;
    repair_note_binding(thread, BINDS_TO_NOTHING);
    return true;
}

#endif
