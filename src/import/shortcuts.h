// Three records in five are a syscall's entry or exit, and most syscalls and interrupts end in the
// very next record. These take the usual cases without a call. Each returns how many events it
// imported, 0 to leave the first to its handler, and never changes what the trace shows.
#ifndef IMPORT_SHORTCUTS_H
#define IMPORT_SHORTCUTS_H

#include "import/slices.h"
#include "ktrace/records/value_names.h"

// Tiny records with the same `id` have the same CPU and number.
static inline bool is_ended_by_next(const struct ktrace_event *event,
                                    const struct ktrace_event *end, enum ktrace_kind exit)
{
    return event + 1 != end && event[1].kind == exit && event[1].id == event->id;
}

// The label of a syscall that has been seen before and needs no counting; else NULL.
static inline struct label *usual_syscall(struct importer *importer,
                                          const struct ktrace_event *event)
{
    struct label *label = known_label(&importer->labels, FAMILY_SYSCALL, ktrace_tiny_number(event));
    return label != NULL && !label->is_call ? label : NULL;
}

static ALWAYS_INLINE size_t shortcut_syscall_enter(struct importer *importer,
                                                   const struct ktrace_event *event,
                                                   const struct ktrace_event *end)
{
    struct track *track = importer->cpus[(uint8_t)event->id].user_track;
    struct label *label = usual_syscall(importer, event);
    if (track == NULL || label == NULL || track->depth > 0)
        return 0;
    if (is_ended_by_next(event, end, KTRACE_SYSCALL_EXIT))
        return try_whole_slice(importer, track, event, label) ? 2 : 0;
    return try_begin(importer, event, track, label, SLICE_SYSCALL, NO_ARGS) ? 1 : 0;
}

static ALWAYS_INLINE size_t shortcut_syscall_exit(struct importer *importer,
                                                  const struct ktrace_event *event)
{
    struct track *track = importer->cpus[(uint8_t)event->id].user_track;
    struct label *label = usual_syscall(importer, event);
    return track != NULL && label != NULL && try_end(importer, event, track, label, NO_ARGS) ? 1
                                                                                             : 0;
}

static ALWAYS_INLINE size_t shortcut_irq_enter(struct importer *importer,
                                               const struct ktrace_event *event,
                                               const struct ktrace_event *end)
{
    const uint32_t vector = ktrace_tiny_number(event);
    struct label *label = known_label(&importer->labels, FAMILY_IRQ, vector);
    if (label == NULL || !is_ended_by_next(event, end, KTRACE_IRQ_EXIT) ||
        ktrace_is_exception(&importer->reader->kernel, vector))
        return 0;
    return try_whole_slice(importer, &importer->cpus[(uint8_t)event->id].track, event, label) ? 2
                                                                                              : 0;
}

#endif
