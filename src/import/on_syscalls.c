// Syscalls. Their records give only a CPU: the caller is whoever runs there.
#include "import/handlers.h"

static struct label *syscall_label(struct importer *importer, const struct ktrace_event *event)
{
    return numbered_label(&importer->labels, FAMILY_SYSCALL, ktrace_tiny_number(event));
}

// The caller's track or, if nothing says who that is, the CPU's.
static struct track *find_caller(struct importer *importer, struct cpu *cpu,
                                 const struct ktrace_event *event)
{
    check_cpu(importer, cpu, event);
    return cpu->user_track != NULL ? cpu->user_track : cpu_track(importer, cpu);
}

// A thread that calls the kernel has left whatever it was in there before.
static void leave_kernel(struct importer *importer, struct track *track, uint64_t ticks)
{
    uint32_t depth = 0;
    while (depth < track->depth && track->slices[depth].kind == SLICE_NAMED)
        depth++;
    close_slices(importer, track, depth, ticks, true);
}

void on_syscall_enter(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->cpus[(uint8_t)event->id];
    struct label *label = syscall_label(importer, event);
    struct track *track = cpu->user_track;
    if (track == NULL || track->depth > 0) {
        track = find_caller(importer, cpu, event);
        leave_kernel(importer, track, event->ticks);
    }
    begin_with_care(importer, event, event->ticks, track, label, SLICE_SYSCALL, NO_ARGS);
}

void on_syscall_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->cpus[(uint8_t)event->id];
    struct label *label = syscall_label(importer, event);
    struct track *track = cpu->user_track;
    if (track == NULL || track->depth == 0 || top_slice(track)->label->id != label->id) {
        track = find_caller(importer, cpu, event);
        // On a CPU's track this is another thread's call, so the open one has left the CPU.
        if (track == &cpu->track && depth_of(track, label) == NOT_OPEN) {
            leave_kernel(importer, track, event->ticks);
            track_end_freshness(importer, track);
        }
    }
    end_with_care(importer, event, track, label, SLICE_SYSCALL, NO_ARGS);
}
