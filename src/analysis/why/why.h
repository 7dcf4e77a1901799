// --slowest and --why: which operations took longest, and what each one's time went to. The filters
// only pick the operations; their paths are found in the whole trace.
#ifndef ANALYSIS_WHY_WHY_H
#define ANALYSIS_WHY_WHY_H

#include "analysis/why/budget.h"
#include "analysis/why/overview.h"
#include "analysis/why/sketch.h"
#include "base/printer.h"

// A row of --slowest.
struct verdict {
    struct operation operation;
    struct link cause; // the largest
    uint64_t cause_ns;
    const struct trace_thread *behind; // the first of the cause's holders, or NULL
    size_t holder_count;
    bool awaits_idle_cpu;
    enum wait_reason own_reason; // that most of the operation waited for, or WAIT_OTHER
    uint64_t own_reason_ns;
    struct share bottleneck; // the largest
    uint64_t inverted_ns;
};

// Set the first seven fields, and leave the rest zero. Each sorter can be read once.
struct why {
    struct trace *trace;
    struct item_source source;
    const struct diagnostics *diagnostics; // of the input
    const char *file; // for the commands that the text suggests; NULL or "-" if there is none
    const char *unused_name; // that they may write to
    bool will_save;
    bool will_draw; // a page, and not text or JSON

    struct operations operations;
    struct waker_evidence wakers;
    struct bottlenecks bottlenecks;
    struct overview *overview; // that a reading is to fill in, or NULL
    struct sorter *changes;    // the history
    unsigned losses;           // enum loss, anywhere in the trace
    uint64_t top;              // rows in a table
    struct sorter *verdicts;   // of --slowest, the slowest first
    struct budget_verdict budget;

    bool has_path; // of --why
    struct path path;
    struct sorter *steps; // in time order
    struct sorter *saved_steps;
    struct sketch sketch; // in place of `steps`, for a page
};

// Plays the source, and returns the `most` slowest operations for path_sweep().
struct sorter *why_read_trace(struct why *why, enum operations_purpose purpose, uint64_t most);

// Each plays the source.
void why_find_slowest(struct why *why);
void why_explain(struct why *why);

struct verdict why_verdict_of(const struct path *path);

// The fields of a row of --slowest, and those that say which bottleneck one is.
void why_put_verdict(struct json *json, const struct why *why, const struct verdict *verdict);
void why_put_bottleneck(struct json *json, const struct bottleneck *bottleneck);

void why_print_slowest_json(struct printer *out, struct why *why);
void why_print_slowest_text(struct printer *out, struct why *why);
void why_print_json(struct printer *out, struct why *why);
void why_print_text(struct printer *out, struct why *why);
void why_print_page(struct printer *out, struct why *why);

// Appends the steps to a trace, on a track of their own. Needs `will_save` and a path.
void why_write_track(struct fxt_writer *writer, struct why *why);

#endif
