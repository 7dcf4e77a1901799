// The path of nearly all records: a tag that has been checked before, at a time near the last. It
// also tells the audit how many events in a row need no look.
#ifndef KTRACE_FAST_READER_H
#define KTRACE_FAST_READER_H

#include "ktrace/recovery/switch_chains.h"
#include "ktrace/recovery/timing.h"

struct ktrace_fast_reader {
    struct ktrace_window *window;
    const struct ktrace_timing *timing;
    struct ktrace_known_tag *known_tags;
    struct ktrace_chains chains; // the slow path extends them too
};

void ktrace_fast_init(struct ktrace_fast_reader *fast, struct ktrace_window *window,
                      const struct ktrace_timing *timing);

// For an event that is a plain copy of its record. Others with its tag are then read here.
void ktrace_fast_learn(struct ktrace_fast_reader *fast, const struct ktrace_event *event);

// Adds events, up to the end of a batch, as long as their tags are known, their times rise, and
// their switches break no chain. `size` is at least KTRACE_QUAD_SIZE. Returns how many bytes it
// read.
size_t ktrace_fast_read(struct ktrace_fast_reader *fast, const uint8_t *bytes, size_t size,
                        uint64_t offset);

// Of all tags, as they may mean something else from now on.
void ktrace_fast_forget(struct ktrace_fast_reader *fast);

#endif
