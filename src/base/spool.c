#include "base/spool.h"

#include "base/bytes.h"
#include "base/list.h"

#include <string.h>

enum {
    BLOCK_BYTES = 1 << 18
};

void spool_add(struct spool *spool, const uint8_t *bytes, size_t size)
{
    struct heap *heap = spool->scratch->heap;
    if (spool->block == NULL)
        spool->block = heap_alloc(heap, BLOCK_BYTES, 1);
    for (size_t taken = 0; size > 0; bytes += taken, size -= taken) {
        const size_t used = (size_t)(spool->size % BLOCK_BYTES);
        taken = min_size(size, BLOCK_BYTES - used);
        memcpy(spool->block + used, bytes, taken);
        spool->size += taken;
        if (used + taken < BLOCK_BYTES)
            continue;
        spool->offsets =
            list_make_room(heap, spool->offsets, spool->count, &spool->capacity, sizeof(uint64_t));
        spool->offsets[spool->count++] = spool->scratch->size;
        scratch_append(spool->scratch, spool->block, BLOCK_BYTES);
    }
}

void spool_read(struct spool *spool, void (*take)(void *context, const uint8_t *bytes, size_t size),
                void *context)
{
    uint8_t *loaded = heap_alloc(spool->scratch->heap, BLOCK_BYTES, 1);
    for (size_t i = 0; i < spool->count; i++) {
        scratch_load(spool->scratch, spool->offsets[i], loaded, BLOCK_BYTES);
        take(context, loaded, BLOCK_BYTES);
    }
    take(context, spool->block, (size_t)(spool->size % BLOCK_BYTES));
    heap_free(spool->scratch->heap, loaded);
}
