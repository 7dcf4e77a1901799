#include "stages/repair/pauses.h"

enum {
    HINTS_BUDGET = 1 << 19
};

struct restart {
    uint64_t after;          // the latest time before its header
    struct time_span bounds; // of its pause
    uint64_t offset;
};

struct hint {
    uint64_t to;
    uint64_t from;
    uint64_t offset;
    uint64_t is_names; // or else a missing switch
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

static void add_hint(struct pauses *pauses, struct hint hint)
{
    if (hint.from < hint.to)
        *(struct hint *)sorter_add(pauses->hints, sizeof hint) = hint;
}

// ---- In file order ----

void pauses_see_start(struct pauses *pauses, uint64_t last_ticks, uint64_t offset)
{
    const struct restart *last = last_restart(pauses);
    if (pauses->headers++ > 0 && (last == NULL || last->after < last_ticks))
        *(struct restart *)list_add_new(&pauses->restarts, pauses->heap, sizeof *last) =
            (struct restart){last_ticks, {last_ticks, UINT64_MAX}, offset};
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
        add_hint(pauses,
                 (struct hint){ticks, pauses->silences.burst.to, pauses->names_offset, true});
    pauses->names_offset = 0;
}

void pauses_see_missing_switch(struct pauses *pauses, struct time_span switches, uint64_t offset)
{
    add_hint(pauses, (struct hint){switches.to, switches.from, offset, false});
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

// ---- At the end ----

static void add_loss(struct pauses *pauses, const struct silence_list *likely, uint64_t offset,
                     bool is_hidden, struct losses *losses)
{
    if (likely->count == 0)
        return;
    const struct repair_loss loss = {.kind = LOSS_OF_PAUSE,
                                     .cpu = ALL_CPUS,
                                     .ticks = likely->spans[0].from,
                                     .until = likely->spans[likely->count - 1].to,
                                     .offset = offset,
                                     .is_hidden = is_hidden,
                                     .is_vague = likely->count > 1};
    losses_add_within(losses, loss, likely->spans, likely->count);
    for (size_t i = 0; i < likely->count; i++) {
        pauses->starts = list_make_room(pauses->heap, pauses->starts, pauses->start_count,
                                        &pauses->start_capacity, sizeof *pauses->starts);
        pauses->starts[pauses->start_count++] = likely->spans[i].from;
    }
}

static void place_restart(struct pauses *pauses, size_t index, uint64_t last_ticks,
                          struct losses *losses)
{
    const struct restart *restart = restart_at(pauses, index);
    const uint64_t next =
        index + 1 < pauses->restarts.count ? restart_at(pauses, index + 1)->after : last_ticks;
    const struct time_span bounds = {restart->bounds.from, min_u64(restart->bounds.to, next)};
    // Without an upper bound, every later silence is under suspicion. That pays only where runs
    // could cross the pause.
    struct silence_list likely = silences_find(
        &pauses->silences, bounds,
        restart->bounds.to != UINT64_MAX || pauses->has_switches ? SEARCH_RIVALS : SEARCH_LONGEST);
    // It was too short to be told from the time between two records.
    if (likely.count == 0 && bounds.from != 0 && bounds.from < bounds.to)
        likely.spans[likely.count++] = (struct time_span){
            bounds.from, bounds.from + min_u64(bounds.to - bounds.from, pauses->silences.shortest)};
    add_loss(pauses, &likely, restart->offset, false, losses);
}

// The next hint that no header explains, or NULL.
static const struct hint *next_hint(struct pauses *pauses)
{
    const struct hint *hint = sorter_next(pauses->hints);
    for (; hint != NULL; hint = sorter_next(pauses->hints)) {
        const size_t count = count_restarts_before(pauses, hint->to);
        if ((count == 0 || hint->from >= restart_at(pauses, count - 1)->bounds.to) &&
            (!hint->is_names || pauses->name_lists > pauses->headers))
            break;
    }
    return hint;
}

void pauses_find(struct pauses *pauses, uint64_t last_ticks, struct losses *losses)
{
    size_t placed = 0;
    for (const struct hint *hint = next_hint(pauses); hint != NULL;) {
        const uint64_t offset = hint->offset;
        struct time_span bounds = {hint->from, hint->to};
        // Hints that overlap are of one pause.
        for (; hint != NULL && hint->from < bounds.to; hint = next_hint(pauses))
            bounds.from = max_u64(bounds.from, hint->from);
        for (; placed < count_restarts_before(pauses, bounds.to); placed++)
            place_restart(pauses, placed, last_ticks, losses);
        const struct silence_list likely = silences_find(&pauses->silences, bounds, SEARCH_HIDDEN);
        add_loss(pauses, &likely, offset, true, losses);
    }
    for (; placed < pauses->restarts.count; placed++)
        place_restart(pauses, placed, last_ticks, losses);
}

bool pauses_lie_between(const struct pauses *pauses, uint64_t from, uint64_t to)
{
    size_t low = 0;
    for (size_t high = pauses->start_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (pauses->starts[middle] < from)
            low = middle + 1;
        else
            high = middle;
    }
    return low < pauses->start_count && pauses->starts[low] < to;
}
