// Decides whether a figure has changed by more than chance and the host's stalls explain.
#ifndef ANALYSIS_COMPARE_JUDGE_H
#define ANALYSIS_COMPARE_JUDGE_H

#include "analysis/compare/floors.h"

struct judge {
    struct comparison *comparison;
    size_t old_runs;
    uint64_t *values; // room for one of each OLD run
    struct conditions conditions;
    double lengthening; // NEW's length over that of the usual OLD run
    bool old_lost_data;
    bool has_syscalls;
};

enum ruling {
    RULING_NONE, // some run has no such figure
    RULING_SAME,
    RULING_DOUBTED, // it rose, but noise may explain that
    RULING_WORSE,
    RULING_BETTER,
};

struct judge judge_new(struct comparison *comparison);

// The median of the OLD runs.
uint64_t judge_old_value(const struct judge *judge, const struct figure *figure, bool is_steady);

// Fills in `change` unless the figure is the same.
enum ruling judge_figure(const struct judge *judge, const struct figure *figure,
                         struct figure_change *change);

#endif
