#include "analysis/stats/stats.h"

#include "fxt/names.h"
#include "timeline/replay/replay.h"

struct gatherer {
    struct stats *stats;
    struct timeline *timeline;
    struct heap *heap;
    struct map cpus;
    struct thread_stats *threads; // by track
    struct slice_stats *slices;   // by label
    struct map channels;          // by both processes
    struct map locks;             // by process and lock number
    struct map lock_waiters;      // by track and lock number
    bool has_wakeup_arrows;
};

static void time_sum_add(struct time_sum *tally, uint64_t ns)
{
    tally->count++;
    tally->total_ns = add_saturating(tally->total_ns, ns);
    tally->max_ns = max_u64(tally->max_ns, ns);
}

const char *stats_loss_name(enum loss loss)
{
    if (loss == LOSS_BUFFER_FULL)
        return FXT_NAME_BUFFER_FULL;
    return loss == LOSS_PAUSE ? FXT_NAME_PAUSED : FXT_NAME_DAMAGED;
}

static struct cpu_stats *find_cpu(struct gatherer *gatherer, uint16_t number)
{
    struct cpu_stats *cpu = map_get(&gatherer->cpus, number);
    if (cpu == NULL) {
        cpu = list_add_new(&gatherer->stats->cpus, gatherer->heap, sizeof *cpu);
        cpu->cpu = number;
        map_put(&gatherer->cpus, number, cpu);
    }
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
    const uint64_t key = join_words(is_futex ? process->index : UINT32_MAX, slice->detail);
    struct lock_stats *lock = map_get(&gatherer->locks, key);
    if (lock == NULL) {
        const struct lock_address *address = timeline->locks.items[slice->detail - 1];
        lock = list_add_new(&gatherer->stats->locks, gatherer->heap, sizeof *lock);
        *lock = (struct lock_stats){
            .is_futex = is_futex, .address = address->address, .process = process};
        map_put(&gatherer->locks, key, lock);
    }
    time_sum_add(&lock->waits, slice->length_ns);
    // A track's number is below 2^31, as each track takes two words of the file.
    const uint64_t waiter = join_words(slice->start->track * 2 + is_futex, slice->detail);
    if (map_get(&gatherer->lock_waiters, waiter) == NULL) {
        map_put(&gatherer->lock_waiters, waiter, lock);
        lock->threads++;
    }
}

static void count_by_label(struct gatherer *gatherer, const struct replay_slice *slice)
{
    struct slice_stats *row = &gatherer->slices[slice->label->index];
    if (slice->label->role == ROLE_SYSCALL) {
        const size_t count = (size_t)row->slices.count;
        row->lengths = list_make_room(gatherer->heap, row->lengths, count, &row->lengths_capacity,
                                      sizeof *row->lengths);
        row->lengths[count] = slice->length_ns;
    }
    row->label = slice->label;
    time_sum_add(&row->slices, slice->length_ns);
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
    if (!slice->is_chosen)
        return;
    count_by_label(gatherer, slice);
    thread->is_seen |= slice->label->role != ROLE_LOSS;
    switch (slice->label->role) {
    case ROLE_INTERRUPT:
        if (thread->cpu != NULL)
            thread->cpu->irq_ns = add_saturating(thread->cpu->irq_ns, slice->length_ns);
        break;
    case ROLE_PAGE_FAULT:
        time_sum_add(&thread->page_faults, slice->length_ns);

        break;
    case ROLE_CHANNEL_WRITE:
        gatherer->stats->channel_writes++;
        break;
    case ROLE_CHANNEL_READ:
        gatherer->stats->channel_reads++;
        break;
    case ROLE_FUTEX_WAIT:
    case ROLE_MUTEX_WAIT:
        if (slice->detail != 0)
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
    gatherer->stats->recorded.wakeups |= run->was_woken;
    if (!run->is_chosen)
        return;
    thread->is_seen = true;
    thread->preemptions += run->ended_runnable;
    time_sum_add(&thread->runs, run->length_ns);
    time_sum_add(&find_cpu(gatherer, run->start->cpu)->runs, run->length_ns);
    if (run->was_woken)
        time_sum_add(&thread->recorded_wakeups, run->latency_ns);
}

static void count_message(struct gatherer *gatherer, const struct arrow_end *write,
                          const struct arrow_end *read)
{
    const struct trace_process *sender = gatherer->threads[write->event.track].thread->process;
    const struct trace_process *receiver = gatherer->threads[read->event.track].thread->process;
    const uint64_t key = join_words(sender->index, receiver->index);
    struct channel_stats *channel = map_get(&gatherer->channels, key);
    if (channel == NULL) {
        channel = list_add_new(&gatherer->stats->channels, gatherer->heap, sizeof *channel);
        *channel = (struct channel_stats){.sender = sender, .receiver = receiver};
        map_put(&gatherer->channels, key, channel);
    }
    time_sum_add(&channel->messages, read->event.ns - write->event.ns);
    channel->bytes += write->detail;
    channel->inferred += (read->marks & MARK_INFERRED) != 0;
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    struct gatherer *gatherer = context;
    if (from->label->role == ROLE_CHANNEL_WRITE && to->label->role == ROLE_CHANNEL_READ) {
        if (from->is_chosen && to->is_chosen)
            count_message(gatherer, from, to);
    } else if (from->label->role == ROLE_WAKE && to->label->role == ROLE_WOKEN) {
        time_sum_add(&gatherer->threads[to->event.track].wakeups, to->event.ns - from->event.ns);
        gatherer->stats->recorded.wakeups = gatherer->has_wakeup_arrows = true;
    }
}

// The least length that `percent` of them do not exceed. A search over the values needs no sort.
static uint64_t percentile(const struct slice_stats *row, uint64_t percent)
{
    const size_t count = (size_t)row->slices.count;
    const uint64_t rank = (row->slices.count * percent + 99) / 100;
    uint64_t low = 0;
    uint64_t high = row->slices.max_ns;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        size_t not_longer = 0;
        for (size_t i = 0; i < count; i++)
            not_longer += row->lengths[i] <= middle;
        if (not_longer >= rank)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void collect_slices(struct gatherer *gatherer)
{
    struct stats *stats = gatherer->stats;
    for (size_t i = 0; i < gatherer->timeline->labels.all.count; i++) {
        struct slice_stats *row = &gatherer->slices[i];
        if (row->label == NULL)
            continue;
        if (row->label->role == ROLE_SYSCALL) {
            row->p50_ns = percentile(row, 50);
            row->p99_ns = percentile(row, 99);
            list_add(&stats->syscalls, gatherer->heap, row);
        } else {
            list_add(row->label->role == ROLE_INTERRUPT ? &stats->irqs : &stats->other_slices,
                     gatherer->heap, row);
        }
    }
}

static void collect_threads(struct gatherer *gatherer)
{
    for (size_t i = 0; i < gatherer->timeline->selection.tasks.threads.count; i++) {
        struct thread_stats *row = &gatherer->threads[i];
        if (!gatherer->has_wakeup_arrows)
            row->wakeups = row->recorded_wakeups;

        if (row->is_seen && (row->cpu == NULL || row->runs.count > 0))
            list_add(&gatherer->stats->threads, gatherer->heap, row);
    }
}

// Lost data is a fact of the whole trace, so the filters do not hide it.
static unsigned find_losses(const struct timeline *timeline, const struct diagnostics *diagnostics)
{
    unsigned losses = (diagnostics_have_damage(diagnostics) ? LOSS_DAMAGE : 0U) |
                      (diagnostics_have(diagnostics, DIAG_BUFFER_FULL) ? LOSS_BUFFER_FULL : 0U) |
                      (diagnostics_have(diagnostics, DIAG_PAUSED) ? LOSS_PAUSE : 0U);
    for (size_t i = 0; i < timeline->labels.all.count; i++) {
        const struct event_label *label = timeline->labels.all.items[i];
        for (unsigned loss = 1; label->role == ROLE_LOSS && loss <= LOSS_DAMAGE; loss <<= 1) {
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
    map_init(&gatherer.channels, heap);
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
                                                        .on_arrow = on_arrow});

    collect_slices(&gatherer);
    collect_threads(&gatherer);
    stats_rank(stats);
    stats->duration_ns = timeline->selection.duration_ns;
    stats->is_filtered = options_have_filter(timeline->selection.options);
    stats->recorded.switches = timeline->cpu_count > 0 && timeline->keeps_scheduling;
    stats->recorded.syscalls = stats->syscalls.count > 0;
    stats->recorded.irqs = stats->irqs.count > 0;
    stats->recorded.channels =
        stats->channel_writes + stats->channel_reads > 0 || stats->channels.count > 0;
    stats->recorded.locks = stats->locks.count > 0;
}
