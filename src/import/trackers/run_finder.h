// Finds out who runs where in a capture, from its switches and the reader's window.
//
// One repair serves the start of a trace, a pause and a hole: the outgoing thread of a CPU's next
// switch is the one that runs there now.
#ifndef IMPORT_TRACKERS_RUN_FINDER_H
#define IMPORT_TRACKERS_RUN_FINDER_H

#include "import/common/lookahead.h"
#include "import/trackers/sched_tracker.h"

// Set `sched`, and leave the rest zero.
struct run_finder {
    struct sched_tracker *sched;
    uint64_t searched_segment;
    uint64_t next_inference; // the position from which steady threads may be looked for again
    struct switch_search searches[KTRACE_MAX_CPUS];
};

// A switch record takes two steps. The first makes its outgoing thread the CPU's current one, and
// returns the incoming. The second returns the time that the switch got.
struct thread *finder_prepare_switch(struct run_finder *finder, struct cpu *cpu,
                                     const struct ktrace_event *event);
uint64_t finder_switch(struct run_finder *finder, struct cpu *cpu, const struct ktrace_event *event,
                       struct thread *in, enum fxt_thread_state state);

// Finds out, once a segment, who is on each CPU.
void finder_find_threads(struct run_finder *finder, const struct ktrace_event *event);

// Holds what is believed of the CPU against its next switch. Returns its thread, or NULL.
struct thread *finder_check_cpu(struct run_finder *finder, struct cpu *cpu,
                                const struct ktrace_event *event);

// For a thread that logs `event` though it has left its CPU. Returns whether it now has one.
bool finder_find_cpu(struct run_finder *finder, const struct thread *thread,
                     const struct ktrace_event *event);

// After one lost record. If that was a switch, nobody gets the time up to `resumed`.
void finder_skip_lost_record(struct run_finder *finder, const struct ktrace_event *gap,
                             uint64_t resumed);

#endif
