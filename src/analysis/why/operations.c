#include "analysis/why/operations.h"

enum {
    SORTER_BUDGET = 4 << 20,
    DIAGNOSIS_LEAST_NS = 1000000,
    FEWEST_IDLE_WAITS = 3,
};

struct timed_slice {
    uint64_t key;
    uint64_t length_ns;
    uint64_t start_ns;
    uint32_t track;
    uint32_t method; // a label, or NO_LABEL
    uint32_t label;
    uint8_t marks;
    uint8_t kind; // enum operation_kind
};

struct operation_track {
    bool has_operations;
    bool has_offered;        // any, inside the window
    uint32_t method;         // the label of the last FIDL message in a call,
    uint64_t method_call_ns; // and 1 more than that call's start
    uint64_t futex_waits;
    uint64_t other_waits;
    uint64_t kept_futex_waits;
    uint64_t covered_ns; // the latest end of an operation that has started
    // Around the moment of --at.
    bool has_earlier, has_later;
    uint64_t earlier_end_ns, later_start_ns;
};

static uint64_t ns_of(const struct trace *trace, struct option_time time)
{
    return add_saturating(time.ns, time.is_absolute ? 0 : trace->extent.first_ns);
}

static const struct event_label *own_label(struct trace *trace, const char *name)
{
    return event_labels_find(&trace->labels, fxt_text_of(WHY_CATEGORY), fxt_text_of(name));
}

void operations_init(struct operations *operations, struct trace *trace,
                     enum operations_purpose purpose, uint64_t most)
{
    const struct options *options = trace->selection.options;
    const uint64_t usual_least_ns = purpose == FOR_DIAGNOSIS ? DIAGNOSIS_LEAST_NS : 0;
    const uint64_t budget_ns = options->budget.is_given ? options->budget.ns : UINT64_MAX;
    *operations = (struct operations){
        .trace = trace,
        .purpose = purpose,
        .most = most,
        .least_ns = min_u64(options->over.is_given ? options->over.ns : usual_least_ns, budget_ns),
        .budget_ns = budget_ns,
        .candidates = sorter_new(trace->scratch, sizeof(struct timed_slice), SORTER_BUDGET),
        .tracks = heap_alloc(trace->heap, trace_track_count(trace), sizeof(struct operation_track)),
        .has_moment = purpose == FOR_WHY && options->at.is_given,
        .moment_ns = ns_of(trace, options->at),
    };
    operations->cpu_wait = own_label(trace, "wait for a CPU");
    operations->stretch = own_label(trace, "stretch");
    operations->has_operation = heap_alloc(trace->heap, trace->labels.all.count, sizeof(bool));
    map_init(&operations->peers, trace->heap);
    for (size_t i = 0; i < trace_track_count(trace); i++) {
        const struct trace_thread *thread = trace_thread(trace, i);
        operations->tracks[i].has_operations =
            selection_keeps_thread(thread) && !event_thread_is_cpu(thread, &(uint16_t){0}) &&
            (!thread_is_virtual(thread) || options->threads.count + options->names.count > 0);
    }
}

static const struct options *options_of(const struct operations *operations)
{
    return operations->trace->selection.options;
}

static struct peers *find_peers(struct operations *operations, const struct timed_slice *timed)
{
    const uint64_t key =
        join_words(timed->track, timed->method != NO_LABEL ? timed->method : timed->label);
    struct peers *peers = map_get(&operations->peers, key);
    if (peers == NULL) {
        peers = heap_alloc(operations->trace->heap, 1, sizeof *peers);
        map_put(&operations->peers, key, peers);
    }
    return peers;
}

// Only one that is sure to stay may push others out.
static bool may_be_among_slowest(struct operations *operations, const struct timed_slice *timed)
{
    const uint64_t ns = timed->length_ns;
    if (ns >> operations->least_power == 0)
        return false;
    for (unsigned power = operations->least_power;
         timed->kind == OPERATION_SLICE && power < 64 && ns >> power != 0; power++) {
        if (++operations->reaching[power] >= operations->most)
            operations->least_power = power;
    }
    return true;
}

static bool is_in_window(const struct operations *operations, const struct timed_slice *timed)
{
    return selection_keeps_span(&operations->trace->selection, timed->start_ns,
                                timed->start_ns + timed->length_ns);
}

static void offer(struct operations *operations, const struct timed_slice *timed)
{
    operations->tracks[timed->track].has_offered = true;
    operations->has_operation[timed->label] = true;
    if (timed->method != NO_LABEL)
        operations->has_operation[timed->method] = true;
    if (timed->length_ns < operations->least_ns) {
        operations->too_short++;
        return;
    }
    operations->count += timed->kind == OPERATION_SLICE || timed->kind == OPERATION_STRETCH;
    operations->tracks[timed->track].kept_futex_waits += timed->kind == OPERATION_FUTEX_WAIT;
    if (!may_be_among_slowest(operations, timed) && timed->length_ns <= operations->budget_ns)
        return;
    struct timed_slice *copy =
        memset(sorter_add(operations->candidates, sizeof *copy), 0, sizeof *copy);
    copy->key = trace_thread(operations->trace, timed->track)->tid;
    copy->length_ns = timed->length_ns;
    copy->start_ns = timed->start_ns;
    copy->track = timed->track;
    copy->method = timed->method;
    copy->label = timed->label;
    copy->marks = timed->marks;
    copy->kind = timed->kind;
}

// ---- Slices ----

static bool is_outermost(const struct operations *operations, const struct ledger_slice *slice)
{
    for (size_t level = 0; level < slice->depth; level++) {
        if (operations->activities[slice->around[level].start.label].is_wanted)
            return false;
    }
    return true;
}

// A message in a syscall is no operation of its own: its method names the call that it is in.
static bool note_method(struct operations *operations, const struct ledger_slice *slice)
{
    const struct event_label *parent = ledger_parent(slice);
    if (!label_is_method(slice->label, slice->start->detail) || parent == NULL ||
        parent->role != ROLE_SYSCALL || !parent->is_kept)
        return false;
    if (operations->activities[parent->index].reason == WAIT_CALL) {
        struct operation_track *track = &operations->tracks[slice->start->track];
        track->method = slice->label->index;
        track->method_call_ns = slice->around[slice->depth - 1].start.ns + 1;
    }
    return true;
}

static void see_near_moment(struct operations *operations, const struct timed_slice *timed)
{
    struct operation_track *track = &operations->tracks[timed->track];
    const uint64_t end_ns = timed->start_ns + timed->length_ns;
    if (end_ns <= operations->moment_ns) {
        track->earlier_end_ns = max_u64(track->earlier_end_ns, end_ns);
        track->has_earlier = true;
    } else if (timed->start_ns > operations->moment_ns) {
        if (!track->has_later || timed->start_ns < track->later_start_ns)
            track->later_start_ns = timed->start_ns;
        track->has_later = true;
    } else {
        track->has_earlier = track->has_later = operations->is_under_way = true;
        if (!options_of(operations)->at_end.is_given && is_in_window(operations, timed))
            offer(operations, timed);
    }
}

// A wait counts if it is for a lock, and the user chose its thread. For a diagnosis, it is enough
// that they chose its process, or that the lock has a known owner. Returns whether this one may,
// and sets its kind.
static bool takes_wait(struct operations *operations, const struct activity *activity,
                       struct timed_slice *timed)
{
    struct operation_track *track = &operations->tracks[timed->track];
    const enum wait_reason reason =
        activity->reason != WAIT_OTHER ? activity->reason : reason_of_marks(timed->marks);
    track->futex_waits += reason == WAIT_FUTEX;
    track->other_waits += !reason_is_lock(reason);
    if (!reason_is_lock(reason) || history_has_timed_out(operations->history, timed->track))
        return false;
    const bool has_owner = history_knows_owner(operations->history, timed->track);
    timed->kind = reason == WAIT_FUTEX && !has_owner ? OPERATION_FUTEX_WAIT : OPERATION_SLICE;
    return options_of(operations)->threads.count > 0 ||
           (operations->purpose == FOR_DIAGNOSIS &&
            (has_owner || options_of(operations)->processes.count > 0));
}

// Whether an outermost slice may be an operation. Sets its kind.
static bool takes_slice(struct operations *operations, const struct activity *activity,
                        struct timed_slice *timed)
{
    const bool is_named = options_of(operations)->names.count > 0;
    if ((timed->marks & MARK_UNFINISHED) == 0 || timed->length_ns > operations->budget_ns)
        return is_named || !activity->is_wait || takes_wait(operations, activity, timed);
    if (operations->purpose != FOR_DIAGNOSIS)
        return is_named;
    timed->kind = OPERATION_HANG;
    return activity_may_hang(activity, operations->trace, timed->marks,
                             timed->start_ns + timed->length_ns);
}

void operations_add_slice(struct operations *operations, const struct ledger_slice *slice)
{
    const struct activity *activity = &operations->activities[slice->label->index];
    const struct operation_track *track = &operations->tracks[slice->start->track];
    const bool has_names = options_of(operations)->names.count > 0;
    operations->has_slices |= slice->is_chosen && activity->is_kept && !activity->is_annotation;
    if (!track->has_operations ||
        (slice->label->role == ROLE_IPC && note_method(operations, slice)) ||
        slice->length_ns == 0 || (slice->is_async && !has_names))
        return;
    const bool has_method =
        activity->reason == WAIT_CALL && track->method_call_ns == slice->start->ns + 1;
    if (!activity->is_wanted &&
        !(has_method && has_names && operations->activities[track->method].is_wanted))
        return;
    struct timed_slice timed = {.length_ns = slice->length_ns,
                                .start_ns = slice->start->ns,
                                .track = slice->start->track,
                                .method = has_method ? track->method : NO_LABEL,
                                .label = slice->label->index,
                                .marks = slice->start->marks & 0xffU};
    const bool is_outer = is_outermost(operations, slice);
    bool is_taken =
        is_outer && !operations->has_moment && takes_slice(operations, activity, &timed);
    if (is_outer && operations->has_moment)
        see_near_moment(operations, &timed);
    else if (is_outer && is_in_window(operations, &timed) && is_taken)
        offer(operations, &timed);
    else if (is_outer && is_in_window(operations, &timed))
        operations->waits++;
    is_taken |= !activity->is_wait || operations->has_moment || has_names;
    if (is_taken && (timed.marks & OPERATION_PARTIAL) == 0)
        durations_add(&find_peers(operations, &timed)->lengths, operations->trace->scratch,
                      slice->length_ns);
}

// ---- What is no slice ----

void operations_add_wait(struct operations *operations, uint32_t track, struct ledger_wait wait)
{
    const struct options *options = options_of(operations);
    const struct timed_slice timed = {.length_ns = wait.length_ns,
                                      .start_ns = wait.start_ns,
                                      .track = track,
                                      .method = NO_LABEL,
                                      .label = operations->cpu_wait->index,
                                      .kind = OPERATION_CPU_WAIT};
    if ((options->threads.count > 0 || operations->purpose == FOR_DIAGNOSIS) &&
        wait.length_ns >= operations->least_ns && options->names.count == 0 &&
        operations->trace->selection.keeps_scheduling && !operations->has_moment &&
        operations->tracks[track].has_operations && is_in_window(operations, &timed))
        offer(operations, &timed);
}

// Of the chosen threads, the one that most surely lived at the moment, and then the oldest.
static uint32_t track_for_stretch(const struct operations *operations)
{
    uint32_t best = NO_TRACK;
    int most_signs = -1;
    for (uint32_t i = 0; i < trace_track_count(operations->trace); i++) {
        const struct operation_track *track = &operations->tracks[i];
        const int signs = track->has_earlier + track->has_later;
        if (track->has_operations &&
            (signs > most_signs ||
             (signs == most_signs && trace_thread(operations->trace, i)->tid <
                                         trace_thread(operations->trace, best)->tid))) {
            best = i;
            most_signs = signs;
        }
    }
    return best;
}

static void offer_stretch(struct operations *operations)
{
    const struct trace *trace = operations->trace;
    const struct options *options = options_of(operations);
    const uint32_t number = track_for_stretch(operations);
    uint64_t from_ns = operations->moment_ns;
    uint64_t to_ns = ns_of(trace, options->at_end);
    if (number == NO_TRACK)
        return;
    if (!options->at_end.is_given) {
        const struct operation_track *track = &operations->tracks[number];
        if (operations->is_under_way || options->names.count > 0 ||
            from_ns < trace->extent.first_ns || from_ns >= trace->extent.last_ns)
            return;
        from_ns = track->earlier_end_ns;
        to_ns = track->has_later ? track->later_start_ns : UINT64_MAX;
    }
    from_ns = max_u64(from_ns, trace->extent.first_ns);
    to_ns = min_u64(to_ns, trace->extent.last_ns);
    const struct timed_slice timed = {.length_ns = subtract_saturating(to_ns, from_ns),
                                      .start_ns = from_ns,
                                      .track = number,
                                      .method = NO_LABEL,
                                      .label = operations->stretch->index,
                                      .kind = OPERATION_STRETCH};
    if (timed.length_ns > 0 && is_in_window(operations, &timed))
        offer(operations, &timed);
}

// ---- The choice ----

// A worker that waits in no other way waits on its futex for work.
static bool idles_on_futex(const struct operation_track *track)
{
    return track->other_waits == 0 && track->futex_waits >= FEWEST_IDLE_WAITS;
}

// What only the whole trace can tell. They come in the order of their starts.
static bool stays(struct operations *operations, const struct timed_slice *timed)
{
    struct operation_track *track = &operations->tracks[timed->track];
    const uint64_t end_ns = timed->start_ns + timed->length_ns;
    if (timed->kind == OPERATION_CPU_WAIT)
        return timed->start_ns >= track->covered_ns;
    if (timed->kind == OPERATION_FUTEX_WAIT && idles_on_futex(track))
        return false;
    if (timed->kind == OPERATION_HANG) {
        const struct durations *returned = &find_peers(operations, timed)->lengths;
        if (returned->count == 0 || timed->length_ns / HANG_FACTOR < returned->max_ns) {
            operations->waits++;
            return false;
        }
        operations->count++;
    }
    track->covered_ns = max_u64(track->covered_ns, end_ns);
    return true;
}

// Ties keep their order, so the key that comes last counts most.
static struct sorter *sort_again(struct operations *operations, struct sorter *slices,
                                 bool is_by_length)
{
    struct sorter *sorted =
        sorter_new(operations->trace->scratch, sizeof(struct timed_slice), SORTER_BUDGET);
    for (const struct timed_slice *slice = NULL; (slice = sorter_next(slices)) != NULL;) {
        if (is_by_length && !stays(operations, slice))
            continue;
        operations->over_budget += is_by_length && slice->length_ns > operations->budget_ns;
        struct timed_slice *copy = memcpy(sorter_add(sorted, sizeof *slice), slice, sizeof *slice);
        copy->key = is_by_length ? ~slice->length_ns
                                 : slice->start_ns * 2 + (slice->kind == OPERATION_CPU_WAIT);
    }
    return sorted;
}

const char *operations_unmatched_name(const struct operations *operations)
{
    const struct name_list *names = &options_of(operations)->names;
    const struct list *labels = &operations->trace->labels.all;
    for (size_t i = 0; i < names->count; i++) {
        bool is_matched = false;
        for (size_t label = 0; label < labels->count && !is_matched; label++) {
            const struct interned *name = ((const struct event_label *)labels->items[label])->name;
            is_matched = operations->has_operation[label] &&
                         options_name_fits(names->words[i], name->text, name->length);
        }
        if (!is_matched)
            return names->words[i];
    }
    return NULL;
}

const char *operations_idle_thread(const struct operations *operations)
{
    const struct name_list *words = &options_of(operations)->threads;
    for (size_t i = 0; i < words->count; i++) {
        bool is_named = false;
        bool has_offered = false;
        for (size_t track = 0; track < trace_track_count(operations->trace); track++) {
            const bool fits =
                task_table_names(words->words[i], trace_thread(operations->trace, track));
            is_named |= fits;
            has_offered |= fits && operations->tracks[track].has_offered;
        }
        if (is_named && !has_offered)
            return words->words[i];
    }
    return NULL;
}

struct sorter *operations_new_sorter(const struct trace *trace)
{
    return sorter_new(trace->scratch, sizeof(struct operation), SORTER_BUDGET);
}

void operations_add_to_sorter(struct sorter *sorter, struct operation operation)
{
    operation.key = ~(operation.start_ns + operation.duration_ns);
    *(struct operation *)sorter_add(sorter, sizeof operation) = operation;
}

struct sorter *operations_choose(struct operations *operations)
{
    const struct trace *trace = operations->trace;
    if (operations->has_moment)
        offer_stretch(operations);
    for (size_t i = 0; i < trace_track_count(trace); i++) {
        const struct operation_track *track = &operations->tracks[i];
        *(idles_on_futex(track) ? &operations->waits : &operations->count) +=
            track->kept_futex_waits;
    }
    struct sorter *by_duration =
        sort_again(operations, sort_again(operations, operations->candidates, false), true);
    struct sorter *chosen = operations_new_sorter(trace);
    uint64_t rank = 0;
    const struct timed_slice *timed = NULL;
    while (rank < operations->most && (timed = sorter_next(by_duration)) != NULL) {
        struct peers *peers = find_peers(operations, timed);
        if (peers->median_ns == 0)
            peers->median_ns = durations_percentile(&peers->lengths, 50);
        operations->cpu_waits += timed->kind == OPERATION_CPU_WAIT;
        operations->has_slices = true;
        operations_add_to_sorter(
            chosen,
            (struct operation){
                .rank = rank++,
                .start_ns = timed->start_ns,
                .duration_ns = timed->length_ns,
                .thread = trace_thread(trace, timed->track),
                .label = trace->labels.all.items[timed->label],
                .method = timed->method != NO_LABEL ? trace->labels.all.items[timed->method] : NULL,
                .peers = peers,
                .marks = timed->marks,
                .kind = timed->kind,
            });
    }
    return chosen;
}
