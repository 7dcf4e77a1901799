// The reader's dealings with bytes that are not records of this run: finding the next true record,
// and telling damage from what ordinary buffers and dumps hold.
#ifndef KTRACE_RECOVERY_H
#define KTRACE_RECOVERY_H

#include "ktrace/reader.h"

// The most bytes that a decision looks at.
enum {
    KTRACE_REACH = 4096
};

// A place in the input, and at most KTRACE_REACH bytes from there on.
struct place {
    const uint8_t *bytes;
    size_t size;
    uint64_t offset;
    bool ends_input;
};

enum standing {
    STANDING_RECORD,
    STANDING_PADDING,
    STANDING_WILD_TIME, // a record but for its time
    STANDING_CUT,       // the input ends inside a record
    STANDING_STALE,     // a record of an earlier run
    STANDING_NOTHING,
};

// What the bytes at `place` are. Sets `frame` unless they are nothing.
enum standing examine(struct ktrace_reader *reader, const struct place *place,
                      struct ktrace_frame *frame);

// How many bytes of a stale record are sure to hide no record of this run.
size_t measure_leftover(const struct ktrace_reader *reader, const struct place *place,
                        const struct ktrace_frame *frame);

// Adds at least one byte to the hole, which it opens if need be. Returns how many.
size_t extend_hole(struct ktrace_reader *reader, const struct place *place, enum standing standing,
                   const struct ktrace_frame *frame);

// For the record at `offset`, before it is added.
void close_hole(struct ktrace_reader *reader, uint64_t offset);

// `size` is how many bytes are lost there.
void add_gap(struct ktrace_reader *reader, enum ktrace_gap gap, uint64_t offset, uint64_t size);

// The kernel writes this list once after each rewind.
void see_vcpu_exit_name(struct ktrace_reader *reader, const struct ktrace_event *event);

// Says what the end of the input was, and adds the last gaps.
void conclude(struct ktrace_reader *reader);

// For a header at `offset` that is not at the start of the input.
void meet_second_capture(struct ktrace_reader *reader, uint64_t offset);

#endif
