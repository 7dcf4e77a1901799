#include "stages/repair/framer.h"

#include "base/hints.h"

enum {
    MAX_RECORD_BYTES = 8 << 10, // a kernel's longest has a few hundred
    MAX_SPARE_WORDS = 2,        // that a later kernel may add after a record's parts
    CONVINCING_RECORDS = 3,
    MAX_CONVINCING_BYTES = 512,
    LOOKAHEAD = 2 * MAX_RECORD_BYTES + FXT_WORD,
};

// In place of a size.
#define MALFORMED 0
#define CUT SIZE_MAX

static size_t inline_words(uint64_t ref)
{
    return ref >= FXT_INLINE_STRING ? fxt_words_for((size_t)(ref - FXT_INLINE_STRING)) : 0;
}

static size_t thread_words(uint64_t header, enum fxt_field field)
{
    return fxt_get(header, field) == 0 ? 2 : 0;
}

struct record_parts {
    size_t before; // the words up to the arguments; 0 if no kernel writes such a header
    size_t args;
    size_t after;
};

static struct record_parts scheduling_parts(uint64_t header)
{
    const uint64_t type = fxt_get(header, FXT_SCHEDULING_TYPE);
    if (type == FXT_LEGACY_SWITCH)
        return (struct record_parts){2 + thread_words(header, FXT_LEGACY_OUT_THREAD) +
                                         thread_words(header, FXT_LEGACY_IN_THREAD),
                                     0, 0};
    const size_t before = type == FXT_SWITCH ? 4 : type == FXT_WAKEUP ? 3 : 0;
    return (struct record_parts){before, (size_t)fxt_get(header, FXT_SCHEDULING_ARG_COUNT), 0};
}

static ALWAYS_INLINE struct record_parts parts_of(uint64_t header)
{
    const uint32_t event_type = (uint32_t)fxt_get(header, FXT_EVENT_TYPE);
    const bool is_plain = header >> 16 == 0;
    switch (fxt_get(header, FXT_RECORD_TYPE)) {
    case FXT_RECORD_EVENT:
        return (struct record_parts){
            event_type > FXT_FLOW_END ? 0
                                      : 2 + thread_words(header, FXT_EVENT_THREAD) +
                                            inline_words(fxt_get(header, FXT_EVENT_CATEGORY)) +
                                            inline_words(fxt_get(header, FXT_EVENT_NAME)),
            (size_t)fxt_get(header, FXT_EVENT_ARG_COUNT), fxt_event_has_extra(event_type, false)};
    case FXT_RECORD_SCHEDULING:
        return scheduling_parts(header);
    case FXT_RECORD_KERNEL_OBJECT:
        return (struct record_parts){header >> 44 != 0 || fxt_get(header, FXT_OBJECT_TYPE) == 0
                                         ? 0
                                         : 2 + inline_words(fxt_get(header, FXT_OBJECT_NAME)),
                                     (size_t)fxt_get(header, FXT_OBJECT_ARG_COUNT), 0};
    case FXT_RECORD_STRING:
        return (struct record_parts){
            header >> 47 != 0 || fxt_get(header, FXT_STRING_INDEX) == 0
                ? 0
                : 1 + fxt_words_for((size_t)fxt_get(header, FXT_STRING_LENGTH)),
            0, 0};
    case FXT_RECORD_THREAD:
        return (struct record_parts){header >> 24 == 0 && !is_plain ? 3 : 0, 0, 0};
    case FXT_RECORD_INITIALIZATION:
        return (struct record_parts){is_plain && fxt_record_words(header) == 2 ? 2 : 0, 0, 0};
    case FXT_RECORD_METADATA: // padding is no longer than the record that did not fit
        return (struct record_parts){
            header == FXT_MAGIC ||
                    (is_plain && fxt_record_words(header) * FXT_WORD <= MAX_CONVINCING_BYTES)
                ? (size_t)fxt_record_words(header)
                : 0,
            0, 0};
    default:
        return (struct record_parts){0, 0, 0};
    }
}

static NEVER_INLINE size_t measure_any(const uint8_t *bytes, size_t size)
{
    if (size < FXT_WORD)
        return CUT;
    const uint64_t header = load_le64(bytes);
    const size_t words = (size_t)fxt_get(header, FXT_RECORD_WORDS);
    const struct record_parts parts = parts_of(header);
    if (parts.before == 0 || parts.before + parts.args + parts.after > words ||
        words * FXT_WORD > MAX_RECORD_BYTES)
        return MALFORMED;
    if (words * FXT_WORD > size)
        return CUT;
    size_t used = parts.before;
    for (size_t i = 0; i < parts.args; i++) {
        const uint64_t arg = used < words ? load_le64(bytes + used * FXT_WORD) : 0;
        if (fxt_get(arg, FXT_ARG_WORDS) == 0)
            return MALFORMED;
        used += (size_t)fxt_get(arg, FXT_ARG_WORDS);
    }
    return words - (used + parts.after) <= MAX_SPARE_WORDS ? words * FXT_WORD : MALFORMED;
}

// Most records are a syscall's begin or end.
static ALWAYS_INLINE size_t measure(const uint8_t *bytes, size_t size)
{
    const uint64_t free_bits = fxt_put(FXT_EVENT_TYPE, 1) |
                               fxt_put(FXT_EVENT_CATEGORY, FXT_MAX_STRING_INDEX) |
                               fxt_put(FXT_EVENT_NAME, FXT_MAX_STRING_INDEX);
    const uint64_t begin = fxt_put(FXT_RECORD_TYPE, FXT_RECORD_EVENT) |
                           fxt_put(FXT_EVENT_TYPE, FXT_BEGIN) |
                           fxt_put(FXT_RECORD_WORDS, FXT_BARE_BYTES / FXT_WORD);
    return size >= FXT_BARE_BYTES && (load_le64(bytes) & ~free_bits) == begin
               ? FXT_BARE_BYTES
               : measure_any(bytes, size);
}

size_t kernel_records_size(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (size_t step = 0; (step = measure(bytes + at, size - at)) != MALFORMED && step != CUT;)
        at += step;
    return at;
}

// Small numbers read as padding, so only the other kinds count.
static bool is_convincing(const uint8_t *bytes, size_t size, bool ends_input)
{
    size_t at = 0;
    for (size_t count = 0; count < CONVINCING_RECORDS && !(ends_input && at == size); count++) {
        const size_t step = measure(bytes + at, size - at);
        if (step == MALFORMED || step > MAX_CONVINCING_BYTES || load_le64(bytes + at) >> 16 == 0)
            return step == CUT && count > 1;
        at += step;
    }
    return at > 0;
}

static void close_hole(struct kernel_framer *framer, uint64_t end)
{
    framer->place = FRAMER_IN_KERNEL;
    framer->reader->tail_bytes += end - framer->hole_start;
    framer->reader->offset = end;
    framer->on_hole(framer->context, framer->hole_start, end - framer->hole_start);
}

// Returns how many bytes it passed over.
static size_t cross_hole(struct kernel_framer *framer, const uint8_t *bytes, size_t size,
                         uint64_t offset, bool is_last)
{
    const size_t margin = is_last ? 0 : CONVINCING_RECORDS * MAX_CONVINCING_BYTES;
    size_t at = 0;
    for (; at + margin < size; at++) {
        if (offset + at > framer->hole_start && bytes[at] != 0 &&
            ((size - at >= FXT_WORD && load_le64(bytes + at) == FXT_MAGIC) ||
             is_convincing(bytes + at, size - at, is_last))) {
            close_hole(framer, offset + at);
            break;
        }
        framer->is_hole_zeros &= bytes[at] == 0;
    }
    return at;
}

// Returns how many bytes it handed over. The last record before other bytes than zeros may be made
// of two that a hole has joined, so each waits for the next.
static size_t read_records(struct kernel_framer *framer, const uint8_t *bytes, size_t size,
                           uint64_t offset, bool is_last)
{
    size_t last = 0;
    size_t end = 0;
    size_t step = 0;
    while ((step = measure(bytes + end, size - end)) != MALFORMED && step != CUT) {
        last = end;
        end += step;
    }
    if (step == MALFORMED && framer->has_providers &&
        fxt_is_whole_provider_record(load_le64(bytes + end))) {
        framer->place = FRAMER_IN_OTHERS;
        fxt_reader_feed(framer->reader, bytes, end);
        return end;
    }
    size_t sound = is_last ? size : framer->is_catching_up ? end : last;
    if (step == MALFORMED) {
        const bool is_header = end > 0 && fxt_get(load_le64(bytes + last), FXT_RECORD_TYPE) <=
                                              FXT_RECORD_INITIALIZATION;
        sound = load_le64(bytes + end) == 0 || is_header ? end : last;
        framer->hole_start = offset + sound;
        framer->place = FRAMER_IN_HOLE;
        framer->is_hole_zeros = true;
    }
    fxt_reader_feed(framer->reader, bytes, sound);
    if (step != MALFORMED || sound == end)
        return sound;
    framer->is_hole_zeros = false;
    return last + FXT_WORD;
}

// Other providers' records are handed over unjudged. The kernel's repeats the magic and the rate.
static size_t read_others(struct kernel_framer *framer, const uint8_t *bytes, size_t size,
                          bool is_last)
{
    uint64_t at = framer->record_left;
    while (at < size && size - at >= FXT_WORD && framer->place == FRAMER_IN_OTHERS) {
        const uint64_t header = load_le64(bytes + at);
        if (fxt_get(header, FXT_RECORD_TYPE) == FXT_RECORD_METADATA) {
            if (header == FXT_MAGIC && size - at < 2 * FXT_WORD)
                break;
            if (fxt_is_of_provider(header) &&
                fxt_get(header, FXT_METADATA_TYPE) != FXT_METADATA_PROVIDER_EVENT)
                framer->provider = (uint32_t)fxt_get(header, FXT_PROVIDER_ID);
            if (header == FXT_MAGIC && framer->kernel_provider == 0 &&
                load_le64(bytes + at + FXT_WORD) == FXT_RATE_HEADER)
                framer->kernel_provider = framer->provider;
        }
        const uint64_t words = fxt_record_words(header);
        // Nothing can be framed past a record of no words.
        at = words != 0 ? at + words * FXT_WORD : UINT64_MAX;
        if (framer->provider == framer->kernel_provider && framer->provider != 0 && at <= size)
            framer->place = FRAMER_IN_KERNEL;
    }
    const size_t used =
        at >= size || (is_last && framer->place == FRAMER_IN_OTHERS) ? size : (size_t)at;
    framer->record_left = subtract_saturating(at, used);
    fxt_reader_feed(framer->reader, bytes, used);
    return used;
}

static size_t parse(void *context, const struct stream_chunk *chunk)
{
    struct kernel_framer *framer = context;
    size_t at = (size_t)min_u64(subtract_saturating(framer->start, chunk->offset), chunk->size);
    enum framer_place place;
    do {
        const uint8_t *bytes = chunk->bytes + at;
        const size_t size = chunk->size - at;
        place = framer->place;
        at += place == FRAMER_IN_OTHERS ? read_others(framer, bytes, size, chunk->is_last)
              : place == FRAMER_IN_HOLE
                  ? cross_hole(framer, bytes, size, chunk->offset + at, chunk->is_last)
                  : read_records(framer, bytes, size, chunk->offset + at, chunk->is_last);
    } while (place != framer->place);
    if (chunk->is_last && place == FRAMER_IN_HOLE && framer->is_hole_zeros) {
        framer->reader->ending = FXT_ENDING_ZERO_TAIL;
        framer->reader->tail_bytes += chunk->offset + at - framer->hole_start;
    } else if (chunk->is_last && place == FRAMER_IN_HOLE) {
        close_hole(framer, chunk->offset + at);
    }
    return at;
}

void kernel_framer_start(struct kernel_framer *framer, struct heap *heap, uint64_t start)
{
    framer->start = framer->reader->offset = framer->reader->tail_bytes = start;
    framer->place = framer->has_providers ? FRAMER_IN_OTHERS : FRAMER_IN_KERNEL;
    stream_init(&framer->stream, heap, LOOKAHEAD, parse, framer);
}

void kernel_framer_catch_up(struct kernel_framer *framer)
{
    framer->is_catching_up = true;
    stream_catch_up(&framer->stream);
    framer->is_catching_up = false;
}
