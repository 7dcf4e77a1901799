// What a comparison could not judge, and why, so that a pass claims no more than it knows.
#ifndef ANALYSIS_COMPARE_BLIND_SPOTS_H
#define ANALYSIS_COMPARE_BLIND_SPOTS_H

#include "analysis/compare/judge.h"

// After findings_collect().
void blind_spots_collect(const struct judge *judge);

#endif
