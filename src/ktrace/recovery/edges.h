// The records next to damage, which may be half overwritten and still look whole.
#ifndef KTRACE_RECOVERY_EDGES_H
#define KTRACE_RECOVERY_EDGES_H

#include "ktrace/recovery/audit_state.h"

// Drops the record on either side of the gap at `position` if it has an impossible state, or names
// a CPU or a kernel thread that no other does.
void ktrace_doubt_neighbours(struct ktrace_audit *audit, uint64_t position);

// Inserts a gap, and doubts its neighbours.
void ktrace_mark_damage(struct ktrace_audit *audit, uint64_t position, enum ktrace_gap gap,
                        uint64_t offset, uint64_t size);

// Foreign records can end in the middle of one of ours, which then has their tag and our time.
// Nothing tells that from a true record. So if the gap at `position` stands for such records, the
// first event after it gets a gap on its other side too: it starts and ends nothing.
void ktrace_isolate_next_record(struct ktrace_audit *audit, uint64_t position);

#endif
