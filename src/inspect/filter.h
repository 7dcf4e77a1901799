// --groups, --process, --from and --to for input that no converter filters. It remembers the
// categories that it was asked about, to say what the trace has when an option matches nothing.
#ifndef INSPECT_FILTER_H
#define INSPECT_FILTER_H

#include "base/bytes.h"
#include "base/options.h"
#include "inspect/findings.h"
#include "inspect/roster.h"

// Context switches and wakeups have no category of their own.
#define SCHEDULING_CATEGORY "kernel:sched"

struct filter {
    const struct options *options;
    struct roster *roster;
    struct list categories;
    uint64_t from_ns; // the window, on the trace's own clock
    uint64_t to_ns;
};

void filter_init(struct filter *filter, const struct options *options, struct roster *roster);

// Places the window, which is counted from the first event.
void filter_set_origin(struct filter *filter, uint64_t first_ns);

bool filter_keeps_category(struct filter *filter, struct name *category);
bool filter_keeps_process(const struct filter *filter, struct process *process);

// A span that only touches the window is outside it, unless it is an instant.
static inline bool filter_keeps_span(const struct filter *filter, uint64_t start, uint64_t end)
{
    if (start >= end)
        return start >= filter->from_ns && start <= filter->to_ns;
    return end > filter->from_ns && start < filter->to_ns;
}

static inline uint64_t filter_clip(const struct filter *filter, uint64_t ns)
{
    return min_u64(max_u64(ns, filter->from_ns), filter->to_ns);
}

// Warns of each group or process that the trace lacks, and of a window past its end.
void filter_report_misses(const struct filter *filter, uint64_t duration_ns,
                          struct findings *findings);

#endif
