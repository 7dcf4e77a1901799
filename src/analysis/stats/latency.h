// The times from each wake to the next run: for each thread, for all, and as a histogram.
#ifndef ANALYSIS_STATS_LATENCY_H
#define ANALYSIS_STATS_LATENCY_H

#include "analysis/histogram.h"
#include "base/durations.h"

// Starts as all zeros, but for `by_track`.
struct latency {
    struct durations all;
    struct durations *by_track;
    struct histogram histogram;
};

static inline void latency_add(struct latency *latency, struct scratch *scratch, uint32_t track,
                               uint64_t ns)
{
    durations_add(&latency->all, scratch, ns);
    durations_add(&latency->by_track[track], scratch, ns);
    histogram_add(&latency->histogram, ns);
}

#endif
