// What tells one lock from another, and its names, for every question.
#ifndef ANALYSIS_LOCKS_H
#define ANALYSIS_LOCKS_H

#include "analysis/ledger.h"
#include "base/json.h"

enum lock_kind {
    LOCK_NONE,
    LOCK_FUTEX,
    LOCK_MUTEX,
    LOCK_RWLOCK,
};

struct lock {
    enum lock_kind kind;
    uint32_t number; // of its address; with 0 it stands for all locks of its kind
    uint64_t address;
    const struct trace_process *process; // a futex's own; NULL for the kernel's locks
};

// The kind that a slice with this label waits for. One on a wait queue has only its marks to tell.
enum lock_kind lock_kind_of_label(const struct event_label *label);
enum lock_kind lock_kind_of_marks(unsigned marks);

// A futex belongs to its waiter's process, but a kernel lock is the same one whoever waits for it.
struct lock lock_of(const struct trace *trace, enum lock_kind kind, uint32_t number,
                    uint32_t waiter);

// The lock that the slice is a wait for, unless a slice around it is that wait already.
struct lock lock_of_slice(const struct trace *trace, const struct ledger_slice *slice);

static inline uint64_t lock_key(const struct lock *lock)
{
    return join_words(lock->process != NULL ? lock->process->index : UINT32_MAX - lock->kind,
                      lock->number);
}

static inline uint64_t lock_pid(const struct lock *lock)
{
    return lock->process != NULL ? lock->process->pid : 0;
}

const char *lock_noun(enum lock_kind kind); // "kernel mutex"

// The fields `kind`, `address` and `pid`.
void lock_put_fields(struct json *json, const struct lock *lock);

#endif
