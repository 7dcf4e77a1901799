#include "base/spool.h"

#include "base/list.h"

// Small, as a question can have a spool for each name on each thread.
enum {
    FIRST_BYTES = 64,
    BLOCK_BYTES = 32 << 10,
    MOST_LOADED = 8 * BLOCK_BYTES,
};

static void make_room(struct spool *spool)
{
    struct heap *heap = spool->scratch->heap;
    if (spool->room < BLOCK_BYTES) {
        spool->room = spool->room > 0 ? 2 * spool->room : FIRST_BYTES;
        spool->block = heap_resize(heap, spool->block, spool->room, 1);
        return;
    }
    spool->offsets =
        list_make_room(heap, spool->offsets, spool->count, &spool->capacity, sizeof(uint64_t));
    spool->offsets[spool->count++] = spool->scratch->size;
    scratch_append(spool->scratch, spool->block, BLOCK_BYTES);
    spool->used = 0;
}

void spool_add_slow(struct spool *spool, const uint8_t *bytes, size_t size)
{
    spool->size += size;
    for (size_t taken = 0; size > 0; bytes += taken, size -= taken) {
        if (spool->used == spool->room)
            make_room(spool);
        taken = min_size(size, spool->room - spool->used);
        memcpy(spool->block + spool->used, bytes, taken);
        spool->used += taken;
    }
}

void spool_read(const struct spool *spool,
                void (*take)(void *context, const uint8_t *bytes, size_t size), void *context)
{
    uint8_t *loaded = spool->count > 0 ? heap_alloc(spool->scratch->heap, MOST_LOADED, 1) : NULL;
    for (size_t i = 0; i < spool->count;) {
        // Blocks that lie side by side are loaded together.
        const uint64_t from = spool->offsets[i];
        size_t size = 0;
        for (; i < spool->count && spool->offsets[i] == from + size && size < MOST_LOADED; i++)
            size += BLOCK_BYTES;
        scratch_load(spool->scratch, from, loaded, size);
        take(context, loaded, size);
    }
    if (spool->used > 0)
        take(context, spool->block, spool->used);
    if (loaded != NULL)
        heap_free(spool->scratch->heap, loaded);
}
