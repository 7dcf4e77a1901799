// Tells the reader of a mode's figures when a fault of the trace has changed one.
#ifndef ANALYSIS_SKEW_H
#define ANALYSIS_SKEW_H

#include "timeline/timeline.h"

// Call it once the timeline has been replayed.
void skew_warn(const struct timeline *timeline, struct diagnostics *diagnostics);

#endif
