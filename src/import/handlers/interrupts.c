// Interrupts, exceptions and faults. An interrupt is the CPU's. An exception is the thread's: it
// can block, and end on another CPU.
//
// On x86 a page fault lies inside IRQ 14, and its slice stands for both. So that IRQ is deferred,
// and shows only where no PAGE_FAULT follows.
#include "import/handlers/handlers.h"

#include "ktrace/records/value_names.h"

static struct label *vector_label(struct importer *importer, const struct ktrace_event *event)
{
    return label_of_number(&importer->labels, FAMILY_IRQ, ktrace_tiny_number(event));
}

// The running thread's track or, if nothing says who that is, the CPU's.
static struct track *exception_track(struct importer *importer, struct cpu *cpu,
                                     const struct ktrace_event *event)
{
    struct thread *thread =
        cpu->current != NULL ? cpu->current : finder_check_cpu(&importer->finder, cpu, event);
    return thread != NULL ? &thread->track : sched_cpu_track(&importer->sched, cpu);
}

static void enter_exception(struct importer *importer, struct cpu *cpu,
                            const struct ktrace_event *event)
{
    struct track *track = exception_track(importer, cpu, event);
    struct label *label = vector_label(importer, event);
    if (ktrace_tiny_number(event) != KTRACE_VECTOR_PAGE_FAULT) {
        slice_begin_slow(&importer->slices, track, stamp_of(event), label, SLICE_EXCEPTION,
                         NO_ARGS);
    } else if (track != &cpu->track) {
        slice_close_lost(&importer->slices, track, label, event->ticks);
        slice_begin(&importer->slices, track, stamp_of(event), label, SLICE_DEFERRED, NO_ARGS);
    } else {
        cpu->is_in_fault_entry = true;
        emit_absorbed(&importer->slices.emitter, event->kind, &track->id, event->ticks, label);
    }
}

static void leave_page_fault(struct importer *importer, struct cpu *cpu,
                             const struct ktrace_event *event)
{
    struct slice_tracker *slices = &importer->slices;
    struct track *track = exception_track(importer, cpu, event);
    struct label *label = vector_label(importer, event);
    const uint32_t depth = slice_depth_of(track, label);
    if (depth != SLICE_NOT_OPEN && track->stack[depth].kind == SLICE_DEFERRED) {
        slice_end_deferred(slices, track, stamp_of(event), depth, label, NO_ARGS);
    } else if (depth != SLICE_NOT_OPEN) {
        // A fault at an address in no address space logs no exit of its own.
        slice_close_from(slices, track, depth + 2, event->ticks, true);
        slice_close_from(slices, track, depth, event->ticks, false);
        emit_absorbed(&importer->slices.emitter, event->kind, &track->id, event->ticks, label);
    } else if (cpu->is_in_fault_entry) {
        slice_instant(slices, sched_cpu_track(&importer->sched, cpu), stamp_of(event), label,
                      NO_ARGS);
    } else if (track == &cpu->track || track->has_shown_fault) {
        track->has_shown_fault = false;
        emit_absorbed(&importer->slices.emitter, event->kind, &track->id, event->ticks, label);
    } else {
        slice_end_unmatched(slices, track, stamp_of(event), label, SLICE_EXCEPTION, NO_ARGS);
    }
    cpu->is_in_fault_entry = false;
}

// Whether an interrupt that is open on the CPU of `event` is soon seen to end.
static bool ends_soon(struct importer *importer, const struct ktrace_event *event,
                      const struct label *label)
{
    for (uint64_t distance = 0; distance < LOOKAHEAD_NEAR; distance++) {
        const struct ktrace_event *ahead = lookahead_at(importer->context.window, event, distance);
        if (ahead == NULL)
            break;
        if ((ahead->kind == KTRACE_IRQ_ENTER || ahead->kind == KTRACE_IRQ_EXIT) &&
            ktrace_id_cpu(ahead) == ktrace_id_cpu(event) &&
            vector_label(importer, ahead)->id == label->id)
            return ahead->kind == KTRACE_IRQ_EXIT;
    }
    return false;
}

void on_irq_enter(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->sched.cpus[ktrace_id_cpu(event)];
    if (ktrace_is_exception(importer->context.kernel, ktrace_tiny_number(event))) {
        enter_exception(importer, cpu, event);
        return;
    }
    struct track *track = sched_cpu_track(&importer->sched, cpu);
    // Handlers run with interrupts off, so one that is still open has nearly always lost its exit.
    uint32_t depth = track->depth;
    while (depth > 0 && track->stack[depth - 1].kind != SLICE_INTERRUPT)
        depth--;
    if (depth > 0 && !ends_soon(importer, event, track->stack[depth - 1].label))
        slice_close_from(&importer->slices, track, depth - 1, event->ticks, true);
    slice_begin(&importer->slices, track, stamp_of(event), vector_label(importer, event),
                SLICE_INTERRUPT, NO_ARGS);
}

void on_irq_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->sched.cpus[ktrace_id_cpu(event)];
    const bool is_exception =
        ktrace_is_exception(importer->context.kernel, ktrace_tiny_number(event));
    if (is_exception && ktrace_tiny_number(event) == KTRACE_VECTOR_PAGE_FAULT) {
        leave_page_fault(importer, cpu, event);
        return;
    }
    struct track *track = is_exception ? exception_track(importer, cpu, event)
                                       : sched_cpu_track(&importer->sched, cpu);
    slice_end(&importer->slices, track, stamp_of(event), vector_label(importer, event),
              SLICE_INTERRUPT, NO_ARGS);
}

static struct label *fault_label(struct importer *importer, const struct ktrace_event *event)
{
    const bool is_page = event->kind == KTRACE_PAGE_FAULT || event->kind == KTRACE_PAGE_FAULT_EXIT;
    return label_in_group(&importer->labels,
                          importer->labels.fixed[is_page ? LABEL_PAGE_FAULT : LABEL_ACCESS_FAULT],
                          event);
}

// The kernel logs the address high word first, unlike most 64-bit values.
static void describe_fault(struct importer *importer, const struct ktrace_event *event,
                           struct fxt_arg args[3])
{
    args[0] = fxt_pointer_arg(KEY_VADDR, join_words(event->a, event->b));
    args[1] = fxt_uint32_arg(KEY_FLAGS, event->c);
    args[2] = label_spelled_arg(&importer->labels, KEY_FLAG_NAMES, KTRACE_AS_FAULT_FLAGS, event->c);
}

void on_fault(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    struct label *label = fault_label(importer, event);
    slice_close_lost(&importer->slices, track, label, event->ticks);
    const bool is_in_irq =
        slice_top_is(track, SLICE_DEFERRED) &&
        track->stack[track->depth - 1].label != importer->labels.fixed[LABEL_GUEST];
    if (is_in_irq)
        slice_absorb_top(track);
    importer->sched.cpus[ktrace_fault_cpu(event)].is_in_fault_entry = false;

    struct fxt_arg args[3];
    describe_fault(importer, event, args);
    if ((event->traits & KTRACE_NO_EXIT) != 0 && !is_in_irq)
        slice_instant(&importer->slices, track, stamp_of(event), label, ARGS(args));
    else
        slice_begin(&importer->slices, track, stamp_of(event), label, SLICE_FAULT, ARGS(args));
}

void on_fault_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    struct label *label = fault_label(importer, event);
    const uint32_t depth = slice_depth_of(track, label);
    // If the fault lay in no IRQ 14, the exit of that may still come.
    track->has_shown_fault =
        depth == SLICE_NOT_OPEN || depth == 0 || track->stack[depth - 1].kind != SLICE_ABSORBED;
    if (depth != SLICE_NOT_OPEN) {
        slice_end(&importer->slices, track, stamp_of(event), label, SLICE_FAULT, NO_ARGS);
        return;
    }
    struct fxt_arg args[3];
    describe_fault(importer, event, args);
    slice_end_unmatched(&importer->slices, track, stamp_of(event), label, SLICE_FAULT, ARGS(args));
}
