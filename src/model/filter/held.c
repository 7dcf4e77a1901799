#include "model/filter/held.h"

#include "base/list.h"

#include <stdlib.h>

void held_init(struct held_items *held, struct heap *heap)
{
    *held = (struct held_items){.oldest = NULL};
    map_init(&held->by_key, heap);
    pool_init(&held->pool, heap, sizeof(struct held_item));
}

static void copy_form(struct heap *heap, struct held_item *copy, const struct item_form *form)
{
    const size_t size = form->args.size;
    uint64_t *words = copy->few_args;
    if (size > COUNT_OF(copy->few_args))
        words = copy->many_args = heap_alloc(heap, size, sizeof *words);
    for (size_t i = 0; i < size; i++)
        words[i] = form->args.words[i];
    copy->form = *form;
    copy->form.args.words = words;
}

void held_add(struct held_items *held, uint64_t key, const struct item *item,
              const struct item_form *form)
{
    struct held_item *copy = pool_take(&held->pool);
    copy->older = held->newest;
    copy->newer = NULL;
    copy->number = held->arrivals++;
    copy->item = *item;
    copy->has_form = form != NULL;
    copy->many_args = NULL;
    if (form != NULL)
        copy_form(held->pool.heap, copy, form);
    *(copy->older != NULL ? &copy->older->newer : &held->oldest) = copy;
    held->newest = copy;
    if (key == HELD_NO_KEY)
        return;
    copy->same_key = map_get(&held->by_key, key);
    map_put(&held->by_key, key, copy);
}

void held_remove(struct held_items *held, uint64_t key)
{
    struct held_item *copy = map_remove(&held->by_key, key);
    if (copy == NULL)
        return;
    if (copy->same_key != NULL)
        map_put(&held->by_key, key, copy->same_key);
    *(copy->older != NULL ? &copy->older->newer : &held->oldest) = copy->newer;
    *(copy->newer != NULL ? &copy->newer->older : &held->newest) = copy->older;
    heap_free(held->pool.heap, copy->many_args);
    pool_give(&held->pool, copy);
}

static int compare_held(const void *left, const void *right)
{
    const struct held_item *a = *(void *const *)left;
    const struct held_item *b = *(void *const *)right;
    if (a->item.ns != b->item.ns)
        return a->item.ns < b->item.ns ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

void held_release(struct held_items *held, held_take_fn *take, void *context)
{
    struct list all = {0};
    for (struct held_item *copy = held->oldest; copy != NULL; copy = copy->newer)
        list_add(&all, held->pool.heap, copy);
    if (all.count > 1)
        qsort((void *)all.items, all.count, sizeof(void *), compare_held);
    for (size_t i = 0; i < all.count; i++) {
        struct held_item *copy = all.items[i];
        take(context, &copy->item, copy->has_form ? &copy->form : NULL);
    }
    heap_free(held->pool.heap, (void *)all.items);
}
