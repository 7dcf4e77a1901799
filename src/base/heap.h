// All the memory of one job. An allocation never returns NULL: on failure it jumps to
// `on_failure`, which each entry point sets with setjmp(). heap_release() then frees whatever
// was allocated, so no module needs error paths or a destructor.
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

union heap_block;

// Starts as all zeros.
struct heap {
    union heap_block *blocks;
    struct heap *whole; // unless NULL, this one holds a part of that job, and fails through it
    jmp_buf on_failure;
    const char *refusal; // why it jumped, unless for want of memory
    uint32_t last_serial;
};

// Returns zeroed memory for `count` items.
void *heap_alloc(struct heap *heap, size_t count, size_t item_size);

// Like realloc(): `memory` may be NULL, and what is added is not zeroed.
void *heap_resize(struct heap *heap, void *memory, size_t count, size_t item_size);

// Accepts NULL.
void heap_free(struct heap *heap, void *memory);

// Gives the job up in the same way, because it has passed a limit or its scratch space has failed.
_Noreturn void heap_refuse(struct heap *heap, const char *refusal);

// A number that nothing else in the job has, or 0 once they are used up.
uint32_t heap_next_serial(struct heap *heap);

void heap_release(struct heap *heap);

#endif
