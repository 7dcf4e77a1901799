#include "import/trackers/flow_tracker.h"

#include <inttypes.h>

enum {
    MAX_OPEN_FLOWS = 131072
};

struct open_flow {
    struct flow_stop last;
    uint64_t gaps; // before `last`; a later one may hide the flow's end, and its id's reuse
};

void flow_tracker_init(struct flow_tracker *flows, const struct import_context *context,
                       struct emitter *emitter)
{
    flows->context = context;
    flows->emitter = emitter;
    // Perfetto has one set of ids for all the providers in a file.
    flows->last_id = join_words(context->options->provider_id, 0);
    for (size_t family = 0; family < FLOW_FAMILIES; family++)
        map_init(&flows->open[family], context->heap);
    pool_init(&flows->pool, context->heap, sizeof(struct open_flow));
}

bool flow_link(struct flow_tracker *flows, uint64_t offset, enum flow_family family, uint64_t id,
               enum flow_part part, struct flow_stop stop, struct flow_stop *before)
{
    struct map *open = &flows->open[family];
    struct open_flow *flow = part == FLOW_ENDS ? map_remove(open, id) : map_get(open, id);
    const bool is_linked =
        flow != NULL && part != FLOW_STARTS && flow->gaps == flows->context->gaps;
    if (is_linked)
        *before = flow->last;
    if (part == FLOW_ENDS) {
        if (flow != NULL)
            pool_give(&flows->pool, flow);
        return is_linked;
    }
    if (flow == NULL && open->count == MAX_OPEN_FLOWS) {
        diagnostics_add(flows->context->diagnostics, DIAG_FLOW_LIMIT, offset,
                        "more than %d flows are open at byte %" PRIu64
                        "; further ones get no arrows",
                        MAX_OPEN_FLOWS, offset);
        return false;
    }
    if (flow == NULL) {
        flow = pool_take(&flows->pool);
        map_put(open, id, flow);
    }
    *flow = (struct open_flow){stop, flows->context->gaps};
    return is_linked;
}

void flow_extend(struct flow_tracker *flows, uint64_t offset, enum flow_family family, uint64_t id,
                 enum flow_part part, struct anchor anchor, struct label *label)
{
    struct flow_stop before;
    if (flow_link(flows, offset, family, id, part, (struct flow_stop){anchor, label, 0}, &before))
        flow_draw_arrow(flows, &before.anchor, &anchor,
                        (struct arrow_meaning){label, before.label, label, 0, false});
}
