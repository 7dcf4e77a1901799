// Holds each event in the window against the thousands around it, before it is taken. A record can
// have a good tag and a likely time and still be wrong. The rules that show it are in time_order.h,
// repeats.h, switch_chains.h and edges.h.
#ifndef KTRACE_RECOVERY_AUDIT_H
#define KTRACE_RECOVERY_AUDIT_H

#include "ktrace/recovery/audit_state.h"

// Audits the events that have enough after them, or all if the input has ended. Unless
// `pauses_are_marked`, one could be what breaks a chain of switches.
void ktrace_audit_run(struct ktrace_audit *audit, bool pauses_are_marked, bool has_ended);

#endif
