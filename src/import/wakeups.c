#include "import/wakeups.h"

#include "import/arrows.h"
#include "import/schedule_log.h"

enum {
    REMEMBERED_WAKES = 4096,
    QUEUE_BUCKETS = 4096,
    LONGEST_SEARCH = 256,
};

// Wakes are numbered from 1.
struct wake {
    uint64_t queue;
    uint64_t previous; // in the same bucket
    struct anchor anchor;
    uint32_t waiters; // known ones, in the bucket
    bool wakes_one;
    bool is_claimed;
};

// Queues that share a bucket cost a longer search, or an arrow; never a false one.
struct bucket {
    uint64_t latest;
    uint32_t waiters;
};

struct wakeups {
    uint64_t forgotten; // wakes up to this one lie before a gap
    struct wake wakes[REMEMBERED_WAKES];
    struct bucket buckets[QUEUE_BUCKETS];
};

void wakeups_init(struct importer *importer)
{
    importer->wakeups = heap_alloc(importer->heap, 1, sizeof(struct wakeups));
}

static struct bucket *bucket_of(const struct importer *importer, uint64_t queue)
{
    return &importer->wakeups
                ->buckets[(queue * UINT64_C(0x9e3779b97f4a7c15) >> 40) % QUEUE_BUCKETS];
}

void stop_waiting(struct importer *importer, struct thread *thread)
{
    if (thread->is_waiting)
        bucket_of(importer, thread->queue)->waiters--;
    thread->is_waiting = false;
}

void start_waiting(struct importer *importer, struct thread *thread, uint64_t queue)
{
    stop_waiting(importer, thread);
    thread->is_waiting = true;
    thread->queue = queue;
    thread->wakes_at_block = importer->wake_count;
    thread->gaps_at_block = importer->gaps;
    bucket_of(importer, queue)->waiters++;
}

void note_wake(struct importer *importer, uint64_t queue, struct anchor anchor, bool wakes_one)
{
    struct bucket *bucket = bucket_of(importer, queue);
    const uint64_t number = ++importer->wake_count;
    importer->wakeups->wakes[number % REMEMBERED_WAKES] =
        (struct wake){queue, bucket->latest, anchor, bucket->waiters, wakes_one, false};
    bucket->latest = number;
}

void forget_wakes(struct importer *importer)
{
    importer->wakeups->forgotten = importer->wake_count;
}

struct candidates {
    struct wake *latest;
    size_t count;
    size_t unclaimed;
    bool may_be_more;     // the search did not reach the thread's block
    bool may_be_unlogged; // that lies before the trace, or a gap
};

static struct candidates find_candidates(const struct importer *importer,
                                         const struct thread *thread, uint64_t queue,
                                         bool wakes_one)
{
    struct wakeups *wakeups = importer->wakeups;
    const bool knows_block = thread->is_waiting && thread->queue == queue;
    const uint64_t since = max_u64(knows_block ? thread->wakes_at_block : 0, wakeups->forgotten);
    struct candidates found = {.may_be_unlogged =
                                   !knows_block || thread->gaps_at_block != importer->gaps};
    uint64_t number = bucket_of(importer, queue)->latest;
    for (size_t steps = 0; number > since; steps++) {
        if (steps == LONGEST_SEARCH || importer->wake_count - number >= REMEMBERED_WAKES) {
            found.may_be_more = true;
            break;
        }
        struct wake *wake = &wakeups->wakes[number % REMEMBERED_WAKES];
        const bool is_spent = wake->is_claimed && (wakes_one || wake->wakes_one);
        if (wake->queue == queue && number <= thread->wakes_at_switch_in && !is_spent) {
            found.latest = found.latest != NULL ? found.latest : wake;
            found.count++;
            found.unclaimed += !wake->is_claimed;
        }
        number = wake->previous;
    }
    return found;
}

void link_to_waker(struct importer *importer, struct thread *thread, uint64_t queue, bool wakes_one)
{
    if (thread->cpu == NULL || !thread->run_is_logged)
        return;
    const struct candidates found = find_candidates(importer, thread, queue, wakes_one);
    struct wake *wake = found.latest;
    if (wake == NULL)
        return;
    // A wake is logged only if someone waits. If this thread alone did, the earlier wakes, which
    // woke others, cannot have woken it too.
    const bool waited_alone =
        thread->is_waiting && wake->waiters == 1 && !wake->is_claimed && found.unclaimed == 1;
    const uint64_t switch_in = thread->track.run_start;
    if ((found.count > 1 && !waited_alone) || wake->anchor.ticks > switch_in)
        return;
    wake->is_claimed = true;
    thread->run_is_logged = false;

    struct label *label = fixed_label(importer, LABEL_WOKEN);
    struct anchor woken = {thread->track.id, switch_in};
    const struct fxt_arg args[] = {fxt_pointer_arg(NAME_QUEUE, queue),
                                   fxt_bool_arg(NAME_INFERRED, true)};
    const bool is_inferred = found.may_be_unlogged || (found.may_be_more && !waited_alone);
    write_on(importer, &woken.thread, FXT_INSTANT, switch_in, label,
             (struct args){args, is_inferred ? 2 : 1}, 0);
    draw_arrow(importer, &wake->anchor, &woken, fixed_label(importer, LABEL_WAKE));

    const bool was_off_cpu =
        wake->anchor.ticks >= thread->off_since && wake->anchor.ticks < switch_in;
    if (importer->options->wakeups && was_off_cpu && thread->idleness != IS_IDLE)
        log_wakeup(importer, wake->anchor.ticks, thread->cpu->number, thread->track.id);
}
