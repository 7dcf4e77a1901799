// Judges a record by its timestamp: of this run, left over from an earlier one, or impossible.
//
// File order is nearly time order. A writer can be held up between reading the clock and taking
// its space, so single records lie early or late by up to a few hundred milliseconds.
// Only what lies within 4 KiB is looked at here; audit.h looks further.
#ifndef KTRACE_RECOVERY_TIMING_H
#define KTRACE_RECOVERY_TIMING_H

#include "ktrace/records/frame.h"

enum time_verdict {
    TIME_CURRENT,
    TIME_STALE,
    TIME_WILD,
};

struct ktrace_timing {
    // A time in [low, low + span) is current, and needs no judging.
    uint64_t low;
    uint64_t span;
    bool may_be_circular;
    bool has_started;
    uint64_t origin; // the time of the run's first event
    uint64_t now;    // the latest, to within `span`
    uint64_t second; // in ticks, with the spread of the clocks
    uint64_t clock_spread;
    uint64_t highest;
};

void ktrace_timing_init(struct ktrace_timing *timing, const struct ktrace_kernel *kernel);

// `position` is how many records came before. A current record moves the timing on.
enum time_verdict ktrace_judge_time(struct ktrace_timing *timing, const struct ktrace_place *place,
                                    uint64_t position);

// An earlier run ended before this one began.
static inline bool ktrace_time_is_stale(const struct ktrace_timing *timing, uint64_t ticks)
{
    return timing->has_started && add_saturating(ticks, timing->clock_spread) < timing->origin;
}

// Whether the time is within a second of the latest, and not before the run began.
static inline bool ktrace_time_is_near(const struct ktrace_timing *timing, uint64_t ticks)
{
    return timing->has_started && !ktrace_time_is_stale(timing, ticks) &&
           ticks <= timing->now + timing->second && ticks + timing->second >= timing->now;
}

// Whether a record at `next` is likely to be logged straight after one at `ticks`.
bool ktrace_time_may_follow(const struct ktrace_timing *timing, uint64_t ticks, uint64_t next);

#endif
