#include "stages/repair/order.h"

#include "base/hints.h"
#include "fxt/names.h"

void order_set_base(struct order *order, uint64_t ticks, uint64_t ticks_per_second)
{
    const uint64_t limit = viewer_first_tick(VIEWER_MAX_NS / 2, ticks_per_second);
    if (ticks >= limit)
        return;
    order->base = subtract_saturating(ticks, UINT64_C(1) << (63 - ORDER_RANK_BITS));
    order->span = min_u64(limit - order->base, UINT64_MAX >> ORDER_RANK_BITS);
}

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

static NEVER_INLINE void add_whole(struct order *order, const struct fxt_record *record,
                                   const uint8_t *bytes, size_t size)
{
    const uint64_t key = key_of(order, record->ticks, rank_of(record));
    struct sorter_header *item = sorter_add(order->records, sizeof *item + size);
    *item = (struct sorter_header){key, (uint32_t)(sizeof *item + size), 0};
    copy_short((uint8_t *)(item + 1), bytes, size);
    if (record->kind == FXT_KIND_EVENT && record->type >= FXT_FLOW_BEGIN)
        *(struct flow_item *)sorter_add(order->flows, sizeof(struct flow_item)) =
            (struct flow_item){key,
                               record->extra,
                               (uint32_t)record->thread.tid,
                               record->type,
                               false,
                               false,
                               fxt_text_is(record->category, FXT_CATEGORY_CONTENTION)};
}

static ALWAYS_INLINE void add_packed(struct order *order, uint64_t ticks, struct packed_places at)
{
    struct sorter_header *item = sorter_add(order->records, sizeof *item);
    *item = (struct sorter_header){key_of(order, ticks, ORDER_RECORD), sizeof *item,
                                   (uint32_t)at.header << 16 | at.thread};
}

void order_add_record(struct order *order, const struct fxt_record *record, const uint8_t *bytes,
                      size_t size)
{
    if (bytes == record->bytes && fxt_is_bare(record->header) &&
        packing_take(&order->packing, bytes, packing_places_of(bytes)))
        add_packed(order, record->ticks, packing_places_of(bytes));
    else
        add_whole(order, record, bytes, size);
}

size_t order_add_streak(struct order *order, const struct fxt_record *event, size_t most,
                        uint64_t step)
{
    const struct packed_places first = packing_places_of(event->bytes);
    if (!packing_holds(&order->packing, event->bytes, first))
        return 0;
    uint64_t before = event->ticks;
    for (size_t count = 0; count < most; count++) {
        const uint8_t *bytes = event->bytes + (count + 1) * FXT_BARE_BYTES;
        const struct packed_places at = {packing_places_of(bytes).header, first.thread};
        const uint64_t ticks = load_le64(bytes + FXT_WORD);
        if (!packing_holds(&order->packing, bytes, at) || ticks - before >= step ||
            ticks - order->base >= order->span)
            return count;
        add_packed(order, ticks, at);
        before = ticks;
    }
    return most;
}

void order_add_note(struct order *order, struct order_note note)
{
    if (order->records == NULL)
        return;
    note.header = (struct sorter_header){key_of(order, note.ticks, note.kind), sizeof note, 0};
    *(struct order_note *)sorter_add(order->records, sizeof note) = note;
    if (note.kind != ORDER_RECORD && note.kind != ORDER_NEXT_THREAD_AFTER_LOSS &&
        order_loss_cuts(note.loss))
        *(struct flow_item *)sorter_add(order->flows, sizeof(struct flow_item)) =
            (struct flow_item){.key = note.header.key,
                               .starts_loss = note.kind == ORDER_LOSS_START,
                               .starts_trace = note.loss == LOSS_OF_START};
}
