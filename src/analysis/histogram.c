#include "analysis/histogram.h"

#include "base/bytes.h"

static const uint64_t first_ends[BUCKETS_PER_DECADE] = {1000, 2000, 5000};

size_t histogram_bucket_of(uint64_t ns)
{
    size_t bucket = 0;
    for (; ns >= first_ends[2]; ns /= 10)
        bucket += BUCKETS_PER_DECADE;
    bucket += (size_t)(ns >= first_ends[0]) + (ns >= first_ends[1]);
    return min_size(bucket, HISTOGRAM_BUCKETS - 1);
}

uint64_t histogram_bucket_end(size_t bucket)
{
    uint64_t ns = first_ends[bucket % BUCKETS_PER_DECADE];
    for (size_t i = 0; i < bucket / BUCKETS_PER_DECADE; i++)
        ns *= 10;
    return ns;
}

struct bucket_range histogram_used_buckets(const struct histogram *histogram)
{
    struct bucket_range range = {0, HISTOGRAM_BUCKETS};
    while (range.end > 0 && histogram->counts[range.end - 1] == 0)
        range.end--;
    while (range.first < range.end && histogram->counts[range.first] == 0)
        range.first++;
    return range;
}
