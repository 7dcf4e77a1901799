// Names for the values that share a word of an event, as event_table.h lays them out.
#ifndef KTRACE_RECORDS_FIELDS_H
#define KTRACE_RECORDS_FIELDS_H

#include "ktrace/records/events.h"

// Of a tiny record, or of one that ktrace_is_on_cpu().
static inline uint8_t ktrace_id_cpu(const struct ktrace_event *event)
{
    return (uint8_t)event->id;
}

static inline uint8_t ktrace_fault_cpu(const struct ktrace_event *event)
{
    return (uint8_t)event->d;
}

struct ktrace_switch_thread {
    uint32_t koid;
    uint32_t word; // an address, a deadline or a process: see the traits
    uint8_t priority;
};

struct ktrace_switch {
    struct ktrace_switch_thread out, in;
    uint8_t cpu;
    uint8_t state; // enum ktrace_state, unless it is unknown
    uint8_t traits;
};

static inline struct ktrace_switch ktrace_switch_of(const struct ktrace_event *event)
{
    return (struct ktrace_switch){
        .out = {event->id, event->c, (uint8_t)(event->b >> 16)},
        .in = {event->a, event->d, (uint8_t)(event->b >> 24)},
        .cpu = (uint8_t)event->b,
        .state = (uint8_t)(event->b >> 8),
        .traits = event->traits,
    };
}

struct ktrace_futex_wake {
    uint32_t count; // UINT32_MAX for all
    bool was_requeue, was_active;
};

static inline struct ktrace_futex_wake ktrace_futex_wake_of(const struct ktrace_event *event)
{
    const uint8_t count = (uint8_t)(event->d >> 8);
    return (struct ktrace_futex_wake){count == UINT8_MAX ? UINT32_MAX : count,
                                      (event->d >> 30 & 1) != 0, event->d >> 31 != 0};
}

// Whether the thread in a kernel mutex's record is given by its koid, not its address.
static inline bool ktrace_mutex_has_koid(const struct ktrace_event *event)
{
    return event->d >> 31 != 0;
}

struct ktrace_inheritance {
    int8_t old_effective, new_effective, old_inherited, new_inherited;
    bool has_koid, ends_chain;
};

static inline struct ktrace_inheritance ktrace_inheritance_of(const struct ktrace_event *event)
{
    return (struct ktrace_inheritance){(int8_t)event->c,         (int8_t)(event->c >> 8),
                                       (int8_t)(event->c >> 16), (int8_t)(event->c >> 24),
                                       (event->d >> 8 & 1) == 0, (event->d >> 9 & 1) != 0};
}

#endif
