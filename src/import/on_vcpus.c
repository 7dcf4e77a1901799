// A hypervisor's virtual CPUs: time in the guest, named by why it left, and waits.
#include "import/handlers.h"

static struct track *vcpu_track(struct importer *importer, const struct ktrace_event *event)
{
    if (!ktrace_is_on_cpu(event))
        return track_of(importer, event);
    struct cpu *cpu = &importer->cpus[(uint8_t)event->id];
    struct thread *thread = check_cpu(importer, cpu, event);
    return thread != NULL ? &thread->track : cpu_track(importer, cpu);
}

static struct label *wait_label(struct importer *importer, uint32_t code)
{
    return numbered_label(&importer->labels, FAMILY_VCPU_WAIT, code);
}

static struct label *exit_label(struct importer *importer, const struct ktrace_event *event)
{
    if (event->a == KTRACE_NO_EXIT_CODE)
        return fixed_label(importer, LABEL_GUEST);
    if ((event->traits & KTRACE_NO_ADDRESS) != 0 &&
        numbered_label(&importer->labels, FAMILY_VCPU_WAIT, event->a)->is_logged)
        return wait_label(importer, event->a);
    return numbered_label(&importer->labels, FAMILY_VCPU_EXIT, event->a);
}

void on_vcpu_enter(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = vcpu_track(importer, event);
    struct label *guest = fixed_label(importer, LABEL_GUEST);
    close_slices(importer, track, depth_of(track, guest), event->ticks, true);
    slice_begin(importer, event, track, guest, SLICE_GUEST, NO_ARGS);
}

void on_vcpu_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = vcpu_track(importer, event);
    const struct fxt_arg address =
        fxt_pointer_arg(NAME_EXIT_ADDRESS, join_words(event->c, event->b));
    const struct args args = {&address, (event->traits & KTRACE_NO_ADDRESS) == 0};
    const uint32_t depth = depth_of(track, fixed_label(importer, LABEL_GUEST));
    if (depth != NOT_OPEN)
        slice_reveal(importer, track, depth, event, exit_label(importer, event), args);
    else
        slice_end_alone(importer, track, event, exit_label(importer, event), SLICE_GUEST, args);
}

void on_vcpu_block(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = track_of(importer, event);
    struct label *label = wait_label(importer, event->a);
    close_slices(importer, track, depth_of(track, label), event->ticks, true);
    slice_begin(importer, event, track, label, SLICE_WAIT, NO_ARGS);
}

void on_vcpu_unblock(struct importer *importer, const struct ktrace_event *event)
{
    slice_end(importer, event, track_of(importer, event), wait_label(importer, event->a),
              SLICE_WAIT, NO_ARGS);
}
