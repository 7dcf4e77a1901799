#include "import/cpus.h"

#include "import/lookahead.h"
#include "import/schedule_log.h"
#include "import/slices.h"

#include <inttypes.h>

struct thread *meet_party(struct importer *importer, const struct ktrace_event *event,
                          struct party party, uint64_t ticks)
{
    struct thread *thread = find_thread(importer, thread_key(party.koid, party.word));
    if (!thread->has_process && (event->traits & KTRACE_HAS_PIDS) != 0)
        set_process(thread, party.word);
    // Where kernel threads have koids and the capture has no names, only this tells an idle one:
    // it alone in a switch has priority 0.
    if (!thread->has_process && (event->traits & KTRACE_HAS_DEADLINES) != 0 &&
        party.priority == 0 && event->b >> 16 != 0)
        set_process(thread, 0);
    join_segment(importer, thread, ticks);
    if (thread->idleness == IDLENESS_UNKNOWN)
        thread->idleness = thread->track.id.pid == 0 && party.priority == 0 ? IS_IDLE : IS_NOT_IDLE;
    return thread;
}

void end_run(struct importer *importer, struct cpu *cpu, uint64_t ticks,
             enum fxt_thread_state state)
{
    const struct thread *thread = cpu->current;
    if (thread == NULL)
        return;
    ticks = max_u64(ticks, importer->schedule.latest);
    if (thread->idleness != IS_IDLE) {
        ticks = max_u64(ticks, thread->track.floor);
        struct fxt_switch change = describe_switch(importer, cpu, ticks, thread, NULL, 0);
        change.out_state = (uint8_t)state;
        log_switch(importer, &change, false);
    }
    leave_cpu(cpu, ticks);
}

// Adds the switches that put the thread on the CPU, as early as order allows.
static void adopt(struct importer *importer, struct cpu *cpu, const struct ktrace_event *witness,
                  struct party party, uint64_t not_before)
{
    struct schedule_log *log = &importer->schedule;
    const struct thread *known = find_thread(importer, thread_key(party.koid, party.word));
    const bool is_first_run =
        !cpu->has_run && log->takes_first_runs && known->run_segment != importer->segment;
    if (known->cpu != NULL && known->idleness != IS_IDLE)
        end_run(importer, known->cpu, not_before, FXT_THREAD_BLOCKED);
    end_run(importer, cpu, not_before, FXT_THREAD_BLOCKED);
    const uint64_t ticks =
        is_first_run ? importer->segment_start : max_u64(log->latest, not_before);
    // Syscalls that went on the CPU's track will end on the thread's.
    if (cpu->track.depth > 0 && (cpu->has_run || cpu->track.slices[0].kind == SLICE_SYSCALL))
        close_slices(importer, &cpu->track, 0, ticks, true);

    struct thread *thread = meet_party(importer, witness, party, ticks);
    const uint8_t priority = shown_priority(thread, party.priority, witness->traits);
    if (thread->idleness != IS_IDLE) {
        struct fxt_switch change = describe_switch(importer, cpu, ticks, NULL, thread, priority);
        if (is_first_run)
            log_first_run(importer, &change);
        else
            log_switch(importer, &change, false);
    }
    if (cpu->has_track && !cpu->has_run && cpu->track.depth == 0 && cpu->track.floor <= ticks)
        track_make_fresh(importer, &cpu->track, ticks);
    enter_cpu(importer, cpu, thread, priority, ticks);
    thread->run_is_logged = false;
    thread->carried_count = 0;
    importer->has_switches = true;
    importer->cpu_count = (uint32_t)max_u64(importer->cpu_count, cpu->number + 1U);
}

void warn_of_missing_switch(struct importer *importer, const struct cpu *cpu,
                            const struct ktrace_event *event)
{
    if (importer->gaps == 0)
        diagnostics_add(importer->diagnostics, DIAG_MISSING_SWITCH, event->offset,
                    "a context switch on CPU %u is missing near byte %" PRIu64
                    ", so tracing was paused or records are lost; one was added",
                    (unsigned)cpu->number, event->offset);
}

void believe_switch(struct importer *importer, struct cpu *cpu, const struct ktrace_event *change,
                    const struct ktrace_event *cause)
{
    const struct party party = outgoing(change);
    const struct thread *believed = cpu->current;
    if (believed != NULL && believed->key == thread_key(party.koid, party.word))
        return;
    const bool is_idle_for_idle =
        believed != NULL && believed->idleness == IS_IDLE && party.priority == 0;
    if (believed != NULL && !is_idle_for_idle)
        warn_of_missing_switch(importer, cpu, cause);
    adopt(importer, cpu, change, party, 0);
}

void adopt_steady_threads(struct importer *importer, const struct ktrace_event *event)
{
    const uint8_t default_priority = 16;
    const struct ktrace_event no_witness = {0};
    uint32_t koids[KTRACE_MAX_CPUS];
    if (!infer_steady_threads(importer, event, koids))
        return;
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        if (koids[cpu] != 0)
            adopt(importer, &importer->cpus[cpu], &no_witness,
                  (struct party){koids[cpu], 0, default_priority}, 0);
    }
}

void resolve_cpus(struct importer *importer, const struct ktrace_event *event)
{
    if (importer->cpus_are_resolved)
        return;
    importer->cpus_are_resolved = true;
    bool has_all = true;
    for (size_t i = 0; i < importer->cpu_count; i++) {
        struct cpu *cpu = &importer->cpus[i];
        const struct ktrace_event *change = next_switch_on(importer, cpu, event).event;
        if (change != NULL)
            believe_switch(importer, cpu, change, event);
        has_all &= change != NULL;
    }
    if (!has_all)
        adopt_steady_threads(importer, event);
}

struct thread *check_cpu(struct importer *importer, struct cpu *cpu,
                         const struct ktrace_event *event)
{
    resolve_cpus(importer, event);
    const struct next_switch next = next_switch_on(importer, cpu, event);
    if (next.event != NULL && (!next.is_behind_hole || cpu->user_track == NULL))
        believe_switch(importer, cpu, next.event, event);
    else if (cpu->current == NULL)
        adopt_steady_threads(importer, event);
    return cpu->current;
}

void check_all_cpus(struct importer *importer, const struct ktrace_event *gap, uint64_t resumed)
{
    for (size_t i = 0; i < importer->cpu_count && importer->cpus_are_resolved; i++) {
        struct cpu *cpu = &importer->cpus[i];
        // An end may be lost, and a slice left open on a CPU would swallow all after it.
        close_slices(importer, &cpu->track, 0, gap->ticks, true);
        const struct next_switch next = next_switch_on(importer, cpu, gap);
        if (next.event == NULL || next.is_behind_hole)
            continue;
        const struct party party = outgoing(next.event);
        if (cpu->current != NULL && cpu->current->key == thread_key(party.koid, party.word))
            continue;
        end_run(importer, cpu, min_u64(gap->ticks, next.event->ticks), FXT_THREAD_BLOCKED);
        adopt(importer, cpu, next.event, party, min_u64(resumed, next.event->ticks));
    }
}

void end_segment_of_cpus(struct importer *importer, uint64_t ticks, enum fxt_thread_state state)
{
    // Switches are written in time order, so a run that is known to last longer must end later.
    for (;;) {
        struct cpu *first = NULL;
        for (struct cpu *cpu = importer->cpus; cpu < importer->cpus + importer->cpu_count; cpu++) {
            if (cpu->current != NULL &&
                (first == NULL ||
                 max_u64(cpu->current->track.floor, ticks) < first->current->track.floor))
                first = cpu;
        }
        if (first == NULL)
            break;
        end_run(importer, first, ticks, state);
    }
    for (size_t i = 0; i < importer->cpu_count; i++) {
        struct cpu *cpu = &importer->cpus[i];
        close_slices(importer, &cpu->track, 0, ticks, true);
        cpu->has_run = false;
        cpu->is_in_fault_entry = false;
        if (cpu->has_track)
            track_end_freshness(importer, &cpu->track);
    }
    importer->cpus_are_resolved = false;
    importer->next_inference = 0;
    importer->last_switched_in = NULL;
}
