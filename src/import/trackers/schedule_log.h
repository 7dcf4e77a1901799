// Writes scheduling records in time order, which Perfetto needs and does not restore.
//
// Three kinds are learnt late: who was on a CPU when a segment began, when a thread was woken, and
// a switch that was logged out of turn. So the latest records are always held back.
#ifndef IMPORT_TRACKERS_SCHEDULE_LOG_H
#define IMPORT_TRACKERS_SCHEDULE_LOG_H

#include "import/common/emitter.h"

enum {
    SCHEDULE_HELD_RECORDS = 8192
};

enum schedule_type {
    SCHEDULE_LOGGED_SWITCH,
    SCHEDULE_ADDED_SWITCH,
    SCHEDULE_WAKEUP, // of the incoming thread, by the outgoing one unless its tid is 0
};

struct held_record {
    struct fxt_switch change;
    enum schedule_type type;
};

// Starts as all zeros, but for the first two.
struct schedule_log {
    const struct import_context *context;
    struct emitter *emitter;
    uint64_t latest;
    uint64_t written_ticks;
    uint64_t held_from; // both count the records of this segment
    uint64_t held_to;
    size_t first_run_count;
    struct fxt_switch first_runs[KTRACE_MAX_CPUS];
    struct held_record held[SCHEDULE_HELD_RECORDS]; // a ring, in time order
};

// The time of the newest switch, or the segment's start.
static inline uint64_t schedule_log_latest(const struct schedule_log *log)
{
    return max_u64(log->latest, log->context->segment_start);
}

uint64_t schedule_log_place_slow(const struct schedule_log *log, uint64_t ticks);
void schedule_log_add_slow(struct schedule_log *log);

// The nearest time at which a switch can still be written in order. Switches are logged under one
// lock, so that is nearly always their own.
static inline uint64_t schedule_log_place(const struct schedule_log *log, uint64_t ticks)
{
    return ticks >= schedule_log_latest(log) ? ticks : schedule_log_place_slow(log, ticks);
}

// A switch's time is placed, and not before the last of its CPU or its threads.
static ALWAYS_INLINE void schedule_log_add(struct schedule_log *log, enum schedule_type type,
                                           struct fxt_switch change)
{
    log->held[log->held_to++ % SCHEDULE_HELD_RECORDS] = (struct held_record){change, type};
    if (change.ticks >= log->latest && log->held_to - log->held_from < SCHEDULE_HELD_RECORDS)
        log->latest = change.ticks;
    else
        schedule_log_add_slow(log);
}

// Adds a run from the segment's start, at most one for each CPU, while nothing has been written.
void schedule_log_add_first_run(struct schedule_log *log, struct fxt_switch change);

static inline bool schedule_log_takes_first_runs(const struct schedule_log *log)
{
    return log->held_from == 0;
}

// Writes all that is held, and starts to hold for the next segment.
void schedule_log_end_segment(struct schedule_log *log);

#endif
