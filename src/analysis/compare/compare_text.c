#include "analysis/compare/compare.h"

#include "analysis/compare/comparison.h"
#include "base/format.h"

#include <stdio.h>

// A row is 80 columns.
enum {
    THREAD_WIDTH = 27,
    FIGURE_WIDTH = 31,
};

static struct formatted amount(const struct figure_change *change, uint64_t value)
{
    return metric_is_time(change->figure->gauge->metric) ? format_time(value) : format_count(value);
}

static void print_sentence(struct printer *out, const struct figure_change *change)
{
    const struct figure *figure = change->figure;
    const struct gauge *gauge = figure->gauge;
    const char *name = gauge->name->text;
    const struct formatted now = amount(change, figure->new_value);
    print(out, "Regression: %s%s/%s ", figure->thread->is_in_old ? "" : "the new thread ",
          figure->thread->process->text, figure->thread->name->text);
    switch (gauge->metric) {
    case METRIC_COUNT:
        print(out, "%s %s %s times", gauge->is_syscall ? "calls" : "logs", name, now.text);
        break;
    case METRIC_PAGE_FAULTS:
        print(out, "takes %s page faults", now.text);
        break;
    case METRIC_CPU:
        print(out, "runs for %s", now.text);
        break;
    case METRIC_LOCK_WAIT:
        print(out, "waits %s for locks", now.text);
        break;
    case METRIC_RUNNABLE:
        print(out, "waits %s for a CPU", now.text);
        break;
    case METRIC_P50:
    case METRIC_P99:
        print(out, "takes %s for %s at the %s", now.text, name,
              gauge->metric == METRIC_P50 ? "median" : "99th percentile");
        break;
    }
    if (figure->thread->is_in_old)
        print(out, ", up from %s",
              change->old_value > 0 ? amount(change, change->old_value).text : "none");
    if (change->old_min != change->old_max)
        print(out, " (%s to %s)", amount(change, change->old_min).text,
              amount(change, change->old_max).text);
    print(out, ".\n");
}

static void print_row(struct printer *out, const struct figure_change *change)
{
    static const char *const titles[] = {
        [METRIC_COUNT] = "count of ",
        [METRIC_PAGE_FAULTS] = "page faults",
        [METRIC_CPU] = "CPU time",
        [METRIC_LOCK_WAIT] = "wait for locks",
        [METRIC_RUNNABLE] = "wait for a CPU",
        [METRIC_P50] = "median of ",
        [METRIC_P99] = "p99 of ",
    };
    const struct figure *figure = change->figure;
    char cell[2 * TASK_MAX_NAME + 2];
    snprintf(cell, sizeof cell, "%s/%s", figure->thread->process->text, figure->thread->name->text);
    print(out, "  ");
    print_cell(out, cell, THREAD_WIDTH);
    snprintf(cell, sizeof cell, " %s%s", titles[figure->gauge->metric], figure->gauge->name->text);
    print_cell(out, cell, FIGURE_WIDTH);
    print(out, " %9s %9s\n",
          figure->thread->is_in_old ? amount(change, change->old_value).text : "-",
          amount(change, figure->new_value).text);
}

static void print_table(struct printer *out, const char *title, const struct list *changes,
                        size_t first, uint64_t max_rows)
{
    if (changes->count <= first)
        return;
    const size_t end = first + (size_t)min_u64(changes->count - first, max_rows);
    print(out, "\n%-*s %9s %9s\n", THREAD_WIDTH + FIGURE_WIDTH + 2, title, "old", "new");
    for (size_t i = first; i < end; i++)
        print_row(out, changes->items[i]);
    if (end < changes->count)
        print(out, "  and %s more\n", format_count(changes->count - end).text);
}

static void print_threads(struct printer *out, const char *title, const struct list *threads,
                          uint64_t max_rows)
{
    const size_t end = (size_t)min_u64(threads->count, max_rows);
    if (end > 0)
        print(out, "\n%s\n", title);
    for (size_t i = 0; i < end; i++) {
        const struct named_thread *thread = threads->items[i];
        print(out, "  %s/%s\n", thread->process->text, thread->name->text);
    }
    if (end < threads->count)
        print(out, "  and %s more\n", format_count(threads->count - end).text);
}

// Of the finding that stands out most, be it a cause or an effect.
static void print_next_step(struct printer *out, const struct list *findings)
{
    const struct figure_change *chosen = NULL;
    for (size_t i = 0; i < findings->count; i++) {
        const struct figure_change *finding = findings->items[i];
        if (finding->why != NULL && (chosen == NULL || finding->weight > chosen->weight))
            chosen = finding;
    }
    if (chosen == NULL)
        return;
    const struct gauge *gauge = chosen->figure->gauge;
    char safe[8 * PRINTER_MAX_FORMATTED];
    print(out, "\nTo see why %s %s%s:\n  ", chosen->figure->thread->name->text,
          metric_is_percentile(gauge->metric) ? "is slow in " : "waits", gauge->name->text);
    print_bytes(out, safe, escape_controls(safe, sizeof safe, chosen->why, strlen(chosen->why)));
    print(out, "\n");
}

void compare_print_text(struct printer *out, const struct comparison *comparison)
{
    const size_t old_runs = comparison->run_count - 1;
    if (comparison->compared == 0)
        return;
    if (comparison->findings.count > 0)
        print_sentence(out, comparison->findings.items[0]);
    else
        print(out, "No regression: nothing rose by more than %g%% and by more than chance.\n",
              comparison->rules.threshold);
    print(out, "Compared %s %s%s of %s thread%s with %s old run%s.\n",
          format_count(comparison->compared).text,
          comparison->rules.counts_only ? "count" : "figure", format_plural(comparison->compared),
          format_count(comparison->shared_threads).text, format_plural(comparison->shared_threads),
          format_count(old_runs).text, format_plural(old_runs));
    print_table(out, "Also worse, perhaps as its effects", &comparison->findings, 1,
                comparison->max_rows);
    print_table(out, "Better", &comparison->improvements, 0, comparison->max_rows);
    print_threads(out, "New threads", &comparison->new_threads, comparison->max_rows);
    print_threads(out, "Vanished threads", &comparison->vanished_threads, comparison->max_rows);
    print_next_step(out, &comparison->findings);
}
