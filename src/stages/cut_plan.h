// Decides which records a cut reads again, and which of slices, runs and arrows it keeps. Those
// need each other, and can lie anywhere in the file, so this takes a replay in time order. Its
// verdicts come back in file order.
#ifndef STAGES_CUT_PLAN_H
#define STAGES_CUT_PLAN_H

#include "timeline/timeline.h"

enum cut_verdict {
    CUT_KEEP = 1 << 0,     // a slice's event
    CUT_KEEP_IN = 1 << 1,  // the thread that a switch brings in; the arrow into a flow event
    CUT_KEEP_OUT = 1 << 2, // the thread that it takes out; the arrow from it
    CUT_ADD_END = 1 << 3,  // what it starts has no end in the file, and needs one at the window's
    CUT_ALONE = 1 << 4,    // it needs no other record, and is judged when it is read again
};

struct cut_plan {
    struct timeline *timeline;
    struct sorter *verdicts;
    const struct planned *next;
    bool *is_shown; // by track: the cut has something on it, whether or not it was chosen
};

// It holds about `budget` bytes of verdicts.
void cut_plan_init(struct cut_plan *plan, struct timeline *timeline, size_t budget);
void cut_plan_add_alone(struct cut_plan *plan, uint64_t offset);

// Replays the finished timeline.
void cut_plan_make(struct cut_plan *plan);

// The set of enum cut_verdict for the next record that has any, or 0 after the last.
unsigned cut_plan_next(struct cut_plan *plan, uint64_t *offset);

#endif
