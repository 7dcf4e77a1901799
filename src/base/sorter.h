// Sorts any number of items in bounded memory: what does not fit goes to scratch space as sorted
// runs, which are then merged. Ties keep their order.
//
// An item starts with a uint64_t, its key, and its size is a multiple of that.
#ifndef BASE_SORTER_H
#define BASE_SORTER_H

#include "base/scratch.h"

// The start of an item, in a sorter whose items differ in size.
struct sorter_header {
    _Alignas(8) uint64_t key; // so that a 32-bit host pads an item to whole keys too
    uint32_t size;            // of the whole item
    uint32_t spare;           // for the item's own use
};

struct sorter;

// `item_size` is 0 if the items differ. It holds about `budget` bytes.
struct sorter *sorter_new(struct scratch *scratch, size_t item_size, size_t budget);

// Room for one item, which must be filled before the next call.
void *sorter_add(struct sorter *sorter, size_t size);

// What finds the next item to be added, for a change to all but its key and size. sorter_find()
// returns NULL once that has left the memory.
uint64_t sorter_ticket(const struct sorter *sorter);
void *sorter_find(struct sorter *sorter, uint64_t ticket);

// Starts the reading again, from the first item. Call it before the first reading too, or else the
// memory is released after the last item.
void sorter_rewind(struct sorter *sorter);

// The next item in order, valid until the next call; NULL after the last. Nothing can be added once
// this has been called.
const void *sorter_next(struct sorter *sorter);

// The same for items of one size: the next `*count`, which lie side by side.
const void *sorter_next_many(struct sorter *sorter, size_t *count);

#endif
