#include "stages/repair/pauses.h"

#include <stdlib.h>

enum {
    HINTS_BUDGET = 1 << 19
};

struct restart {
    uint64_t after; // the latest time before its header; at the end, the start of a silence
    struct time_span bounds; // of its pause
    uint64_t offset;
    bool is_hidden; // only hints show it
};

enum hint_kind {
    HINT_OF_SWITCH,
    HINT_OF_NAMES,
    HINT_OF_NO_ROOM, // on CPU 0
};

struct hint {
    uint64_t key; // the end of the span; for a lack of room, its start
    struct time_span span;
    uint64_t offset;
    enum hint_kind kind;
};

void pauses_init(struct pauses *pauses, struct scratch *scratch, uint64_t ticks_per_second)
{
    *pauses = (struct pauses){.heap = scratch->heap,
                              .hints = sorter_new(scratch, sizeof(struct hint), HINTS_BUDGET)};
    silences_init(&pauses->silences, scratch, ticks_per_second);
}

static struct restart *restart_at(const struct pauses *pauses, size_t index)
{
    return pauses->restarts.items[index];
}

static size_t count_restarts_before(const struct pauses *pauses, uint64_t ticks)
{
    size_t low = 0;
    for (size_t high = pauses->restarts.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (restart_at(pauses, middle)->after < ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct restart *last_restart(const struct pauses *pauses)
{
    return pauses->restarts.count > 0 ? restart_at(pauses, pauses->restarts.count - 1) : NULL;
}

static void add_restart(struct pauses *pauses, struct restart restart)
{
    *(struct restart *)list_add_new(&pauses->restarts, pauses->heap, sizeof restart) = restart;
}

static void add_hint(struct pauses *pauses, enum hint_kind kind, struct time_span span,
                     uint64_t offset)
{
    if (span.from < span.to)
        *(struct hint *)sorter_add(pauses->hints, sizeof(struct hint)) =
            (struct hint){kind == HINT_OF_NO_ROOM ? span.from : span.to, span, offset, kind};
}

// ---- In file order ----

void pauses_see_start(struct pauses *pauses, uint64_t last_ticks, uint64_t offset)
{
    const struct restart *last = last_restart(pauses);
    if (pauses->headers++ > 0 && (last == NULL || last->after < last_ticks))
        add_restart(pauses, (struct restart){last_ticks, {last_ticks, UINT64_MAX}, offset, false});
}

void pauses_see_names(struct pauses *pauses, uint64_t offset)
{
    pauses->name_lists++;
    pauses->names_offset = offset;
}

void pauses_see_time_slow(struct pauses *pauses, uint16_t cpu, uint64_t ticks)
{
    // The header is in CPU 0's ring, so only that CPU's later records are sure to follow the pause.
    struct restart *last = last_restart(pauses);
    if (last != NULL && cpu == 0 && ticks > last->bounds.from)
        last->bounds.to = min_u64(last->bounds.to, ticks);
    if (pauses->names_offset != 0 && pauses->silences.burst.to != 0)
        add_hint(pauses, HINT_OF_NAMES, (struct time_span){pauses->silences.burst.to, ticks},
                 pauses->names_offset);
    pauses->names_offset = 0;
}

void pauses_see_missing_switch(struct pauses *pauses, struct time_span switches, uint64_t offset)
{
    add_hint(pauses, HINT_OF_SWITCH, switches, offset);
    const size_t count = count_restarts_before(pauses, switches.to);
    // An earlier pause could hide the switch just as well.
    if (count == 0 || (count > 1 && switches.from < restart_at(pauses, count - 2)->bounds.to))
        return;
    struct time_span *bounds = &restart_at(pauses, count - 1)->bounds;
    const struct time_span both = {max_u64(bounds->from, switches.from),
                                   min_u64(bounds->to, switches.to)};
    if (both.from < both.to)
        *bounds = both;
}

void pauses_see_no_room(struct pauses *pauses, struct time_span span)
{
    add_hint(pauses, HINT_OF_NO_ROOM, span, 0);
}

// ---- At the end ----

static bool is_explained(const struct pauses *pauses, struct time_span span)
{
    const size_t count = count_restarts_before(pauses, span.to);
    return count > 0 && span.from < restart_at(pauses, count - 1)->bounds.to;
}

// Hints that overlap are of one pause.
static struct list find_hidden_restarts(struct pauses *pauses)
{
    struct list hidden = {0};
    struct restart *last = NULL;
    struct time_span no_room = {0, 0};
    for (const struct hint *hint = sorter_next(pauses->hints); hint != NULL;
         hint = sorter_next(pauses->hints)) {
        if (hint->kind == HINT_OF_NO_ROOM) {
            no_room = hint->span;
            continue;
        }
        const struct time_span span = {max_u64(hint->span.from, no_room.from), hint->span.to};
        if (span.from >= min_u64(span.to, no_room.to) || is_explained(pauses, hint->span) ||
            (hint->kind == HINT_OF_NAMES && pauses->name_lists <= pauses->headers))
            continue;
        if (last == NULL || hint->span.from >= last->bounds.to) {
            last = list_add_new(&hidden, pauses->heap, sizeof *last);
            *last = (struct restart){span.from, span, hint->offset, true};
        } else if (span.from < last->bounds.to) {
            last->after = last->bounds.from = max_u64(last->bounds.from, span.from);
        }
    }
    return hidden;
}

static int compare_restarts(const void *a, const void *b)
{
    const struct restart *first = *(void *const *)a;
    const struct restart *second = *(void *const *)b;
    return (first->after > second->after) - (first->after < second->after);
}

// Each silence gets a restart of its own, for pauses_lie_between().
static void add_loss(struct pauses *pauses, struct restart restart,
                     const struct silence_list *likely, struct losses *losses)
{
    const struct repair_loss loss = {.kind = LOSS_OF_PAUSE,
                                     .cpu = ALL_CPUS,
                                     .ticks = likely->spans[0].from,
                                     .until = likely->spans[likely->count - 1].to,
                                     .offset = restart.offset,
                                     .is_hidden = restart.is_hidden,
                                     .is_vague = likely->count > 1};
    losses_add_within(losses, loss, likely->spans, likely->count);
    for (size_t i = 0; i < likely->count; i++)
        add_restart(pauses, (struct restart){.after = likely->spans[i].from});
}

void pauses_find(struct pauses *pauses, uint64_t last_ticks, struct losses *losses)
{
    struct list restarts = find_hidden_restarts(pauses);
    for (size_t i = 0; i < pauses->restarts.count; i++)
        list_add(&restarts, pauses->heap, restart_at(pauses, i));
    if (restarts.count > 1)
        qsort(restarts.items, restarts.count, sizeof *restarts.items, compare_restarts);
    pauses->restarts = (struct list){0};
    for (size_t i = 0; i < restarts.count; i++) {
        const struct restart *restart = restarts.items[i];
        const struct restart *next = i + 1 < restarts.count ? restarts.items[i + 1] : NULL;
        const struct time_span bounds = {
            restart->bounds.from,
            min_u64(restart->bounds.to, next != NULL ? next->after : last_ticks)};
        // Without an upper bound, every later silence would be under suspicion.
        struct silence_list likely = silences_find_longest(
            &pauses->silences, bounds, restart->bounds.to != UINT64_MAX ? MAX_SILENCES : 1);
        if (restart->is_hidden && !likely.is_long)
            continue;
        // It was too short to be told from the time between two records.
        if (likely.count == 0 && bounds.from != 0 && bounds.from < bounds.to)
            likely.spans[likely.count++] = bounds;
        if (likely.count > 0)
            add_loss(pauses, *restart, &likely, losses);
    }
}

bool pauses_lie_between(const struct pauses *pauses, uint64_t from, uint64_t to)
{
    return count_restarts_before(pauses, from) < count_restarts_before(pauses, to);
}
