// Who runs where. It keeps every CPU's chain of switches whole, adding those that were not logged.
//
// One repair serves the start of a trace, a pause and a hole: the outgoing thread of a CPU's next
// switch is the one that runs there now.
#ifndef IMPORT_CPUS_H
#define IMPORT_CPUS_H

#include "import/history.h"
#include "import/slices.h"
#include "import/threads.h"

// Finds out, once a segment, who is on each CPU.
void resolve_cpus(struct importer *importer, const struct ktrace_event *event);

// Holds what is believed of the CPU against its next switch. Returns its thread, or NULL.
struct thread *check_cpu(struct importer *importer, struct cpu *cpu,
                         const struct ktrace_event *event);

// After one lost record. If that was a switch, nobody gets the time up to `resumed`.
void check_all_cpus(struct importer *importer, const struct ktrace_event *gap, uint64_t resumed);

// Ends every run, and forgets who was where.
void end_segment_of_cpus(struct importer *importer, uint64_t ticks, enum fxt_thread_state state);

// One end of a switch record.
struct party {
    uint32_t koid;
    uint32_t word; // an address, a deadline or a process
    uint8_t priority;
};

static inline struct party outgoing(const struct ktrace_event *event)
{
    return (struct party){event->id, event->c, (uint8_t)(event->b >> 16)};
}

static inline struct party incoming(const struct ktrace_event *event)
{
    return (struct party){event->a, event->d, (uint8_t)(event->b >> 24)};
}

// Makes the thread ready to be put on a CPU at `ticks`.
struct thread *meet_party(struct importer *importer, const struct ktrace_event *event,
                          struct party party, uint64_t ticks);

// Makes the outgoing thread of the switch `change` the CPU's current one.
void believe_switch(struct importer *importer, struct cpu *cpu, const struct ktrace_event *change,
                    const struct ktrace_event *cause);

// Unless a gap has explained it already.
void warn_of_missing_switch(struct importer *importer, const struct cpu *cpu,
                            const struct ktrace_event *event);

// Puts threads on the CPUs that have no switch in sight, where their events tell which they are.
void adopt_steady_threads(struct importer *importer, const struct ktrace_event *event);

// Adds a switch to idle, for a run whose end was not logged.
void end_run(struct importer *importer, struct cpu *cpu, uint64_t ticks,
             enum fxt_thread_state state);

// Perfetto takes a thread of process 0 with priority 0 for idle, and no other.
static inline uint8_t shown_priority(const struct thread *thread, uint8_t priority, uint8_t traits)
{
    if (thread->track.id.pid != 0)
        return (traits & KTRACE_NO_PRIORITIES) != 0 ? 0 : priority;
    return thread->idleness == IS_IDLE ? 0 : priority > 0 ? priority : 1;
}

// NULL stands for idle.
static inline struct fxt_switch describe_switch(struct importer *importer, const struct cpu *cpu,
                                                uint64_t ticks, const struct thread *out,
                                                const struct thread *in, uint8_t in_priority)
{
    const bool shows_out = out != NULL;
    const bool shows_in = in != NULL;
    return (struct fxt_switch){
        .ticks = ticks,
        .out = shows_out ? out->track.id : idle_thread_of(importer, cpu),
        .in = shows_in ? in->track.id : idle_thread_of(importer, cpu),
        .cpu = cpu->number,
        .out_state = FXT_THREAD_RUNNING,
        .out_priority = shows_out ? cpu->priority : 0,
        .in_priority = shows_in ? in_priority : 0,
    };
}

static inline void leave_cpu(struct cpu *cpu, uint64_t ticks)
{
    struct thread *thread = cpu->current;
    cpu->current = NULL;
    cpu->user_track = NULL;
    thread->cpu = NULL;
    thread->off_since = ticks;
    thread->has_left_a_cpu = true;
    // Perfetto keeps no state for an idle thread, so nothing can contradict it.
    if (thread->idleness != IS_IDLE)
        thread->ready_key = NOT_READY;
}

static inline void enter_cpu(struct importer *importer, struct cpu *cpu, struct thread *thread,
                             uint8_t priority, uint64_t ticks)
{
    struct track *track = &thread->track;
    if (track->fresh_events > 0)
        track_resume_freshness(importer, track, thread->off_since, ticks);
    if (thread->has_left_a_cpu)
        history_add(track->history, thread->off_since, ticks, false);
    track->late_from = track->floor;
    track->late_until = thread->off_since;
    track->run_start = ticks;
    track->floor = max_u64(track->floor, ticks);
    thread->cpu = cpu;
    thread->run_segment = importer->segment;
    thread->ready_key = thread->key;
    importer->threads.recent[thread->key % RECENT_THREADS] = thread;
    cpu->current = thread;
    cpu->priority = priority;
    cpu->has_run = true;
    if (thread->idleness != IS_IDLE)
        cpu->user_track = thread->key <= UINT32_MAX ? track : NULL;
    else
        cpu->idle = track->id;
}

#endif
