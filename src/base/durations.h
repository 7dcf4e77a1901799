// A set of durations, for their exact percentiles. All but the latest are kept in scratch space.
#ifndef BASE_DURATIONS_H
#define BASE_DURATIONS_H

#include "base/spool.h"

// Starts as all zeros.
struct durations {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    struct spool short_ones; // uint32_t, and not 0
    struct spool long_ones;  // uint64_t
};

void durations_add(struct durations *set, struct scratch *scratch, uint64_t ns);

// Calls `take` for each that is not 0.
void durations_each(const struct durations *set, void (*take)(void *context, uint64_t ns),
                    void *context);

// The least that `percent` of them do not exceed.
uint64_t durations_percentile(const struct durations *set, uint64_t percent);

#endif
