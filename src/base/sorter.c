#include "base/sorter.h"

#include "base/bytes.h"
#include "base/list.h"

#include <assert.h>
#include <string.h>

enum {
    SHORT_RUN = 32,
    MERGED_AT_ONCE = 128,
    MERGE_BYTES = 1 << 20, // shared by the runs that are being merged
    STAGING_BYTES = 1 << 16,
};

struct sort_entry {
    uint64_t key;
    size_t at; // in `items`
};

// A sorted run in scratch space, and the part of it that has been loaded.
struct sorted_run {
    uint64_t from, to; // what is not loaded yet
    uint8_t *buffer;
    size_t at, filled, capacity;
    uint64_t key; // of the item at `at`
};

struct sorter {
    struct scratch *scratch;
    size_t item_size;
    size_t budget;
    uint8_t *items; // in order of arrival
    size_t used, capacity, count;
    struct sort_entry *order; // of those, once sorted
    size_t taken;
    struct sorted_run *runs;
    size_t run_count, run_capacity;
    struct sorted_run *queue[MERGED_AT_ONCE]; // a binary heap, whose top has the next item
    size_t queued;
    bool is_reading;
    bool has_taken_top;
};

struct sorter *sorter_new(struct scratch *scratch, size_t item_size, size_t budget)
{
    struct sorter *sorter = heap_alloc(scratch->heap, 1, sizeof *sorter);
    *sorter = (struct sorter){.scratch = scratch, .item_size = item_size, .budget = budget};
    return sorter;
}

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static size_t size_of(const struct sorter *sorter, const uint8_t *item)
{
    return sorter->item_size != 0 ? sorter->item_size
                                  : (size_t)word_at(item + offsetof(struct sorter_header, size));
}

// ---- In memory ----

static void insertion_sort(struct sort_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct sort_entry late = entries[i];
        size_t place = i;
        for (; place > 0 && entries[place - 1].key > late.key; place--)
            entries[place] = entries[place - 1];
        entries[place] = late;
    }
}

static size_t count_not_after(const struct sort_entry *entries, size_t count, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (entries[middle].key <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// Merges the sorted parts before and from `middle`. Only the part where they overlap is moved.
static void merge(struct sort_entry *entries, size_t middle, size_t count, struct sort_entry *spare)
{
    const struct sort_entry *first =
        entries + count_not_after(entries, middle, entries[middle].key);
    size_t left = (size_t)(entries + middle - first);
    if (left == 0)
        return;
    size_t right = count_not_after(entries + middle, count - middle, entries[middle - 1].key);
    memcpy(spare, entries + middle, right * sizeof *spare);
    for (struct sort_entry *out = entries + middle + right; right > 0;)
        *--out =
            left > 0 && first[left - 1].key > spare[right - 1].key ? first[--left] : spare[--right];
}

static void sort_items(struct sorter *sorter)
{
    const size_t count = sorter->count;
    // A second part is never longer than the first, so half as many spare entries are enough.
    struct sort_entry *order = sorter->order =
        heap_resize(sorter->scratch->heap, sorter->order, count + count / 2, sizeof *order);
    for (size_t i = 0, at = 0; i < count; at += size_of(sorter, sorter->items + at), i++)
        order[i] = (struct sort_entry){word_at(sorter->items + at), at};
    for (size_t start = 0; start < count; start += SHORT_RUN)
        insertion_sort(order + start, min_size(SHORT_RUN, count - start));
    for (size_t length = SHORT_RUN; length < count; length *= 2) {
        for (size_t start = 0; start + length < count; start += 2 * length)
            merge(order + start, length, min_size(2 * length, count - start), order + count);
    }
    sorter->taken = 0;
}

static const uint8_t *next_in_memory(struct sorter *sorter)
{
    return sorter->taken < sorter->count ? sorter->items + sorter->order[sorter->taken++].at : NULL;
}

// ---- In scratch space ----

// Makes `size` bytes of the run ready at `at`. Returns false if the run has ended.
static bool load(const struct sorter *sorter, struct sorted_run *run, size_t size)
{
    const size_t left = run->filled - run->at;
    if (left >= size || run->from == run->to)
        return left >= size;
    memmove(run->buffer, run->buffer + run->at, left);
    if (size > run->capacity)
        run->buffer = heap_resize(sorter->scratch->heap, run->buffer, run->capacity = size, 1);
    const size_t added = (size_t)min_u64(run->capacity - left, run->to - run->from);
    scratch_load(sorter->scratch, run->from, run->buffer + left, added);
    run->from += added;
    run->at = 0;
    run->filled = left + added;
    return true;
}

static bool load_item(const struct sorter *sorter, struct sorted_run *run)
{
    const size_t least = sorter->item_size != 0 ? sorter->item_size : sizeof(struct sorter_header);
    if (!load(sorter, run, least) || !load(sorter, run, size_of(sorter, run->buffer + run->at))) {
        heap_free(sorter->scratch->heap, run->buffer);
        return false;
    }
    run->key = word_at(run->buffer + run->at);
    return true;
}

// The runs lie in one array in their order of arrival, which settles ties.
static bool precedes(const struct sorted_run *a, const struct sorted_run *b)
{
    return a->key != b->key ? a->key < b->key : a < b;
}

static void sift_down(struct sorter *sorter, size_t place)
{
    struct sorted_run **queue = sorter->queue;
    struct sorted_run *run = queue[place];
    for (size_t child = 2 * place + 1; child < sorter->queued;
         place = child, child = 2 * child + 1) {
        child += child + 1 < sorter->queued && precedes(queue[child + 1], queue[child]);
        if (precedes(run, queue[child]))
            break;
        queue[place] = queue[child];
    }
    queue[place] = run;
}

static void start_merge(struct sorter *sorter, struct sorted_run *runs, size_t count)
{
    for (sorter->queued = 0; sorter->queued < count; sorter->queued++) {
        struct sorted_run *run = sorter->queue[sorter->queued] = &runs[sorter->queued];
        run->capacity = MERGE_BYTES / count / sizeof(uint64_t) * sizeof(uint64_t);
        run->buffer = heap_alloc(sorter->scratch->heap, run->capacity, 1);
        load_item(sorter, run);
    }
    for (size_t place = count / 2; place-- > 0;)
        sift_down(sorter, place);
    sorter->has_taken_top = false;
}

static const uint8_t *next_merged(struct sorter *sorter)
{
    if (sorter->has_taken_top && sorter->queued > 0) {
        struct sorted_run *top = sorter->queue[0];
        top->at += size_of(sorter, top->buffer + top->at);
        if (!load_item(sorter, top))
            sorter->queue[0] = sorter->queue[--sorter->queued];
        sift_down(sorter, 0);
    }
    sorter->has_taken_top = true;
    return sorter->queued > 0 ? sorter->queue[0]->buffer + sorter->queue[0]->at : NULL;
}

static struct sorted_run store_run(struct sorter *sorter, const uint8_t *(*next)(struct sorter *))
{
    struct scratch *scratch = sorter->scratch;
    const uint64_t from = scratch->size;
    uint8_t *staging = heap_alloc(scratch->heap, STAGING_BYTES, 1);
    size_t staged = 0;
    for (const uint8_t *item = next(sorter); item != NULL; item = next(sorter)) {
        for (size_t at = 0, size = size_of(sorter, item); at < size; at += sizeof(uint64_t)) {
            if (staged == STAGING_BYTES)
                scratch_append(scratch, staging, staged);
            staged %= STAGING_BYTES;
            memcpy(staging + staged, item + at, sizeof(uint64_t));
            staged += sizeof(uint64_t);
        }
    }
    scratch_append(scratch, staging, staged);
    heap_free(scratch->heap, staging);
    return (struct sorted_run){.from = from, .to = scratch->size};
}

static void spill(struct sorter *sorter)
{
    sort_items(sorter);
    sorter->runs = list_make_room(sorter->scratch->heap, sorter->runs, sorter->run_count,
                                  &sorter->run_capacity, sizeof *sorter->runs);
    sorter->runs[sorter->run_count++] = store_run(sorter, next_in_memory);
    sorter->used = sorter->count = 0;
}

void *sorter_add(struct sorter *sorter, size_t size)
{
    assert(!sorter->is_reading && size % sizeof(uint64_t) == 0);
    if (sorter->used + sorter->count * sizeof(struct sort_entry) * 3 / 2 >= sorter->budget)
        spill(sorter);
    if (size > sorter->capacity - sorter->used) {
        sorter->capacity = min_size(2 * sorter->used + STAGING_BYTES, sorter->budget) + size;
        sorter->items = heap_resize(sorter->scratch->heap, sorter->items, sorter->capacity, 1);
    }
    sorter->count++;
    sorter->used += size;
    return sorter->items + sorter->used - size;
}

static void release_items(struct sorter *sorter)
{
    heap_free(sorter->scratch->heap, sorter->items);
    heap_free(sorter->scratch->heap, sorter->order);
    sorter->items = NULL;
    sorter->order = NULL;
}

static void start_reading(struct sorter *sorter)
{
    sorter->is_reading = true;
    if (sorter->run_count == 0) {
        sort_items(sorter);
        return;
    }
    spill(sorter);
    release_items(sorter);
    while (sorter->run_count > MERGED_AT_ONCE) {
        size_t merged = 0;
        for (size_t first = 0; first < sorter->run_count; first += MERGED_AT_ONCE) {
            start_merge(sorter, sorter->runs + first,
                        min_size(MERGED_AT_ONCE, sorter->run_count - first));
            sorter->runs[merged++] = store_run(sorter, next_merged);
        }
        sorter->run_count = merged;
    }
    start_merge(sorter, sorter->runs, sorter->run_count);
}

const void *sorter_next(struct sorter *sorter)
{
    if (!sorter->is_reading)
        start_reading(sorter);
    const uint8_t *item = sorter->run_count > 0 ? next_merged(sorter) : next_in_memory(sorter);
    if (item == NULL)
        release_items(sorter);
    return item;
}
