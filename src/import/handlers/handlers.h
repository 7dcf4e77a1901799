// The handlers that the event table names, and the trackers that they tell what happened. Each
// must see that its record is accounted for, which any slice_ function that takes it does.
#ifndef IMPORT_HANDLERS_HANDLERS_H
#define IMPORT_HANDLERS_HANDLERS_H

#include "import/trackers/flow_tracker.h"
#include "import/trackers/track_resolver.h"

// Each part calls only those above it.
struct importer {
    struct import_context context;
    struct label_table labels;
    struct slice_tracker slices;
    struct flow_tracker flows;
    struct wakeup_tracker *wakeups;
    struct thread_tracker threads;
    struct sched_tracker sched;
    struct run_finder finder;
    struct track_resolver resolver;
    struct futex_tracker *futexes;
    struct channel_tracker *channels;
    struct call_tracker *calls; // a part of the channel tracker

    const struct ktrace_timing *timing;
    bool has_origin;
    uint64_t origin; // the times of the first event and, once it is known, the last
    uint64_t end;
};

static ALWAYS_INLINE struct stamp stamp_of(const struct ktrace_event *event)
{
    return (struct stamp){event->ticks, event->offset, event->kind};
}

typedef void handler(struct importer *importer, const struct ktrace_event *event);

// Several rows can name one handler.
// NOLINTBEGIN(readability-redundant-declaration)
#define KTRACE_EVENT(name, number, shape, group, function, ...) handler on_##function;
#include "ktrace/records/event_table.h"
#undef KTRACE_EVENT
// NOLINTEND(readability-redundant-declaration)

#endif
