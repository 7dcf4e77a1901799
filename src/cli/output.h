// A file that the command writes, under these rules: an existing file is replaced only by a
// complete result, a failure leaves no new file, a capture is never overwritten, and devices and
// pipes are written in place.
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/worker.h"

#include <stdint.h>
#include <stdio.h>

enum output_kind {
    OUTPUT_TRACE,
    OUTPUT_TEXT, // never replaces binary data, so neither a trace nor the input
};

// Starts as all zeros.
struct output {
    const char *path;
    const char *name; // for messages
    FILE *file;
    char *temporary_path; // NULL when writing in place
    bool was_empty;
    bool failed;
    int error; // errno, if it failed
    struct worker writer;
    const void *piece;
    size_t piece_size;
};

// A number that differs from run to run. Outputs that are opened with the same one notice when
// their paths are two spellings of one file.
uint64_t output_new_salt(void);

// Returns false after saying why.
bool output_open(struct output *output, const char *path, enum output_kind kind, uint64_t salt);

// A ktrace2fxt_write_fn, whose context is the output. The bytes of a trace are stored in the
// background, so they must stay valid until the next call returns or the output is closed.
bool output_write(void *context, const void *bytes, size_t size);

// Ends the writing, and returns false if any of it failed.
bool output_close(struct output *output);

// True if the output failed because nobody reads its pipe any more.
bool output_lost_reader(const struct output *output);

// Puts a closed output in its place. Returns false after saying why.
bool output_commit(struct output *output);

// Releases the output, and undoes it unless it was committed.
void output_release(struct output *output);

#endif
