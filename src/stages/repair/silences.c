#include "stages/repair/silences.h"

enum {
    BURSTS_BUDGET = 1 << 19,
    SHORTEST_PER_SECOND = 10000,
    SHORTEST_IN_LONG = 10,
    RIVALS_IN_LONGEST = 4, // at most
};

void silences_init(struct silences *silences, struct scratch *scratch, uint64_t ticks_per_second)
{
    *silences =
        (struct silences){.bursts = sorter_new(scratch, sizeof(struct time_span), BURSTS_BUDGET),
                          .shortest = ticks_per_second / SHORTEST_PER_SECOND};
}

void silences_start_burst(struct silences *silences, uint64_t ticks)
{
    if (silences->burst.to != 0)
        *(struct time_span *)sorter_add(silences->bursts, sizeof silences->burst) = silences->burst;
    silences->burst.from = ticks;
}

static void take_next(struct silences *silences)
{
    const struct time_span *burst = sorter_next(silences->bursts);
    for (; burst != NULL && burst->from <= silences->busy_until;
         burst = sorter_next(silences->bursts))
        silences->busy_until = max_u64(silences->busy_until, burst->to);
    silences->next =
        (struct time_span){silences->busy_until, burst != NULL ? burst->from : UINT64_MAX};
    if (burst != NULL)
        silences->busy_until = burst->to;
}

static uint64_t length_of(struct time_span span)
{
    return span.to - span.from;
}

// In a full list it replaces the shortest, if it is longer.
static void keep_if_longer(struct silence_list *list, struct time_span silence, size_t most)
{
    if (list->count == most) {
        struct time_span *shortest = list->spans;
        for (struct time_span *span = list->spans; span < list->spans + most; span++)
            shortest = length_of(*span) < length_of(*shortest) ? span : shortest;
        if (length_of(silence) <= length_of(*shortest))
            return;
        memmove(shortest, shortest + 1,
                (size_t)(list->spans + --list->count - shortest) * sizeof silence);
    }
    list->spans[list->count++] = silence;
}

struct silence_list silences_find_longest(struct silences *silences, struct time_span bounds,
                                          size_t most)
{
    if (!silences->is_reading)
        silences_start_burst(silences, 0);
    silences->is_reading = true;
    struct silence_list all = {0};
    uint64_t longest = 0;
    for (; silences->next.to <= bounds.to; take_next(silences)) {
        if (silences->next.from < max_u64(bounds.from, 1))
            continue;
        keep_if_longer(&all, silences->next, most);
        longest = max_u64(longest, length_of(silences->next));
    }
    const uint64_t long_ticks = SHORTEST_IN_LONG * silences->shortest;
    struct silence_list list = {.is_long = longest > long_ticks};
    for (size_t i = 0; i < all.count; i++) {
        const uint64_t length = length_of(all.spans[i]);
        if (length == longest || length > max_u64(long_ticks, longest / RIVALS_IN_LONGEST))
            list.spans[list.count++] = all.spans[i];
    }
    return list;
}
