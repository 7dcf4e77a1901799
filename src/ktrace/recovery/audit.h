// Holds each event in the window against the thousands around it, before it is taken. A record can
// have a good tag and a likely time and still be wrong. What shows that:
//
// - Time steps back in a way that no kernel's does. The records on one side of the step go.
// - A switch takes a thread off a CPU that the last switch did not put there. Records are missing.
// - A record beside damage names a CPU or a kernel thread that no other does. It is half
// overwritten.
#ifndef KTRACE_RECOVERY_AUDIT_H
#define KTRACE_RECOVERY_AUDIT_H

#include "base/diagnostics.h"
#include "ktrace/records/fields.h"
#include "ktrace/records/kernel.h"
#include "ktrace/records/window.h"

struct ktrace_audit {
    struct ktrace_window *window;
    struct diagnostics *diagnostics;
    const struct ktrace_kernel *kernel;
    uint64_t due;     // the window's `added` at which there is work again
    uint64_t chained; // the position up to which the chains of switches are audited
    uint64_t steps;   // taken by searches, which are bounded
    bool clocks_differ;
    bool has_dropped;
    struct {
        uint32_t koid;
        bool is_known;
    } running[KTRACE_MAX_CPUS]; // by the last switch read
};

// The reader asks this of each switch, and then extends the chain with it.
static inline bool ktrace_audit_breaks_chain(const struct ktrace_audit *audit,
                                             const struct ktrace_event *event)
{
    const uint8_t cpu = ktrace_switch_of(event).cpu;
    return audit->running[cpu].koid != event->id && audit->running[cpu].is_known;
}

static inline void ktrace_audit_extend_chain(struct ktrace_audit *audit,
                                             const struct ktrace_event *event)
{
    const uint8_t cpu = ktrace_switch_of(event).cpu;
    audit->running[cpu].koid = ktrace_switch_of(event).in.koid;
    audit->running[cpu].is_known = true;
}

// Audits the events that have enough behind them, or all if the input has ended. Unless
// `pauses_are_marked`, one could be what breaks a chain of switches.
void ktrace_audit_run(struct ktrace_audit *audit, bool pauses_are_marked, bool has_ended);

#endif
