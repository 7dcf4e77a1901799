#include "analysis/thread_groups.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

// The names that have one stem.
struct family {
    const struct interned *first;
    const struct interned *shown;
    struct thread_group group;
};

static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

bool name_fold_number(char *name)
{
    const size_t stem = stem_length(name);
    if (stem == 0 || name[stem] == '\0')
        return false;
    memcpy(name + stem, "*", sizeof "*");
    return true;
}

void name_without_ids(char stable[TASK_MAX_NAME + 1], const char *name, uint64_t pid, uint64_t tid)
{
    const uint64_t first_koid = 1024; // a smaller number is an index, even if it equals the id
    const uint64_t lowest_address = 0x10000;
    size_t length = 0;
    for (const char *at = name; *at != '\0' && length < TASK_MAX_NAME;) {
        if (!isdigit((unsigned char)*at)) {
            stable[length++] = *at++;
            continue;
        }
        const bool is_address = at[0] == '0' && at[1] == 'x' && isxdigit((unsigned char)at[2]);
        char *end = NULL;
        const uint64_t number = strtoull(at, &end, is_address ? 16 : 10);
        if (is_address ? number >= lowest_address
                       : number >= first_koid && (number == tid || number == pid)) {
            stable[length++] = '*';
            at = end;
        }
        while (at < end && length < TASK_MAX_NAME)
            stable[length++] = *at++;
    }
    stable[length] = '\0';
}

struct stable_names stable_names_of(const struct trace_process *process,
                                    const struct trace_thread *thread)
{
    struct stable_names names = {"process *", "thread *"};
    if (process->name->length > 0)
        name_without_ids(names.process, process->name->text, process->pid, process->pid);
    if (thread != NULL && thread->name->length > 0)
        name_without_ids(names.thread, thread->name->text, process->pid, thread->tid);
    // Which of the kernel's "dpc-N" gets some work is chance.
    if (process->pid == 0)
        name_fold_number(names.thread);
    return names;
}

// A name that ends in its own id was made up, and says nothing of a job.
static const struct interned *folded(struct task_table *tasks, const struct interned *name,
                                     uint64_t id)
{
    char text[TASK_MAX_NAME + 1];
    snprintf(text, sizeof text, "%s", name->text);
    if (strtoull(text + stem_length(text), NULL, 10) == id || !name_fold_number(text))
        return name;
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
