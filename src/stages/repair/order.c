#include "stages/repair/order.h"

#include "fxt/names.h"

static uint64_t key_of(const struct order *order, uint64_t ticks, uint64_t rank)
{
    return (ticks - order->base) << ORDER_RANK_BITS | rank;
}

// A complete event is written when it ends, so an inner one comes first. Of those that start
// together Perfetto needs the longer first. The rank falls by one for each fifth more of length.
static uint64_t rank_of(const struct fxt_record *record)
{
    if (record->kind != FXT_KIND_EVENT || record->type != FXT_COMPLETE)
        return ORDER_RECORD;
    uint64_t length = record->extra - record->ticks;
    uint64_t doublings = 0;
    for (; length >= 64; length >>= 4)
        doublings += 4;
    for (; length >= 8; length >>= 1)
        doublings++;
    return ORDER_LOSS_START - 1 - (doublings * 4 + length);
}

void order_add_record(struct order *order, const struct fxt_record *record, const uint8_t *bytes,
                      size_t size)
{
    const uint64_t key = key_of(order, record->ticks, rank_of(record));
    struct sorter_header *item = sorter_add(order->records, sizeof *item + size);
    *item = (struct sorter_header){key, sizeof *item + size};
    copy_short((uint8_t *)(item + 1), bytes, size);
    if (record->kind == FXT_KIND_EVENT && record->type >= FXT_FLOW_BEGIN)
        *(struct flow_item *)sorter_add(order->flows,
                                        sizeof(struct flow_item)) = (struct flow_item){
            key,          record->extra, (uint32_t)record->thread.tid,
            record->type, false,         fxt_text_is(record->category, FXT_CATEGORY_CONTENTION)};
}

void order_add_note(struct order *order, struct order_note note)
{
    if (order->records == NULL)
        return;
    note.header = (struct sorter_header){key_of(order, note.ticks, note.kind), sizeof note};
    *(struct order_note *)sorter_add(order->records, sizeof note) = note;
    if (note.loss != LOSS_OF_START)
        *(struct flow_item *)sorter_add(order->flows, sizeof(struct flow_item)) =
            (struct flow_item){.key = note.header.key,
                               .starts_loss = note.kind == ORDER_LOSS_START};
}
