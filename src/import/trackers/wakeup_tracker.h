// Works out who woke whom. A wake names only a wait queue, and the woken thread logs the queue
// once it runs: its waker is among the wakes of that queue between its block and its switch-in.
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
};

struct wakeup_tracker *wakeup_tracker_new(const struct import_context *context);

void wakeup_start_waiting(struct wakeup_tracker *wakeups, struct waiter *waiter, uint64_t queue);
void wakeup_stop_waiting(struct waiter *waiter);

// A switch that was added, not logged, has no time that could settle anything.
void wakeup_note_switch_in(const struct wakeup_tracker *wakeups, struct waiter *waiter,
                           bool is_logged);

// `wakes_one` if the record shows that it cannot have woken several threads.
void wakeup_note_wake(struct wakeup_tracker *wakeups, uint64_t queue, struct anchor anchor,
                      bool wakes_one);

// No arrow crosses a gap, where the true wake may be lost.
void wakeup_note_gap(struct wakeup_tracker *wakeups);

struct waker {
    struct anchor *anchor; // NULL if the trace does not settle it
    bool is_inferred;
};

// For a running thread that a wake has brought back from `queue`. `wakes_one` if wakes of this
// queue never wake several threads.
struct waker wakeup_claim(struct wakeup_tracker *wakeups, struct waiter *waiter, uint64_t queue,
                          bool wakes_one, uint64_t switch_in);

#endif
