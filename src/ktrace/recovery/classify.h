// Decides what the bytes at one place are, from their tag, their time and what follows them.
#ifndef KTRACE_RECOVERY_CLASSIFY_H
#define KTRACE_RECOVERY_CLASSIFY_H

#include "ktrace/recovery/recovery.h"

// What the bytes at `place` are. Sets its `frame`.
enum record_class ktrace_classify_record(struct ktrace_recovery *recovery,
                                         struct ktrace_place *place);

// How many bytes of a stale record are sure to hide no record of this run.
size_t ktrace_measure_leftover(const struct ktrace_recovery *recovery,
                               const struct ktrace_place *place);

#endif
