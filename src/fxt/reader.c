#include "fxt/reader.h"

// All that can precede a large record's payload: six words, two strings and the arguments.
enum {
    MAX_DECODED_BYTES = (6 + (2 + FXT_MAX_ARGS) * (FXT_MAX_RECORD_WORDS + 1)) * FXT_WORD
};

void fxt_extent_add(struct fxt_extent *extent, const struct fxt_record *record)
{
    const bool has_cpu = fxt_record_is_scheduling(record);
    if ((record->kind != FXT_KIND_EVENT && !has_cpu) || !fxt_record_is_usable(record) ||
        record->ns > record->end_ns || record->end_ns > VIEWER_MAX_NS)
        return;
    if (record->ns < extent->first_ns) {
        extent->first_ns = record->ns;
        extent->ticks_per_second = record->ticks_per_second;
    }
    extent->last_ns = max_u64(extent->last_ns, record->end_ns);
    if (has_cpu && record->cpu >= extent->cpus)
        extent->cpus = record->cpu + 1U;
}

static void hand_over(struct fxt_reader *reader, const uint8_t *bytes, size_t size, uint64_t offset)
{
    const uint64_t header = load_le64(bytes);
    if (reader->reads_source_notes && fxt_get(header, FXT_RECORD_TYPE) == FXT_RECORD_METADATA &&
        fxt_get(header, FXT_METADATA_TYPE) == FXT_METADATA_SOURCE) {
        reader->source_note = header;
        return;
    }
    struct fxt_record *record = fxt_decode(&reader->decoder, bytes, size);
    record->offset = offset;
    if (record->kind != FXT_KIND_STRING && record->kind != FXT_KIND_THREAD) {
        record->source_note = reader->source_note;
        reader->source_note = 0;
    }
    reader->records++;

    reader->sink.put(reader->sink.context, record);
}

// Returns how many bytes it used; 0 if it needs more, or can go no further.
static size_t read_next(struct fxt_reader *reader, const uint8_t *bytes, size_t left,
                        uint64_t offset)
{
    if (reader->payload_left > 0) {
        const size_t size = (size_t)min_u64(reader->payload_left, left / FXT_WORD * FXT_WORD);
        const struct fxt_record piece = {
            .kind = FXT_KIND_PAYLOAD, .bytes = bytes, .size = size, .offset = offset};
        if (size > 0)
            reader->sink.put(reader->sink.context, &piece);
        reader->payload_left -= size;
        return size;
    }
    reader->ending_offset = offset;
    if (left < FXT_WORD)
        return 0;
    const uint64_t size = fxt_record_words(load_le64(bytes)) * FXT_WORD;
    const size_t decoded = (size_t)min_u64(size, MAX_DECODED_BYTES);
    if (size == 0)
        reader->ending = FXT_ENDING_ZERO_TAIL;
    if (size == 0 || decoded > left)
        return 0;
    hand_over(reader, bytes, decoded, offset);
    reader->payload_left = size - decoded;
    return decoded;
}

static size_t parse(void *context, const struct stream_chunk *chunk)
{
    struct fxt_reader *reader = context;
    size_t at = 0;
    for (size_t used = 1; used > 0 && reader->ending == FXT_ENDING_WHOLE; at += used)
        used = read_next(reader, chunk->bytes + at, chunk->size - at, chunk->offset + at);
    const bool was_whole = reader->ending == FXT_ENDING_WHOLE;
    if (was_whole && !chunk->is_last)
        return at;
    reader->tail_bytes += chunk->size - at;
    if (reader->payload_left > 0)
        reader->ending = FXT_ENDING_CUT_LARGE;
    else if (was_whole && at < chunk->size)
        reader->ending = FXT_ENDING_ZERO_TAIL;
    for (; at < chunk->size && reader->ending == FXT_ENDING_ZERO_TAIL; at++) {
        if (chunk->bytes[at] != 0)
            reader->ending = was_whole ? FXT_ENDING_CUT : FXT_ENDING_ZERO_SIZE;
    }
    return chunk->size;
}

void fxt_reader_init(struct fxt_reader *reader, struct heap *heap, struct fxt_sink sink)
{
    *reader = (struct fxt_reader){.sink = sink};
    fxt_decoder_init(&reader->decoder, heap);
    stream_init(&reader->stream, heap, MAX_DECODED_BYTES, parse, reader);
}

void fxt_reader_feed(struct fxt_reader *reader, const uint8_t *bytes, size_t size)
{
    stream_feed(&reader->stream, bytes, size);
}

void fxt_reader_take(void *reader, const uint8_t *bytes, size_t size)
{
    fxt_reader_feed(reader, bytes, size);
}

void fxt_reader_end(struct fxt_reader *reader)
{
    stream_finish(&reader->stream);
}
