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
    struct worker writer;
    const void *piece; // that is being written
    size_t size;
    uint64_t offset;
    bool failed;
};

// Where no temporary file can be made, the converter is left to use memory.
void scratch_file_lend(struct scratch_file *scratch, struct ktrace2fxt *converter);
void scratch_file_close(struct scratch_file *scratch);

#endif
