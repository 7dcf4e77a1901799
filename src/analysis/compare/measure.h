// Takes one run's figures from its items.
#ifndef ANALYSIS_COMPARE_MEASURE_H
#define ANALYSIS_COMPARE_MEASURE_H

#include "analysis/compare/comparison.h"
#include "model/trace.h"

// Fills in the run that was added last.
void measure_run(struct comparison *comparison, struct trace *trace, struct item_source items,
                 const struct diagnostics *diagnostics);

#endif
