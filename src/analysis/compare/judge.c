#include "analysis/compare/judge.h"

#include "analysis/rows.h"
#include "fxt/names.h"

#include <assert.h>

enum {
    MS = 1000000,
    SHORTEST_RUN_NS = 10 * MS, // a shorter run has the floors of this one
    CHANCE_DEVIATIONS = 4,
};

// `floor` is for a run of one second. `weight` ranks changes that are equally far above their
// floors: more calls and faults also take CPU time, and a lock's busy holder makes others wait.
static const struct {
    uint64_t floor;
    double weight;
    bool is_effect;
} metrics[] = {
    [METRIC_COUNT] = {80, 8, false},
    [METRIC_PAGE_FAULTS] = {80, 8, false},
    [METRIC_CPU] = {15 * (uint64_t)MS, 2, false},
    [METRIC_LOCK_WAIT] = {4 * (uint64_t)MS, 0.25, false},
    [METRIC_RUNNABLE] = {15 * (uint64_t)MS, 0.25, true},
    [METRIC_P50] = {4 * (uint64_t)MS, 2, true},
    [METRIC_P99] = {4 * (uint64_t)MS, 1, true},
};

struct judge {
    struct comparison *comparison;
    size_t old_runs;
    double factor;      // that the threshold stands for
    uint64_t root_ns;   // the square root of the OLD runs' mean length
    double lengthening; // NEW's length over that mean
    bool old_lost_data;
    bool has_syscalls;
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

// Chance in a sum of independent events grows with the square root of their number.
static uint64_t floor_of(const struct judge *judge, const struct figure *figure, uint64_t old_value)
{
    const enum metric metric = figure->gauge->metric;
    const uint64_t floor = metrics[metric].floor * judge->root_ns / square_root(NS_PER_SECOND);
    if (!metric_is_time(metric))
        return max_u64(floor, CHANCE_DEVIATIONS *
                                  square_root(add_saturating(old_value, figure->new_value)));
    if (metric == METRIC_LOCK_WAIT) {
        const uint64_t variance =
            figure->new_value > old_value ? figure->old_variance : figure->new_variance;
        return max_u64(floor, CHANCE_DEVIATIONS * square_root(variance) * 1000);
    }
    if (!metric_is_percentile(metric))
        return floor;
    // The slices from the percentile up must lose that much between them.
    return max_u64(floor / (figure->samples / (metric == METRIC_P50 ? 2 : 100)), 1);
}

// A run that has no such slices has 0 of them, but no percentile. And a thread that logs nothing
// may have waited for a lock all the while.
static bool is_zero_if_missing(enum metric metric)
{
    return !metric_is_percentile(metric) && metric != METRIC_LOCK_WAIT;
}

static bool is_comparable(const struct judge *judge, const struct figure *figure)
{
    const struct gauge *gauge = figure->gauge;
    if (!comparison_has_group(judge->comparison, gauge->group) ||
        (gauge->mirrors_syscalls && judge->has_syscalls))
        return false;
    return is_zero_if_missing(gauge->metric) || (figure->old_runs > 0 && figure->has_new);
}

static struct figure_change describe(const struct judge *judge, const struct figure *figure)
{
    const size_t runs =
        is_zero_if_missing(figure->gauge->metric) ? judge->old_runs : figure->old_runs;
    const uint64_t mean = add_saturating(figure->old_sum, runs / 2) / runs;
    return (struct figure_change){
        .figure = figure,
        .old_value = mean,
        .old_min = figure->old_runs == runs ? figure->old_min : 0,
        .old_max = figure->old_max,
        .floor = floor_of(judge, figure, mean),
    };
}

static bool is_far_above(const struct judge *judge, const struct figure_change *change, double high,
                         double low)
{
    return high > low * judge->factor &&
           high - low > (double)max_u64(change->floor, change->old_max - change->old_min);
}

// What a run lost would have added to its sums, so the other's lead must hold for equal lengths
// too.
static double allow_for_loss(const struct figure *figure, bool has_lost, double value,
                             double stretch)
{
    const bool is_sum = !metric_is_percentile(figure->gauge->metric);
    return is_sum && has_lost && stretch > 1 ? value * stretch : value;
}

static void add_change(const struct judge *judge, struct list *changes, struct figure_change change,
                       double difference)
{
    const struct gauge *gauge = change.figure->gauge;
    change.weight = metrics[gauge->metric].weight * difference / (double)change.floor;
    change.is_effect |= metrics[gauge->metric].is_effect || gauge->is_waiting;
    *(struct figure_change *)list_add_new(changes, &judge->comparison->heap, sizeof change) =
        change;
}

static void judge_figure(const struct judge *judge, const struct figure *figure)
{
    struct comparison *comparison = judge->comparison;
    const enum metric metric = figure->gauge->metric;
    struct figure_change change = describe(judge, figure);
    const bool is_shared = figure->thread->is_in_old;
    comparison->compared += is_shared;
    if (!is_shared && metric == METRIC_RUNNABLE)
        return;
    // A new thread may be an old one under another name.
    const double before = (double)(is_shared ? change.old_value : figure->gauge->vanished);
    const double after = (double)figure->new_value;
    const double stretch = judge->lengthening;
    if (is_far_above(judge, &change, after,
                     allow_for_loss(figure, judge->old_lost_data, before, stretch))) {
        // A thread that ticks, or waits for the end, does more of that in any run that takes
        // longer.
        change.is_effect = metric != METRIC_CPU && after <= before * stretch * judge->factor;
        add_change(judge, &comparison->findings, change, after - before);
        return;
    }
    const bool new_lost_data = comparison_new_run(comparison)->loss != NULL;
    if (is_shared && is_far_above(judge, &change, before,
                                  allow_for_loss(figure, new_lost_data, after, 1 / stretch)))
        add_change(judge, &comparison->improvements, change, before - after);
}

static int order_threads(const struct named_thread *a, const struct named_thread *b)
{
    return or_else(strcmp(a->process->text, b->process->text),
                   strcmp(a->name->text, b->name->text));
}

static int compare_threads(const void *left, const void *right)
{
    return order_threads(row_at(left), row_at(right));
}

static int compare_changes(const void *left, const void *right)
{
    const struct figure_change *a = row_at(left);
    const struct figure_change *b = row_at(right);
    if (a->is_effect != b->is_effect)
        return a->is_effect ? 1 : -1;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return or_else(order_threads(a->figure->thread, b->figure->thread),
                   ascending(a->figure->gauge->index, b->figure->gauge->index));
}

static void sort_out_threads(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->table.threads.count; i++) {
        struct named_thread *thread = comparison->table.threads.items[i];
        comparison->shared_threads += thread->is_active_in_old && thread->is_active_in_new;
        if (thread->is_active_in_new && !thread->is_in_old)
            list_add(&comparison->new_threads, &comparison->heap, thread);
        if (thread->is_active_in_old && !thread->is_in_new)
            list_add(&comparison->vanished_threads, &comparison->heap, thread);
    }
    rows_sort(&comparison->new_threads, compare_threads);
    rows_sort(&comparison->vanished_threads, compare_threads);
}

static struct judge start_judging(struct comparison *comparison)
{
    struct judge judge = {
        .comparison = comparison,
        .old_runs = comparison->rules.runs - 1,
        .factor = 1 + comparison->rules.threshold / 100,
        .has_syscalls = comparison_has_group(
            comparison, figures_group(&comparison->table, FXT_CATEGORY_SYSCALL)),
    };
    assert(judge.old_runs > 0);
    uint64_t total_ns = 0;
    for (size_t i = 0; i < judge.old_runs; i++) {
        total_ns = add_saturating(total_ns, comparison->runs[i].duration_ns);
        judge.old_lost_data |= comparison->runs[i].loss != NULL;
    }
    const uint64_t mean_ns = max_u64(total_ns / judge.old_runs, 1);
    judge.root_ns = square_root(max_u64(mean_ns, SHORTEST_RUN_NS));
    judge.lengthening =
        (double)max_u64(comparison_new_run(comparison)->duration_ns, 1) / (double)mean_ns;
    return judge;
}

void judge_figures(struct comparison *comparison)
{
    const struct judge judge = start_judging(comparison);
    const struct list *figures = &comparison->table.figures;
    sort_out_threads(comparison);
    if (comparison->shared_threads == 0)
        return;
    for (size_t i = 0; i < figures->count; i++) {
        const struct figure *figure = figures->items[i];
        if (!figure->thread->is_in_new)
            figure->gauge->vanished =
                add_saturating(figure->gauge->vanished, figure->old_sum / judge.old_runs);
    }
    for (size_t i = 0; i < figures->count; i++) {
        const struct figure *figure = figures->items[i];
        if (figure->thread->is_in_new && is_comparable(&judge, figure))
            judge_figure(&judge, figure);
    }
    if (comparison->compared == 0)
        comparison->findings.count = 0;
    rows_sort(&comparison->findings, compare_changes);
    rows_sort(&comparison->improvements, compare_changes);
}
