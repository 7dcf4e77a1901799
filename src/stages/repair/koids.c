#include "stages/repair/koids.h"

enum {
    MAX_TASKS = 1 << 20, // of each kind
    MADE_UP_NUMBERS = 4, // in a row, that a repair can need
};

void koids_init(struct koids *koids, struct heap *heap)
{
    koids->heap = heap;
    map_init(&koids->threads, heap);
    map_init(&koids->processes, heap);
}

static struct kernel_task *find_task(struct koids *koids, struct map *map, uint64_t key,
                                     uint64_t koid)
{
    struct kernel_task *task = map_get(map, key);
    if (task != NULL)
        return task;
    if (map->count == MAX_TASKS)
        heap_refuse(koids->heap,
                    "the kernel's buffer has more than 1,048,576 threads or processes");
    const uint32_t number = KTRACE_FIRST_KOID + (uint32_t)koids->tasks.count;
    task = list_add_new(&koids->tasks, koids->heap, sizeof *task);
    task->koid = koid;
    *(map == &koids->threads ? &task->id.tid : &task->id.pid) = number;
    map_put(map, key, task);
    return task;
}

struct kernel_task *koids_thread_slow(struct koids *koids, uint64_t tid)
{
    struct kernel_task *thread =
        (uint32_t)tid != 0 ? find_task(koids, &koids->threads, (uint32_t)tid, tid) : NULL;
    return thread != NULL && thread->koid == tid ? thread : NULL;
}

struct kernel_task *koids_process(struct koids *koids, uint64_t pid)
{
    return pid != 0 ? find_task(koids, &koids->processes, pid, pid) : &koids->kernel;
}

// NULL if the record contradicts an earlier one. One with an undefined string may have lost the
// name of its argument, and so says nothing of the process.
static struct kernel_task *place_thread(struct koids *koids, const struct fxt_record *object)
{
    struct kernel_task *thread = koids_thread(koids, object->id);
    const uint64_t pid = fxt_thread_object_koids(object).pid;
    if (thread == NULL || (pid == 0 && object->problem != FXT_PROBLEM_NONE))
        return thread;
    const uint32_t process = koids_process(koids, pid)->id.pid;
    if (thread->has_object && thread->id.pid != process)
        return NULL;
    thread->id.pid = process;
    thread->has_process = thread->has_object = true;
    return thread;
}

enum object_fate koids_meet_object(struct koids *koids, const struct fxt_record *object,
                                   struct fxt_strings *strings)
{
    const bool is_sound = object->problem == FXT_PROBLEM_NONE;
    const bool is_thread = object->type == FXT_OBJECT_THREAD && object->id != 0;
    if (!is_thread && object->type != FXT_OBJECT_PROCESS)
        return is_sound ? OBJECT_PASSES : OBJECT_IS_MALFORMED;
    struct kernel_task *task =
        is_thread ? place_thread(koids, object) : koids_process(koids, object->id);
    if (task == NULL)
        return OBJECT_IS_MALFORMED;
    // Zircon allows an empty name, and Perfetto would show a blank track for it.
    if (fxt_text_is_blank(object->name))
        return OBJECT_IS_NAMED_LATER;
    task->is_named = is_sound;
    if (!is_sound)
        task->name = fxt_intern_bytes(strings, object->name.bytes, object->name.length)->text;
    return is_sound ? OBJECT_PASSES : OBJECT_IS_NAMED_LATER;
}

void koids_name_rest(struct koids *koids, struct thread_tracker *threads)
{
    if (!koids->kernel.is_named)
        thread_name_process(threads, 0, koids->kernel.name);
    for (size_t i = 0; i < koids->tasks.count; i++) {
        struct kernel_task *task = koids->tasks.items[i];
        if (task->id.tid != 0 && !task->has_process)
            task->id.pid = thread_unknown_process(threads);
        if (!task->is_named && task->id.tid != 0)
            thread_name(threads, task->id, task->name);
        else if (!task->is_named)
            thread_name_process(threads, task->id.pid, task->name);
    }
}

uint64_t koids_of_number(const void *context, uint64_t number)
{
    const struct koids *koids = context;
    if (number == 0 || number >= KTRACE_FIRST_KOID)
        return koids_task(koids, number)->koid;
    while (map_get(&koids->threads, number) != NULL || map_get(&koids->processes, number) != NULL)
        number += MADE_UP_NUMBERS;
    return number;
}
