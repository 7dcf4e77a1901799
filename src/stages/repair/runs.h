// Keeps every CPU's chain of switches whole: it adds first and last runs, ends runs where records
// are lost, and starts them again behind. It also marks each loss. The calls come in time order.
#ifndef STAGES_REPAIR_RUNS_H
#define STAGES_REPAIR_RUNS_H

#include "stages/repair/rings.h"
#include "stages/repair/threads.h"

struct repair_cpu {
    struct repair_thread *current; // NULL if it is idle, or not known
    struct switch_side side;       // of that thread
    struct switch_side next;       // that its next record shows to be running,
    uint64_t next_ticks;           // at this time; 0 if none does
    uint32_t losses;               // that have started on it and not ended
    bool is_known;
};

// Set the first four, and leave the rest zero.
struct repair_runs {
    struct repair_threads *threads;
    const struct rings *rings;
    enum fxt_kind switch_kind; // FXT_KIND_UNKNOWN if the trace has no switches
    uint16_t cpu_count;
    bool has_started;
    struct repair_cpu cpus[REPAIR_MAX_CPUS];
};

void repair_runs_note(struct repair_runs *runs, const struct order_note *note);
void repair_runs_put(struct repair_runs *runs, struct fxt_record *record);

// For a thread that logs an event, and so runs.
void repair_runs_see(struct repair_runs *runs, struct repair_thread *thread, uint64_t ticks);
void repair_runs_finish(struct repair_runs *runs, uint64_t ticks);

#endif
