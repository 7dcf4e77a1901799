// The start of the input, held back until there is enough of it to tell what the input is.
#ifndef KTRACE_RECORDS_HEAD_H
#define KTRACE_RECORDS_HEAD_H

#include "base/bytes.h"

#include <string.h>

enum {
    HEAD_CAPACITY = 256 * 1024
};

// Starts as all zeros. A head that is not full is the whole input.
struct head {
    size_t size;
    uint8_t bytes[HEAD_CAPACITY];
};

// Returns how many bytes it took.
static inline size_t head_fill(struct head *head, const uint8_t *bytes, size_t size)
{
    const size_t taken = min_size(size, HEAD_CAPACITY - head->size);
    memcpy(head->bytes + head->size, bytes, taken);
    head->size += taken;
    return taken;
}

static inline bool head_is_full(const struct head *head)
{
    return head->size == HEAD_CAPACITY;
}

#endif
