#include "analysis/compare/compare.h"

#include "analysis/compare/comparison.h"
#include "base/json.h"

static void put_names(struct json *json, const struct named_thread *thread)
{
    json_text(json, "process", thread->process->text);
    json_text(json, "thread", thread->name->text);
}

static void put_changes(struct json *json, const char *key, const struct list *changes)
{
    json_open_table(json, key);
    for (size_t i = 0; i < changes->count; i++) {
        const struct figure_change *change = changes->items[i];
        const struct figure *figure = change->figure;
        const struct gauge *gauge = figure->gauge;
        json_open_row(json);
        put_names(json, figure->thread);
        json_text(json, "metric", metric_rule(gauge->metric)->name);
        if (gauge->metric == METRIC_COUNT || !metric_is_sum(gauge->metric)) {
            json_text(json, "name", gauge->name->text);
            json_text(json, "category", gauge->group->name->text);
        }
        json_number(json, "old", change->old_value);
        json_number(json, "new", change->new_value);
        json_number(json, "old_min", change->old_min);
        json_number(json, "old_max", change->old_max);
        json_number(json, "floor", change->floor);
        json_flag(json, "new_thread", !figure->thread->is_in_old);
        json_flag(json, "inferred", change->is_inferred);
        if (change->why != NULL) {
            json_number(json, "limit", change->limit);
            json_text(json, "why", change->why);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_threads(struct json *json, const char *key, const struct list *threads)
{
    json_open_table(json, key);
    for (size_t i = 0; i < threads->count; i++) {
        json_open_row(json);
        put_names(json, threads->items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_blind_spots(struct json *json, const struct list *spots)
{
    json_open_table(json, "not_compared");
    for (size_t i = 0; i < spots->count; i++) {
        const struct blind_spot *spot = spots->items[i];
        for (enum metric metric = METRIC_COUNT; metric < METRICS; metric++) {
            if ((spot->metrics >> metric & 1) == 0)
                continue;
            json_open_row(json);
            json_text(json, "metric", metric_rule(metric)->name);
            json_text(json, "reason", spot->reason);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

static void put_runs(struct json *json, const struct comparison *comparison)
{
    json_open_table(json, "runs");
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        json_open_row(json);
        json_text(json, "file", run->file);
        json_number(json, "duration_ns", run->duration_ns);
        json_number(json, "cpus", run->cpus);
        json_number(json, "ticks_per_second", run->ticks_per_second);
        json_flag(json, "complete", run->loss == NULL);
        json_number_if(json, run->stalls.is_known, "stalled_ns", run->stalls.total_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_warnings(struct json *json, const struct diagnostics *warnings)
{
    json_open_table(json, "warnings");
    for (size_t i = 0; i < warnings->count; i++) {
        const struct ktrace2fxt_warning *warning = &warnings->list[i]->warning;
        json_open_row(json);
        json_text(json, "code", warning->code);
        json_number(json, "count", warning->count);
        json_text(json, "message", warning->message);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void compare_print_json(struct printer *out, const struct comparison *comparison, bool has_passed)
{
    const struct compare_verdict verdict = compare_verdict(comparison);
    struct json document = json_begin(out);
    struct json *json = &document;
    json_text(json, "file", comparison_new_run(comparison)->file);
    json_flag(json, "passed", has_passed);
    if (verdict.error != NULL)
        json_text(json, "error", verdict.error);
    json_flag(json, "regressed", verdict.regressed);
    json_number(json, "compared", comparison->compared);
    put_changes(json, "findings", &comparison->findings);
    put_changes(json, "improvements", &comparison->improvements);
    put_blind_spots(json, &comparison->not_compared);
    put_threads(json, "new_threads", &comparison->new_threads);
    put_threads(json, "vanished_threads", &comparison->vanished_threads);
    put_runs(json, comparison);
    put_warnings(json, verdict.warnings);
    json_end(json);
}
