// Finds the track that a record belongs on. Most records name their thread, but a kernel thread's
// say only that it is one, and damage can hide where a thread runs.
#ifndef IMPORT_OWNERS_H
#define IMPORT_OWNERS_H

#include "import/cpus.h"

bool is_in_interrupt(const struct cpu *cpu);

// The running kernel thread, if exactly one runs outside an interrupt; else NULL.
struct thread *only_kernel_thread(const struct importer *importer);

struct thread *find_logging_thread(struct importer *importer, const struct ktrace_event *event);

// The thread that logged the event. NULL if its koid is 0, or if damage hides
// where the thread runs: its events would then contradict its state.
static inline struct thread *logging_thread(struct importer *importer,
                                            const struct ktrace_event *event)
{
    struct thread *thread = importer->threads.recent[event->id % RECENT_THREADS];
    return thread->ready_key == event->id ? thread : find_logging_thread(importer, event);
}

struct track *find_track_without_koid(struct importer *importer, const struct ktrace_event *event);

// Where an event with a thread in `id` goes: on that thread; for a kernel thread, on the one
// thread or interrupt that can have logged it; else on the unknown thread's track.
static inline struct track *track_of(struct importer *importer, const struct ktrace_event *event)
{
    struct thread *thread = logging_thread(importer, event);
    return thread != NULL ? &thread->track : find_track_without_koid(importer, event);
}

// The same for an event that may have the flag for a CPU.
static inline struct track *owner_of(struct importer *importer, const struct ktrace_event *event)
{
    return ktrace_is_on_cpu(event) ? cpu_track(importer, &importer->cpus[(uint8_t)event->id])
                                   : track_of(importer, event);
}

#endif
