// Keeps a stream of bytes in scratch space, to be read once more. A short one stays in memory.
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include "base/scratch.h"

// Set `scratch`, and leave the rest zero.
struct spool {
    struct scratch *scratch;
    uint64_t size;
    uint8_t *block;    // the one that is being filled
    uint64_t *offsets; // of the full ones
    size_t count;
    size_t capacity;
};

void spool_add(struct spool *spool, const uint8_t *bytes, size_t size);
void spool_read(struct spool *spool, void (*take)(void *context, const uint8_t *bytes, size_t size),
                void *context);

#endif
