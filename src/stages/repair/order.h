// Puts a kernel's records in time order, with notes on them in between.
#ifndef STAGES_REPAIR_ORDER_H
#define STAGES_REPAIR_ORDER_H

#include "base/sorter.h"
#include "fxt/record.h"

// In place of a CPU: all of them, or one that nothing names.
enum {
    REPAIR_MAX_CPUS = 1024,
    ALL_CPUS = REPAIR_MAX_CPUS,
    SOME_CPU,
};

// A thread as one side of a switch gives it. An idle one has tid 0.
struct switch_side {
    uint64_t tid;
    uint64_t weight; // or priority
    bool has_weight;
    bool is_only_sighted; // no switch gave it: it logged an event in what seems the CPU's ring
};

enum loss_kind {
    LOSS_OF_START, // the time before the trace, which only ends
    LOSS_OF_FULL_RING,
    LOSS_OF_DROPS,
    LOSS_OF_PAUSE,
    LOSS_OF_DAMAGE,
    LOSS_KINDS,
};

static inline bool order_loss_has_end(enum loss_kind loss)
{
    return loss != LOSS_OF_FULL_RING && loss != LOSS_OF_DAMAGE;
}

// A key is a time and then a rank.
enum {
    ORDER_RANK_BITS = 8
};

// The ranks, in the order that they take at one tick.
enum order_kind {
    ORDER_NEXT_THREAD_AFTER_LOSS,
    ORDER_LOSS_END,
    ORDER_RECORD, // and a note of the next thread, behind its CPU's switch
    ORDER_LOSS_START = UINT8_MAX,
};

struct order_note {
    struct sorter_header header;
    uint64_t zero; // where a record has its header
    enum order_kind kind;
    enum loss_kind loss;
    uint16_t cpu;
    uint64_t ticks;
    uint64_t until;          // a loss's end; the time at which the next thread is seen
    uint32_t count;          // of records that were dropped
    struct switch_side next; // that the CPU's next record shows to be running
};

struct order {
    struct sorter *records; // and notes; NULL if nothing is to be ordered
    struct sorter *flows;   // struct flow_item
    uint64_t base;          // no record may be earlier, nor 2^56 ticks later
    bool has_base;
};

// A flow event, or an edge of a loss.
struct flow_item {
    uint64_t key;
    uint64_t id;
    uint32_t tid;
    uint8_t type; // enum fxt_event_type, or 0 for an edge
    bool starts_loss;
    bool is_contention;
};

// Returns false if the record lies years from the first.
static inline bool order_has_room(struct order *order, const struct fxt_record *record)
{
    if (!order->has_base) {
        order->base = subtract_saturating(record->ticks, UINT64_C(1) << (63 - ORDER_RANK_BITS));
        order->has_base = true;
    }
    const uint64_t end = fxt_record_end_ticks(record);
    return record->ticks >= order->base && end >= record->ticks &&
           end - order->base < UINT64_MAX >> ORDER_RANK_BITS;
}

// `bytes` stand for the record.
void order_add_record(struct order *order, const struct fxt_record *record, const uint8_t *bytes,
                      size_t size);
void order_add_note(struct order *order, struct order_note note);

#endif
