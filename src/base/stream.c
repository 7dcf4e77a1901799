#include "base/stream.h"

#include "base/bytes.h"

#include <string.h>

// The seam holds what a parse left, and more than the reach again: its parse then gets past the
// old bytes.
static size_t seam_capacity(const struct stream *stream)
{
    return 2 * stream->reach + 1;
}

void stream_init(struct stream *stream, struct heap *heap, size_t reach, stream_parse_fn *parse,
                 void *context)
{
    *stream = (struct stream){.parse = parse, .context = context, .reach = reach};
    stream->seam = heap_alloc(heap, seam_capacity(stream), 1);
}

// Returns how many bytes are left.
static size_t parse(struct stream *stream, const uint8_t *bytes, size_t size, bool is_last)
{
    const struct stretch stretch = {bytes, size, stream->offset, is_last};
    const size_t used = stream->parse(stream->context, &stretch);
    stream->offset += used;
    return size - used;
}

void stream_feed(struct stream *stream, const uint8_t *bytes, size_t size)
{
    const size_t capacity = seam_capacity(stream);
    while (size > 0) {
        if (stream->seam_size == 0 && size >= capacity) {
            stream->seam_size = parse(stream, bytes, size, false);
            memcpy(stream->seam, bytes + size - stream->seam_size, stream->seam_size);
            return;
        }
        size_t taken = min_size(size, capacity - stream->seam_size);
        memcpy(stream->seam + stream->seam_size, bytes, taken);
        stream->seam_size += taken;
        if (stream->seam_size == capacity) {
            const size_t left = parse(stream, stream->seam, capacity, false);
            if (left <= taken) {
                taken -= left;
                stream->seam_size = 0;
            } else {
                memmove(stream->seam, stream->seam + capacity - left, left);
                stream->seam_size = left;
            }
        }
        bytes += taken;
        size -= taken;
    }
}

void stream_finish(struct stream *stream)
{
    parse(stream, stream->seam, stream->seam_size, true);
    stream->seam_size = 0;
}
