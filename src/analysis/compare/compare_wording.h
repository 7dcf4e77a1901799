// The sentences that the text and the page of a comparison share.
#ifndef ANALYSIS_COMPARE_COMPARE_WORDING_H
#define ANALYSIS_COMPARE_COMPARE_WORDING_H

#include "analysis/compare/comparison.h"
#include "base/format.h"

// A count or a time, as the figure has it.
struct formatted compare_amount(const struct figure *figure, uint64_t value);

// "player/mixer waits 11.3 ms for locks, up from none."
void compare_print_change(struct printer *out, const struct figure_change *change);

// "Regression: " and the first finding, or "No regression: ...".
void compare_print_headline(struct printer *out, const struct comparison *comparison);

// "Compared 140 figures of 15 threads with 2 old runs."
void compare_print_extent(struct printer *out, const struct comparison *comparison);

// "CPU time, waits for a CPU"
void compare_print_metrics(struct printer *out, const struct blind_spot *spot);

#endif
