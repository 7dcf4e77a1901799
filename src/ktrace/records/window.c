#include "ktrace/records/window.h"

#include "base/bytes.h"
#include "ktrace/records/fields.h"

#include <assert.h>

void ktrace_window_init(struct ktrace_window *window, struct heap *heap, ktrace_take_fn *take,
                        void *context)
{
    *window = (struct ktrace_window){.take = take, .context = context, .heap = heap};
    window->events = heap_alloc(heap, KTRACE_WINDOW_SIZE, sizeof(struct ktrace_event));
    window->slots = heap_alloc(heap, KTRACE_WINDOW_SIZE + 1, sizeof(struct ktrace_payload_slot *));
}

static size_t left_in_batch(uint64_t position)
{
    return KTRACE_BATCH_SIZE - (size_t)(position % KTRACE_BATCH_SIZE);
}

static void take_batch(struct ktrace_window *window)
{
    const struct ktrace_event *batch = ktrace_window_at(window, window->taken);
    const size_t count =
        (size_t)min_u64(left_in_batch(window->taken), window->added - window->taken);
    window->take(window->context, batch, count);
    window->taken += count;
}

struct ktrace_event *ktrace_window_room(struct ktrace_window *window, size_t *count)
{
    *count = left_in_batch(window->added);
    if (window->added + *count - window->taken > KTRACE_WINDOW_SIZE)
        take_batch(window);
    return ktrace_window_at(window, window->added);
}

struct ktrace_event *ktrace_window_insert(struct ktrace_window *window, uint64_t position)
{
    size_t room = 0;
    struct ktrace_event *place = ktrace_window_room(window, &room);
    for (uint64_t from = window->added++; from > position; from--) {
        struct ktrace_event *earlier = ktrace_window_at(window, from - 1);
        *place = *earlier;
        place = earlier;
    }
    window->audited += position < window->audited;
    *place = (struct ktrace_event){0};
    return place;
}

// A tiny record can read the clock long after it has its place, but does so before its CPU logs
// again. So a CPU's last one does not show that the records lost after it are any later.
static uint64_t start_of_loss(const struct ktrace_window *window, uint64_t position)
{
    bool logs_again[KTRACE_MAX_CPUS] = {0};
    uint64_t ticks = 0;
    while (position > window->taken) {
        const struct ktrace_event *event = ktrace_window_at(window, --position);
        if (event->ticks == 0)
            continue;
        ticks = ticks != 0 ? min_u64(ticks, event->ticks) : event->ticks;
        if (ktrace_describe(event->kind)->shape != KTRACE_SHAPE_TINY ||
            logs_again[ktrace_id_cpu(event)])
            break;
        logs_again[ktrace_id_cpu(event)] = true;
    }
    return ticks;
}

uint64_t ktrace_window_gap_time(const struct ktrace_window *window, uint64_t position,
                                enum ktrace_gap gap)
{
    if (gap == KTRACE_GAP_SLOT || gap == KTRACE_GAP_HOLE)
        return start_of_loss(window, position);
    uint64_t ticks = 0;
    while (position > window->taken && (ticks == 0 || gap >= KTRACE_GAP_CUT))
        ticks = max_u64(ticks, ktrace_window_at(window, --position)->ticks);
    return ticks;
}

static bool follows_gap(const struct ktrace_window *window, uint64_t position)
{
    while (position > window->taken &&
           ktrace_window_at(window, position - 1)->kind == KTRACE_UNUSABLE)
        position--;
    return position > window->taken && ktrace_window_at(window, position - 1)->kind == KTRACE_GAP;
}

struct ktrace_event *ktrace_window_insert_gap(struct ktrace_window *window, uint64_t position,
                                              enum ktrace_gap gap, uint64_t offset, uint64_t value)
{
    // Making room can take the oldest batch.
    size_t room = 0;
    ktrace_window_room(window, &room);
    position = max_u64(position, window->taken);
    if (gap == KTRACE_GAP_SLOT && follows_gap(window, position))
        gap = KTRACE_GAP_HOLE;
    struct ktrace_event *event = ktrace_window_insert(window, position);
    *event = (struct ktrace_event){
        .kind = KTRACE_GAP,
        .offset = offset,
        .ticks = ktrace_window_gap_time(window, position, gap),
        .a = gap,
        .c = (uint32_t)value,
        .d = (uint32_t)(value >> 32),
    };
    window->gaps++;
    return event;
}

void ktrace_window_discard(struct ktrace_window *window, uint64_t position, enum drop_reason reason)
{
    struct ktrace_event *event = ktrace_window_at(window, position);
    *event = (struct ktrace_event){
        .kind = KTRACE_UNUSABLE, .tag = event->tag, .offset = event->offset, .a = reason};
}

// A gap's offset can be far lower than its neighbours', so it does not count.
static uint64_t oldest_offset(const struct ktrace_window *window)
{
    uint64_t position = window->taken;
    while (ktrace_window_at(window, position)->kind == KTRACE_GAP)
        position++;
    return ktrace_window_at(window, position)->offset;
}

union ktrace_payload *ktrace_window_attach(struct ktrace_window *window, struct ktrace_event *event)
{
    struct ktrace_payload_slot **slots = window->slots;
    struct ktrace_payload_slot *newest = slots[window->newest_slot];
    if (newest == NULL || slots[newest->next]->offset >= oldest_offset(window)) {
        assert(window->slot_count < KTRACE_WINDOW_SIZE);
        struct ktrace_payload_slot *added = heap_alloc(window->heap, 1, sizeof *added);
        slots[++window->slot_count] = added;
        newest = newest != NULL ? newest : added;
        added->next = newest->next;
        newest->next = window->slot_count;
    }
    event->payload_slot = window->newest_slot = newest->next;
    slots[event->payload_slot]->offset = event->offset;
    return &slots[event->payload_slot]->payload;
}

void ktrace_window_drain(struct ktrace_window *window)
{
    while (window->taken < window->added)
        take_batch(window);
}
