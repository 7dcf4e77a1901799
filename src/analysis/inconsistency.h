// Tells the reader of a mode's figures when a fault of the trace has changed one.
#ifndef ANALYSIS_INCONSISTENCY_H
#define ANALYSIS_INCONSISTENCY_H

#include "timeline/timeline.h"

// Call it once the timeline has been replayed.
void warn_if_inconsistent(const struct timeline *timeline, struct diagnostics *diagnostics);

#endif
