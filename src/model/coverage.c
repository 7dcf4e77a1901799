#include "model/coverage.h"

void coverage_count_cpus(struct coverage *coverage)
{
    coverage->cpus =
        heap_alloc(coverage->trace->heap, coverage->trace->extent.cpus, sizeof *coverage->cpus);
}

// ---- Each CPU ----

static size_t counted_cpus(const struct coverage *coverage)
{
    return coverage->cpus != NULL ? coverage->trace->extent.cpus : 0;
}

static uint64_t clip(const struct coverage *coverage, uint64_t ns)
{
    const struct trace *trace = coverage->trace;
    const struct fxt_extent *span = trace_kernel_span(trace);
    return selection_clip(&trace->selection, min_u64(max_u64(ns, span->first_ns), span->last_ns));
}

static void lose_cpu(struct coverage *coverage, struct cpu_coverage *cpu, uint64_t ns)
{
    coverage->unknown_cpus += !cpu->is_unknown;
    cpu->unknown_since = cpu->is_unknown ? cpu->unknown_since : ns;
    cpu->resumed_ns = UINT64_MAX;
    cpu->is_unknown = true;
}

static void regain_cpu(struct coverage *coverage, struct cpu_coverage *cpu, uint64_t ns)
{
    const uint64_t from_ns = clip(coverage, cpu->unknown_since);
    const uint64_t to_ns = max_u64(from_ns, clip(coverage, ns));
    cpu->lost_ns += to_ns - from_ns;
    if (coverage->on_unknown_cpu != NULL)
        coverage->on_unknown_cpu(coverage->context, (uint32_t)(cpu - coverage->cpus), from_ns,
                                 to_ns);
    cpu->is_unknown = false;
    coverage->unknown_cpus--;
}

uint64_t coverage_known_ns(const struct coverage *coverage, uint32_t cpu)
{
    const uint64_t whole_ns = subtract_saturating(clip(coverage, UINT64_MAX), clip(coverage, 0));
    return cpu < counted_cpus(coverage) ? subtract_saturating(whole_ns, coverage->cpus[cpu].lost_ns)
                                        : subtract_saturating(whole_ns, coverage->lost_on_all_ns);
}

// ---- Each loss ----

static bool is_ended_by(const struct item *mark, const struct item *item,
                        const struct event_label *label)
{
    const bool is_mark = label != NULL && label->role == ROLE_LOSS;
    if (is_mark && item->loss_cpu == mark->loss_cpu && item->label == mark->label)
        return true;
    if (item->ns <= mark->ns)
        return false;
    if (!loss_is_of_all_cpus(mark))
        return item->type == ITEM_SWITCH && item->cpu + 1U == mark->loss_cpu;
    return label == NULL || label->is_of_kernel || is_mark;
}

static void end_loss(struct coverage *coverage, const struct item *mark, uint64_t ns)
{
    if (coverage->on_end != NULL)
        coverage->on_end(coverage->context, &(struct loss_span){*mark, ns});
    if (!loss_is_of_all_cpus(mark))
        return;
    const uint64_t from_ns = max_u64(mark->ns, coverage->lost_on_all_until);
    coverage->lost_on_all_ns += subtract_saturating(clip(coverage, ns), clip(coverage, from_ns));
    coverage->lost_on_all_until = ns;
    for (size_t i = 0; i < counted_cpus(coverage); i++)
        coverage->cpus[i].resumed_ns = ns;
}

static void start_loss(struct coverage *coverage, const struct item *mark,
                       const struct event_label *label)
{
    struct heap *heap = coverage->trace->heap;
    coverage->marks =
        list_make_room(heap, coverage->marks, coverage->count, &coverage->capacity, sizeof *mark);
    coverage->open = list_make_room(heap, coverage->open, coverage->open_count,
                                    &coverage->open_capacity, sizeof(size_t));
    coverage->open[coverage->open_count++] = coverage->count;
    coverage->marks[coverage->count++] = *mark;
    coverage->kinds |= label->loss;
    const bool is_of_all = loss_is_of_all_cpus(mark);
    const size_t end =
        is_of_all ? counted_cpus(coverage) : min_size(mark->loss_cpu, counted_cpus(coverage));
    for (size_t i = is_of_all ? 0 : mark->loss_cpu - 1; i < end; i++) {
        lose_cpu(coverage, &coverage->cpus[i], mark->ns);
        coverage->cpus[i].latest_mark_ns = mark->ns;
        coverage->cpus[i].has_own_loss |= !is_of_all;
    }
}

void coverage_add_slow(struct coverage *coverage, const struct item *item,
                       const struct event_label *label)
{
    size_t left = 0;
    for (size_t i = 0; i < coverage->open_count; i++) {
        if (is_ended_by(&coverage->marks[coverage->open[i]], item, label))
            end_loss(coverage, &coverage->marks[coverage->open[i]], item->ns);
        else
            coverage->open[left++] = coverage->open[i];
    }
    coverage->open_count = left;
    struct cpu_coverage *cpu = item->type == ITEM_SWITCH && item->cpu < counted_cpus(coverage)
                                   ? &coverage->cpus[item->cpu]
                                   : NULL;
    if (cpu != NULL && cpu->is_unknown && item->ns > cpu->latest_mark_ns) {
        regain_cpu(coverage, cpu,
                   cpu->has_own_loss ? item->ns : min_u64(item->ns, cpu->resumed_ns));
        cpu->has_own_loss = false;
    }
    if (label != NULL && label->role == ROLE_LOSS && item->type == ITEM_SPAN)
        start_loss(coverage, item, label);
}

// A switch at a loss's own time is one that ends the records before it.
size_t coverage_next_loss(const struct coverage *coverage, uint64_t ns)
{
    if (coverage->open_count > 0)
        return coverage->open[0];
    return coverage->count - (coverage->count > 0 && coverage->marks[coverage->count - 1].ns == ns);
}

void coverage_finish(struct coverage *coverage)
{
    for (size_t i = 0; i < coverage->open_count; i++)
        end_loss(coverage, &coverage->marks[coverage->open[i]], UINT64_MAX);
    coverage->open_count = 0;
    for (size_t i = 0; i < counted_cpus(coverage); i++) {
        if (coverage->cpus[i].is_unknown)
            regain_cpu(coverage, &coverage->cpus[i], UINT64_MAX);
    }
}

// ---- Losses without a mark ----

static unsigned marked_kinds(const struct trace *trace)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < trace->labels.all.count; i++)
        kinds |= ((const struct event_label *)trace->labels.all.items[i])->loss;
    return kinds;
}

unsigned coverage_unmarked_losses(const struct trace *trace, const struct diagnostics *diagnostics)
{
    return (diagnostics_have_damage(diagnostics) ? LOSS_DAMAGE & ~marked_kinds(trace) : 0U) |
           (trace->has_unmarked_overflow ? LOSS_BUFFER_FULL : 0U);
}
