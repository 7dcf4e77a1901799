// A set of durations, for their percentiles.
#ifndef BASE_DURATIONS_H
#define BASE_DURATIONS_H

#include "base/heap.h"

#include <stdint.h>

// Starts as all zeros.
struct durations {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    uint32_t *short_ones; // neither 0 nor over 4 s
    size_t short_count, short_capacity;
    uint64_t *long_ones;
    size_t long_count, long_capacity;
};

void durations_add(struct durations *set, struct heap *heap, uint64_t ns);

// The least that `percent` of them do not exceed.
uint64_t durations_percentile(const struct durations *set, uint64_t percent);

#endif
