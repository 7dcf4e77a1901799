// Keeps each thread's slices well formed, as a conversion does: every begin gets an end, an end
// with no begin closes nothing else, nothing starts off a CPU, and nothing stays open across a loss
// that may hide its end. The calls come in time order.
#ifndef STAGES_REPAIR_SLICES_H
#define STAGES_REPAIR_SLICES_H

#include "stages/repair/threads.h"

enum {
    REPAIR_UNMATCHED_LEVELS = 2 // of slices whose begins are missing: a syscall, and one inside it
};

// For a thread that is known to have been in its slices since the trace started, at `ticks`.
void repair_slices_meet(struct repair_threads *threads, struct repair_thread *thread,
                        uint64_t ticks);

// `thread` is NULL if the event names none. A flow event has a partner.
void repair_slices_put(struct repair_threads *threads, struct repair_thread *thread,
                       struct fxt_record *event);

// An event with an empty name is given one.
static inline bool repair_event_has_name(const struct fxt_record *event)
{
    return event->name.length > 0 && event->name.bytes[0] != '\0';
}

// Whether, behind the event that was just put, a begin and its end with the same koids would be
// written as they are, and change nothing but `last_ticks`.
static inline bool repair_slices_are_at_rest(const struct repair_thread *thread,
                                             const struct fxt_record *event)
{
    return thread->cpu != SOME_CPU && thread->depth == 0 && !thread->has_anchor &&
           thread->unmatched_levels == 0 && thread->koids.pid == event->thread.pid;
}

// The thread comes on `cpu`, or with SOME_CPU leaves one.
void repair_slices_switch(struct repair_threads *threads, struct repair_thread *thread,
                          uint16_t cpu, uint64_t ticks);

// At the thread's death, or the trace's end.
void repair_slices_close(struct repair_threads *threads, struct repair_thread *thread,
                         uint64_t ticks);

#endif
