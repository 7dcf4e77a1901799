// All that is settled before the first byte of input.
#ifndef PIPELINE_REQUEST_H
#define PIPELINE_REQUEST_H

#include "analysis/compare/compare.h"
#include "analysis/why/budget.h"
#include "base/options.h"
#include "base/scratch.h"

enum question_kind {
    QUESTION_NONE, // convert
    QUESTION_DUMP,
    QUESTION_CHECK,
    QUESTION_STATS,
    QUESTION_SLOWEST,
    QUESTION_WHY,
    QUESTION_DIAGNOSE,
    QUESTION_COMPARE, // adds the input to `comparison`, and writes nothing
};

struct question {
    enum question_kind kind;
    bool as_json;
    bool as_html;
    const char *perf_suite;    // with QUESTION_STATS, asks for the fuchsiaperf format; or NULL
    bool needs_report;         // whose counts of filtered records take a cut
    const char *file;          // the input's name, or NULL; it must outlive the converter
    const char *unused_name;   // of no file yet, for the output of a suggested command; or NULL
    void (*poll)(void);        // see struct scratch
    ktrace2fxt_write_fn *save; // with QUESTION_WHY, takes the stretch as a trace; or NULL
    void *save_context;
    bool is_strict; // any warning fails a check
    struct comparison *comparison;
    struct budget_verdict *budget; // takes that of QUESTION_SLOWEST; or NULL
};

struct request {
    struct heap heap;
    struct heap import_heap; // released at the end of each capture, to make room for what follows
    struct scratch scratch;
    struct options options;
    struct question question;
    ktrace2fxt_write_fn *write;
    void *context;
};

#endif
