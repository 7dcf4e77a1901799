#include "analysis/compare/figures.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    METRICS = METRIC_P99 + 1,
    MAX_ROWS = 1 << 20,
    FIRST_KOID = 1024, // a smaller number in a name is an index, even if it equals the id
};

void figures_init(struct figure_table *table, struct heap *heap)
{
    *table = (struct figure_table){.heap = heap};
    map_init(&table->names.by_hash, heap);
    map_init(&table->groups_by_name, heap);
    map_init(&table->gauge_names, heap);
    map_init(&table->threads_by_names, heap);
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

struct figure *figures_find(struct figure_table *table, const struct named_thread *thread,
                            struct gauge *gauge)
{
    const uint64_t key = join_words(thread->index, gauge->index);
    struct figure *figure = map_get(&table->figures_by_owner, key);
    if (figure == NULL) {
        figure = add_row(table, &table->figures, sizeof *figure);
        *figure = (struct figure){
            .thread = thread, .gauge = gauge, .old_min = UINT64_MAX, .samples = UINT64_MAX};
        map_put(&table->figures_by_owner, key, figure);
    }
    return figure;
}

// As in "thread 1796" and "pthread_t:0x458932e7a000". No name at all becomes `unnamed`.
static const struct interned *stable_name(struct figure_table *table, const struct interned *name,
                                          const struct trace_thread *thread, const char *unnamed)
{
    char stable[TASK_MAX_NAME + 1];
    size_t length = 0;
    for (const char *at = name->text; *at != '\0' && length < TASK_MAX_NAME;) {
        if (!isdigit((unsigned char)*at)) {
            stable[length++] = *at++;
            continue;
        }
        const bool is_address = at[0] == '0' && at[1] == 'x' && isxdigit((unsigned char)at[2]);
        char *end = NULL;
        const uint64_t number = strtoull(at, &end, is_address ? 16 : 10);
        const bool is_id = number == thread->tid || number == thread->process->pid;
        if (number >= FIRST_KOID && (is_address || is_id)) {
            stable[length++] = '*';
            at = end;
        }
        while (at < end && length < TASK_MAX_NAME)
            stable[length++] = *at++;
    }
    stable[length] = '\0';
    return figures_name(table, length > 0 ? stable : unnamed);
}

// The kernel has a "cpu-N" and a "dpc-N" for each CPU, and which of them gets some work is chance.
static const struct interned *without_cpu_number(struct figure_table *table,
                                                 const struct interned *name)
{
    const char *dash = strrchr(name->text, '-');
    if (dash == NULL || dash[1] == '\0' || dash[1 + strspn(dash + 1, "0123456789")] != '\0')
        return name;
    char pooled[TASK_MAX_NAME + 1];
    snprintf(pooled, sizeof pooled, "%.*s-*", (int)(dash - name->text), name->text);
    return figures_name(table, pooled);
}

struct named_thread *figures_thread(struct figure_table *table, const struct trace_thread *thread)
{
    const struct interned *process = stable_name(table, thread->process->name, thread, "process *");
    const struct interned *name = stable_name(table, thread->name, thread, "thread *");
    if (thread->process->pid == 0)
        name = without_cpu_number(table, name);
    const uint64_t key = join_words(process->number, name->number);
    struct named_thread *named = map_get(&table->threads_by_names, key);
    if (named == NULL) {
        const uint32_t index = (uint32_t)table->threads.count;
        named = add_row(table, &table->threads, sizeof *named);
        *named = (struct named_thread){.index = index, .process = process, .name = name};
        map_put(&table->threads_by_names, key, named);
    }
    return named;
}

void figures_record(struct figure *figure, bool is_new, uint64_t value)
{
    if (is_new) {
        figure->has_new = true;
        figure->new_value = value;
        return;
    }
    figure->old_runs++;
    figure->old_sum = add_saturating(figure->old_sum, value);
    figure->old_min = min_u64(figure->old_min, value);
    figure->old_max = max_u64(figure->old_max, value);
}
