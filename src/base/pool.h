// Recycles items of one size, so that things which come and go cost no allocation, and memory
// follows the most that were ever alive at once.
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/heap.h"

struct pool_item {
    struct pool_item *next;
};

struct pool {
    struct heap *heap;
    size_t item_size;
    struct pool_item *spare;
};

// Items are at least as large as a pointer.
void pool_init(struct pool *pool, struct heap *heap, size_t item_size);
void pool_refill(struct pool *pool);

// The item's contents are left over from its last use.
static inline void *pool_take(struct pool *pool)
{
    if (pool->spare == NULL)
        pool_refill(pool);
    struct pool_item *item = pool->spare;
    pool->spare = item->next;
    return item;
}

static inline void pool_give(struct pool *pool, void *memory)
{
    struct pool_item *item = memory;
    item->next = pool->spare;
    pool->spare = item;
}

#endif
