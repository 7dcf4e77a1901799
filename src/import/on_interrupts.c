// Interrupts, exceptions and faults. An interrupt is the CPU's. An exception is the thread's: it
// can block, and end on another CPU.
#include "import/handlers.h"

#include "import/lookahead.h"
#include "ktrace/records/value_names.h"

static struct label *vector_label(struct importer *importer, uint32_t vector)
{
    return numbered_label(&importer->labels, FAMILY_IRQ, vector);
}

// NULL if nothing says who runs on the CPU.
static struct track *running_track(struct importer *importer, struct cpu *cpu,
                                   const struct ktrace_event *event)
{
    struct thread *thread = cpu->current != NULL ? cpu->current : check_cpu(importer, cpu, event);
    return thread != NULL ? &thread->track : NULL;
}

static void enter_exception(struct importer *importer, const struct ktrace_event *event,
                            struct cpu *cpu, uint32_t vector)
{
    struct track *track = running_track(importer, cpu, event);
    struct label *label = vector_label(importer, vector);
    if (vector != KTRACE_VECTOR_PAGE_FAULT) {
        slice_begin(importer, event, track != NULL ? track : cpu_track(importer, cpu), label,
                    SLICE_EXCEPTION, NO_ARGS);
    } else if (track != NULL) {
        // Page faults do not nest, so an open one has lost its end.
        close_slices(importer, track, depth_of(track, label), event->ticks, true);
        slice_begin(importer, event, track, label, SLICE_FAULT_ENTRY, NO_ARGS);
    } else {
        cpu->is_in_fault_entry = true;
        write_stand_in(importer, event, cpu_track(importer, cpu), event->ticks, label);
    }
}

// IRQ 14 shows only where no PAGE_FAULT lies inside it.
static void leave_page_fault(struct importer *importer, const struct ktrace_event *event,
                             struct cpu *cpu)
{
    struct track *track = running_track(importer, cpu, event);
    struct label *label = vector_label(importer, KTRACE_VECTOR_PAGE_FAULT);
    const uint32_t depth = track != NULL ? depth_of(track, label) : NOT_OPEN;
    if (depth != NOT_OPEN && track->slices[depth].kind == SLICE_FAULT_ENTRY) {
        slice_reveal(importer, track, depth, event, label, NO_ARGS);
    } else if (depth != NOT_OPEN) {
        // A fault at an address in no address space logs no exit of its own.
        close_slices(importer, track, depth + 2, event->ticks, true);
        close_slices(importer, track, depth, event->ticks, false);
        write_stand_in(importer, event, track, event->ticks, label);
    } else if (cpu->is_in_fault_entry) {
        write_instant(importer, cpu_track(importer, cpu), event, label, NO_ARGS);
    } else if (track == NULL) {
        write_stand_in(importer, event, cpu_track(importer, cpu), event->ticks, label);
    } else if (track->has_shown_fault) {
        track->has_shown_fault = false;
        write_stand_in(importer, event, track, event->ticks, label);
    } else {
        slice_end_alone(importer, track, event, label, SLICE_EXCEPTION, NO_ARGS);
    }
    cpu->is_in_fault_entry = false;
}

void on_irq_enter(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->cpus[(uint8_t)event->id];
    const uint32_t vector = ktrace_tiny_number(event);
    if (ktrace_is_exception(&importer->reader->kernel, vector)) {
        enter_exception(importer, event, cpu, vector);
        return;
    }
    struct track *track = cpu_track(importer, cpu);
    struct label *label = vector_label(importer, vector);
    // Handlers run with interrupts off, so one that is still open has nearly always lost its exit.
    for (uint32_t depth = track->depth; depth-- > 0;) {
        const struct open_slice *open = &track->slices[depth];
        if (open->kind != SLICE_INTERRUPT)
            continue;
        if (!interrupt_ends_soon(importer, event, open->label))
            close_slices(importer, track, depth, event->ticks, true);
        break;
    }
    slice_begin(importer, event, track, label, SLICE_INTERRUPT, NO_ARGS);
}

void on_irq_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->cpus[(uint8_t)event->id];
    const uint32_t vector = ktrace_tiny_number(event);
    struct track *track = NULL;
    if (ktrace_is_exception(&importer->reader->kernel, vector)) {
        if (vector == KTRACE_VECTOR_PAGE_FAULT) {
            leave_page_fault(importer, event, cpu);
            return;
        }
        track = running_track(importer, cpu, event);
    }
    slice_end(importer, event, track != NULL ? track : cpu_track(importer, cpu),
              vector_label(importer, vector), SLICE_INTERRUPT, NO_ARGS);
}

// The kernel logs the address high word first, unlike most 64-bit values.
static void describe_fault(struct importer *importer, const struct ktrace_event *event,
                           struct fxt_arg args[3])
{
    args[0] = fxt_pointer_arg(NAME_VADDR, join_words(event->a, event->b));
    args[1] = fxt_uint32_arg(NAME_FLAGS, event->c);
    args[2] = spelled_arg(importer, NAME_FLAG_NAMES, KTRACE_AS_FAULT_FLAGS, event->c);
}

void on_fault(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = track_of(importer, event);
    struct label *label = in_group_of(
        &importer->labels,
        &importer->labels
             .fixed[event->kind == KTRACE_PAGE_FAULT ? LABEL_PAGE_FAULT : LABEL_ACCESS_FAULT],
        event);
    if (track->depth > 0)
        close_slices(importer, track, depth_of(track, label), event->ticks, true);
    const bool is_in_irq = track->depth > 0 && top_slice(track)->kind == SLICE_FAULT_ENTRY;
    if (is_in_irq)
        top_slice(track)->kind = SLICE_FAULT_SHELL;
    importer->cpus[(uint8_t)event->d].is_in_fault_entry = false;

    struct fxt_arg args[3];
    describe_fault(importer, event, args);
    if ((event->traits & KTRACE_NO_EXIT) != 0 && !is_in_irq)
        write_instant(importer, track, event, label, ARGS(args));
    else
        slice_begin(importer, event, track, label, SLICE_FAULT, ARGS(args));
}

void on_fault_exit(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = track_of(importer, event);
    struct label *label = in_group_of(
        &importer->labels,
        &importer->labels
             .fixed[event->kind == KTRACE_PAGE_FAULT_EXIT ? LABEL_PAGE_FAULT : LABEL_ACCESS_FAULT],
        event);
    const uint32_t depth = depth_of(track, label);
    track->has_shown_fault =
        depth == NOT_OPEN || depth == 0 || track->slices[depth - 1].kind != SLICE_FAULT_SHELL;
    if (depth != NOT_OPEN) {
        slice_end(importer, event, track, label, SLICE_FAULT, NO_ARGS);
        return;
    }
    struct fxt_arg args[3];
    describe_fault(importer, event, args);
    slice_end_alone(importer, track, event, label, SLICE_FAULT, ARGS(args));
}
