// Counts of times, in buckets that end at 1, 2 and 5 us, then at ten times those, and so on past
// any time.
#ifndef ANALYSIS_HISTOGRAM_H
#define ANALYSIS_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

enum {
    BUCKETS_PER_DECADE = 3,
    HISTOGRAM_BUCKETS = 49,
};

// Starts as all zeros.
struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
};

size_t histogram_bucket_of(uint64_t ns);
uint64_t histogram_bucket_end(size_t bucket);

static inline void histogram_add(struct histogram *histogram, uint64_t ns)
{
    histogram->counts[histogram_bucket_of(ns)]++;
}

// From the first bucket that has any, to after the last.
struct bucket_range {
    size_t first;
    size_t end;
};

struct bucket_range histogram_used_buckets(const struct histogram *histogram);

#endif
