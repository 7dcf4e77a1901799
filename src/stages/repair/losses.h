// Takes each loss that is found, leaves notes of it in the order, and warns of them all at the end.
#ifndef STAGES_REPAIR_LOSSES_H
#define STAGES_REPAIR_LOSSES_H

#include "base/diagnostics.h"
#include "stages/repair/order.h"
#include "stages/repair/silences.h"

struct repair_loss {
    enum loss_kind kind;
    uint16_t cpu;
    uint64_t ticks;
    uint64_t until;   // if it has an end
    uint64_t offset;  // where the input shows it
    uint32_t records; // that the kernel says it dropped
    bool is_hidden;   // a pause whose header is missing
    bool is_vague;    // one that fills only a part of its time
};

struct loss_tally {
    uint64_t count;
    uint64_t records;
    struct repair_loss earliest[DIAG_MAX_OFFSETS]; // in time order
};

// Set `order`, and leave the rest zero.
struct losses {
    struct order *order;
    struct loss_tally of_kind[LOSS_KINDS];
};

void losses_add(struct losses *losses, struct repair_loss loss);

// For a loss that is just one of these spans. It counts once, and each span gets a mark.
void losses_add_within(struct losses *losses, struct repair_loss loss,
                       const struct time_span *spans, size_t count);

void losses_warn(const struct losses *losses, uint64_t ticks_per_second,
                 struct diagnostics *diagnostics);

#endif
