// Finds when tracing was paused. A start after a stop repeats the header, which has no time. So the
// records around it bound the pause, and it is taken to be the longest silence within those bounds.
#ifndef STAGES_REPAIR_PAUSES_H
#define STAGES_REPAIR_PAUSES_H

#include "base/list.h"
#include "stages/repair/losses.h"

struct pauses {
    struct heap *heap;
    struct list restarts;
    struct sorter *times; // of writing, within the bounds of a restart
    bool has_started;
};

void pauses_init(struct pauses *pauses, struct scratch *scratch);

// These come in file order. `last_ticks` is the latest time so far.
void pauses_see_start(struct pauses *pauses, uint64_t last_ticks, uint64_t offset);
void pauses_see_time_slow(struct pauses *pauses, uint16_t cpu, uint64_t ticks);

static inline bool pauses_need_times(const struct pauses *pauses)
{
    return pauses->restarts.count > 0;
}

static inline void pauses_see_time(struct pauses *pauses, uint16_t cpu, uint64_t ticks)
{
    if (pauses_need_times(pauses))
        pauses_see_time_slow(pauses, cpu, ticks);
}

// A CPU's switches at these two times do not follow from each other, and it dropped nothing.
void pauses_see_missing_switch(struct pauses *pauses, uint64_t from, uint64_t to);

void pauses_find(struct pauses *pauses, struct losses *losses);

// Once they are found.
bool pauses_lie_between(const struct pauses *pauses, uint64_t from, uint64_t to);

#endif
