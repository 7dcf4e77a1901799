#include "import/schedule_log.h"

enum {
    HELD_SWITCHES = 8192,
    OVERTAKEN_SWITCHES = 64, // how many a switch that was logged late may go before
};

static struct logged_switch *held_at(const struct schedule_log *log, uint64_t position)
{
    return &log->held[position % HELD_SWITCHES];
}

void schedule_log_init(struct importer *importer)
{
    importer->schedule.held =
        heap_alloc(importer->heap, HELD_SWITCHES, sizeof(struct logged_switch));
    importer->schedule.takes_first_runs = true;
}

static void write_oldest(struct importer *importer, uint64_t count)
{
    struct schedule_log *log = &importer->schedule;
    for (size_t i = 0; i < log->first_run_count; i++)
        fxt_write_switch(&importer->writer, &log->first_runs[i]);
    log->first_run_count = 0;
    log->takes_first_runs = false;
    for (; count > 0; count--) {
        struct logged_switch *oldest = held_at(log, log->held_from++);
        log->written_ticks = oldest->change.ticks;
        if (oldest->is_logged)
            note_source(importer, KTRACE_CONTEXT_SWITCH);
        if (oldest->is_wakeup)
            fxt_write_wakeup(&importer->writer, oldest->change.ticks, oldest->change.cpu,
                             oldest->change.in.tid);
        else
            fxt_write_switch(&importer->writer, &oldest->change);
    }
}

// After all that are not later.
static void insert(struct schedule_log *log, struct logged_switch logged)
{
    uint64_t position = log->held_to++;
    for (; position > log->held_from &&
           held_at(log, position - 1)->change.ticks > logged.change.ticks;
         position--)
        *held_at(log, position) = *held_at(log, position - 1);
    *held_at(log, position) = logged;
}

uint64_t earliest_place(const struct importer *importer)
{
    const struct schedule_log *log = &importer->schedule;
    uint64_t overtaken = 0;
    for (uint64_t position = log->held_to; position-- > log->held_from;) {
        const struct logged_switch *held = held_at(log, position);
        if (!held->is_wakeup && ++overtaken == OVERTAKEN_SWITCHES)
            return held->change.ticks;
    }
    return max_u64(log->written_ticks, importer->segment_start);
}

void log_switch(struct importer *importer, const struct fxt_switch *change, bool is_logged)
{
    struct schedule_log *log = &importer->schedule;
    log->latest = max_u64(log->latest, change->ticks);
    insert(log, (struct logged_switch){*change, false, is_logged});
    if (log->held_to - log->held_from == HELD_SWITCHES)
        write_oldest(importer, importer->options->wakeups ? 1 : HELD_SWITCHES - OVERTAKEN_SWITCHES);
}

void log_first_run(struct importer *importer, const struct fxt_switch *change)
{
    importer->schedule.first_runs[importer->schedule.first_run_count++] = *change;
}

void log_wakeup(struct importer *importer, uint64_t ticks, uint8_t cpu, struct fxt_thread thread)
{
    struct schedule_log *log = &importer->schedule;
    if (ticks < log->written_ticks || ticks < importer->segment_start)
        return;
    insert(log, (struct logged_switch){{.ticks = ticks, .cpu = cpu, .in = thread}, true, false});
    if (log->held_to - log->held_from == HELD_SWITCHES)
        write_oldest(importer, 1);
}

void end_segment_of_log(struct importer *importer)
{
    struct schedule_log *log = &importer->schedule;
    write_oldest(importer, log->held_to - log->held_from);
    log->held_from = log->held_to = 0;
    log->takes_first_runs = true;
}
