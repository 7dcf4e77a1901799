// The bars of one operation's causes, for the pages of --why and --diagnose.
#ifndef ANALYSIS_WHY_PATH_CHART_H
#define ANALYSIS_WHY_PATH_CHART_H

#include "analysis/page/charts.h"
#include "analysis/why/why.h"

// A bar for each of the `most` largest causes.
void path_chart_causes(struct page *page, const struct trace *trace, const struct path *path,
                       uint64_t most);

// "77.5 ms 98%"
struct formatted path_chart_value(uint64_t ns, uint64_t whole_ns);

#endif
