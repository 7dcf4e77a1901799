// A file that the command writes. Devices, pipes and empty files are written in place. Any other
// is written under a temporary name, and takes its own once it is complete and the guard agrees.
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/args.h"
#include "cli/guard.h"
#include "cli/input.h"

// Starts as all zeros.
struct output {
    const char *path;
    const char *name; // for messages
    FILE *file;       // NULL if the guard objects, and the result is only compared
    char *temporary_path;
    char *partial_path; // where the result of an interrupted input went, or NULL
    struct guard guard;
    bool is_trace; // else text
    bool was_missing;
    bool was_empty;
    bool is_unchanged; // the file held the result already
    enum guard_verdict refusal;
    bool failed;
    int error; // errno, if a write failed
    struct worker writer;
    const uint8_t *piece;
    size_t piece_size;
    uint64_t size;
};

// `inputs` are IN and the merged files. Call it before they are read. Returns false after saying
// why.
bool output_open(struct output *output, const char *path, bool is_trace, const struct args *args,
                 struct input *inputs);

// A ktrace2fxt_write_fn, whose context is the output. The bytes of a trace are stored in the
// background, so they must stay valid until the next call returns or the output is flushed.
bool output_write(void *context, const void *bytes, size_t size);

// Waits for the writing, and returns false if any of it failed.
bool output_flush(struct output *output);
void output_explain_failure(const struct output *output);

// Ends an output, once all of them are flushed, and asks the guard. `total_size` is what all have
// written. If a signal ended the input, the result will go beside the file and not replace it.
// These two return false after saying why.
bool output_close(struct output *output, uint64_t total_size);
bool output_commit(struct output *output);

// Leaves the file as it was found, unless the output was committed.
void output_undo(struct output *output);
void output_free(struct output *output);

#endif
