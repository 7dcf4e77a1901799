#include "inspect/stats.h"

#include "inspect/replay.h"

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

static void tally_add(struct tally *tally, uint64_t ns)
{
    tally->count++;
    tally->total_ns = add_saturating(tally->total_ns, ns);
    tally->max_ns = max_u64(tally->max_ns, ns);
}

const char *stats_loss_name(enum loss loss)
{
    if (loss == LOSS_BUFFER_FULL)
        return "buffer full";
    return loss == LOSS_PAUSE ? "tracing paused" : "damaged input";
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
static void count_lock_wait(struct gatherer *gatherer, const struct slice *slice)
{
    struct timeline *timeline = gatherer->timeline;
    const bool is_futex = slice->label->role == ROLE_FUTEX_WAIT;
    const struct process *process = is_futex ? timeline->tracks[slice->track].thread->process
                                             : roster_process(&timeline->roster, 0);
    const uint64_t key = join_words(is_futex ? process->index : UINT32_MAX, slice->detail);
    struct lock_stats *lock = map_get(&gatherer->locks, key);
    if (lock == NULL) {
        const struct lock_address *address = timeline->locks.items[slice->detail - 1];
        lock = list_add_new(&gatherer->stats->locks, gatherer->heap, sizeof *lock);
        *lock = (struct lock_stats){
            .is_futex = is_futex, .address = address->address, .process = process};
        map_put(&gatherer->locks, key, lock);
    }
    tally_add(&lock->waits, slice->length_ns);
    // A track's number is below 2^31, as each track takes two words of the file.
    const uint64_t waiter = join_words(slice->track * 2 + is_futex, slice->detail);
    if (map_get(&gatherer->lock_waiters, waiter) == NULL) {
        map_put(&gatherer->lock_waiters, waiter, lock);
        lock->threads++;
    }
}

static void count_by_label(struct gatherer *gatherer, const struct slice *slice)
{
    struct slice_stats *row = &gatherer->slices[slice->label->index];
    if (slice->label->role == ROLE_SYSCALL) {
        const size_t count = (size_t)row->slices.count;
        row->lengths = make_room(gatherer->heap, row->lengths, count, &row->lengths_capacity,
                                 sizeof *row->lengths);
        row->lengths[count] = slice->length_ns;
    }
    row->label = slice->label;
    tally_add(&row->slices, slice->length_ns);
    row->on_cpu_ns = add_saturating(row->on_cpu_ns, slice->on_cpu_ns);
    row->unfinished += (slice->marks & MARK_UNFINISHED) != 0;
    row->began_before_trace += (slice->marks & MARK_BEGAN_BEFORE_TRACE) != 0;
    row->continued += (slice->marks & MARK_CONTINUED) != 0;
    row->clipped += (slice->marks & MARK_CLIPPED) != 0;
    row->on_cpu_tracks += gatherer->threads[slice->track].cpu != NULL;
}

static void on_slice(void *context, const struct slice *slice)
{
    struct gatherer *gatherer = context;
    struct thread_stats *thread = &gatherer->threads[slice->track];
    count_by_label(gatherer, slice);
    thread->is_seen |= slice->label->role != ROLE_LOSS;
    switch (slice->label->role) {
    case ROLE_INTERRUPT:
        if (thread->cpu != NULL)
            thread->cpu->irq_ns = add_saturating(thread->cpu->irq_ns, slice->length_ns);
        break;
    case ROLE_PAGE_FAULT:
        tally_add(&thread->page_faults, slice->length_ns);
        gatherer->stats->recorded.page_faults = true;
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

static void on_run(void *context, const struct run *run)
{
    struct gatherer *gatherer = context;
    struct thread_stats *thread = &gatherer->threads[run->track];
    thread->is_seen = true;
    thread->preemptions += run->ended_runnable;
    tally_add(&thread->runs, run->length_ns);
    tally_add(&find_cpu(gatherer, run->cpu)->runs, run->length_ns);
    if (run->was_woken)
        tally_add(&thread->recorded_wakeups, run->latency_ns);
}

static void count_message(struct gatherer *gatherer, const struct arrow_end *write,
                          const struct arrow_end *read)
{
    const struct process *sender = gatherer->threads[write->track].thread->process;
    const struct process *receiver = gatherer->threads[read->track].thread->process;
    const uint64_t key = join_words(sender->index, receiver->index);
    struct channel_stats *channel = map_get(&gatherer->channels, key);
    if (channel == NULL) {
        channel = list_add_new(&gatherer->stats->channels, gatherer->heap, sizeof *channel);
        *channel = (struct channel_stats){.sender = sender, .receiver = receiver};
        map_put(&gatherer->channels, key, channel);
    }
    tally_add(&channel->messages, read->ns - write->ns);
    channel->bytes += write->detail;
    channel->inferred += (read->marks & MARK_INFERRED) != 0;
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    struct gatherer *gatherer = context;
    if (from->label->role == ROLE_CHANNEL_WRITE && to->label->role == ROLE_CHANNEL_READ) {
        count_message(gatherer, from, to);
    } else if (from->label->role == ROLE_WAKE && to->label->role == ROLE_WOKEN) {
        tally_add(&gatherer->threads[to->track].wakeups, to->ns - from->ns);
        gatherer->has_wakeup_arrows = true;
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
    for (size_t i = 0; i < gatherer->timeline->roster.threads.count; i++) {
        struct thread_stats *row = &gatherer->threads[i];
        if (!gatherer->has_wakeup_arrows)
            row->wakeups = row->recorded_wakeups;
        gatherer->stats->recorded.wakeups |= row->wakeups.count > 0;
        if (row->is_seen && (row->cpu == NULL || row->runs.count > 0))
            list_add(&gatherer->stats->threads, gatherer->heap, row);
    }
}

// Lost data is a fact of the whole trace, so the filters do not hide it.
static unsigned find_losses(const struct timeline *timeline)
{
    unsigned losses = findings_have_damage(timeline->findings) ? LOSS_DAMAGE : 0;
    if (findings_have(timeline->findings, FINDING_BUFFER_FULL))
        losses |= LOSS_BUFFER_FULL;
    for (size_t i = 0; i < timeline->labels.all.count; i++) {
        const struct label *label = timeline->labels.all.items[i];
        for (unsigned loss = 1; label->role == ROLE_LOSS && loss <= LOSS_DAMAGE; loss <<= 1) {
            if (strcmp(label->name->text, stats_loss_name((enum loss)loss)) == 0)
                losses |= loss;
        }
    }
    return losses;
}

void stats_add_losses(struct stats *stats, const struct ktrace2fxt *converter)
{
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(converter, i)) != NULL; i++) {
        if (warning->is_damage)
            stats->losses |= LOSS_DAMAGE;
        else if (strcmp(warning->code, "buffer-full") == 0)
            stats->losses |= LOSS_BUFFER_FULL;
        else if (strcmp(warning->code, "tracing-paused") == 0)
            stats->losses |= LOSS_PAUSE;
    }
}

void stats_gather(struct stats *stats, struct timeline *timeline)
{
    struct heap *heap = timeline->heap;
    struct gatherer gatherer = {
        .stats = stats,
        .timeline = timeline,
        .heap = heap,
        .threads = heap_alloc(heap, timeline->roster.threads.count, sizeof(struct thread_stats)),
        .slices = heap_alloc(heap, timeline->labels.all.count, sizeof(struct slice_stats)),
    };
    *stats = (struct stats){.losses = find_losses(timeline)};
    map_init(&gatherer.cpus, heap);
    map_init(&gatherer.channels, heap);
    map_init(&gatherer.locks, heap);
    map_init(&gatherer.lock_waiters, heap);
    for (size_t i = 0; i < timeline->cpu_count; i++) {
        if (timeline->cpus[i].has_switch)
            find_cpu(&gatherer, (uint16_t)i);
    }
    for (size_t i = 0; i < timeline->roster.threads.count; i++) {
        uint16_t cpu = 0;
        gatherer.threads[i].thread = timeline->tracks[i].thread;
        if (is_cpu_track(timeline->tracks[i].thread, &cpu))
            gatherer.threads[i].cpu = find_cpu(&gatherer, cpu);
    }

    replay_timeline(timeline, &(struct observer){&gatherer, on_slice, on_run, on_arrow});

    collect_slices(&gatherer);
    collect_threads(&gatherer);
    stats_rank(stats);
    stats->duration_ns = subtract_saturating(filter_clip(&timeline->filter, timeline->last_ns),
                                             filter_clip(&timeline->filter, timeline->first_ns));
    stats->is_filtered = options_have_filter(timeline->filter.options);
    stats->recorded.switches =
        timeline->cpu_count > 0 && timeline->scheduling_category->as_category == VERDICT_KEEP;
    stats->recorded.syscalls = stats->syscalls.count > 0;
    stats->recorded.irqs = stats->irqs.count > 0;
    stats->recorded.channels =
        stats->channel_writes + stats->channel_reads > 0 || stats->channels.count > 0;
    stats->recorded.locks = stats->locks.count > 0;
}
