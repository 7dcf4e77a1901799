// The bars of one operation's causes, for the pages of --why and --diagnose.
#ifndef ANALYSIS_WHY_PATH_CHART_H
#define ANALYSIS_WHY_PATH_CHART_H

#include "analysis/page/charts.h"
#include "analysis/why/why.h"

// A bar for each of the `most` largest causes.
void path_chart_causes(struct page *page, const struct trace *trace, const struct path *path,
                       uint64_t most);

// After chart_bar_name(): a bar with a value such as "77.5 ms, 98%".
void path_chart_share(struct page *page, uint64_t ns, uint64_t whole_ns, struct paint paint);

// One row for all of `count` that are not shown, if there are any.
void path_chart_rest(struct page *page, size_t count, size_t shown, uint64_t ns, uint64_t whole_ns);

#endif
