// Turns the command line into a description of the job.
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include "cli/exit_code.h"
#include "pipeline/request.h"

enum mode {
    MODE_CONVERT = QUESTION_NONE,
    MODE_DUMP = QUESTION_DUMP,
    MODE_CHECK = QUESTION_CHECK,
    MODE_STATS = QUESTION_STATS,
    MODE_SLOWEST = QUESTION_SLOWEST,
    MODE_WHY = QUESTION_WHY,
    MODE_DIAGNOSE = QUESTION_DIAGNOSE,
    MODE_COMPARE = QUESTION_COMPARE,
    MODE_HELP,
    MODE_VERSION,
};

// An option that the library checks and acts on.
struct setting {
    const char *name;
    const char *value;
};

struct args {
    enum mode mode;
    char *const *words; // as typed, after the program's name; the last is NULL
    const char *input_path;
    const char **merged_paths;
    size_t merged_count;
    const char *output_path;
    const char *report_path; // NULL if not asked for
    const char *save_path;   // the same
    const char *perf_suite;  // the same
    struct setting *settings;
    size_t setting_count;
    const char **operands;
    size_t operand_count;
    double threshold;
    bool has_threshold;
    bool counts_only;
    bool as_json;
    bool as_html;
    bool changes_fxt; // so that a trace that is written is no plain copy
    bool is_forced;
    bool is_strict;
    bool is_line_buffered;
    bool is_quiet;
    bool shows_progress;
    char *derived_output_path;
};

// Returns CODE_DONE, or another code after saying why. Call args_free() either way.
enum exit_code args_parse(struct args *args, int argc, char **argv);
void args_free(struct args *args);

// How many of the inputs are standard input.
size_t args_count_standard_inputs(const struct args *args);

#endif
