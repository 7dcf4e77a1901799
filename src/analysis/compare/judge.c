#include "analysis/compare/judge.h"

#include "analysis/rows.h"
#include "fxt/names.h"

#include <assert.h>
#include <stddef.h>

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

static struct summary summarize_old_values(const struct judge *judge, const struct figure *figure,
                                           bool is_steady)
{
    return summarize_old(judge, figure,
                         is_steady ? offsetof(struct reading, steady_ns)
                                   : offsetof(struct reading, value));
}

uint64_t judge_old_value(const struct judge *judge, const struct figure *figure, bool is_steady)
{
    return summarize_old_values(judge, figure, is_steady).median;
}

#define OLD_MEDIAN(judge, figure, field)                                                           \
    summarize_old(judge, figure, offsetof(struct reading, field)).median

// Any one slice may wait for a CPU as long as others in its process did.
static uint64_t longest_cpu_wait(const struct judge *judge, const struct named_thread *thread)
{
    struct figure_table *table = &judge->comparison->table;
    const struct figure *waits = figures_get(
        table, thread->scope == SCOPE_THREAD ? thread->wider[SCOPE_PROCESS] : thread,
        figures_gauge(table, METRIC_RUNNABLE, figures_group(table, GROUP_SWITCHES), ""));
    return waits != NULL ? OLD_MEDIAN(judge, waits, longest_ns) : 0;
}

static struct figure_pair pair_of(const struct judge *judge, const struct figure *figure)
{
    const bool is_one_slice = metric_rule(figure->gauge->metric)->shape == SHAPE_ONE_SLICE;
    return (struct figure_pair){
        .figure = figure,
        .old = {.value = OLD_MEDIAN(judge, figure, value),
                .samples = OLD_MEDIAN(judge, figure, samples),
                .steady_ns = OLD_MEDIAN(judge, figure, steady_ns),
                .middle_ns = OLD_MEDIAN(judge, figure, middle_ns),
                .squares = OLD_MEDIAN(judge, figure, squares)},
        .new = figure->new,
        .cpu_wait_ns = is_one_slice ? longest_cpu_wait(judge, figure->thread) : 0,
        .longest_old_slice_ns =
            is_one_slice && figure->old_runs == 0 ? figure->thread->old_longest_ns : 0,
    };
}

// ---- Rulings ----

// What a run lost would have added to its sums, so the other's lead must hold for equal lengths
// too.
static bool is_far_apart(const struct judge *judge, const struct figure_change *change,
                         uint64_t before, double factor, uint64_t floor)
{
    const bool is_rise = change->new_value > before;
    const bool has_lost_data =
        is_rise ? judge->old_lost_data : comparison_new_run(judge->comparison)->loss != NULL;
    const double stretch = is_rise ? judge->lengthening : 1 / judge->lengthening;
    const double high = (double)max_u64(change->new_value, before);
    double low = (double)min_u64(change->new_value, before);
    if (has_lost_data && stretch > 1 && metric_is_sum(change->figure->gauge->metric))
        low *= stretch;
    return high > low * factor && high - low > (double)floor;
}

// A thread that ticks, or waits for the end, does more of that in any run that takes longer.
static bool is_effect(const struct judge *judge, const struct gauge *gauge, uint64_t before,
                      uint64_t after)
{
    const bool keeps_pace =
        after > before && gauge->metric != METRIC_CPU && gauge->metric != METRIC_HANG &&
        (double)after <= (double)before * judge->lengthening * judge->conditions.factor;
    return metric_rule(gauge->metric)->is_effect || gauge->is_waiting || keeps_pace;
}

static enum ruling rule_on(const struct judge *judge, const struct figure_pair *pair,
                           struct figure_change *change)
{
    const struct figure *figure = pair->figure;
    const struct gauge *gauge = figure->gauge;
    const bool is_shared = figure->thread->is_in_old;
    const struct summary old = summarize_old_values(judge, figure, pair->is_steady);
    // A new thread may be an old one under another name, or in another process.
    const uint64_t excused = add_saturating(min_u64(figure->of_new_threads, gauge->vanished),
                                            figure->of_unmeasured_threads);
    const uint64_t before = is_shared ? add_saturating(old.median, excused) : gauge->vanished;
    const uint64_t after = reading_value(&pair->new, pair->is_steady);
    const bool is_rise = after > before;
    if (pair->is_steady && (is_rise ? pair->new : pair->old).samples < FEWEST_FOR_QUARTILE)
        return RULING_SAME;
    const struct floors floors = floors_of(&judge->conditions, pair, is_rise);
    const uint64_t difference = is_rise ? after - before : before - after;
    *change = (struct figure_change){
        .figure = figure,
        .old_value = old.median,
        .old_min = old.min,
        .old_max = old.max,
        .new_value = after,
        .floor = max_u64(floors.of_noise, old.spread),
        .doubt = floors.doubt,
        .is_inferred = pair->is_steady,
        .is_effect = is_effect(judge, gauge, before, after),
        .weight =
            metric_rule(gauge->metric)->weight * (double)difference / (double)floors.of_chance,
    };
    if (is_far_apart(judge, change, before, floors.factor, change->floor)) {
        change->limit = max_u64(add_saturating(before, change->floor),
                                is_rise ? (uint64_t)((double)before * floors.factor) : 0);
        const bool may_fall = is_shared && excused == 0 && gauge->metric != METRIC_HANG;
        return is_rise ? RULING_WORSE : may_fall ? RULING_BETTER : RULING_SAME;
    }
    if (is_rise &&
        is_far_apart(judge, change, before, floors.factor, max_u64(floors.of_chance, old.spread)))
        return RULING_DOUBTED;
    change->doubt = DOUBT_OLD_RUNS;
    return judge->old_runs == 2 && is_shared && after > add_saturating(old.min, excused) &&
                   is_far_apart(judge, change, old.min + excused, floors.factor, floors.of_noise)
               ? RULING_DOUBTED
               : RULING_SAME;
}

// A slice of a name that is new to its thread is held against that thread's others.
static bool is_comparable(const struct judge *judge, const struct figure *figure)
{
    const struct gauge *gauge = figure->gauge;
    if (!comparison_has_group(judge->comparison, gauge->group) ||
        (gauge->mirrors_syscalls && judge->has_syscalls) ||
        (gauge->metric == METRIC_RUNNABLE && !figure->thread->is_in_old))
        return false;
    const bool has_rival =
        metric_rule(gauge->metric)->shape == SHAPE_ONE_SLICE && figure->thread->is_active_in_old;
    return metric_is_zero_if_missing(gauge->metric) ||
           (figure->has_new && (figure->old_runs > 0 || has_rival));
}

enum ruling judge_figure(const struct judge *judge, const struct figure *figure,
                         struct figure_change *change)
{
    const struct conditions *conditions = &judge->conditions;
    const enum metric metric = figure->gauge->metric;
    if (!is_comparable(judge, figure))
        return RULING_NONE;
    struct figure_pair pair = pair_of(judge, figure);
    const enum ruling ruling = rule_on(judge, &pair, change);
    if (ruling == RULING_WORSE || !metric_rule(metric)->has_steady_form ||
        (!floors_rise_with_stalls(conditions, metric, &conditions->old) &&
         !floors_rise_with_stalls(conditions, metric, &conditions->new)))
        return ruling;
    pair.is_steady = true;
    return rule_on(judge, &pair, change);
}

#define RUNS_MEDIAN(judge, field) median_of_runs(judge, offsetof(struct compared_run, field))

struct judge judge_new(struct comparison *comparison)
{
    const struct compared_run *new_run = comparison_new_run(comparison);
    struct judge judge = {
        .comparison = comparison,
        .old_runs = comparison->rules.runs - 1,
        .values = heap_alloc(&comparison->heap, comparison->rules.runs, sizeof(uint64_t)),
        .has_syscalls = comparison_has_group(
            comparison, figures_group(&comparison->table, FXT_CATEGORY_SYSCALL)),
    };
    struct conditions *conditions = &judge.conditions;
    *conditions = (struct conditions){
        .factor = 1 + comparison->rules.threshold / 100,
        .length_ns = max_u64(RUNS_MEDIAN(&judge, duration_ns), 1),
        .old = {.total_ns = RUNS_MEDIAN(&judge, stalls.total_ns),
                .outside_ns = RUNS_MEDIAN(&judge, stalls.outside_ns),
                .longest_ns = RUNS_MEDIAN(&judge, stalls.longest_ns),
                .doubtful_ns = RUNS_MEDIAN(&judge, stalls.doubtful_ns)},
        .new = new_run->stalls,
        .has_window = new_run->is_cut,
    };
    for (size_t i = 0; i < judge.old_runs; i++) {
        judge.old_lost_data |= comparison->runs[i].loss != NULL;
        conditions->has_window |= comparison->runs[i].is_cut;
    }
    // With no interrupts to show a busy CPU's stalls, those of the OLD runs' brief syscalls serve.
    if (!new_run->stalls.has_interrupts)
        conditions->new.doubtful_ns = conditions->old.doubtful_ns =
            max_u64(conditions->new.doubtful_ns, RUNS_MEDIAN(&judge, jitter_ns));
    judge.lengthening = (double)max_u64(new_run->duration_ns, 1) / (double)conditions->length_ns;
    return judge;
}
