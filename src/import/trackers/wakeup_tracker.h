// Works out who woke whom. A wake names only a wait queue, and the woken thread logs the queue
// once it runs: its waker is among the wakes of that queue between its block and its switch-in.
//
// Of several such wakes, those that are known to have woken other threads are ruled out. That is
// known where a wake takes one thread, as of a mutex or a port, or found only this one waiting.
#ifndef IMPORT_TRACKERS_WAKEUP_TRACKER_H
#define IMPORT_TRACKERS_WAKEUP_TRACKER_H

#include "import/common/emitter.h"

struct wakeup_tracker;

// This tracker's part of a thread. Starts as all zeros.
struct waiter {
    struct queue_bucket *bucket; // NULL unless it waits
    uint64_t queue;
    uint64_t wakes_at_block;
    uint64_t gaps_at_block;
    uint64_t wakes_at_switch_in; // 0 if no wake can explain this run, or one has
    uint8_t left_state;          // enum ktrace_state, at its last switch-out
    uint8_t left_priority;
    bool is_switch_in_logged;
};

struct wakeup_tracker *wakeup_tracker_new(const struct import_context *context);

void wakeup_start_waiting(struct wakeup_tracker *wakeups, struct waiter *waiter, uint64_t queue);
void wakeup_stop_waiting(struct waiter *waiter);

// A switch that was added, not logged, has no time that could settle anything.
void wakeup_note_switch_in(const struct wakeup_tracker *wakeups, struct waiter *waiter,
                           bool is_logged);

static inline void wakeup_note_switch_out(struct waiter *waiter, uint8_t state, uint8_t priority)
{
    waiter->left_state = state;
    waiter->left_priority = priority;
}

// The release of a kernel mutex wakes just one thread.
void wakeup_note_wake(struct wakeup_tracker *wakeups, uint64_t queue, struct anchor anchor,
                      bool is_mutex);

// No arrow crosses a gap, where the true wake may be lost.
void wakeup_note_gap(struct wakeup_tracker *wakeups);

// A rwlock's writers block in the plain state, so only a reader shows what the queue is.
void wakeup_note_rwlock(struct wakeup_tracker *wakeups, uint64_t queue);
bool wakeup_is_rwlock(const struct wakeup_tracker *wakeups, uint64_t queue);

// What the queue's wakes since the block say of it.
enum queue_kind {
    QUEUE_UNKNOWN, // they may be lost or forgotten
    QUEUE_SILENT,  // it had none
    QUEUE_MUTEX,
    QUEUE_OTHER,
};

struct waker {
    struct anchor *anchor; // NULL if the trace does not settle it
    bool is_inferred;
    enum queue_kind kind;
};

// For a running thread that a wake has brought back from `queue`. `wakes_one` if wakes of this
// queue never wake several threads.
struct waker wakeup_claim(struct wakeup_tracker *wakeups, struct waiter *waiter, uint64_t queue,
                          bool wakes_one, uint64_t switch_in);

#endif
