#include "base/stream.h"

#include "base/bytes.h"

#include <string.h>

// The carry holds what a parse left, and more than `max_lookahead` again: its parse then gets
// past the old bytes.
static size_t carry_capacity(const struct stream *stream)
{
    return 2 * stream->max_lookahead + 1;
}

void stream_init(struct stream *stream, struct heap *heap, size_t max_lookahead,
                 stream_parse_fn *parse, void *context)
{
    *stream = (struct stream){.parse = parse, .context = context, .max_lookahead = max_lookahead};
    stream->carry = heap_alloc(heap, carry_capacity(stream), 1);
}

// Returns how many bytes are left.
static size_t parse(struct stream *stream, const uint8_t *bytes, size_t size, bool is_last)
{
    const struct stream_chunk chunk = {bytes, size, stream->offset, is_last};
    const size_t used = stream->parse(stream->context, &chunk);
    stream->offset += used;
    return size - used;
}

void stream_feed(struct stream *stream, const uint8_t *bytes, size_t size)
{
    const size_t capacity = carry_capacity(stream);
    while (size > 0) {
        if (stream->carry_size == 0 && size >= capacity) {
            stream->carry_size = parse(stream, bytes, size, false);
            memcpy(stream->carry, bytes + size - stream->carry_size, stream->carry_size);
            return;
        }
        size_t taken = min_size(size, capacity - stream->carry_size);
        memcpy(stream->carry + stream->carry_size, bytes, taken);
        stream->carry_size += taken;
        if (stream->carry_size == capacity) {
            const size_t left = parse(stream, stream->carry, capacity, false);
            if (left <= taken) {
                taken -= left;
                stream->carry_size = 0;
            } else {
                memmove(stream->carry, stream->carry + capacity - left, left);
                stream->carry_size = left;
            }
        }
        bytes += taken;
        size -= taken;
    }
}

void stream_catch_up(struct stream *stream)
{
    const size_t left = parse(stream, stream->carry, stream->carry_size, false);
    memmove(stream->carry, stream->carry + stream->carry_size - left, left);
    stream->carry_size = left;
}

void stream_finish(struct stream *stream)
{
    parse(stream, stream->carry, stream->carry_size, true);
    stream->carry_size = 0;
}
