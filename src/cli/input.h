// Reads an input in large chunks. A file is read one chunk ahead, on a second thread. A pipe is
// read by the main thread, since that is the one whose read a signal cuts short.
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/worker.h"

#include <stdint.h>
#include <stdio.h>

struct chunk {
    uint8_t *bytes;
    size_t size;
    bool is_last;
    bool failed;
    int error; // errno, if it failed
};

// Starts as all zeros.
struct input {
    const char *path;
    const char *name; // for messages
    FILE *file;
    bool is_pipe;
    bool is_live; // to be read by live_input_pump(), if a pipe; set it before opening
    struct worker reader;
    bool is_reading_ahead;
    struct chunk current;
    struct chunk ahead;
    char failure[128]; // why it could not be opened or read
};

// Returns false after saying why.
bool input_open(struct input *input, const char *path);

// Returns false, after saying so, for an empty file. A file that is read late needs this test
// early: it may be the one that the output is about to fill.
bool input_check_not_empty(struct input *input);

// The bytes to come, or 0 if that is not known. Ask before the first read.
uint64_t input_size(struct input *input);

// The chunk is valid until the next call. There is none after the last.
const struct chunk *input_read(struct input *input);

// The chunk that the next read will give.
const struct chunk *input_peek(struct input *input);

// For one who has read `file` to its end, or to an error.
void input_note_end(struct input *input, int error);

// Says why the last chunk failed.
void input_explain_failure(const struct input *input);

void input_close(struct input *input);

#endif
