// Copies of the items that may have to be restated at the window's start, in order of arrival.
#ifndef MODEL_FILTER_HELD_H
#define MODEL_FILTER_HELD_H

#include "base/map.h"
#include "base/pool.h"
#include "model/item.h"

struct held_item {
    struct held_item *older, *newer;
    struct held_item *same_key;
    uint64_t number;
    struct item item;
    struct item_form form;
    bool has_form;
    uint64_t *many_args; // NULL if they fit in `few_args`
    uint64_t few_args[6];
};

struct held_items {
    struct held_item *oldest, *newest;
    struct map by_key;
    struct pool pool;
    uint64_t arrivals;
};

// For an item that nothing will ask for.
#define HELD_NO_KEY UINT64_MAX

void held_init(struct held_items *held, struct heap *heap);
void held_add(struct held_items *held, uint64_t key, const struct item *item,
              const struct item_form *form);

// These take the newest with the key. There need not be one.
static inline const struct held_item *held_find(const struct held_items *held, uint64_t key)
{
    return map_get(&held->by_key, key);
}
void held_remove(struct held_items *held, uint64_t key);

typedef void held_take_fn(void *context, struct item *item, struct item_form *form);

// Hands over all of them, the earliest first. Nothing can be added or found afterwards.
void held_release(struct held_items *held, held_take_fn *take, void *context);

#endif
