#include "base/map.h"

enum {
    FIRST_CAPACITY = 64
};

void map_init(struct map *map, struct heap *heap)
{
    *map = (struct map){
        .heap = heap,
        .slots = heap_alloc(heap, FIRST_CAPACITY, sizeof(struct map_slot)),
        .mask = FIRST_CAPACITY - 1,
    };
}

void map_free(struct map *map)
{
    heap_free(map->heap, map->slots);
    map->slots = NULL;
}

static void grow(struct map *map)
{
    struct map_slot *old_slots = map->slots;
    const size_t old_capacity = map->mask + 1;
    map->slots = heap_alloc(map->heap, old_capacity * 2, sizeof(struct map_slot));
    map->mask = old_capacity * 2 - 1;
    for (size_t i = 0; i < old_capacity; i++) {
        if (old_slots[i].value != NULL)
            *map_find(map, old_slots[i].key) = old_slots[i];
    }
    heap_free(map->heap, old_slots);
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (map->count * 4 > map->mask)
        grow(map);
    struct map_slot *slot = map_find(map, key);
    if (slot->value == NULL)
        map->count++;
    *slot = (struct map_slot){key, value};
}

void *map_remove(struct map *map, uint64_t key)
{
    size_t hole = (size_t)(map_find(map, key) - map->slots);
    void *value = map->slots[hole].value;
    if (value == NULL)
        return NULL;
    // Move back each later entry whose search would otherwise stop at the hole.
    for (size_t next = (hole + 1) & map->mask; map->slots[next].value != NULL;
         next = (next + 1) & map->mask) {
        const size_t from_home = (next - map_home(map, map->slots[next].key)) & map->mask;
        if (from_home >= ((next - hole) & map->mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}
