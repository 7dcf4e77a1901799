#include "stages/flow_order.h"

#include "base/sorter.h"

enum {
    BUDGET = 1 << 20,
    ARROW_IN = 1 << 0,
    ARROW_OUT = 1 << 1,
};

struct flow_order {
    struct sorter *entries;
    struct item_sink next;
};

// Its arguments follow it. An arrow's end is only a header, with its side as its spare, and comes
// just before the item of its order.
struct entry {
    struct sorter_header header;
    struct item item;
    struct item_form form;
};

static void put(void *context, const struct item *item, const struct item_form *form)
{
    const struct flow_order *order = context;
    const size_t size = sizeof(struct entry) + form->args.size * sizeof(uint64_t);
    struct entry *entry = sorter_add(order->entries, size);
    entry->header = (struct sorter_header){2 * form->order + 1, (uint32_t)size, 0};
    entry->item = *item;
    entry->form = *form;
    uint64_t *words = (uint64_t *)(entry + 1);
    for (size_t i = 0; i < form->args.size; i++)
        words[i] = form->args.words[i];
}

static void put_side(const struct flow_order *order, const struct arrow_end *end, uint32_t side)
{
    const struct sorter_header header = {2 * end->order, sizeof header, side};
    *(struct sorter_header *)sorter_add(order->entries, sizeof header) = header;
}

static bool put_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    if (!from->is_chosen || !to->is_chosen)
        return false;
    put_side(context, from, ARROW_OUT);
    put_side(context, to, ARROW_IN);
    return true;
}

static void finish(void *context)
{
    static const uint8_t types[] = {[ARROW_IN] = FXT_FLOW_END,
                                    [ARROW_OUT] = FXT_FLOW_BEGIN,
                                    [ARROW_IN | ARROW_OUT] = FXT_FLOW_STEP};
    const struct flow_order *order = context;
    uint32_t sides = 0;
    const struct sorter_header *header = NULL;
    while ((header = sorter_next(order->entries)) != NULL) {
        if (header->spare != 0) {
            sides |= header->spare;
            continue;
        }
        const struct entry *entry = (const struct entry *)header;
        const bool is_flow = item_is_flow(&entry->item);
        struct item_form form = entry->form;
        form.args.words = (const uint64_t *)(entry + 1);
        form.subtype = is_flow ? types[sides] : form.subtype;
        if (!is_flow || sides != 0)
            sink_put(&order->next, &entry->item, &form);
        sides = is_flow ? 0 : sides;
    }
    order->next.finish(order->next.context);
}

struct item_sink flow_order_new(const struct trace *trace, struct item_sink next)
{
    struct flow_order *order = heap_alloc(trace->heap, 1, sizeof *order);
    *order = (struct flow_order){sorter_new(trace->scratch, 0, BUDGET), next};
    return (struct item_sink){put, put_arrow, finish, order};
}
