// Stands before the reader of a kernel's buffer, and finds the way back after a hole. FXT has no
// marks for that, but a kernel writes few kinds of record, and each one's parts add up to its size.
#ifndef STAGES_REPAIR_FRAMER_H
#define STAGES_REPAIR_FRAMER_H

#include "base/stream.h"
#include "fxt/reader.h"

// Set the first three. It must not move once it is started.
struct kernel_framer {
    struct fxt_reader *reader;
    void (*on_hole)(void *context, uint64_t offset, uint64_t size);
    void *context;
    struct stream stream;
    uint64_t start; // of the first record
    uint64_t hole_start;
    bool is_in_hole;
    bool is_hole_zeros;
    bool is_catching_up;
};

void kernel_framer_start(struct kernel_framer *framer, struct heap *heap, uint64_t start);

// Hands over the whole records so far, without waiting for what follows them.
void kernel_framer_catch_up(struct kernel_framer *framer);

// How many bytes the records at the start take, as far as a kernel could have written them.
size_t kernel_records_size(const uint8_t *bytes, size_t size);

#endif
