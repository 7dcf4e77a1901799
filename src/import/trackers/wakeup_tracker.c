#include "import/trackers/wakeup_tracker.h"

#include <assert.h>

enum {
    REMEMBERED_WAKES = 4096,
    QUEUE_BUCKETS = 4096,
    LONGEST_SEARCH = 256,
    RWLOCK_BITS = 8,
};

// Wakes are numbered from 1.
struct wake {
    uint64_t queue;
    uint64_t previous; // in the same bucket
    struct anchor anchor;
    uint32_t waiters; // known ones, in the bucket
    bool is_mutex;
    bool is_claimed;
};

// Queues that share a bucket cost a longer search, or an arrow; never a false one.
struct queue_bucket {
    uint64_t latest;
    uint32_t waiters;
};

struct wakeup_tracker {
    const struct import_context *context;
    uint64_t count;
    uint64_t before_gap;                // wakes up to this one
    uint64_t rwlocks[1 << RWLOCK_BITS]; // the queues that readers have lately waited on
    struct wake wakes[REMEMBERED_WAKES];
    struct queue_bucket buckets[QUEUE_BUCKETS];
};

struct wakeup_tracker *wakeup_tracker_new(const struct import_context *context)
{
    struct wakeup_tracker *wakeups = heap_alloc(context->heap, 1, sizeof(struct wakeup_tracker));
    wakeups->context = context;
    return wakeups;
}

static struct queue_bucket *bucket_of(struct wakeup_tracker *wakeups, uint64_t queue)
{
    return &wakeups->buckets[(queue * GOLDEN_RATIO >> 40) % QUEUE_BUCKETS];
}

void wakeup_stop_waiting(struct waiter *waiter)
{
    if (waiter->bucket == NULL)
        return;
    assert(waiter->bucket->waiters > 0);
    waiter->bucket->waiters--;
    waiter->bucket = NULL;
}

void wakeup_start_waiting(struct wakeup_tracker *wakeups, struct waiter *waiter, uint64_t queue)
{
    wakeup_stop_waiting(waiter);
    waiter->bucket = bucket_of(wakeups, queue);
    waiter->bucket->waiters++;
    waiter->queue = queue;
    waiter->left_state = KTRACE_STATE_BLOCKED;
    waiter->is_switch_in_logged = false;
    waiter->wakes_at_block = wakeups->count;
    waiter->gaps_at_block = wakeups->context->gaps;
}

void wakeup_note_switch_in(const struct wakeup_tracker *wakeups, struct waiter *waiter,
                           bool is_logged)
{
    waiter->wakes_at_switch_in = is_logged ? wakeups->count : 0;
    waiter->is_switch_in_logged = is_logged;
}

void wakeup_note_wake(struct wakeup_tracker *wakeups, uint64_t queue, struct anchor anchor,
                      bool is_mutex)
{
    struct queue_bucket *bucket = bucket_of(wakeups, queue);
    const uint64_t number = ++wakeups->count;
    wakeups->wakes[number % REMEMBERED_WAKES] =
        (struct wake){queue, bucket->latest, anchor, bucket->waiters, is_mutex, false};
    bucket->latest = number;
}

void wakeup_note_gap(struct wakeup_tracker *wakeups)
{
    wakeups->before_gap = wakeups->count;
}

void wakeup_note_rwlock(struct wakeup_tracker *wakeups, uint64_t queue)
{
    wakeups->rwlocks[cache_slot(queue, RWLOCK_BITS)] = queue;
}

bool wakeup_is_rwlock(const struct wakeup_tracker *wakeups, uint64_t queue)
{
    return queue != 0 && wakeups->rwlocks[cache_slot(queue, RWLOCK_BITS)] == queue;
}

static enum queue_kind kind_of(const struct wake *wake)
{
    return wake->is_mutex ? QUEUE_MUTEX : QUEUE_OTHER;
}

struct waker wakeup_claim(struct wakeup_tracker *wakeups, struct waiter *waiter, uint64_t queue,
                          bool wakes_one, uint64_t switch_in)
{
    // The candidates are the queue's wakes between the block and the switch-in, but for those that
    // woke one thread and are known to have woken another.
    const bool knows_block = waiter->bucket != NULL && waiter->queue == queue;
    const uint64_t since = max_u64(knows_block ? waiter->wakes_at_block : 0, wakeups->before_gap);
    struct wake *latest = NULL;
    bool has_rival = false;
    bool has_unclaimed_rival = false;
    enum queue_kind kind = QUEUE_SILENT;
    uint64_t number = (knows_block ? waiter->bucket : bucket_of(wakeups, queue))->latest;
    for (size_t steps = 0; number > since; steps++) {
        if (steps == LONGEST_SEARCH || wakeups->count - number >= REMEMBERED_WAKES)
            break;
        struct wake *wake = &wakeups->wakes[number % REMEMBERED_WAKES];
        const bool is_in_time = number <= waiter->wakes_at_switch_in;
        number = wake->previous;
        if (wake->queue != queue)
            continue;
        if (kind == QUEUE_SILENT)
            kind = kind_of(wake);
        if (!is_in_time || (wake->is_claimed && (wakes_one || wake->is_mutex)))
            continue;
        has_rival |= latest != NULL;
        has_unclaimed_rival |= latest != NULL && !wake->is_claimed;
        latest = latest != NULL ? latest : wake;
    }
    const bool may_be_unlogged = !knows_block || waiter->gaps_at_block != wakeups->context->gaps;
    if (kind == QUEUE_SILENT && (may_be_unlogged || number > since))
        kind = QUEUE_UNKNOWN;
    if (latest == NULL || latest->anchor.ticks > switch_in)
        return (struct waker){NULL, false, kind};

    // A wake is logged only if someone waits. If this thread alone did, the earlier wakes, which
    // woke others, cannot have woken it too.
    const bool waited_alone = waiter->bucket != NULL && latest->waiters == 1 &&
                              !latest->is_claimed && !has_unclaimed_rival;
    if (has_rival && !waited_alone)
        return (struct waker){NULL, false, kind};
    latest->is_claimed = true;
    waiter->wakes_at_switch_in = 0;
    const bool may_be_forgotten = number > since && !waited_alone;
    return (struct waker){&latest->anchor, may_be_unlogged || may_be_forgotten, kind};
}
