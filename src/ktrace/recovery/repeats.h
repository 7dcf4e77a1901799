// A chunk that a transfer has doubled.
#ifndef KTRACE_RECOVERY_REPEATS_H
#define KTRACE_RECOVERY_REPEATS_H

#include "ktrace/recovery/audit_state.h"

// Drops the records around `position` if they repeat earlier ones, and with them those from `joint`
// on that the doubling has spoilt. Returns whether it did.
bool ktrace_drop_repeat(struct ktrace_audit *audit, uint64_t joint, uint64_t position);

#endif
