#include "analysis/why/path.h"

#include "analysis/rows.h"

#include <assert.h>

// An operation that the sweep is inside.
struct walk {
    struct path path;
    uint64_t reached_ns;   // all that is later has been explained
    struct path_step step; // the earliest so far, which may still grow
    struct map shares;     // by bottleneck
    struct map causes;     // by track and state
    struct map holders;    // by the runnable thread's track, and the holder's
};

// A walk rests while the changes leave its route alone, so a change costs little for each.
struct watch {
    uint64_t signature; // of its route, or ANY_CHANGE until that is found again
    uint64_t start_ns;
    struct walk *walk;
};

#define ANY_CHANGE UINT64_MAX

struct sweep {
    const struct trace *trace;
    const struct path_observer *observer;
    struct heap *heap;
    struct bottlenecks *bottlenecks;
    struct moment now;
    struct watch *watches;
    size_t watch_count, watch_capacity;

    // A copy of the chain for each cause would take memory by the square of its length. So the
    // largest cause's is found again, from the moment of the walk's start and the changes since.
    struct moment start; // has no threads unless the observer needs the chain
    struct spool changes;
};

// ---- Adding up ----

static void blame_cpu(const struct sweep *sweep, struct walk *walk, struct cause *cause,
                      uint16_t cpu, uint64_t ns)
{
    const uint32_t track = sweep->now.cpus[cpu].holder;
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
    const struct moment *now = &sweep->now;
    const uint16_t own_cpu = (uint16_t)now->threads[cause->link.thread->index].state.place;
    cause->idle_ns += now->cpus[own_cpu].holder == IDLE_TRACK ? ns : 0;
    if (now->busy_cpus < now->used_cpu_count) {
        blame_cpu(sweep, walk, cause, own_cpu, ns);
        return;
    }
    for (size_t i = 0; i < now->used_cpu_count; i++)
        blame_cpu(sweep, walk, cause, now->used_cpus[i], ns);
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
        cause->longest_at = sweep->now.serial;
    }
    cause->link.is_inferred = is_inferred;
    if (piece->link.state == PATH_RUNNABLE)
        blame_holders(sweep, walk, cause, piece->duration_ns);
}

static void add_to_path(const struct sweep *sweep, struct walk *walk, const struct link *own,
                        const struct path_step *piece)
{
    struct path *path = &walk->path;
    const struct link *link = &piece->link;
    add_to_cause(sweep, walk, piece);
    path->own_ns[own->state][own->reason] += piece->duration_ns;
    path->inferred_ns += link->is_inferred ? piece->duration_ns : 0;
    path->inverted_ns += link->is_inverted ? piece->duration_ns : 0;
    path->stopped_ns[link->ending] += link->state == PATH_BLOCKED ? piece->duration_ns : 0;
    if (link->state == PATH_UNKNOWN) {
        path->unknown_ns += piece->duration_ns;
        if (link->label != NULL && link->label->role == ROLE_LOSS)
            path->loss = link->label;
    }
}

static bool are_alike(const struct path_step *a, const struct path_step *b)
{
    return a->link.thread == b->link.thread && a->link.state == b->link.state &&
           a->link.label == b->link.label && a->link.reason == b->link.reason &&
           a->link.ending == b->link.ending && a->link.is_inferred == b->link.is_inferred &&
           a->link.is_inverted == b->link.is_inverted && a->own_reason == b->own_reason &&
           a->bottleneck == b->bottleneck && a->lock_waiter == b->lock_waiter;
}

// The sweep is just before the step. Its thread was woken there if it is still on the path.
static struct path_wake wake_before_step(const struct sweep *sweep, const struct walk *walk)
{
    const struct moment *now = &sweep->now;
    const uint32_t woken = walk->step.link.thread->index;
    uint32_t track = walk->path.operation.thread->index;
    for (size_t i = 0; track != woken && track != NO_TRACK && i < PATH_MAX_THREADS; i++)
        track = moment_next(now, track);
    const uint32_t waker = track == woken ? moment_next(now, woken) : NO_TRACK;
    const struct link wait = moment_link(now, woken);
    if (waker == NO_TRACK || wait.ending == ENDING_OWNER)
        return (struct path_wake){NULL, false};
    return (struct path_wake){trace_thread(sweep->trace, waker), wait.is_inferred};
}

static void hand_over_step(const struct sweep *sweep, struct walk *walk, bool is_first)
{
    const struct path_step *step = &walk->step;
    if (step->duration_ns == 0)
        return;
    struct share *share =
        rows_find(&walk->path.shares, &walk->shares, step->bottleneck->index, sizeof *share);
    share->bottleneck = step->bottleneck;
    share->duration_ns += step->duration_ns;
    const struct path_observer *observer = sweep->observer;
    if (observer->on_step != NULL)
        observer->on_step(observer->context, &walk->path.operation, step,
                          observer->needs_wakes && !is_first ? wake_before_step(sweep, walk)
                                                             : (struct path_wake){NULL, false});
}

// Explains the time back to `ns`, in which nothing changed on the route.
static void walk_back(struct sweep *sweep, struct walk *walk, const struct route *route,
                      uint64_t ns)
{
    const struct operation *operation = &walk->path.operation;
    const struct link own = moment_link(&sweep->now, operation->thread->index);
    struct path_step piece = {.start_ns = ns,
                              .duration_ns = walk->reached_ns - ns,
                              .link = moment_link(&sweep->now, route->last),
                              .own_reason = own.reason};
    piece.link.is_inferred = route->is_inferred;
    piece.link.is_inverted = route->is_inverted;
    piece.bottleneck =
        operation->kind == OPERATION_HANG
            ? bottleneck_of_hang(sweep->bottlenecks, operation)
            : bottleneck_of_route(sweep->bottlenecks, &sweep->now, route, &piece.link);
    if (piece.bottleneck->kind == BOTTLENECK_LOCK)
        piece.lock_waiter = trace_thread(sweep->trace, route->lock_waiter);
    if (!are_alike(&piece, &walk->step)) {
        hand_over_step(sweep, walk, false);
        walk->step = piece;
        walk->step.duration_ns = 0;
    }
    walk->step.start_ns = walk->reached_ns = ns;
    walk->step.duration_ns += piece.duration_ns;
    if (sweep->observer->detail >= DETAIL_CAUSES)
        add_to_path(sweep, walk, &own, &piece);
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

static int compare_shares(const void *left, const void *right)
{
    const struct share *a = row_at(left);
    const struct share *b = row_at(right);
    return a->duration_ns != b->duration_ns ? ascending(b->duration_ns, a->duration_ns)
                                            : bottleneck_compare(a->bottleneck, b->bottleneck);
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
    struct walk *walk = heap_alloc(sweep->heap, 1, sizeof *walk);
    walk->path.operation = *operation;
    walk->reached_ns = operation->start_ns + operation->duration_ns;
    map_init(&walk->shares, sweep->heap);
    if (sweep->observer->detail >= DETAIL_CAUSES) {
        map_init(&walk->causes, sweep->heap);
        map_init(&walk->holders, sweep->heap);
    }
    if (sweep->observer->detail == DETAIL_CHAIN)
        sweep->start = moment_copy(&sweep->now);
    sweep->watches = list_make_room(sweep->heap, sweep->watches, sweep->watch_count,
                                    &sweep->watch_capacity, sizeof *sweep->watches);
    sweep->watches[sweep->watch_count++] = (struct watch){ANY_CHANGE, operation->start_ns, walk};
}

static void take_bytes(void *context, const uint8_t *bytes, size_t size)
{
    uint8_t **next = context;
    memcpy(*next, bytes, size);
    *next += size;
}

static void find_chain(struct sweep *sweep, struct path *path)
{
    const struct cause *largest = path->causes.items[0];
    struct moment *then = &sweep->start;
    struct spool_cursor cursor = {.spool = &sweep->changes};
    for (uint64_t i = 0; then->serial < largest->longest_at; i++) {
        struct history_change change = {0};
        spool_read_part(&cursor, i * sizeof change, sizeof change, take_bytes,
                        &(uint8_t *){(uint8_t *)&change});
        moment_undo(then, &change);
    }
    struct link *chain = NULL;
    size_t capacity = 0;
    for (uint32_t track = path->operation.thread->index;
         track != NO_TRACK && path->chain_length < PATH_MAX_THREADS;
         track = moment_next(then, track)) {
        chain = list_make_room(sweep->heap, chain, path->chain_length, &capacity, sizeof *chain);
        chain[path->chain_length++] = moment_link(then, track);
    }
    path->chain = chain;
}

static void end_walk(struct sweep *sweep, struct walk *walk)
{
    struct path *path = &walk->path;
    uint64_t total_ns = 0;
    hand_over_step(sweep, walk, true);
    rows_sort(&path->shares, compare_shares);
    rows_sort(&path->causes, compare_causes);
    for (size_t i = 0; i < path->causes.count; i++)
        rank_holders(sweep->heap, &((struct cause *)path->causes.items[i])->behind);
    for (size_t i = 0; i < path->shares.count; i++)
        total_ns += ((const struct share *)path->shares.items[i])->duration_ns;
    assert(total_ns == path->operation.duration_ns);
    (void)total_ns;
    if (sweep->observer->detail == DETAIL_CHAIN)
        find_chain(sweep, path);
    sweep->observer->on_path(sweep->observer->context, path);
    if (sweep->observer->detail < DETAIL_KEPT_CAUSES) {
        free_causes(sweep->heap, &path->causes);
        free_list(sweep->heap, &path->shares);
    }
    map_free(&walk->shares);
    map_free(&walk->causes);
    map_free(&walk->holders);
    heap_free(sweep->heap, walk);
}

// ---- The sweep ----

// Takes the walk back to a change at `ns`, if that concerns it. Returns false if that ends it.
static bool advance(struct sweep *sweep, struct watch *watch, uint64_t ns, uint64_t signature)
{
    struct walk *walk = watch->walk;
    const bool ends = ns <= watch->start_ns;
    if (walk->reached_ns > ns) {
        const struct route *route = moment_route(&sweep->now, walk->path.operation.thread->index);
        // A cause is behind the holders of every CPU.
        const bool needs_all = sweep->observer->detail >= DETAIL_CAUSES &&
                               sweep->now.threads[route->last].state.state == PATH_RUNNABLE;
        watch->signature = needs_all ? ANY_CHANGE : route->signature;
        if (!ends && (watch->signature & signature) != signature)
            return true;
        scratch_poll(sweep->trace->scratch);
        walk_back(sweep, walk, route, max_u64(ns, watch->start_ns));
    }
    watch->signature = ANY_CHANGE;
    if (ends)
        end_walk(sweep, walk);
    return !ends;
}

void path_sweep(struct bottlenecks *bottlenecks, struct sorter *changes, struct sorter *operations,
                const struct path_observer *observer)
{
    const struct trace *trace = bottlenecks->trace;
    struct sweep sweep = {.trace = trace,
                          .observer = observer,
                          .heap = trace->heap,
                          .bottlenecks = bottlenecks,
                          .now = moment_new(trace),
                          .changes.scratch = trace->scratch};
    const struct operation *next = sorter_next(operations);
    while (next != NULL || sweep.watch_count > 0) {
        const struct history_change *change = sorter_next(changes);
        const uint64_t ns = change != NULL ? change_ns(change) : 0;
        for (; next != NULL && next->start_ns + next->duration_ns > ns;
             next = sorter_next(operations))
            start_walk(&sweep, next);
        const uint64_t signature =
            change != NULL && sweep.watch_count > 0 ? signature_of_change(change) : 0;
        for (size_t i = sweep.watch_count; i-- > 0;) {
            struct watch *watch = &sweep.watches[i];
            if (((watch->signature & signature) == signature || ns <= watch->start_ns) &&
                !advance(&sweep, watch, ns, signature))
                *watch = sweep.watches[--sweep.watch_count];
        }
        if (change == NULL)
            continue;
        moment_undo(&sweep.now, change);
        if (sweep.start.threads != NULL)
            spool_add(&sweep.changes, change, sizeof *change);
    }
}
