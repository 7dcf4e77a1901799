// The window's edges, as both halves of the filter use them.
#ifndef MODEL_FILTER_WINDOW_H
#define MODEL_FILTER_WINDOW_H

#include "model/trace.h"

// Whether what happens then only sets the scene for the window.
static inline bool window_is_ahead(const struct selection *selection, uint64_t ns)
{
    return ns <= selection->from_ns && selection->from_ns > 0;
}

// Moves an item, and its form if it has one, into the window.
static inline void window_clip(struct selection *selection, struct item *item,
                               struct item_form *form)
{
    item->ns = selection_clip(selection, item->ns);
    if (form == NULL)
        return;
    const struct tick_window ticks = selection_ticks(selection, form->ticks_per_second);
    form->ticks = min_u64(max_u64(form->ticks, ticks.from), ticks.to);
    if (item->type == ITEM_SPAN && form->subtype == FXT_COMPLETE)
        form->extra = min_u64(max_u64(form->extra, ticks.from), ticks.to);
}

static inline void window_mark_clipped(struct item *item, struct item_form *form)
{
    if (form != NULL && (item->marks & MARK_CLIPPED) == 0)
        form->added_marks |= MARK_CLIPPED;
    item->marks |= MARK_CLIPPED;
}

#endif
