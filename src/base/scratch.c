#include "base/scratch.h"

#include <assert.h>
#include <string.h>

void scratch_append(struct scratch *scratch, const void *bytes, size_t size)
{
    if (scratch->store == NULL) {
        if (size > scratch->capacity - scratch->size) {
            scratch->memory =
                heap_resize(scratch->heap, scratch->memory, (size_t)scratch->size + size, 2);
            scratch->capacity = ((size_t)scratch->size + size) * 2;
        }
        memcpy(scratch->memory + scratch->size, bytes, size);
    } else if (!scratch->store(scratch->context, scratch->size, bytes, size)) {
        heap_refuse(scratch->heap,
                    "the scratch space for temporary files is full, or cannot be written");
    }
    scratch->size += size;
}

void scratch_load(const struct scratch *scratch, uint64_t offset, void *bytes, size_t size)
{
    assert(offset + size <= scratch->size);
    if (scratch->store == NULL)
        memcpy(bytes, scratch->memory + offset, size);
    else if (!scratch->load(scratch->context, offset, bytes, size))
        heap_refuse(scratch->heap, "the scratch space for temporary files cannot be read");
}
