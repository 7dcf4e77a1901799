#include "analysis/stats/latency.h"

static const uint64_t first_ends[LATENCY_BUCKETS_PER_DECADE] = {1000, 2000, 5000};

void latency_add(struct latency *latency, struct scratch *scratch, uint32_t track, uint64_t ns)
{
    durations_add(&latency->all, scratch, ns);
    durations_add(&latency->by_track[track], scratch, ns);
    size_t bucket = 0;
    for (; ns >= first_ends[2]; ns /= 10)
        bucket += LATENCY_BUCKETS_PER_DECADE;
    bucket += (size_t)(ns >= first_ends[0]) + (ns >= first_ends[1]);
    latency->buckets[min_size(bucket, LATENCY_BUCKETS - 1)]++;
}

uint64_t latency_bucket_end(size_t bucket)
{
    uint64_t ns = first_ends[bucket % LATENCY_BUCKETS_PER_DECADE];
    for (size_t i = 0; i < bucket / LATENCY_BUCKETS_PER_DECADE; i++)
        ns *= 10;
    return ns;
}

struct bucket_range latency_used_buckets(const struct latency *latency)
{
    struct bucket_range range = {0, LATENCY_BUCKETS};
    while (range.end > 0 && latency->buckets[range.end - 1] == 0)
        range.end--;
    while (range.first < range.end && latency->buckets[range.first] == 0)
        range.first++;
    return range;
}
