// Waits for objects and ports, and on the kernel's wait queues.
#include "import/handlers/handlers.h"

#include "import/channels/channel_tracker.h"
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
    slice_begin(&importer->slices, track, event, label, SLICE_WAIT, args);
}

// The first of `args` repeats the begin's, and is needed only if that is missing.
static ALWAYS_INLINE void end_wait(struct importer *importer, struct track *track,
                                   const struct ktrace_event *event, enum fixed_label name,
                                   struct arg_list args)
{
    struct label *label = importer->labels.fixed[name];
    struct fxt_arg copy[FXT_MAX_ARGS];
    const struct arg_list rest = {args.items + 1, args.count - 1};
    if (slice_end_fast(&importer->slices, track, event, label, SLICE_WAIT, rest))
        return;
    const size_t skipped = slice_depth_of(track, label) != SLICE_NOT_OPEN;
    emit_copy_args(copy, args);
    slice_end_slow(&importer->slices, track, event, label, SLICE_WAIT,
                   (struct arg_list){copy + skipped, args.count - skipped});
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
    if (event->id == 0)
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
    struct track *track = resolver_waker_track(&importer->resolver, event);
    const struct fxt_arg args[] = {fxt_pointer_arg(KEY_QUEUE, queue)};
    const struct anchor anchor = slice_anchor(&importer->slices, track, event,
                                              importer->labels.fixed[LABEL_WAKE], ARGS(args));
    wakeup_note_wake(importer->wakeups, queue, anchor, event->c != 0);
}

// Draws an arrow from the wake to the thread's switch-in, if the trace settles which wake it was.
static void link_to_waker(struct importer *importer, struct thread *thread, uint64_t queue)
{
    struct label *const *labels = importer->labels.fixed;
    const struct track *track = &thread->track;
    // A port wakes one waiter for each packet.
    const bool is_at_port =
        track->depth >= 2 && track->stack[track->depth - 2].label == labels[LABEL_PORT_WAIT];
    const struct waker waker =
        wakeup_claim(importer->wakeups, &thread->waiter, queue, is_at_port, track->run_start);
    if (waker.anchor == NULL)
        return;
    struct anchor woken = {track->id, track->run_start};
    const struct fxt_arg args[] = {fxt_pointer_arg(KEY_QUEUE, queue)};
    emit_marked_instant(&importer->slices.emitter, &woken, labels[LABEL_WOKEN], ARGS(args),
                        waker.is_inferred ? KEY_INFERRED : KEY_EMPTY);
    flow_draw_arrow(&importer->flows, waker.anchor, &woken, labels[LABEL_WAKE]);
    sched_note_wakeup(&importer->sched, thread, waker.anchor->ticks);
}

// A timeout, a suspension and a kill end a wait with no wake.
static bool was_woken(int32_t status)
{
    return status != KTRACE_ERR_TIMED_OUT && status != KTRACE_ERR_INTR_RETRY &&
           status != KTRACE_ERR_INTR_KILLED;
}

void on_queue_unblock(struct importer *importer, const struct ktrace_event *event)
{
    const uint64_t queue = join_words(event->a, event->b);
    struct thread *thread = resolver_thread(&importer->resolver, event);
    if (event->id == 0)
        thread = resolver_unblocking_thread(&importer->resolver, queue);
    if (thread != NULL && thread->cpu != NULL && was_woken((int32_t)event->c))
        link_to_waker(importer, thread, queue);
    if (thread != NULL)
        wakeup_stop_waiting(&thread->waiter);
    struct track *track =
        thread != NULL ? &thread->track : thread_unknown_track(&importer->threads);
    const struct fxt_arg args[] = {
        fxt_pointer_arg(KEY_QUEUE, queue),
        label_spelled_arg(&importer->labels, KEY_STATUS, KTRACE_AS_STATUS, event->c),
    };
    end_wait(importer, track, event, LABEL_BLOCKED, ARGS(args));
    // A mutex is handed to the thread that it wakes, so that wait ends here too.
    if (slice_top_is(track, SLICE_MUTEX_WAIT))
        slice_close_from(&importer->slices, track, track->depth - 1, event->ticks, false);
}
