#include "model/filter/filter.h"

#include "model/coverage.h"
#include "model/filter/schedule.h"
#include "model/filter/window.h"

struct filter {
    struct trace *trace;
    struct selection *selection;
    struct item_sink next;
    struct schedule_filter schedule;
    struct coverage coverage; // before the window
    // Perfetto nests what starts together in file order. A stream is not in time order, so there
    // all that lands on the window's start waits for the stream's end.
    struct held_items held;
    struct held_items closing; // the ends that land on the window's end, for the same reason
    bool has_restated;
};

static uint64_t key_of(const struct item *item, uint64_t start_ns)
{
    const uint64_t parts[] = {start_ns, join_words(item->track, item->label), item->offset_words};
    return hash_words(parts, COUNT_OF(parts), 0) >> 1;
}

static uint64_t key_of_series(const struct item *sample)
{
    return UINT64_C(1) << 63 | sample->series;
}

static void pass(struct filter *filter, const struct item *item, const struct item_form *form)
{
    const struct event_label *label = trace_label(filter->trace, item);
    if (label->role != ROLE_LOSS && item->type != ITEM_ABSORBED && !item_is_flow(item) &&
        (form != NULL || trace_chooses(filter->trace, item->track, label)))
        filter->selection->has_kept = true;
    sink_put(&filter->next, item, form);
}

static void pass_clipped(void *context, struct item *item, struct item_form *form)
{
    struct filter *filter = context;
    struct selection *selection = filter->selection;
    const bool is_end = item->type == ITEM_END || item->type == ITEM_ASYNC_END;
    const uint64_t end_ns = item->type == ITEM_SPAN ? item->end_ns : item->ns;
    if (form != NULL && end_ns > selection->to_ns) {
        *(is_end ? &form->source : &form->end_source) = SOURCE_NONE;
        form->added_marks |= (item->marks & MARK_NO_RECORD) != 0 ? MARK_UNFINISHED : 0;
    }
    // An async span has no other item in a question, so its end must tell of its start too.
    const bool starts_early = (is_end ? item->start_ns : item->ns) < selection->from_ns;
    if (item->type != ITEM_COUNTER && (end_ns > selection->to_ns || (starts_early && !is_end)))
        window_mark_clipped(item, form);
    else if (is_end && starts_early)
        item->marks |= MARK_CLIPPED;
    if (end_ns > selection->to_ns)
        item->marks &= (uint8_t)~MARK_NO_RECORD;
    if (is_end || item->type == ITEM_SPAN)
        item->end_ns = selection_clip(selection, item->end_ns);
    window_clip(selection, item, form);
    pass(filter, item, form);
}

static void pass_copy(struct filter *filter, struct item item, const struct item_form *form)
{
    struct item_form copy = form != NULL ? *form : (struct item_form){0};
    pass_clipped(filter, &item, form != NULL ? &copy : NULL);
}

static void restate(struct filter *filter)
{
    filter->has_restated = true;
    schedule_filter_open(&filter->schedule);
    held_release(&filter->held, pass_clipped, filter);
}

static void forget_loss(void *context, const struct loss_span *loss)
{
    struct filter *filter = context;
    held_remove(&filter->held, key_of(&loss->mark, loss->mark.ns));
}

// A loss that starts where the window ends takes nothing from it.
static void put_loss(struct filter *filter, const struct item *mark, const struct item_form *form)
{
    if (window_is_ahead(filter->selection, mark->ns)) {
        filter->schedule.last_loss_ns = max_u64(filter->schedule.last_loss_ns, mark->ns);
        held_add(&filter->held, key_of(mark, mark->ns), mark, form);
    } else if (mark->ns < filter->selection->to_ns) {
        pass_copy(filter, *mark, form);
    }
}

static void put_span(struct filter *filter, const struct item *item, const struct item_form *form)
{
    const struct selection *selection = filter->selection;
    const uint64_t end_ns = item->type == ITEM_SPAN ? item->end_ns : item->ns;
    if (!selection_keeps_span(selection, item->ns, end_ns))
        return;
    if (window_is_ahead(selection, item->ns))
        held_add(&filter->held, HELD_NO_KEY, item, form);
    else if (end_ns > selection->to_ns)
        pass_copy(filter, *item, form);
    else
        pass(filter, item, form);
}

static void put_begin(struct filter *filter, const struct item *item, const struct item_form *form)
{
    if (item->ns >= filter->selection->to_ns)
        return;
    if (window_is_ahead(filter->selection, item->ns))
        held_add(&filter->held, key_of(item, item->ns), item, form);
    else
        pass(filter, item, form);
}

static void put_end(struct filter *filter, const struct item *item, const struct item_form *form)
{
    const struct selection *selection = filter->selection;
    if (item->start_ns >= selection->to_ns)
        return;
    if (window_is_ahead(selection, item->ns) && !filter->has_restated)
        held_remove(&filter->held, key_of(item, item->start_ns));
    else if (item->ns > selection->to_ns && filter->trace->is_streamed)
        held_add(&filter->closing, HELD_NO_KEY, item, form);
    else if (item->start_ns < selection->from_ns || item->ns > selection->to_ns)
        pass_copy(filter, *item, form);
    else
        pass(filter, item, form);
}

static void put_sample(struct filter *filter, const struct item *item, const struct item_form *form)
{
    if (!window_is_ahead(filter->selection, item->ns)) {
        put_span(filter, item, form);
        return;
    }
    const struct held_item *last = held_find(&filter->held, key_of_series(item));
    if (last != NULL && last->item.ns > item->ns)
        return;
    held_remove(&filter->held, key_of_series(item));
    held_add(&filter->held, key_of_series(item), item, form);
}

static void put(void *context, const struct item *item, const struct item_form *form)
{
    struct filter *filter = context;
    const struct selection *selection = filter->selection;
    const struct event_label *label =
        item_is_scheduling(item) ? NULL : trace_label(filter->trace, item);
    if (selection->from_ns > selection->to_ns)
        return;
    if (!window_is_ahead(selection, item->ns)) {
        if (!filter->has_restated && !filter->trace->is_streamed)
            restate(filter);
    } else if (!filter->has_restated && item->type != ITEM_ABSORBED) {
        coverage_add(&filter->coverage, item, label);
    }
    if (label == NULL) {
        if (selection->keeps_scheduling)
            schedule_filter_put(&filter->schedule, item, form);
    } else if (label->role == ROLE_LOSS && item->type == ITEM_SPAN) {
        put_loss(filter, item, form);
    } else if (!label->is_kept || (form != NULL && !form->thread.is_chosen)) {
        return;
    } else if (item->type == ITEM_BEGIN || item->type == ITEM_ASYNC_BEGIN) {
        put_begin(filter, item, form);
    } else if (item->type == ITEM_END || item->type == ITEM_ASYNC_END) {
        put_end(filter, item, form);
    } else if (item->type == ITEM_COUNTER) {
        put_sample(filter, item, form);
    } else {
        put_span(filter, item, form);
    }
}

// Without its slice a flow event would bind to another. One that is still open may yet end on the
// window's start, and so be left out.
static bool keeps_arrow_end(const struct filter *filter, const struct arrow_end *end)
{
    const struct selection *selection = filter->selection;
    const bool keeps_anchor =
        end->anchor_end_ns != UINT64_MAX
            ? selection_keeps_span(selection, end->anchor_ns, end->anchor_end_ns)
            : end->anchor_ns < selection->to_ns && !window_is_ahead(selection, end->flow.ns);
    return keeps_anchor && end->anchor->is_kept &&
           trace_label(filter->trace, &end->flow)->is_kept &&
           selection_keeps_span(selection, end->flow.ns, end->flow.ns);
}

static bool put_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    struct filter *filter = context;
    if (!keeps_arrow_end(filter, from) || !keeps_arrow_end(filter, to))
        return false;
    if (from->form == NULL) {
        if (!filter->has_restated && !window_is_ahead(filter->selection, to->flow.ns))
            restate(filter);
        return filter->next.put_arrow(filter->next.context, from, to);
    }
    // Each end must stay after its instant, which may be held.
    if (!from->is_chosen || !to->is_chosen)
        return false;
    put_span(filter, &from->flow, from->form);
    put_span(filter, &to->flow, to->form);
    return true;
}

static void finish(void *context)
{
    struct filter *filter = context;
    const struct selection *selection = filter->selection;
    const uint64_t last_ns = filter->trace->extent.last_ns;
    if (!filter->has_restated && last_ns > selection->from_ns)
        restate(filter);
    held_release(&filter->closing, pass_clipped, filter);
    if (filter->has_restated && trace_kernel_span(filter->trace)->last_ns > selection->to_ns)
        schedule_filter_close(&filter->schedule);
    filter->next.finish(filter->next.context);
}

struct item_sink filter_new(struct trace *trace, struct item_sink next)
{
    struct filter *filter = heap_alloc(trace->heap, 1, sizeof *filter);
    filter->trace = trace;
    filter->selection = &trace->selection;
    filter->next = next;
    filter->coverage = (struct coverage){.trace = trace, .on_end = forget_loss, .context = filter};
    schedule_filter_init(&filter->schedule, trace, &filter->next);
    held_init(&filter->held, trace->heap);
    held_init(&filter->closing, trace->heap);
    return (struct item_sink){put, put_arrow, finish, filter};
}
