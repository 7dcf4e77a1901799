// Questions to the events that have not been imported yet. No answer reaches past the end of the
// segment, and no event is searched more than a few times.
#ifndef IMPORT_LOOKAHEAD_H
#define IMPORT_LOOKAHEAD_H

#include "import/state.h"

static inline bool ends_segment(const struct ktrace_event *event)
{
    return event->kind == KTRACE_GAP && event->a != KTRACE_GAP_SLOT;
}

struct next_switch {
    const struct ktrace_event *event; // NULL if the window has none
    bool is_behind_hole;              // so another may have come before it
};

// The CPU's first switch from `event` on; after it, if that is a gap.
struct next_switch next_switch_on(struct importer *importer, struct cpu *cpu,
                                  const struct ktrace_event *event);

// The next switch on any CPU, if it is close; else NULL.
const struct ktrace_event *imminent_switch(const struct importer *importer,
                                           const struct ktrace_event *event);

// A thread can run before the record of its creation or start. Returns false if none is close.
bool find_process_of(const struct importer *importer, uint32_t koid, uint32_t *pid);

// Whether an interrupt that is open on the CPU of `event` is soon seen to end.
bool interrupt_ends_soon(struct importer *importer, const struct ktrace_event *event,
                         const struct label *label);

// For CPUs whose thread is unknown and that have no switch in the window: the thread that logs
// during their syscalls, or 0. It searches the whole window, and so answers only now and then.
// Returns whether it did.
bool infer_steady_threads(struct importer *importer, const struct ktrace_event *event,
                          uint32_t koids[KTRACE_MAX_CPUS]);

#endif
