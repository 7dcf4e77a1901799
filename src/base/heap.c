#include "base/heap.h"

#include <stdlib.h>

union heap_block {
    struct {
        union heap_block *previous;
        union heap_block *next;
    };
    max_align_t alignment;
};

static size_t block_size(struct heap *heap, size_t count, size_t item_size)
{
    if (item_size != 0 && count > (SIZE_MAX - sizeof(union heap_block)) / item_size)
        heap_refuse(heap, NULL);
    return sizeof(union heap_block) + count * item_size;
}

// Points the block's neighbours at it.
static void *link_block(struct heap *heap, union heap_block *block)
{
    if (block->previous != NULL)
        block->previous->next = block;
    else
        heap->blocks = block;
    if (block->next != NULL)
        block->next->previous = block;
    return block + 1;
}

void *heap_alloc(struct heap *heap, size_t count, size_t item_size)
{
    union heap_block *block = calloc(1, block_size(heap, count, item_size));
    if (block == NULL)
        heap_refuse(heap, NULL);
    block->previous = NULL;
    block->next = heap->blocks;
    return link_block(heap, block);
}

void *heap_resize(struct heap *heap, void *memory, size_t count, size_t item_size)
{
    if (memory == NULL)
        return heap_alloc(heap, count, item_size);
    union heap_block *block =
        realloc((union heap_block *)memory - 1, block_size(heap, count, item_size));
    if (block == NULL)
        heap_refuse(heap, NULL);
    return link_block(heap, block);
}

void heap_free(struct heap *heap, void *memory)
{
    if (memory == NULL)
        return;
    union heap_block *block = (union heap_block *)memory - 1;
    if (block->previous != NULL)
        block->previous->next = block->next;
    else
        heap->blocks = block->next;
    if (block->next != NULL)
        block->next->previous = block->previous;
    free(block);
}

static struct heap *whole_of(struct heap *heap)
{
    return heap->whole != NULL ? heap->whole : heap;
}

void heap_refuse(struct heap *heap, const char *refusal)
{
    whole_of(heap)->refusal = refusal;
    longjmp(whole_of(heap)->on_failure, 1);
}

uint32_t heap_next_serial(struct heap *heap)
{
    uint32_t *last = &whole_of(heap)->last_serial;
    return *last < UINT32_MAX ? ++*last : 0;
}

void heap_release(struct heap *heap)
{
    while (heap->blocks != NULL) {
        union heap_block *block = heap->blocks;
        heap->blocks = block->next;
        free(block);
    }
}
