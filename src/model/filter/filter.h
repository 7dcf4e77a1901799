// The one filter, for cuts and questions alike. It passes on what the selection keeps, as a whole
// trace: slices and runs are clipped at the window's edges, and no arrow dangles. At the window's
// start it restates what is under way: slices, runs, waits for a CPU, counters and losses.
//
// It holds only what is under way before the window, so it can follow a producer of any length.
// --process and --thread act only on items that have a form, as a question needs the others too.
#ifndef MODEL_FILTER_FILTER_H
#define MODEL_FILTER_FILTER_H

#include "model/trace.h"

// The window must be placed before the first item.
struct item_sink filter_new(struct trace *trace, struct item_sink next);

#endif
