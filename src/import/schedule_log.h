// Writes scheduling records in time order, which Perfetto needs and does not restore.
//
// Three kinds are learnt late: who was on a CPU when a segment began, when a thread was woken, and
// a switch that was logged out of turn. So the latest records are always held back.
#ifndef IMPORT_SCHEDULE_LOG_H
#define IMPORT_SCHEDULE_LOG_H

#include "import/state.h"

void schedule_log_init(struct importer *importer);

// The earliest time at which a switch can still be written in order.
uint64_t earliest_place(const struct importer *importer);

// Its time is not before earliest_place(), nor before the last switch of its CPU or its threads.
void log_switch(struct importer *importer, const struct fxt_switch *change, bool is_logged);

// A switch at the segment's start, while `schedule.takes_first_runs`; at most one for each CPU.
void log_first_run(struct importer *importer, const struct fxt_switch *change);

// Left out if its place has been written already.
void log_wakeup(struct importer *importer, uint64_t ticks, uint8_t cpu, struct fxt_thread thread);

// Writes all that is held, and starts to hold for the next segment.
void end_segment_of_log(struct importer *importer);

#endif
