#include "base/sorter.h"

#include "base/bytes.h"
#include "base/hints.h"
#include "base/list.h"

#include <assert.h>
#include <string.h>

enum {
    DIGIT_BITS = 11,
    PREFETCHED_BYTES = 512,
    FEWEST_MERGED = 16,
    LEAST_RUN_BUFFER = 8 << 10, // smaller loads would cost more than another round of merging
    MOST_RUN_BUFFER = 64 << 10,
    FIRST_CAPACITY = 64 << 10,
};

struct sort_entry {
    uint64_t key;
    size_t at; // in `items`
};

// Items in memory that are neighbours, and stay so in their order.
struct stretch {
    size_t from, to; // in `items`
};

// Where the merge of the items in memory stands.
struct merger {
    const struct sort_entry *late, *late_end;
    size_t at;       // of the next item that may have come in order
    uint64_t latest; // of the keys before it
    struct stretch unread;
};

// A sorted run in scratch space, and the part of it that has been loaded.
struct sorted_run {
    uint64_t start;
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
    size_t used, capacity;
    uint64_t spilled; // the bytes that came before those
    size_t room;      // that may still be used before make_room() must look again
    size_t newest;    // in `items`; its key has not been looked at
    uint64_t latest;  // of the keys that have
    // Most items of a trace come in order. Only the late ones are sorted, to be merged with those.
    struct sort_entry *entries; // and as many spare ones
    size_t late_count, entry_capacity;
    struct merger merger;
    struct sorted_run *runs;
    size_t run_count, run_capacity;
    struct sorted_run **queue; // a binary heap, whose top has the next item
    size_t queued;
    struct sorted_run *top; // that gave the last item, or NULL
    uint64_t rival_key;     // the least of the other runs'
    bool is_reading;
    bool is_read_again;
    struct merger first_merger;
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
    return sorter->item_size != 0 ? sorter->item_size : ((const struct sorter_header *)item)->size;
}

// ---- In memory ----

static void sort_by_digit(const struct sort_entry *from, struct sort_entry *to, size_t count,
                          uint64_t least, unsigned shift)
{
    uint32_t places[1 << DIGIT_BITS] = {0};
    const size_t mask = COUNT_OF(places) - 1;
    for (size_t i = 0; i < count; i++)
        places[(from[i].key - least) >> shift & mask]++;
    for (uint32_t digit = 0, before = 0; digit <= mask; digit++) {
        before += places[digit];
        places[digit] = before - places[digit];
    }
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].key - least) >> shift & mask]++] = from[i];
}

// Returns `entries` or `spare`, whichever holds the result.
static const struct sort_entry *radix_sort(struct sort_entry *entries, struct sort_entry *spare,
                                           size_t count)
{
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = min_u64(least, entries[i].key);
        most = max_u64(most, entries[i].key);
    }
    for (unsigned shift = 0; shift < 64 && (most - least) >> shift != 0; shift += DIGIT_BITS) {
        struct sort_entry *sorted = spare;
        sort_by_digit(entries, sorted, count, least, shift);
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static NEVER_INLINE void note_late(struct sorter *sorter, uint64_t key)
{
    sorter->entries = list_make_room(sorter->scratch->heap, sorter->entries, sorter->late_count,
                                     &sorter->entry_capacity, 2 * sizeof *sorter->entries);
    sorter->entries[sorter->late_count++] = (struct sort_entry){key, sorter->newest};
    sorter->room = (size_t)subtract_saturating(sorter->room, 2 * sizeof *sorter->entries);
}

static ALWAYS_INLINE void see_newest(struct sorter *sorter)
{
    if (sorter->used == 0)
        return;
    const uint64_t key = word_at(sorter->items + sorter->newest);
    if (key < sorter->latest)
        note_late(sorter, key);
    else
        sorter->latest = key;
}

static void sort_items(struct sorter *sorter)
{
    sorter->merger = (struct merger){0};
    if (sorter->late_count == 0)
        return;
    sorter->merger.late =
        radix_sort(sorter->entries, sorter->entries + sorter->late_count, sorter->late_count);
    sorter->merger.late_end = sorter->merger.late + sorter->late_count;
}

// The last timely item is later than every late one. In a tie, the timely one came first. After
// the last, the stretch is empty.
static ALWAYS_INLINE struct stretch next_stretch(const struct sorter *sorter, struct merger *merger)
{
    const uint8_t *items = sorter->items;
    size_t at = merger->at;
    while (at < sorter->used && word_at(items + at) < merger->latest)
        at += size_of(sorter, items + at);
    const size_t from = at;
    const bool has_late = merger->late != merger->late_end;
    const uint64_t most = has_late ? merger->late->key : UINT64_MAX;
    uint64_t latest = merger->latest;
    for (; at < sorter->used && word_at(items + at) >= latest && word_at(items + at) <= most;
         at += size_of(sorter, items + at))
        latest = word_at(items + at);
    merger->at = at;
    merger->latest = latest;
    if (at > from || !has_late)
        return (struct stretch){from, at};
    const size_t late_at = merger->late++->at;
    return (struct stretch){late_at, late_at + size_of(sorter, items + late_at)};
}

static const uint8_t *next_in_memory(struct sorter *sorter)
{
    struct stretch *unread = &sorter->merger.unread;
    if (unread->from == unread->to)
        *unread = next_stretch(sorter, &sorter->merger);
    if (unread->from == unread->to)
        return NULL;
    const uint8_t *item = sorter->items + unread->from;
    unread->from += size_of(sorter, item);
    return item;
}

// ---- In scratch space ----

// Makes `size` bytes of the run ready at `at`. Returns false if the run has ended.
static NEVER_INLINE bool refill(const struct sorter *sorter, struct sorted_run *run, size_t size)
{
    const size_t left = run->filled - run->at;
    if (run->from == run->to)
        return false;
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

static inline bool load(const struct sorter *sorter, struct sorted_run *run, size_t size)
{
    return run->filled - run->at >= size || refill(sorter, run, size);
}

static ALWAYS_INLINE bool load_item(const struct sorter *sorter, struct sorted_run *run)
{
    const bool is_there = sorter->item_size != 0
                              ? load(sorter, run, sorter->item_size)
                              : load(sorter, run, sizeof(struct sorter_header)) &&
                                    load(sorter, run, size_of(sorter, run->buffer + run->at));
    if (is_there)
        run->key = word_at(run->buffer + run->at);
    else
        heap_free(sorter->scratch->heap, run->buffer);
    return is_there;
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

static inline const uint8_t *take_item(const struct sorter *sorter, struct sorted_run *run)
{
    const uint8_t *item = run->buffer + run->at;
    run->at += size_of(sorter, item);
    return item;
}

static void start_merge(struct sorter *sorter, struct sorted_run *runs, size_t count)
{
    const size_t share = sorter->budget / count / LEAST_RUN_BUFFER * LEAST_RUN_BUFFER;
    for (sorter->queued = 0; sorter->queued < count; sorter->queued++) {
        struct sorted_run *run = sorter->queue[sorter->queued] = &runs[sorter->queued];
        run->capacity = share > 0 ? min_size(share, MOST_RUN_BUFFER) : LEAST_RUN_BUFFER;
        run->buffer = heap_alloc(sorter->scratch->heap, run->capacity, 1);
        load_item(sorter, run);
    }
    for (size_t place = count / 2; place-- > 0;)
        sift_down(sorter, place);
    sorter->top = NULL;
}

static const uint8_t *next_merged(struct sorter *sorter)
{
    if (sorter->top != NULL) {
        if (!load_item(sorter, sorter->top))
            sorter->queue[0] = sorter->queue[--sorter->queued];
        sift_down(sorter, 0);
    }
    sorter->top = sorter->queued > 0 ? sorter->queue[0] : NULL;
    sorter->rival_key = UINT64_MAX;
    for (size_t child = 1; child <= 2 && child < sorter->queued; child++)
        sorter->rival_key = min_u64(sorter->rival_key, sorter->queue[child]->key);
    return sorter->top != NULL ? take_item(sorter, sorter->top) : NULL;
}

static struct sorted_run store_merged(struct sorter *sorter)
{
    struct scratch *scratch = sorter->scratch;
    const uint64_t from = scratch->size;
    for (const uint8_t *item = next_merged(sorter); item != NULL; item = next_merged(sorter))
        scratch_append_short(scratch, item, size_of(sorter, item));
    return (struct sorted_run){.start = from, .from = from, .to = scratch->size};
}

static struct sorted_run store_items(struct sorter *sorter)
{
    struct scratch *scratch = sorter->scratch;
    const uint64_t from = scratch->size;
    struct merger merger = sorter->merger;
    for (struct stretch next = next_stretch(sorter, &merger); next.from < next.to;
         next = next_stretch(sorter, &merger))
        scratch_append_short(scratch, sorter->items + next.from, next.to - next.from);
    return (struct sorted_run){.start = from, .from = from, .to = scratch->size};
}

static NEVER_INLINE void spill(struct sorter *sorter)
{
    sort_items(sorter);
    sorter->runs = list_make_room(sorter->scratch->heap, sorter->runs, sorter->run_count,
                                  &sorter->run_capacity, sizeof *sorter->runs);
    sorter->runs[sorter->run_count++] = store_items(sorter);
    sorter->spilled += sorter->used;
    sorter->used = sorter->late_count = 0;
    sorter->latest = 0;
}

static size_t spent(const struct sorter *sorter)
{
    return sorter->used + sorter->late_count * 2 * sizeof *sorter->entries;
}

static NEVER_INLINE void make_room(struct sorter *sorter, size_t size)
{
    if (spent(sorter) + size > sorter->budget && sorter->used > 0)
        spill(sorter);
    if (size > sorter->capacity - sorter->used) {
        sorter->capacity = min_size(2 * sorter->used + FIRST_CAPACITY, sorter->budget) + size;
        sorter->items = heap_resize(sorter->scratch->heap, sorter->items, sorter->capacity, 1);
    }
    const size_t unspent = (size_t)subtract_saturating(sorter->budget, spent(sorter));
    sorter->room = (size_t)max_u64(min_size(unspent, sorter->capacity - sorter->used), size);
}

static ALWAYS_INLINE void *take_room(struct sorter *sorter, size_t size)
{
    sorter->room -= size;
    sorter->newest = sorter->used;
    sorter->used += size;
    PREFETCH(sorter->items + min_size(sorter->used + PREFETCHED_BYTES, sorter->capacity));
    return sorter->items + sorter->newest;
}

static NEVER_INLINE void *add_slow(struct sorter *sorter, size_t size)
{
    see_newest(sorter);
    if (size > sorter->room)
        make_room(sorter, size);
    return take_room(sorter, size);
}

void *sorter_add(struct sorter *sorter, size_t size)
{
    assert(!sorter->is_reading && size % sizeof(uint64_t) == 0);
    if (size > sorter->room || word_at(sorter->items + sorter->newest) < sorter->latest)
        return add_slow(sorter, size);
    sorter->latest = word_at(sorter->items + sorter->newest);
    return take_room(sorter, size);
}

uint64_t sorter_ticket(const struct sorter *sorter)
{
    return sorter->spilled + sorter->used;
}

void *sorter_find(struct sorter *sorter, uint64_t ticket)
{
    return ticket >= sorter->spilled ? sorter->items + (ticket - sorter->spilled) : NULL;
}

static void release_items(struct sorter *sorter)
{
    heap_free(sorter->scratch->heap, sorter->items);
    heap_free(sorter->scratch->heap, sorter->entries);
    sorter->items = NULL;
    sorter->entries = NULL;
}

// Merges neighbours in one round, and stops as soon as the runs are few enough.
static void merge_some_runs(struct sorter *sorter, size_t at_once)
{
    size_t left = 0;
    for (size_t first = 0, count = 0; first < sorter->run_count; first += count) {
        const size_t waiting = sorter->run_count - first;
        const size_t excess = (size_t)subtract_saturating(left + waiting, at_once);
        count = min_size(min_size(at_once, waiting), excess + 1);
        if (count > 1)
            start_merge(sorter, sorter->runs + first, count);
        sorter->runs[left++] = count > 1 ? store_merged(sorter) : sorter->runs[first];
    }
    sorter->run_count = left;
}

static NEVER_INLINE void start_reading(struct sorter *sorter)
{
    sorter->is_reading = true;
    see_newest(sorter);
    if (sorter->run_count == 0) {
        sort_items(sorter);
        sorter->first_merger = sorter->merger;
        return;
    }
    spill(sorter);
    release_items(sorter);
    const size_t at_once = (size_t)max_u64(sorter->budget / LEAST_RUN_BUFFER, FEWEST_MERGED);
    sorter->queue = heap_alloc(sorter->scratch->heap, at_once, sizeof(struct sorted_run *));
    while (sorter->run_count > at_once)
        merge_some_runs(sorter, at_once);
    start_merge(sorter, sorter->runs, sorter->run_count);
}

static NEVER_INLINE const void *next_slow(struct sorter *sorter)
{
    if (!sorter->is_reading)
        start_reading(sorter);
    const uint8_t *item = sorter->run_count > 0 ? next_merged(sorter) : next_in_memory(sorter);
    if (item == NULL && !sorter->is_read_again)
        release_items(sorter);
    return item;
}

void sorter_rewind(struct sorter *sorter)
{
    assert(sorter->is_read_again || !sorter->is_reading);
    sorter->is_read_again = true;
    if (!sorter->is_reading)
        return;
    sorter->merger = sorter->first_merger;
    for (size_t i = 0; i < sorter->run_count; i++) {
        const struct sorted_run run = sorter->runs[i];
        sorter->runs[i] = (struct sorted_run){.start = run.start, .from = run.start, .to = run.to};
    }
    if (sorter->run_count > 0)
        start_merge(sorter, sorter->runs, sorter->run_count);
}

// Runs of a trace seldom overlap, so the next item is usually loaded, and after the last.
const void *sorter_next(struct sorter *sorter)
{
    struct sorted_run *top = sorter->top;
    const size_t left = top != NULL ? top->filled - top->at : 0;
    if (left >= sizeof(struct sorter_header) && left >= size_of(sorter, top->buffer + top->at) &&
        word_at(top->buffer + top->at) < sorter->rival_key)
        return take_item(sorter, top);
    return next_slow(sorter);
}

const void *sorter_next_many(struct sorter *sorter, size_t *count)
{
    const uint8_t *first = sorter_next(sorter);
    const size_t size = sorter->item_size;
    struct sorted_run *top = sorter->top;
    struct stretch *unread = &sorter->merger.unread;
    size_t more = 0;
    if (top != NULL) {
        const size_t loaded = (top->filled - top->at) / size;
        if (loaded > 0 && word_at(first + loaded * size) < sorter->rival_key)
            more = loaded;
        while (more < loaded && word_at(first + (more + 1) * size) < sorter->rival_key)
            more++;
        top->at += more * size;
    } else if (sorter->run_count == 0) {
        more = (unread->to - unread->from) / size;
        unread->from = unread->to;
    }
    *count = 1 + more;
    return first;
}
