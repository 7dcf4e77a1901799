// Futexes, kernel mutexes and priority inheritance, under the names that Fuchsia later gave them.
#include "import/handlers/handlers.h"

#include "import/trackers/futex_tracker.h"

static struct fxt_arg futex_arg(const struct ktrace_event *event)
{
    return fxt_pointer_arg(KEY_FUTEX_ID, join_words(event->b, event->a));
}

void on_futex_wait(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    struct label *label = importer->labels.fixed[LABEL_FUTEX_WAIT];
    const struct fxt_arg args[] = {futex_arg(event), fxt_uint32_arg(KEY_NEW_OWNER_TID, event->c)};
    slice_close_lost(&importer->slices, track, label, event->ticks);
    slice_begin(&importer->slices, track, stamp_of(event), label, SLICE_WAIT, ARGS(args));
}

// After a requeue this is not the futex that the wait began on, so it gets an instant of its own.
void on_futex_woke(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    struct label *wait = importer->labels.fixed[LABEL_FUTEX_WAIT];
    const struct fxt_arg args[] = {
        fxt_int32_arg(KEY_WAIT_RESULT, (int32_t)event->c),
        label_spelled_arg(&importer->labels, KEY_STATUS, KTRACE_AS_STATUS, event->c),
        futex_arg(event),
    };
    const struct arg_list of_end = {args, slice_depth_of(track, wait) != SLICE_NOT_OPEN ? 2 : 3,
                                    NULL};
    slice_end(&importer->slices, track, stamp_of(event), wait, SLICE_WAIT, of_end);
    slice_instant_at(&importer->slices, track, NO_SOURCE_RECORD, event->ticks,
                     importer->labels.fixed[LABEL_FUTEX_WOKE], ARGS(args));
}

void on_futex_wake(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    const struct ktrace_futex_wake wake = ktrace_futex_wake_of(event);
    const struct fxt_arg args[] = {
        futex_arg(event),
        fxt_uint32_arg(KEY_NEW_OWNER_TID, event->c),
        fxt_uint32_arg(KEY_COUNT, wake.count),
        fxt_bool_arg(KEY_FUTEX_WAS_ACTIVE, wake.was_active),
        fxt_bool_arg(KEY_WAS_REQUEUE, wake.was_requeue),
    };
    slice_instant(&importer->slices, track, stamp_of(event), importer->labels.of_kind[event->kind],
                  (struct arg_list){args, event->kind == KTRACE_FUTEX_WAKE ? 5 : 4, NULL});
    if (!wake.was_active && !wake.was_requeue)
        futex_note_no_waiter(importer->futexes, thread_get(&importer->threads, event->id));
}

// Where a record gives a kernel thread, `tid` is its address.
static struct fxt_arg thread_type_arg(uint32_t thread, bool is_koid)
{
    const enum arg_key type = is_koid ? KEY_USER_MODE : KEY_KERNEL_MODE;
    return fxt_string_arg(KEY_TID_TYPE, (uint16_t)(thread != 0 ? type : KEY_NONE));
}

void on_mutex(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    const struct fxt_arg args[] = {
        fxt_uint32_arg(KEY_MUTEX_ID, event->a),
        fxt_uint32_arg(KEY_TID, event->b),
        thread_type_arg(event->b, ktrace_mutex_has_koid(event)),
        fxt_uint32_arg(KEY_WAITER_COUNT, event->c),
    };
    if (event->kind == KTRACE_KERNEL_MUTEX_BLOCK) {
        struct label *label = importer->labels.fixed[LABEL_MUTEX_BLOCK];
        slice_close_lost(&importer->slices, track, label, event->ticks);
        slice_begin(&importer->slices, track, stamp_of(event), label, SLICE_MUTEX_WAIT, ARGS(args));
    } else {
        slice_instant(&importer->slices, track, stamp_of(event),
                      importer->labels.of_kind[event->kind], ARGS(args));
    }
}

// The affected thread is often not running, so the instant goes on the thread that made the change.
static ALWAYS_INLINE void add_to_chain(struct importer *importer, const struct ktrace_event *event,
                                       enum flow_part part, struct arg_list args)
{
    struct track *track = resolver_track(&importer->resolver, event);
    struct label *label = importer->labels.fixed[LABEL_INHERIT];
    const struct anchor anchor =
        slice_anchor(&importer->slices, track, stamp_of(event), label, args);
    flow_extend(&importer->flows, event->offset, FLOWS_OF_PRIORITY, event->a, part, anchor, label);
}

void on_inherit_start(struct importer *importer, const struct ktrace_event *event)
{
    const struct fxt_arg args[] = {fxt_uint32_arg(KEY_CHAIN, event->a)};
    add_to_chain(importer, event, FLOW_STARTS, ARGS(args));
}

void on_inherit(struct importer *importer, const struct ktrace_event *event)
{
    const struct ktrace_inheritance change = ktrace_inheritance_of(event);
    const struct fxt_arg args[] = {
        fxt_uint32_arg(KEY_CHAIN, event->a),
        fxt_uint32_arg(KEY_TID, event->b),
        thread_type_arg(event->b, change.has_koid),
        fxt_int32_arg(KEY_OLD_EFFECTIVE_PRIO, change.old_effective),
        fxt_int32_arg(KEY_NEW_EFFECTIVE_PRIO, change.new_effective),
        fxt_int32_arg(KEY_OLD_INHERITED_PRIO, change.old_inherited),
        fxt_int32_arg(KEY_NEW_INHERITED_PRIO, change.new_inherited),
    };
    add_to_chain(importer, event, change.ends_chain ? FLOW_ENDS : FLOW_GOES_ON, ARGS(args));
}
