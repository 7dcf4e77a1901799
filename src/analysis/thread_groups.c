#include "analysis/thread_groups.h"

#include <stdio.h>
#include <stdlib.h>

// The names that have one stem.
struct family {
    const struct interned *first;
    const struct interned *shown;
    struct thread_group group;
};

// A name that ends in its own id was made up, and says nothing of a job.
static const struct interned *folded(struct task_table *tasks, const struct interned *name,
                                     uint64_t id)
{
    int stem = name->length;
    while (stem > 0 && name->text[stem - 1] >= '0' && name->text[stem - 1] <= '9')
        stem--;
    if (stem == name->length || stem == 0 || strtoull(name->text + stem, NULL, 10) == id)
        return name;
    char text[TASK_MAX_NAME + 2];
    snprintf(text, sizeof text, "%.*s*", stem, name->text);
    return task_table_name(tasks, fxt_text_of(text));
}

static struct family *join_family(struct task_table *tasks, struct map *families, uint32_t scope,
                                  const struct interned *name, uint64_t id)
{
    const struct interned *stem = folded(tasks, name, id);
    struct family *family = map_get(families, join_words(scope, stem->number));
    if (family == NULL) {
        family = heap_alloc(tasks->heap, 1, sizeof *family);
        family->first = family->shown = name;
        family->group.index = (uint32_t)families->count;
        map_put(families, join_words(scope, stem->number), family);
    }
    family->shown = name != family->first ? stem : family->shown;
    return family;
}

static void find_namesakes(struct task_table *tasks)
{
    struct map by_name;
    map_init(&by_name, tasks->heap);
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct trace_thread *thread = tasks->threads.items[i];
        struct trace_thread *first = map_get(&by_name, thread->name->number);
        if (first == NULL)
            map_put(&by_name, thread->name->number, thread);
        else
            first->has_namesake = thread->has_namesake = true;
    }
}

const struct thread_group *const *thread_groups_find(struct trace *trace)
{
    struct task_table *tasks = &trace->selection.tasks;
    const struct thread_group **groups =
        heap_alloc(trace->heap, tasks->threads.count, sizeof(void *));
    const struct family **processes =
        heap_alloc(trace->heap, tasks->processes.count, sizeof(void *));
    struct map families;
    map_init(&families, trace->heap);
    for (size_t i = 0; i < tasks->processes.count; i++) {
        const struct trace_process *process = tasks->processes.items[i];
        processes[i] = join_family(tasks, &families, UINT32_MAX, process->name, process->pid);
    }
    for (size_t i = 0; i < tasks->threads.count; i++) {
        const struct trace_thread *thread = tasks->threads.items[i];
        const struct family *process = processes[thread->process->index];
        struct family *family =
            join_family(tasks, &families, process->group.index, thread->name, thread->tid);
        family->group.process = process->shown;
        family->group.thread = family->shown;
        groups[i] = &family->group;
    }
    find_namesakes(tasks);
    return groups;
}
