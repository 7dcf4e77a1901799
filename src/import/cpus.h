// Who runs where. It keeps every CPU's chain of switches whole, and finds the thread behind a
// record that gives only a CPU, or only "some kernel thread".
//
// One repair serves the start of a trace, a pause and a hole: the outgoing thread of a CPU's next
// switch is the one that runs there now.
#ifndef IMPORT_CPUS_H
#define IMPORT_CPUS_H

#include "import/threads.h"

// Finds out, once a segment, who is on each CPU.
void resolve_cpus(struct importer *importer, const struct ktrace_event *event);

// Holds what is believed of the CPU against its next switch. Returns its thread, or NULL.
struct thread *check_cpu(struct importer *importer, struct cpu *cpu,
                         const struct ktrace_event *event);

// After a small hole.
void check_all_cpus(struct importer *importer, const struct ktrace_event *gap);

// Ends every run, and forgets who was where.
void end_segment_of_cpus(struct importer *importer, uint64_t ticks, enum fxt_thread_state state);

bool is_in_interrupt(const struct cpu *cpu);

// The running kernel thread, if exactly one runs outside an interrupt; else NULL.
struct thread *only_kernel_thread(const struct importer *importer);

struct thread *find_logging_thread(struct importer *importer, const struct ktrace_event *event,
                                   uint32_t koid);

// The thread with this koid, which is logging `event`. NULL if the koid is 0, or if damage hides
// where the thread runs: its events would then contradict its state.
static inline struct thread *logging_thread(struct importer *importer,
                                            const struct ktrace_event *event)
{
    struct thread *thread = importer->threads.recent[event->id % RECENT_THREADS];
    return thread->ready_key == event->id ? thread
                                          : find_logging_thread(importer, event, event->id);
}

struct track *find_track_without_koid(struct importer *importer, const struct ktrace_event *event);

// Where an event with a thread in `id` goes: on that thread; for a kernel thread, on the one
// thread or interrupt that can have logged it; else on the unknown thread's track.
static inline struct track *track_of(struct importer *importer, const struct ktrace_event *event)
{
    struct thread *thread = logging_thread(importer, event);
    return thread != NULL ? &thread->track : find_track_without_koid(importer, event);
}

// The same for an event that may have the flag for a CPU.
static inline struct track *owner_of(struct importer *importer, const struct ktrace_event *event)
{
    return ktrace_is_on_cpu(event) ? cpu_track(importer, &importer->cpus[(uint8_t)event->id])
                                   : track_of(importer, event);
}

#endif
