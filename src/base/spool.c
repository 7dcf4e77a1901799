#include "base/spool.h"

#include "base/list.h"

// Small, as a question can have a spool for each name on each thread.
enum {
    FIRST_BYTES = 64,
    BLOCK_BYTES = 32 << 10,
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

static void move_cursor(struct spool_cursor *cursor, uint64_t offset)
{
    const struct spool *spool = cursor->spool;
    const size_t block = (size_t)min_u64(offset / BLOCK_BYTES, spool->count);
    cursor->from = (uint64_t)block * BLOCK_BYTES;
    cursor->to = min_u64(cursor->from + BLOCK_BYTES, spool->size);
    cursor->bytes = spool->block;
    if (block == spool->count)
        return;
    if (cursor->loaded == NULL)
        cursor->loaded = heap_alloc(spool->scratch->heap, BLOCK_BYTES, 1);
    scratch_load(spool->scratch, spool->offsets[block], cursor->loaded, BLOCK_BYTES);
    cursor->bytes = cursor->loaded;
}

void spool_read_part(struct spool_cursor *cursor, uint64_t offset, uint64_t size,
                     spool_take_fn *take, void *context)
{
    const uint64_t end = min_u64(offset + size, cursor->spool->size);
    for (; offset < end; offset = cursor->to) {
        if (offset < cursor->from || offset >= cursor->to)
            move_cursor(cursor, offset);
        take(context, cursor->bytes + (offset - cursor->from),
             (size_t)(min_u64(end, cursor->to) - offset));
    }
}

void spool_read(const struct spool *spool, spool_take_fn *take, void *context)
{
    struct spool_cursor cursor = {.spool = spool};
    spool_read_part(&cursor, 0, spool->size, take, context);
    if (cursor.loaded != NULL)
        heap_free(spool->scratch->heap, cursor.loaded);
}
