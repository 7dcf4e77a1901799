// Tells damage from what ordinary buffers and dumps hold between and after their records.
#ifndef KTRACE_RECOVERY_HOLES_H
#define KTRACE_RECOVERY_HOLES_H

#include "ktrace/recovery/classify.h"

// Adds at least one byte to the hole, which it opens if need be. Returns how many.
size_t ktrace_extend_hole(struct ktrace_recovery *recovery, const struct ktrace_place *place,
                          enum record_class verdict);

// For the record at `offset`, before it is added.
void ktrace_close_hole(struct ktrace_recovery *recovery, uint64_t offset);

// `size` is how many bytes are lost there.
void ktrace_add_gap(struct ktrace_recovery *recovery, enum ktrace_gap gap, uint64_t offset,
                    uint64_t size);

// The kernel writes this list once after each rewind.
void ktrace_see_vcpu_exit_name(struct ktrace_recovery *recovery, const struct ktrace_event *event);

// Says what the end of the input was, and adds the last gaps.
void ktrace_judge_ending(struct ktrace_recovery *recovery);

// For a header at `offset` that is not at the start of the input.
void ktrace_meet_second_capture(struct ktrace_recovery *recovery, uint64_t offset);

#endif
