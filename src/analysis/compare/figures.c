#include "analysis/compare/figures.h"

#include "analysis/thread_groups.h"

enum {
    MAX_ROWS = 1 << 20
};

void figures_init(struct figure_table *table, struct heap *heap, size_t old_runs)
{
    *table = (struct figure_table){.heap = heap, .old_runs = old_runs};
    map_init(&table->names.by_hash, heap);
    map_init(&table->groups_by_name, heap);
    map_init(&table->gauge_names, heap);
    for (size_t i = 0; i < SCOPES; i++)
        map_init(&table->threads_by_names[i], heap);
    map_init(&table->figures_by_owner, heap);
}

const struct interned *figures_name(struct figure_table *table, const char *text)
{
    return interner_find(&table->names, text, (uint16_t)strlen(text), true);
}

static void *add_row(struct figure_table *table, struct list *rows, size_t size)
{
    if (rows->count == MAX_ROWS)
        heap_refuse(table->heap, "the runs have more than 1,048,576 different figures to compare");
    return list_add_new(rows, table->heap, size);
}

struct trace_group *figures_group(struct figure_table *table, const char *name)
{
    const struct interned *known = figures_name(table, name);
    struct trace_group *group = map_get(&table->groups_by_name, known->number);
    if (group == NULL) {
        group = add_row(table, &table->groups, sizeof *group);
        group->name = known;
        map_put(&table->groups_by_name, known->number, group);
    }
    return group;
}

struct gauge *figures_gauge(struct figure_table *table, enum metric metric,
                            struct trace_group *group, const char *name)
{
    const struct interned *known = figures_name(table, name);
    const uint64_t key = join_words(group->name->number, known->number);
    struct gauge *gauges = map_get(&table->gauge_names, key);
    if (gauges == NULL) {
        gauges = heap_alloc(table->heap, METRICS, sizeof *gauges);
        for (unsigned i = 0; i < METRICS; i++) {
            gauges[i] = (struct gauge){.index = table->gauge_count++,
                                       .metric = (enum metric)i,
                                       .group = group,
                                       .name = known};
        }
        map_put(&table->gauge_names, key, gauges);
    }
    return &gauges[metric];
}

struct figure *figures_get(const struct figure_table *table, const struct named_thread *thread,
                           const struct gauge *gauge)
{
    return map_get(&table->figures_by_owner, join_words(thread->index, gauge->index));
}

struct figure *figures_find(struct figure_table *table, const struct named_thread *thread,
                            struct gauge *gauge)
{
    struct figure *figure = figures_get(table, thread, gauge);
    if (figure == NULL) {
        figure = add_row(table, &table->figures, sizeof *figure);
        *figure = (struct figure){.thread = thread, .gauge = gauge};
        map_put(&table->figures_by_owner, join_words(thread->index, gauge->index), figure);
    }
    return figure;
}

static struct named_thread *find_named(struct figure_table *table, enum scope scope,
                                       const char *process_name, const char *thread_name)
{
    const struct interned *process = figures_name(table, process_name);
    const struct interned *name = figures_name(table, thread_name);
    const uint64_t key = join_words(process->number, name->number);
    struct named_thread *named = map_get(&table->threads_by_names[scope], key);
    if (named == NULL) {
        const uint32_t index = (uint32_t)table->threads.count;
        named = add_row(table, &table->threads, sizeof *named);
        *named =
            (struct named_thread){.index = index, .scope = scope, .process = process, .name = name};
        map_put(&table->threads_by_names[scope], key, named);
    }
    return named;
}

// A pool has `*` only in a name that differs among its members.
static struct named_thread *join_pool(struct figure_table *table, const struct named_thread *member,
                                      struct stable_names names)
{
    const bool folds_process = name_fold_number(names.process);
    if (!name_fold_number(names.thread) && !folds_process)
        return NULL;
    struct named_thread *pool = find_named(table, SCOPE_POOL, names.process, names.thread);
    const bool is_first = pool->members++ == 0;
    pool->process = is_first || pool->process == member->process
                        ? member->process
                        : figures_name(table, names.process);
    pool->name =
        is_first || pool->name == member->name ? member->name : figures_name(table, names.thread);
    return pool;
}

struct named_thread *figures_thread(struct figure_table *table, const struct trace_thread *thread)
{
    const struct stable_names names = stable_names_of(thread->process, thread);
    struct named_thread *named = find_named(table, SCOPE_THREAD, names.process, names.thread);
    if (named->members == 0) {
        named->members = 1;
        named->wider[SCOPE_THREAD] = named;
        named->wider[SCOPE_POOL] = join_pool(table, named, names);
        named->wider[SCOPE_PROCESS] = find_named(table, SCOPE_PROCESS, names.process, "*");
        named->wider[SCOPE_PROCESS]->members++;
    }
    return named;
}

void figures_record(struct figure_table *table, struct figure *figure, bool is_new,
                    struct reading reading)
{
    if (is_new) {
        figure->has_new = true;
        figure->new = reading;
        return;
    }
    // A figure that comes in a second run usually comes in all.
    if (figure->old_runs == figure->old_capacity) {
        figure->old_capacity += figure->old_runs > 0 ? table->old_runs : 1;
        figure->old = heap_resize(table->heap, figure->old, figure->old_capacity, sizeof reading);
    }
    figure->old[figure->old_runs++] = reading;
}
