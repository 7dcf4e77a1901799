#include "analysis/why/path.h"

#include "analysis/rows.h"

#include <assert.h>

struct thread_now {
    struct history_change state; // with the time at which it ends
    uint32_t open_faults;
};

// An operation that the sweep is inside.
struct walk {
    struct path path;
    uint64_t reached_ns;   // all that is later has been explained
    struct path_step step; // the earliest so far, which may still grow
    struct map causes;     // by track and state
    struct map holders;    // by the runnable thread's track, and the holder's
};

struct sweep {
    const struct trace *trace;
    const struct path_observer *observer;
    struct heap *heap;
    struct thread_now *threads; // by track
    uint32_t *holders;          // by CPU
    uint16_t *cpus;             // those that have switches
    size_t cpu_count;
    bool *has_switched; // by CPU
    size_t busy_cpus;
    const struct event_label *gap; // the loss that the sweep is inside, or NULL
    uint32_t open_gaps;
    struct list walks;
    struct link chain[PATH_MAX_THREADS];
    size_t chain_length;
    uint64_t changes_undone;

    // A copy of the chain for each cause would take memory by the square of its length. So the
    // largest cause's is found again, from the threads at the walk's start and the changes since.
    struct thread_now *threads_at_start; // NULL unless the observer keeps the path
    uint32_t gaps_at_start;
    const struct event_label *gap_at_start;
    struct spool changes;
};

// ---- The path at one moment ----

static const struct event_label *label_at(const struct sweep *sweep, uint32_t index)
{
    return index != NO_LABEL ? sweep->trace->labels.all.items[index] : NULL;
}

static struct link link_of(const struct sweep *sweep, uint32_t track)
{
    const struct thread_now *now = &sweep->threads[track];
    const struct trace_thread *thread = trace_thread(sweep->trace, track);
    const enum path_state state = now->state.state;
    if (sweep->open_gaps > 0)
        return (struct link){.thread = thread, .label = sweep->gap, .state = PATH_UNKNOWN};
    return (struct link){
        .thread = thread,
        .label = label_at(sweep, now->state.label),
        .state = state == PATH_RUNNING && now->open_faults > 0 ? PATH_PAGE_FAULT : state,
        .reason = now->state.reason,
        .is_inferred = now->state.is_inferred,
        .lacks_wake = state == PATH_BLOCKED && !now->state.has_wake,
    };
}

// A waker's own wait must end before it wakes anyone, so even wrong data leads in no circle.
static bool leads_on(const struct sweep *sweep, const struct history_change *wait)
{
    if (wait->waker == NO_TRACK || sweep->open_gaps > 0 || sweep->chain_length == PATH_MAX_THREADS)
        return false;
    const struct history_change *next = &sweep->threads[wait->waker].state;
    return next->state != PATH_BLOCKED || change_ns(next) < change_ns(wait);
}

static void follow_wakers(struct sweep *sweep, uint32_t track)
{
    sweep->chain_length = 0;
    for (;; track = sweep->threads[track].state.waker) {
        sweep->chain[sweep->chain_length++] = link_of(sweep, track);
        if (!leads_on(sweep, &sweep->threads[track].state))
            return;
    }
}

static void undo(struct sweep *sweep, const struct history_change *change)
{
    switch ((enum change_kind)change->kind) {
    case CHANGE_STATE:
        sweep->threads[change->track].state = *change;
        break;
    case CHANGE_HOLDER:
        if (!sweep->has_switched[change->cpu])
            sweep->cpus[sweep->cpu_count++] = change->cpu;
        sweep->has_switched[change->cpu] = true;
        sweep->busy_cpus -= sweep->holders[change->cpu] != IDLE_TRACK;
        sweep->busy_cpus += change->track != IDLE_TRACK;
        sweep->holders[change->cpu] = change->track;
        break;
    case CHANGE_FAULT_END:
        sweep->threads[change->track].open_faults++;
        break;
    case CHANGE_FAULT_START:
        sweep->threads[change->track].open_faults--;
        break;
    case CHANGE_GAP_END:
        sweep->gap = label_at(sweep, change->label);
        sweep->open_gaps++;
        break;
    case CHANGE_GAP_START:
        sweep->open_gaps--;
        break;
    }
}

// ---- Adding up ----

static void blame_cpu(const struct sweep *sweep, struct walk *walk, struct cause *cause,
                      uint16_t cpu, uint64_t ns)
{
    const uint32_t track = sweep->holders[cpu];
    if (track == IDLE_TRACK || track == cause->link.thread->index)
        return;
    const uint64_t key = join_words(cause->link.thread->index, track);
    struct holder *holder = rows_find(&cause->behind, &walk->holders, key, sizeof *holder);
    holder->thread = trace_thread(sweep->trace, track);
    holder->duration_ns += ns;
}

// While some CPU is idle, those on the others are bystanders: only the one that it got counts.
static void blame_holders(const struct sweep *sweep, struct walk *walk, struct cause *cause,
                          uint64_t ns)
{
    const uint16_t own_cpu = sweep->threads[cause->link.thread->index].state.cpu;
    cause->idle_ns += sweep->holders[own_cpu] == IDLE_TRACK ? ns : 0;
    if (sweep->busy_cpus < sweep->cpu_count) {
        blame_cpu(sweep, walk, cause, own_cpu, ns);
        return;
    }
    for (size_t i = 0; i < sweep->cpu_count; i++)
        blame_cpu(sweep, walk, cause, sweep->cpus[i], ns);
}

static void add_to_cause(const struct sweep *sweep, struct walk *walk,
                         const struct path_step *piece)
{
    const uint64_t key = join_words(piece->link.thread->index, piece->link.state);
    struct cause *cause = rows_find(&walk->path.causes, &walk->causes, key, sizeof *cause);
    const bool is_inferred = cause->link.is_inferred || piece->link.is_inferred;
    cause->duration_ns += piece->duration_ns;
    if (walk->step.duration_ns > cause->longest_ns) {
        cause->longest_ns = walk->step.duration_ns;
        cause->link = piece->link;
        cause->longest_at = sweep->changes_undone;
    }
    cause->link.is_inferred = is_inferred;
    if (piece->link.state == PATH_RUNNABLE)
        blame_holders(sweep, walk, cause, piece->duration_ns);
}

static bool are_alike(const struct path_step *a, const struct path_step *b)
{
    return a->link.thread == b->link.thread && a->link.state == b->link.state &&
           a->link.label == b->link.label && a->link.reason == b->link.reason &&
           a->link.is_inferred == b->link.is_inferred && a->own_reason == b->own_reason;
}

static void hand_over_step(const struct sweep *sweep, const struct walk *walk)
{
    if (walk->step.duration_ns > 0 && sweep->observer->on_step != NULL)
        sweep->observer->on_step(sweep->observer->context, &walk->step);
}

// Explains the time back to `ns`, in which no thread changed its state.
static void walk_back(struct sweep *sweep, struct walk *walk, uint64_t ns)
{
    struct path *path = &walk->path;
    follow_wakers(sweep, path->operation.thread->index);
    const struct link *own = &sweep->chain[0];
    struct path_step piece = {ns, walk->reached_ns - ns, sweep->chain[sweep->chain_length - 1],
                              own->reason};
    for (size_t i = 0; i < sweep->chain_length; i++)
        piece.link.is_inferred |= sweep->chain[i].is_inferred;
    if (!are_alike(&piece, &walk->step)) {
        hand_over_step(sweep, walk);
        walk->step = piece;
        walk->step.duration_ns = 0;
    }
    walk->step.start_ns = walk->reached_ns = ns;
    walk->step.duration_ns += piece.duration_ns;

    add_to_cause(sweep, walk, &piece);
    path->own_ns[own->state][own->reason] += piece.duration_ns;
    path->inferred_ns += piece.link.is_inferred ? piece.duration_ns : 0;
    if (piece.link.state == PATH_BLOCKED)
        *(piece.link.lacks_wake ? &path->unwoken_ns : &path->untraced_ns) += piece.duration_ns;
    if (piece.link.state == PATH_UNKNOWN) {
        path->unknown_ns += piece.duration_ns;
        if (piece.link.label != NULL && piece.link.label->role == ROLE_LOSS)
            path->loss = piece.link.label;
    }
}

// ---- The start and the end of a walk ----

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = row_at(left);
    const struct cause *b = row_at(right);
    return or_else(ascending(b->duration_ns, a->duration_ns),
                   or_else(ascending(a->link.thread->index, b->link.thread->index),
                           ascending(a->link.state, b->link.state)));
}

static int compare_holders(const void *left, const void *right)
{
    const struct holder *a = row_at(left);
    const struct holder *b = row_at(right);
    return or_else(ascending(b->duration_ns, a->duration_ns),
                   ascending(a->thread->index, b->thread->index));
}

// Threads that only slipped in between the real holders are bystanders.
static void rank_holders(struct heap *heap, struct list *holders)
{
    rows_sort(holders, compare_holders);
    while (holders->count > 1) {
        const struct holder *first = holders->items[0];
        struct holder *last = holders->items[holders->count - 1];
        if (last->duration_ns >= first->duration_ns / 10)
            break;
        heap_free(heap, last);
        holders->count--;
    }
}

static void free_list(struct heap *heap, const struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        heap_free(heap, list->items[i]);
    heap_free(heap, (void *)list->items);
}

static void free_causes(struct heap *heap, const struct list *causes)
{
    for (size_t i = 0; i < causes->count; i++) {
        const struct cause *cause = causes->items[i];
        free_list(heap, &cause->behind);
    }
    free_list(heap, causes);
}

static void start_walk(struct sweep *sweep, const struct operation *operation)
{
    struct walk *walk = list_add_new(&sweep->walks, sweep->heap, sizeof *walk);
    walk->path.operation = *operation;
    walk->reached_ns = operation->start_ns + operation->duration_ns;
    map_init(&walk->causes, sweep->heap);
    map_init(&walk->holders, sweep->heap);
    if (!sweep->observer->keeps_path)
        return;
    const size_t size = trace_track_count(sweep->trace) * sizeof *sweep->threads;
    sweep->threads_at_start = memcpy(heap_alloc(sweep->heap, size, 1), sweep->threads, size);
    sweep->gaps_at_start = sweep->open_gaps;
    sweep->gap_at_start = sweep->gap;
    sweep->changes_undone = 0;
}

static void take_bytes(void *context, const uint8_t *bytes, size_t size)
{
    uint8_t **next = context;
    memcpy(*next, bytes, size);
    *next += size;
}

// Winds the sweep back, which is then of no further use.
static void find_chain(struct sweep *sweep, struct path *path)
{
    const struct cause *largest = path->causes.items[0];
    struct spool_cursor cursor = {.spool = &sweep->changes};
    sweep->threads = sweep->threads_at_start;
    sweep->open_gaps = sweep->gaps_at_start;
    sweep->gap = sweep->gap_at_start;
    for (uint64_t i = 0; i < largest->longest_at; i++) {
        struct history_change change = {0};
        spool_read_part(&cursor, i * sizeof change, sizeof change, take_bytes,
                        &(uint8_t *){(uint8_t *)&change});
        undo(sweep, &change);
    }
    follow_wakers(sweep, path->operation.thread->index);
    path->chain = sweep->chain;
    path->chain_length = sweep->chain_length;
}

static void end_walk(struct sweep *sweep, struct walk *walk)
{
    struct list *causes = &walk->path.causes;
    uint64_t total_ns = 0;
    hand_over_step(sweep, walk);
    rows_sort(causes, compare_causes);
    for (size_t i = 0; i < causes->count; i++) {
        struct cause *cause = causes->items[i];
        rank_holders(sweep->heap, &cause->behind);
        total_ns += cause->duration_ns;
    }
    assert(total_ns == walk->path.operation.duration_ns);
    (void)total_ns;
    if (sweep->observer->keeps_path)
        find_chain(sweep, &walk->path);
    sweep->observer->on_path(sweep->observer->context, &walk->path);
    if (!sweep->observer->keeps_path)
        free_causes(sweep->heap, causes);
    heap_free(sweep->heap, walk->causes.slots);
    heap_free(sweep->heap, walk->holders.slots);
    heap_free(sweep->heap, walk);
}

// Takes the walk back to `ns`. Returns false if that ends it.
static bool advance(struct sweep *sweep, struct walk *walk, uint64_t ns)
{
    const uint64_t start_ns = walk->path.operation.start_ns;
    scratch_poll(sweep->trace->scratch);
    if (walk->reached_ns > ns)
        walk_back(sweep, walk, max_u64(ns, start_ns));
    if (ns > start_ns)
        return true;
    end_walk(sweep, walk);
    return false;
}

// ---- The sweep ----

static struct sweep *new_sweep(const struct trace *trace, const struct path_observer *observer)
{
    struct heap *heap = trace->heap;
    const size_t track_count = trace_track_count(trace);
    struct sweep *sweep = heap_alloc(heap, 1, sizeof *sweep);
    sweep->trace = trace;
    sweep->observer = observer;
    sweep->heap = heap;
    sweep->changes.scratch = trace->scratch;
    sweep->threads = heap_alloc(heap, track_count, sizeof *sweep->threads);
    sweep->holders = heap_alloc(heap, trace->extent.cpus, sizeof *sweep->holders);
    sweep->cpus = heap_alloc(heap, trace->extent.cpus, sizeof *sweep->cpus);
    sweep->has_switched = heap_alloc(heap, trace->extent.cpus, sizeof(bool));
    for (size_t i = 0; i < track_count; i++)
        sweep->threads[i].state = (struct history_change){.waker = NO_TRACK, .label = NO_LABEL};
    for (size_t cpu = 0; cpu < trace->extent.cpus; cpu++)
        sweep->holders[cpu] = IDLE_TRACK;
    return sweep;
}

void path_sweep(const struct trace *trace, struct sorter *changes, struct sorter *operations,
                const struct path_observer *observer)
{
    struct sweep *sweep = new_sweep(trace, observer);
    struct list *walks = &sweep->walks;
    const struct operation *next = sorter_next(operations);
    while (next != NULL || walks->count > 0) {
        const struct history_change *change = sorter_next(changes);
        const uint64_t ns = change != NULL ? change_ns(change) : 0;
        size_t kept = 0;
        for (size_t i = 0; i < walks->count; i++) {
            if (advance(sweep, walks->items[i], ns))
                walks->items[kept++] = walks->items[i];
        }
        walks->count = kept;
        for (; next != NULL && next->start_ns + next->duration_ns > ns;
             next = sorter_next(operations)) {
            start_walk(sweep, next);
            walks->count -= !advance(sweep, walks->items[walks->count - 1], ns);
        }
        if (change == NULL)
            continue;
        undo(sweep, change);
        sweep->changes_undone++;
        if (sweep->threads_at_start != NULL)
            spool_add(&sweep->changes, change, sizeof *change);
    }
}
