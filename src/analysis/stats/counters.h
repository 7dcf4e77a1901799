// The range and the last value of each counter. A counter event has one series for each argument.
#ifndef ANALYSIS_STATS_COUNTERS_H
#define ANALYSIS_STATS_COUNTERS_H

#include "timeline/timeline.h"

struct counter_stats {
    const struct event_label *label;
    const struct interned *argument;
    const struct trace_process *process;
    uint64_t id;
    uint64_t samples;
    double min;
    double max;
    double last;
};

// Set the first two, and leave the rest zero.
struct counters {
    struct timeline *timeline;
    struct scratch *scratch;
    struct sorter *samples; // kept until the window is known
    struct map series;
};

// For a record that the timeline has just been given.
void counters_add(struct counters *counters, const struct fxt_record *record);

// Lists those that have a sample which the filters keep, by their first.
void counters_collect(struct counters *counters, struct list *rows);

#endif
