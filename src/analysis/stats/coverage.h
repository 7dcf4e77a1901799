// What a CPU's load needs beyond its runs: its interrupts while it was idle, and the time for which
// its records are missing.
#ifndef ANALYSIS_STATS_COVERAGE_H
#define ANALYSIS_STATS_COVERAGE_H

#include "analysis/stats/stats.h"

// Set the first three, and leave the rest zero.
struct coverage {
    const struct timeline *timeline;
    const struct thread_stats *threads; // by track
    const struct map *cpus;             // struct cpu_stats, by number
    uint64_t lost_ns;                   // on all CPUs
    uint64_t lost_since;
    bool is_in_loss;
};

// For each event, in time order.
void coverage_add(struct coverage *coverage, const struct timeline_event *event);
void coverage_finish(struct coverage *coverage, const struct list *cpus);

#endif
