#include "analysis/why/overview.h"

enum {
    MOST_CPUS = 128
};

struct overview *overview_new(const struct trace *trace, size_t columns)
{
    const struct selection *selection = &trace->selection;
    const uint64_t from_ns =
        selection_clip(selection, min_u64(trace->extent.first_ns, trace->extent.last_ns));
    uint32_t all_cpus = trace->extent.cpus;
    for (size_t i = 0; i < trace_track_count(trace); i++) {
        uint16_t cpu = 0;
        if (event_thread_is_cpu(trace_thread(trace, i), &cpu) && cpu >= all_cpus)
            all_cpus = cpu + 1U;
    }
    const uint32_t cpus = (uint32_t)min_u64(all_cpus, MOST_CPUS);
    struct overview *overview = heap_alloc(trace->heap, 1, sizeof *overview);
    *overview = (struct overview){
        .trace = trace,
        .from_ns = from_ns,
        .to_ns = from_ns + selection->duration_ns,
        .column_ns = selection->duration_ns / columns + 1,
        .columns = columns,
        .cpus = cpus,
        .all_cpus = all_cpus,
        .has_runs = heap_alloc(trace->heap, all_cpus, sizeof(bool)),
        .load = heap_alloc(trace->heap, cpus * columns, sizeof(struct load_column)),
    };
    return overview;
}

static void spread(const struct overview *overview, uint32_t cpu, uint64_t from_ns, uint64_t to_ns,
                   bool is_loss)
{
    uint64_t at = subtract_saturating(from_ns, overview->from_ns);
    const uint64_t end = subtract_saturating(min_u64(to_ns, overview->to_ns), overview->from_ns);
    if (cpu >= overview->cpus || at >= end)
        return;
    for (size_t i = (size_t)(at / overview->column_ns); at < end; i++) {
        struct load_column *column = &overview->load[cpu * overview->columns + i];
        const uint64_t next = min_u64(end, (i + 1) * overview->column_ns);
        *(is_loss ? &column->lost_ns : &column->busy_ns) += next - at;
        at = next;
    }
}

static bool is_in_window(const struct overview *overview, uint64_t from_ns, uint64_t to_ns)
{
    return from_ns >= overview->from_ns && to_ns <= overview->to_ns;
}

void overview_add_run(struct overview *overview, const struct ledger_run *run)
{
    overview->has_runs[run->cpu] = true;
    spread(overview, run->cpu, run->start_ns, run->start_ns + run->length_ns, false);
    if (run->was_woken && run->is_chosen && !overview->has_arrows &&
        is_in_window(overview, run->start_ns - run->latency_ns, run->start_ns))
        histogram_add(&overview->of_runs, run->latency_ns);
}

void overview_add_arrow(struct overview *overview, const struct arrow_end *from,
                        const struct arrow_end *to)
{
    if (!arrow_is_wake(from, to))
        return;
    overview->has_arrows = true;
    if (to->is_chosen && is_in_window(overview, from->flow.ns, to->flow.ns))
        histogram_add(&overview->of_arrows, to->flow.ns - from->flow.ns);
}

void overview_add_loss(struct overview *overview, uint32_t cpu, uint64_t from_ns, uint64_t to_ns)
{
    spread(overview, cpu, from_ns, to_ns, true);
}

struct cpu_load overview_load(const struct overview *overview, uint32_t cpu, size_t column)
{
    const struct load_column *sums = &overview->load[cpu * overview->columns + column];
    const struct fxt_extent *kernel = trace_kernel_span(overview->trace);
    const uint64_t from_ns = overview->from_ns + column * overview->column_ns;
    const uint64_t to_ns = min_u64(from_ns + overview->column_ns, overview->to_ns);
    const uint64_t logged_ns =
        subtract_saturating(min_u64(to_ns, kernel->last_ns), max_u64(from_ns, kernel->first_ns));
    return (struct cpu_load){sums->busy_ns, subtract_saturating(logged_ns, sums->lost_ns),
                             sums->lost_ns > 0};
}
