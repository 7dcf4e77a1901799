// Writes scheduling records in time order, which Perfetto needs and does not restore.
//
// Three kinds are learnt late: who was on a CPU when a segment began, when a thread was woken, and
// a switch that was logged out of turn. So the latest records are always held back.
#ifndef IMPORT_TRACKERS_SCHEDULE_LOG_H
#define IMPORT_TRACKERS_SCHEDULE_LOG_H

#include "import/common/emitter.h"

struct schedule_log;

enum schedule_type {
    SCHEDULE_LOGGED_SWITCH,
    SCHEDULE_ADDED_SWITCH,
    SCHEDULE_WAKEUP, // of the incoming thread; it is left out if its place has been written
};

struct schedule_log *schedule_log_new(const struct import_context *context,
                                      struct emitter *emitter);

// The nearest time at which a switch can still be written in order.
uint64_t schedule_log_place(const struct schedule_log *log, uint64_t ticks);

// A switch's time is placed, and not before the last of its CPU or its threads.
void schedule_log_add(struct schedule_log *log, enum schedule_type type, struct fxt_switch change);

// The time of the newest switch, or the segment's start.
uint64_t schedule_log_latest(const struct schedule_log *log);

// While nothing of the segment has been written, each CPU can be given one run from its start.
bool schedule_log_takes_first_runs(const struct schedule_log *log);
void schedule_log_add_first_run(struct schedule_log *log, struct fxt_switch change);

// Writes all that is held, and starts to hold for the next segment.
void schedule_log_end_segment(struct schedule_log *log);

#endif
