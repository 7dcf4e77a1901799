// Finds the times in which no CPU logged anything. It keeps only bursts: records in a row with no
// silence between them.
#ifndef STAGES_REPAIR_SILENCES_H
#define STAGES_REPAIR_SILENCES_H

#include "base/sorter.h"

// From one record's time to a later one's.
struct time_span {
    uint64_t from;
    uint64_t to;
};

static inline uint64_t span_length(struct time_span span)
{
    return span.to - span.from;
}

// In ticks: 0.1 ms. No loss lies in less.
static inline uint64_t silences_shortest(uint64_t ticks_per_second)
{
    return ticks_per_second / 10000;
}

enum {
    SHORTEST_PAUSE = 10 // in shortest silences
};

struct silences {
    struct sorter *bursts;  // struct time_span
    struct time_span burst; // the last; all zeros before the first
    uint64_t shortest;
    uint64_t busy_until;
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

// Starts a reading, in time order, of the silences between two records. Nothing can be seen after
// it. After the last silence, each starts and ends at UINT64_MAX.
void silences_rewind(struct silences *silences);
struct time_span silences_next(struct silences *silences);

#endif
