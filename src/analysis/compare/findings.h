// Judges every figure, reports each change for the thread, pool or process that it is about, and
// puts the likeliest cause first.
#ifndef ANALYSIS_COMPARE_FINDINGS_H
#define ANALYSIS_COMPARE_FINDINGS_H

#include "analysis/compare/judge.h"

void findings_collect(const struct judge *judge);

#endif
