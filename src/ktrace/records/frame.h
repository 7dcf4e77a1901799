// Checks a record's tag, and says what kind of record it starts and how long that is.
#ifndef KTRACE_RECORDS_FRAME_H
#define KTRACE_RECORDS_FRAME_H

#include "base/bytes.h"
#include "ktrace/records/kernel.h"

enum {
    KTRACE_ALIGNMENT = 8,
    KTRACE_MAX_RECORD = 120,
    KTRACE_HEADER_SIZE = 64, // the version and the tick rate
    KTRACE_VERSION_AT = 16,
    KTRACE_VERSION_1_TAG = 0x00100000,
    KTRACE_VERSION_2_TAG = 0x00100004,
    KTRACE_VERSION_1 = 0x00010000,
    KTRACE_VERSION_2 = 0x00020000,
};

enum ktrace_fit {
    KTRACE_FIT_NONE,    // no kernel writes this tag
    KTRACE_FIT_PADDING, // has the form of padding, which says little: any small number has
    KTRACE_FIT_LOOSE,   // well formed, but an unknown event, or a known one in an unknown group
    KTRACE_FIT_EXACT,
};

struct ktrace_frame {
    enum ktrace_fit fit;
    enum ktrace_kind kind; // KTRACE_WRAPPED_EVENT for any wrapper
    size_t size;           // can exceed what is there
    size_t time_at;        // the timestamp's offset, or 0 for none
};

// Which event numbers and layouts to expect.
struct ktrace_framer {
    enum ktrace_generation generation;
    uint8_t kinds[KTRACE_NAMED_BIT]; // by number
};

// A place in the input, and the bytes from there on, as far as the reader looks.
struct ktrace_place {
    const struct ktrace_framer *framer;
    const uint8_t *bytes;
    size_t size;
    uint64_t offset;
    bool ends_input;
    struct ktrace_frame frame; // of the record there, once it is classified
};

void ktrace_framer_init(struct ktrace_framer *framer, enum ktrace_generation generation);

// `available` is at least 4.
struct ktrace_frame ktrace_frame_at(const struct ktrace_framer *framer, const uint8_t *bytes,
                                    size_t available);

// Whether the bytes are the first two records of a capture, of either version.
bool ktrace_starts_capture(const uint8_t *bytes, size_t size);

// Finds a whole record with an exact tag at `*at`, or else the next one whose tag is distinctive.
bool ktrace_next_exact(const struct ktrace_framer *framer, const uint8_t *bytes, size_t size,
                       size_t *at, struct ktrace_frame *frame);

static inline uint64_t ktrace_place_ticks(const struct ktrace_place *place)
{
    return load_le64(place->bytes + place->frame.time_at);
}

static inline bool ktrace_is_name(enum ktrace_kind kind)
{
    return ktrace_describe(kind)->shape == KTRACE_SHAPE_NAME;
}

// Whether chance is unlikely to have made the tag. One word in ten thousand is a named event's.
static inline bool ktrace_has_distinctive_tag(const struct ktrace_frame *frame)
{
    return frame->fit == KTRACE_FIT_EXACT &&
           ktrace_describe(frame->kind)->shape != KTRACE_SHAPE_NAMED;
}

#endif
