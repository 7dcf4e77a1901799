#include "import/channels/call_tracker.h"

#include "import/channels/requests.h"

void call_tracker_init(struct call_tracker *calls, struct slice_tracker *slices,
                       const struct message_window *window)
{
    calls->slices = slices;
    calls->window = window;
    calls->due_step = UINT64_MAX;
    pool_init(&calls->pool, slices->context->heap, sizeof(struct call));
}

// The first step that a search back from `step` may look at.
static uint64_t search_floor(const struct message_window *window, uint64_t step)
{
    return max_u64(window->taken, subtract_saturating(step, CALL_SEARCHED_STEPS));
}

// ---- Joining ----

struct reply {
    uint64_t step;
    struct channel_message *request; // if the search for the reply began at it
    bool is_found;
};

static bool is_around_wake(const struct channel_step *step, const struct call_progress *call)
{
    const struct channel_message *write = step->message;
    return step->is_write && write->thread.tid == call->woken_by && write->knows_syscall &&
           write->earliest <= call->woken_at && call->woken_at <= write->ticks;
}

// The reply is the write whose syscall woke the caller. It is logged after the wake, and if the
// caller took the writer's CPU, after the unblock too.
static struct reply find_waking_write(const struct message_window *window,
                                      const struct call_progress *call)
{
    for (uint64_t number = call->step; number-- > search_floor(window, call->step);) {
        const struct channel_step *step = message_window_at(window, number);
        if (is_around_wake(step, call))
            return (struct reply){number, NULL, true};
        if (step->message != NULL && step->message->thread.tid == call->woken_by &&
            step->message->ticks < call->woken_at)
            break;
    }
    const uint64_t last = min_u64(window->added, call->step + CALL_SEARCHED_STEPS);
    for (uint64_t number = max_u64(call->step, window->taken); number < last; number++) {
        const struct channel_step *step = message_window_at(window, number);
        if (step->message != NULL && step->message->thread.tid == call->woken_by)
            return (struct reply){number, NULL, is_around_wake(step, call)};
    }
    return (struct reply){0};
}

// A reply that comes before its caller blocks wakes nobody.
static bool may_be_early_reply(const struct channel_message *write,
                               const struct channel_message *request,
                               const struct returned_call *call)
{
    return write->call == NULL && !write->is_released && write->knows_syscall &&
           !write->has_woken && write->earliest >= request->ticks &&
           write->earliest <= call->reply_ticks;
}

// The reader's last write on that end before it reads there again; failing that, the only write of
// any thread. Writes of several shapes are not all replies, and nothing says which is.
static struct reply find_early_reply(const struct message_window *window, uint64_t request_step,
                                     const struct returned_call *call)
{
    const struct channel_step *first = message_window_at(window, request_step);
    struct channel_message *request = first->message;
    struct reply own = {0};
    struct reply other = {0};
    size_t others = 0;
    bool has_read_again = false;
    const uint64_t last = min_u64(window->added, call->step + CALL_SEARCHED_STEPS);
    for (uint64_t number = request_step + 1; number < last; number++) {
        const struct channel_step *step = message_window_at(window, number);
        const struct channel_message *message = step->message;
        if (message == NULL)
            continue;
        const bool is_own = message->thread.tid == request->thread.tid;
        if (is_own && own.is_found && message->earliest > call->reply_ticks)
            break;
        if (step->end != first->end)
            continue;
        if (!step->is_write) {
            has_read_again |= is_own;
        } else if (!may_be_early_reply(message, request, call)) {
            continue;
        } else if (!is_own || has_read_again) {
            other = (struct reply){number, request, true};
            others++;
        } else if (own.is_found &&
                   !message_has_shape_of(message, message_window_at(window, own.step)->message)) {
            return (struct reply){0};
        } else {
            own = (struct reply){number, request, true};
        }
    }
    return own.is_found || others != 1 ? own : other;
}

// The caller never blocked, so the search goes forward, from the first read of a thread that it
// woke.
static struct reply follow_wake(const struct message_window *window,
                                const struct returned_call *call)
{
    if (call->progress.step < search_floor(window, call->step))
        return (struct reply){0};
    for (uint64_t number = call->progress.step; number < call->step; number++) {
        const struct channel_message *read = message_window_at(window, number)->message;
        if (read != NULL && read->woken_by == call->thread.tid &&
            read->ticks >= call->progress.delivered_by)
            return read->call == NULL ? find_early_reply(window, number, call) : (struct reply){0};
    }
    return (struct reply){0};
}

// The replier's last free read on that end since the call began. If it has none, the work was
// handed over: then the last of any thread.
static void guess_request(const struct message_window *window, uint64_t reply_step,
                          struct call *call)
{
    const struct channel_step *reply = message_window_at(window, reply_step);
    struct channel_message *found = NULL;
    bool has_read_since = false;
    struct channel_message *read = reply->message->last_read;
    if (reply->message->last_read_step < window->taken)
        return;
    for (size_t count = 0; read != NULL && read->ticks >= call->start; count++) {
        const bool is_own = read->thread.tid == reply->message->thread.tid;
        if (count == CALL_SEARCHED_STEPS)
            break;
        if (read->call == NULL && read->ticks <= call->answered_at) {
            found = found == NULL || is_own ? read : found;
            call->is_prompt = is_own && !has_read_since;
            if (is_own)
                break;
        }
        has_read_since |= is_own;
        read = read->previous;
    }
    requests_assign(call, found);
}

static void join(struct call_tracker *calls, const struct returned_call *returned)
{
    const struct call_progress *progress = &returned->progress;
    const struct reply reply = progress->wait == CALL_WOKEN
                                   ? find_waking_write(calls->window, progress)
                                   : follow_wake(calls->window, returned);
    if (!reply.is_found)
        return;
    const struct channel_step *step = message_window_at(calls->window, reply.step);
    struct channel_message *write = step->message;
    if (write->call != NULL || write->is_released)
        return;
    struct call *call = pool_take(&calls->pool);
    *call = (struct call){
        .caller = returned->thread,
        .start = progress->start,
        .delivered_by = progress->delivered_by,
        .answered_at = write->earliest,
        .reply_ticks = returned->reply_ticks,
        .is_prompt = reply.request != NULL && reply.request->thread.tid == write->thread.tid,
        .never_blocked = reply.request != NULL,
    };
    write->call = call;
    message_list_remove(&step->end->writes, write);
    if (reply.request != NULL)
        requests_assign(call, reply.request);
    else
        guess_request(calls->window, reply.step, call);
    requests_add(step->end, call);
}

static void join_oldest(struct call_tracker *calls)
{
    join(calls, &calls->waiting[calls->joined++ % CALL_MAX_RETURNED]);
    calls->due_step =
        calls->joined == calls->returned
            ? UINT64_MAX
            : calls->waiting[calls->joined % CALL_MAX_RETURNED].step + CALL_SEARCHED_STEPS;
}

void call_join_returned(struct call_tracker *calls, bool all)
{
    while (calls->joined < calls->returned && (all || calls->window->added >= calls->due_step))
        join_oldest(calls);
}

void call_release(struct call_tracker *calls, struct channel_end *end, struct call *call)
{
    requests_remove(end, call);
    pool_give(&calls->pool, call);
}

// ---- The caller's records ----

void call_note_entry(struct call_tracker *calls, struct thread *thread)
{
    struct track *track = &thread->track;
    struct caller *caller = &thread->caller;
    const struct open_slice *syscall = &track->stack[0];
    if (syscall->label->role == SYSCALL_CALL_FINISH) {
        if (caller->call.wait != CALL_INTERRUPTED)
            caller->call.start = 0;
        return;
    }
    slice_reserve(calls->slices, track, syscall->start);
    caller->call = (struct call_progress){.start = syscall->start, .step = calls->window->added};
    caller->gaps_at_call = calls->slices->context->gaps;
}

void call_note_unblock(const struct call_tracker *calls, struct thread *thread, uint64_t since,
                       const struct anchor *waker, bool is_interrupted)
{
    struct call_progress *call = &thread->caller.call;
    if (call->delivered_by == 0)
        call->delivered_by = since;
    // A call waits for its reply once. Of two waits, one was for something else.
    const bool is_first = call->wait == CALL_NEVER_BLOCKED || call->wait == CALL_INTERRUPTED;
    call->wait = is_first && is_interrupted ? CALL_INTERRUPTED : CALL_UNEXPLAINED;
    if (!is_first || waker == NULL)
        return;
    call->wait = CALL_WOKEN;
    call->woken_by = waker->thread.tid;
    call->woken_at = waker->ticks;
    call->step = calls->window->added;
}

// A call that neither woke nor blocked may be what a thread read first after another's wake.
static void distrust_wakes(const struct message_window *window, uint64_t since_step)
{
    for (uint64_t number = max_u64(since_step, search_floor(window, window->added));
         number < window->added; number++) {
        struct channel_message *message = message_window_at(window, number)->message;
        if (message != NULL)
            message->woken_by = 0;
    }
}

void call_note_exit(struct call_tracker *calls, struct thread *thread, uint64_t ticks)
{
    const struct import_context *context = calls->slices->context;
    struct track *track = &thread->track;
    const struct call_progress progress = thread->caller.call;
    if (progress.wait == CALL_INTERRUPTED)
        return;
    thread->caller.call.start = 0;
    if (progress.start == 0 || progress.wait == CALL_UNEXPLAINED || track->depth != 1 ||
        thread->caller.gaps_at_call != context->gaps)
        return;
    if (progress.delivered_by == 0) {
        distrust_wakes(calls->window, progress.step);
        return;
    }
    // The instant is written after the slice's end, so a tie would put it outside.
    const uint64_t reply_ticks =
        max_u64(track->min_ticks, subtract_saturating(ticks, context->nanosecond));
    if (reply_ticks + context->nanosecond > ticks)
        slice_reserve(calls->slices, track, reply_ticks);
    if (calls->returned - calls->joined == CALL_MAX_RETURNED)
        join_oldest(calls);
    calls->waiting[calls->returned++ % CALL_MAX_RETURNED] =
        (struct returned_call){progress, track->id, reply_ticks, calls->window->added};
    calls->due_step = min_u64(calls->due_step, calls->window->added + CALL_SEARCHED_STEPS);
}
