#include "analysis/stats/coverage.h"

static uint64_t kept_length(const struct coverage *coverage, uint64_t from_ns, uint64_t to_ns)
{
    const struct selection *selection = &coverage->timeline->selection;
    return subtract_saturating(selection_clip(selection, to_ns),
                               selection_clip(selection, from_ns));
}

static void end_cpu_loss(const struct coverage *coverage, struct cpu_stats *cpu, uint64_t ns)
{
    if (cpu->is_in_loss && ns > cpu->lost_since) {
        cpu->lost_ns += kept_length(coverage, cpu->lost_since, ns);
        cpu->is_in_loss = false;
    }
}

// A loss lasts from its marker until there are records again.
void coverage_add(struct coverage *coverage, const struct timeline_event *event)
{
    if (coverage->is_in_loss && event->ns > coverage->lost_since) {
        coverage->lost_ns += kept_length(coverage, coverage->lost_since, event->ns);
        coverage->is_in_loss = false;
    }
    if (event->type == EVENT_SWITCH) {
        struct cpu_stats *cpu = map_get(coverage->cpus, event->cpu);
        cpu->is_busy = event->incoming != IDLE_TRACK;
        end_cpu_loss(coverage, cpu, event->ns);
    }
    if (event->type != EVENT_SPAN && event->type != EVENT_BEGIN)
        return;
    struct cpu_stats *cpu = coverage->threads[event->track].cpu;
    if (cpu != NULL) {
        cpu->irq_found_it_idle = !cpu->is_busy;
        end_cpu_loss(coverage, cpu, event->ns);
    }
    if (timeline_label(coverage->timeline, event)->role != ROLE_LOSS)
        return;
    if (event->detail == 0) {
        coverage->is_in_loss = true;
        coverage->lost_since = event->ns;
    } else if ((cpu = map_get(coverage->cpus, event->detail - 1)) != NULL && !cpu->is_in_loss) {
        cpu->is_in_loss = true;
        cpu->lost_since = event->ns;
    }
}

void coverage_finish(struct coverage *coverage, const struct list *cpus)
{
    for (size_t i = 0; i < cpus->count; i++) {
        struct cpu_stats *cpu = cpus->items[i];
        end_cpu_loss(coverage, cpu, coverage->timeline->extent->last_ns);
        cpu->lost_ns += coverage->lost_ns;
    }
}
