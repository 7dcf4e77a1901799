// Who is who. Every thread gets one tid, one process and a name, written before its first event,
// and keeps them. A thread's state is released soon after it dies.
#ifndef IMPORT_TRACKERS_THREAD_TRACKER_H
#define IMPORT_TRACKERS_THREAD_TRACKER_H

#include "base/pool.h"
#include "import/common/koid_set.h"
#include "import/trackers/caller.h"
#include "import/trackers/slice_tracker.h"
#include "import/trackers/wakeup_tracker.h"

enum idleness {
    IDLENESS_UNKNOWN,
    IS_IDLE,
    IS_NOT_IDLE,
};

// The part of a thread that is lent to the repair of a kernel's FXT.
struct repair_notes {
    bool has_call;
    bool has_bound_flow;
    uint8_t flow_binding;
    uint8_t held_count;
    struct ordered **held; // timed slices that began while it was on no CPU that we know of
};

// Others may read a thread, and change it through the functions of this tracker or of its parts.
struct thread {
    struct thread *newer; // those that are active in this segment are the newest
    struct thread *older;
    uint64_t key;      // see thread_key()
    uint64_t fast_key; // the key while its events can go straight to its track, else THREAD_NO_KEY
    struct cpu *cpu;   // where it runs, if that is known
    uint64_t segment;  // in which it is active; 0 if it is not
    uint64_t run_segment; // the last one in which it was on a CPU
    struct track track;
    struct waiter waiter;
    struct caller caller;
    const char *previewed_name;
    struct interned *logged_name; // of a kernel thread known by its address
    uint32_t pid;
    enum idleness idleness;
    bool has_process;
    bool is_written; // its kernel object is, so its ids are fixed
    bool is_dead;
    bool was_born_in_trace;
    bool may_be_released; // an earlier thread with its koid may have been

    struct repair_notes notes;
    uint32_t deadline_ns;    // lent to the switch handler
    uint64_t last_ipc_ticks; // lent to the channel tracker
};

#define THREAD_NO_KEY UINT64_MAX

// Starts as all zeros.
struct thread_tracker {
    struct thread *recent[1024]; // by key; never NULL, but perhaps another thread
    const struct import_context *context;
    struct slice_tracker *slices;
    struct wakeup_tracker *wakeups;
    struct map by_key;
    struct map processes;
    struct pool thread_pool;
    struct pool process_pool;
    struct thread ends; // of the ring of all threads, whose `older` is the newest
    struct thread *recently_dead[256];
    uint64_t deaths;
    uint32_t made_up_count;
    uint64_t highest_released;
    struct track unknown_track;
    struct track marker_track;
    struct track made_up_idle;
    struct koid_set seen; // threads and processes
    struct koid_set released;
};

void thread_tracker_init(struct thread_tracker *threads, struct slice_tracker *slices,
                         struct wakeup_tracker *wakeups);

// A thread with no koid is a kernel thread, known by its address. That is kept apart from koids.
static inline uint64_t thread_key(uint32_t koid, uint32_t address)
{
    return koid != 0 ? koid : UINT64_C(1) << 32 | address;
}

static inline bool thread_has_koid(const struct thread *thread)
{
    return thread->key <= UINT32_MAX;
}

// Finds the thread, or starts to keep one that nothing has been written of.
struct thread *thread_find(struct thread_tracker *threads, uint64_t key);

// NULL if there is none.
static inline struct thread *thread_get(const struct thread_tracker *threads, uint64_t key)
{
    return map_get(&threads->by_key, key);
}

// The place of the thread with this key, if it has been busy lately.
static inline struct thread **thread_recent(struct thread_tracker *threads, uint64_t key)
{
    // The low bits of kernel threads' addresses are all alike.
    return &threads->recent[(key > UINT32_MAX ? key >> 4 ^ key >> 14 : key) %
                            COUNT_OF(threads->recent)];
}

// Lets the thread's events go straight to its track.
static inline void thread_make_fast(struct thread_tracker *threads, struct thread *thread)
{
    thread->fast_key = thread->key;
    *thread_recent(threads, thread->key) = thread;
}

// The thread must be in its place in `recent`.
static inline void thread_enter_cpu(struct thread_tracker *threads, struct thread *thread,
                                    struct cpu *cpu, uint64_t ticks, bool is_logged)
{
    assert(thread->is_written && (thread->cpu == NULL || thread->idleness == IS_IDLE));
    slice_start_run(threads->slices, &thread->track, ticks);
    wakeup_note_switch_in(threads->wakeups, &thread->waiter, is_logged);
    thread->cpu = cpu;
    thread->run_segment = thread->segment;
    thread->fast_key = thread->key;
}

static inline void thread_leave_cpu(struct thread *thread, uint64_t ticks)
{
    slice_end_run(&thread->track, ticks);
    thread->cpu = NULL;
    // Perfetto keeps no state for an idle thread, so nothing can contradict it.
    if (thread->idleness != IS_IDLE)
        thread->fast_key = THREAD_NO_KEY;
}

// Neither has any effect once the thread is written: Perfetto allows it only one process.
void thread_set_process(struct thread *thread, uint32_t pid);
void thread_note_birth(struct thread_tracker *threads, uint32_t koid, uint32_t pid);

// Writes a name, or for NULL makes one up. For a process that this tracker has named, NULL does
// nothing.
void thread_name_process(struct thread_tracker *threads, uint32_t pid, const char *name);
void thread_name(struct thread_tracker *threads, struct fxt_thread id, const char *name);

// The made-up process of the threads whose own is not known.
uint32_t thread_unknown_process(struct thread_tracker *threads);

// As thread_find(), where all ids are fixed and all names written before the first event.
struct thread *thread_find_named(struct thread_tracker *threads, struct fxt_thread id);

// For the name of a thread or process as it enters the window, and again when its turn comes.
void thread_preview_name(struct thread_tracker *threads, const struct ktrace_event *event,
                         const char *text);
void thread_take_name(struct thread_tracker *threads, const struct ktrace_event *event,
                      const char *text, uint64_t ticks);

// Writes the thread if need be, and notes that it does something in this segment from `ticks` on.
void thread_activate(struct thread_tracker *threads, struct thread *thread, uint64_t ticks);

// Its first switch settles whether an active thread is an idle one, unless its name has.
void thread_settle_idleness(struct thread *thread, uint8_t priority);

// The thread may now run unseen, so its slices end, and it is no longer active. The second does
// that for every thread that is on no CPU.
void thread_deactivate(struct thread_tracker *threads, struct thread *thread, uint64_t ticks);
void thread_deactivate_waiting(struct thread_tracker *threads, uint64_t ticks);

// The thread will never run again.
void thread_mark_dead(struct thread_tracker *threads, struct thread *thread, uint64_t ticks);

// For any deleted object, which may be a thread or a process.
void thread_note_deletion(struct thread_tracker *threads, uint32_t koid, uint64_t ticks);

// Past the limit, releases the threads that have been quiet longest and have no `cpu`.
bool thread_is_over_limit(const struct thread_tracker *threads);
void thread_enforce_limit(struct thread_tracker *threads, struct stamp stamp);

// Made-up threads in the kernel's process, each written at its first use.
void thread_open_cpu_track(struct thread_tracker *threads, struct track *track, uint8_t cpu);
struct track *thread_unknown_track(struct thread_tracker *threads);
struct track *thread_marker_track(struct thread_tracker *threads);
struct fxt_thread thread_made_up_idle(struct thread_tracker *threads);

#endif
