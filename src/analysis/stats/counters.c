#include "analysis/stats/counters.h"

#include <math.h>

enum {
    SAMPLES_BUDGET = 4 << 20
};

struct sample {
    uint64_t ns;
    double value;
    struct counter_stats *series;
    const struct trace_thread *thread;
};

static double value_of(const struct fxt_decoded_arg *arg)
{
    double value = (double)arg->value;
    if (arg->type == FXT_ARG_DOUBLE)
        memcpy(&value, &arg->value, sizeof value);
    else if ((arg->type == FXT_ARG_INT32 || arg->type == FXT_ARG_INT64) && arg->value > INT64_MAX)
        value = -(double)(0 - arg->value);
    return value;
}

static struct counter_stats *find_series(struct counters *counters, struct counter_stats wanted)
{
    const uint64_t parts[] = {wanted.label->index, wanted.argument->number, wanted.process->index,
                              wanted.id};
    const uint64_t key = hash_words(parts, COUNT_OF(parts), (uintptr_t)counters);
    struct counter_stats *series = map_get(&counters->series, key);
    if (series == NULL) {
        series = heap_alloc(counters->timeline->heap, 1, sizeof *series);
        *series = wanted;
        map_put(&counters->series, key, series);
    }
    return series;
}

void counters_add(struct counters *counters, const struct fxt_record *record)
{
    if (record->kind != FXT_KIND_EVENT || record->type != FXT_COUNTER ||
        !fxt_record_is_usable(record) || record->ns > VIEWER_MAX_NS)
        return;
    struct timeline *timeline = counters->timeline;
    struct task_table *tasks = &timeline->selection.tasks;
    if (counters->samples == NULL) {
        counters->samples = sorter_new(counters->scratch, sizeof(struct sample), SAMPLES_BUDGET);
        map_init(&counters->series, timeline->heap);
    }
    struct counter_stats series = {
        .label = event_labels_find(&timeline->labels, record->category, record->name),
        .process = task_table_process(tasks, record->thread.pid),
        .id = record->extra};
    for (size_t i = 0; i < record->arg_count && series.label->is_kept; i++) {
        const struct fxt_decoded_arg *arg = &record->args[i];
        if (!fxt_arg_is_number(arg->type) || !isfinite(value_of(arg)))
            continue;
        series.argument = task_table_name(tasks, arg->name);
        const struct sample sample = {record->ns, value_of(arg), find_series(counters, series),
                                      task_table_thread_of(tasks, record)};
        *(struct sample *)sorter_add(counters->samples, sizeof sample) = sample;
    }
}

void counters_collect(struct counters *counters, struct list *rows)
{
    struct selection *selection = &counters->timeline->selection;
    const struct sample *sample = NULL;
    while (counters->samples != NULL && (sample = sorter_next(counters->samples)) != NULL) {
        struct counter_stats *series = sample->series;
        if (!selection_keeps_thread(sample->thread) ||
            !selection_keeps_span(selection, sample->ns, sample->ns))
            continue;
        selection->has_kept = true;
        if (series->samples++ == 0) {
            list_add(rows, counters->timeline->heap, series);
            series->min = series->max = sample->value;
        }
        series->min = sample->value < series->min ? sample->value : series->min;
        series->max = sample->value > series->max ? sample->value : series->max;
        series->last = sample->value;
    }
}
