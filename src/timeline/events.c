#include "timeline/events.h"

#include <assert.h>

enum {
    BUDGET = 2 << 20
};

// Its arguments follow it.
struct stored_event {
    struct sorter_header header; // whose spare holds the details
    struct item item;
    struct kept_form form;
};

static_assert(sizeof(struct kept_details) == sizeof(uint32_t), "the details fit the header");

void events_init(struct events *events, struct trace *trace, bool keeps_forms)
{
    struct sorter *sorter =
        sorter_new(trace->scratch, keeps_forms ? 0 : sizeof(struct item), BUDGET);
    *events = (struct events){trace, sorter, keeps_forms, 0};
}

void events_add_with_form(struct events *events, const struct item *item,
                          const struct kept_form *form, struct kept_details details,
                          struct fxt_args args)
{
    const size_t size = sizeof(struct stored_event) + args.size * sizeof *args.words;
    struct stored_event *stored = sorter_add(events->sorter, size);
    stored->header.key = item->ns;
    stored->header.size = (uint32_t)size;
    details.arg_count = args.count;
    memcpy(&stored->header.spare, &details, sizeof details);
    stored->item = *item;
    stored->form = *form;
    uint64_t *words = (uint64_t *)(stored + 1);
    for (size_t i = 0; i < args.size; i++)
        words[i] = args.words[i];
}

void events_start(struct events *events)
{
    events->played = 0;
    if (events->keeps_forms)
        sorter_rewind(events->sorter);
}

static struct item_thread thread_of(const struct trace *trace, uint32_t track)
{
    if (track == IDLE_TRACK)
        return (struct item_thread){.is_chosen = false};
    const struct trace_thread *thread = trace_thread(trace, track);
    return (struct item_thread){{{thread->process->pid, thread->tid}, 0, false},
                                selection_keeps_thread(thread)};
}

const struct item *events_next_with_form(struct events *events, struct item_form *form)
{
    const struct stored_event *stored = sorter_next(events->sorter);
    if (stored == NULL || form == NULL)
        return stored != NULL ? &stored->item : NULL;
    const struct item *item = &stored->item;
    struct kept_details details;
    memcpy(&details, &stored->header.spare, sizeof details);
    const size_t size = (stored->header.size - sizeof *stored) / sizeof(uint64_t);
    form->ticks = stored->form.ticks;
    form->extra = stored->form.extra;
    form->ticks_per_second = stored->form.ticks_per_second;
    form->order = ++events->played;
    form->args =
        (struct fxt_args){(const uint64_t *)(stored + 1), (uint16_t)size, details.arg_count};
    form->subtype = details.subtype;
    form->source = details.source;
    form->added_marks = form->end_source = 0;
    if (item->type != ITEM_SWITCH) {
        form->label = stored->form.label;
        form->thread = thread_of(events->trace, item->track);
        form->other =
            thread_of(events->trace, item->type == ITEM_WAKEUP ? item->incoming : IDLE_TRACK);
        return item;
    }
    form->label = NULL;
    for (size_t side = 0; side < 2; side++) {
        struct item_thread *thread = side == 0 ? &form->thread : &form->other;
        *thread = thread_of(events->trace, (uint32_t)(form->extra >> (side == 0 ? 32 : 0)));
        thread->fxt.weight = stored->form.weights[side];
        thread->fxt.has_weight = (details.has_weights >> side & 1) != 0;
    }
    return item;
}
