#include "base/durations.h"

#include "base/bytes.h"
#include "base/list.h"

void durations_add(struct durations *set, struct heap *heap, uint64_t ns)
{
    set->count++;
    set->total_ns = add_saturating(set->total_ns, ns);
    set->max_ns = max_u64(set->max_ns, ns);
    if (ns > UINT32_MAX) {
        set->long_ones = list_make_room(heap, set->long_ones, set->long_count, &set->long_capacity,
                                        sizeof(uint64_t));
        set->long_ones[set->long_count++] = ns;
    } else if (ns > 0) {
        set->short_ones = list_make_room(heap, set->short_ones, set->short_count,
                                         &set->short_capacity, sizeof(uint32_t));
        set->short_ones[set->short_count++] = (uint32_t)ns;
    }
}

static uint64_t count_longer(const struct durations *set, uint64_t ns)
{
    size_t count = 0;
    for (size_t i = 0; ns < UINT32_MAX && i < set->short_count; i++)
        count += set->short_ones[i] > (uint32_t)ns;
    for (size_t i = 0; i < set->long_count; i++)
        count += set->long_ones[i] > ns;
    return count;
}

// A search over the values needs no sort.
uint64_t durations_percentile(const struct durations *set, uint64_t percent)
{
    const uint64_t rank = (set->count * percent + 99) / 100;
    uint64_t low = 0;
    for (uint64_t high = set->max_ns; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if (set->count - count_longer(set, middle) >= rank)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
