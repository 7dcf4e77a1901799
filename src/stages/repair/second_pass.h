// Takes what a kernel's records say in time order, and has the trackers write it.
#ifndef STAGES_REPAIR_SECOND_PASS_H
#define STAGES_REPAIR_SECOND_PASS_H

#include "stages/repair/rings.h"
#include "stages/repair/trackers.h"

// Takes all that is in `order`. `trace` is from when to when this trace was written.
void repair_second_pass(struct scratch *scratch, struct repair_trackers *trackers,
                        struct order *order, const struct rings *rings, struct time_span trace);

#endif
