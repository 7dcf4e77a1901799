// Keeps a stream of bytes in scratch space, to be read again. A short one stays in memory.
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include "base/scratch.h"

// Set `scratch`, and leave the rest zero.
struct spool {
    struct scratch *scratch;
    uint64_t size;
    uint8_t *block; // the one that is being filled
    size_t used, room;
    uint64_t *offsets; // of the full ones
    size_t count, capacity;
};

void spool_add_slow(struct spool *spool, const uint8_t *bytes, size_t size);

static inline bool spool_add_fast(struct spool *spool, const void *bytes, size_t size)
{
    if (size >= spool->room - spool->used)
        return false;
    copy_short(spool->block + spool->used, bytes, size);
    spool->used += size;
    spool->size += size;
    return true;
}

static inline void spool_add(struct spool *spool, const void *bytes, size_t size)
{
    if (!spool_add_fast(spool, bytes, size))
        spool_add_slow(spool, bytes, size);
}

typedef void spool_take_fn(void *context, const uint8_t *bytes, size_t size);

// Every piece but the last is a whole number of words.
void spool_read(const struct spool *spool, spool_take_fn *take, void *context);

// Reads parts of a finished spool, and loads no block that it can leap over. Set `spool`, and leave
// the rest zero.
struct spool_cursor {
    const struct spool *spool;
    uint8_t *loaded;
    const uint8_t *bytes; // of the block from `from` to `to`
    uint64_t from, to;
};

// Stops at the spool's end. A word at a multiple of its size is never split.
void spool_read_part(struct spool_cursor *cursor, uint64_t offset, uint64_t size,
                     spool_take_fn *take, void *context);

#endif
