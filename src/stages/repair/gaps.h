// Places the losses that have no time of their own: a pause, the end of an earlier trace, and the
// reads that a provider gave up. The records around the evidence bound such a loss, and the longest
// silences within those bounds are taken to be unknown.
#ifndef STAGES_REPAIR_GAPS_H
#define STAGES_REPAIR_GAPS_H

#include "stages/repair/losses.h"

struct gap_clue {
    struct time_span bounds;
    uint64_t offset;
    uint64_t after;   // of a start: the latest time before its header
    uint16_t cpu;     // of a broken chain of switches; SOME_CPU for a list of names
    bool is_in_order; // of a start: all CPUs share one buffer
};

struct gap_clues {
    struct gap_clue *items;
    size_t count, capacity;
};

struct gaps {
    struct losses *losses;
    struct silences silences;
    struct gap_clues starts; // the first header is one too
    struct gap_clues signs;  // of a start whose header may be missing
    uint64_t names_offset;   // of a list that no timed record has followed yet, or 0
    uint64_t headers;
    uint64_t name_lists;
    bool awaits_bound;

    // Set these when they are known.
    bool has_switches;
    bool has_overflow; // the provider that copied the records says that it lost some
    uint64_t overflow_offset;
};

void gaps_init(struct gaps *gaps, struct scratch *scratch, uint64_t ticks_per_second,
               struct losses *losses);

// These come in file order. `last_ticks` is the latest time so far, or 0.
void gaps_see_start(struct gaps *gaps, uint64_t last_ticks, uint64_t offset, bool is_in_order);
void gaps_see_names(struct gaps *gaps, uint64_t offset);
void gaps_see_time_slow(struct gaps *gaps, uint16_t cpu, uint64_t ticks);

static inline void gaps_see_time(struct gaps *gaps, uint16_t cpu, uint64_t ticks)
{
    if (gaps->names_offset != 0 || gaps->awaits_bound)
        gaps_see_time_slow(gaps, cpu, ticks);
    silences_see_time(&gaps->silences, ticks);
}

// A CPU's switches at these two times do not follow from each other, and it told of no loss.
void gaps_see_broken_chain(struct gaps *gaps, uint16_t cpu, struct time_span switches,
                           uint64_t offset);

// Once all other losses have been added. `written` spans all records. Returns the time at which
// this trace starts: what was written before it is an earlier one's.
uint64_t gaps_find(struct gaps *gaps, struct time_span written, struct diagnostics *diagnostics);

#endif
