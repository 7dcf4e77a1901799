#include "import/trackers/schedule_log.h"

#include <assert.h>

enum {
    HELD_RECORDS = SCHEDULE_HELD_RECORDS,
    WRITTEN_TOGETHER = 128,
    OVERTAKEN_SWITCHES = 64, // how many a switch that was logged late may go before
};

static NEVER_INLINE void write_until(struct schedule_log *log, uint64_t end)
{
    struct emitter *emitter = log->emitter;
    for (size_t i = 0; i < log->first_run_count; i++)
        emit_switch(emitter, NO_SOURCE_RECORD, &log->first_runs[i]);
    log->first_run_count = 0;
    struct held_record *held = &log->held[log->held_from % HELD_RECORDS];
    for (uint64_t left = end - log->held_from; left > 0; left--) {
        assert(held->change.ticks >= log->written_ticks);
        log->written_ticks = held->change.ticks;
        if (held->type == SCHEDULE_WAKEUP)
            emit_wakeup(emitter, &held->change);
        else
            emit_switch(emitter,
                        held->type == SCHEDULE_LOGGED_SWITCH ? KTRACE_CONTEXT_SWITCH
                                                             : NO_SOURCE_RECORD,
                        &held->change);
        held = held + 1 == log->held + HELD_RECORDS ? log->held : held + 1;
    }
    log->held_from = end;
}

static uint64_t earliest_unwritten(const struct schedule_log *log)
{
    return max_u64(log->written_ticks, log->context->segment_start);
}

uint64_t schedule_log_place_slow(const struct schedule_log *log, uint64_t ticks)
{
    uint64_t overtaken = 0;
    for (uint64_t position = log->held_to; position-- > log->held_from;) {
        const struct held_record *held = &log->held[position % HELD_RECORDS];
        if (held->type != SCHEDULE_WAKEUP && ++overtaken == OVERTAKEN_SWITCHES)
            return max_u64(ticks, held->change.ticks);
    }
    return max_u64(ticks, earliest_unwritten(log));
}

// Moves the newest record to its place, and makes room for the next.
void schedule_log_add_slow(struct schedule_log *log)
{
    uint64_t position = log->held_to - 1;
    const struct held_record added = log->held[position % HELD_RECORDS];
    if (added.type == SCHEDULE_WAKEUP && added.change.ticks < earliest_unwritten(log)) {
        // Its thread's switch-in is still held, and Perfetto needs order only within a thread.
        if (added.change.ticks >= log->context->segment_start)
            emit_wakeup(log->emitter, &added.change);
        log->held_to--;
        return;
    }
    for (; position > log->held_from &&
           log->held[(position - 1) % HELD_RECORDS].change.ticks > added.change.ticks;
         position--)
        log->held[position % HELD_RECORDS] = log->held[(position - 1) % HELD_RECORDS];
    log->held[position % HELD_RECORDS] = added;
    log->latest = max_u64(log->latest, added.change.ticks);
    // A wakeup can belong far back, so for those the ring stays almost full.
    if (log->held_to - log->held_from == HELD_RECORDS)
        write_until(log, log->context->logs_wakeups ? log->held_from + WRITTEN_TOGETHER
                                                    : log->held_to - OVERTAKEN_SWITCHES);
}

void schedule_log_add_first_run(struct schedule_log *log, struct fxt_switch change)
{
    assert(schedule_log_takes_first_runs(log) && log->first_run_count < KTRACE_MAX_CPUS);
    log->first_runs[log->first_run_count++] = change;
}

void schedule_log_end_segment(struct schedule_log *log)
{
    write_until(log, log->held_to);
    log->held_from = log->held_to = 0;
}
