// A file that the command writes, under these rules: an existing file is replaced only by a
// complete result, a failure leaves no new file, a capture is overwritten only by force and an
// input never, and devices, pipes and empty files are written in place.
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/args.h"
#include "cli/input.h"

#include <stdio.h>

// Starts as all zeros.
struct output {
    const char *path;
    const char *name; // for messages
    FILE *file;
    char *temporary_path; // NULL when writing in place
    bool is_trace;        // else text, which does not replace binary data
    bool was_empty;
    bool failed;
    int error; // errno, if it failed
    struct worker writer;
    const void *piece;
    size_t piece_size;
    uint64_t size;
};

// `inputs` are IN and the merged files. Call it before they are read. Returns false after saying
// why.
bool output_open(struct output *output, const char *path, bool is_trace, const struct args *args,
                 const struct input *inputs);

// A ktrace2fxt_write_fn, whose context is the output. The bytes of a trace are stored in the
// background, so they must stay valid until the next call returns or the output is closed.
bool output_write(void *context, const void *bytes, size_t size);

// Ends the writing, and returns false if any of it failed.
bool output_close(struct output *output);

// Returns false, after saying so, if these closed outputs have turned out to be one file.
bool output_is_apart(const struct output *report, const struct output *trace);

// A copy of finished FXT may replace its own input only if it is as long: one that stops at damage
// would destroy the rest. Returns false after saying so.
bool output_spares_input(const struct output *output, const struct input *input,
                         uint64_t input_bytes);

// Puts a closed output in its place. Returns false after saying why.
bool output_commit(struct output *output);

// Leaves the file as it was found, unless the output was committed.
void output_undo(struct output *output);

#endif
