// What the user asks of a comparison.
#ifndef ANALYSIS_COMPARE_COMPARE_OPTIONS_H
#define ANALYSIS_COMPARE_COMPARE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    COMPARE_DEFAULT_THRESHOLD = 50
};

struct compare_options {
    size_t runs;      // the last is NEW, and at least one is OLD
    double threshold; // in percent
    bool counts_only;
};

#endif
