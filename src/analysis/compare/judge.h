// Decides which figures have changed by more than chance explains, and which change is the
// likeliest cause of the others. docs/comparing.md gives the rules and their reasons.
#ifndef ANALYSIS_COMPARE_JUDGE_H
#define ANALYSIS_COMPARE_JUDGE_H

#include "analysis/compare/comparison.h"

void judge_figures(struct comparison *comparison);

#endif
