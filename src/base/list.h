// A growing list of pointers, in the order they were added.
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/heap.h"

// Starts as all zeros.
struct list {
    void **items;
    size_t count;
    size_t capacity;
};

// Returns `items`, moved if need be, with room for one more than `count`.
static inline void *list_make_room(struct heap *heap, void *items, size_t count, size_t *capacity,
                                   size_t item_size)
{
    if (count < *capacity)
        return items;
    const size_t larger = count + count / 2 + 4;
    items = heap_resize(heap, items, larger, item_size);
    *capacity = larger;
    return items;
}

static inline void list_add(struct list *list, struct heap *heap, void *item)
{
    list->items = list_make_room(heap, list->items, list->count, &list->capacity, sizeof(void *));
    list->items[list->count++] = item;
}

// Adds a new, zeroed item and returns it.
static inline void *list_add_new(struct list *list, struct heap *heap, size_t item_size)
{
    void *item = heap_alloc(heap, 1, item_size);
    list_add(list, heap, item);
    return item;
}

#endif
