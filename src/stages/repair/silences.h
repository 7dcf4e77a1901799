// Finds the times in which no CPU logged anything. It keeps only bursts: records in a row with no
// silence between them.
#ifndef STAGES_REPAIR_SILENCES_H
#define STAGES_REPAIR_SILENCES_H

#include "base/sorter.h"

enum {
    MAX_SILENCES = 16
};

// From one record's time to a later one's.
struct time_span {
    uint64_t from;
    uint64_t to;
};

struct silences {
    struct sorter *bursts;  // struct time_span
    struct time_span burst; // the last; all zeros before the first
    uint64_t shortest;      // in ticks, 0.1 ms
    struct time_span next;  // to be looked at; behind the last burst it ends at UINT64_MAX
    uint64_t busy_until;
    struct sorter *refusals;         // struct time_span: in which CPU 0 had no room
    const struct time_span *refusal; // the first that `next` has not left behind
    bool is_reading;
};

struct silence_list {
    struct time_span spans[MAX_SILENCES]; // in time order
    size_t count;
};

void silences_init(struct silences *silences, struct scratch *scratch, uint64_t ticks_per_second);
void silences_start_burst(struct silences *silences, uint64_t ticks);

// For each record, in file order.
static inline void silences_see_time(struct silences *silences, uint64_t ticks)
{
    if (ticks - silences->burst.to >= silences->shortest || silences->burst.to == 0)
        silences_start_burst(silences, ticks);
    silences->burst.to = ticks;
}

// The same for records that each follow the one before by less than `shortest`.
static inline void silences_see_streak(struct silences *silences, uint64_t last_ticks)
{
    silences->burst.to = last_ticks;
}

// CPU 0 refused records in this time.
void silences_see_refusal(struct silences *silences, struct time_span span);

enum silence_search {
    SEARCH_LONGEST,
    SEARCH_RIVALS, // also those of over 1 ms and over a quarter of the longest
    SEARCH_HIDDEN, // the same, among those of over 1 ms that meet a refusal
};

// Nothing can be seen after this, and the bounds of a later call must lie later.
struct silence_list silences_find(struct silences *silences, struct time_span bounds,
                                  enum silence_search search);

#endif
