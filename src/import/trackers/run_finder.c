#include "import/trackers/run_finder.h"

#include <inttypes.h>

enum {
    INFERENCE_INTERVAL = 4096, // events
    DEFAULT_PRIORITY = 16,
};

static bool has_found_threads(const struct run_finder *finder)
{
    return finder->searched_segment == finder->sched->context->segment;
}

static uint64_t key_of(struct ktrace_switch_thread side)
{
    return thread_key(side.koid, side.word);
}

static bool is_current(const struct cpu *cpu, struct ktrace_switch_thread side)
{
    return cpu->current != NULL && cpu->current->key == key_of(side);
}

// Perfetto takes a thread of process 0 with priority 0 for idle, and no other.
static uint8_t shown_priority(const struct thread *thread, uint8_t priority, uint8_t traits)
{
    if (thread->pid != 0)
        return (traits & KTRACE_NO_PRIORITIES) != 0 ? 0 : priority;
    return thread->idleness == IS_IDLE ? 0 : priority > 0 ? priority : 1;
}

// Makes one side of the switch ready to be put on a CPU at `ticks`.
static struct thread *prepare_thread(struct sched_tracker *sched, struct ktrace_switch change,
                                     struct ktrace_switch_thread side, uint64_t ticks)
{
    struct thread *thread = thread_find(sched->threads, key_of(side));
    if (!thread->has_process && (change.traits & KTRACE_HAS_PIDS) != 0)
        thread_set_process(thread, side.word);
    // Where kernel threads have koids and the capture has no names, only this tells an idle one:
    // it alone in a switch has priority 0.
    if (!thread->has_process && (change.traits & KTRACE_HAS_DEADLINES) != 0 && side.priority == 0 &&
        (change.out.priority != 0 || change.in.priority != 0))
        thread_set_process(thread, 0);
    thread_activate(sched->threads, thread, ticks);
    thread_settle_idleness(thread, side.priority);
    *thread_recent(sched->threads, thread->key) = thread;
    return thread;
}

// ---- Switches that were not logged ----

// Puts the outgoing thread of `next` on its CPU.
static void start_run(struct sched_tracker *sched, struct ktrace_switch next, uint64_t not_before)
{
    struct cpu *cpu = &sched->cpus[next.cpu];
    const struct run_start start =
        sched_make_way(sched, cpu, thread_find(sched->threads, key_of(next.out)), not_before);
    struct thread *thread = prepare_thread(sched, next, next.out, start.ticks);
    sched_start_run(sched, cpu, thread, shown_priority(thread, next.out.priority, next.traits),
                    start);
}

// Unless a gap has explained it already.
static void warn_of_added_switch(struct sched_tracker *sched, const struct cpu *cpu,
                                 const struct ktrace_event *event)
{
    if (sched->context->gaps == 0)
        diagnostics_add(sched->context->diagnostics, DIAG_MISSING_SWITCH, event->offset,
                        "a context switch on CPU %u is missing near byte %" PRIu64
                        ", so tracing was paused or records are lost; one was added",
                        (unsigned)cpu->number, event->offset);
}

// Makes the outgoing thread of `next` the current one of its CPU, if it is not yet.
static NEVER_INLINE void believe_switch(struct run_finder *finder, const struct ktrace_event *next,
                                        const struct ktrace_event *cause)
{
    struct sched_tracker *sched = finder->sched;
    const struct ktrace_switch change = ktrace_switch_of(next);
    const struct cpu *cpu = &sched->cpus[change.cpu];
    if (is_current(cpu, change.out))
        return;
    if (cpu->current != NULL && (cpu->current->idleness != IS_IDLE || change.out.priority != 0))
        warn_of_added_switch(sched, cpu, cause);
    start_run(sched, change, 0);
}

static const struct ktrace_event *next_switch(struct run_finder *finder, const struct cpu *cpu,
                                              const struct ktrace_event *event)
{
    return lookahead_switch_on(finder->sched->context->window, event, (uint8_t)cpu->number,
                               &finder->searches[cpu->number]);
}

// For the CPUs that have no switch in sight. The search is long, so it is made only now and then.
static void start_steady_threads(struct run_finder *finder, const struct ktrace_event *event)
{
    struct sched_tracker *sched = finder->sched;
    const uint64_t position = ktrace_window_position(sched->context->window, event);
    if (position < finder->next_inference)
        return;
    finder->next_inference = position + INFERENCE_INTERVAL;
    struct steady_threads steady = {.has_switches = sched->has_switches};
    for (size_t cpu = 0; cpu < sched->cpu_count; cpu++)
        steady.known[cpu] = sched->cpus[cpu].current != NULL ? sched->cpus[cpu].current->key : 0;
    lookahead_steady_threads(sched->context->window, event, &steady);
    sched->has_switches = steady.has_switches;
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        const struct ktrace_switch next = {.out = {steady.found[cpu], 0, DEFAULT_PRIORITY},
                                           .cpu = (uint8_t)cpu};
        if (steady.found[cpu] != 0)
            start_run(sched, next, 0);
    }
}

void finder_find_threads(struct run_finder *finder, const struct ktrace_event *event)
{
    struct sched_tracker *sched = finder->sched;
    if (has_found_threads(finder))
        return;
    finder->searched_segment = sched->context->segment;
    finder->next_inference = 0;
    bool has_all = true;
    for (size_t i = 0; i < sched->cpu_count; i++) {
        const struct ktrace_event *next = next_switch(finder, &sched->cpus[i], event);
        if (next != NULL)
            believe_switch(finder, next, event);
        has_all &= next != NULL;
    }
    if (!has_all)
        start_steady_threads(finder, event);
}

struct thread *finder_check_cpu(struct run_finder *finder, struct cpu *cpu,
                                const struct ktrace_event *event)
{
    struct sched_tracker *sched = finder->sched;
    finder_find_threads(finder, event);
    const struct ktrace_event *next = next_switch(finder, cpu, event);
    if (next != NULL &&
        (!finder->searches[cpu->number].is_after_gap || sched_user_track(sched, cpu) == NULL))
        believe_switch(finder, next, event);
    else if (cpu->current == NULL)
        start_steady_threads(finder, event);
    return cpu->current;
}

bool finder_find_cpu(struct run_finder *finder, const struct thread *thread,
                     const struct ktrace_event *event)
{
    struct sched_tracker *sched = finder->sched;
    const struct ktrace_event *first = NULL;
    for (size_t i = 0; i < sched->cpu_count; i++) {
        const struct ktrace_event *next = next_switch(finder, &sched->cpus[i], event);
        if (next != NULL && next->id == thread->key &&
            (first == NULL || next->offset < first->offset))
            first = next;
    }
    if (first != NULL)
        believe_switch(finder, first, event);
    else
        start_steady_threads(finder, event);
    if (thread->cpu == NULL && sched->context->gaps == 0)
        diagnostics_add(sched->context->diagnostics, DIAG_MISSING_SWITCH, event->offset,
                        "thread %" PRIu32 " logs at byte %" PRIu64
                        " after it has left its CPU, so a "
                        "context switch is missing; the event is shown on \"unknown thread\"",
                        event->id, event->offset);
    return thread->cpu != NULL;
}

// ---- Switch records ----

static NEVER_INLINE struct thread *find_incoming_slow(struct sched_tracker *sched, struct cpu *cpu,
                                                      const struct ktrace_event *event)
{
    const struct ktrace_switch change = ktrace_switch_of(event);
    const uint64_t ticks =
        max_u64(schedule_log_place(&sched->log, event->ticks), cpu->current->track.min_ticks);
    struct thread *in = prepare_thread(sched, change, change.in, ticks);
    if (in->cpu != NULL && in->cpu != cpu && in->idleness != IS_IDLE) {
        warn_of_added_switch(sched, in->cpu, event);
        sched_end_run(sched, in->cpu, 0, FXT_THREAD_BLOCKED);
    }
    return in;
}

struct thread *finder_prepare_switch(struct run_finder *finder, struct cpu *cpu,
                                     const struct ktrace_event *event)
{
    struct sched_tracker *sched = finder->sched;
    const struct ktrace_switch change = ktrace_switch_of(event);
    if (!is_current(cpu, change.out)) {
        finder_find_threads(finder, event);
        believe_switch(finder, event, event);
    }
    struct thread *in = *thread_recent(sched->threads, key_of(change.in));
    if (in->key == key_of(change.in) && in->segment != 0 && in->cpu == NULL &&
        in->idleness != IDLENESS_UNKNOWN)
        return in;

    return find_incoming_slow(sched, cpu, event);
}

uint64_t finder_switch(struct run_finder *finder, struct cpu *cpu, const struct ktrace_event *event,
                       struct thread *in, enum fxt_thread_state state)
{
    struct sched_tracker *sched = finder->sched;
    const struct ktrace_switch logged = ktrace_switch_of(event);
    struct thread *out = cpu->current;
    assert(is_current(cpu, logged.out));
    const uint64_t ticks =
        sched_place_switch(cpu, in, schedule_log_place(&sched->log, event->ticks));
    const uint8_t priority = shown_priority(in, logged.in.priority, event->traits);
    const struct fxt_switch change = {
        ticks,      out->track.id,  in->track.id,
        logged.cpu, (uint8_t)state, shown_priority(out, logged.out.priority, event->traits),
        priority};
    schedule_log_add(&sched->log, SCHEDULE_LOGGED_SWITCH, change);
    sched_switch(sched, cpu, in, priority, ticks, state);
    if (in->track.carried_count > 0)
        slice_continue(sched->slices, sched_cpu_track(sched, cpu), &in->track, event->ticks);
    return ticks;
}

// ---- Gaps ----

void finder_skip_lost_record(struct run_finder *finder, const struct ktrace_event *gap,
                             uint64_t resumed)
{
    struct sched_tracker *sched = finder->sched;
    for (size_t i = 0; i < sched->cpu_count && has_found_threads(finder); i++) {
        struct cpu *cpu = &sched->cpus[i];
        // An end may be lost, and a slice left open on a CPU would swallow all after it.
        slice_close_from(sched->slices, &cpu->track, 0, gap->ticks, true);
        const struct ktrace_event *next = next_switch(finder, cpu, gap);
        if (next == NULL || finder->searches[cpu->number].is_after_gap ||
            is_current(cpu, ktrace_switch_of(next).out))
            continue;
        sched_end_run(sched, cpu, min_u64(gap->ticks, next->ticks), FXT_THREAD_BLOCKED);
        start_run(sched, ktrace_switch_of(next), min_u64(resumed, next->ticks));
    }
}
