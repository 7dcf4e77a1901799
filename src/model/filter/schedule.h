// The filter's half for switches and wakeups. A thread that is left out becomes idle time, and each
// CPU gets a switch at either edge of the window, even if it is idle there.
#ifndef MODEL_FILTER_SCHEDULE_H
#define MODEL_FILTER_SCHEDULE_H

#include "model/filter/held.h"
#include "model/trace.h"

struct schedule_filter {
    struct trace *trace;
    const struct item_sink *next;
    struct filtered_cpu *cpus;
    size_t cpu_count;
    size_t cpu_capacity;
    struct held_items waits; // for a CPU, by track
    uint64_t last_loss_ns;   // before the window; no earlier wait is known to go on
    bool is_open;
    bool is_closed;
};

void schedule_filter_init(struct schedule_filter *filter, struct trace *trace,
                          const struct item_sink *next);
void schedule_filter_put(struct schedule_filter *filter, const struct item *item,
                         const struct item_form *form);

// Each writes the switches at its edge, unless that has been done.
void schedule_filter_open(struct schedule_filter *filter);
void schedule_filter_close(struct schedule_filter *filter);

#endif
