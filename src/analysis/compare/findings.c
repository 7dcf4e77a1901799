#include "analysis/compare/findings.h"

#include "analysis/rows.h"

static int order_threads(const struct named_thread *a, const struct named_thread *b)
{
    return or_else(strcmp(a->process->text, b->process->text),
                   strcmp(a->name->text, b->name->text));
}

static int compare_threads(const void *left, const void *right)
{
    return order_threads(row_at(left), row_at(right));
}

static int compare_changes(const void *left, const void *right)
{
    const struct figure_change *a = row_at(left);
    const struct figure_change *b = row_at(right);
    if (a->is_effect != b->is_effect)
        return a->is_effect ? 1 : -1;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return or_else(order_threads(a->figure->thread, b->figure->thread),
                   ascending(a->figure->gauge->index, b->figure->gauge->index));
}

static void sort_out_threads(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->table.threads.count; i++) {
        struct named_thread *thread = comparison->table.threads.items[i];
        if (thread->scope != SCOPE_THREAD)
            continue;
        const struct named_thread *pool = thread->wider[SCOPE_POOL];
        comparison->shared_threads +=
            thread->is_active_in_new && (pool != NULL ? pool : thread)->is_active_in_old;
        if (thread->is_active_in_new && !thread->is_in_old)
            list_add(&comparison->new_threads, &comparison->heap, thread);
        if (thread->is_active_in_old && !thread->is_in_new)
            list_add(&comparison->vanished_threads, &comparison->heap, thread);
    }
    rows_sort(&comparison->new_threads, compare_threads);
    rows_sort(&comparison->vanished_threads, compare_threads);
}

// Which member of a pool gets some work is chance, so a member has changed only if the pool has by
// half as much. One member's median does not move the pool's.
static bool is_shift_in_pool(const struct judge *judge, const struct figure_change *change)
{
    const struct figure *figure = change->figure;
    const struct named_thread *pool = figure->thread->wider[SCOPE_POOL];
    if (pool == NULL || pool->members < 2 || figure->gauge->metric == METRIC_P50)
        return false;
    const struct figure *whole = figures_get(&judge->comparison->table, pool, figure->gauge);
    const double own = (double)change->new_value - (double)change->old_value;
    const double shared = (double)reading_value(&whole->new, change->is_inferred) -
                          (double)judge_old_value(judge, whole, change->is_inferred);
    return own > 0 ? shared < own / 2 : shared > own / 2;
}

// A change, and how many of the threads in its scope have it too.
struct nested_change {
    struct figure_change change;
    size_t members;
};

static struct nested_change *change_of(const struct map *changes, const struct named_thread *thread,
                                       const struct gauge *gauge)
{
    return thread != NULL ? map_get(changes, join_words(thread->index, gauge->index)) : NULL;
}

// A pool speaks for several members, or where none stands out. A process speaks only where no
// thread or pool does.
static void keep_one_scope(struct comparison *comparison, struct list *changes)
{
    struct map by_figure;
    struct map explained; // by a process's name and the gauge
    map_init(&by_figure, &comparison->heap);
    map_init(&explained, &comparison->heap);
    for (size_t i = 0; i < changes->count; i++) {
        const struct figure *figure = ((struct figure_change *)changes->items[i])->figure;
        map_put(&by_figure, join_words(figure->thread->index, figure->gauge->index),
                changes->items[i]);
    }
    for (size_t i = 0; i < changes->count; i++) {
        const struct figure *figure = ((struct figure_change *)changes->items[i])->figure;
        struct nested_change *pool =
            change_of(&by_figure, figure->thread->wider[SCOPE_POOL], figure->gauge);
        if (pool != NULL)
            pool->members++;
        if (figure->thread->scope != SCOPE_PROCESS)
            map_put(&explained, join_words(figure->thread->process->number, figure->gauge->index),
                    changes->items[i]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < changes->count; i++) {
        struct nested_change *nested = changes->items[i];
        const struct named_thread *thread = nested->change.figure->thread;
        const struct gauge *gauge = nested->change.figure->gauge;
        const struct nested_change *pool = change_of(&by_figure, thread->wider[SCOPE_POOL], gauge);
        const bool is_kept =
            thread->scope == SCOPE_THREAD ? pool == NULL || pool->members == 1
            : thread->scope == SCOPE_POOL
                ? nested->members != 1
                : map_get(&explained, join_words(thread->process->number, gauge->index)) == NULL;
        if (is_kept)
            changes->items[kept++] = nested;
    }
    changes->count = kept;
    rows_sort(changes, compare_changes);
}

static void add_figure(const struct judge *judge, const struct figure *figure)
{
    struct comparison *comparison = judge->comparison;
    const enum metric metric = figure->gauge->metric;
    struct nested_change nested = {.members = 0};
    const enum ruling ruling = judge_figure(judge, figure, &nested.change);
    if (ruling != RULING_NONE && figure->thread->is_in_old) {
        comparison->compared++;
        comparison->has_compared[metric] = true;
    }
    if (ruling <= RULING_SAME || is_shift_in_pool(judge, &nested.change))
        return;
    if (ruling == RULING_DOUBTED) {
        struct figure_change *largest = &comparison->doubted[metric][nested.change.doubt];
        if (largest->figure == NULL || nested.change.weight > largest->weight)
            *largest = nested.change;
        return;
    }
    struct list *changes =
        ruling == RULING_WORSE ? &comparison->findings : &comparison->improvements;
    *(struct nested_change *)list_add_new(changes, &comparison->heap, sizeof nested) = nested;
}

static void add_up_unmatched(const struct judge *judge, const struct figure *figure)
{
    const struct named_thread *thread = figure->thread;
    struct gauge *gauge = figure->gauge;
    if (thread->scope != SCOPE_THREAD || !metric_is_sum(gauge->metric))
        return;
    if (!thread->is_in_new)
        gauge->vanished = add_saturating(gauge->vanished, judge_old_value(judge, figure, false));
    const bool is_unmeasured =
        thread->is_in_old && figure->old_runs == 0 && !metric_is_zero_if_missing(gauge->metric);
    for (size_t scope = SCOPE_POOL; scope < SCOPES; scope++) {
        if (thread->wider[scope] == NULL)
            continue;
        struct figure *whole = figures_get(&judge->comparison->table, thread->wider[scope], gauge);
        if (is_unmeasured)
            whole->of_unmeasured_threads =
                add_saturating(whole->of_unmeasured_threads, figure->new.value);
        if (!thread->is_in_old)
            whole->of_new_threads = add_saturating(whole->of_new_threads, figure->new.value);
    }
}

void findings_collect(const struct judge *judge)
{
    struct comparison *comparison = judge->comparison;
    const struct list *figures = &comparison->table.figures;
    sort_out_threads(comparison);
    if (comparison->shared_threads == 0)
        return;
    for (size_t i = 0; i < figures->count; i++)
        add_up_unmatched(judge, figures->items[i]);
    for (size_t i = 0; i < figures->count; i++) {
        const struct figure *figure = figures->items[i];
        const struct named_thread *thread = figure->thread;
        if (thread->is_in_new && (thread->scope == SCOPE_THREAD || thread->members > 1))
            add_figure(judge, figure);
    }
    if (comparison->compared == 0)
        comparison->findings.count = 0;
    keep_one_scope(comparison, &comparison->findings);
    keep_one_scope(comparison, &comparison->improvements);
}
