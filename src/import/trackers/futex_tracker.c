#include "import/trackers/futex_tracker.h"

struct futex_tracker *futex_tracker_new(struct slice_tracker *slices)
{
    struct futex_tracker *futexes =
        heap_alloc(slices->context->heap, 1, sizeof(struct futex_tracker));
    futexes->slices = slices;
    futexes->is_fair = slices->context->kernel->generation >= KTRACE_GEN_2020;
    return futexes;
}

static uint32_t known_pid(const struct thread *thread)
{
    return thread != NULL && thread->has_process ? thread->pid : 0;
}

// An exit may be lost in a gap. One that is not counts as that of a syscall with no known start.
static void forget_before_gap(struct futex_tracker *futexes)
{
    const uint64_t gaps = futexes->slices->context->gaps;
    if (futexes->open_gaps != gaps)
        futexes->open_count = futexes->unlisted_count = 0;
    futexes->open_gaps = gaps;
}

static struct futex_wake *find_open(struct futex_tracker *futexes, const struct thread *thread)
{
    forget_before_gap(futexes);
    for (uint32_t i = 0; thread != NULL && i < futexes->open_count; i++) {
        if (futexes->open[i].anchor.thread.tid == thread->track.id.tid)
            return &futexes->open[i];
    }
    return NULL;
}

void futex_note_entry(struct futex_tracker *futexes, struct thread *thread)
{
    struct futex_wake *wake = find_open(futexes, thread);
    if (thread == NULL || (wake == NULL && futexes->open_count == FUTEX_MAX_OPEN_WAKES)) {
        futexes->unlisted_count += futexes->unlisted_count < UINT32_MAX;
        return;
    }
    wake = wake != NULL ? wake : &futexes->open[futexes->open_count++];
    struct track *track = &thread->track;
    const uint64_t start = track->stack[0].start;
    slice_reserve(futexes->slices, track, start);
    *wake = (struct futex_wake){{track->id, start}, UINT64_MAX, 0, known_pid(thread), false};
}

void futex_note_exit(struct futex_tracker *futexes, const struct thread *thread, uint64_t ticks)
{
    struct futex_wake *open = find_open(futexes, thread);
    struct futex_wake *ended = &futexes->ended[futexes->ended_count++ % FUTEX_REMEMBERED_WAKES];
    if (open != NULL) {
        *ended = *open;
        *open = futexes->open[--futexes->open_count];
    } else {
        *ended = (struct futex_wake){.pid = known_pid(thread)};
        futexes->unlisted_count -= futexes->unlisted_count > 0;
    }
    ended->end = ticks;
}

void futex_note_no_waiter(struct futex_tracker *futexes, const struct thread *thread)
{
    struct futex_wake *open = find_open(futexes, thread);
    if (open != NULL)
        open->found_nobody = true;
}

void futex_note_whole(struct futex_tracker *futexes, const struct thread *thread, uint64_t start,
                      uint64_t end)
{
    // An earlier one may have lost its exit.
    struct futex_wake *open = futexes->open_count > 0 ? find_open(futexes, thread) : NULL;
    if (open != NULL)
        *open = futexes->open[--futexes->open_count];
    futexes->ended[futexes->ended_count++ % FUTEX_REMEMBERED_WAKES] =
        (struct futex_wake){{thread->track.id, start}, end, 0, known_pid(thread), false};
}

struct candidates {
    struct futex_wake *only;
    bool are_ambiguous;
};

static void consider(struct candidates *candidates, struct futex_wake *wake,
                     const struct thread *waiter)
{
    const uint32_t tid = wake->anchor.thread.tid;
    if (tid == waiter->track.id.tid || wake->found_nobody ||
        wake->anchor.ticks > waiter->track.run_start ||
        (wake->pid != 0 && waiter->has_process && wake->pid != waiter->pid))
        return;
    // Even of two by one thread, either may be the one: it often wakes several futexes in a row.
    candidates->are_ambiguous |= tid == 0 || candidates->only != NULL;
    candidates->only = wake;
}

// Among those that had not ended before `since`.
static struct futex_wake *find_only_waker(struct futex_tracker *futexes,
                                          const struct thread *waiter, uint64_t since)
{
    struct candidates candidates = {.are_ambiguous = futexes->unlisted_count > 0};
    for (uint32_t i = 0; i < futexes->open_count; i++)
        consider(&candidates, &futexes->open[i], waiter);
    // Exits on different CPUs can be logged out of turn, so a few that are too early end no search.
    uint32_t too_early_left = futexes->slices->context->kernel->cpu_count;
    const uint64_t forgotten = subtract_saturating(futexes->ended_count, FUTEX_REMEMBERED_WAKES);
    uint64_t number = futexes->ended_count;
    for (; number > forgotten && !candidates.are_ambiguous; number--) {
        struct futex_wake *wake = &futexes->ended[(number - 1) % FUTEX_REMEMBERED_WAKES];
        if (wake->end >= since)
            consider(&candidates, wake, waiter);
        else if (too_early_left-- == 0)
            return candidates.only;
    }
    return candidates.are_ambiguous || forgotten > 0 ? NULL : candidates.only;
}

struct futex_wake *futex_find_wake(struct futex_tracker *futexes, const struct thread *waiter,
                                   uint64_t since, uint8_t cpu, uint8_t priority)
{
    forget_before_gap(futexes);
    // Under any scheduler, a CPU goes idle only if no thread waits for it.
    const uint64_t *switched_to = futexes->switched_to[cpu];
    since = max_u64(since, switched_to[0]);
    struct futex_wake *wake = find_only_waker(futexes, waiter, since);
    if (wake != NULL || futexes->is_fair)
        return wake;
    uint64_t later = since;
    for (size_t lower = 1; lower < priority; lower++)
        later = max_u64(later, switched_to[lower]);
    return later > since ? find_only_waker(futexes, waiter, later) : NULL;
}
