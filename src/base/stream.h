// Turns input that arrives in pieces of any size into chunks long enough to parse. Large
// pieces are parsed where they lie; only the bytes where two meet are copied.
#ifndef BASE_STREAM_H
#define BASE_STREAM_H

#include "base/heap.h"

#include <stdbool.h>
#include <stdint.h>

struct stream_chunk {
    const uint8_t *bytes;
    size_t size;
    uint64_t offset; // of bytes[0] in the whole input
    bool is_last;
};

// Returns how many bytes it used, which must leave no more than `max_lookahead`. What is
// left starts the next chunk. The last chunk may be empty.
typedef size_t stream_parse_fn(void *context, const struct stream_chunk *chunk);

struct stream {
    stream_parse_fn *parse;
    void *context;
    size_t max_lookahead;
    uint8_t *carry;
    size_t carry_size;
    uint64_t offset;
};

// `max_lookahead` is the most that the parser ever needs to see at once.
void stream_init(struct stream *stream, struct heap *heap, size_t max_lookahead,
                 stream_parse_fn *parse, void *context);
void stream_feed(struct stream *stream, const uint8_t *bytes, size_t size);
// Parses what has been fed, however little. The parser may leave all of it.
void stream_catch_up(struct stream *stream);
void stream_finish(struct stream *stream);

#endif
