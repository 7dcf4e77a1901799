#include "timeline/item_order.h"

#include "base/sorter.h"

enum {
    BUDGET = 2 << 20
};

struct item_order {
    struct trace *trace;
    struct sorter *items;
};

static void put(void *context, const struct item *item, const struct item_form *form)
{
    (void)form;
    const struct item_order *order = context;
    *(struct item *)sorter_add(order->items, sizeof *item) = *item;
}

// Each end is an item at the time of the second, with its own time as its start and the flow's
// label as its word. Ties keep their order, so the two stay together.
static void put_end(const struct item_order *order, const struct arrow_end *end, uint64_t ns)
{
    struct item *item = sorter_add(order->items, sizeof *item);
    *item = end->flow;
    item->ns = ns;
    item->start_ns = end->flow.ns;
    item->word = end->flow.label;
    item->detail = end->detail;
    item->label = end->label->index & ((1U << ITEM_LABEL_BITS) - 1);
    item->marks = end->marks & 0xffU;
}

static bool put_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    put_end(context, from, to->flow.ns);
    put_end(context, to, to->flow.ns);
    return true;
}

static void take_end(const struct trace *trace, struct arrow_end *end, const struct item *item)
{
    end->flow = (struct item){.ns = item->start_ns,
                              .track = item->track,
                              .label = item->word & ((1U << ITEM_LABEL_BITS) - 1),
                              .type = item->type};
    end->label = end->anchor = trace_label(trace, item);
    end->detail = item->detail;
    end->marks = item->marks;
    end->anchor_ns = end->anchor_end_ns = item->start_ns;
    end->is_chosen = trace_chooses(trace, item->track, end->label);
}

static void play(void *context, const struct item_sink *sink)
{
    const struct item_order *order = context;
    struct arrow_end from = {.stop = 0};
    struct arrow_end to = {.stop = 1};
    for (const struct item *item = sorter_next(order->items); item != NULL;
         item = sorter_next(order->items)) {
        if (item->type == ITEM_FLOW_BEGIN) {
            take_end(order->trace, &from, item);
        } else if (item->type == ITEM_FLOW_END) {
            take_end(order->trace, &to, item);
            sink->put_arrow(sink->context, &from, &to);
        } else {
            sink_put(sink, item, NULL);
        }
    }
    sink->finish(sink->context);
}

struct item_sink item_order_new(struct trace *trace, struct item_source *source)
{
    struct item_order *order = heap_alloc(trace->heap, 1, sizeof *order);
    *order = (struct item_order){trace, sorter_new(trace->scratch, sizeof(struct item), BUDGET)};
    *source = (struct item_source){play, order};
    return (struct item_sink){put, put_arrow, sink_of_nothing().finish, order};
}
