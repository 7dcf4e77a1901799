// Decides which records of slices, runs and arrows a cut keeps. Those need each other, and can lie
// anywhere in the file, so this takes a replay in time order. Its verdicts come back in file order.
#ifndef STAGES_CUT_PLAN_H
#define STAGES_CUT_PLAN_H

#include "timeline/timeline.h"

enum cut_verdict {
    CUT_KEEP = 1 << 0,     // a slice's event
    CUT_KEEP_IN = 1 << 1,  // the thread that a switch brings in; the arrow into a flow event
    CUT_KEEP_OUT = 1 << 2, // the thread that it takes out; the arrow from it
    CUT_ADD_END = 1 << 3,  // what it starts has no end in the file, and needs one at the window's
};

struct cut_plan {
    const struct timeline *timeline;
    struct sorter *verdicts;
    const struct planned *next;
    bool *is_shown; // by track: the cut has something on it, whether or not it was chosen
};

// Replays the finished timeline.
void cut_plan_make(struct cut_plan *plan, struct timeline *timeline, struct sorter *verdicts);

// The size of the sorter's items.
enum {
    CUT_PLAN_ITEM = 16
};

// A set of enum cut_verdict for the record at `offset`. Offsets must rise from call to call.
unsigned cut_plan_verdict(struct cut_plan *plan, uint64_t offset);

#endif
