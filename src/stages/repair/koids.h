// Numbers a kernel's threads and processes, whose koids are too wide for the trackers, and gathers
// what the records say of them. All that is known before the first event is written.
#ifndef STAGES_REPAIR_KOIDS_H
#define STAGES_REPAIR_KOIDS_H

#include "fxt/record.h"
#include "import/trackers/thread_tracker.h"

// A thread or a process.
struct kernel_task {
    uint64_t koid;
    struct fxt_thread id; // in numbers; a process has no `tid`
    bool has_process;
    bool has_object;  // which settles its process
    bool is_named;    // by a record that was passed on
    const char *name; // from one that could not be; or NULL
};

// Starts as all zeros.
struct koids {
    struct heap *heap;
    struct map threads; // by the 32 bits that Perfetto keeps
    struct map processes;
    struct list tasks; // by number, from KTRACE_FIRST_KOID; the trackers make up smaller ones
    struct kernel_task kernel; // process 0, whose number is 0
    struct kernel_task *recent[1024];
};

void koids_init(struct koids *koids, struct heap *heap);

struct kernel_task *koids_thread_slow(struct koids *koids, uint64_t tid);
struct kernel_task *koids_process(struct koids *koids, uint64_t pid);

// NULL for thread 0, and for one that Perfetto would take for another.
static inline struct kernel_task *koids_thread(struct koids *koids, uint64_t tid)
{
    struct kernel_task **recent = &koids->recent[tid % COUNT_OF(koids->recent)];
    if (*recent == NULL || (*recent)->koid != tid)
        *recent = koids_thread_slow(koids, tid);
    return *recent;
}

// The thread that a timed record names, or for thread 0 its process. NULL if it cannot be shown.
static inline struct kernel_task *koids_meet(struct koids *koids, struct fxt_koids named,
                                             bool gives_process)
{
    if (named.tid == 0)
        return koids_process(koids, named.pid);
    struct kernel_task *thread = koids_thread(koids, named.tid);
    if (thread != NULL && gives_process && !thread->has_process) {
        thread->id.pid = koids_process(koids, named.pid)->id.pid;
        thread->has_process = true;
    }
    return thread;
}

enum object_fate {
    OBJECT_PASSES,
    OBJECT_IS_NAMED_LATER,
    OBJECT_IS_MALFORMED,
};

enum object_fate koids_meet_object(struct koids *koids, const struct fxt_record *object,
                                   struct fxt_strings *strings);

// After the last record: gives every thread a process, and has all named that are not yet.
void koids_name_rest(struct koids *koids, struct thread_tracker *threads);

static inline uint32_t task_number(const struct kernel_task *task)
{
    return task->id.tid != 0 ? task->id.tid : task->id.pid;
}

static inline const struct kernel_task *koids_task(const struct koids *koids, uint64_t number)
{
    return number != 0 ? koids->tasks.items[number - KTRACE_FIRST_KOID] : &koids->kernel;
}

// A writer's `koid_of`. A made-up number becomes a koid that no record has.
uint64_t koids_of_number(const void *context, uint64_t number);

#endif
