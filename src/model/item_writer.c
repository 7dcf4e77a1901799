#include "model/item_writer.h"

struct item_writer {
    const struct trace *trace;
    struct fxt_writer *fxt;
    struct cut_counts *counts;
    bool writes_wakeups;
};

static void put(void *context, const struct item *item, const struct item_form *form)
{
    const struct item_writer *writer = context;
    if (item->type == ITEM_WAKEUP ? !writer->writes_wakeups : (item->marks & MARK_NO_RECORD) != 0)
        return;
    writer->counts->kept[form->source]++;
    writer->counts->kept[form->end_source]++;
    if (item->type == ITEM_ABSORBED)
        return;
    writer->counts->has_full_mark |=
        item->type == ITEM_SPAN && trace_label(writer->trace, item)->loss == LOSS_BUFFER_FULL;
    struct fxt_arg added[2];
    struct fxt_any_record record = {.ticks = form->ticks,
                                    .subtype = form->subtype,
                                    .thread = form->thread.fxt,
                                    .args = form->args,
                                    .added_args = added};
    if ((form->added_marks & MARK_UNFINISHED) != 0)
        added[record.added_count++] = fxt_bool_arg(KEY_UNFINISHED, true);
    if ((form->added_marks & MARK_CLIPPED) != 0)
        added[record.added_count++] = fxt_bool_arg(KEY_CLIPPED, true);
    fxt_use_rate(writer->fxt, form->ticks_per_second);
    if (item_is_scheduling(item))
        fxt_write_any_scheduling(writer->fxt, &record, form->other.fxt, item->cpu, item->state);
    else
        fxt_write_any_event(writer->fxt, &record, form->label, form->extra);
}

struct item_sink item_writer_new(const struct trace *trace, struct fxt_writer *writer,
                                 struct cut_counts *counts)
{
    struct item_writer *own = heap_alloc(trace->heap, 1, sizeof *own);
    *own = (struct item_writer){trace, writer, counts, !trace->selection.options->omits_wakeups};
    const struct item_sink nothing = sink_of_nothing();
    return (struct item_sink){put, nothing.put_arrow, nothing.finish, own};
}
