#include "import/trackers/sched_tracker.h"

#include <inttypes.h>

enum {
    INFERENCE_INTERVAL = 4096, // events
    DEFAULT_PRIORITY = 16,
};

void sched_tracker_init(struct sched_tracker *sched, struct thread_tracker *threads)
{
    sched->context = threads->context;
    sched->threads = threads;
    sched->slices = threads->slices;
    sched->log.context = sched->context;
    sched->log.emitter = &sched->slices->emitter;
    sched->cpus = heap_alloc(sched->context->heap, KTRACE_MAX_CPUS, sizeof(struct cpu));
    sched->cpu_count = sched->context->kernel->cpu_count;
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        sched->cpus[cpu].number = (uint8_t)cpu;
        sched->user_tracks[cpu] = &sched->no_track;
    }
}

void sched_open_cpu_track(struct sched_tracker *sched, struct cpu *cpu)
{
    sched->cpu_count = (uint32_t)max_u64(sched->cpu_count, cpu->number + 1U);
    thread_open_cpu_track(sched->threads, &cpu->track, cpu->number);
    if (!cpu->has_run)
        slice_allow_unmatched(&cpu->track, sched->context->segment_start);
}

// ---- Runs ----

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

static struct fxt_thread idle_thread(struct sched_tracker *sched, const struct cpu *cpu)
{
    return cpu->idle.tid != 0 ? cpu->idle : thread_stand_in_idle(sched->threads);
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

static ALWAYS_INLINE void enter_cpu(struct sched_tracker *sched, struct cpu *cpu,
                                    struct thread *thread, uint8_t priority, uint64_t ticks,
                                    bool is_logged)
{
    thread_enter_cpu(sched->threads, thread, cpu, ticks, is_logged);
    cpu->current = thread;
    cpu->priority = priority;
    cpu->has_run = true;
    sched->user_tracks[cpu->number] =
        thread->idleness != IS_IDLE && thread_has_koid(thread) ? &thread->track : &sched->no_track;
    if (thread->idleness == IS_IDLE)
        cpu->idle = thread->track.id;
}

// ---- Switches that were not logged ----

// Adds a switch to idle.
static void end_run(struct sched_tracker *sched, struct cpu *cpu, uint64_t ticks,
                    enum fxt_thread_state state)
{
    struct thread *thread = cpu->current;
    if (thread == NULL)
        return;
    ticks = max_u64(ticks, schedule_log_latest(&sched->log));
    if (thread->idleness != IS_IDLE) {
        ticks = max_u64(ticks, thread->track.min_ticks);
        const struct fxt_thread idle = idle_thread(sched, cpu);
        const struct fxt_switch change = {ticks,          thread->track.id, idle, cpu->number,
                                          (uint8_t)state, cpu->priority,    0};
        schedule_log_add(&sched->log, SCHEDULE_ADDED_SWITCH, change);
    }
    thread_leave_cpu(thread, ticks);
    cpu->current = NULL;
    sched->user_tracks[cpu->number] = &sched->no_track;
}

// Adds the switches that put the outgoing thread of `next` on its CPU, as early as order allows.
static void start_run(struct sched_tracker *sched, struct ktrace_switch next, uint64_t not_before)
{
    const struct ktrace_switch_thread side = next.out;
    struct cpu *cpu = &sched->cpus[next.cpu];
    const struct thread *known = thread_find(sched->threads, key_of(side));
    const bool is_first_run = !cpu->has_run && schedule_log_takes_first_runs(&sched->log) &&
                              known->run_segment != sched->context->segment;
    if (known->cpu != NULL && known->idleness != IS_IDLE)
        end_run(sched, known->cpu, not_before, FXT_THREAD_BLOCKED);
    end_run(sched, cpu, not_before, FXT_THREAD_BLOCKED);
    const uint64_t ticks = is_first_run ? sched->context->segment_start
                                        : max_u64(schedule_log_latest(&sched->log), not_before);
    // Syscalls that went on the CPU's track will end on the thread's.
    struct track *track = &cpu->track;
    if (track->depth > 0 && (cpu->has_run || track->stack[0].kind == SLICE_SYSCALL))
        slice_close_from(sched->slices, track, 0, ticks, true);

    struct thread *thread = prepare_thread(sched, next, side, ticks);
    const uint8_t priority = shown_priority(thread, side.priority, next.traits);
    if (thread->idleness != IS_IDLE) {
        const struct fxt_switch change = {ticks,       idle_thread(sched, cpu), thread->track.id,
                                          cpu->number, FXT_THREAD_RUNNING,      0,
                                          priority};
        if (is_first_run)
            schedule_log_add_first_run(&sched->log, change);
        else
            schedule_log_add(&sched->log, SCHEDULE_ADDED_SWITCH, change);
    }
    if (track->id.tid != 0 && !cpu->has_run && track->depth == 0 && track->min_ticks <= ticks)
        slice_allow_unmatched(track, ticks);
    enter_cpu(sched, cpu, thread, priority, ticks, false);
    slice_continue(sched->slices, NULL, &thread->track, ticks);
    sched->has_switches = true;
    sched->cpu_count = (uint32_t)max_u64(sched->cpu_count, cpu->number + 1U);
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
static NEVER_INLINE void believe_switch(struct sched_tracker *sched,
                                        const struct ktrace_event *next,
                                        const struct ktrace_event *cause)
{
    const struct ktrace_switch change = ktrace_switch_of(next);
    const struct cpu *cpu = &sched->cpus[change.cpu];
    if (is_current(cpu, change.out))
        return;
    if (cpu->current != NULL && (cpu->current->idleness != IS_IDLE || change.out.priority != 0))
        warn_of_added_switch(sched, cpu, cause);
    start_run(sched, change, 0);
}

static const struct ktrace_event *next_switch(struct sched_tracker *sched, struct cpu *cpu,
                                              const struct ktrace_event *event)
{
    return lookahead_switch_on(sched->context->window, event, cpu->number, &cpu->search);
}

// For the CPUs that have no switch in sight. The search is long, so it is made only now and then.
static void start_steady_threads(struct sched_tracker *sched, const struct ktrace_event *event)
{
    const uint64_t position = ktrace_window_position(sched->context->window, event);
    if (position < sched->next_inference)
        return;
    sched->next_inference = position + INFERENCE_INTERVAL;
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

void sched_find_threads(struct sched_tracker *sched, const struct ktrace_event *event)
{
    if (sched->has_found_threads)
        return;
    sched->has_found_threads = true;
    bool has_all = true;
    for (size_t i = 0; i < sched->cpu_count; i++) {
        const struct ktrace_event *next = next_switch(sched, &sched->cpus[i], event);
        if (next != NULL)
            believe_switch(sched, next, event);
        has_all &= next != NULL;
    }
    if (!has_all)
        start_steady_threads(sched, event);
}

struct thread *sched_check_cpu(struct sched_tracker *sched, struct cpu *cpu,
                               const struct ktrace_event *event)
{
    sched_find_threads(sched, event);
    const struct ktrace_event *next = next_switch(sched, cpu, event);
    if (next != NULL && (!cpu->search.is_behind_gap || sched_user_track(sched, cpu) == NULL))
        believe_switch(sched, next, event);
    else if (cpu->current == NULL)
        start_steady_threads(sched, event);
    return cpu->current;
}

bool sched_find_cpu(struct sched_tracker *sched, const struct thread *thread,
                    const struct ktrace_event *event)
{
    const struct ktrace_event *first = NULL;
    for (size_t i = 0; i < sched->cpu_count; i++) {
        const struct ktrace_event *next = next_switch(sched, &sched->cpus[i], event);
        if (next != NULL && next->id == thread->key &&
            (first == NULL || next->offset < first->offset))
            first = next;
    }
    if (first != NULL)
        believe_switch(sched, first, event);
    else
        start_steady_threads(sched, event);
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
        end_run(sched, in->cpu, 0, FXT_THREAD_BLOCKED);
    }
    return in;
}

struct thread *sched_prepare_switch(struct sched_tracker *sched, struct cpu *cpu,
                                    const struct ktrace_event *event)
{
    const struct ktrace_switch change = ktrace_switch_of(event);
    if (!is_current(cpu, change.out)) {
        sched_find_threads(sched, event);
        believe_switch(sched, event, event);
    }
    struct thread *in = *thread_recent(sched->threads, key_of(change.in));
    if (in->key == key_of(change.in) && in->segment != 0 && in->cpu == NULL &&
        in->idleness != IDLENESS_UNKNOWN)
        return in;

    return find_incoming_slow(sched, cpu, event);
}

uint64_t sched_switch(struct sched_tracker *sched, struct cpu *cpu,
                      const struct ktrace_event *event, struct thread *in,
                      enum fxt_thread_state state)
{
    const struct ktrace_switch logged = ktrace_switch_of(event);
    struct thread *out = cpu->current;
    assert(is_current(cpu, logged.out));
    // It follows all that the outgoing thread did, and the last run of the incoming one.
    const uint64_t ticks = max_u64(schedule_log_place(&sched->log, event->ticks),
                                   max_u64(out->track.min_ticks, in->track.off_since));
    const uint8_t priority = shown_priority(in, logged.in.priority, event->traits);
    const struct fxt_switch change = {
        ticks,      out->track.id,  in->track.id,
        logged.cpu, (uint8_t)state, shown_priority(out, logged.out.priority, event->traits),
        priority};
    schedule_log_add(&sched->log, SCHEDULE_LOGGED_SWITCH, change);

    struct track *track = &cpu->track;
    if (track->depth > 0)
        slice_carry(sched->slices, track, state != FXT_THREAD_DEAD ? &out->track : NULL, ticks);
    // The CPU's slices are the thread's, so those of one that is first seen can lack their start.
    if (in->track.unmatched_events > 0 && in->track.first_seen >= ticks && track->id.tid != 0)
        slice_allow_unmatched(track, ticks + sched->context->nanosecond);
    else if (track->unmatched_events > 0)
        slice_forbid_unmatched(track);
    thread_leave_cpu(out, ticks);
    enter_cpu(sched, cpu, in, priority, ticks, true);
    sched->last_switched = cpu;
    if (in->track.carried_count > 0)
        slice_continue(sched->slices, sched_cpu_track(sched, cpu), &in->track, event->ticks);
    return ticks;
}

void sched_note_wakeup(struct sched_tracker *sched, const struct thread *thread, uint64_t ticks,
                       uint32_t waker)
{
    const struct track *track = &thread->track;
    // Before its first run, nothing keeps a slice that the kernel timed from starting in the wait.
    const bool may_be_contradicted = track->closed != NULL && !track->has_left_cpu;
    if (sched->context->logs_wakeups && !may_be_contradicted && thread->idleness != IS_IDLE &&
        ticks >= track->off_since && ticks < track->run_start)
        schedule_log_add(
            &sched->log, SCHEDULE_WAKEUP,
            (struct fxt_switch){
                .ticks = ticks, .cpu = thread->cpu->number, .out.tid = waker, .in = track->id});
}

// ---- Gaps and limits ----

void sched_cross_slot(struct sched_tracker *sched, const struct ktrace_event *gap, uint64_t resumed)
{
    for (size_t i = 0; i < sched->cpu_count && sched->has_found_threads; i++) {
        struct cpu *cpu = &sched->cpus[i];
        // An end may be lost, and a slice left open on a CPU would swallow all after it.
        slice_close_from(sched->slices, &cpu->track, 0, gap->ticks, true);
        const struct ktrace_event *next = next_switch(sched, cpu, gap);
        if (next == NULL || cpu->search.is_behind_gap ||
            is_current(cpu, ktrace_switch_of(next).out))
            continue;
        end_run(sched, cpu, min_u64(gap->ticks, next->ticks), FXT_THREAD_BLOCKED);
        start_run(sched, ktrace_switch_of(next), min_u64(resumed, next->ticks));
    }
}

void sched_end_segment(struct sched_tracker *sched, uint64_t ticks, enum fxt_thread_state state)
{
    // Switches are added in time order, so a run that is known to last longer must end later.
    for (;;) {
        struct cpu *first = NULL;
        for (struct cpu *cpu = sched->cpus; cpu < sched->cpus + sched->cpu_count; cpu++) {
            if (cpu->current != NULL &&
                (first == NULL ||
                 max_u64(cpu->current->track.min_ticks, ticks) < first->current->track.min_ticks))
                first = cpu;
        }
        if (first == NULL)
            break;
        end_run(sched, first, ticks, state);
    }
    for (size_t i = 0; i < sched->cpu_count; i++) {
        struct cpu *cpu = &sched->cpus[i];
        slice_close_from(sched->slices, &cpu->track, 0, ticks, true);
        slice_forbid_unmatched(&cpu->track);
        cpu->has_run = cpu->is_in_fault_entry = false;
    }
    thread_end_segment(sched->threads, ticks);
    assert(sched->slices->open_calls == 0);
    schedule_log_end_segment(&sched->log);
    sched->has_found_threads = false;
    sched->next_inference = 0;
    sched->last_switched = NULL;
}

uint64_t sched_latest(const struct sched_tracker *sched, bool with_events)
{
    uint64_t ticks = schedule_log_latest(&sched->log);
    for (size_t i = 0; with_events && i < sched->cpu_count; i++) {
        const struct thread *thread = sched->cpus[i].current;
        ticks = max_u64(ticks, sched->cpus[i].track.min_ticks);
        ticks = max_u64(ticks, thread != NULL ? thread->track.min_ticks : 0);
    }
    return ticks;
}

void sched_limit_threads(struct sched_tracker *sched, const struct ktrace_event *event)
{
    if (!thread_is_over_limit(sched->threads))
        return;
    // An idle thread can be current here after it has left another CPU, and may now be released.
    for (size_t i = 0; i < sched->cpu_count; i++) {
        if (sched->cpus[i].current != NULL && sched->cpus[i].current->cpu == NULL)
            sched->cpus[i].current = NULL;
    }
    thread_enforce_limit(sched->threads, event);
}
