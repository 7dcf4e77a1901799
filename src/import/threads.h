// Who is who. Every thread gets one tid, one process and a name, written before its first event,
// and keeps them. A thread's state is released soon after it dies.
#ifndef IMPORT_THREADS_H
#define IMPORT_THREADS_H

#include "import/state.h"

enum {
    MAX_LIVE_THREADS = 131072
};

#define NOT_READY UINT64_MAX

// A thread with no koid is a kernel thread, known by its address. That is kept apart from koids.
static inline uint64_t thread_key(uint32_t koid, uint32_t address)
{
    return koid != 0 ? koid : join_words(1, address);
}

void threads_init(struct importer *importer);

// Finds the thread, or starts to keep one that nothing has been written of.
struct thread *find_thread(struct importer *importer, uint64_t key);

// The same for a KTHREAD_NAME. Another name than before means that the address has changed hands.
struct thread *find_named_kernel_thread(struct importer *importer, uint32_t address,
                                        const char *name);

// Has no effect once the thread is announced: Perfetto allows it only one process.
void set_process(struct thread *thread, uint32_t pid);

// For a name record as it enters the window, and again when its turn comes.
void foresee_name(struct importer *importer, const struct ktrace_event *event, const char *text);
// These two return false if the name is empty, and so leaves an earlier one.
bool name_thread(struct importer *importer, const struct ktrace_event *event, struct thread *thread,
                 const char *name);
bool name_process(struct importer *importer, const struct ktrace_event *event, uint32_t pid,
                  const char *name);

// Announces the thread if need be, and notes that it does something in this segment, from `ticks`
// on.
void join_segment(struct importer *importer, struct thread *thread, uint64_t ticks);

// Closes the slices of every thread.
void end_segment_of_threads(struct importer *importer, uint64_t ticks);

// The thread is off its CPU for good.
void bury_thread(struct importer *importer, struct thread *thread, uint64_t ticks);

// Between batches: forgets the threads that have been quiet longest, if there are too many.
void limit_threads(struct importer *importer, const struct ktrace_event *event);

// Releases the thread or process with this koid, if there is one.
void forget_task(struct importer *importer, uint32_t koid, uint64_t ticks);

// Made-up tracks in the kernel's process, announced at their first use.
struct track *open_cpu_track(struct importer *importer, struct cpu *cpu);
struct track *unknown_track(struct importer *importer);
struct track *marker_track(struct importer *importer);

// For switches that the importer adds.
struct fxt_thread idle_thread_of(struct importer *importer, const struct cpu *cpu);

static inline struct track *cpu_track(struct importer *importer, struct cpu *cpu)
{
    return cpu->has_track ? &cpu->track : open_cpu_track(importer, cpu);
}

#endif
