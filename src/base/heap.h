// All the memory of one job. An allocation never returns NULL: on failure it jumps to
// `out_of_memory`, which each entry point sets with setjmp(). heap_release() then frees whatever
// was allocated, so no module needs error paths or a destructor.
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <setjmp.h>
#include <stddef.h>

union heap_block;

// Starts as all zeros.
struct heap {
    union heap_block *blocks;
    jmp_buf out_of_memory;
};

// Returns zeroed memory for `count` items.
void *heap_alloc(struct heap *heap, size_t count, size_t item_size);

// Like realloc(): `memory` may be NULL, and what is added is not zeroed.
void *heap_resize(struct heap *heap, void *memory, size_t count, size_t item_size);

// Accepts NULL.
void heap_free(struct heap *heap, void *memory);

void heap_release(struct heap *heap);

#endif
