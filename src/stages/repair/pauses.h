// Finds when tracing was paused. A start after a stop repeats the header, which has no time. So the
// records around it bound the pause, and it is taken to be one of the longest silences within those
// bounds.
//
// The header goes to CPU 0's ring. While that is full, only the other rings hint at a pause: by a
// switch that is missing, or by the list of names that a start writes.
#ifndef STAGES_REPAIR_PAUSES_H
#define STAGES_REPAIR_PAUSES_H

#include "base/list.h"
#include "stages/repair/losses.h"

struct pauses {
    struct heap *heap;
    struct list restarts;
    struct sorter *hints;
    struct silences silences;
    uint64_t names_offset; // of a list that no timed record has followed yet, or 0
    bool has_switches;     // set it when the first is seen
    uint64_t headers;
    uint64_t name_lists;
    uint64_t *starts; // of the silences that have been taken for pauses, in order
    size_t start_count, start_capacity;
};

void pauses_init(struct pauses *pauses, struct scratch *scratch, uint64_t ticks_per_second);

// These come in file order. `last_ticks` is the latest time so far.
void pauses_see_start(struct pauses *pauses, uint64_t last_ticks, uint64_t offset);
void pauses_see_names(struct pauses *pauses, uint64_t offset);
void pauses_see_time_slow(struct pauses *pauses, uint16_t cpu, uint64_t ticks);

static inline void pauses_see_time(struct pauses *pauses, uint16_t cpu, uint64_t ticks)
{
    if (pauses->names_offset != 0 || (cpu == 0 && pauses->restarts.count > 0))
        pauses_see_time_slow(pauses, cpu, ticks);
    silences_see_time(&pauses->silences, ticks);
}

// A CPU's switches at these two times do not follow from each other, and it dropped nothing.
void pauses_see_missing_switch(struct pauses *pauses, struct time_span switches, uint64_t offset);

void pauses_find(struct pauses *pauses, uint64_t last_ticks, struct losses *losses);

// Once they are found.
bool pauses_lie_between(const struct pauses *pauses, uint64_t from, uint64_t to);

#endif
