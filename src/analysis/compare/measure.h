// Takes one run's figures from a replay of its timeline.
#ifndef ANALYSIS_COMPARE_MEASURE_H
#define ANALYSIS_COMPARE_MEASURE_H

#include "analysis/compare/comparison.h"

struct timeline;

// Fills in the run that was added last.
void measure_run(struct comparison *comparison, struct timeline *timeline,
                 const struct diagnostics *diagnostics);

#endif
