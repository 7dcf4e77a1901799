// Decides whether a figure has changed by more than chance and the host's stalls explain.
#ifndef ANALYSIS_COMPARE_JUDGE_H
#define ANALYSIS_COMPARE_JUDGE_H

#include "analysis/compare/comparison.h"

// What the noise of NEW, or of the usual OLD run, is.
struct noise {
    struct stalls stalls;
    bool has_lost_data;
};

struct judge {
    struct comparison *comparison;
    size_t old_runs;
    uint64_t *values;     // room for one of each OLD run
    double factor;        // that the threshold stands for
    uint64_t root_ns;     // the square root of the OLD runs' length
    double lengthening;   // NEW's length over that
    uint64_t cpu_wait_ns; // the longest in the usual OLD run
    struct noise old;
    struct noise new;
    bool has_syscalls;
};

enum ruling {
    RULING_NONE, // some run has no such figure
    RULING_SAME,
    RULING_DISPUTED, // worse than one of two OLD runs, which disagree as much
    RULING_WORSE,
    RULING_BETTER,
};

struct judge judge_new(struct comparison *comparison);

// The median of the OLD runs.
uint64_t judge_old_value(const struct judge *judge, const struct figure *figure, bool is_steady);

// Fills in `change` if the figure is worse or better.
enum ruling judge_figure(const struct judge *judge, const struct figure *figure,
                         struct figure_change *change);

// How much time the stalls may have added to a figure of this metric; 0 if that is below its floor.
// A rise that most samples share has a smaller margin.
uint64_t judge_stall_margin(const struct judge *judge, enum metric metric,
                            const struct stalls *stalls, bool is_widespread);

#endif
