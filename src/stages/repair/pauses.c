#include "stages/repair/pauses.h"

enum {
    TIMES_BUDGET = 1 << 20
};

struct restart {
    uint64_t after; // the latest time before its header; at the end, the start of its pause
    uint64_t from;  // the bounds of its pause
    uint64_t to;
    uint64_t offset;
};

void pauses_init(struct pauses *pauses, struct scratch *scratch)
{
    *pauses = (struct pauses){.heap = scratch->heap,
                              .times = sorter_new(scratch, sizeof(uint64_t), TIMES_BUDGET)};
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

void pauses_see_start(struct pauses *pauses, uint64_t last_ticks, uint64_t offset)
{
    const size_t count = pauses->restarts.count;
    if (pauses->has_started && (count == 0 || restart_at(pauses, count - 1)->after < last_ticks))
        *(struct restart *)list_add_new(&pauses->restarts, pauses->heap, sizeof(struct restart)) =
            (struct restart){last_ticks, last_ticks, UINT64_MAX, offset};
    pauses->has_started = true;
}

// The header is in CPU 0's ring, so only that CPU's later records are sure to follow the pause.
void pauses_see_time_slow(struct pauses *pauses, uint16_t cpu, uint64_t ticks)
{
    struct restart *last = restart_at(pauses, pauses->restarts.count - 1);
    if (cpu == 0 && ticks > last->from)
        last->to = min_u64(last->to, ticks);
    const size_t count = count_restarts_before(pauses, ticks);
    if (count > 0 && ticks <= restart_at(pauses, count - 1)->to)
        *(uint64_t *)sorter_add(pauses->times, sizeof ticks) = ticks;
}

void pauses_see_missing_switch(struct pauses *pauses, uint64_t from, uint64_t to)
{
    const size_t count = count_restarts_before(pauses, to);
    // An earlier pause could hide the switch just as well.
    if (count == 0 || (count > 1 && from < restart_at(pauses, count - 2)->to))
        return;
    struct restart *restart = restart_at(pauses, count - 1);
    if (max_u64(restart->from, from) < min_u64(restart->to, to)) {
        restart->from = max_u64(restart->from, from);
        restart->to = min_u64(restart->to, to);
    }
}

void pauses_find(struct pauses *pauses, struct losses *losses)
{
    const uint64_t *ticks = sorter_next(pauses->times);
    for (size_t i = 0; i < pauses->restarts.count; i++) {
        struct restart *restart = restart_at(pauses, i);
        const uint64_t next =
            i + 1 < pauses->restarts.count ? restart_at(pauses, i + 1)->after : UINT64_MAX;
        uint64_t longest = 0;
        for (uint64_t previous = restart->from; ticks != NULL && *ticks <= next;
             ticks = sorter_next(pauses->times)) {
            if (*ticks <= previous || *ticks > restart->to)
                continue;
            if (previous != 0 && *ticks - previous > longest) {
                longest = *ticks - previous;
                restart->after = previous;
            }
            previous = *ticks;
        }
        if (longest > 0)
            losses_add(losses, (struct repair_loss){.kind = LOSS_OF_PAUSE,
                                                    .cpu = ALL_CPUS,
                                                    .ticks = restart->after,
                                                    .until = restart->after + longest,
                                                    .offset = restart->offset});
    }
}

bool pauses_lie_between(const struct pauses *pauses, uint64_t from, uint64_t to)
{
    return count_restarts_before(pauses, from) < count_restarts_before(pauses, to);
}
