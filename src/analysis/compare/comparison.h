// What the parts of a comparison share. measure.c takes each run's figures, judge.c says which have
// changed, and findings.c picks and ranks those to report. likeness.c says how the runs differ as
// recordings, blind_spots.c what was not compared, and next_step.c words the commands. The rest
// print.
#ifndef ANALYSIS_COMPARE_COMPARISON_H
#define ANALYSIS_COMPARE_COMPARISON_H

#include "analysis/compare/compare_options.h"
#include "analysis/compare/figures.h"
#include "analysis/compare/stalls.h"
#include "base/diagnostics.h"

struct compared_run {
    const char *file;
    uint64_t duration_ns; // inside the window, less the gaps
    uint64_t ticks_per_second;
    uint64_t fingerprint; // of its events' times
    struct stalls stalls;
    uint64_t jitter_ns; // the most that a syscall which is usually brief took
    uint32_t cpus;
    bool is_cut;       // by the window
    bool is_active;    // the filters keep something that is measured
    const char *loss;  // the name of the first inside the window, or NULL
    uint64_t whole_ns; // from the trace's first event to that loss; 0 if its place is unknown
};

// What may explain a rise that chance does not.
enum doubt {
    DOUBT_HOST,
    DOUBT_CPU_WAITS,
    DOUBT_PACE,
    DOUBT_OLD_RUNS,
    DOUBTS,
};

// A figure that rose or fell.
struct figure_change {
    const struct figure *figure;
    uint64_t old_value; // the median
    uint64_t old_min;
    uint64_t old_max;
    uint64_t new_value;
    uint64_t floor;
    uint64_t limit;   // that a rise must pass: by the floor and by the threshold
    enum doubt doubt; // if it is doubted
    bool is_inferred; // the values are steady times, since the host stalled
    bool is_effect;   // of a kind that other changes bring about
    double weight;
    const char *why; // the command that explains a finding
};

// Metrics that were not compared, or not in full, for one reason.
struct blind_spot {
    unsigned metrics; // a bit for each
    const char *reason;
};

struct comparison {
    struct heap heap;
    struct compare_options rules;
    struct figure_table table;
    struct compared_run *runs;
    size_t run_count; // so far

    const char *choices; // the filters, as options
    uint64_t max_rows;   // in each table of the text
    size_t compared;
    bool has_compared[METRICS];
    struct figure_change doubted[METRICS][DOUBTS]; // the largest of each; its `figure` may be NULL
    struct list findings;     // struct figure_change, the likeliest cause first
    struct list improvements; // struct figure_change
    struct list not_compared; // struct blind_spot
    struct list new_threads;  // struct named_thread
    struct list vanished_threads;
    size_t shared_threads; // active in NEW and in an OLD run
    struct diagnostics warnings;
    char error[MAX_MESSAGE];
};

static inline const struct compared_run *comparison_new_run(const struct comparison *comparison)
{
    return &comparison->runs[comparison->rules.runs - 1];
}

// Whether every run was traced with what the gauge needs.
static inline bool comparison_has_group(const struct comparison *comparison,
                                        const struct trace_group *group)
{
    return group->runs == comparison->rules.runs;
}

#endif
