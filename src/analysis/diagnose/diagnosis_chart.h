// The pictures of a whole diagnosis.
#ifndef ANALYSIS_DIAGNOSE_DIAGNOSIS_CHART_H
#define ANALYSIS_DIAGNOSE_DIAGNOSIS_CHART_H

#include "analysis/diagnose/diagnosis.h"
#include "analysis/page/page.h"

// Each CPU's load, and below it when the first `marked` findings were at their worst.
void diagnosis_chart_load(struct page *page, const struct diagnosis *diagnosis, size_t marked);

// The slow time by bottleneck, operation and culprit.
void diagnosis_chart_flames(struct page *page, const struct diagnosis *diagnosis);

// A bar for each of the largest.
void diagnosis_chart_victims(struct page *page, const struct finding *finding);
void diagnosis_chart_culprits(struct page *page, const struct finding *finding);

#endif
