#include "import/trackers/sched_tracker.h"

void sched_tracker_init(struct sched_tracker *sched, struct thread_tracker *threads,
                        size_t most_cpus)
{
    sched->context = threads->context;
    sched->threads = threads;
    sched->slices = threads->slices;
    sched->log.context = sched->context;
    sched->log.emitter = &sched->slices->emitter;
    sched->cpus = heap_alloc(sched->context->heap, most_cpus, sizeof(struct cpu));
    for (size_t cpu = 0; cpu < most_cpus; cpu++) {
        sched->cpus[cpu].number = (uint16_t)cpu;
        sched->user_tracks[cpu] = &sched->no_track;
    }
}

void sched_open_cpu_track(struct sched_tracker *sched, struct cpu *cpu)
{
    sched->cpu_count = (uint32_t)max_u64(sched->cpu_count, cpu->number + 1U);
    thread_open_cpu_track(sched->threads, &cpu->track, (uint8_t)cpu->number);
    if (!cpu->has_run)
        slice_allow_unmatched(&cpu->track, sched->context->segment_start);
}

// ---- Runs ----

static struct fxt_thread idle_thread(struct sched_tracker *sched, const struct cpu *cpu)
{
    return cpu->idle.tid != 0 ? cpu->idle : thread_made_up_idle(sched->threads);
}

// ---- Switches that were not logged ----

// Between a thread and idle.
static void add_switch(struct sched_tracker *sched, const struct added_switch *added,
                       uint8_t priority, bool is_first_run)
{
    if (sched->write_added != NULL) {
        sched->write_added(sched->writer, added);
        return;
    }
    const struct fxt_thread own = added->thread->track.id;
    const struct fxt_thread idle = idle_thread(sched, added->cpu);
    const uint8_t cpu = (uint8_t)added->cpu->number;
    const struct fxt_switch change =
        added->starts_run
            ? (struct fxt_switch){added->ticks, idle, own, cpu, (uint8_t)added->state, 0, priority}
            : (struct fxt_switch){added->ticks, own, idle, cpu, (uint8_t)added->state, priority, 0};
    if (is_first_run)
        schedule_log_add_first_run(&sched->log, change);
    else
        schedule_log_add(&sched->log, SCHEDULE_ADDED_SWITCH, change);
}

void sched_end_run(struct sched_tracker *sched, struct cpu *cpu, uint64_t ticks,
                   enum fxt_thread_state state)
{
    struct thread *thread = cpu->current;
    if (thread == NULL)
        return;
    ticks = max_u64(ticks, schedule_log_latest(&sched->log));
    if (thread->idleness != IS_IDLE) {
        ticks = max_u64(ticks, thread->track.min_ticks);
        add_switch(sched, &(struct added_switch){cpu, thread, ticks, state, false}, cpu->priority,
                   false);
    }
    thread_leave_cpu(thread, ticks);
    cpu->current = NULL;
    sched->user_tracks[cpu->number] = &sched->no_track;
}

struct run_start sched_make_way(struct sched_tracker *sched, struct cpu *cpu,
                                const struct thread *thread, uint64_t not_before)
{
    if (thread->cpu != NULL && thread->idleness != IS_IDLE)
        sched_end_run(sched, thread->cpu, not_before, FXT_THREAD_BLOCKED);
    sched_end_run(sched, cpu, not_before, FXT_THREAD_BLOCKED);
    const bool is_first = !cpu->has_run && schedule_log_takes_first_runs(&sched->log) &&
                          thread->run_segment != sched->context->segment;
    const uint64_t ticks = is_first ? sched->context->segment_start
                                    : max_u64(schedule_log_latest(&sched->log), not_before);
    // Syscalls that went on the CPU's track will end on the thread's.
    struct track *track = &cpu->track;
    if (track->depth > 0 && (cpu->has_run || track->stack[0].kind == SLICE_SYSCALL))
        slice_close_from(sched->slices, track, 0, ticks, true);
    return (struct run_start){ticks, is_first};
}

void sched_start_run(struct sched_tracker *sched, struct cpu *cpu, struct thread *thread,
                     uint8_t priority, struct run_start start)
{
    const uint64_t ticks = start.ticks;
    struct track *track = &cpu->track;
    if (thread->idleness != IS_IDLE)
        add_switch(sched, &(struct added_switch){cpu, thread, ticks, FXT_THREAD_RUNNING, true},
                   priority, start.is_first);
    if (track->id.tid != 0 && !cpu->has_run && track->depth == 0 && track->min_ticks <= ticks)
        slice_allow_unmatched(track, ticks);
    sched_enter_cpu(sched, cpu, thread, priority, ticks, false);
    slice_continue(sched->slices, NULL, &thread->track, ticks);
    sched->has_switches = true;
    sched->cpu_count = (uint32_t)max_u64(sched->cpu_count, cpu->number + 1U);
}

// ---- Switch records ----

void sched_note_wakeup(struct sched_tracker *sched, const struct thread *thread, uint64_t ticks,
                       uint32_t waker)
{
    const struct track *track = &thread->track;
    // Before its first run, nothing keeps a slice that the kernel timed from starting in the wait.
    const bool may_be_contradicted = track->closed != NULL && !track->has_left_cpu;
    if (sched->context->logs_wakeups && !may_be_contradicted && thread->idleness != IS_IDLE &&
        ticks >= track->off_since && ticks < track->run_start)
        schedule_log_add(&sched->log, SCHEDULE_WAKEUP,
                         (struct fxt_switch){.ticks = ticks,
                                             .cpu = (uint8_t)thread->cpu->number,
                                             .out.tid = waker,
                                             .in = track->id});
}

// ---- Gaps and limits ----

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
        sched_end_run(sched, first, ticks, state);
    }
    for (size_t i = 0; i < sched->cpu_count; i++) {
        struct cpu *cpu = &sched->cpus[i];
        slice_close_from(sched->slices, &cpu->track, 0, ticks, true);
        slice_forbid_unmatched(&cpu->track);
        cpu->has_run = cpu->is_in_fault_entry = false;
    }
    thread_deactivate_waiting(sched->threads, ticks);
    assert(sched->slices->open_calls == 0);
    schedule_log_end_segment(&sched->log);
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

void sched_limit_threads(struct sched_tracker *sched, struct stamp stamp)
{
    if (!thread_is_over_limit(sched->threads))
        return;
    // An idle thread can be current here after it has left another CPU, and may now be released.
    for (size_t i = 0; i < sched->cpu_count; i++) {
        if (sched->cpus[i].current != NULL && sched->cpus[i].current->cpu == NULL)
            sched->cpus[i].current = NULL;
    }
    thread_enforce_limit(sched->threads, stamp);
}
