#include "fxt/reader.h"

#include "base/bytes.h"

// All that can precede a large record's payload: six words, two strings and the arguments.
enum {
    MAX_DECODED_BYTES = (6 + (2 + FXT_MAX_ARGS) * (FXT_MAX_RECORD_WORDS + 1)) * FXT_WORD
};

static void hand_over(struct fxt_reader *reader, const uint8_t *bytes, size_t size, uint64_t offset)
{
    const struct fxt_record *record = fxt_decode(&reader->decoder, bytes, size);
    reader->records++;
    if (record->kind == FXT_KIND_UNKNOWN)
        reader->unknown_records++;
    reader->on_record(reader->context, record, offset);
}

static size_t parse(void *context, const struct stretch *stretch)
{
    struct fxt_reader *reader = context;
    size_t at = 0;
    while (reader->ending == FXT_ENDING_WHOLE) {
        if (reader->payload_to_skip > 0) {
            const size_t skipped = (size_t)min_u64(reader->payload_to_skip, stretch->size - at);
            reader->payload_to_skip -= skipped;
            at += skipped;
        }
        if (at == stretch->size)
            break;
        reader->ending_offset = stretch->offset + at;
        if (stretch->size - at < FXT_WORD)
            break;
        const uint64_t size = fxt_record_words(load_le64(stretch->bytes + at)) * FXT_WORD;
        const size_t decoded = (size_t)min_u64(size, MAX_DECODED_BYTES);
        if (decoded > stretch->size - at)
            break;
        if (size == 0)
            reader->ending = FXT_ENDING_ZERO_SIZE;
        else
            hand_over(reader, stretch->bytes + at, decoded, stretch->offset + at);
        reader->payload_to_skip = size - decoded;
        at += decoded;
    }
    if (reader->ending != FXT_ENDING_WHOLE)
        return stretch->size;
    if (stretch->is_last && (at < stretch->size || reader->payload_to_skip > 0))
        reader->ending = FXT_ENDING_CUT;
    return at;
}

void fxt_reader_init(struct fxt_reader *reader, struct heap *heap, fxt_record_fn *on_record,
                     void *context)
{
    *reader = (struct fxt_reader){.on_record = on_record, .context = context};
    fxt_decoder_init(&reader->decoder, heap);
    stream_init(&reader->stream, heap, MAX_DECODED_BYTES, parse, reader);
}

void fxt_reader_feed(struct fxt_reader *reader, const uint8_t *bytes, size_t size)
{
    stream_feed(&reader->stream, bytes, size);
}

void fxt_reader_finish(struct fxt_reader *reader)
{
    stream_finish(&reader->stream);
}
