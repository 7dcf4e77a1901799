// Turns input that arrives in pieces of any size into stretches long enough to parse. Large
// pieces are parsed where they lie; only the bytes around a seam are copied.
#ifndef BASE_STREAM_H
#define BASE_STREAM_H

#include "base/heap.h"

#include <stdbool.h>
#include <stdint.h>

struct stretch {
    const uint8_t *bytes;
    size_t size;
    uint64_t offset; // of bytes[0] in the whole input
    bool is_last;
};

// Returns how many bytes it used, which must leave no more than the stream's reach. What is left
// starts the next stretch. The last stretch may be empty.
typedef size_t stream_parse_fn(void *context, const struct stretch *stretch);

struct stream {
    stream_parse_fn *parse;
    void *context;
    size_t reach;
    uint8_t *seam;
    size_t seam_size;
    uint64_t offset;
};

// `reach` is the most that the parser ever needs to see at once.
void stream_init(struct stream *stream, struct heap *heap, size_t reach, stream_parse_fn *parse,
                 void *context);
void stream_feed(struct stream *stream, const uint8_t *bytes, size_t size);
void stream_finish(struct stream *stream);

#endif
