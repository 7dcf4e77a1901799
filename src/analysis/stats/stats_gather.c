#include "analysis/stats/stats.h"

#include "analysis/ledger.h"
#include "analysis/stats/traffic.h"
#include "fxt/names.h"

struct gatherer {
    struct stats *stats;
    struct trace *trace;
    struct heap *heap;
    struct map cpus;
    struct thread_stats *threads; // by track
    struct slice_stats *slices;   // by label

    struct map locks;        // by process and lock number
    struct map lock_waiters; // by track and lock number
    struct traffic *traffic;
    struct counter_stats *counters; // by series
};

static struct cpu_stats *find_cpu(struct gatherer *gatherer, uint16_t number)
{
    struct cpu_stats *cpu = rows_find(&gatherer->stats->cpus, &gatherer->cpus, number, sizeof *cpu);
    cpu->cpu = number;
    return cpu;
}

static void count_lock_wait(struct gatherer *gatherer, const struct ledger_slice *slice)
{
    struct trace *trace = gatherer->trace;
    const struct lock awaited = lock_of_slice(trace, slice);
    if (awaited.kind == LOCK_NONE)
        return;
    struct lock_stats *lock =
        rows_find(&gatherer->stats->locks, &gatherer->locks, lock_key(&awaited), sizeof *lock);
    if (lock->waits.count == 0)
        *lock = (struct lock_stats){
            .lock = awaited,
            .row_number = (uint32_t)gatherer->stats->locks.count,
            .process = awaited.process != NULL ? awaited.process
                                               : task_table_process(&trace->selection.tasks, 0)};
    stats_add_time(&lock->waits, slice->length_ns);
    // One that is cut off may yet time out.
    lock->timeouts += (slice->start->marks & MARK_TIMED_OUT) != 0;
    lock->releases +=
        (slice->start->marks & (MARK_TIMED_OUT | MARK_UNFINISHED | MARK_CLIPPED)) == 0;
    const uint64_t waiter = join_words(slice->start->track, lock->row_number);
    if (map_get(&gatherer->lock_waiters, waiter) == NULL) {
        map_put(&gatherer->lock_waiters, waiter, lock);
        lock->threads++;
    }
}

static void count_by_label(struct gatherer *gatherer, const struct ledger_slice *slice)
{
    struct slice_stats *row = &gatherer->slices[slice->label->index];
    if (slice->label->role != ROLE_INTERRUPT)
        durations_add(&row->lengths, gatherer->trace->scratch, slice->length_ns);
    row->self_ns = add_saturating(row->self_ns, slice->self_ns);
    row->label = slice->label;
    stats_add_time(&row->slices, slice->length_ns);
    row->on_cpu_ns = add_saturating(row->on_cpu_ns, slice->on_cpu_ns);
    row->on_cpu_tracks += gatherer->threads[slice->start->track].cpu != NULL;
    if (slice->start->marks == 0)
        return;
    row->unfinished += (slice->start->marks & MARK_UNFINISHED) != 0;
    row->began_before_trace += (slice->start->marks & MARK_BEGAN_BEFORE_TRACE) != 0;
    row->continued += (slice->start->marks & MARK_CONTINUED) != 0;
    row->clipped += (slice->start->marks & MARK_CLIPPED) != 0;
}

static void on_slice(void *context, const struct ledger_slice *slice)
{
    struct gatherer *gatherer = context;
    struct thread_stats *thread = &gatherer->threads[slice->start->track];
    // A thread's row must not depend on which others are chosen.
    gatherer->stats->recorded.page_faults |= slice->label->role == ROLE_PAGE_FAULT;
    traffic_add_slice(gatherer->traffic, slice);
    if (!slice->is_chosen)
        return;
    count_by_label(gatherer, slice);
    thread->is_seen |= slice->label->role != ROLE_LOSS;
    switch (slice->label->role) {
    case ROLE_SYSCALL:
        thread->makes_syscalls |= slice->start->marks == 0;
        break;
    case ROLE_INTERRUPT:
        if (thread->cpu != NULL) {
            thread->cpu->irq_ns = add_saturating(thread->cpu->irq_ns, slice->length_ns);
            thread->cpu->idle_irq_ns += thread->cpu->irq_found_it_idle ? slice->self_ns : 0;
        }
        break;
    case ROLE_PAGE_FAULT:
        stats_add_time(&thread->page_faults, slice->length_ns);
        break;
    case ROLE_BLOCKED:
    case ROLE_FUTEX_WAIT:
    case ROLE_MUTEX_WAIT:
    case ROLE_RWLOCK_WAIT:
        count_lock_wait(gatherer, slice);
        break;
    default:
        break;
    }
}

static void on_run(void *context, const struct ledger_run *run)
{
    struct gatherer *gatherer = context;
    struct thread_stats *thread = &gatherer->threads[run->track];
    traffic_add_run(gatherer->traffic, run);
    if (!run->is_chosen)
        return;
    thread->is_seen = true;
    thread->untimed_wakes += run->has_untimed_wake;
    thread->preemptions += run->ended_runnable;
    stats_add_time(&thread->runs, run->length_ns);
    stats_add_time(&find_cpu(gatherer, run->cpu)->runs, run->length_ns);
}

static void on_wait(void *context, uint32_t track, struct ledger_wait wait)
{
    struct thread_stats *thread = &((struct gatherer *)context)->threads[track];
    thread->is_seen |= selection_keeps_thread(thread->thread);
    thread->runnable_ns += wait.length_ns;
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    traffic_add_arrow(((struct gatherer *)context)->traffic, from, to);
}

static void on_item(void *context, const struct ledger *ledger, const struct item *item,
                    const struct event_label *label)
{
    (void)ledger;
    struct gatherer *gatherer = context;
    if (item->type == ITEM_SWITCH) {
        struct cpu_stats *cpu = find_cpu(gatherer, item->cpu);
        cpu->is_busy = item->incoming != IDLE_TRACK;
        cpu->has_switch = true;
        gatherer->stats->recorded.switches = true;
    } else if (item->type == ITEM_COUNTER) {
        counters_add(gatherer->counters, &gatherer->stats->counters, gatherer->trace, item);
    } else if (item->type <= ITEM_BEGIN && label->role == ROLE_INTERRUPT) {
        struct cpu_stats *cpu = gatherer->threads[item->track].cpu;
        if (cpu != NULL)
            cpu->irq_found_it_idle = !cpu->is_busy;
    }
}

static void start_from_tallies(struct gatherer *gatherer)
{
    for (size_t i = 0; i < gatherer->trace->labels.all.count; i++) {
        const struct event_label *label = gatherer->trace->labels.all.items[i];
        const struct durations tallied = label->tallied;
        gatherer->slices[i] =
            (struct slice_stats){.label = tallied.count > 0 ? label : NULL,
                                 .slices = {tallied.count, tallied.total_ns, tallied.max_ns},
                                 .on_cpu_ns = tallied.total_ns,
                                 .self_ns = tallied.total_ns,
                                 .lengths = tallied};
        gatherer->stats->channel_writes += label->role == ROLE_CHANNEL_WRITE ? tallied.count : 0;
        gatherer->stats->channel_reads += label->role == ROLE_CHANNEL_READ ? tallied.count : 0;
    }
}

static void collect_slices(struct gatherer *gatherer)
{
    struct stats *stats = gatherer->stats;
    for (size_t i = 0; i < gatherer->trace->labels.all.count; i++) {
        struct slice_stats *row = &gatherer->slices[i];
        if (row->label == NULL)
            continue;
        const enum role role = row->label->role;
        list_add(role == ROLE_SYSCALL     ? &stats->syscalls
                 : role == ROLE_INTERRUPT ? &stats->irqs
                                          : &stats->other_slices,
                 gatherer->heap, row);
    }
}

static void collect_threads(struct gatherer *gatherer)
{
    const struct task_table *tasks = &gatherer->trace->selection.tasks;
    struct process_stats *processes =
        heap_alloc(gatherer->heap, tasks->processes.count, sizeof *processes);
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct thread_stats *row = &gatherer->threads[i];
        struct process_stats *process = &processes[row->thread->process->index];
        if (!row->is_seen || (row->cpu != NULL && row->runs.count == 0))
            continue;
        list_add(&gatherer->stats->threads, gatherer->heap, row);
        if (process->threads++ == 0)
            list_add(&gatherer->stats->processes, gatherer->heap, process);
        process->process = row->thread->process;
        process->cpu_ns = add_saturating(process->cpu_ns, row->runs.total_ns);
        process->page_faults += row->page_faults.count;
        process->page_fault_ns = add_saturating(process->page_fault_ns, row->page_faults.total_ns);
    }
}

// A thread that makes syscalls but is in no switch has kept some CPU that has no switch either.
static void judge_cpus(struct gatherer *gatherer, const struct coverage *coverage)
{
    struct stats *stats = gatherer->stats;
    bool has_unplaced = false;
    for (size_t i = 0; i < stats->threads.count; i++) {
        struct thread_stats *row = stats->threads.items[i];
        row->is_unplaced =
            row->makes_syscalls && row->runs.count == 0 && !thread_is_kernel(row->thread);
        has_unplaced |= row->is_unplaced;
    }
    for (size_t i = 0; i < stats->cpus.count; i++) {
        struct cpu_stats *cpu = stats->cpus.items[i];
        const bool is_known = stats->recorded.switches &&
                              (cpu->has_switch || (!has_unplaced && coverage->count == 0));
        cpu->known_ns = is_known ? coverage_known_ns(coverage, cpu->cpu) : 0;
    }
}

void stats_gather(struct stats *stats, struct trace *trace, struct item_source source,
                  const struct diagnostics *diagnostics)
{
    struct heap *heap = trace->heap;
    struct gatherer gatherer = {
        .stats = stats,
        .trace = trace,
        .heap = heap,
        .threads = heap_alloc(heap, trace_track_count(trace), sizeof(struct thread_stats)),
        .slices = heap_alloc(heap, trace->labels.all.count, sizeof(struct slice_stats)),
        .counters = heap_alloc(heap, trace->series.count, sizeof(struct counter_stats)),
    };
    *stats = (struct stats){.losses = coverage_unmarked_losses(trace, diagnostics)};
    map_init(&gatherer.cpus, heap);
    gatherer.traffic = traffic_new(stats, trace, gatherer.threads);
    map_init(&gatherer.locks, heap);
    map_init(&gatherer.lock_waiters, heap);
    for (size_t i = 0; i < trace_track_count(trace); i++) {
        uint16_t cpu = 0;
        gatherer.threads[i].thread = trace_thread(trace, i);
        if (event_thread_is_cpu(trace_thread(trace, i), &cpu))
            gatherer.threads[i].cpu = find_cpu(&gatherer, cpu);
    }
    start_from_tallies(&gatherer);

    const struct coverage *coverage =
        ledger_play_kept(trace, source,
                         &(struct ledger_observer){&gatherer, on_slice, on_run, on_wait, on_arrow,
                                                   NULL, on_item, NULL});

    traffic_finish(gatherer.traffic);
    stats->losses |= coverage->kinds;
    collect_slices(&gatherer);
    collect_threads(&gatherer);
    judge_cpus(&gatherer, coverage);
    stats_rank(stats);
    stats->trace = trace;
    stats->options = trace->selection.options;
    stats->start_ns = trace->extent.first_ns <= trace->extent.last_ns
                          ? selection_clip(&trace->selection, trace->extent.first_ns)
                          : 0;
    stats->duration_ns = trace->selection.duration_ns;
    stats->is_filtered = options_have_filter(trace->selection.options);
    stats->recorded.syscalls = stats->syscalls.count > 0;
    stats->recorded.irqs = stats->irqs.count > 0;
    stats->recorded.locks = stats->locks.count > 0;
}
