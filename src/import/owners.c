#include "import/owners.h"

#include "import/lookahead.h"

#include <inttypes.h>

bool is_in_interrupt(const struct cpu *cpu)
{
    for (uint32_t depth = 0; depth < cpu->track.depth; depth++) {
        if (cpu->track.slices[depth].kind == SLICE_INTERRUPT)
            return true;
    }
    return false;
}

// The thread is running, though it was last seen leaving a CPU.
static void find_its_cpu(struct importer *importer, const struct ktrace_event *event,
                         const struct thread *thread)
{
    const struct ktrace_event *first = NULL;
    for (size_t i = 0; i < importer->cpu_count; i++) {
        const struct ktrace_event *change =
            next_switch_on(importer, &importer->cpus[i], event).event;
        if (change != NULL && change->id == thread->key &&
            (first == NULL || change->offset < first->offset))
            first = change;
    }
    if (first != NULL)
        believe_switch(importer, &importer->cpus[(uint8_t)first->b], first, event);
    else
        adopt_steady_threads(importer, event);
}

struct thread *find_logging_thread(struct importer *importer, const struct ktrace_event *event)
{
    const uint32_t koid = event->id;
    resolve_cpus(importer, event);
    if (koid == 0)
        return NULL;
    struct thread *thread = find_thread(importer, koid);
    if (thread->cpu == NULL && thread->has_left_a_cpu && thread->idleness != IS_IDLE) {
        find_its_cpu(importer, event, thread);
        if (thread->cpu == NULL) {
            if (importer->gaps == 0)
                diagnostics_add(importer->diagnostics, DIAG_MISSING_SWITCH, event->offset,
                            "thread %" PRIu32 " logs at byte %" PRIu64
                            " after it has left its CPU, so a "
                            "context switch is missing; the event is shown on \"unknown thread\"",
                            koid, event->offset);
            return NULL;
        }
    }
    join_segment(importer, thread, importer->has_switches ? event->ticks : importer->segment_start);
    thread->ready_key = koid;
    importer->threads.recent[koid % RECENT_THREADS] = thread;
    return thread;
}

static bool runs_kernel_thread(const struct cpu *cpu)
{
    return cpu->current != NULL && cpu->user_track == NULL && cpu->current->idleness != IS_IDLE;
}

// The one CPU whose kernel thread, or interrupt if those count, can have logged; else NULL.
static const struct cpu *only_kernel_cpu(const struct importer *importer, bool interrupts_count)
{
    const struct cpu *only = NULL;
    for (size_t i = 0; i < importer->cpu_count; i++) {
        const struct cpu *cpu = &importer->cpus[i];
        if (cpu->user_track != NULL ||
            !(is_in_interrupt(cpu) ? interrupts_count : runs_kernel_thread(cpu)))
            continue;
        if (only != NULL)
            return NULL;
        only = cpu;
    }
    return only;
}

struct thread *only_kernel_thread(const struct importer *importer)
{
    const struct cpu *cpu = only_kernel_cpu(importer, false);
    return cpu != NULL ? cpu->current : NULL;
}

struct track *find_track_without_koid(struct importer *importer, const struct ktrace_event *event)
{
    uint8_t number = 0;
    if (event->id != 0)
        return unknown_track(importer);
    if (ktrace_event_cpu(event, &number)) {
        const struct cpu *cpu = &importer->cpus[number];
        return cpu->current != NULL && cpu->user_track == NULL ? &cpu->current->track
                                                               : unknown_track(importer);
    }
    // Interrupt handlers wake threads, and log nothing else without a CPU.
    const struct cpu *cpu = only_kernel_cpu(importer, event->kind == KTRACE_KWAIT_WAKE);
    if (cpu == NULL)
        return unknown_track(importer);
    return is_in_interrupt(cpu) ? &importer->cpus[cpu->number].track : &cpu->current->track;
}
