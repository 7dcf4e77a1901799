// What every thread and CPU is doing at one moment, and where the critical path leads from each
// thread. Undoing a history's changes takes it back through the trace.
#ifndef ANALYSIS_WHY_MOMENT_H
#define ANALYSIS_WHY_MOMENT_H

#include "analysis/locks.h"
#include "analysis/why/candidates.h"
#include "analysis/why/history.h"

enum {
    PATH_MAX_THREADS = 4096 // that wait for each other in a row; the last is then just blocked
};

// A thread on the path, and what it is doing.
struct link {
    const struct trace_thread *thread;
    // The slice that it is in, the interrupt that stops it, the loss that hides it, or NULL.
    const struct event_label *label;
    enum path_state state;
    enum wait_reason reason;
    enum wait_ending ending;
    uint32_t lock_number;
    struct possible_wakers candidates;
    bool is_inferred;
    bool is_inverted; // see struct history_change
};

// LOCK_NONE unless it waits for one that it gets.
struct lock link_lock(const struct trace *trace, const struct link *link);

// The path from one thread on.
struct route {
    uint64_t serial;      // of the moment for which it holds
    uint64_t signature;   // has the bits of each change that could alter it
    uint32_t last;        // the thread that waits for no other
    uint32_t lock_waiter; // the first that waits for a lock, or NO_TRACK
    bool is_inferred;     // this and the next: any of its links is
    bool is_inverted;
};

struct thread_now {
    struct history_change state; // with the time at which it ends
    struct route route;
    uint32_t open_faults;
    struct possible_wakers candidates;
};

struct cpu_now {
    uint32_t holder;
    uint32_t open_interrupts;
    uint32_t interrupt; // the label of the outermost
    bool has_switched;
};

struct moment {
    const struct trace *trace;
    uint64_t serial;
    struct thread_now *threads; // by track
    struct cpu_now *cpus;
    uint16_t *used_cpus; // those that have switches
    size_t used_cpu_count;
    size_t busy_cpus;
    const struct event_label *gap; // the loss that it lies in, if any is open
    uint32_t open_gaps;
    uint32_t *waiters; // room for PATH_MAX_THREADS
};

// The moment after the trace's end.
struct moment moment_new(const struct trace *trace);
struct moment moment_copy(const struct moment *moment);

void moment_undo(struct moment *moment, const struct history_change *change);

// Two bits for each thread and CPU. Most changes can thus be seen to concern no given route.
static inline uint64_t signature_of(uint64_t key)
{
    const uint64_t hash = (key + 1) * GOLDEN_RATIO;
    return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63);
}

static inline uint64_t signature_of_cpu(uint32_t cpu)
{
    return signature_of(join_words(1, cpu));
}

static inline uint64_t signature_of_change(const struct history_change *change)
{
    return change->kind < CHANGE_HOLDER      ? signature_of(change->track)
           : change->kind < CHANGE_GAP_START ? signature_of_cpu(change->place)
                                             : 0;
}

struct link moment_link(const struct moment *moment, uint32_t track);

// The next thread on the path, or NO_TRACK.
uint32_t moment_next(const struct moment *moment, uint32_t track);

// Routes that share their ends are followed once.
const struct route *moment_route(struct moment *moment, uint32_t track);

#endif
