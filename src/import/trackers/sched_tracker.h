// Who runs where. It keeps every CPU's chain of switches whole, adding those that were not logged.
//
// One repair serves the start of a trace, a pause and a hole: the outgoing thread of a CPU's next
// switch is the one that runs there now.
#ifndef IMPORT_TRACKERS_SCHED_TRACKER_H
#define IMPORT_TRACKERS_SCHED_TRACKER_H

#include "import/common/lookahead.h"
#include "import/trackers/schedule_log.h"
#include "import/trackers/thread_tracker.h"

// Others may read the first three.
struct cpu {
    struct thread *current; // NULL if not known
    struct track track;     // open only once sched_cpu_track() has been asked for it
    uint8_t number;
    uint8_t priority;
    bool has_run;           // in this segment
    bool is_in_fault_entry; // lent to the fault handlers, and cleared with each segment
    struct fxt_thread idle; // its tid is 0 until it is seen
    struct switch_search search;
};

// Starts as all zeros. Others may read the first five.
struct sched_tracker {
    struct track *user_tracks[KTRACE_MAX_CPUS]; // as sched_user_track(), but `no_track` for NULL
    struct cpu *cpus;
    uint32_t cpu_count;
    bool has_switches;
    struct cpu *last_switched; // in this segment; else NULL
    const struct import_context *context;
    struct thread_tracker *threads;
    struct slice_tracker *slices;
    bool has_found_threads;  // in this segment
    uint64_t next_inference; // the position from which steady threads may be looked for again
    struct track no_track;   // all zeros, so no fast path takes it
    struct schedule_log log;
};

void sched_tracker_init(struct sched_tracker *sched, struct thread_tracker *threads);

// A switch record takes two steps. The first makes its outgoing thread the CPU's current one, and
// returns the incoming. The second returns the time that the switch got.
struct thread *sched_prepare_switch(struct sched_tracker *sched, struct cpu *cpu,
                                    const struct ktrace_event *event);
uint64_t sched_switch(struct sched_tracker *sched, struct cpu *cpu,
                      const struct ktrace_event *event, struct thread *in,
                      enum fxt_thread_state state);

// Logs that a running thread was woken for this run at `ticks`. `waker` is a
// tid, or 0 if no thread is known to have done it.
void sched_note_wakeup(struct sched_tracker *sched, const struct thread *thread, uint64_t ticks,
                       uint32_t waker);

// Finds out, once a segment, who is on each CPU.
void sched_find_threads(struct sched_tracker *sched, const struct ktrace_event *event);

// Holds what is believed of the CPU against its next switch. Returns its thread, or NULL.
struct thread *sched_check_cpu(struct sched_tracker *sched, struct cpu *cpu,
                               const struct ktrace_event *event);

// For a thread that logs `event` though it has left its CPU. Returns whether it now has one.
bool sched_find_cpu(struct sched_tracker *sched, const struct thread *thread,
                    const struct ktrace_event *event);

// After one lost record. If that was a switch, nobody gets the time up to `resumed`.
void sched_cross_slot(struct sched_tracker *sched, const struct ktrace_event *gap,
                      uint64_t resumed);

// Ends every run and every slice, and forgets who was where.
void sched_end_segment(struct sched_tracker *sched, uint64_t ticks, enum fxt_thread_state state);

// The time of the latest switch or, `with_events`, of anything that the CPUs have done.
uint64_t sched_latest(const struct sched_tracker *sched, bool with_events);

// Between batches, as it may release threads.
void sched_limit_threads(struct sched_tracker *sched, const struct ktrace_event *event);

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
