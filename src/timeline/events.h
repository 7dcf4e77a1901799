// The events and scheduling records of FXT, in time order, as items that are not paired yet. If
// they are to be written again, each keeps its form.
#ifndef TIMELINE_EVENTS_H
#define TIMELINE_EVENTS_H

#include "base/sorter.h"
#include "model/trace.h"

// What a form needs beyond its item and the task table.
struct kept_form {
    uint64_t ticks;
    uint64_t extra; // of a switch: its two tracks, idle or not, the outgoing in the high half
    uint64_t ticks_per_second;
    union {
        struct fxt_label *label;
        int32_t weights[2]; // the outgoing thread's first
    };
};

struct kept_details {
    uint8_t subtype;
    uint8_t source;
    uint8_t arg_count;
    uint8_t has_weights; // a bit for each
};

struct events {
    struct trace *trace;
    struct sorter *sorter;
    bool keeps_forms;
    uint64_t played;
};

void events_init(struct events *events, struct trace *trace, bool keeps_forms);

static inline void events_add(struct events *events, const struct item *item)
{
    *(struct item *)sorter_add(events->sorter, sizeof *item) = *item;
}

void events_add_with_form(struct events *events, const struct item *item,
                          const struct kept_form *form, struct kept_details details,
                          struct fxt_args args);

// Before each reading. With forms there can be several.
void events_start(struct events *events);

const struct item *events_next_with_form(struct events *events, struct item_form *form);

// NULL after the last. `form` is filled if it is not NULL.
static inline const struct item *events_next(struct events *events, struct item_form *form)
{
    return events->keeps_forms ? events_next_with_form(events, form) : sorter_next(events->sorter);
}

#endif
