#include "analysis/compare/judge.h"

#include "analysis/rows.h"
#include "fxt/names.h"

#include <assert.h>
#include <stddef.h>

enum {
    SHORTEST_RUN_NS = 10000000, // a shorter run has the floors of this one
    CHANCE_DEVIATIONS = 4,
    STALLS_PER_SEEN = 3, // most stalls are too short, or fall where they leave no sign
    STALLS_IN_A_FEW = 3, // that one slice, or the few longest of a thread, may have met
    WAITS_IN_A_SLICE = 2,
};

// ---- The OLD runs ----

// The wildest quarter of three or more runs is left out of `spread`.
struct summary {
    uint64_t median;
    uint64_t min;
    uint64_t max;
    uint64_t spread;
};

static int compare_values(const void *left, const void *right)
{
    return ascending(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct summary summarize(uint64_t *values, size_t count)
{
    assert(count > 0);
    qsort(values, count, sizeof *values, compare_values);
    const uint64_t below = values[(count - 1) / 2];
    const uint64_t median = below + (values[count / 2] - below) / 2;
    size_t low = 0;
    size_t high = count - 1;
    for (size_t wild = (count + 1) / 4; wild > 0; wild--) {
        if (values[high] - median >= median - values[low])
            high--;
        else
            low++;
    }
    return (struct summary){median, values[0], values[count - 1], values[high] - values[low]};
}

// Of the field at `offset` in each of `count` structs, and of zeros up to `runs`.
static struct summary summarize_field(const struct judge *judge, const void *structs, size_t size,
                                      size_t offset, size_t count, size_t runs)
{
    memset(judge->values, 0, runs * sizeof *judge->values);
    for (size_t i = 0; i < count; i++)
        memcpy(&judge->values[i], (const char *)structs + i * size + offset, sizeof(uint64_t));
    return summarize(judge->values, runs);
}

static uint64_t median_of_runs(const struct judge *judge, size_t offset)
{
    return summarize_field(judge, judge->comparison->runs, sizeof(struct compared_run), offset,
                           judge->old_runs, judge->old_runs)
        .median;
}

static struct summary summarize_old(const struct judge *judge, const struct figure *figure,
                                    size_t offset)
{
    const bool has_all = metric_is_zero_if_missing(figure->gauge->metric) || figure->old_runs == 0;
    return summarize_field(judge, figure->old, sizeof(struct reading), offset, figure->old_runs,
                           has_all ? judge->old_runs : figure->old_runs);
}

uint64_t judge_old_value(const struct judge *judge, const struct figure *figure, bool is_steady)
{
    const size_t offset =
        is_steady ? offsetof(struct reading, steady_ns) : offsetof(struct reading, value);
    return summarize_old(judge, figure, offset).median;
}

// ---- Floors ----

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
    return min_u64(ns, UINT64_MAX / factor) * factor;
}

// Chance in a sum of independent events grows with the square root of their number. And any one
// slice may wait for a CPU as long as others did.
static uint64_t quiet_floor(const struct judge *judge, enum metric metric)
{
    const struct metric_rule *rule = metric_rule(metric);
    if (rule->shape == SHAPE_ONE_SLICE)
        return max_u64(rule->floor, times(WAITS_IN_A_SLICE, judge->cpu_wait_ns));
    return rule->floor * judge->root_ns / square_root(NS_PER_SECOND);
}

// What the stalls may have added. Those that are too short to be sure of lengthen a few samples,
// and so explain no rise that most samples share.
static uint64_t stalled_time(enum metric metric, const struct stalls *stalls, bool is_widespread)
{
    const enum metric_shape shape = metric_rule(metric)->shape;
    if (shape == SHAPE_COUNT)
        return 0;
    const uint64_t in_all_ns = times(STALLS_PER_SEEN, stalls->total_ns);
    const uint64_t in_slice_ns = min_u64(in_all_ns, times(STALLS_IN_A_FEW, stalls->longest_ns));
    return add_saturating(shape == SHAPE_ONE_SLICE ? in_slice_ns : in_all_ns,
                          is_widespread ? 0 : times(STALLS_IN_A_FEW, stalls->doubtful_ns));
}

uint64_t judge_stall_margin(const struct judge *judge, enum metric metric,
                            const struct stalls *stalls, bool is_widespread)
{
    const uint64_t ns = stalled_time(metric, stalls, is_widespread);
    return ns > quiet_floor(judge, metric) ? ns : 0;
}

// One figure's two sides. The higher is the one whose noise matters.
struct contest {
    const struct figure *figure;
    bool is_steady;
    struct summary old;
    uint64_t new_value;
    uint64_t old_samples;
};

// Where a thread has short runs and long ones, a quartile can jump from one kind to the other, so
// it must pass the other side's median. And the host that stalls more may add a stall that is too
// short to be seen to every run.
static uint64_t steady_floor(const struct judge *judge, const struct contest *contest, bool is_rise)
{
    const struct reading *new = &contest->figure->new;
    const uint64_t old_middle =
        summarize_old(judge, contest->figure, offsetof(struct reading, middle_ns)).median;
    const uint64_t to_middle = is_rise ? subtract_saturating(old_middle, contest->old.median)
                                       : subtract_saturating(new->middle_ns, new->steady_ns);
    const uint64_t higher_ns = (is_rise ? judge->new : judge->old).stalls.total_ns;
    const uint64_t lower_ns = (is_rise ? judge->old : judge->new).stalls.total_ns;
    const uint64_t runs = is_rise ? new->samples : contest->old_samples;
    return max_u64(to_middle, higher_ns / 2 > lower_ns ? times(SHORTEST_STALL_NS, runs) : 0);
}

// Whether the median sample accounts for a good part of the change.
static bool is_widespread(const struct judge *judge, const struct contest *contest, bool is_rise)
{
    const struct figure *figure = contest->figure;
    const enum metric metric = figure->gauge->metric;
    if ((is_rise ? figure->new.samples : contest->old_samples) < FEWEST_FOR_QUARTILE)
        return false;
    if (!metric_is_sum(metric))
        return metric == METRIC_P50;
    const uint64_t old_middle =
        summarize_old(judge, figure, offsetof(struct reading, middle_ns)).median;
    const double in_middle = (double)figure->new.middle_ns - (double)old_middle;
    const double in_all = (double)contest->new_value - (double)contest->old.median;
    return is_rise ? in_middle > in_all / 2 : in_middle < in_all / 2;
}

static uint64_t floor_of(const struct judge *judge, const struct contest *contest, bool is_rise)
{
    const struct figure *figure = contest->figure;
    const enum metric metric = figure->gauge->metric;
    const struct noise *higher = is_rise ? &judge->new : &judge->old;
    uint64_t floor = quiet_floor(judge, metric);
    if (!metric_is_time(metric))
        floor = max_u64(floor, CHANCE_DEVIATIONS * square_root(add_saturating(contest->old.median,
                                                                              contest->new_value)));
    if (metric == METRIC_LOCK_WAIT) {
        const uint64_t variance =
            is_rise ? summarize_old(judge, figure, offsetof(struct reading, squares)).median
                    : figure->new.squares;
        floor = max_u64(floor, CHANCE_DEVIATIONS * square_root(variance) * 1000);
    }
    floor =
        max_u64(floor, contest->is_steady ? steady_floor(judge, contest, is_rise)
                                          : stalled_time(metric, &higher->stalls,
                                                         is_widespread(judge, contest, is_rise)));
    // The slices from a percentile up must lose that much between them.
    if (metric_rule(metric)->shape == SHAPE_PERCENTILE) {
        const uint64_t samples = min_u64(contest->old_samples, figure->new.samples);
        floor /= max_u64(metric == METRIC_P50 ? (samples + 1) / 2 : samples / 100, 1);
    }
    return max_u64(floor, 1);
}

static double factor_of(const struct judge *judge, const struct contest *contest)
{
    const struct figure *figure = contest->figure;
    const bool is_of_few = figure->gauge->metric == METRIC_P50 &&
                           min_u64(contest->old_samples, figure->new.samples) < FEWEST_FOR_MEDIAN;
    const double least = metric_rule(is_of_few ? METRIC_MAX : figure->gauge->metric)->factor;
    return least > judge->factor ? least : judge->factor;
}

// ---- Rulings ----

// What a run lost would have added to its sums, so the other's lead must hold for equal lengths
// too.
static bool is_far_above(const struct judge *judge, const struct contest *contest, bool is_rise,
                         uint64_t old_value, uint64_t floor)
{
    const double stretch = is_rise ? judge->lengthening : 1 / judge->lengthening;
    const double high = (double)(is_rise ? contest->new_value : old_value);
    double low = (double)(is_rise ? old_value : contest->new_value);
    if ((is_rise ? judge->old : judge->new).has_lost_data && stretch > 1 &&
        metric_is_sum(contest->figure->gauge->metric))
        low *= stretch;
    return high > low * factor_of(judge, contest) && high - low > (double)floor;
}

static enum ruling rule_on(const struct judge *judge, const struct contest *contest,
                           struct figure_change *change)
{
    const struct figure *figure = contest->figure;
    const struct gauge *gauge = figure->gauge;
    const struct metric_rule *rule = metric_rule(gauge->metric);
    const bool is_shared = figure->thread->is_in_old;
    // A new thread may be an old one under another name, or in another process.
    const uint64_t excused = add_saturating(min_u64(figure->of_new_threads, gauge->vanished),
                                            figure->of_unmeasured_threads);
    const uint64_t before =
        is_shared ? add_saturating(contest->old.median, excused) : gauge->vanished;
    const uint64_t after = contest->new_value;
    const bool is_rise = after > before;
    const uint64_t samples = is_rise ? figure->new.samples : contest->old_samples;
    if ((contest->is_steady && samples < FEWEST_FOR_QUARTILE) ||
        (!is_rise && (!is_shared || excused > 0 || gauge->metric == METRIC_HANG)))
        return RULING_SAME;
    const uint64_t floor = floor_of(judge, contest, is_rise);
    if (!is_far_above(judge, contest, is_rise, before, max_u64(floor, contest->old.spread))) {
        const bool is_disputed =
            judge->old_runs == 2 && is_shared &&
            is_far_above(judge, contest, true, contest->old.min, floor_of(judge, contest, true));
        return is_disputed ? RULING_DISPUTED : RULING_SAME;
    }
    // A thread that ticks, or waits for the end, does more of that in any run that takes longer.
    const bool keeps_pace = is_rise && gauge->metric != METRIC_CPU &&
                            gauge->metric != METRIC_HANG &&
                            (double)after <= (double)before * judge->lengthening * judge->factor;
    *change = (struct figure_change){
        .figure = figure,
        .old_value = contest->old.median,
        .old_min = contest->old.min,
        .old_max = contest->old.max,
        .new_value = after,
        .floor = max_u64(floor, contest->old.spread),
        .is_inferred = contest->is_steady,
        .is_effect = rule->is_effect || gauge->is_waiting || keeps_pace,
        .weight =
            rule->weight * (double)(is_rise ? after - before : before - after) / (double)floor,
    };
    return is_rise ? RULING_WORSE : RULING_BETTER;
}

static bool is_comparable(const struct judge *judge, const struct figure *figure)
{
    const struct gauge *gauge = figure->gauge;
    if (!comparison_has_group(judge->comparison, gauge->group) ||
        (gauge->mirrors_syscalls && judge->has_syscalls) ||
        (gauge->metric == METRIC_RUNNABLE && !figure->thread->is_in_old))
        return false;
    return metric_is_zero_if_missing(gauge->metric) || (figure->old_runs > 0 && figure->has_new);
}

enum ruling judge_figure(const struct judge *judge, const struct figure *figure,
                         struct figure_change *change)
{
    if (!is_comparable(judge, figure))
        return RULING_NONE;
    struct contest contest = {
        .figure = figure,
        .old = summarize_old(judge, figure, offsetof(struct reading, value)),
        .new_value = figure->new.value,
        .old_samples = summarize_old(judge, figure, offsetof(struct reading, samples)).median,
    };
    const enum ruling ruling = rule_on(judge, &contest, change);
    const enum metric metric = figure->gauge->metric;
    if (ruling == RULING_WORSE || !metric_rule(metric)->has_steady_form ||
        figure->thread->scope == SCOPE_PROCESS ||
        (judge_stall_margin(judge, metric, &judge->old.stalls, true) == 0 &&
         judge_stall_margin(judge, metric, &judge->new.stalls, true) == 0))
        return ruling;
    contest.is_steady = true;
    contest.old = summarize_old(judge, figure, offsetof(struct reading, steady_ns));
    contest.new_value = figure->new.steady_ns;
    return rule_on(judge, &contest, change);
}

struct judge judge_new(struct comparison *comparison)
{
    const struct compared_run *new_run = comparison_new_run(comparison);
    struct judge judge = {
        .comparison = comparison,
        .old_runs = comparison->rules.runs - 1,
        .values = heap_alloc(&comparison->heap, comparison->rules.runs, sizeof(uint64_t)),
        .factor = 1 + comparison->rules.threshold / 100,
        .new = {new_run->stalls, new_run->loss != NULL},
        .has_syscalls = comparison_has_group(
            comparison, figures_group(&comparison->table, FXT_CATEGORY_SYSCALL)),
    };
    for (size_t i = 0; i < judge.old_runs; i++)
        judge.old.has_lost_data |= comparison->runs[i].loss != NULL;
    judge.old.stalls.total_ns =
        median_of_runs(&judge, offsetof(struct compared_run, stalls.total_ns));
    judge.old.stalls.longest_ns =
        median_of_runs(&judge, offsetof(struct compared_run, stalls.longest_ns));
    judge.old.stalls.doubtful_ns =
        median_of_runs(&judge, offsetof(struct compared_run, stalls.doubtful_ns));
    judge.cpu_wait_ns = median_of_runs(&judge, offsetof(struct compared_run, longest_wait_ns));
    const uint64_t length_ns =
        max_u64(median_of_runs(&judge, offsetof(struct compared_run, duration_ns)), 1);
    judge.root_ns = square_root(max_u64(length_ns, SHORTEST_RUN_NS));
    judge.lengthening = (double)max_u64(new_run->duration_ns, 1) / (double)length_ns;
    return judge;
}
