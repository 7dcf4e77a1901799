// The scratch space that the command lends to the converter: one nameless temporary file. It is
// written on a second thread, so a failed write shows in the call after it.
#ifndef CLI_SCRATCH_FILE_H
#define CLI_SCRATCH_FILE_H

#include "cli/worker.h"
#include "ktrace2fxt.h"

#include <stdio.h>

// Starts as all zeros.
struct scratch_file {
    FILE *file;
    const char *folder; // for messages
    struct worker writer;
    const void *piece; // that is being written
    size_t size;
    uint64_t offset;
    bool failed;
    int error; // errno, if it failed or could not be made
};

// Where no temporary file can be made, the converter is left to use memory.
void scratch_file_lend(struct scratch_file *scratch, struct ktrace2fxt *converter);

// If the scratch space is to blame for the converter's `status`, words that, and returns true.
bool scratch_file_explain(struct scratch_file *scratch, enum ktrace2fxt_status status,
                          char *message, size_t size);
void scratch_file_close(struct scratch_file *scratch);

#endif
