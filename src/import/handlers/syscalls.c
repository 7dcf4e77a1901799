// Syscalls. Their records give only a CPU: the caller is whoever runs there. The usual ones never
// get here: see fast_paths.h.
#include "import/handlers/handlers.h"

#include "import/channels/call_tracker.h"
#include "import/trackers/futex_tracker.h"

// The caller's track or, if nothing says who that is, the CPU's.
static struct track *find_caller(struct importer *importer, struct cpu *cpu,
                                 const struct ktrace_event *event)
{
    finder_check_cpu(&importer->finder, cpu, event);
    struct track *track = sched_user_track(&importer->sched, cpu);
    return track != NULL ? track : sched_cpu_track(&importer->sched, cpu);
}

// A thread that calls the kernel has left whatever it was in there before.
static void leave_kernel(struct importer *importer, struct track *track, uint64_t ticks)
{
    uint32_t depth = 0;
    while (depth < track->depth && track->stack[depth].kind == SLICE_NAMED)
        depth++;
    slice_close_from(&importer->slices, track, depth, ticks, true);
}

// The thread whose outermost slice is this syscall; NULL if there is none.
static struct thread *thread_in(const struct cpu *cpu, const struct track *track,
                                const struct label *label)
{
    const bool is_in = track != &cpu->track && track->depth > 0 && track->stack[0].label == label;
    return is_in ? cpu->current : NULL;
}

void on_syscall_enter(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->sched.cpus[ktrace_id_cpu(event)];
    struct label *label =
        label_of_number(&importer->labels, FAMILY_SYSCALL, ktrace_tiny_number(event));
    struct track *track = sched_user_track(&importer->sched, cpu);
    // If the record does not fit the thread, a switch may be lost.
    if (track == NULL || track->depth > 0) {
        track = find_caller(importer, cpu, event);
        leave_kernel(importer, track, event->ticks);
    }
    slice_begin(&importer->slices, track, stamp_of(event), label, SLICE_SYSCALL, NO_ARGS);
    struct thread *thread = thread_in(cpu, track, label);
    if (label->role == SYSCALL_FUTEX_WAKE)
        futex_note_entry(importer->futexes, thread);
    else if (label->role >= SYSCALL_CALL && thread != NULL)
        call_note_entry(importer->calls, thread);
}

void on_syscall_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->sched.cpus[ktrace_id_cpu(event)];
    struct label *label =
        label_of_number(&importer->labels, FAMILY_SYSCALL, ktrace_tiny_number(event));
    struct track *track = sched_user_track(&importer->sched, cpu);
    if (track == NULL || track->depth == 0 || slice_depth_of(track, label) != track->depth - 1)
        track = find_caller(importer, cpu, event);
    // On a CPU's track this is another thread's call, so the open one has left the CPU.
    if (track == &cpu->track && slice_depth_of(track, label) == SLICE_NOT_OPEN) {
        leave_kernel(importer, track, event->ticks);
        slice_forbid_unmatched(track);
    }
    struct thread *thread = thread_in(cpu, track, label);
    if (label->role == SYSCALL_FUTEX_WAKE)
        futex_note_exit(importer->futexes, thread, event->ticks);
    else if (label->role >= SYSCALL_CALL && thread != NULL)
        call_note_exit(importer->calls, thread, event->ticks);
    slice_end(&importer->slices, track, stamp_of(event), label, SLICE_SYSCALL, NO_ARGS);
}
