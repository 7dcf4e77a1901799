// Finds a record whose time is wrong. Times rise along a ring, so one that lies over a second from
// both its neighbours, which agree with each other, cannot be right.
#ifndef STAGES_REPAIR_OUTLIERS_H
#define STAGES_REPAIR_OUTLIERS_H

#include "fxt/record.h"

// Starts as all zeros.
struct timestamp_outliers {
    uint64_t before_ns; // of the last record that was believed; 0 at the start
    uint64_t suspect_ns;
    uint64_t offset;
    size_t size; // 0 if no record is held
    uint8_t bytes[FXT_MAX_RECORD_WORDS * FXT_WORD];
};

static inline bool outliers_are_far_apart(uint64_t a_ns, uint64_t b_ns)
{
    return (a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns) > NS_PER_SECOND;
}

// Whether no record is held, and this one gives no cause to.
static inline bool outliers_is_plausible(const struct timestamp_outliers *outliers,
                                         const struct fxt_record *record)
{
    return outliers->size == 0 && !outliers_are_far_apart(outliers->before_ns, record->end_ns);
}

// Returns true if it has taken a copy of the timed record, to be judged by the next.
static inline bool outliers_hold(struct timestamp_outliers *outliers,
                                 const struct fxt_record *record)
{
    if (outliers->before_ns == 0 || !outliers_are_far_apart(outliers->before_ns, record->end_ns)) {
        outliers->before_ns = record->end_ns;
        return false;
    }
    outliers->suspect_ns = record->end_ns;
    outliers->offset = record->offset;
    outliers->size = record->size;
    memcpy(outliers->bytes, record->bytes, record->size);
    return true;
}

// Where one ring ends and the next starts, the time falls.
static inline bool outliers_is_held_wrong(const struct timestamp_outliers *outliers,
                                          uint64_t next_ns)
{
    return next_ns >= outliers->before_ns &&
           !outliers_are_far_apart(outliers->before_ns, next_ns) &&
           outliers_are_far_apart(outliers->suspect_ns, next_ns);
}

#endif
