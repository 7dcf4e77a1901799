#include "analysis/why/operations.h"

enum {
    SORTER_BUDGET = 4 << 20
};

struct timed_slice {
    uint64_t key;
    uint64_t length_ns;
    uint64_t start_ns;
    uint32_t track;
    unsigned label : ITEM_LABEL_BITS;
    unsigned marks : 8;
};

void operations_init(struct operations *operations, const struct trace *trace,
                     const struct activity *activities, uint64_t most, bool uses_at)
{
    const struct selection *selection = &trace->selection;
    const struct option_time *at = &selection->options->at;
    const size_t track_count = selection->tasks.threads.count;
    *operations = (struct operations){
        .trace = trace,
        .activities = activities,
        .most = most,
        .candidates = sorter_new(trace->scratch, sizeof(struct timed_slice), SORTER_BUDGET),
        .is_cpu = heap_alloc(trace->heap, track_count, sizeof(bool)),
        .has_moment = uses_at && at->is_given,
        .moment_ns = add_saturating(at->ns, at->is_absolute ? 0 : trace->extent.first_ns),
    };
    map_init(&operations->peers, trace->heap);
    for (size_t i = 0; i < track_count; i++)
        operations->is_cpu[i] = event_thread_is_cpu(trace_thread(trace, i), &(uint16_t){0});
}

static struct peers *find_peers(struct operations *operations, uint32_t track, uint32_t label)
{
    struct peers *peers = map_get(&operations->peers, join_words(track, label));
    if (peers == NULL) {
        peers = heap_alloc(operations->trace->heap, 1, sizeof *peers);
        map_put(&operations->peers, join_words(track, label), peers);
    }
    return peers;
}

static bool is_outermost(const struct operations *operations, const struct ledger_slice *slice)
{
    for (size_t level = 0; level < slice->depth; level++) {
        if (operations->activities[slice->around[level].start.label].is_kept)
            return false;
    }
    return true;
}

static bool is_wanted(struct operations *operations, const struct ledger_slice *slice)
{
    const uint64_t start_ns = slice->start->ns;
    const uint64_t end_ns = start_ns + slice->length_ns;
    if (!is_outermost(operations, slice) ||
        !selection_keeps_span(&operations->trace->selection, start_ns, end_ns))
        return false;
    if (operations->has_moment)
        return start_ns <= operations->moment_ns && operations->moment_ns < end_ns;
    const bool is_left_out = operations->activities[slice->label->index].is_wait ||
                             (slice->start->marks & MARK_UNFINISHED) != 0;
    operations->waits += is_left_out;
    return !is_left_out;
}

static bool may_be_among_slowest(struct operations *operations, uint64_t ns)
{
    if (ns >> operations->least_power == 0)
        return false;
    for (unsigned power = operations->least_power; power < 64 && ns >> power != 0; power++) {
        if (++operations->reaching[power] >= operations->most)
            operations->least_power = power;
    }
    return true;
}

void operations_add_slice(struct operations *operations, const struct ledger_slice *slice)
{
    const struct activity *activity = &operations->activities[slice->label->index];
    const uint32_t track = slice->start->track;
    operations->has_slices |= slice->is_chosen && activity->is_kept && !activity->is_annotation;
    if (slice->is_async || !slice->is_chosen || !activity->is_kept || activity->is_annotation ||
        operations->is_cpu[track] || slice->length_ns == 0)
        return;
    const bool wanted = is_wanted(operations, slice);
    if (activity->is_wait && !operations->has_moment)
        return;
    operations->count += wanted;
    if ((slice->start->marks & OPERATION_PARTIAL) == 0)
        durations_add(&find_peers(operations, track, slice->label->index)->lengths,
                      operations->trace->scratch, slice->length_ns);
    if (!wanted || !may_be_among_slowest(operations, slice->length_ns))
        return;
    struct timed_slice *timed = sorter_add(operations->candidates, sizeof *timed);
    memset(timed, 0, sizeof *timed);
    timed->key = trace_thread(operations->trace, track)->tid;
    timed->length_ns = slice->length_ns;
    timed->start_ns = slice->start->ns;
    timed->track = track;
    timed->label = slice->start->label;
    timed->marks = slice->start->marks & 0xffU;
}

// Ties keep their order, so the key that comes last counts most.
static struct sorter *sort_again(const struct operations *operations, struct sorter *slices,
                                 bool is_by_length)
{
    struct sorter *sorted =
        sorter_new(operations->trace->scratch, sizeof(struct timed_slice), SORTER_BUDGET);
    for (const struct timed_slice *slice = NULL; (slice = sorter_next(slices)) != NULL;) {
        struct timed_slice *copy = memcpy(sorter_add(sorted, sizeof *slice), slice, sizeof *slice);
        copy->key = is_by_length ? ~slice->length_ns : slice->start_ns;
    }
    return sorted;
}

struct sorter *operations_choose(struct operations *operations)
{
    struct sorter *by_duration =
        sort_again(operations, sort_again(operations, operations->candidates, false), true);
    struct sorter *chosen =
        sorter_new(operations->trace->scratch, sizeof(struct operation), SORTER_BUDGET);
    uint64_t rank = 0;
    const struct timed_slice *timed = NULL;
    while (rank < operations->most && (timed = sorter_next(by_duration)) != NULL) {
        const uint64_t duration_ns = timed->length_ns;
        struct peers *peers = find_peers(operations, timed->track, timed->label);
        if (peers->median_ns == 0)
            peers->median_ns = durations_percentile(&peers->lengths, 50);
        *(struct operation *)sorter_add(chosen, sizeof(struct operation)) = (struct operation){
            .key = ~(timed->start_ns + duration_ns),
            .rank = rank++,
            .start_ns = timed->start_ns,
            .duration_ns = duration_ns,
            .thread = trace_thread(operations->trace, timed->track),
            .label = operations->activities[timed->label].label,
            .peers = peers,
            .marks = timed->marks,
        };
    }
    return chosen;
}
