// Finds CPUs whose clocks differ from the others', and by how much. File order is nearly time
// order, so each place where one CPU logs straight after another bounds their clocks' difference.
#ifndef KTRACE_GENERATIONS_CLOCK_OFFSETS_H
#define KTRACE_GENERATIONS_CLOCK_OFFSETS_H

#include "base/heap.h"
#include "ktrace/records/frame.h"
#include "ktrace/records/head.h"

// Two irqs-off records in a row, of different CPUs.
struct ktrace_handover {
    int64_t ticks; // from the first to the second
    uint8_t from;
    uint8_t to;
};

// Starts as all zeros.
struct ktrace_handovers {
    size_t count;
    uint64_t last_ticks;
    uint8_t last_cpu;
    struct ktrace_handover list[HEAD_CAPACITY / 64];
};

// For each event of the head, in file order.
void ktrace_clocks_see(struct ktrace_handovers *handovers, const struct ktrace_event *event);

// Sets the kernel's `clock_offsets` and `clock_spread`, from its rate and its count of CPUs.
void ktrace_clocks_estimate(struct ktrace_kernel *kernel, const struct ktrace_handovers *handovers,
                            struct heap *heap);

// The event's time on the clock that most CPUs share. Unless it is an irqs-off record, it is taken
// to have read the clock that puts it nearest to a neighbour: its thread can have moved before it
// logged.
uint64_t ktrace_clocks_align(const struct ktrace_kernel *kernel, const struct ktrace_event *event,
                             uint64_t previous, const struct ktrace_place *place);

#endif
