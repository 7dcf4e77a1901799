// The tables of every question: a list of rows, found by key while they are summed, then ranked.
#ifndef ANALYSIS_ROWS_H
#define ANALYSIS_ROWS_H

#include "base/list.h"
#include "base/map.h"
#include "base/options.h"

#include <stdlib.h>

// Adds a row of zeros to both if the key is new.
static inline void *rows_find(struct list *rows, struct map *by_key, uint64_t key, size_t row_size)
{
    void *row = map_get(by_key, key);
    if (row == NULL)
        map_put(by_key, key, row = list_add_new(rows, by_key->heap, row_size));
    return row;
}

// How many rows --top allows, or else `usual`. For both, 0 is all.
static inline uint64_t rows_wanted(const struct options *options, uint64_t usual)
{
    const uint64_t top = options->has_top ? options->top : usual;
    return top != 0 ? top : UINT64_MAX;
}

// `compare` takes its rows with row_at().
static inline void rows_sort(const struct list *rows, int (*compare)(const void *, const void *))
{
    if (rows->count > 1)
        qsort((void *)rows->items, rows->count, sizeof(void *), compare);
}

// Sorts only the first `count`. Each time that twice as many contend, the worse half is let go.
static inline void rows_sort_first(const struct list *rows, size_t count,
                                   int (*compare)(const void *, const void *))
{
    struct list best = {rows->items, count <= rows->count / 2 ? count : rows->count, 0};
    rows_sort(&best, compare);
    for (size_t i = best.count; i < rows->count && count > 0; i++) {
        if (compare((const void *)&rows->items[i], (const void *)&best.items[count - 1]) >= 0)
            continue;
        void *row = rows->items[i];
        rows->items[i] = best.items[best.count];
        best.items[best.count++] = row;
        if (best.count == 2 * count) {
            rows_sort(&best, compare);
            best.count = count;
        }
    }
    if (best.count < rows->count)
        rows_sort(&best, compare);
}

static inline const void *row_at(const void *item)
{
    return *(void *const *)item;
}

static inline int ascending(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline int or_else(int order, int tie_break)
{
    return order != 0 ? order : tie_break;
}

#endif
