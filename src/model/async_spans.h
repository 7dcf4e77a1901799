// Pairs the begins and ends of async spans as Perfetto does: by process, name and id.
#ifndef MODEL_ASYNC_SPANS_H
#define MODEL_ASYNC_SPANS_H

#include "base/pool.h"
#include "model/trace.h"

struct async_spans {
    const struct trace *trace;
    struct map open;
    struct open_span *oldest, *newest;
    struct pool pool;
    uint32_t count;
};

void async_spans_init(struct async_spans *spans, const struct trace *trace);

// Passes an async event on, with its `id` turned into what item.h says. Returns false, and passes
// nothing on, for an end with no begin.
bool async_spans_put(struct async_spans *spans, const struct item_sink *sink, struct item item,
                     uint64_t pid, const struct item_form *form);

// Ends the oldest that is still open, at the trace's end. Returns false if there is none, or else
// its begin.
bool async_spans_end_next(struct async_spans *spans, const struct item_sink *sink,
                          struct item *begin);

#endif
