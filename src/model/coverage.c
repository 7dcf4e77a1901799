#include "model/coverage.h"

static bool is_ended_by(const struct item *mark, const struct item *item,
                        const struct event_label *label)
{
    const bool is_mark = label != NULL && label->role == ROLE_LOSS;
    if (is_mark && item->detail == mark->detail && item->label == mark->label)
        return true;
    if (item->ns <= mark->ns)
        return false;
    if (!loss_is_of_all_cpus(mark))
        return item->type == ITEM_SWITCH && item->cpu == loss_cpu(mark);
    return label == NULL || label->is_of_kernel || is_mark;
}

void coverage_add_slow(struct coverage *coverage, const struct item *item,
                       const struct event_label *label)
{
    size_t left = 0;
    for (size_t i = 0; i < coverage->open_count; i++) {
        const struct loss_span loss = {coverage->open[i], item->ns};
        if (is_ended_by(&loss.mark, item, label))
            coverage->on_end(coverage->context, &loss);
        else
            coverage->open[left++] = loss.mark;
    }
    coverage->open_count = left;
    if (label == NULL || label->role != ROLE_LOSS || item->type != ITEM_SPAN)
        return;
    coverage->open = list_make_room(coverage->trace->heap, coverage->open, coverage->open_count,
                                    &coverage->capacity, sizeof *coverage->open);
    coverage->open[coverage->open_count++] = *item;
}

void coverage_finish(struct coverage *coverage)
{
    for (size_t i = 0; i < coverage->open_count; i++)
        coverage->on_end(coverage->context, &(struct loss_span){coverage->open[i], UINT64_MAX});
    coverage->open_count = 0;
}

static bool has_mark(const struct trace *trace, const char *name)
{
    for (size_t i = 0; i < trace->labels.all.count; i++) {
        const struct event_label *label = trace->labels.all.items[i];
        if (label->role == ROLE_LOSS && strcmp(label->name->text, name) == 0)
            return true;
    }
    return false;
}

struct unmarked_losses coverage_unmarked_losses(const struct trace *trace,
                                                const struct diagnostics *diagnostics)
{
    return (struct unmarked_losses){
        diagnostics_have_damage(diagnostics) && !has_mark(trace, FXT_NAME_DAMAGED),
        trace->overflow_ns < trace->selection.to_ns && !has_mark(trace, FXT_NAME_BUFFER_FULL),
    };
}
