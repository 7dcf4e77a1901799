// The times from each wake to the next run: for each thread, for all, and as a histogram.
#ifndef ANALYSIS_STATS_LATENCY_H
#define ANALYSIS_STATS_LATENCY_H

#include "base/durations.h"

// The buckets end at 1, 2 and 5 us, then at ten times those, and so on past any time.
enum {
    LATENCY_BUCKETS_PER_DECADE = 3,
    LATENCY_BUCKETS = 49,
};

// Starts as all zeros, but for `by_track`.
struct latency {
    struct durations all;
    struct durations *by_track;
    uint64_t buckets[LATENCY_BUCKETS];
};

void latency_add(struct latency *latency, struct scratch *scratch, uint32_t track, uint64_t ns);
uint64_t latency_bucket_end(size_t bucket);

// From the first bucket that has any, to behind the last.
struct bucket_range {
    size_t first;
    size_t end;
};

struct bucket_range latency_used_buckets(const struct latency *latency);

#endif
