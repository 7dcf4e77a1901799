// Keeps the importer's items for a question, and plays them in time order.
#ifndef MODEL_ITEM_ORDER_H
#define MODEL_ITEM_ORDER_H

#include "base/hints.h"
#include "base/sorter.h"
#include "model/trace.h"

enum {
    ITEM_ORDER_JOINED_DEPTH = 4
};

// Sums need no order. So for a question that has no filter, what is alike on every thread can be
// added to its label's `tallied` in place of being an item.
enum tallying {
    TALLY_NOTHING,
    TALLY_INSTANTS,
    TALLY_BRIEF_SYSCALLS_TOO, // those that stay on their CPU, with no slice inside or around
};

struct ordered_track {
    uint64_t tickets[ITEM_ORDER_JOINED_DEPTH]; // of its open begins
    uint64_t latest_ns;
    const struct event_label *pending; // of a begin that may yet be tallied with its end, or NULL
    uint64_t pending_ns;
    uint32_t depth;
    bool has_instant;
};

// Each kind comes almost in order, but at a delay of its own.
struct item_order {
    struct trace *trace;
    struct sorter *events;
    struct sorter *arrows;
    struct sorter *scheduling;
    struct ordered_track *tracks;
    size_t track_count;
    size_t track_capacity;
    enum tallying tallying;
    bool joins; // not where an end may end a loss, or be moved to where something inside lies
};

struct item_order *item_order_new(struct trace *trace, enum tallying tallying);
struct item_sink item_order_sink(struct item_order *order);
struct item_source item_order_source(struct item_order *order);

void item_order_add_tracks(struct item_order *order, uint32_t last);

static ALWAYS_INLINE struct ordered_track *item_order_track(struct item_order *order,
                                                            uint32_t track)
{
    if (track >= order->track_count)
        item_order_add_tracks(order, track);
    return &order->tracks[track];
}

// The rest are shortcuts for what the sink does.

void item_order_add_pending(const struct item_order *order, struct ordered_track *track);

// A syscall's begin waits for whatever comes next on its track.
static ALWAYS_INLINE void item_order_put_off_begin(struct item_order *order, uint32_t number,
                                                   const struct event_label *label, uint64_t ns)
{
    struct ordered_track *track = item_order_track(order, number);
    if (track->pending != NULL)
        item_order_add_pending(order, track);
    track->pending = label;
    track->pending_ns = ns;
}

// A begin that is still in memory becomes a span, which spares one item in five. That needs an end
// that adds nothing to it, and ties with nothing inside it. Returns whether the end is dealt with.
static ALWAYS_INLINE bool item_order_join(const struct item_order *order,
                                          struct ordered_track *track, uint64_t end_ns)
{
    if (track->pending != NULL)
        item_order_add_pending(order, track);
    struct item *begin =
        order->joins && track->depth - 1 < ITEM_ORDER_JOINED_DEPTH && end_ns > track->latest_ns
            ? sorter_find(order->events, track->tickets[track->depth - 1])
            : NULL;
    if (begin == NULL)
        return false;
    track->depth--;
    begin->type = ITEM_SPAN;
    begin->end_ns = end_ns;
    return true;
}

// For an instant with no marks on a program's thread. The first stays, to show that thread.
static ALWAYS_INLINE bool item_order_tally_instant(const struct item_order *order,
                                                   struct ordered_track *track,
                                                   struct event_label *label)
{
    const bool is_tallied =
        order->tallying >= TALLY_INSTANTS && label->is_plain && track->has_instant;
    label->tallied.count += is_tallied;
    track->has_instant = true;
    return is_tallied;
}

// These return the item's place. A copy of one that was just built elsewhere would wait for the
// stores to its fields.
static ALWAYS_INLINE struct item *item_order_append(const struct item_order *order,
                                                    struct ordered_track *track,
                                                    enum item_type type, uint64_t ns)
{
    if (type == ITEM_BEGIN && track->depth++ < ITEM_ORDER_JOINED_DEPTH)
        track->tickets[track->depth - 1] = sorter_ticket(order->events);
    track->depth -= type == ITEM_END;
    track->latest_ns = max_u64(track->latest_ns, ns);
    return sorter_add(order->events, sizeof(struct item));
}

static ALWAYS_INLINE struct item *item_order_add_event(const struct item_order *order,
                                                       struct ordered_track *track,
                                                       enum item_type type, uint64_t ns)
{
    if (track->pending != NULL)
        item_order_add_pending(order, track);
    return item_order_append(order, track, type, ns);
}

static inline struct item *item_order_add_scheduling(const struct item_order *order)
{
    return sorter_add(order->scheduling, sizeof(struct item));
}

#endif
