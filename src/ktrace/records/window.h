// The events that have been read and not yet taken. Whoever takes an event can look at the 15,360
// that follow it, or at all that the input has. An event is taken only when the window is full or
// the input ends, so what can be seen does not depend on how the input was cut.
#ifndef KTRACE_RECORDS_WINDOW_H
#define KTRACE_RECORDS_WINDOW_H

#include "base/heap.h"
#include "ktrace/records/events.h"

enum {
    KTRACE_WINDOW_SIZE = 16384,
    KTRACE_BATCH_SIZE = 1024
};

// Gets the oldest events, in file order.
typedef void ktrace_take_fn(void *context, const struct ktrace_event *events, size_t count);

// A payload, which is in use until the record at `offset` has been taken.
struct ktrace_payload_slot {
    union ktrace_payload payload;
    uint64_t offset;
    uint16_t next; // in a ring, from the newest round to the oldest
};

// Events are numbered from 0 in file order: that is an event's position.
struct ktrace_window {
    struct ktrace_event *events;
    uint64_t taken;
    uint64_t audited;
    uint64_t added;
    uint64_t gaps; // events that are no records
    ktrace_take_fn *take;
    void *context;
    struct heap *heap;
    struct ktrace_payload_slot **slots; // by an event's `payload_slot`
    uint16_t slot_count;
    uint16_t newest_slot;
};

void ktrace_window_init(struct ktrace_window *window, struct heap *heap, ktrace_take_fn *take,
                        void *context);

// Returns the first free place, and how many follow in a row: at least one. The caller fills
// some and raises `added`.
struct ktrace_event *ktrace_window_room(struct ktrace_window *window, size_t *count);

// Adds an event that is all zeros, before the one at `position` or, with `added`, at the end.
// `position` must not be in the oldest batch of a full window.
struct ktrace_event *ktrace_window_insert(struct ktrace_window *window, uint64_t position);

// Adds a gap in the same way, with its time. `value` is what events.h says of c and d.
struct ktrace_event *ktrace_window_insert_gap(struct ktrace_window *window, uint64_t position,
                                              enum ktrace_gap gap, uint64_t offset, uint64_t value);

// The time of a gap at `position`. Lost records can be as early as the last one before them, even
// if others are stamped later; a gap that ends the trace has the latest time of all.
uint64_t ktrace_window_gap_time(const struct ktrace_window *window, uint64_t position,
                                enum ktrace_gap gap);

// Turns a record into one that cannot be used.
void ktrace_window_discard(struct ktrace_window *window, uint64_t position,
                           enum drop_reason reason);

// For the newest event.
union ktrace_payload *ktrace_window_attach(struct ktrace_window *window,
                                           struct ktrace_event *event);

// Has every event taken.
void ktrace_window_drain(struct ktrace_window *window);

static inline struct ktrace_event *ktrace_window_at(const struct ktrace_window *window,
                                                    uint64_t position)
{
    return &window->events[position % KTRACE_WINDOW_SIZE];
}

static inline uint64_t ktrace_window_position(const struct ktrace_window *window,
                                              const struct ktrace_event *event)
{
    const uint64_t index = (uint64_t)(event - window->events);
    return window->taken + (index - window->taken) % KTRACE_WINDOW_SIZE;
}

// Names have `text`, wrapped events `wrapped`, and unknown records of over 32 bytes `more`.
static inline const union ktrace_payload *ktrace_window_payload(const struct ktrace_window *window,
                                                                const struct ktrace_event *event)
{
    return &window->slots[event->payload_slot]->payload;
}

#endif
