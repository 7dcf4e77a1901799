// A hash table from 64-bit keys to pointers that are not NULL.
//
// The hash is salted with an address, so no input can be prepared to collide. For the same reason
// the table offers no iteration: its order would make the output differ from run to run.
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/heap.h"

#include <stdint.h>

struct map_slot {
    uint64_t key;
    void *value;
};

struct map {
    struct heap *heap;
    struct map_slot *slots;
    size_t mask;
    size_t count;
};

void map_init(struct map *map, struct heap *heap);

// Gives back its slots, but not its values. It needs map_init() before any further use.
void map_free(struct map *map);

// Adds the key, or replaces its value.
void map_put(struct map *map, uint64_t key, void *value);

// Returns the value that the key had, or NULL.
void *map_remove(struct map *map, uint64_t key);

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

// A key's place in a cache of 2^bits entries, where a collision costs only a miss.
static inline size_t cache_slot(uint64_t key, unsigned bits)
{
    return (size_t)(key * GOLDEN_RATIO >> (64 - bits));
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
    const uint64_t mixed = (key + (uintptr_t)map->slots) * GOLDEN_RATIO;
    return (size_t)((mixed ^ mixed >> 32) * GOLDEN_RATIO >> 32) & map->mask;
}

// The slot that holds the key, or the free one where it would go.
static inline struct map_slot *map_find(const struct map *map, uint64_t key)
{
    size_t index = map_home(map, key);
    while (map->slots[index].key != key && map->slots[index].value != NULL)
        index = (index + 1) & map->mask;
    return &map->slots[index];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    return map_find(map, key)->value;
}

#endif
