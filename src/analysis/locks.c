#include "analysis/locks.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name;
    const char *noun;
} kinds[] = {
    [LOCK_FUTEX] = {"futex", "futex"},
    [LOCK_MUTEX] = {"kernel_mutex", "kernel mutex"},
    [LOCK_RWLOCK] = {"kernel_rwlock", "kernel rwlock"},
};

enum lock_kind lock_kind_of_label(const struct event_label *label)
{
    return label->role == ROLE_FUTEX_WAIT    ? LOCK_FUTEX
           : label->role == ROLE_MUTEX_WAIT  ? LOCK_MUTEX
           : label->role == ROLE_RWLOCK_WAIT ? LOCK_RWLOCK
                                             : LOCK_NONE;
}

enum lock_kind lock_kind_of_marks(unsigned marks)
{
    const unsigned reason = marks & MARKS_OF_REASON;
    return reason == 0 ? LOCK_NONE : reason == MARK_FOR_MUTEX ? LOCK_MUTEX : LOCK_RWLOCK;
}

struct lock lock_of(const struct trace *trace, enum lock_kind kind, uint32_t number,
                    uint32_t waiter)
{
    return (struct lock){kind, number, number != 0 ? trace_lock_address(trace, number) : 0,
                         kind == LOCK_FUTEX ? trace_thread(trace, waiter)->process : NULL};
}

struct lock lock_of_slice(const struct trace *trace, const struct ledger_slice *slice)
{
    const struct event_label *parent = ledger_parent(slice);
    const enum lock_kind kind = slice->label->role == ROLE_BLOCKED
                                    ? lock_kind_of_marks(slice->start->marks)
                                    : lock_kind_of_label(slice->label);
    if (kind == LOCK_NONE || (slice->start->lock == 0 && slice->label->detail_key != KEY_EMPTY) ||
        (slice->label->role == ROLE_BLOCKED && parent != NULL && parent->role == ROLE_MUTEX_WAIT))
        return (struct lock){.kind = LOCK_NONE};
    return lock_of(trace, kind, slice->start->lock, slice->start->track);
}

const char *lock_noun(enum lock_kind kind)
{
    return kinds[kind].noun;
}

void lock_put_fields(struct json *json, const struct lock *lock)
{
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, lock->address);
    json_text(json, "kind", kinds[lock->kind].name);
    json_text_or_null(json, "address", lock->number != 0 ? address : NULL);
    json_number(json, "pid", lock_pid(lock));
}
