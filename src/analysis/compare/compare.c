#include "analysis/compare/compare.h"

#include "analysis/command.h"
#include "analysis/compare/blind_spots.h"
#include "analysis/compare/findings.h"
#include "analysis/compare/likeness.h"
#include "analysis/compare/measure.h"
#include "analysis/compare/next_step.h"
#include "analysis/rows.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_ROWS = 10
};

struct comparison *compare_new(struct compare_options rules)
{
    assert(rules.runs >= 2);
    struct comparison *comparison = calloc(1, sizeof *comparison);
    if (comparison != NULL)
        comparison->rules = rules;
    return comparison;
}

void compare_free(struct comparison *comparison)
{
    if (comparison != NULL)
        heap_release(&comparison->heap);
    free(comparison);
}

static void explain_failure(struct comparison *comparison)
{
    const char *file = "";
    const char *reason = comparison->rules.counts_only
                             ? "no kind of count was recorded in every run"
                             : "no kind of figure was recorded in every run";
    if (comparison->shared_threads == 0)
        reason =
            "no thread is active in both NEW and an OLD run, going by its name and its process's";
    for (size_t i = comparison->run_count; i-- > 0;) {
        if (!comparison->runs[i].is_active) {
            file = comparison->runs[i].file;
            reason = " has no thread's activity, or none that the filters keep";
        }
    }
    char text[MAX_MESSAGE];
    snprintf(text, sizeof text, "nothing can be compared: %s%s", file, reason);
    escape_controls(comparison->error, sizeof comparison->error, text, strlen(text));
}

static void conclude(struct comparison *comparison)
{
    bool all_are_active = true;
    for (size_t i = 0; i < comparison->run_count; i++)
        all_are_active &= comparison->runs[i].is_active;
    const struct judge judge = judge_new(comparison);
    // An empty OLD run would widen the spread until anything passed.
    if (all_are_active)
        findings_collect(&judge);
    if (comparison->compared > 0)
        blind_spots_collect(&judge);
    likeness_warn(comparison);
    if (comparison->compared == 0)
        explain_failure(comparison);
}

static void add_run(struct comparison *comparison, struct trace *trace,
                    const struct compare_input *input)
{
    assert(comparison->run_count < comparison->rules.runs);
    if (comparison->run_count == 0) {
        figures_init(&comparison->table, &comparison->heap, comparison->rules.runs - 1);
        comparison->runs =
            heap_alloc(&comparison->heap, comparison->rules.runs, sizeof *comparison->runs);
    }
    comparison->runs[comparison->run_count++] = (struct compared_run){
        .file = input->file,
        .duration_ns = trace->selection.duration_ns,
        .ticks_per_second = input->ticks_per_second,
        .cpus = trace->extent.cpus,
        .is_cut = trace->selection.duration_ns < fxt_extent_duration(&trace->extent),
    };
    measure_run(comparison, trace, input->items, input->diagnostics);
    if (comparison->run_count == comparison->rules.runs) {
        const struct options *options = trace->selection.options;
        comparison->max_rows = rows_wanted(options, DEFAULT_ROWS);
        comparison->choices = command_choices(&comparison->heap, options);
        conclude(comparison);
        next_step_suggest(comparison, options);
    }
}

void compare_add_run(struct comparison *comparison, struct trace *trace, struct compare_input input)
{
    if (setjmp(comparison->heap.on_failure) != 0)
        heap_refuse(trace->heap, comparison->heap.refusal);
    add_run(comparison, trace, &input);
}

struct compare_verdict compare_verdict(const struct comparison *comparison)
{
    assert(comparison->run_count == comparison->rules.runs);
    return (struct compare_verdict){
        .error = comparison->compared == 0 ? comparison->error : NULL,
        .regressed = comparison->findings.count > 0,
        .warnings = &comparison->warnings,
    };
}
