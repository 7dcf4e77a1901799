#include "analysis/compare/compare_wording.h"

struct formatted compare_amount(const struct figure *figure, uint64_t value)
{
    return metric_is_time(figure->gauge->metric) ? format_time(value) : format_count(value);
}

static void print_doing(struct printer *out, const struct gauge *gauge, const char *amount)
{
    const char *name = gauge->name->text;
    switch (gauge->metric) {
    case METRIC_COUNT:
        print(out, "%s %s %s times", gauge->is_syscall ? "calls" : "logs", name, amount);
        break;
    case METRIC_PAGE_FAULTS:
        print(out, "takes %s page faults", amount);
        break;
    case METRIC_CPU:
        print(out, "runs for %s", amount);
        break;
    case METRIC_LOCK_WAIT:
    case METRIC_RUNNABLE:
        print(out, "waits %s for %s", amount, gauge->metric == METRIC_RUNNABLE ? "a CPU" : "locks");
        break;
    case METRIC_P50:
    case METRIC_P99:
        print(out, "takes %s for %s at the %s", amount, name,
              gauge->metric == METRIC_P50 ? "median" : "99th percentile");
        break;
    case METRIC_MAX:
        print(out, "takes %s for its slowest %s", amount, name);
        break;
    case METRIC_HANG:
    case METRICS:
        print(out, "never returns from a %s, which is open for %s", name, amount);
        break;
    }
}

void compare_print_change(struct printer *out, const struct figure_change *change)
{
    static const char *const newcomers[SCOPES] = {"the new thread ", "the new pool ",
                                                  "the new process "};
    const struct figure *figure = change->figure;
    const struct named_thread *thread = figure->thread;
    print(out, "%s%s/%s ", thread->is_in_old ? "" : newcomers[thread->scope], thread->process->text,
          thread->name->text);
    print_doing(out, figure->gauge, compare_amount(figure, change->new_value).text);
    if (thread->is_in_old)
        print(out, ", %s from %s", change->new_value > change->old_value ? "up" : "down",
              change->old_value > 0 ? compare_amount(figure, change->old_value).text : "none");
    if (change->old_min != change->old_max)
        print(out, " (%s to %s)", compare_amount(figure, change->old_min).text,
              compare_amount(figure, change->old_max).text);
    print(out, "%s.", change->is_inferred ? ", as inferred without the host's stalls" : "");
}

void compare_print_headline(struct printer *out, const struct comparison *comparison)
{
    if (comparison->findings.count == 0) {
        print(out, "No regression: nothing rose by more than %g%% and by more than chance.",
              comparison->rules.threshold);
        return;
    }
    print(out, "Regression: ");
    compare_print_change(out, comparison->findings.items[0]);
}

void compare_print_extent(struct printer *out, const struct comparison *comparison)
{
    const size_t old_runs = comparison->run_count - 1;
    print(out, "Compared %s %s%s of %s thread%s with %s old run%s.",
          format_count(comparison->compared).text,
          comparison->rules.counts_only ? "count" : "figure", format_plural(comparison->compared),
          format_count(comparison->shared_threads).text, format_plural(comparison->shared_threads),
          format_count(old_runs).text, format_plural(old_runs));
}

void compare_print_metrics(struct printer *out, const struct blind_spot *spot)
{
    const char *separator = "";
    for (enum metric metric = METRIC_COUNT; metric < METRICS; metric++) {
        if ((spot->metrics >> metric & 1) != 0) {
            print(out, "%s%s", separator, metric_rule(metric)->noun);
            separator = ", ";
        }
    }
}
