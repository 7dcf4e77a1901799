// Finds out whether a run lost data inside the window, and how much time its gaps cover.
#ifndef ANALYSIS_COMPARE_GAPS_H
#define ANALYSIS_COMPARE_GAPS_H

#include "analysis/compare/comparison.h"
#include "timeline/timeline.h"

// Set the first three, and leave the rest zero.
struct gap_finder {
    const struct timeline *timeline;
    struct figure_table *table; // which keeps the loss's name
    struct compared_run *run;
    struct timeline_event gap; // the marker of a loss that no later event has ended yet
    bool is_in_gap;
    bool has_damage_marker;
    bool has_full_marker;
};

// Takes every event, in time order.
void gaps_add_event(struct gap_finder *finder, const struct timeline_event *event);

// `diagnostics` are those of reading the run.
void gaps_finish(struct gap_finder *finder, const struct diagnostics *diagnostics);

#endif
