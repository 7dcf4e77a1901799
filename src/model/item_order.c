#include "model/item_order.h"

enum {
    EVENT_BUDGET = 512 << 10,
    OTHER_BUDGET = 256 << 10,
};

struct stored_arrow {
    _Alignas(8) uint64_t to_ns;
    uint64_t from_ns;
    uint32_t tracks[2];
    uint32_t labels[2];
    uint32_t size;
    unsigned flow_label : ITEM_LABEL_BITS;
    unsigned to_marks : 8;
};

void item_order_add_tracks(struct item_order *order, uint32_t last)
{
    while (order->track_count <= last) {
        order->tracks = list_make_room(order->trace->heap, order->tracks, order->track_count,
                                       &order->track_capacity, sizeof *order->tracks);
        order->tracks[order->track_count++] = (struct ordered_track){.depth = 0};
    }
}

void item_order_add_pending(const struct item_order *order, struct ordered_track *track)
{
    const uint32_t label = track->pending->index;
    track->pending = NULL;
    *item_order_append(order, track, ITEM_BEGIN, track->pending_ns) =
        (struct item){.ns = track->pending_ns,
                      .end_ns = track->pending_ns,
                      .track = (uint32_t)(track - order->tracks),
                      .label = label % (1U << ITEM_LABEL_BITS),
                      .type = ITEM_BEGIN};
}

static void put(void *context, const struct item *item, const struct item_form *form)
{
    (void)form;
    struct item_order *order = context;
    if (item_is_scheduling(item)) {
        *item_order_add_scheduling(order) = *item;
        return;
    }
    struct ordered_track *track = item_order_track(order, item->track);
    // Any event can be the one that ends a loss.
    if (trace_label(order->trace, item)->role == ROLE_LOSS) {
        order->tallying = TALLY_NOTHING;
        order->joins = false;
    }
    if (item->type != ITEM_END || item->marks != 0 || item->detail != 0 ||
        !item_order_join(order, track, item->ns))
        *item_order_add_event(order, track, item->type, item->ns) = *item;
}

static bool put_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    const struct item_order *order = context;
    *(struct stored_arrow *)sorter_add(order->arrows, sizeof(struct stored_arrow)) =
        (struct stored_arrow){to->flow.ns,
                              from->flow.ns,
                              {from->flow.track, to->flow.track},
                              {from->label->index, to->label->index},
                              from->detail,
                              from->flow.label,
                              to->marks & 0xffU};
    return true;
}

static ALWAYS_INLINE void take_end(const struct trace *trace, struct arrow_end *end,
                                   const struct stored_arrow *arrow, size_t side)
{
    end->flow.ns = end->anchor_ns = end->anchor_end_ns = side == 0 ? arrow->from_ns : arrow->to_ns;
    end->flow.track = arrow->tracks[side];
    end->flow.label = arrow->flow_label;
    end->label = end->anchor = trace->labels.all.items[arrow->labels[side]];
    end->is_chosen = trace_chooses(trace, end->flow.track, end->label);
}

struct player {
    const struct item_order *order;
    const struct item_sink *sink;
    const struct stored_arrow *arrow; // these two are the next of their kinds, or NULL
    const struct item *change;
    struct arrow_end from, to;
};

// Returns the time of the next. In a tie the events come first, as they do in our FXT.
static NEVER_INLINE uint64_t play_others_before(struct player *player, uint64_t ns)
{
    const struct item_sink *sink = player->sink;
    for (;;) {
        const uint64_t arrow_ns = player->arrow != NULL ? player->arrow->to_ns : UINT64_MAX;
        const uint64_t change_ns = player->change != NULL ? player->change->ns : UINT64_MAX;
        if (min_u64(arrow_ns, change_ns) >= ns)
            return min_u64(arrow_ns, change_ns);
        if (change_ns < arrow_ns) {
            sink_put(sink, player->change, NULL);
            player->change = sorter_next(player->order->scheduling);
            continue;
        }
        take_end(player->order->trace, &player->from, player->arrow, 0);
        take_end(player->order->trace, &player->to, player->arrow, 1);
        player->from.detail = player->arrow->size;
        player->to.marks = player->arrow->to_marks;
        sink->put_arrow(sink->context, &player->from, &player->to);
        player->arrow = sorter_next(player->order->arrows);
    }
}

static void play(void *context, const struct item_sink *sink)
{
    const struct item_order *order = context;
    struct player player = {order,
                            sink,
                            sorter_next(order->arrows),
                            sorter_next(order->scheduling),
                            {.flow.type = ITEM_FLOW_BEGIN},
                            {.flow.type = ITEM_FLOW_END, .stop = 1}};
    const struct item_sink next = *sink;
    uint64_t others_ns = 0;
    size_t count = 0;
    for (const struct item *item = NULL; (item = sorter_next_many(order->events, &count));) {
        for (const struct item *end = item + count; item < end; item++) {
            if (item->ns > others_ns)
                others_ns = play_others_before(&player, item->ns);
            sink_put(&next, item, NULL);
        }
    }
    play_others_before(&player, UINT64_MAX);
    sink->finish(sink->context);
}

struct item_order *item_order_new(struct trace *trace, enum tallying tallying)
{
    struct item_order *order = heap_alloc(trace->heap, 1, sizeof *order);
    *order = (struct item_order){
        .trace = trace,
        .events = sorter_new(trace->scratch, sizeof(struct item), EVENT_BUDGET),
        .arrows = sorter_new(trace->scratch, sizeof(struct stored_arrow), OTHER_BUDGET),
        .scheduling = sorter_new(trace->scratch, sizeof(struct item), OTHER_BUDGET),
        .tallying = tallying,
        .joins = !trace->selection.options->to.is_given,
    };
    return order;
}

struct item_sink item_order_sink(struct item_order *order)
{
    return (struct item_sink){put, put_arrow, sink_of_nothing().finish, order};
}

struct item_source item_order_source(struct item_order *order)
{
    return (struct item_source){play, order};
}
