#include "import/arrows.h"

#include <inttypes.h>

struct open_flow {
    struct anchor last;
    uint64_t gaps; // before `last`; a later one may hide the flow's end, and its id's reuse
};

void arrows_init(struct importer *importer)
{
    map_init(&importer->named_flows, importer->heap);
    map_init(&importer->priority_chains, importer->heap);
    pool_init(&importer->flow_pool, importer->heap, sizeof(struct open_flow));
}

void extend_flow(struct importer *importer, const struct ktrace_event *event, struct map *flows,
                 uint64_t id, enum flow_part part, struct anchor anchor, struct label *label)
{
    struct open_flow *flow = map_get(flows, id);
    if (flow != NULL && part != FLOW_STARTS && flow->gaps == importer->gaps)
        draw_arrow(importer, &flow->last, &anchor, label);
    if (part == FLOW_ENDS) {
        if (flow != NULL)
            pool_give(&importer->flow_pool, map_remove(flows, id));
        return;
    }
    if (flow == NULL && flows->count == MAX_OPEN_FLOWS) {
        diagnostics_add(importer->diagnostics, DIAG_FLOW_LIMIT, event->offset,
                    "more than %d flows are open at byte %" PRIu64 "; further ones get no arrows",
                    MAX_OPEN_FLOWS, event->offset);
        return;
    }
    if (flow == NULL) {
        flow = pool_take(&importer->flow_pool);
        map_put(flows, id, flow);
    }
    *flow = (struct open_flow){anchor, importer->gaps};
}
