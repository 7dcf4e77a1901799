#include "inspect/moment.h"

#include "base/bytes.h"

#include <string.h>

enum {
    SHORT_RUN = 32
};

static void insertion_sort(struct moment *moments, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (moments[i - 1].ns <= moments[i].ns)
            continue;
        const struct moment late = moments[i];
        size_t place = i;
        for (; place > 0 && moments[place - 1].ns > late.ns; place--)
            moments[place] = moments[place - 1];
        moments[place] = late;
    }
}

static size_t count_not_after(const struct moment *moments, size_t count, uint64_t ns)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (moments[middle].ns <= ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// Merges the sorted runs before and from `middle`. Only the part where they overlap is moved.
static void merge(struct moment *moments, size_t middle, size_t count, struct moment *spare)
{
    const struct moment *left_start =
        moments + count_not_after(moments, middle, moments[middle].ns);
    size_t left = (size_t)(moments + middle - left_start);
    if (left == 0)
        return;
    size_t right = count_not_after(moments + middle, count - middle, moments[middle - 1].ns);
    memcpy(spare, moments + middle, right * sizeof *spare);
    struct moment *out = moments + middle + right;
    while (right > 0) {
        if (left > 0 && left_start[left - 1].ns > spare[right - 1].ns)
            *--out = left_start[--left];
        else
            *--out = spare[--right];
    }
}

void moments_sort(struct moment *moments, size_t count, struct heap *heap)
{
    for (size_t start = 0; start < count; start += SHORT_RUN)
        insertion_sort(moments + start, min_size(SHORT_RUN, count - start));
    // A second run is never longer than the first, so half is enough.
    struct moment *spare = heap_alloc(heap, count / 2, sizeof *spare);
    for (size_t run = SHORT_RUN; run < count; run *= 2) {
        for (size_t start = 0; start + run < count; start += 2 * run)
            merge(moments + start, run, min_size(2 * run, count - start), spare);
    }
    heap_free(heap, spare);
}
