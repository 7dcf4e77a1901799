#include "analysis/stats/stats.h"

#include "analysis/stats/coverage.h"
#include "analysis/stats/traffic.h"
#include "fxt/names.h"
#include "timeline/replay/replay.h"

struct gatherer {
    struct stats *stats;
    struct timeline *timeline;
    struct heap *heap;
    struct map cpus;
    struct thread_stats *threads; // by track
    struct slice_stats *slices;   // by label

    struct map locks;        // by process and lock number
    struct map lock_waiters; // by track and lock number
    struct traffic *traffic;
    struct coverage coverage;
};

const char *stats_loss_name(enum loss loss)
{
    if (loss == LOSS_BUFFER_FULL)
        return FXT_NAME_BUFFER_FULL;
    if (loss == LOSS_DROPS)
        return FXT_NAME_RECORDS_DROPPED;
    return loss == LOSS_PAUSE ? FXT_NAME_PAUSED : FXT_NAME_DAMAGED;
}

static struct cpu_stats *find_cpu(struct gatherer *gatherer, uint16_t number)
{
    struct cpu_stats *cpu = rows_find(&gatherer->stats->cpus, &gatherer->cpus, number, sizeof *cpu);
    cpu->cpu = number;
    return cpu;
}

// A futex belongs to its process, but a kernel mutex is the same one whoever waits for it.
static void count_lock_wait(struct gatherer *gatherer, const struct replay_slice *slice)
{
    struct timeline *timeline = gatherer->timeline;
    const bool is_futex = slice->label->role == ROLE_FUTEX_WAIT;
    const struct trace_process *process =
        is_futex ? timeline->tracks[slice->start->track].thread->process
                 : task_table_process(&timeline->selection.tasks, 0);
    const enum role role =
        slice->label->role == ROLE_BLOCKED ? ROLE_MUTEX_WAIT : slice->label->role;
    const uint64_t key = join_words(is_futex ? process->index : UINT32_MAX - role, slice->detail);
    struct lock_stats *lock =
        rows_find(&gatherer->stats->locks, &gatherer->locks, key, sizeof *lock);
    if (lock->waits.count == 0) {
        *lock = (struct lock_stats){.role = role,
                                    .has_address = slice->detail != 0,
                                    .process = process,
                                    .number = (uint32_t)gatherer->stats->locks.count};
        if (lock->has_address)
            lock->address =
                ((const struct lock_address *)timeline->locks.items[slice->detail - 1])->address;
    }
    stats_add_time(&lock->waits, slice->length_ns);
    const uint64_t waiter = join_words(slice->start->track, lock->number);
    if (map_get(&gatherer->lock_waiters, waiter) == NULL) {
        map_put(&gatherer->lock_waiters, waiter, lock);
        lock->threads++;
    }
}

static void count_by_label(struct gatherer *gatherer, const struct replay_slice *slice)
{
    struct slice_stats *row = &gatherer->slices[slice->label->index];
    if (slice->label->role != ROLE_INTERRUPT)
        durations_add(&row->lengths, gatherer->timeline->scratch, slice->length_ns);
    row->self_ns = add_saturating(row->self_ns, slice->self_ns);
    row->label = slice->label;
    stats_add_time(&row->slices, slice->length_ns);
    row->on_cpu_ns = add_saturating(row->on_cpu_ns, slice->on_cpu_ns);
    row->unfinished += (slice->marks & MARK_UNFINISHED) != 0;
    row->began_before_trace += (slice->marks & MARK_BEGAN_BEFORE_TRACE) != 0;
    row->continued += (slice->marks & MARK_CONTINUED) != 0;
    row->clipped += (slice->marks & MARK_CLIPPED) != 0;
    row->on_cpu_tracks += gatherer->threads[slice->start->track].cpu != NULL;
}

static void on_slice(void *context, const struct replay_slice *slice)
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
        if (slice->detail != 0 && (slice->marks & MARK_FOR_MUTEX) != 0 &&
            (slice->parent == NULL || slice->parent->role != ROLE_MUTEX_WAIT))
            count_lock_wait(gatherer, slice);
        break;
    case ROLE_FUTEX_WAIT:
    case ROLE_MUTEX_WAIT:
    case ROLE_RWLOCK_WAIT:
        if (slice->detail != 0 || slice->label->detail_arg == NULL)
            count_lock_wait(gatherer, slice);
        break;
    default:
        break;
    }
}

static void on_run(void *context, const struct replay_run *run)
{
    struct gatherer *gatherer = context;
    struct thread_stats *thread = &gatherer->threads[run->start->incoming];
    traffic_add_run(gatherer->traffic, run);
    if (!run->is_chosen)
        return;
    thread->is_seen = true;
    thread->preemptions += run->ended_runnable;
    stats_add_time(&thread->runs, run->length_ns);
    stats_add_time(&find_cpu(gatherer, run->start->cpu)->runs, run->length_ns);
    thread->runnable_ns += run->runnable_ns;
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    traffic_add_arrow(((struct gatherer *)context)->traffic, from, to);
}

static void on_event(void *context, const struct replay *replay, const struct timeline_event *event)
{
    (void)replay;
    coverage_add(&((struct gatherer *)context)->coverage, event);
}

static void collect_slices(struct gatherer *gatherer)
{
    struct stats *stats = gatherer->stats;
    for (size_t i = 0; i < gatherer->timeline->labels.all.count; i++) {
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
    const struct task_table *tasks = &gatherer->timeline->selection.tasks;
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

// Lost data is a fact of the whole trace, so the filters do not hide it.
static unsigned find_losses(const struct timeline *timeline, const struct diagnostics *diagnostics)
{
    unsigned losses = (diagnostics_have_damage(diagnostics) ? LOSS_DAMAGE : 0U) |
                      (diagnostics_have(diagnostics, DIAG_BUFFER_FULL) ? LOSS_BUFFER_FULL : 0U) |
                      (diagnostics_have(diagnostics, DIAG_RECORDS_DROPPED) ? LOSS_DROPS : 0U) |
                      (diagnostics_have(diagnostics, DIAG_PAUSED) ? LOSS_PAUSE : 0U);
    for (size_t i = 0; i < timeline->labels.all.count; i++) {
        const struct event_label *label = timeline->labels.all.items[i];
        for (unsigned loss = 1; label->role == ROLE_LOSS && loss <= LAST_LOSS; loss <<= 1) {
            if (strcmp(label->name->text, stats_loss_name((enum loss)loss)) == 0)
                losses |= loss;
        }
    }
    return losses;
}

void stats_gather(struct stats *stats, struct timeline *timeline,
                  const struct diagnostics *diagnostics)
{
    struct heap *heap = timeline->heap;
    struct gatherer gatherer = {
        .stats = stats,
        .timeline = timeline,
        .heap = heap,
        .threads =
            heap_alloc(heap, timeline->selection.tasks.threads.count, sizeof(struct thread_stats)),
        .slices = heap_alloc(heap, timeline->labels.all.count, sizeof(struct slice_stats)),
    };
    *stats = (struct stats){.losses = find_losses(timeline, diagnostics)};
    map_init(&gatherer.cpus, heap);
    gatherer.traffic = traffic_new(stats, timeline, gatherer.threads);
    gatherer.coverage = (struct coverage){
        .timeline = timeline, .threads = gatherer.threads, .cpus = &gatherer.cpus};
    map_init(&gatherer.locks, heap);
    map_init(&gatherer.lock_waiters, heap);
    for (size_t i = 0; i < timeline->cpu_count; i++) {
        if (timeline->cpus[i].has_switch)
            find_cpu(&gatherer, (uint16_t)i);
    }
    for (size_t i = 0; i < timeline->selection.tasks.threads.count; i++) {
        uint16_t cpu = 0;
        gatherer.threads[i].thread = timeline->tracks[i].thread;
        if (event_thread_is_cpu(timeline->tracks[i].thread, &cpu))
            gatherer.threads[i].cpu = find_cpu(&gatherer, cpu);
    }

    replay_timeline(timeline, &(struct replay_observer){.context = &gatherer,
                                                        .on_slice = on_slice,
                                                        .on_run = on_run,
                                                        .on_arrow = on_arrow,
                                                        .on_event = on_event});

    traffic_finish(gatherer.traffic);
    coverage_finish(&gatherer.coverage, &stats->cpus);
    collect_slices(&gatherer);
    collect_threads(&gatherer);
    stats_rank(stats);
    stats->heap = heap;
    stats->options = timeline->selection.options;
    stats->start_ns = timeline->extent->first_ns <= timeline->extent->last_ns
                          ? selection_clip(&timeline->selection, timeline->extent->first_ns)
                          : 0;
    stats->duration_ns = timeline->selection.duration_ns;
    stats->is_filtered = options_have_filter(timeline->selection.options);
    stats->recorded.switches = timeline->cpu_count > 0 && timeline->keeps_scheduling;
    stats->recorded.syscalls = stats->syscalls.count > 0;
    stats->recorded.irqs = stats->irqs.count > 0;
    stats->recorded.locks = stats->locks.count > 0;
}
