#include "stages/repair/order.h"

#include "base/hints.h"
#include "stages/repair/silences.h"

void order_set_base(struct order *order, uint64_t ticks, uint64_t ticks_per_second)
{
    const uint64_t limit = viewer_first_tick(VIEWER_MAX_NS / 2, ticks_per_second);
    if (ticks >= limit)
        return;
    order->base = subtract_saturating(ticks, UINT64_C(1) << (63 - ORDER_RANK_BITS));
    order->longest_leaf = silences_shortest(ticks_per_second);
    order->span = min_u64(limit - order->base, UINT64_MAX >> ORDER_RANK_BITS);
}

static uint64_t key_of(const struct order *order, uint64_t ticks, uint64_t rank)
{
    return (ticks - order->base) << ORDER_RANK_BITS | rank;
}

// Of the complete events that start together, the longer must begin first. The rank falls by one
// for each fifth more of length.
static uint64_t rank_of(uint64_t length)
{
    uint64_t doublings = 0;
    for (; length >= 64; length >>= 4)
        doublings += 4;
    for (; length >= 8; length >>= 1)
        doublings++;
    return ORDER_LOSS_START - 1 - (doublings * 4 + length);
}

// `size` is that of the struct that the item is.
static ALWAYS_INLINE struct ordered *add(struct order *order, struct ordered item, size_t size,
                                         struct fxt_args args)
{
    item.header.size = (uint32_t)(size + args.size * (size_t)FXT_WORD);
    item.arg_count = args.count % 16U;
    struct ordered *added = sorter_add(order->records, item.header.size);
    *added = item;
    for (size_t i = 0; i < args.size; i++)
        ((uint64_t *)added)[size / FXT_WORD + i] = args.words[i];
    order->begin = NULL;
    return added;
}

static ALWAYS_INLINE struct ordered item_of(const struct order *order, enum ordered_kind kind,
                                            uint64_t ticks, uint64_t offset, uint32_t task)
{
    return (struct ordered){.header = {key_of(order, ticks, ORDER_RECORD), 0, task},
                            .kind = kind & 0xf,
                            .offset_words = (uint32_t)(offset / FXT_WORD)};
}

static struct fxt_args pack_args(const struct order *order, const struct fxt_record *record)
{
    return record->arg_count > 0
               ? fxt_pack_decoded(order->names->packer, record->args, record->arg_count)
               : (struct fxt_args){0};
}

// For a begin or an end without arguments. Most calls return before their CPU logs anything else.
static ALWAYS_INLINE void add_edge(struct order *order, uint64_t header, uint64_t ticks,
                                   uint64_t offset, uint32_t task, const struct event_name *name)
{
    const bool is_begin = fxt_get(header, FXT_EVENT_TYPE) == FXT_BEGIN;
    struct ordered *begin = order->begin;
    if (!is_begin && begin != NULL && offset == order->end_offset && begin->header.spare == task &&
        begin->name == name->number && ticks - order->begin_ticks < order->longest_leaf) {
        begin->kind = ORDERED_CALL;
        begin->extra = ticks;
        return;
    }
    struct ordered item =
        item_of(order, is_begin ? ORDERED_BEGIN : ORDERED_END, ticks, offset, task);
    item.name = name->number % (1 << EVENT_NAME_BITS);
    begin = add(order, item, sizeof item, (struct fxt_args){0});
    order->begin = is_begin ? begin : NULL;
    order->begin_ticks = ticks;
    order->end_offset = offset + fxt_get(header, FXT_RECORD_WORDS) * FXT_WORD;
}

static void add_complete(struct order *order, const struct fxt_record *event, struct ordered item,
                         struct fxt_args args, bool has_room_inside)
{
    const uint64_t length = event->extra - event->ticks;
    const bool is_leaf = length == 0 || (!has_room_inside && length < order->longest_leaf);
    item.header.key = key_of(order, event->ticks, rank_of(length));
    item.kind = is_leaf ? ORDERED_TIMED_LEAF : ORDERED_TIMED_BEGIN;
    add(order, item, sizeof item, args);
    item.header.key = key_of(order, event->extra, ORDER_RECORD);
    item.kind = ORDERED_TIMED_END;
    if (!is_leaf)
        add(order, item, sizeof item, args);
}

static NEVER_INLINE void add_any_event(struct order *order, const struct fxt_record *event,
                                       uint32_t task, const struct event_name *name,
                                       bool has_room_inside)
{
    const enum ordered_kind kind = event->type >= FXT_FLOW_BEGIN ? ORDERED_FLOW
                                   : event->type == FXT_INSTANT  ? ORDERED_INSTANT
                                   : event->type == FXT_BEGIN    ? ORDERED_BEGIN
                                   : event->type == FXT_END      ? ORDERED_END
                                                                 : ORDERED_UNTRACKED;
    struct ordered item = item_of(order, kind, event->ticks, event->offset, task);
    item.name = name->number % (1 << EVENT_NAME_BITS);
    item.type = event->type % 16U;
    item.extra = event->extra;
    if (event->type == FXT_COMPLETE)
        add_complete(order, event, item, pack_args(order, event), has_room_inside);
    else
        add(order, item, sizeof item, pack_args(order, event));
    if (kind == ORDERED_FLOW)
        *(struct flow_item *)sorter_add(order->flows, sizeof(struct flow_item)) =
            (struct flow_item){.key = item.header.key,
                               .id = event->extra,
                               .offset_words = item.offset_words,
                               .task = task & 0xffffff,
                               .type = item.type,
                               .is_contention = name->is_contention};
}

static struct known_header *place_of_header(struct order *order, uint64_t header)
{
    return &order->headers[cache_slot(header, ORDER_HEADER_BITS)];
}

void order_add_event(struct order *order, const struct fxt_record *event,
                     const struct kernel_task *task, bool has_room_inside)
{
    const struct event_name *name = event_names_find(order->names, event->category, event->name);
    if ((event->type != FXT_BEGIN && event->type != FXT_END) || event->arg_count > 0) {
        add_any_event(order, event, task_number(task), name, has_room_inside);
        return;
    }
    if (fxt_is_bare(event->header) && event->problem == FXT_PROBLEM_NONE)
        *place_of_header(order, event->header) =
            (struct known_header){event->header, order->definitions, name};
    add_edge(order, event->header, event->ticks, event->offset, task_number(task), name);
}

size_t order_add_streak(struct order *order, const struct fxt_record *event,
                        const struct kernel_task *task, size_t most, uint64_t step)
{
    uint64_t before = event->ticks;
    for (size_t count = 0; count < most; count++) {
        const size_t at = (count + 1) * FXT_BARE_BYTES;
        const uint64_t header = load_le64(event->bytes + at);
        const uint64_t ticks = load_le64(event->bytes + at + FXT_WORD);
        const struct known_header *known = place_of_header(order, header);
        if (known->header != header || known->definitions != order->definitions ||
            load_le64(event->bytes + at + 2 * FXT_WORD) != event->thread.pid ||
            load_le64(event->bytes + at + 3 * FXT_WORD) != event->thread.tid ||
            ticks - before >= step || ticks - order->base >= order->span)
            return count;
        add_edge(order, header, ticks, event->offset + at, task_number(task), known->name);
        before = ticks;
    }
    return most;
}

void order_add_wakeup(struct order *order, const struct fxt_record *wakeup,
                      const struct kernel_task *task)
{
    struct ordered item =
        item_of(order, ORDERED_WAKEUP, wakeup->ticks, wakeup->offset, task_number(task));
    item.header.key = key_of(order, wakeup->ticks, ORDER_WAKEUP);
    item.extra = wakeup->cpu;
    add(order, item, sizeof item, pack_args(order, wakeup));
}

void order_add_switch(struct order *order, const struct fxt_record *change, struct switch_side out,
                      struct switch_side in)
{
    struct ordered item = item_of(order, ORDERED_SWITCH, change->ticks, change->offset, 0);
    item.extra = change->cpu;
    item.type = (change->state <= FXT_THREAD_DEAD ? change->state : FXT_THREAD_BLOCKED) % 16U;
    // Thread 0 is written as idle, which its arguments may not say.
    const bool has_more = change->arg_count > out.has_weight + in.has_weight &&
                          change->thread.tid != 0 && change->incoming.tid != 0;
    struct order_switch *added = (struct order_switch *)add(
        order, item, sizeof *added, has_more ? pack_args(order, change) : (struct fxt_args){0});
    added->out = out;
    added->in = in;
    order->switch_kind = order->switch_kind == FXT_KIND_SWITCH ? FXT_KIND_SWITCH : change->kind;
    order->cpu_count = (uint16_t)max_u64(order->cpu_count, change->cpu + 1U);
}

void order_add_note(struct order *order, struct order_note note)
{
    if (order->records == NULL)
        return;
    note.ordered.header =
        (struct sorter_header){key_of(order, note.ticks, note.kind), sizeof note, 0};
    *(struct order_note *)sorter_add(order->records, sizeof note) = note;
    order->begin = NULL;
    if (note.kind != ORDER_RECORD && note.kind != ORDER_NEXT_THREAD_AFTER_LOSS &&
        order_loss_cuts(note.loss))
        *(struct flow_item *)sorter_add(order->flows, sizeof(struct flow_item)) =
            (struct flow_item){.key = note.ordered.header.key,
                               .starts_loss = note.kind == ORDER_LOSS_START,
                               .starts_trace = note.loss == LOSS_OF_START};
}
