// Fast and slow paths, all through the importer.
//
// A function named _slow does its whole job. One named _fast does the usual case without a call, a
// hash or an allocation; in any other it changes nothing and says so. The plain name tries one and
// then the other. For an event, the usual case is that it comes in order, on a track that needs no
// watching (`fast_depth`), with its strings and thread defined and room in the output.
//
// Three records in five are a syscall's entry or exit, and most syscalls and interrupts end in the
// very next record. So these even skip their handlers, and such a pair is written as one record.
//
// No fast path changes what the trace shows. A test compares the trace with one made without them.
#ifndef IMPORT_HANDLERS_FAST_PATHS_H
#define IMPORT_HANDLERS_FAST_PATHS_H

#include "import/handlers/handlers.h"
#include "import/trackers/futex_tracker.h"
#include "ktrace/records/value_names.h"

// Tiny records with the same `id` have the same CPU and number.
static inline bool fast_path_is_pair(const struct ktrace_event *event, enum ktrace_kind exit)
{
    return event[1].kind == exit && event[1].id == event->id;
}

// Of the syscalls that a tracker must see, only this one often ends in the next record.
static NEVER_INLINE size_t fast_path_futex_wake(struct importer *importer,
                                                const struct ktrace_event *event,
                                                struct label *label)
{
    struct thread *thread = importer->sched.cpus[ktrace_id_cpu(event)].current;
    if (label->role != SYSCALL_FUTEX_WAKE || event->kind != KTRACE_SYSCALL_ENTER ||
        !fast_path_is_pair(event, KTRACE_SYSCALL_EXIT) ||
        event[1].ticks < event->ticks + importer->context.nanosecond ||
        !slice_pair_fast(&importer->slices, importer->sched.user_tracks[ktrace_id_cpu(event)],
                         stamp_of(event), stamp_of(event + 1), label))
        return 0;
    slice_reserve(&importer->slices, &thread->track, event->ticks);
    futex_note_whole(importer->futexes, thread, event->ticks, event[1].ticks);
    return 2;
}

static ALWAYS_INLINE size_t fast_path_syscall(struct importer *importer, size_t kind,
                                              const struct ktrace_event *event)
{
    struct slice_tracker *slices = &importer->slices;
    struct track *track = importer->sched.user_tracks[ktrace_id_cpu(event)];
    struct label *label =
        label_of_number_fast(&importer->labels, FAMILY_SYSCALL, ktrace_tiny_number(event));
    if (label->role >= SYSCALL_CALL)
        return fast_path_futex_wake(importer, event, label);
    if (kind == KTRACE_SYSCALL_EXIT)
        return slice_end_fast(slices, track, stamp_of(event), label, SLICE_SYSCALL, NO_ARGS) ? 1
                                                                                             : 0;
    if (track->depth > 0)
        return 0;
    if (fast_path_is_pair(event, KTRACE_SYSCALL_EXIT))
        return slice_pair_fast(slices, track, stamp_of(event), stamp_of(event + 1), label) ? 2 : 0;
    return slice_begin_fast(slices, track, stamp_of(event), label, SLICE_SYSCALL, NO_ARGS) ? 1 : 0;
}

// `event` must have another after it. Returns how many it imported: 0 to leave the first to its
// handler.
static ALWAYS_INLINE size_t fast_path_import(struct importer *importer, size_t kind,
                                             const struct ktrace_event *event)
{
    if (kind == KTRACE_SYSCALL_ENTER)
        return fast_path_syscall(importer, KTRACE_SYSCALL_ENTER, event);
    // The tiny records come first in the table, so this spares the others two tests.
    if (kind > KTRACE_SYSCALL_EXIT)
        return 0;
    if (kind == KTRACE_SYSCALL_EXIT)
        return fast_path_syscall(importer, KTRACE_SYSCALL_EXIT, event);
    if (kind != KTRACE_IRQ_ENTER || !fast_path_is_pair(event, KTRACE_IRQ_EXIT) ||
        ktrace_is_exception(importer->context.kernel, ktrace_tiny_number(event)))
        return 0;
    struct track *track = &importer->sched.cpus[ktrace_id_cpu(event)].track;
    struct label *label =
        label_of_number_fast(&importer->labels, FAMILY_IRQ, ktrace_tiny_number(event));
    return slice_pair_fast(&importer->slices, track, stamp_of(event), stamp_of(event + 1), label)
               ? 2
               : 0;
}

#endif
