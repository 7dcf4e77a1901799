// Stands before the reader of a kernel's records, and finds the way back after a hole. FXT has no
// marks for that, but a kernel writes few kinds of record, and each one's parts add up to its size.
#ifndef STAGES_REPAIR_FRAMER_H
#define STAGES_REPAIR_FRAMER_H

#include "base/stream.h"
#include "fxt/reader.h"

enum framer_place {
    FRAMER_IN_KERNEL,
    FRAMER_IN_HOLE,
    FRAMER_IN_OTHERS,
};

// Set the first four. It must not move once it is started.
struct kernel_framer {
    struct fxt_reader *reader;
    void (*on_hole)(void *context, uint64_t offset, uint64_t size);
    void *context;
    bool has_providers; // of which only the sections of one are a kernel's
    struct stream stream;
    uint64_t start; // of the first record
    uint64_t hole_start;
    enum framer_place place;
    uint32_t provider;
    uint32_t kernel_provider; // 0 until it is known
    uint64_t record_left;     // of another provider's
    bool is_hole_zeros;
    bool is_catching_up;
};

void kernel_framer_start(struct kernel_framer *framer, struct heap *heap, uint64_t start);

// Hands over the whole records so far, without waiting for what follows them.
void kernel_framer_catch_up(struct kernel_framer *framer);

// How many bytes the records at the start take, as far as a kernel could have written them.
size_t kernel_records_size(const uint8_t *bytes, size_t size);

#endif
