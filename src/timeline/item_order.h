// Puts the importer's items in time order for a question. They are paired and sound already, so
// they need no replay.
#ifndef TIMELINE_ITEM_ORDER_H
#define TIMELINE_ITEM_ORDER_H

#include "model/trace.h"

// `source` can be played once, when the sink has been finished.
struct item_sink item_order_new(struct trace *trace, struct item_source *source);

#endif
