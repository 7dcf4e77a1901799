// Who runs where. It keeps every CPU's chain of switches whole, adding those that were not logged.
#ifndef IMPORT_TRACKERS_SCHED_TRACKER_H
#define IMPORT_TRACKERS_SCHED_TRACKER_H

#include "import/trackers/schedule_log.h"
#include "import/trackers/thread_tracker.h"

enum {
    SCHED_MAX_CPUS = 1024
};

// Others may read the first three.
struct cpu {
    struct thread *current; // NULL if not known
    struct track track;     // open only once sched_cpu_track() has been asked for it
    uint16_t number;
    uint8_t priority;
    bool has_run;           // in this segment
    bool is_in_fault_entry; // lent to the fault handlers, and cleared with each segment
    struct fxt_thread idle; // its tid is 0 until it is seen
};

struct added_switch {
    const struct cpu *cpu;
    struct thread *thread; // the other side is idle
    uint64_t ticks;
    enum fxt_thread_state state;
    bool starts_run;
};

// Starts as all zeros. Others may read the first five.
struct sched_tracker {
    struct track *user_tracks[SCHED_MAX_CPUS]; // as sched_user_track(), but `no_track` for NULL
    struct cpu *cpus;
    uint32_t cpu_count;
    bool has_switches;
    struct cpu *last_switched; // in this segment; else NULL
    const struct import_context *context;
    struct thread_tracker *threads;
    struct slice_tracker *slices;

    // Where records come in time order, their writer sets these, and `log` stays empty.
    void (*write_added)(void *writer, const struct added_switch *added);
    void *writer;
    struct track no_track; // all zeros, so no fast path takes it
    struct schedule_log log;
};

void sched_tracker_init(struct sched_tracker *sched, struct thread_tracker *threads,
                        size_t most_cpus);

// Adds a switch to idle, at `ticks` or after the thread's last event.
void sched_end_run(struct sched_tracker *sched, struct cpu *cpu, uint64_t ticks,
                   enum fxt_thread_state state);

struct run_start {
    uint64_t ticks;
    bool is_first; // of its CPU in this segment, and it goes before all that is held
};

// A run that no switch has started takes two steps. The first ends those that contradict it, and
// returns the earliest start that order allows. The second is for the thread once it is active.
struct run_start sched_make_way(struct sched_tracker *sched, struct cpu *cpu,
                                const struct thread *thread, uint64_t not_before);
void sched_start_run(struct sched_tracker *sched, struct cpu *cpu, struct thread *thread,
                     uint8_t priority, struct run_start start);

// A switch follows all that the outgoing thread did, and the last run of the incoming one.
static inline uint64_t sched_place_switch(const struct cpu *cpu, const struct thread *in,
                                          uint64_t ticks)
{
    return max_u64(ticks, max_u64(cpu->current->track.min_ticks, in->track.off_since));
}

static ALWAYS_INLINE void sched_enter_cpu(struct sched_tracker *sched, struct cpu *cpu,
                                          struct thread *thread, uint8_t priority, uint64_t ticks,
                                          bool is_logged)
{
    thread_enter_cpu(sched->threads, thread, cpu, ticks, is_logged);
    cpu->current = thread;
    cpu->priority = priority;
    cpu->has_run = true;
    sched->user_tracks[cpu->number] =
        thread->idleness != IS_IDLE && thread_has_koid(thread) ? &thread->track : &sched->no_track;
    if (thread->idleness == IS_IDLE)
        cpu->idle = thread->track.id;
}

// Follows a switch that its caller has placed and written. `in` is active, and on no other CPU.
static ALWAYS_INLINE void sched_switch(struct sched_tracker *sched, struct cpu *cpu,
                                       struct thread *in, uint8_t priority, uint64_t ticks,
                                       enum fxt_thread_state state)
{
    struct thread *out = cpu->current;
    struct track *track = &cpu->track;
    if (track->depth > 0)
        slice_carry(sched->slices, track, state != FXT_THREAD_DEAD ? &out->track : NULL, ticks);
    // The CPU's slices are the thread's, so those of one that is first seen can lack their start.
    if (in->track.unmatched_events > 0 && in->track.first_seen >= ticks && track->id.tid != 0)
        slice_allow_unmatched(track, ticks + sched->context->nanosecond);
    else if (track->unmatched_events > 0)
        slice_forbid_unmatched(track);
    thread_leave_cpu(out, ticks);
    sched_enter_cpu(sched, cpu, in, priority, ticks, true);
    sched->last_switched = cpu;
}

// Logs that a running thread was woken for this run at `ticks`. `waker` is a
// tid, or 0 if no thread is known to have done it.
void sched_note_wakeup(struct sched_tracker *sched, const struct thread *thread, uint64_t ticks,
                       uint32_t waker);

// Ends every run and every slice, and forgets who was where.
void sched_end_segment(struct sched_tracker *sched, uint64_t ticks, enum fxt_thread_state state);

// The time of the latest switch or, `with_events`, of anything that the CPUs have done.
uint64_t sched_latest(const struct sched_tracker *sched, bool with_events);

// Between batches, as it may release threads.
void sched_limit_threads(struct sched_tracker *sched, struct stamp stamp);

// The track of the CPU's thread, if that can make syscalls; else NULL.
static inline struct track *sched_user_track(const struct sched_tracker *sched,
                                             const struct cpu *cpu)
{
    struct track *track = sched->user_tracks[cpu->number];
    return track != &sched->no_track ? track : NULL;
}

void sched_open_cpu_track(struct sched_tracker *sched, struct cpu *cpu);

static inline struct track *sched_cpu_track(struct sched_tracker *sched, struct cpu *cpu)
{
    if (cpu->track.id.tid == 0)
        sched_open_cpu_track(sched, cpu);
    return &cpu->track;
}

#endif
