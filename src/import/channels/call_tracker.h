// Finds the reply to each zx_channel_call, and the read that is likely to be its request. A call
// logs neither message, so only the wakes that it makes and gets tie it to a server.
//
// A call is joined some time after it returns, because its reply can be logged later still. The
// result hangs on the two messages and on their end, for requests.h to check.
#ifndef IMPORT_CHANNELS_CALL_TRACKER_H
#define IMPORT_CHANNELS_CALL_TRACKER_H

#include "import/channels/message_window.h"
#include "import/trackers/thread_tracker.h"

enum {
    CALL_SEARCHED_STEPS = 512, // each way
    CALL_MAX_RETURNED = 512,
};

struct returned_call {
    struct call_progress progress;
    struct fxt_thread thread;
    uint64_t reply_ticks;
    uint64_t step; // at its return
};

struct call_tracker {
    struct slice_tracker *slices;
    const struct message_window *window;
    struct pool pool;
    uint64_t due_step; // when the oldest returned call is to be joined
    uint64_t joined;
    uint64_t returned;
    struct returned_call waiting[CALL_MAX_RETURNED];
};

void call_tracker_init(struct call_tracker *calls, struct slice_tracker *slices,
                       const struct message_window *window);

// Just after the syscall's slice has begun, and just before it ends.
void call_note_entry(struct call_tracker *calls, struct thread *thread);
void call_note_exit(struct call_tracker *calls, struct thread *thread, uint64_t ticks);

// The wait for the reply, which began at `since`, is over. `waker` is NULL if none is known.
void call_note_unblock(const struct call_tracker *calls, struct thread *thread, uint64_t since,
                       const struct anchor *waker, bool is_interrupted);

static inline void call_note_wake(struct thread *thread, uint64_t ticks)
{
    thread->caller.last_wake = ticks;
    if (thread->caller.call.delivered_by == 0)
        thread->caller.call.delivered_by = ticks;
}

// For the end of a wait that is for no call, futex or lock.
static inline void call_note_waker(struct thread *thread, const struct anchor *waker)
{
    thread->caller.woken_by = waker != NULL ? waker->thread.tid : 0;
    thread->caller.has_slept = true;
}

// Adds what the thread's wakes say of a message that it has just logged.
static inline void call_describe_message(struct thread *thread, struct message *message,
                                         bool is_write)
{
    if (is_write) {
        message->has_woken = thread->caller.last_wake >= message->earliest;
    } else {
        message->woken_by = thread->caller.woken_by;
        message->has_slept = thread->caller.has_slept;
        thread->caller.woken_by = 0;
        thread->caller.has_slept = false;
    }
}

// Joins the calls that have waited long enough or, with `all`, every one.
void call_join_returned(struct call_tracker *calls, bool all);

// When its reply leaves the window.
void call_release(struct call_tracker *calls, struct channel_end *end, struct call *call);

#endif
