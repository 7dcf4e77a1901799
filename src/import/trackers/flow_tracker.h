// Draws arrows between instants. An arrow is written only when both its ends are known, so none
// dangles, and each has an id of its own.
#ifndef IMPORT_TRACKERS_FLOW_TRACKER_H
#define IMPORT_TRACKERS_FLOW_TRACKER_H

#include "base/pool.h"
#include "import/common/emitter.h"

// The kernel numbers each of these by itself.
enum flow_family {
    FLOWS_NAMED,
    FLOWS_OF_PRIORITY,
    FLOW_FAMILIES,
};

enum flow_part {
    FLOW_STARTS,
    FLOW_GOES_ON,
    FLOW_ENDS,
};

struct flow_stop {
    struct anchor anchor;
    struct label *label;
    uint64_t number; // for a caller that writes the flow's events itself
};

struct flow_tracker {
    const struct import_context *context;
    struct emitter *emitter;
    uint64_t last_id;
    struct map open[FLOW_FAMILIES];
    struct pool pool;
};

void flow_tracker_init(struct flow_tracker *flows, const struct import_context *context,
                       struct emitter *emitter);

// Adds a stop to the kernel's flow with this id. Returns whether an arrow leads to it, from
// `before`.
bool flow_link(struct flow_tracker *flows, uint64_t offset, enum flow_family family, uint64_t id,
               enum flow_part part, struct flow_stop stop, struct flow_stop *before);

// The same for an anchor that was just written, and draws that arrow.
void flow_extend(struct flow_tracker *flows, uint64_t offset, enum flow_family family, uint64_t id,
                 enum flow_part part, struct anchor anchor, struct label *label);

// Each end must be an instant whose place is reserved, or the one written last on its thread.
static ALWAYS_INLINE void flow_draw_arrow(struct flow_tracker *flows, struct anchor *from,
                                          struct anchor *to, struct arrow_meaning meaning)
{
    // On one thread, Perfetto would tie both ends of so short an arrow to the same instant.
    const uint64_t shortest = from->thread.tid == to->thread.tid ? flows->context->nanosecond : 0;
    if (from->ticks + shortest > to->ticks)
        return;
    emit_arrow(flows->emitter, from, to, meaning, ++flows->last_id);
}

#endif
