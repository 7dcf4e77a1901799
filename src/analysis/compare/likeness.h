// Warns where the runs differ as recordings, so that a finding may not be the software's fault.
#ifndef ANALYSIS_COMPARE_LIKENESS_H
#define ANALYSIS_COMPARE_LIKENESS_H

#include "analysis/compare/comparison.h"

// After findings_collect().
void likeness_warn(struct comparison *comparison);

#endif
