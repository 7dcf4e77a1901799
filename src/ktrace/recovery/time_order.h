// Tells the steps back in time that a kernel makes from those that only damage can, and finds out
// which side of such a step is wrong.
#ifndef KTRACE_RECOVERY_TIME_ORDER_H
#define KTRACE_RECOVERY_TIME_ORDER_H

#include "ktrace/recovery/audit_state.h"

// The event at `position` is earlier than `previous`, the last with a time before it. Returns
// whether records were dropped.
bool ktrace_judge_step_back(struct ktrace_audit *audit, uint64_t position,
                            const struct ktrace_event *previous);

#endif
