// Puts what a kernel's records say in time order, with notes on them in between. A complete event
// is logged at its end, so it goes in twice: as a begin and as an end.
#ifndef STAGES_REPAIR_ORDER_H
#define STAGES_REPAIR_ORDER_H

#include "base/sorter.h"
#include "import/trackers/sched_tracker.h"
#include "stages/repair/event_names.h"
#include "stages/repair/koids.h"

// In place of a CPU: all of them, or one that nothing names.
enum {
    REPAIR_MAX_CPUS = SCHED_MAX_CPUS,
    ALL_CPUS = REPAIR_MAX_CPUS,
    SOME_CPU,
};

// A thread as one side of a switch gives it. An idle one has tid 0.
struct switch_side {
    uint64_t tid;
    int32_t weight; // or priority
    bool has_weight;
};

enum loss_kind {
    LOSS_OF_START, // the time before the trace, which only ends
    LOSS_OF_FULL_RING,
    LOSS_OF_DROPS,
    LOSS_OF_PAUSE,
    LOSS_OF_HIDDEN_PAUSE, // whose header CPU 0 had no room for
    LOSS_OF_CHAIN,        // a CPU's switches that such a pause may have taken
    LOSS_OF_PROVIDER,
    LOSS_OF_DAMAGE,
    LOSS_OF_LATE_RECORDS,
    LOSS_OF_EARLY_RECORDS,
    LOSS_OF_RECORD,
    LOSS_KINDS,
};

#define ORDER_NEVER UINT64_MAX

// Whether runs, slices and flows end at it. The others only get a mark.
static inline bool order_loss_cuts(enum loss_kind loss)
{
    return loss < LOSS_OF_EARLY_RECORDS;
}

// A key is a time and then a rank.
enum {
    ORDER_RANK_BITS = 8,
    ORDER_HEADER_BITS = 10,
};

// The ranks, in the order that they take at one tick.
enum order_rank {
    ORDER_NEXT_THREAD_AFTER_LOSS,
    ORDER_LOSS_END,
    ORDER_WAKEUP, // so that it belongs to a run that starts at its tick
    ORDER_RECORD, // and a note of the next thread, after its CPU's switch
    ORDER_LOSS_START = UINT8_MAX,
};

enum ordered_kind {
    ORDERED_NOTE,      // a struct order_note
    ORDERED_SWITCH,    // a struct order_switch
    ORDERED_WAKEUP,    // `extra` is its CPU
    ORDERED_UNTRACKED, // a counter or an async event, with its id
    ORDERED_FLOW,      // with its id
    ORDERED_INSTANT,
    ORDERED_BEGIN,
    ORDERED_END,
    ORDERED_TIMED_END,
    ORDERED_TIMED_BEGIN, // from here on, `extra` is the slice's end
    ORDERED_TIMED_LEAF,  // a complete event with nothing inside
    ORDERED_CALL,        // a begin and its end with nothing between
};

// Its arguments follow it, packed for the writer.
struct ordered {
    struct sorter_header header; // `spare` is the number of its task
    unsigned name : EVENT_NAME_BITS;
    unsigned kind : 4; // enum ordered_kind
    unsigned type : 4; // enum fxt_event_type
    unsigned arg_count : 4;
    uint32_t offset_words; // where its record starts
    uint64_t extra;
};

// It has arguments only if they are more than the weights.
struct order_switch {
    struct ordered ordered; // `extra` is its CPU, and `type` the state of the outgoing thread
    struct switch_side out, in;
};

struct order_note {
    struct ordered ordered;
    enum order_rank kind;
    enum loss_kind loss;
    uint16_t cpu;
    bool is_inferred; // as in struct repair_loss
    uint64_t ticks;
    uint64_t until;          // a loss's end; the time at which the next thread is seen
    uint32_t count;          // of records that were dropped
    struct switch_side next; // that the CPU's next record shows to be running
};

struct order {
    struct sorter *records; // and notes; NULL if nothing is to be ordered
    struct sorter *flows;   // struct flow_item
    uint64_t base;          // no record may be earlier,
    uint64_t span;          // nor this much later; 0 until one has set the base
    uint64_t longest_leaf;  // too short for a loss to lie in it
    struct event_names *names;
    enum fxt_kind switch_kind; // FXT_KIND_UNKNOWN if the trace has no switches
    uint16_t cpu_count;

    struct ordered *begin; // the last item, if it can become a call; else NULL
    uint64_t begin_ticks;
    uint64_t end_offset; // at which its end would lie

    uint64_t definitions; // records so far that may have changed what a header means
    struct known_header {
        uint64_t header;
        uint64_t definitions;
        const struct event_name *name;
    } headers[1 << ORDER_HEADER_BITS]; // of bare begins and ends
};

// A flow event, or an edge of a loss.
struct flow_item {
    uint64_t key;
    uint64_t id;
    uint32_t offset_words;
    unsigned task : 24;
    unsigned type : 4; // enum fxt_event_type, or 0 for an edge
    bool starts_loss : 1;
    bool starts_trace : 1;
    bool is_contention : 1;
};

// The first record's time decides which others have room.
void order_set_base(struct order *order, uint64_t ticks, uint64_t ticks_per_second);

// Returns false if the record lies years from the first, or where Perfetto's times overflow.
static inline bool order_has_room(const struct order *order, const struct fxt_record *record)
{
    const uint64_t end = fxt_record_end_ticks(record);
    return record->ticks - order->base < order->span && end >= record->ticks &&
           end - order->base < order->span;
}

// `has_room_inside` unless its ring shows that nothing was logged while a complete event lasted.
void order_add_event(struct order *order, const struct fxt_record *event,
                     const struct kernel_task *task, bool has_room_inside);
void order_add_wakeup(struct order *order, const struct fxt_record *wakeup,
                      const struct kernel_task *task);
void order_add_switch(struct order *order, const struct fxt_record *change, struct switch_side out,
                      struct switch_side in);

// Adds the streak after a bare event: up to `most` more of its thread, each less than `step` ticks
// after the one before, with headers that have been added before. Returns how many there are.
size_t order_add_streak(struct order *order, const struct fxt_record *event,
                        const struct kernel_task *task, size_t most, uint64_t step);

void order_add_note(struct order *order, struct order_note note);

static inline uint64_t order_ticks_of(const struct order *order, const struct ordered *item)
{
    return order->base + (item->header.key >> ORDER_RANK_BITS);
}

static inline uint64_t order_offset_of(const struct ordered *item)
{
    return (uint64_t)item->offset_words * FXT_WORD;
}

static inline struct ordered *order_copy(struct heap *heap, const struct ordered *item)
{
    return memcpy(heap_alloc(heap, item->header.size, 1), item, item->header.size);
}

// `size` is that of the struct that the item is.
static inline struct fxt_args order_args_of(const struct ordered *item, size_t size)
{
    return (struct fxt_args){(const uint64_t *)item + size / FXT_WORD,
                             (uint16_t)((item->header.size - size) / FXT_WORD), item->arg_count};
}

#endif
