// Writes scheduling records in time order, which Perfetto needs and does not restore.
//
// Two kinds are learnt late: who was on a CPU when a segment began, and when a thread was woken.
// So the first switches of a segment are held back, and with --wakeups the latest always are.
#ifndef IMPORT_SCHEDULE_LOG_H
#define IMPORT_SCHEDULE_LOG_H

#include "import/state.h"

void schedule_log_init(struct importer *importer);

void hold_switch(struct importer *importer, const struct fxt_switch *change);

// The earliest time at which a switch can still be written in order.
uint64_t earliest_place(const struct importer *importer);

// Its time is not before earliest_place(), nor before the last switch of its CPU or its threads.
static inline void log_switch(struct importer *importer, struct fxt_switch *change)
{
    importer->schedule.latest = max_u64(importer->schedule.latest, change->ticks);
    if (importer->schedule.is_direct)
        fxt_write_switch(&importer->writer, change);
    else
        hold_switch(importer, change);
}

// A switch at the segment's start, while `schedule.takes_first_runs`; at most one for each CPU.
void log_first_run(struct importer *importer, const struct fxt_switch *change);

// Left out if its place has been written already.
void log_wakeup(struct importer *importer, uint64_t ticks, uint8_t cpu, struct fxt_thread thread);

// Writes all that is held, and starts to hold for the next segment.
void end_segment_of_log(struct importer *importer);

#endif
