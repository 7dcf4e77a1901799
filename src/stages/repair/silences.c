#include "stages/repair/silences.h"

enum {
    SORTER_BUDGET = 1 << 19
};

void silences_init(struct silences *silences, struct scratch *scratch, uint64_t ticks_per_second)
{
    *silences =
        (struct silences){.bursts = sorter_new(scratch, sizeof(struct time_span), SORTER_BUDGET),
                          .shortest = silences_shortest(ticks_per_second)};
}

void silences_start_burst(struct silences *silences, uint64_t ticks)
{
    if (silences->burst.to != 0)
        *(struct time_span *)sorter_add(silences->bursts, sizeof silences->burst) = silences->burst;
    silences->burst = (struct time_span){ticks, 0};
}

void silences_rewind(struct silences *silences)
{
    silences_start_burst(silences, 0);
    sorter_rewind(silences->bursts);
    const struct time_span *first = sorter_next(silences->bursts);
    silences->busy_until = first != NULL ? first->to : 0;
}

struct time_span silences_next(struct silences *silences)
{
    const struct time_span *burst = sorter_next(silences->bursts);
    for (; burst != NULL && burst->from <= silences->busy_until;
         burst = sorter_next(silences->bursts))
        silences->busy_until = max_u64(silences->busy_until, burst->to);
    if (burst == NULL)
        return (struct time_span){UINT64_MAX, UINT64_MAX};
    const struct time_span silence = {silences->busy_until, burst->from};
    silences->busy_until = burst->to;
    return silence;
}
