// Decides what the bytes at one place are, from their tag, their time and what follows them.
//
// In a hole, the tag of a fixed event is believed if its time fits. A probe's is weaker evidence:
// it must also lie whole words from the hole's start, or have a record of this run after it. A name
// has no time, so it is judged by the events that follow.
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
