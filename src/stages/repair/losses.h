// The spans in which a kernel's records are not whole. They become notes in the order, from which
// runs, slices and flows are cut and the marks are made, and they become the warnings.
#ifndef STAGES_REPAIR_LOSSES_H
#define STAGES_REPAIR_LOSSES_H

#include "base/diagnostics.h"
#include "base/list.h"
#include "stages/repair/order.h"
#include "stages/repair/silences.h"

struct repair_loss {
    struct time_span span; // to ORDER_NEVER, if no records follow
    uint64_t offset;       // where the input shows it
    enum loss_kind kind;
    uint16_t cpu;
    uint32_t records; // that the kernel says it dropped
    bool is_inferred; // the loss may lie elsewhere
    bool is_repeat;   // it is another place where the one before it may lie
};

static inline bool loss_may_hide_header(const struct repair_loss *loss)
{
    return loss->cpu == 0 && (loss->kind == LOSS_OF_DROPS || loss->kind == LOSS_OF_FULL_RING);
}

// Set `heap`, and leave the rest zero.
struct losses {
    struct heap *heap;
    struct repair_loss *all;
    size_t count, capacity;
    bool has_kind[LOSS_KINDS];
    bool may_hide_header;
    bool has_unplaced; // a provider may have given up a part of any read
    char provider[64]; // the name of the one that copied the records, if any
};

void losses_add(struct losses *losses, struct repair_loss loss);

// Puts them in time order, and forgets what lies before the trace's start.
void losses_settle(struct losses *losses, uint64_t start_ticks);

// Once they are settled.
void losses_note(const struct losses *losses, struct order *order);
void losses_warn(const struct losses *losses, uint64_t ticks_per_second,
                 struct diagnostics *diagnostics);

// The first loss of all CPUs that starts at `ticks` or later, or NULL.
const struct repair_loss *losses_next_of_all(const struct losses *losses, uint64_t ticks);

// Whether another loss of all CPUs than `first` and its repeats starts before `ticks`.
bool losses_lie_between(const struct losses *losses, const struct repair_loss *first,
                        uint64_t ticks);

// Whether CPU 0 starts to refuse records within the span.
bool losses_may_hide_header(const struct losses *losses, struct time_span span);

#endif
