#include "import/trackers/track_resolver.h"

struct thread *resolver_thread_slow(struct track_resolver *resolver,
                                    const struct ktrace_event *event)
{
    struct sched_tracker *sched = resolver->sched;
    finder_find_threads(resolver->finder, event);
    if (event->id == 0)
        return NULL;
    struct thread *thread = thread_find(resolver->threads, event->id);
    const bool is_off_cpu =
        thread->cpu == NULL && thread->track.has_left_cpu && thread->idleness != IS_IDLE;
    if (is_off_cpu && !finder_find_cpu(resolver->finder, thread, event))
        return NULL;
    // With no switches, any thread may have been running from the start.
    thread_activate(resolver->threads, thread,
                    sched->has_switches ? event->ticks : sched->context->segment_start);
    thread_make_fast(resolver->threads, thread);
    return thread;
}

static bool is_in_interrupt(const struct cpu *cpu)
{
    for (uint32_t depth = 0; depth < cpu->track.depth; depth++) {
        if (cpu->track.stack[depth].kind == SLICE_INTERRUPT)
            return true;
    }
    return false;
}

static bool runs_kernel_thread(const struct cpu *cpu)
{
    return cpu->current != NULL && !thread_has_koid(cpu->current) &&
           cpu->current->idleness != IS_IDLE;
}

// The one CPU whose kernel thread, or interrupt if those count, can have logged; else NULL.
static struct cpu *only_kernel_cpu(struct sched_tracker *sched, bool interrupts_count)
{
    struct cpu *only = NULL;
    for (struct cpu *cpu = sched->cpus; cpu < sched->cpus + sched->cpu_count; cpu++) {
        if (sched_user_track(sched, cpu) != NULL ||
            !(is_in_interrupt(cpu) ? interrupts_count : runs_kernel_thread(cpu)))
            continue;
        if (only != NULL)
            return NULL;
        only = cpu;
    }
    return only;
}

struct track *resolver_fallback_track(struct track_resolver *resolver,
                                      const struct ktrace_event *event)
{
    uint8_t number = 0;
    if (event->id == 0 && ktrace_event_cpu(event, &number)) {
        const struct cpu *cpu = &resolver->sched->cpus[number];
        if (cpu->current != NULL && sched_user_track(resolver->sched, cpu) == NULL)
            return &cpu->current->track;
    } else if (event->id == 0) {
        // Interrupt handlers wake threads, though by no mutex, and log nothing else without a CPU.
        struct cpu *cpu =
            only_kernel_cpu(resolver->sched, event->kind == KTRACE_KWAIT_WAKE && event->c == 0);
        if (cpu != NULL)
            return is_in_interrupt(cpu) ? &cpu->track : &cpu->current->track;
    }
    return thread_unknown_track(resolver->threads);
}

struct track *resolver_waker_track(struct track_resolver *resolver, struct thread *thread,
                                   const struct ktrace_event *event)
{
    if (thread == NULL)
        return resolver_fallback_track(resolver, event);
    return thread->cpu != NULL && is_in_interrupt(thread->cpu) ? &thread->cpu->track
                                                               : &thread->track;
}

bool resolver_is_thread(const struct track_resolver *resolver, struct fxt_thread id)
{
    if (id.pid != 0)
        return true;
    const struct sched_tracker *sched = resolver->sched;
    for (const struct cpu *cpu = sched->cpus; cpu < sched->cpus + sched->cpu_count; cpu++) {
        if (id.tid == cpu->track.id.tid || id.tid == cpu->idle.tid)
            return false;
    }
    return id.tid != resolver->threads->unknown_track.id.tid;
}

// The kernel holds one lock from logging a block to the switch, so the next switch on any CPU is
// the blocking thread's.
struct thread *resolver_blocking_thread(const struct track_resolver *resolver,
                                        const struct ktrace_event *event)
{
    struct sched_tracker *sched = resolver->sched;
    const struct ktrace_event *next = lookahead_near_switch(sched->context->window, event);
    if (next != NULL) {
        const struct ktrace_switch change = ktrace_switch_of(next);
        const struct cpu *cpu = &sched->cpus[change.cpu];
        if (change.state != KTRACE_STATE_READY && runs_kernel_thread(cpu) &&
            cpu->current->key == thread_key(change.out.koid, change.out.word))
            return cpu->current;
    }
    const struct cpu *only = only_kernel_cpu(sched, false);
    return only != NULL ? only->current : NULL;
}

static bool waits_on(const struct cpu *cpu, uint64_t queue)
{
    return runs_kernel_thread(cpu) && cpu->current->waiter.bucket != NULL &&
           cpu->current->waiter.queue == queue;
}

// Likewise a thread logs its unblock before any other switch, so the one that came last is tried
// first. If it was only just seen, it may have blocked before the trace.
struct thread *resolver_unblocking_thread(const struct track_resolver *resolver, uint64_t queue)
{
    const struct sched_tracker *sched = resolver->sched;
    const struct cpu *last = sched->last_switched;
    if (last != NULL && waits_on(last, queue))
        return last->current;
    struct thread *only = NULL;
    for (const struct cpu *cpu = sched->cpus; cpu < sched->cpus + sched->cpu_count; cpu++) {
        if (!waits_on(cpu, queue))
            continue;
        if (only != NULL)
            return NULL;
        only = cpu->current;
    }
    if (only != NULL || last == NULL || !runs_kernel_thread(last))
        return only;
    return last->current->waiter.bucket == NULL && last->current->track.unmatched_events > 0
               ? last->current
               : NULL;
}
