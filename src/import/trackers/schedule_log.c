#include "import/trackers/schedule_log.h"

#include <assert.h>

enum {
    HELD_RECORDS = 8192,
    OVERTAKEN_SWITCHES = 64, // how many a switch that was logged late may go before
};

struct held_record {
    struct fxt_switch change;
    enum schedule_type type;
};

struct schedule_log {
    const struct import_context *context;
    struct emitter *emitter;
    uint64_t latest;
    uint64_t written_ticks;
    uint64_t held_from; // both count the records of this segment
    uint64_t held_to;
    size_t first_run_count;
    struct fxt_switch first_runs[KTRACE_MAX_CPUS];
    struct held_record held[HELD_RECORDS]; // a ring, in time order
};

struct schedule_log *schedule_log_new(const struct import_context *context, struct emitter *emitter)
{
    struct schedule_log *log = heap_alloc(context->heap, 1, sizeof(struct schedule_log));
    log->context = context;
    log->emitter = emitter;
    return log;
}

static NEVER_INLINE void write_until(struct schedule_log *log, uint64_t end)
{
    struct emitter *emitter = log->emitter;
    for (size_t i = 0; i < log->first_run_count; i++)
        fxt_write_switch(&emitter->writer, &log->first_runs[i]);
    log->first_run_count = 0;
    for (uint64_t position = log->held_from; position < end; position++) {
        struct held_record *held = &log->held[position % HELD_RECORDS];
        assert(held->change.ticks >= log->written_ticks);
        log->written_ticks = held->change.ticks;
        if (held->type == SCHEDULE_LOGGED_SWITCH)
            emit_source(emitter, KTRACE_CONTEXT_SWITCH);
        if (held->type == SCHEDULE_WAKEUP)
            fxt_write_wakeup(&emitter->writer, held->change.ticks, held->change.cpu,
                             held->change.in.tid);
        else
            fxt_write_switch(&emitter->writer, &held->change);
    }
    log->held_from = end;
}

static uint64_t earliest_unwritten(const struct schedule_log *log)
{
    return max_u64(log->written_ticks, log->context->segment_start);
}

uint64_t schedule_log_latest(const struct schedule_log *log)
{
    return max_u64(log->latest, log->context->segment_start);
}

// Switches are logged under one lock, so one is hardly ever out of order.
uint64_t schedule_log_place(const struct schedule_log *log, uint64_t ticks)
{
    if (ticks >= schedule_log_latest(log))
        return ticks;
    uint64_t overtaken = 0;
    for (uint64_t position = log->held_to; position-- > log->held_from;) {
        const struct held_record *held = &log->held[position % HELD_RECORDS];
        if (held->type != SCHEDULE_WAKEUP && ++overtaken == OVERTAKEN_SWITCHES)
            return max_u64(ticks, held->change.ticks);
    }
    return max_u64(ticks, earliest_unwritten(log));
}

void schedule_log_add(struct schedule_log *log, enum schedule_type type, struct fxt_switch change)
{
    if (type == SCHEDULE_WAKEUP && change.ticks < earliest_unwritten(log))
        return;
    uint64_t position = log->held_to++;
    // A wakeup lies before the switch-in that it led to, so no record is later than `latest`.
    for (; change.ticks < log->latest && position > log->held_from &&
           log->held[(position - 1) % HELD_RECORDS].change.ticks > change.ticks;
         position--)
        log->held[position % HELD_RECORDS] = log->held[(position - 1) % HELD_RECORDS];
    log->held[position % HELD_RECORDS] = (struct held_record){change, type};
    log->latest = max_u64(log->latest, change.ticks);
    // A wakeup can belong far back, so for those the ring stays full.
    if (log->held_to - log->held_from == HELD_RECORDS)
        write_until(log, log->context->options->wakeups ? log->held_from + 1
                                                        : log->held_to - OVERTAKEN_SWITCHES);
}

bool schedule_log_takes_first_runs(const struct schedule_log *log)
{
    return log->held_from == 0;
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
