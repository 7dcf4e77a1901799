// Finds a record whose time is wrong. Times rise along a ring, so one that lies over a second from
// both its neighbours, which agree with each other, cannot be right.
#ifndef STAGES_REPAIR_LEAPS_H
#define STAGES_REPAIR_LEAPS_H

#include "fxt/record.h"

// Starts as all zeros.
struct leaps {
    uint64_t before_ns; // of the last record that was believed; 0 at the start
    uint64_t suspect_ns;
    uint64_t offset;
    size_t size; // 0 if no record is held
    uint8_t bytes[FXT_MAX_RECORD_WORDS * FXT_WORD];
};

static inline bool leaps_are_apart(uint64_t a_ns, uint64_t b_ns)
{
    return (a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns) > NS_PER_SECOND;
}

// Whether no record is held, and this one gives no cause to.
static inline bool leaps_follows(const struct leaps *leaps, const struct fxt_record *record)
{
    return leaps->size == 0 && !leaps_are_apart(leaps->before_ns, record->end_ns);
}

// Returns true if it has taken a copy of the timed record, to be judged by the next.
static inline bool leaps_hold(struct leaps *leaps, const struct fxt_record *record)
{
    if (leaps->before_ns == 0 || !leaps_are_apart(leaps->before_ns, record->end_ns)) {
        leaps->before_ns = record->end_ns;
        return false;
    }
    leaps->suspect_ns = record->end_ns;
    leaps->offset = record->offset;
    leaps->size = record->size;
    memcpy(leaps->bytes, record->bytes, record->size);
    return true;
}

// Where one ring ends and the next starts, the time falls.
static inline bool leaps_is_refuted(const struct leaps *leaps, uint64_t next_ns)
{
    return next_ns >= leaps->before_ns && !leaps_are_apart(leaps->before_ns, next_ns) &&
           leaps_are_apart(leaps->suspect_ns, next_ns);
}

#endif
