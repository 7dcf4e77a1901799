// What the user asks of a comparison.
#ifndef ANALYSIS_COMPARE_RULES_H
#define ANALYSIS_COMPARE_RULES_H

#include <stdbool.h>
#include <stddef.h>

enum {
    COMPARE_DEFAULT_THRESHOLD = 50
};

struct compare_rules {
    size_t runs;      // the last is NEW, and at least one is OLD
    double threshold; // in percent
    bool counts_only;
};

#endif
