// What got worse between runs. A comparison outlives the converters that read the runs: each adds
// its figures by name and is freed, so memory follows the names and not the runs.
#ifndef ANALYSIS_COMPARE_COMPARE_H
#define ANALYSIS_COMPARE_COMPARE_H

#include "analysis/compare/compare_options.h"
#include "base/diagnostics.h"
#include "model/trace.h"

struct compare_verdict {
    const char *error; // why nothing could be compared, or NULL
    bool regressed;
    const struct diagnostics *warnings; // that the runs are not alike
};

// What the reader of a run knows of it. `file` must outlive the comparison.
struct compare_input {
    const char *file;
    uint64_t ticks_per_second;
    const struct diagnostics *diagnostics;
    struct item_source items;
};

struct comparison;

// Returns NULL if there is no memory. compare_free() accepts NULL.
struct comparison *compare_new(struct compare_options rules);
void compare_free(struct comparison *comparison);

// Plays the run's items, and fails through the trace's heap. The last run settles the verdict.
void compare_add_run(struct comparison *comparison, struct trace *trace,
                     struct compare_input input);

// These need every run. `has_passed` says whether the exit code is 0.
struct compare_verdict compare_verdict(const struct comparison *comparison);
void compare_print_json(struct printer *out, const struct comparison *comparison, bool has_passed);
void compare_print_text(struct printer *out, const struct comparison *comparison);
void compare_print_page(struct printer *out, const struct comparison *comparison);

#endif
