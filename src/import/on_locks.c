// Futexes, kernel mutexes and priority inheritance, under the names that Fuchsia later gave them.
#include "import/handlers.h"

#include "import/arrows.h"

static uint64_t futex_of(const struct ktrace_event *event)
{
    return join_words(event->b, event->a);
}

static bool has_bit(uint32_t word, unsigned bit)
{
    return (word >> bit & 1) != 0;
}

void on_futex_wait(struct importer *importer, const struct ktrace_event *event)
{
    const struct fxt_arg args[] = {
        fxt_pointer_arg(NAME_FUTEX_ID, futex_of(event)),
        fxt_uint32_arg(NAME_NEW_OWNER_TID, event->c),
    };
    struct track *track = track_of(importer, event);
    struct label *label = fixed_label(importer, LABEL_FUTEX_WAIT);
    close_slices(importer, track, depth_of(track, label), event->ticks, true);
    slice_begin(importer, event, track, label, SLICE_WAIT, ARGS(args));
}

// After a requeue this is not the futex that the wait began on, so it gets an instant of its own.
void on_futex_woke(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = track_of(importer, event);
    struct label *wait = fixed_label(importer, LABEL_FUTEX_WAIT);
    const struct fxt_arg args[] = {
        fxt_int32_arg(NAME_WAIT_RESULT, (int32_t)event->c),
        spelled_arg(importer, NAME_STATUS, KTRACE_AS_STATUS, event->c),
        fxt_pointer_arg(NAME_FUTEX_ID, futex_of(event)),
    };
    slice_end(importer, event, track, wait, SLICE_WAIT,
              (struct args){args, depth_of(track, wait) != NOT_OPEN ? 2 : 3});
    instant_with_care(importer, NULL, track, event->ticks, fixed_label(importer, LABEL_FUTEX_WOKE),
                      ARGS(args));
}

void on_futex_wake(struct importer *importer, const struct ktrace_event *event)
{
    const uint8_t count = (uint8_t)(event->d >> 8);
    const struct fxt_arg args[] = {
        fxt_pointer_arg(NAME_FUTEX_ID, futex_of(event)),
        fxt_uint32_arg(NAME_NEW_OWNER_TID, event->c),
        fxt_uint32_arg(NAME_COUNT, count == UINT8_MAX ? UINT32_MAX : count),
        fxt_bool_arg(NAME_FUTEX_WAS_ACTIVE, has_bit(event->d, 31)),
        fxt_bool_arg(NAME_WAS_REQUEUE, has_bit(event->d, 30)),
    };
    write_instant(importer, track_of(importer, event), event, kind_label(importer, event->kind),
                  (struct args){args, event->kind == KTRACE_FUTEX_WAKE ? 5 : 4});
}

// Where a record gives a kernel thread, `tid` is its address.
static struct fxt_arg thread_type_arg(uint32_t thread, bool is_koid)
{
    return fxt_string_arg(NAME_TID_TYPE, thread == 0 ? NAME_NONE
                                         : is_koid   ? NAME_USER_MODE
                                                     : NAME_KERNEL_MODE);
}

void on_mutex(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = track_of(importer, event);
    struct label *label = event->kind == KTRACE_KERNEL_MUTEX_BLOCK
                              ? fixed_label(importer, LABEL_MUTEX_BLOCK)
                              : kind_label(importer, event->kind);
    const struct fxt_arg args[] = {
        fxt_uint32_arg(NAME_MUTEX_ID, event->a),
        fxt_uint32_arg(NAME_TID, event->b),
        thread_type_arg(event->b, has_bit(event->d, 31)),
        fxt_uint32_arg(NAME_WAITER_COUNT, event->c),
    };
    if (event->kind == KTRACE_KERNEL_MUTEX_BLOCK) {
        close_slices(importer, track, depth_of(track, label), event->ticks, true);
        slice_begin(importer, event, track, label, SLICE_MUTEX_WAIT, ARGS(args));
    } else {
        write_instant(importer, track, event, label, ARGS(args));
    }
}

void on_inherit_start(struct importer *importer, const struct ktrace_event *event)
{
    const struct fxt_arg args[] = {fxt_uint32_arg(NAME_CHAIN, event->a)};
    struct label *label = fixed_label(importer, LABEL_INHERIT);
    const struct anchor anchor =
        write_anchor(importer, track_of(importer, event), event, label, ARGS(args));
    extend_flow(importer, event, &importer->priority_chains, event->a, FLOW_STARTS, anchor, label);
}

// The affected thread is often not running, so the instant goes on the thread that made the change.
void on_inherit(struct importer *importer, const struct ktrace_event *event)
{
    const struct fxt_arg args[] = {
        fxt_uint32_arg(NAME_CHAIN, event->a),
        fxt_uint32_arg(NAME_TID, event->b),
        thread_type_arg(event->b, !has_bit(event->d, 8)),
        fxt_int32_arg(NAME_OLD_EFFECTIVE_PRIO, (int8_t)event->c),
        fxt_int32_arg(NAME_NEW_EFFECTIVE_PRIO, (int8_t)(event->c >> 8)),
        fxt_int32_arg(NAME_OLD_INHERITED_PRIO, (int8_t)(event->c >> 16)),
        fxt_int32_arg(NAME_NEW_INHERITED_PRIO, (int8_t)(event->c >> 24)),
    };
    struct label *label = fixed_label(importer, LABEL_INHERIT);
    const struct anchor anchor =
        write_anchor(importer, track_of(importer, event), event, label, ARGS(args));
    extend_flow(importer, event, &importer->priority_chains, event->a,
                has_bit(event->d, 9) ? FLOW_ENDS : FLOW_GOES_ON, anchor, label);
}
