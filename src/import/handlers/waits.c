// Waits for objects and ports, and on the kernel's wait queues.
#include "import/handlers/handlers.h"

#include "import/channels/call_tracker.h"
#include "import/channels/channel_tracker.h"
#include "import/trackers/futex_tracker.h"
#include "ktrace/records/value_names.h"

static inline struct track *waiting_track(struct importer *importer,
                                          const struct ktrace_event *event)
{
    struct thread *thread = resolver_thread(&importer->resolver, event);
    if (thread == NULL)
        return resolver_fallback_track(&importer->resolver, event);
    channel_note_wait(thread, event->ticks);
    return &thread->track;
}

static ALWAYS_INLINE void begin_wait(struct importer *importer, struct track *track,
                                     const struct ktrace_event *event, enum fixed_label name,
                                     struct arg_list args)
{
    struct label *label = importer->labels.fixed[name];
    // No wait lies straight inside one of its own kind: that one has lost its end.
    if (track->depth > 0 && track->stack[track->depth - 1].label == label)
        slice_close_from(&importer->slices, track, track->depth - 1, event->ticks, true);
    slice_begin(&importer->slices, track, stamp_of(event), label, SLICE_WAIT, args);
}

// The first of `args` repeats the begin's, and is needed only if that is missing.
static ALWAYS_INLINE void end_wait(struct importer *importer, struct track *track,
                                   const struct ktrace_event *event, enum fixed_label name,
                                   struct arg_list args)
{
    struct label *label = importer->labels.fixed[name];
    struct fxt_arg copy[FXT_MAX_ARGS];
    const struct arg_list rest = {args.items + 1, args.count - 1, NULL};
    if (slice_end_fast(&importer->slices, track, stamp_of(event), label, SLICE_WAIT, rest))
        return;
    const size_t skipped = slice_depth_of(track, label) != SLICE_NOT_OPEN;
    emit_copy_args(copy, args);
    slice_end_slow(&importer->slices, track, stamp_of(event), label, SLICE_WAIT,
                   (struct arg_list){copy + skipped, args.count - skipped, NULL});
}

void on_wait_one(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = waiting_track(importer, event);
    const bool is_relative = (event->traits & KTRACE_HAS_TIMEOUT) != 0;
    const struct fxt_arg args[] = {
        fxt_uint32_arg(KEY_OBJECT, event->a),
        label_spelled_arg(&importer->labels, KEY_SIGNALS, KTRACE_AS_SIGNALS, event->b),
        fxt_any_arg(FXT_ARG_INT64, is_relative ? KEY_TIMEOUT : KEY_DEADLINE,
                    join_words(event->d, event->c)),
    };
    begin_wait(importer, track, event, LABEL_WAIT_ONE, ARGS(args));
}

// If the handle was closed, the caller gets CANCELED whatever status was logged.
void on_wait_one_done(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = waiting_track(importer, event);
    const bool was_closed = (event->b & KTRACE_SIGNAL_HANDLE_CLOSED) != 0;
    const uint32_t status = was_closed ? (uint32_t)KTRACE_ERR_CANCELED : event->c;
    const struct fxt_arg args[] = {
        fxt_uint32_arg(KEY_OBJECT, event->a),
        label_spelled_arg(&importer->labels, KEY_OBSERVED, KTRACE_AS_SIGNALS, event->b),
        label_spelled_arg(&importer->labels, KEY_STATUS, KTRACE_AS_STATUS, status),
    };
    end_wait(importer, track, event, LABEL_WAIT_ONE, ARGS(args));
}

void on_port_wait(struct importer *importer, const struct ktrace_event *event)
{
    const struct fxt_arg args[] = {fxt_uint32_arg(KEY_OBJECT, event->a)};
    begin_wait(importer, waiting_track(importer, event), event, LABEL_PORT_WAIT, ARGS(args));
}

void on_port_wait_done(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = waiting_track(importer, event);
    const struct fxt_arg args[] = {
        fxt_uint32_arg(KEY_OBJECT, event->a),
        label_spelled_arg(&importer->labels, KEY_STATUS, KTRACE_AS_STATUS, event->b),
    };
    end_wait(importer, track, event, LABEL_PORT_WAIT, ARGS(args));
}

void on_queue_block(struct importer *importer, const struct ktrace_event *event)
{
    const uint64_t queue = join_words(event->a, event->b);
    struct thread *thread = resolver_thread(&importer->resolver, event);
    if (thread == NULL && event->id == 0)
        thread = resolver_blocking_thread(&importer->resolver, event);
    if (thread != NULL)
        wakeup_start_waiting(importer->wakeups, &thread->waiter, queue);
    struct track *track =
        thread != NULL ? &thread->track : thread_unknown_track(&importer->threads);
    const struct fxt_arg args[] = {fxt_pointer_arg(KEY_QUEUE, queue)};
    begin_wait(importer, track, event, LABEL_BLOCKED, ARGS(args));
}

void on_queue_wake(struct importer *importer, const struct ktrace_event *event)
{
    const uint64_t queue = join_words(event->a, event->b);
    struct thread *thread = resolver_thread(&importer->resolver, event);
    struct track *track = resolver_waker_track(&importer->resolver, thread, event);
    const struct fxt_arg args[] = {fxt_pointer_arg(KEY_QUEUE, queue)};
    const struct anchor anchor = slice_anchor(&importer->slices, track, stamp_of(event),
                                              importer->labels.fixed[LABEL_WAKE], ARGS(args));
    wakeup_note_wake(importer->wakeups, queue, anchor, event->c != 0);
    if (event->c == 0 && thread != NULL && track == &thread->track)
        call_note_wake(thread, anchor.ticks);
}

// Draws an arrow from the wake to the thread's switch-in.
static ALWAYS_INLINE void link_to_waker(struct importer *importer, const struct thread *thread,
                                        uint64_t queue, struct anchor *wake, bool is_inferred)
{
    struct label *const *labels = importer->labels.fixed;
    struct anchor woken = {thread->track.id, thread->track.run_start};
    const struct fxt_arg args[] = {fxt_pointer_arg(KEY_QUEUE, queue)};
    emit_marked_instant(&importer->slices.emitter, NO_SOURCE_RECORD, &woken, labels[LABEL_WOKEN],
                        ARGS(args), is_inferred ? KEY_INFERRED : KEY_EMPTY);
    flow_draw_arrow(&importer->flows, wake, &woken,
                    (struct arrow_meaning){labels[LABEL_WAKE], labels[LABEL_WAKE],
                                           labels[LABEL_WOKEN], 0, is_inferred});
    if (!importer->context.logs_wakeups)
        return;
    const bool is_thread = resolver_is_thread(&importer->resolver, wake->thread);
    sched_note_wakeup(&importer->sched, thread, wake->ticks, is_thread ? wake->thread.tid : 0);
}

static NEVER_INLINE void link_to_futex_waker(struct importer *importer, const struct thread *thread,
                                             uint64_t queue, uint64_t since)
{
    // Inheritance may have raised it only after the wake.
    const uint8_t priority = (uint8_t)min_u64(thread->waiter.left_priority, thread->cpu->priority);
    struct futex_wake *wake =
        futex_find_wake(importer->futexes, thread, since, (uint8_t)thread->cpu->number, priority);
    if (wake == NULL)
        return;
    const struct fxt_arg args[] = {fxt_pointer_arg(KEY_QUEUE, queue)};
    if (wake->queue != queue)
        emit_marked_instant(&importer->slices.emitter, NO_SOURCE_RECORD, &wake->anchor,
                            importer->labels.fixed[LABEL_WAKE], ARGS(args), KEY_INFERRED);
    wake->queue = queue;
    link_to_waker(importer, thread, queue, &wake->anchor, true);
}

// A timeout, a suspension and a kill end a wait with no wake.
static bool was_woken(int32_t status)
{
    if (status == 0)
        return true;
    return status != KTRACE_ERR_TIMED_OUT && status != KTRACE_ERR_INTR_RETRY &&
           status != KTRACE_ERR_INTR_KILLED;
}

static struct waker find_waker(struct importer *importer, struct thread *thread, uint64_t queue,
                               int32_t status)
{
    const struct track *track = &thread->track;
    if (!was_woken(status))
        return (struct waker){NULL, false, QUEUE_OTHER};
    if (thread->cpu == NULL)
        return (struct waker){NULL, false, QUEUE_UNKNOWN};
    // A port wakes one waiter for each packet.
    const bool is_at_port = track->depth >= 2 && track->stack[track->depth - 2].label ==
                                                     importer->labels.fixed[LABEL_PORT_WAIT];
    return wakeup_claim(importer->wakeups, &thread->waiter, queue, is_at_port, track->run_start);
}

// Of the syscall that the thread is blocked straight inside, not in a page fault.
static enum syscall_role role_of_block(const struct importer *importer, const struct track *track)
{
    struct label *const *labels = importer->labels.fixed;
    const struct open_slice *stack = track->stack;
    const uint32_t depth = track->depth;
    if (depth < 2 || stack[0].label->role == SYSCALL_OTHER ||
        stack[depth - 1].label != labels[LABEL_BLOCKED] ||
        depth != 2U + (stack[1].label == labels[LABEL_FUTEX_WAIT]))
        return SYSCALL_OTHER;
    return stack[0].label->role;
}

// Links the thread to whoever woke it. Returns why it was blocked, or KEY_EMPTY.
static enum arg_key explain_unblock(struct importer *importer, struct thread *thread,
                                    uint64_t queue, int32_t status)
{
    const struct waker waker = find_waker(importer, thread, queue, status);
    if (waker.anchor != NULL)
        link_to_waker(importer, thread, queue, waker.anchor, waker.is_inferred);
    if (waker.kind == QUEUE_MUTEX)
        return KEY_FOR_MUTEX;
    if (thread->waiter.left_state == KTRACE_STATE_BLOCKED_READ_LOCK) {
        wakeup_note_rwlock(importer->wakeups, queue);
        return KEY_FOR_READ_LOCK;
    }
    if (waker.kind != QUEUE_OTHER && wakeup_is_rwlock(importer->wakeups, queue))
        return KEY_FOR_WRITE_LOCK;
    const enum syscall_role role = role_of_block(importer, &thread->track);
    if (role == SYSCALL_OTHER || role == SYSCALL_FUTEX_WAKE) {
        call_note_waker(thread, waker.anchor);
        return KEY_EMPTY;
    }

    const uint64_t since = thread->track.stack[thread->track.depth - 1].start;
    if (role != SYSCALL_FUTEX_WAIT)
        call_note_unblock(importer->calls, thread, since, waker.anchor,
                          status == KTRACE_ERR_INTR_RETRY);
    else if (waker.kind == QUEUE_SILENT && status == 0 && thread->waiter.is_switch_in_logged)
        link_to_futex_waker(importer, thread, queue, since);
    if (waker.kind == QUEUE_UNKNOWN)
        return KEY_EMPTY;
    return role == SYSCALL_FUTEX_WAIT ? KEY_FOR_FUTEX : KEY_FOR_CALL;
}

void on_queue_unblock(struct importer *importer, const struct ktrace_event *event)
{
    const uint64_t queue = join_words(event->a, event->b);
    struct thread *thread = resolver_thread(&importer->resolver, event);
    if (thread == NULL && event->id == 0)
        thread = resolver_unblocking_thread(&importer->resolver, queue);
    enum arg_key reason = KEY_EMPTY;
    if (thread != NULL) {
        reason = explain_unblock(importer, thread, queue, (int32_t)event->c);
        wakeup_stop_waiting(&thread->waiter);
    }
    struct track *track =
        thread != NULL ? &thread->track : thread_unknown_track(&importer->threads);
    const struct fxt_arg args[] = {
        fxt_pointer_arg(KEY_QUEUE, queue),
        label_spelled_arg(&importer->labels, KEY_STATUS, KTRACE_AS_STATUS, event->c),
        fxt_string_arg(KEY_REASON, (uint16_t)reason),
    };
    if (reason != KEY_EMPTY)
        end_wait(importer, track, event, LABEL_BLOCKED, ARGS(args));
    else
        end_wait(importer, track, event, LABEL_BLOCKED, (struct arg_list){args, 2, NULL});
    // A mutex is handed to the thread that it wakes, so that wait ends here too.
    if (slice_top_is(track, SLICE_MUTEX_WAIT))
        slice_close_from(&importer->slices, track, track->depth - 1, event->ticks, false);
}
