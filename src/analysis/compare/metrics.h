// What is measured of a thread, and the rule by which each is judged. docs/comparing.md has the
// same table, with the reasons.
#ifndef ANALYSIS_COMPARE_METRICS_H
#define ANALYSIS_COMPARE_METRICS_H

#include <stdbool.h>
#include <stdint.h>

enum metric {
    METRIC_COUNT,
    METRIC_PAGE_FAULTS,
    METRIC_CPU,
    METRIC_LOCK_WAIT,
    METRIC_RUNNABLE,
    METRIC_P50,
    METRIC_P99,
    METRIC_MAX,
    METRIC_HANG,
    METRICS,
};

enum metric_shape {
    SHAPE_COUNT,
    SHAPE_TOTAL_TIME,
    SHAPE_PERCENTILE,
    SHAPE_ONE_SLICE,
};

struct metric_rule {
    const char *name;  // in the JSON
    const char *title; // in a table, before the name of the slices
    const char *noun;  // for all its figures
    uint64_t floor;    // in a run of one second
    double factor;     // that a rise needs, whatever the threshold
    double weight;     // ranks changes that are equally far above their floors
    enum metric_shape shape;
    bool is_effect;       // other changes bring it about
    bool has_steady_form; // by which it is judged on a host that stalls
};

const struct metric_rule *metric_rule(enum metric metric);

static inline bool metric_is_time(enum metric metric)
{
    return metric_rule(metric)->shape != SHAPE_COUNT;
}

static inline bool metric_is_sum(enum metric metric)
{
    return metric_rule(metric)->shape <= SHAPE_TOTAL_TIME;
}

// A run that has no such slices has 0 of them, but no percentile. And a thread that logs nothing
// may have waited for a lock all the while.
static inline bool metric_is_zero_if_missing(enum metric metric)
{
    return metric_is_sum(metric) && metric != METRIC_LOCK_WAIT;
}

// How many slices, runs or waits a figure needs. With fewer a median must rise further, and the
// 99th percentile is one of the two slowest.
enum {
    FEWEST_FOR_ANY_MEDIAN = 2,
    FEWEST_FOR_QUARTILE = 10,
    FEWEST_FOR_MEDIAN = 20,
    FEWEST_FOR_P99 = 200,
};

#endif
