// Tells the steps back in time that a kernel makes from those that only damage can, and finds out
// which side of such a step is wrong.
//
// Every kernel keeps this order: all switches are in time order, and so are the switches,
// interrupts and syscalls of any one CPU. Only an interrupt or syscall record can get its time
// after its place in the buffer. Any record can get it before, but no more than 16 in a row do.
#ifndef KTRACE_RECOVERY_TIME_ORDER_H
#define KTRACE_RECOVERY_TIME_ORDER_H

#include "ktrace/recovery/audit_state.h"

// The event at `position` is earlier than `previous`, the last with a time before it. Returns
// whether records were dropped.
bool ktrace_judge_step_back(struct ktrace_audit *audit, uint64_t position,
                            const struct ktrace_event *previous);

#endif
