// A kernel's threads: each gets one process and a name. Their state is kept for slices.h and
// runs.h.
#ifndef STAGES_REPAIR_THREADS_H
#define STAGES_REPAIR_THREADS_H

#include "base/list.h"
#include "fxt/strings.h"
#include "stages/repair/order.h"
#include "stages/repair/output.h"

enum {
    MAX_HELD_SLICES = 4
};

struct repair_slice {
    struct fxt_text category;
    struct fxt_text name;
    uint64_t until; // UINT64_MAX while it waits for its end
    uint64_t flows; // a bit for each id that is bound to it
    bool needs_end;
};

struct repair_thread {
    struct fxt_koids koids;
    bool has_process;
    bool is_named;
    bool is_scheduled;
    bool has_call;       // a syscall of its has begun in the trace
    uint16_t cpu;        // where it runs, or SOME_CPU
    uint64_t last_ticks; // of its last event or switch
    uint64_t losses;     // that had started when it was last known to be whole

    struct repair_slice *stack;
    size_t depth;
    size_t capacity;
    uint64_t first_end;         // no slice on the stack is known to end before this
    uint64_t too_deep;          // begins that found the stack full, and have not ended
    struct repair_slice anchor; // what Perfetto would bind a flow to, unless it is on the stack
    bool has_anchor;

    // Slices whose begins are missing start when the thread was first seen, before all else.
    bool awaits_first_sight;
    uint8_t unmatched_levels; // how many more of them can nest there
    uint64_t first_sight;
    uint64_t first_other;
    uint8_t *held[MAX_HELD_SLICES]; // complete events that started while its CPU was losing records
    size_t held_count;
};

// Set `heap` and `output`, and call repair_threads_init().
struct repair_threads {
    struct heap *heap;
    struct repair_output *output;
    struct fxt_strings texts;
    struct map by_tid;
    struct map named_processes;
    struct list all;
    struct repair_thread *recent[1024]; // by the low bits of the tid
    struct repair_thread *stand_in;
    struct repair_thread *marker;
    uint64_t losses;        // that have started
    uint64_t active_losses; // and not ended
    uint64_t last_loss_ticks;
    bool seems_whole; // the order of the file has shown no loss at all
};

void repair_threads_init(struct repair_threads *threads);

struct repair_thread *repair_thread_slow(struct repair_threads *threads, uint64_t tid);

// NULL for thread 0, and for one that Perfetto would take for another.
static inline struct repair_thread *repair_thread(struct repair_threads *threads, uint64_t tid)
{
    struct repair_thread **recent = &threads->recent[tid % COUNT_OF(threads->recent)];
    if (*recent == NULL || (*recent)->koids.tid != tid)
        *recent = repair_thread_slow(threads, tid);
    return *recent;
}

// In file order. Returns false if the record contradicts an earlier one, or cannot be shown.
bool repair_threads_meet(struct repair_threads *threads, const struct fxt_record *record);

// The same for one thread of a timed record.
static inline bool repair_threads_meet_one(struct repair_threads *threads, struct fxt_koids koids,
                                           bool gives_process)
{
    struct repair_thread *thread = repair_thread(threads, koids.tid);
    if (thread != NULL && gives_process && !thread->has_process) {
        thread->koids.pid = koids.pid;
        thread->has_process = true;
    }
    return thread != NULL || koids.tid == 0;
}

void repair_threads_put_object(struct repair_threads *threads, const struct fxt_record *object);
void repair_threads_name_rest(struct repair_threads *threads);

// For events whose own thread cannot have been running.
struct fxt_koids repair_threads_stand_in(struct repair_threads *threads);

// Starts a draft of an instant on the track of marks.
void repair_threads_draft_mark(struct repair_threads *threads, const char *name, uint64_t ticks);

#endif
