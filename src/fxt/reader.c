#include "fxt/reader.h"

#include "base/hints.h"

// All that can precede a large record's payload: six words, two strings and the arguments.
enum {
    MAX_DECODED_BYTES = (6 + (2 + FXT_MAX_ARGS) * (FXT_MAX_RECORD_WORDS + 1)) * FXT_WORD
};

static ALWAYS_INLINE const struct fxt_record *hand_over(struct fxt_reader *reader,
                                                        const uint8_t *bytes, size_t size)
{
    struct fxt_record *record = fxt_decode(&reader->decoder, bytes, size);
    record->offset = reader->offset;
    reader->records++;
    reader->sink.put(reader->sink.context, record);
    return record;
}

// The bytes that must be there before a record can be handed over.
static size_t size_to_decode(uint64_t header)
{
    return (size_t)min_u64(fxt_record_words(header) * FXT_WORD, MAX_DECODED_BYTES);
}

static size_t read_payload(struct fxt_reader *reader, const uint8_t *bytes, size_t left)
{
    const size_t size = (size_t)min_u64(reader->payload_left, left / FXT_WORD * FXT_WORD);
    const struct fxt_record piece = {
        .kind = FXT_KIND_PAYLOAD, .bytes = bytes, .size = size, .offset = reader->offset};
    reader->sink.put(reader->sink.context, &piece);
    reader->payload_left -= size;
    return size;
}

static void read_tail(struct fxt_reader *reader, const uint8_t *bytes, size_t size,
                      enum fxt_ending unless_zeros)
{
    reader->tail_bytes += size;
    for (size_t at = 0; at < size && reader->ending == FXT_ENDING_ZERO_TAIL; at++)
        reader->ending = bytes[at] != 0 ? unless_zeros : reader->ending;
}

// Hands over events until another record, or a part of one, comes. Returns their size.
static size_t read_events(struct fxt_reader *reader, const uint8_t *bytes, size_t size)
{
    size_t left = size;
    while (left >= FXT_WORD) {
        const uint64_t header = load_le64(bytes);
        size_t used = (size_t)fxt_get(header, FXT_RECORD_WORDS) * FXT_WORD;
        if (fxt_get(header, FXT_RECORD_TYPE) != FXT_RECORD_EVENT || used - 1 >= left)
            break;
        const struct fxt_record *event = hand_over(reader, bytes, used);
        if (reader->skimmer.skim != NULL && fxt_is_bare(header)) {
            const size_t count =
                reader->skimmer.skim(reader->skimmer.context, event, left / FXT_BARE_BYTES - 1);
            reader->records += count;
            used += count * FXT_BARE_BYTES;
        }
        reader->offset += used;
        bytes += used;
        left -= used;
    }
    return size - left;
}

// Returns how many bytes it used. The rest are the start of a record, or of a payload's word.
static size_t read_records(struct fxt_reader *reader, const uint8_t *bytes, size_t size)
{
    size_t left = size;
    while (left >= FXT_WORD && reader->ending == FXT_ENDING_WHOLE) {
        const uint64_t header = load_le64(bytes);
        size_t used = size_to_decode(header);
        if (reader->payload_left > 0) {
            used = read_payload(reader, bytes, left);
        } else if (used == 0) {
            reader->ending = FXT_ENDING_ZERO_TAIL;
        } else if (used > left) {
            break;
        } else {
            hand_over(reader, bytes, used);
            reader->ending_offset = reader->offset;
            reader->payload_left = fxt_record_words(header) * FXT_WORD - used;
        }
        reader->offset += used;
        if (reader->payload_left == 0)
            used += read_events(reader, bytes + used, left - used);
        bytes += used;
        left -= used;
    }
    if (reader->ending == FXT_ENDING_WHOLE)
        return size - left;
    read_tail(reader, bytes, left, FXT_ENDING_ZERO_SIZE);
    return size;
}

void fxt_reader_init(struct fxt_reader *reader, struct heap *heap, struct fxt_sink sink)
{
    *reader = (struct fxt_reader){.sink = sink, .carry = heap_alloc(heap, MAX_DECODED_BYTES, 1)};
    fxt_decoder_init(&reader->decoder, heap);
}

void fxt_reader_feed(struct fxt_reader *reader, const uint8_t *bytes, size_t size)
{
    for (size_t used = 0; size > 0; bytes += used, size -= used) {
        if (reader->carried == 0 && (used = read_records(reader, bytes, size)) > 0)
            continue;
        const size_t needed =
            reader->carried < FXT_WORD ? FXT_WORD : size_to_decode(load_le64(reader->carry));
        used = min_size(size, needed - reader->carried);
        memcpy(reader->carry + reader->carried, bytes, used);
        reader->carried += used;
        reader->carried -= read_records(reader, reader->carry, reader->carried);
    }
}

void fxt_reader_take(void *reader, const uint8_t *bytes, size_t size)
{
    fxt_reader_feed(reader, bytes, size);
}

static bool read_written(void *reader, const void *bytes, size_t size)
{
    fxt_reader_feed(reader, bytes, size);
    return true;
}

void fxt_reader_attach(struct fxt_reader *reader, struct fxt_output *output, struct heap *heap)
{
    fxt_output_init(output, heap, read_written, reader);
    fxt_output_use_small_pieces(output);
}

void fxt_reader_end(struct fxt_reader *reader)
{
    if (reader->payload_left > 0) {
        reader->ending = FXT_ENDING_CUT_LARGE;
    } else {
        reader->ending_offset = reader->offset;
        reader->ending = reader->carried > 0 ? FXT_ENDING_ZERO_TAIL : reader->ending;
    }
    read_tail(reader, reader->carry, reader->carried, FXT_ENDING_CUT);
}
