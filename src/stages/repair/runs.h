// Keeps every CPU's chain of switches whole: it adds first and last runs, ends runs where records
// are lost, and starts them again behind. It also marks each loss. The calls come in time order.
#ifndef STAGES_REPAIR_RUNS_H
#define STAGES_REPAIR_RUNS_H

#include "stages/repair/rings.h"
#include "stages/repair/threads.h"

struct early_wakeup {
    bool is_held;
    uint16_t cpu;
    uint64_t waker; // or 0
};

struct repair_cpu {
    struct repair_thread *current;    // NULL if it is idle, or not known
    struct switch_side side;          // of that thread
    struct switch_side next;          // that its next record shows to be running,
    uint64_t next_ticks;              // at this time; 0 if none does
    uint32_t losses;                  // that have started on it and not ended
    bool keeps_thread;                // its last switch brought in `next`
    struct early_wakeup early_wakeup; // of `current`
};

// Set the first five, and leave the rest zero.
struct repair_runs {
    struct repair_threads *threads;
    const struct rings *rings;
    enum fxt_kind switch_kind; // FXT_KIND_UNKNOWN if the trace has no switches
    uint16_t cpu_count;
    bool is_of_provider;
    struct repair_cpu cpus[REPAIR_MAX_CPUS];
};

void repair_runs_note(struct repair_runs *runs, const struct order_note *note);
void repair_runs_put(struct repair_runs *runs, struct fxt_record *record);

void repair_runs_finish(struct repair_runs *runs, uint64_t ticks);

#endif
