// Works out who woke a thread from a futex, which the kernel does not log. It was one of the
// syscalls of its process that wake futexes, and that ran while it waited.
//
// A syscall is ruled out if it found no waiter, or ended before the waiter's CPU last went idle:
// the waiter would have run then. So is one that ended before that CPU last took a thread of lower
// priority, but only under a scheduler that is strict about priorities. There is an arrow only if
// one syscall remains, even if one thread made all of them.
#ifndef IMPORT_TRACKERS_FUTEX_TRACKER_H
#define IMPORT_TRACKERS_FUTEX_TRACKER_H

#include "import/trackers/thread_tracker.h"
#include "ktrace/records/fields.h"

enum {
    FUTEX_REMEMBERED_WAKES = 256,
    FUTEX_MAX_OPEN_WAKES = 64,
};

// A syscall that may have woken someone.
struct futex_wake {
    struct anchor anchor; // at its start; the tid is 0 if the thread or the start is not known
    uint64_t end;
    uint64_t queue; // of the last instant written at the anchor; else 0
    uint32_t pid;   // 0 if it is not known
    bool found_nobody;
};

struct futex_tracker {
    struct slice_tracker *slices;
    bool is_fair;       // the scheduler lets a thread wait for one of lower priority
    uint64_t open_gaps; // of the trace, when the open ones began
    uint32_t open_count;
    uint32_t unlisted_count; // open too, but there was no room
    uint64_t ended_count;
    struct futex_wake open[FUTEX_MAX_OPEN_WAKES];
    struct futex_wake ended[FUTEX_REMEMBERED_WAKES];
    uint64_t switched_to[KTRACE_MAX_CPUS][UINT8_MAX + 1]; // when a CPU last took that priority
};

struct futex_tracker *futex_tracker_new(struct slice_tracker *slices);

// Just after such a syscall's slice has begun, and when it ends or its thread dies in it. `thread`
// is NULL if nothing says who made it.
void futex_note_entry(struct futex_tracker *futexes, struct thread *thread);
void futex_note_exit(struct futex_tracker *futexes, const struct thread *thread, uint64_t ticks);

// For a kernel that logs futexes: the thread's open one found no waiter.
void futex_note_no_waiter(struct futex_tracker *futexes, const struct thread *thread);

// For such a syscall that has been written whole, and lasts at least a nanosecond.
void futex_note_whole(struct futex_tracker *futexes, const struct thread *thread, uint64_t start,
                      uint64_t end);

static inline void futex_note_switch(struct futex_tracker *futexes, struct ktrace_switch change,
                                     uint64_t ticks)
{
    futexes->switched_to[change.cpu][change.in.priority] = ticks;
    if (change.state == KTRACE_STATE_READY && change.out.priority > change.in.priority)
        futexes->is_fair = true;
}

// For a thread that blocked at `since`, with no gap after, and now runs on `cpu`. That CPU would
// not have taken a priority below `priority` if the thread had been runnable. Returns NULL unless
// one syscall alone can have woken it.
struct futex_wake *futex_find_wake(struct futex_tracker *futexes, const struct thread *waiter,
                                   uint64_t since, uint8_t cpu, uint8_t priority);

#endif
