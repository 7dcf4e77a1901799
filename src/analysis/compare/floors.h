// By how much a figure must change: more than chance explains, and more than the noise that these
// runs show.
#ifndef ANALYSIS_COMPARE_FLOORS_H
#define ANALYSIS_COMPARE_FLOORS_H

#include "analysis/compare/comparison.h"

// What holds for all the figures of a comparison.
struct conditions {
    double factor;      // that the threshold stands for
    uint64_t length_ns; // of the usual OLD run
    struct stalls old;  // the same
    struct stalls new;
    bool has_window; // that leaves out a part of some run
};

// One figure's two sides. The old one has the medians of the OLD runs.
struct figure_pair {
    const struct figure *figure;
    struct reading old;
    struct reading new;
    bool is_steady;                // the steady times are judged, and not the values
    uint64_t cpu_wait_ns;          // the longest in its process, in the usual OLD run
    uint64_t longest_old_slice_ns; // for slices that OLD lacks: its thread's longest of any name
};

struct floors {
    double factor;
    uint64_t of_chance;
    uint64_t of_noise; // at least as high; UINT64_MAX if no change can be told from it
    enum doubt doubt;  // which makes it higher
};

struct floors floors_of(const struct conditions *conditions, const struct figure_pair *pair,
                        bool is_rise);

// How much time the stalls may have added to a figure of this metric.
uint64_t floors_stall_margin(enum metric metric, const struct stalls *stalls);

// Whether sure stalls may have added more to such a figure than chance does.
bool floors_rise_with_stalls(const struct conditions *conditions, enum metric metric,
                             const struct stalls *stalls);

#endif
