// Stands between a replay's filter and the writer. Perfetto binds a flow event by its place among
// the events of its tick, but whether it is kept shows only at the arrow's other end. So this holds
// all items until the replay is over, and then passes on, in their order, all but the flow items
// that no kept arrow touches. A flow that has lost a stop ends before it, and begins again after.
#ifndef STAGES_FLOW_ORDER_H
#define STAGES_FLOW_ORDER_H

#include "model/trace.h"

struct item_sink flow_order_new(const struct trace *trace, struct item_sink next);

#endif
