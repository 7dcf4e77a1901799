// Takes a kernel's records in time order, and has their flows, runs and slices mended.
#ifndef STAGES_REPAIR_MEND_H
#define STAGES_REPAIR_MEND_H

#include "stages/repair/runs.h"

// Takes all that is in `order`.
void repair_mend(struct scratch *scratch, struct order *order, struct repair_runs *runs,
                 struct time_span trace);

#endif
