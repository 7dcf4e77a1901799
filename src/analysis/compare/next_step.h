// The commands that explain the findings, ready to paste into a shell.
#ifndef ANALYSIS_COMPARE_NEXT_STEP_H
#define ANALYSIS_COMPARE_NEXT_STEP_H

#include "analysis/compare/comparison.h"

// Sets `why` in each finding.
void next_step_suggest(struct comparison *comparison, const struct options *options);

#endif
