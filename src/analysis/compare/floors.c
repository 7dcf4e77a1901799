#include "analysis/compare/floors.h"

enum {
    SHORTEST_RUN_NS = 10000000, // a shorter run has the floors of this one
    CHANCE_DEVIATIONS = 4,
    STALLS_PER_SEEN = 3,   // most stalls are too short, or fall where they leave no sign
    STALLS_IN_A_SLICE = 5, // as in a call that passes through several threads
    STALLS_IN_A_FEW = 3,   // doubtful ones, that the few longest samples may have met
    WAITS_IN_A_SLICE = 2,
};

// Rounded down. The maths library would be the program's only dependency.
static uint64_t square_root(uint64_t square)
{
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 31; bit != 0; bit >>= 1) {
        if ((root | bit) * (root | bit) <= square)
            root |= bit;
    }
    return root;
}

static uint64_t times(uint64_t factor, uint64_t ns)
{
    return min_u64(ns, UINT64_MAX / max_u64(factor, 1)) * factor;
}

// ---- Chance ----

// In a sum of independent events it grows with the square root of their number.
static uint64_t usual_floor(const struct conditions *conditions, enum metric metric)
{
    const struct metric_rule *rule = metric_rule(metric);
    if (rule->shape == SHAPE_ONE_SLICE)
        return rule->floor;
    return rule->floor * square_root(max_u64(conditions->length_ns, SHORTEST_RUN_NS)) /
           square_root(NS_PER_SECOND);
}

static uint64_t chance_floor(const struct figure_pair *pair, const struct reading *low)
{
    const enum metric metric = pair->figure->gauge->metric;
    if (!metric_is_time(metric))
        return CHANCE_DEVIATIONS * square_root(add_saturating(pair->old.value, pair->new.value));
    if (metric == METRIC_LOCK_WAIT)
        return CHANCE_DEVIATIONS * square_root(low->squares) * 1000;
    return times((uint64_t)metric_rule(metric)->factor, pair->longest_old_slice_ns);
}

static double least_factor(enum metric metric, uint64_t samples)
{
    if (metric != METRIC_P50 || samples >= FEWEST_FOR_MEDIAN)
        return metric_rule(metric)->factor;
    return metric_rule(METRIC_MAX)->factor / (samples >= FEWEST_FOR_QUARTILE ? 2 : 1);
}

// ---- The host ----

static uint64_t sure_margin(enum metric metric, const struct stalls *stalls)
{
    const enum metric_shape shape = metric_rule(metric)->shape;
    const uint64_t in_all_ns = times(STALLS_PER_SEEN, stalls->total_ns);
    if (shape == SHAPE_ONE_SLICE)
        return min_u64(in_all_ns, times(STALLS_IN_A_SLICE, stalls->longest_ns));
    return shape == SHAPE_COUNT ? 0 : in_all_ns;
}

uint64_t floors_stall_margin(enum metric metric, const struct stalls *stalls)
{
    return add_saturating(sure_margin(metric, stalls),
                          metric_is_time(metric) ? times(STALLS_IN_A_FEW, stalls->doubtful_ns) : 0);
}

bool floors_rise_with_stalls(const struct conditions *conditions, enum metric metric,
                             const struct stalls *stalls)
{
    return sure_margin(metric, stalls) > usual_floor(conditions, metric);
}

// Stalls that are too short to be sure of lengthen a few samples, and so explain no change that the
// median sample shares.
static bool is_widespread(enum metric metric, const struct reading *high, const struct reading *low)
{
    if (high->samples < FEWEST_FOR_QUARTILE)
        return false;
    if (!metric_is_sum(metric))
        return metric == METRIC_P50;
    return subtract_saturating(high->middle_ns, low->middle_ns) >
           subtract_saturating(high->value, low->value) / 2;
}

// Where a thread has short runs and long ones, a quartile can jump from one kind to the other, so
// it must pass the other side's median. And the host that stalls more may add an unseen stall to
// every run, and hold up a lock's owner in every wait.
static uint64_t steady_margin(enum metric metric, const struct reading *high,
                              const struct reading *low, const struct stalls *of_high,
                              const struct stalls *of_low)
{
    const uint64_t each_ns = metric == METRIC_CPU ? SHORTEST_STALL_NS : of_high->longest_ns;
    return max_u64(subtract_saturating(low->middle_ns, low->steady_ns),
                   of_high->total_ns / 2 > of_low->total_ns ? times(high->samples, each_ns) : 0);
}

// On a host that stalls, a window holds another part of the work in each run, and the threads of a
// process that go by the clock do another amount.
static bool depends_on_pace(const struct conditions *conditions, const struct figure *figure)
{
    const struct stalls *old = &conditions->old;
    const struct stalls *new = &conditions->new;
    const struct stalls worse = {.total_ns =
                                     max_u64(add_saturating(old->total_ns, old->outside_ns),
                                             add_saturating(new->total_ns, new->outside_ns))};
    return metric_is_sum(figure->gauge->metric) &&
           (conditions->has_window || figure->thread->scope == SCOPE_PROCESS) &&
           floors_rise_with_stalls(conditions, METRIC_CPU, &worse);
}

// ---- All together ----

static void raise_to(struct floors *floors, uint64_t floor, enum doubt doubt)
{
    if (floor > floors->of_noise) {
        floors->of_noise = floor;
        floors->doubt = doubt;
    }
}

struct floors floors_of(const struct conditions *conditions, const struct figure_pair *pair,
                        bool is_rise)
{
    const enum metric metric = pair->figure->gauge->metric;
    const struct reading *high = is_rise ? &pair->new : &pair->old;
    const struct reading *low = is_rise ? &pair->old : &pair->new;
    const struct stalls *stalls = is_rise ? &conditions->new : &conditions->old;
    const uint64_t samples = min_u64(high->samples, low->samples);
    const double factor = least_factor(metric, samples);
    struct floors floors = {.factor = factor > conditions->factor ? factor : conditions->factor};
    floors.of_chance = floors.of_noise =
        max_u64(usual_floor(conditions, metric), chance_floor(pair, low));

    if (pair->is_steady)
        raise_to(
            &floors,
            steady_margin(metric, high, low, stalls, is_rise ? &conditions->old : &conditions->new),
            DOUBT_HOST);
    else
        raise_to(&floors,
                 is_widespread(metric, high, low) ? sure_margin(metric, stalls)
                                                  : floors_stall_margin(metric, stalls),
                 DOUBT_HOST);
    // Where stalls cannot be seen, most slices may have met one.
    if (metric == METRIC_P50 && !conditions->new.is_known)
        raise_to(&floors, times(samples, stalls->doubtful_ns), DOUBT_HOST);
    if (metric_rule(metric)->shape == SHAPE_ONE_SLICE)
        raise_to(&floors, times(WAITS_IN_A_SLICE, pair->cpu_wait_ns), DOUBT_CPU_WAITS);
    // The slices that a percentile stands for must lose that much between them.
    const uint64_t sharers = metric == METRIC_P50   ? samples
                             : metric == METRIC_P99 ? samples / 100
                                                    : 1;
    floors.of_chance = max_u64(floors.of_chance / max_u64(sharers, 1), 1);
    floors.of_noise = max_u64(floors.of_noise / max_u64(sharers, 1), 1);
    if (depends_on_pace(conditions, pair->figure))
        raise_to(&floors, UINT64_MAX, DOUBT_PACE);
    return floors;
}
