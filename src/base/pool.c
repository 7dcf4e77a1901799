#include "base/pool.h"

enum {
    ITEMS_PER_REFILL = 64
};

void pool_init(struct pool *pool, struct heap *heap, size_t item_size)
{
    *pool = (struct pool){.heap = heap, .item_size = item_size};
}

void pool_refill(struct pool *pool)
{
    char *items = heap_alloc(pool->heap, ITEMS_PER_REFILL, pool->item_size);
    for (size_t i = ITEMS_PER_REFILL; i-- > 0;)
        pool_give(pool, items + i * pool->item_size);
}
