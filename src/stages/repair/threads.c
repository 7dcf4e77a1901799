#include "stages/repair/threads.h"

#include "fxt/names.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_THREADS = 1 << 20,
    FIRST_MADE_UP_ID = 356, // as in a converted capture; Zircon's koids start at 1024
};

void repair_threads_init(struct repair_threads *threads)
{
    fxt_strings_init(&threads->texts, threads->heap);
    map_init(&threads->by_tid, threads->heap);
    map_init(&threads->named_processes, threads->heap);
}

struct repair_thread *repair_thread_slow(struct repair_threads *threads, uint64_t tid)
{
    // Perfetto keeps 32 bits of an id.
    struct repair_thread *thread = map_get(&threads->by_tid, (uint32_t)tid);
    if (thread == NULL && (uint32_t)tid != 0) {
        if (threads->all.count == MAX_THREADS)
            heap_refuse(threads->heap, "the kernel's buffer has more than 1,048,576 threads");
        thread = list_add_new(&threads->all, threads->heap, sizeof *thread);
        *thread =
            (struct repair_thread){.koids.tid = tid, .cpu = SOME_CPU, .awaits_first_sight = true};
        map_put(&threads->by_tid, (uint32_t)tid, thread);
    }
    return thread != NULL && thread->koids.tid == tid ? thread : NULL;
}

static bool meet_object(struct repair_threads *threads, const struct fxt_record *object)
{
    if (object->type == FXT_OBJECT_PROCESS)
        map_put(&threads->named_processes, object->id, threads);
    if (object->type != FXT_OBJECT_THREAD || object->id == 0)
        return true;
    const uint64_t pid = fxt_thread_object_koids(object).pid;
    struct repair_thread *thread = repair_thread(threads, object->id);
    if (thread == NULL || (thread->is_named && thread->koids.pid != pid))
        return false;
    thread->koids.pid = pid;
    thread->has_process = thread->is_named = true;
    return true;
}

bool repair_threads_meet(struct repair_threads *threads, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_KERNEL_OBJECT)
        return meet_object(threads, record);
    const bool gives_process = record->kind != FXT_KIND_SWITCH && record->kind != FXT_KIND_WAKEUP;
    return repair_threads_meet_one(threads, record->thread, gives_process) &&
           repair_threads_meet_one(threads, record->incoming, gives_process);
}

// Zircon allows an empty name, and Perfetto would show a blank track for it.
void repair_threads_put_object(struct repair_threads *threads, const struct fxt_record *object)
{
    const bool lacks_name =
        (object->type == FXT_OBJECT_THREAD || object->type == FXT_OBJECT_PROCESS) &&
        (object->name.length == 0 || object->name.bytes[0] == '\0');
    if (!lacks_name && object->problem == FXT_PROBLEM_NONE) {
        threads->output->sink.put(threads->output->sink.context, object);
        return;
    }
    char name[32];
    snprintf(name, sizeof name, "%s %" PRIu64,
             object->type == FXT_OBJECT_THREAD ? "thread" : "process", object->id);
    fxt_draft_start(&threads->output->draft, object)->name =
        lacks_name ? fxt_text_of(name) : object->name;
    repair_put_draft(threads->output);
}

static void write_name(struct repair_threads *threads, enum fxt_object_type type,
                       struct fxt_koids koids, const char *name)
{
    struct fxt_record *object = repair_draft(threads->output, FXT_KIND_KERNEL_OBJECT, (uint8_t)type,
                                             (struct fxt_koids){0, 0}, 0);
    object->id = type == FXT_OBJECT_THREAD ? koids.tid : koids.pid;
    object->name = fxt_text_of(name);
    if (type == FXT_OBJECT_THREAD)
        fxt_draft_set_arg(&threads->output->draft, FXT_KEY_PROCESS, FXT_ARG_KOID, koids.pid);
    repair_put_draft(threads->output);
}

static uint64_t unused_id(const struct repair_threads *threads)
{
    uint64_t id = FIRST_MADE_UP_ID;
    while (map_get(&threads->by_tid, id) != NULL || map_get(&threads->named_processes, id) != NULL)
        id++;
    return id;
}

static void name_process(struct repair_threads *threads, uint64_t pid, bool is_known)
{
    char name[32];
    snprintf(name, sizeof name, "process %" PRIu64, pid);
    if (map_get(&threads->named_processes, pid) == NULL)
        write_name(threads, FXT_OBJECT_PROCESS, (struct fxt_koids){pid, 0},
                   !is_known  ? "unknown process"
                   : pid == 0 ? "kernel"
                              : name);
    map_put(&threads->named_processes, pid, threads);
}

void repair_threads_name_rest(struct repair_threads *threads)
{
    const uint64_t unknown_pid = unused_id(threads);
    name_process(threads, 0, true);
    for (size_t i = 0; i < threads->all.count; i++) {
        struct repair_thread *thread = threads->all.items[i];
        char name[32];
        snprintf(name, sizeof name, "thread %" PRIu64, thread->koids.tid);
        thread->koids.pid = thread->has_process ? thread->koids.pid : unknown_pid;
        name_process(threads, thread->koids.pid, thread->has_process);
        if (!thread->is_named)
            write_name(threads, FXT_OBJECT_THREAD, thread->koids, name);
    }
}

static struct fxt_koids made_up_thread(struct repair_threads *threads,
                                       struct repair_thread **thread, const char *name)
{
    if (*thread == NULL) {
        *thread = repair_thread(threads, unused_id(threads));
        write_name(threads, FXT_OBJECT_THREAD, (*thread)->koids, name);
    }
    return (*thread)->koids;
}

struct fxt_koids repair_threads_stand_in(struct repair_threads *threads)
{
    return made_up_thread(threads, &threads->stand_in, "unknown thread");
}

void repair_threads_draft_mark(struct repair_threads *threads, const char *name, uint64_t ticks)
{
    const struct fxt_koids marker = made_up_thread(threads, &threads->marker, FXT_CATEGORY_MARKER);
    struct fxt_record *mark =
        repair_draft(threads->output, FXT_KIND_EVENT, FXT_INSTANT, marker, ticks);
    mark->category = fxt_text_of(FXT_CATEGORY_MARKER);
    mark->name = fxt_text_of(name);
}
