#include "stages/repair/silences.h"

enum {
    SORTER_BUDGET = 1 << 19,
    SHORTEST_PER_SECOND = 10000,
    LONG_OVER_SHORTEST = 10,
    LONGEST_OVER_RIVAL = 4,
};

void silences_init(struct silences *silences, struct scratch *scratch, uint64_t ticks_per_second)
{
    *silences =
        (struct silences){.bursts = sorter_new(scratch, sizeof(struct time_span), SORTER_BUDGET),
                          .refusals = sorter_new(scratch, sizeof(struct time_span), SORTER_BUDGET),
                          .shortest = ticks_per_second / SHORTEST_PER_SECOND};
}

static void end_burst(struct silences *silences)
{
    if (silences->burst.to != 0)
        *(struct time_span *)sorter_add(silences->bursts, sizeof silences->burst) = silences->burst;
}

void silences_start_burst(struct silences *silences, uint64_t ticks)
{
    end_burst(silences);
    silences->burst.from = ticks;
}

void silences_see_refusal(struct silences *silences, struct time_span span)
{
    *(struct time_span *)sorter_add(silences->refusals, sizeof span) = span;
}

static bool next_meets_refusal(struct silences *silences)
{
    while (silences->refusal != NULL && silences->refusal->to <= silences->next.from)
        silences->refusal = sorter_next(silences->refusals);
    return silences->refusal != NULL && silences->refusal->from <= silences->next.to;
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

struct silence_list silences_find(struct silences *silences, struct time_span bounds,
                                  enum silence_search search)
{
    if (!silences->is_reading) {
        end_burst(silences);
        silences->refusal = sorter_next(silences->refusals);
        silences->is_reading = true;
    }
    const uint64_t long_ticks = LONG_OVER_SHORTEST * silences->shortest;
    struct silence_list all = {0};
    uint64_t longest = 0;
    for (; silences->next.to <= bounds.to; take_next(silences)) {
        const uint64_t length = length_of(silences->next);
        if (silences->next.from < max_u64(bounds.from, 1) ||
            (search == SEARCH_HIDDEN && (length <= long_ticks || !next_meets_refusal(silences))))
            continue;
        keep_if_longer(&all, silences->next, search == SEARCH_LONGEST ? 1 : MAX_SILENCES);
        longest = max_u64(longest, length);
    }
    struct silence_list list = {0};
    for (size_t i = 0; i < all.count; i++) {
        const uint64_t length = length_of(all.spans[i]);
        if (length == longest || length > max_u64(long_ticks, longest / LONGEST_OVER_RIVAL))
            list.spans[list.count++] = all.spans[i];
    }
    return list;
}
