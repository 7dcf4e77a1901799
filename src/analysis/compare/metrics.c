#include "analysis/compare/metrics.h"

#include "analysis/why/activity.h"

#define MS UINT64_C(1000000)

// More calls and faults also take CPU time, and a lock's busy holder makes others wait: hence the
// weights.
const struct metric_rule *metric_rule(enum metric metric)
{
    static const struct metric_rule rules[METRICS] = {
        [METRIC_COUNT] = {"count", "count of ", "counts", 80, 1, 8, .shape = SHAPE_COUNT},
        [METRIC_PAGE_FAULTS] = {"page_faults", "page faults", "page faults", 80, 1, 8,
                                .shape = SHAPE_COUNT},
        [METRIC_CPU] = {"cpu_ns", "CPU time", "CPU time", 15 * MS, 1, 2, SHAPE_TOTAL_TIME,
                        .has_steady_form = true},
        [METRIC_LOCK_WAIT] = {"lock_wait_ns", "wait for locks", "waits for locks", 4 * MS, 1, 0.25,
                              SHAPE_TOTAL_TIME, .has_steady_form = true},
        [METRIC_RUNNABLE] = {"runnable_ns", "wait for a CPU", "waits for a CPU", 15 * MS, 1, 0.25,
                             SHAPE_TOTAL_TIME, .is_effect = true},
        [METRIC_P50] = {"p50_ns", "median of ", "medians", 4 * MS, 1, 2, SHAPE_PERCENTILE,
                        .is_effect = true},
        [METRIC_P99] = {"p99_ns", "p99 of ", "99th percentiles", 4 * MS, 1, 1, SHAPE_PERCENTILE,
                        .is_effect = true},
        [METRIC_MAX] = {"max_ns", "longest ", "longest slices", 10 * MS, 4, 0.5, SHAPE_ONE_SLICE,
                        .is_effect = true},
        [METRIC_HANG] = {"hang", "unfinished ", "hangs", 10 * MS, HANG_FACTOR, 8,
                         .shape = SHAPE_ONE_SLICE},
    };
    return &rules[metric];
}
