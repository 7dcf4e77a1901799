// The range and the last value of each series of a counter.
#ifndef ANALYSIS_STATS_COUNTERS_H
#define ANALYSIS_STATS_COUNTERS_H

#include "model/trace.h"

#include <math.h>

// Starts as all zeros.
struct counter_stats {
    const struct counter_series *series;
    uint64_t samples;
    double min;
    double max;
    double last;
};

// `all` is by series. One enters `rows` with its first finite sample.
static inline void counters_add(struct counter_stats *all, struct list *rows,
                                const struct trace *trace, const struct item *sample)
{
    struct counter_stats *row = &all[sample->series];
    if (!isfinite(sample->value) || !selection_keeps_thread(trace_thread(trace, sample->track)))
        return;
    if (row->samples++ == 0) {
        list_add(rows, trace->heap, row);
        row->series = trace->series.items[sample->series];
        row->min = row->max = sample->value;
    }
    row->min = sample->value < row->min ? sample->value : row->min;
    row->max = sample->value > row->max ? sample->value : row->max;
    row->last = sample->value;
}

#endif
