// Room for what is too large to hold: the space that the program has lent, or else memory. It only
// grows. If it fails, the job is refused.
#ifndef BASE_SCRATCH_H
#define BASE_SCRATCH_H

#include "base/bytes.h"
#include "base/heap.h"
#include "ktrace2fxt.h"

// Set `heap`, and the callbacks if there are any.
struct scratch {
    struct heap *heap;
    ktrace2fxt_store_fn *store;
    ktrace2fxt_load_fn *load;
    void *context;
    void (*poll)(void); // lets the program act on a signal during long work; or NULL
    bool saves_memory;  // at some cost in time; set it before the first use
    uint64_t size;
    uint64_t stored; // the bytes from there on are in `memory`
    uint8_t *memory;
    uint8_t *resting; // the piece that was last given to `store`
    size_t capacity;
};

// Work on what lies in scratch space has no bound, so each use of it calls this. So must a loop
// that can go long without one.
static inline void scratch_poll(const struct scratch *scratch)
{
    if (scratch->poll != NULL)
        scratch->poll();
}

// Adds the bytes at offset `scratch->size`.
void scratch_append(struct scratch *scratch, const void *bytes, size_t size);
void scratch_load(const struct scratch *scratch, uint64_t offset, void *bytes, size_t size);

// The same as scratch_append(), but quicker for a few words.
static inline void scratch_append_short(struct scratch *scratch, const uint8_t *bytes, size_t size)
{
    const size_t held = (size_t)(scratch->size - scratch->stored);
    if (size > scratch->capacity - held) {
        scratch_append(scratch, bytes, size);
        return;
    }
    copy_short(scratch->memory + held, bytes, size);
    scratch->size += size;
}

#endif
