#include "analysis/compare/blind_spots.h"

#include "analysis/compare/compare_wording.h"

#include <stdarg.h>
#include <stdio.h>

static void add(struct comparison *comparison, enum metric metric, const char *format, ...)
    PRINTF_LIKE(3);

static void add(struct comparison *comparison, enum metric metric, const char *format, ...)
{
    char text[PRINTER_MAX_FORMATTED - 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char safe[sizeof text];
    escape_controls(safe, sizeof safe, text, strlen(text));
    const char *reason = figures_name(&comparison->table, safe)->text;

    struct list *spots = &comparison->not_compared;
    struct blind_spot *spot = NULL;
    for (size_t i = 0; i < spots->count && spot == NULL; i++)
        spot = ((struct blind_spot *)spots->items[i])->reason == reason ? spots->items[i] : NULL;
    if (spot == NULL)
        spot = list_add_new(spots, &comparison->heap, sizeof *spot);
    *spot = (struct blind_spot){spot->metrics | 1U << metric, reason};
}

static void add_unmeasured(struct comparison *comparison, enum metric metric)
{
    const bool needs_switches = metric == METRIC_CPU || metric == METRIC_RUNNABLE;
    if (comparison->rules.counts_only && metric_is_time(metric))
        add(comparison, metric, "--counts-only leaves out all times");
    else if (needs_switches || metric == METRIC_PAGE_FAULTS)
        add(comparison, metric, "some run has no %s",
            needs_switches ? GROUP_SWITCHES : GROUP_FAULTS);
    else if (metric == METRIC_LOCK_WAIT)
        add(comparison, metric, "some run has neither syscalls nor lock events");
    else if (metric == METRIC_COUNT || !comparison->has_compared[METRIC_MAX])
        add(comparison, metric, "the runs share no slice that is work and not a wait");
    else
        add(comparison, metric, "no thread has %d slices of one name in both runs",
            metric == METRIC_P50 ? FEWEST_FOR_ANY_MEDIAN : FEWEST_FOR_P99);
}

// Returns whether that speaks for all the rises that the host may explain.
static bool add_stalls(const struct judge *judge, enum metric metric)
{
    struct comparison *comparison = judge->comparison;
    const struct conditions *conditions = &judge->conditions;
    const struct metric_rule *rule = metric_rule(metric);
    const char *exception = rule->has_steady_form ? ", unless most runs or waits grew" : "";
    if (floors_rise_with_stalls(conditions, metric, &conditions->new)) {
        add(comparison, metric,
            "the host stalled NEW for %s, so a rise of under %s%s cannot be told from that%s",
            format_time(conditions->new.total_ns).text,
            format_time(floors_stall_margin(metric, &conditions->new)).text,
            rule->shape == SHAPE_ONE_SLICE ? "" : " in all", exception);
        return true;
    }
    if (floors_rise_with_stalls(conditions, metric, &conditions->old))
        add(comparison, metric, "the host stalled OLD for %s, which can hide a rise%s",
            format_time(conditions->old.total_ns).text, exception);
    return false;
}

static void add_doubted(struct comparison *comparison, const struct figure_change *change)
{
    static const char *const reasons[DOUBTS] = {
        [DOUBT_HOST] = "a short stall of the host can look like that",
        [DOUBT_CPU_WAITS] = "its process waited about as long for a CPU in OLD",
        [DOUBT_PACE] = "a host that stalls changes the sums of a window or a whole process",
        [DOUBT_OLD_RUNS] = "the two OLD runs disagree, and a third would say which is wild",
    };
    const struct figure *figure = change->figure;
    const struct gauge *gauge = figure->gauge;
    const uint64_t old = change->doubt == DOUBT_OLD_RUNS ? change->old_min : change->old_value;
    add(comparison, gauge->metric, "%s/%s rose from %s to %s%s%s, but %s",
        figure->thread->process->text, figure->thread->name->text, compare_amount(figure, old).text,
        compare_amount(figure, change->new_value).text, gauge->name->length > 0 ? " in " : "",
        gauge->name->text, reasons[change->doubt]);
}

// Runs with no fault and no hang have been compared in those too.
static bool is_measured(struct comparison *comparison, enum metric metric)
{
    if (metric == METRIC_PAGE_FAULTS)
        return comparison_has_group(comparison, figures_group(&comparison->table, GROUP_FAULTS));
    return comparison->has_compared[metric == METRIC_HANG ? METRIC_MAX : metric] ||
           comparison->has_compared[metric];
}

void blind_spots_collect(const struct judge *judge)
{
    struct comparison *comparison = judge->comparison;
    for (enum metric metric = METRIC_COUNT; metric < METRICS; metric++) {
        if (!is_measured(comparison, metric)) {
            add_unmeasured(comparison, metric);
            continue;
        }
        const bool explains_host = add_stalls(judge, metric);
        for (enum doubt doubt = DOUBT_HOST; doubt < DOUBTS; doubt++) {
            const struct figure_change *change = &comparison->doubted[metric][doubt];
            if (change->figure != NULL && !(doubt == DOUBT_HOST && explains_host))
                add_doubted(comparison, change);
        }
    }
    const size_t most_groups = 16;
    const struct list *groups = &comparison->table.groups;
    for (size_t i = 0, named = 0; i < groups->count && named < most_groups; i++) {
        const struct trace_group *group = groups->items[i];
        if (!group->has_counts || comparison_has_group(comparison, group))
            continue;
        add(comparison, METRIC_COUNT, "some run has no event of '%s'", group->name->text);
        named++;
    }
}
