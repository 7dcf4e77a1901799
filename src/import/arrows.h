// Draws arrows between instants. An arrow is written only when both its ends are known,
// so none dangles, and each has an id of its own.
#ifndef IMPORT_ARROWS_H
#define IMPORT_ARROWS_H

#include "import/slices.h"

enum {
    MAX_OPEN_FLOWS = 65536
};

enum flow_part {
    FLOW_STARTS,
    FLOW_GOES_ON,
    FLOW_ENDS,
};

void arrows_init(struct importer *importer);

// `to` must be the instant that was written last on its thread.
static inline void draw_arrow(struct importer *importer, struct anchor *from, struct anchor *to,
                              struct label *label)
{
    if (from->ticks > to->ticks)
        return;
    const uint64_t id = join_words(importer->options->provider_id, 0) + ++importer->flow_count;
    write_on(importer, &from->thread, FXT_FLOW_BEGIN, from->ticks, label, NO_ARGS, id);
    write_on(importer, &to->thread, FXT_FLOW_END, to->ticks, label, NO_ARGS, id);
}

// Adds an anchor that was just written to the flow with this id, among `flows`.
void extend_flow(struct importer *importer, const struct ktrace_event *event, struct map *flows,
                 uint64_t id, enum flow_part part, struct anchor anchor, struct label *label);

#endif
