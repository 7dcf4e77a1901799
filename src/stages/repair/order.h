// Puts a kernel's records in time order, with notes on them in between.
#ifndef STAGES_REPAIR_ORDER_H
#define STAGES_REPAIR_ORDER_H

#include "base/sorter.h"
#include "stages/repair/packing.h"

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
    struct packing packing;
};

// A flow event, or an edge of a loss.
struct flow_item {
    uint64_t key;
    uint64_t id;
    uint32_t tid;
    uint8_t type; // enum fxt_event_type, or 0 for an edge
    bool starts_loss;
    bool starts_trace;
    bool is_contention;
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

// `bytes` stand for the record.
void order_add_record(struct order *order, const struct fxt_record *record, const uint8_t *bytes,
                      size_t size);

// Adds the streak behind a bare event: up to `most` more of its thread, each less than `step` ticks
// after the one before, with headers that have been added before. Returns how many there are.
size_t order_add_streak(struct order *order, const struct fxt_record *event, size_t most,
                        uint64_t step);

void order_add_note(struct order *order, struct order_note note);

enum order_item_kind {
    ORDER_ITEM_NONE, // behind the last
    ORDER_ITEM_NOTE,
    ORDER_ITEM_WHOLE,  // bytes, size
    ORDER_ITEM_PACKED, // places, ticks, size
};

// What it points to is valid until the next is taken.
struct order_item {
    enum order_item_kind kind;
    struct packed_places places;
    size_t size;
    union {
        const struct order_note *note;
        const uint8_t *bytes;
        uint64_t ticks;
    };
};

static inline struct order_item order_next(struct order *order)
{
    const struct sorter_header *item = sorter_next(order->records);
    if (item == NULL)
        return (struct order_item){.kind = ORDER_ITEM_NONE};
    if (item->size == sizeof *item)
        return (struct order_item){.kind = ORDER_ITEM_PACKED,
                                   .places = {(uint16_t)(item->spare >> 16), (uint16_t)item->spare},
                                   .size = FXT_BARE_BYTES,
                                   .ticks = order->base + (item->key >> ORDER_RANK_BITS)};
    const uint8_t *bytes = (const uint8_t *)(item + 1);
    if (load_le64(bytes) == 0)
        return (struct order_item){.kind = ORDER_ITEM_NOTE,
                                   .note = (const struct order_note *)item};
    return (struct order_item){
        .kind = ORDER_ITEM_WHOLE, .size = item->size - sizeof *item, .bytes = bytes};
}

static inline uint64_t order_ticks_of(const struct order_item *item)
{
    return item->kind == ORDER_ITEM_PACKED ? item->ticks
           : item->kind == ORDER_ITEM_NOTE ? item->note->ticks
                                           : load_le64(item->bytes + FXT_WORD);
}

#endif
