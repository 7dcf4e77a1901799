// A hypervisor's virtual CPUs: time in the guest, named by why it left, and waits.
#include "import/handlers/handlers.h"

static struct track *vcpu_track(struct importer *importer, const struct ktrace_event *event)
{
    if (!ktrace_is_on_cpu(event))
        return resolver_track(&importer->resolver, event);
    struct cpu *cpu = &importer->sched.cpus[ktrace_id_cpu(event)];
    struct thread *thread = finder_check_cpu(&importer->finder, cpu, event);
    return thread != NULL ? &thread->track : sched_cpu_track(&importer->sched, cpu);
}

static struct label *wait_label(struct importer *importer, const struct ktrace_event *event)
{
    return label_of_number(&importer->labels, FAMILY_VCPU_WAIT, event->a);
}

static struct label *exit_label(struct importer *importer, const struct ktrace_event *event)
{
    if (event->a == KTRACE_NO_EXIT_CODE)
        return importer->labels.fixed[LABEL_GUEST];
    if ((event->traits & KTRACE_NO_ADDRESS) != 0 && wait_label(importer, event)->is_logged)
        return wait_label(importer, event);
    return label_of_number(&importer->labels, FAMILY_VCPU_EXIT, event->a);
}

void on_vcpu_enter(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = vcpu_track(importer, event);
    struct label *guest = importer->labels.fixed[LABEL_GUEST];
    slice_close_lost(&importer->slices, track, guest, event->ticks);
    slice_begin(&importer->slices, track, stamp_of(event), guest, SLICE_DEFERRED, NO_ARGS);
}

void on_vcpu_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = vcpu_track(importer, event);
    struct label *label = exit_label(importer, event);
    const struct fxt_arg address =
        fxt_pointer_arg(KEY_EXIT_ADDRESS, join_words(event->c, event->b));
    const struct arg_list args = {&address, (event->traits & KTRACE_NO_ADDRESS) == 0, NULL};
    const uint32_t depth = slice_depth_of(track, importer->labels.fixed[LABEL_GUEST]);
    if (depth != SLICE_NOT_OPEN)
        slice_end_deferred(&importer->slices, track, stamp_of(event), depth, label, args);
    else
        slice_end_unmatched(&importer->slices, track, stamp_of(event), label, SLICE_DEFERRED, args);
}

void on_vcpu_block(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    slice_close_lost(&importer->slices, track, wait_label(importer, event), event->ticks);
    slice_begin(&importer->slices, track, stamp_of(event), wait_label(importer, event), SLICE_WAIT,
                NO_ARGS);
}

void on_vcpu_unblock(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    slice_end(&importer->slices, track, stamp_of(event), wait_label(importer, event), SLICE_WAIT,
              NO_ARGS);
}
