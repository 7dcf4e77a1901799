// Finds the track that a record belongs on. Most records name their thread, but a kernel thread's
// say only that it is one, and a lost switch can hide where a thread runs.
#ifndef IMPORT_TRACKERS_TRACK_RESOLVER_H
#define IMPORT_TRACKERS_TRACK_RESOLVER_H

#include "import/trackers/run_finder.h"

struct track_resolver {
    struct thread_tracker *threads;
    struct sched_tracker *sched;
    struct run_finder *finder;
};

struct thread *resolver_thread_slow(struct track_resolver *resolver,
                                    const struct ktrace_event *event);

// The thread that logged the event. NULL if its koid is 0, or if it has left its CPU and is not
// seen to return: its events would then contradict its state.
static inline struct thread *resolver_thread(struct track_resolver *resolver,
                                             const struct ktrace_event *event)
{
    struct thread *thread = *thread_recent(resolver->threads, event->id);
    return thread->fast_key == event->id ? thread : resolver_thread_slow(resolver, event);
}

// For an event that has no such thread: the one kernel thread or interrupt that can have logged
// it, or else the unknown thread.
struct track *resolver_fallback_track(struct track_resolver *resolver,
                                      const struct ktrace_event *event);

// Where an event with a thread in `id` goes.
static inline struct track *resolver_track(struct track_resolver *resolver,
                                           const struct ktrace_event *event)
{
    struct thread *thread = resolver_thread(resolver, event);
    return thread != NULL ? &thread->track : resolver_fallback_track(resolver, event);
}

// The same for an event that may have the flag for a CPU.
static inline struct track *resolver_thread_or_cpu_track(struct track_resolver *resolver,
                                                         const struct ktrace_event *event)
{
    struct sched_tracker *sched = resolver->sched;
    return ktrace_is_on_cpu(event) ? sched_cpu_track(sched, &sched->cpus[ktrace_id_cpu(event)])
                                   : resolver_track(resolver, event);
}

// A wake in an interrupt handler is logged under the interrupted thread, which did not cause it.
// `thread` is what resolver_thread() gave.
struct track *resolver_waker_track(struct track_resolver *resolver, struct thread *thread,
                                   const struct ktrace_event *event);

// Whether this is a real thread, not a CPU or `unknown thread`.
bool resolver_is_thread(const struct track_resolver *resolver, struct fxt_thread id);

// Which kernel thread logged a block on a wait queue, or a return from `queue`; NULL if in doubt.
struct thread *resolver_blocking_thread(const struct track_resolver *resolver,
                                        const struct ktrace_event *event);
struct thread *resolver_unblocking_thread(const struct track_resolver *resolver, uint64_t queue);

#endif
