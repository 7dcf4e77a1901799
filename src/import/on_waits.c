// Waits for objects and ports, and on the kernel's wait queues.
#include "import/handlers.h"

#include "import/lookahead.h"
#include "import/wakeups.h"
#include "ktrace/words.h"

// The track of a thread that starts or ends a wait; so its last write has been delivered.
static struct track *waiting_track(struct importer *importer, const struct ktrace_event *event)
{
    struct thread *thread = logging_thread(importer, event);
    if (thread == NULL)
        return find_track_without_koid(importer, event);
    thread->last_ipc_ticks = max_u64(event->ticks, thread->track.floor);
    return &thread->track;
}

static ALWAYS_INLINE void begin_wait(struct importer *importer, const struct ktrace_event *event,
                                     struct track *track, struct label *label, struct args args)
{
    // No wait lies inside one of its own kind: that one has lost its end.
    if (track->depth > 0 && top_slice(track)->label == label)
        close_slices(importer, track, track->depth - 1, event->ticks, true);
    slice_begin(importer, event, track, label, SLICE_WAIT, args);
}

// The first of `args` repeats the begin's, and is needed only if that is missing.
static ALWAYS_INLINE void end_wait(struct importer *importer, const struct ktrace_event *event,
                                   struct track *track, struct label *label, struct args args)
{
    struct arg_buffer buffer;
    const struct args rest = {args.list + 1, args.count - 1};
    if (try_end(importer, event, track, label, rest))
        return;
    if (depth_of(track, label) != NOT_OPEN)
        end_with_care(importer, event, track, label, SLICE_WAIT, copy_args(&buffer, rest));
    else
        end_with_care(importer, event, track, label, SLICE_WAIT, copy_args(&buffer, args));
}

void on_wait_one(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = waiting_track(importer, event);
    const bool is_relative = (event->traits & KTRACE_HAS_TIMEOUT) != 0;
    const struct fxt_arg args[] = {
        fxt_uint32_arg(NAME_OBJECT, event->a),
        spelled_arg(importer, NAME_SIGNALS, KTRACE_AS_SIGNALS, event->b),
        fxt_any_arg(FXT_ARG_INT64, is_relative ? NAME_TIMEOUT : NAME_DEADLINE,
                    join_words(event->d, event->c)),
    };
    begin_wait(importer, event, track, fixed_label(importer, LABEL_WAIT_ONE), ARGS(args));
}

// If the handle was closed, the caller gets CANCELED whatever status was logged.
void on_wait_one_done(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = waiting_track(importer, event);
    const bool was_closed = (event->b & KTRACE_SIGNAL_HANDLE_CLOSED) != 0;
    const struct fxt_arg args[] = {
        fxt_uint32_arg(NAME_OBJECT, event->a),
        spelled_arg(importer, NAME_OBSERVED, KTRACE_AS_SIGNALS, event->b),
        spelled_arg(importer, NAME_STATUS, KTRACE_AS_STATUS,
                    was_closed ? (uint32_t)KTRACE_ERR_CANCELED : event->c),
    };
    end_wait(importer, event, track, fixed_label(importer, LABEL_WAIT_ONE), ARGS(args));
}

void on_port_wait(struct importer *importer, const struct ktrace_event *event)
{
    const struct fxt_arg args[] = {fxt_uint32_arg(NAME_OBJECT, event->a)};
    begin_wait(importer, event, waiting_track(importer, event),
               fixed_label(importer, LABEL_PORT_WAIT), ARGS(args));
}

void on_port_wait_done(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = waiting_track(importer, event);
    const struct fxt_arg args[] = {
        fxt_uint32_arg(NAME_OBJECT, event->a),
        spelled_arg(importer, NAME_STATUS, KTRACE_AS_STATUS, event->b),
    };
    end_wait(importer, event, track, fixed_label(importer, LABEL_PORT_WAIT), ARGS(args));
}

static uint64_t queue_of(const struct ktrace_event *event)
{
    return join_words(event->a, event->b);
}

static bool is_running_kernel_thread(const struct thread *thread)
{
    return thread != NULL && thread->cpu != NULL && thread->key > UINT32_MAX &&
           thread->idleness != IS_IDLE;
}

// The kernel holds one lock from logging a block to the switch, so the next switch on any CPU is
// the blocking thread's. Likewise a thread logs its unblock before any other switch.
static struct thread *blocking_kernel_thread(struct importer *importer,
                                             const struct ktrace_event *event)
{
    const struct ktrace_event *change = imminent_switch(importer, event);
    if (change == NULL || change->id != 0 || (uint8_t)(change->b >> 8) == KTRACE_STATE_READY)
        return NULL;
    struct thread *thread = importer->cpus[(uint8_t)change->b].current;
    return is_running_kernel_thread(thread) && thread->key == thread_key(0, change->c) ? thread
                                                                                       : NULL;
}

// Whether the kernel thread can be the one that comes back from `queue`.
static bool may_return_from(const struct thread *thread, uint64_t queue)
{
    return is_running_kernel_thread(thread) &&
           (thread->is_waiting ? thread->queue == queue : thread->track.fresh_events > 0);
}

static struct thread *unblocking_kernel_thread(struct importer *importer, uint64_t queue)
{
    struct thread *latest = importer->last_switched_in;
    if (may_return_from(latest, queue) && latest->is_waiting)
        return latest;
    struct thread *only = NULL;
    for (size_t i = 0; i < importer->cpu_count; i++) {
        struct thread *thread = importer->cpus[i].current;
        if (!may_return_from(thread, queue) || !thread->is_waiting)
            continue;
        if (only != NULL)
            return NULL;
        only = thread;
    }
    return only == NULL && may_return_from(latest, queue) ? latest : only;
}

void on_queue_block(struct importer *importer, const struct ktrace_event *event)
{
    struct thread *thread = logging_thread(importer, event);
    if (event->id == 0) {
        thread = blocking_kernel_thread(importer, event);
        thread = thread != NULL ? thread : only_kernel_thread(importer);
    }
    if (thread != NULL)
        start_waiting(importer, thread, queue_of(event));
    const struct fxt_arg args[] = {fxt_pointer_arg(NAME_QUEUE, queue_of(event))};
    begin_wait(importer, event, thread != NULL ? &thread->track : unknown_track(importer),
               fixed_label(importer, LABEL_BLOCKED), ARGS(args));
}

// A wake in an interrupt handler is logged under the interrupted thread, which did not cause it.
void on_queue_wake(struct importer *importer, const struct ktrace_event *event)
{
    const struct thread *thread = logging_thread(importer, event);
    struct track *track = thread != NULL && thread->cpu != NULL && is_in_interrupt(thread->cpu)
                              ? &thread->cpu->track
                              : track_of(importer, event);
    const struct fxt_arg args[] = {fxt_pointer_arg(NAME_QUEUE, queue_of(event))};
    const struct anchor anchor =
        write_anchor(importer, track, event, fixed_label(importer, LABEL_WAKE), ARGS(args));
    note_wake(importer, queue_of(event), anchor, event->c != 0);
}

// A timeout, a suspension and a kill end a wait with no wake.
static bool was_woken(uint32_t status)
{
    const int32_t code = (int32_t)status;
    return code != KTRACE_ERR_TIMED_OUT && code != KTRACE_ERR_INTR_RETRY &&
           code != KTRACE_ERR_INTR_KILLED;
}

void on_queue_unblock(struct importer *importer, const struct ktrace_event *event)
{
    const uint64_t queue = queue_of(event);
    struct thread *thread = logging_thread(importer, event);
    if (event->id == 0)
        thread = unblocking_kernel_thread(importer, queue);
    struct track *track = thread != NULL ? &thread->track : unknown_track(importer);
    if (thread != NULL) {
        // A port wakes one waiter for each packet.
        const bool is_at_port = track->depth >= 2 && track->slices[track->depth - 2].label ==
                                                         fixed_label(importer, LABEL_PORT_WAIT);
        if (was_woken(event->c))
            link_to_waker(importer, thread, queue, is_at_port);
        stop_waiting(importer, thread);
    }
    const struct fxt_arg args[] = {
        fxt_pointer_arg(NAME_QUEUE, queue),
        spelled_arg(importer, NAME_STATUS, KTRACE_AS_STATUS, event->c),
    };
    end_wait(importer, event, track, fixed_label(importer, LABEL_BLOCKED), ARGS(args));
    // A mutex is handed to the thread that it wakes, so that wait ends here too.
    if (track->depth > 0 && top_slice(track)->kind == SLICE_MUTEX_WAIT)
        close_slices(importer, track, track->depth - 1, event->ticks, false);
}
