// Holds the timed slices whose own start cannot be shown: it lies in an earlier trace, or where the
// thread was on no CPU that we know of. Each is drawn from just after the start of the trace or of
// the thread's next run, which leaves room for the syscall around it.
#ifndef STAGES_REPAIR_LATE_SLICES_H
#define STAGES_REPAIR_LATE_SLICES_H

#include "stages/repair/trackers.h"

// If it is past the limit, or ends before it can begin, its end stands for it.
void late_slices_hold(struct repair_trackers *trackers, struct repair_notes *notes,
                      const struct ordered *begin);
void late_slices_forget(struct repair_trackers *trackers, struct repair_notes *notes,
                        uint32_t word);

// For a thread that holds some, before the next thing that it does, at `ticks`.
void late_slices_begin(struct repair_trackers *trackers, struct thread *thread, uint64_t ticks);

// The same for all that are held at the trace's start, once the time has come.
uint64_t late_slices_first_start(const struct repair_trackers *trackers);
void late_slices_begin_first(struct repair_trackers *trackers);

#endif
