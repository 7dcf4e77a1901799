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
#include "ktrace/records/kernel.h"
#include "ktrace/records/window.h"

struct ktrace_audit {
    struct ktrace_window *window;
    struct diagnostics *diagnostics;
    const struct ktrace_kernel *kernel;
    uint64_t due;            // the window's `added` at which there is work again
    uint64_t previous_ticks; // of the last event audited
    uint64_t steps;          // taken by searches, which are bounded
    uint64_t last_gap;       // its position
    bool clocks_differ;
    bool has_dropped;
    struct {
        uint64_t position; // just after the CPU's last switch
        uint32_t koid;
    } running[KTRACE_MAX_CPUS];
};

// Audits the events that have enough behind them, or all if the input has ended. Unless
// `pauses_are_marked`, one could be what breaks a chain of switches.
void ktrace_audit_run(struct ktrace_audit *audit, bool pauses_are_marked, bool has_ended);

#endif
