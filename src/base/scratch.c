#include "base/scratch.h"

#include <assert.h>

// A piece is stored while the next fills. A large one takes a sorter's whole run, so that the
// sorter need not wait.
enum {
    SMALL_PIECE_BYTES = 128 << 10,
    LARGE_PIECE_BYTES = 1 << 20,
};

static const char failure[] = "the scratch space for temporary files is full, or cannot be used";

static void make_room(struct scratch *scratch)
{
    scratch_poll(scratch);
    if (scratch->store == NULL || scratch->capacity == 0) {
        const size_t first = scratch->saves_memory ? SMALL_PIECE_BYTES : LARGE_PIECE_BYTES;
        const size_t half = scratch->capacity > 0 ? scratch->capacity : first / 2;
        scratch->memory = heap_resize(scratch->heap, scratch->memory, half, 2);
        scratch->capacity = half * 2;
        return;
    }
    uint8_t *piece = scratch->memory;
    if (!scratch->store(scratch->context, scratch->stored, piece, scratch->capacity))
        heap_refuse(scratch->heap, failure);
    scratch->stored += scratch->capacity;
    scratch->memory = scratch->resting != NULL ? scratch->resting
                                               : heap_alloc(scratch->heap, scratch->capacity, 1);
    scratch->resting = piece;
}

void scratch_append(struct scratch *scratch, const void *bytes, size_t size)
{
    for (size_t at = 0, taken = 0; at < size; at += taken) {
        if (scratch->size - scratch->stored == scratch->capacity)
            make_room(scratch);
        const size_t held = (size_t)(scratch->size - scratch->stored);
        taken = min_size(size - at, scratch->capacity - held);
        memcpy(scratch->memory + held, (const uint8_t *)bytes + at, taken);
        scratch->size += taken;
    }
}

void scratch_load(const struct scratch *scratch, uint64_t offset, void *bytes, size_t size)
{
    assert(offset + size <= scratch->size);
    scratch_poll(scratch);
    const size_t stored = (size_t)min_u64(size, subtract_saturating(scratch->stored, offset));
    if (stored > 0 && !scratch->load(scratch->context, offset, bytes, stored))
        heap_refuse(scratch->heap, failure);
    if (stored < size)
        memcpy((uint8_t *)bytes + stored, scratch->memory + (offset + stored - scratch->stored),
               size - stored);
}
