#include "model/async_spans.h"

struct open_span {
    struct open_span *older, *newer;
    struct open_span *around; // with the same key
    struct item begin;
    struct item_form form;
    bool has_form;
};

void async_spans_init(struct async_spans *spans, const struct trace *trace)
{
    *spans = (struct async_spans){.trace = trace};
    map_init(&spans->open, trace->heap);
    pool_init(&spans->pool, trace->heap, sizeof(struct open_span));
}

static void open_span(struct async_spans *spans, uint64_t key, const struct item *begin,
                      const struct item_form *form)
{
    struct open_span *span = pool_take(&spans->pool);
    *span = (struct open_span){.older = spans->newest,
                               .around = map_get(&spans->open, key),
                               .begin = *begin,
                               .has_form = form != NULL};
    if (form != NULL)
        span->form = *form;
    *(span->older != NULL ? &span->older->newer : &spans->oldest) = span;
    map_put(&spans->open, key, spans->newest = span);
}

static void close_span(struct async_spans *spans, const struct item_sink *sink,
                       struct open_span *span, const struct item *end, const struct item_form *form)
{
    struct item whole = span->begin;
    whole.type = ITEM_ASYNC_END;
    whole.start_ns = span->begin.ns;
    whole.ns = max_u64(end->ns, span->begin.ns);
    whole.marks |= end->marks;
    sink_put(sink, &whole, form);
    *(span->older != NULL ? &span->older->newer : &spans->oldest) = span->newer;
    *(span->newer != NULL ? &span->newer->older : &spans->newest) = span->older;
    pool_give(&spans->pool, span);
}

bool async_spans_put(struct async_spans *spans, const struct item_sink *sink, struct item item,
                     uint64_t pid, const struct item_form *form)
{
    const uint64_t parts[] = {item.id, pid, trace_label(spans->trace, &item)->name->number};
    const uint64_t key = hash_words(parts, COUNT_OF(parts), (uintptr_t)spans);
    item.end_ns = item.ns;
    if (item.type != ITEM_ASYNC_END) {
        // Several can start together on one track, and a filter must tell them apart.
        item.offset_words = item.offset_words != 0 ? item.offset_words : ++spans->count;
        if (item.type == ITEM_ASYNC_BEGIN)
            open_span(spans, key, &item, form);
        sink_put(sink, &item, form);
        return true;
    }
    struct open_span *span = map_remove(&spans->open, key);
    if (span == NULL)
        return false;
    if (span->around != NULL)
        map_put(&spans->open, key, span->around);
    struct item_form on_its_thread = form != NULL ? *form : span->form;
    on_its_thread.thread = span->form.thread;
    close_span(spans, sink, span, &item, form != NULL ? &on_its_thread : NULL);
    return true;
}

bool async_spans_end_next(struct async_spans *spans, const struct item_sink *sink,
                          struct item *begin)
{
    struct open_span *span = spans->oldest;
    if (span == NULL)
        return false;
    *begin = span->begin;
    struct item_form form = span->form;
    form.ticks = UINT64_MAX;
    form.subtype = FXT_ASYNC_END;
    form.args = (struct fxt_args){0};
    form.source = SOURCE_NONE;
    form.order = ITEM_LAST_ORDER;
    const struct item end = {.ns = spans->trace->extent.last_ns,
                             .marks = MARK_UNFINISHED | MARK_NO_RECORD};
    close_span(spans, sink, span, &end, span->has_form ? &form : NULL);
    return true;
}
