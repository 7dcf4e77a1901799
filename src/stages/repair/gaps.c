#include "stages/repair/gaps.h"

#include <stdlib.h>

enum {
    // In the shortest silence, of 0.1 ms.
    PROVIDER_POLL = 100,

    MOST_OVERFLOWS = 256,
    FAR_LONGER = 4, // times
};

void gaps_init(struct gaps *gaps, struct scratch *scratch, uint64_t ticks_per_second,
               struct losses *losses)
{
    *gaps = (struct gaps){.losses = losses};
    silences_init(&gaps->silences, scratch, ticks_per_second);
}

static void add(const struct gaps *gaps, struct gap_clues *list, struct gap_clue item)
{
    list->items =
        list_make_room(gaps->losses->heap, list->items, list->count, &list->capacity, sizeof item);
    list->items[list->count++] = item;
}

// How many of a list in time order have an `after` before `ticks`.
static size_t count_before(const struct gap_clues *list, uint64_t ticks)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (list->items[middle].after < ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Whether the span meets one of a list in time order, whose bounds also end in that order.
static bool meets(const struct gap_clues *list, struct time_span span)
{
    const size_t count = count_before(list, add_saturating(span.to, 1));
    return count > 0 && list->items[count - 1].bounds.to > span.from;
}

// ---- In file order ----

void gaps_see_start(struct gaps *gaps, uint64_t last_ticks, uint64_t offset, bool is_in_order)
{
    const struct gap_clues *starts = &gaps->starts;
    gaps->headers++;
    if (starts->count < 2 || starts->items[starts->count - 1].after < last_ticks)
        add(gaps, &gaps->starts,
            (struct gap_clue){{last_ticks, UINT64_MAX}, offset, last_ticks, 0, is_in_order});
    gaps->awaits_bound = true;
}

void gaps_see_names(struct gaps *gaps, uint64_t offset)
{
    gaps->name_lists++;
    gaps->names_offset = offset;
}

void gaps_see_time_slow(struct gaps *gaps, uint16_t cpu, uint64_t ticks)
{
    // The header is in CPU 0's ring, so only that CPU's later records are sure to follow the pause.
    struct gap_clue *start =
        gaps->awaits_bound ? &gaps->starts.items[gaps->starts.count - 1] : NULL;
    if (start != NULL && (cpu == 0 || start->is_in_order) && ticks > start->bounds.from) {
        start->bounds.to = min_u64(start->bounds.to, ticks);
        gaps->awaits_bound = false;
    }
    // A list that heads its ring follows the records of another, which bound nothing.
    const uint64_t before = gaps->silences.burst.to;
    if (gaps->names_offset != 0 && gaps->name_lists > 1)
        add(gaps, &gaps->signs,
            (struct gap_clue){
                {before < ticks ? before : 0, ticks}, gaps->names_offset, 0, SOME_CPU, false});
    gaps->names_offset = 0;
}

void gaps_see_broken_chain(struct gaps *gaps, uint16_t cpu, struct time_span switches,
                           uint64_t offset)
{
    switches.to = max_u64(switches.from, switches.to);
    add(gaps, &gaps->signs, (struct gap_clue){switches, offset, 0, cpu, false});
}

// ---- At the end ----

static int compare_clues(const void *left, const void *right)
{
    const struct gap_clue *a = left;
    const struct gap_clue *b = right;
    if (a->bounds.from != b->bounds.from)
        return a->bounds.from < b->bounds.from ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort(struct gap_clues *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_clues);
}

// A chain that is broken around just one start is broken by its pause. Returns whether one shows
// that records from before the first header are there.
static bool narrow_starts(struct gaps *gaps, uint64_t last_ticks)
{
    struct gap_clues *starts = &gaps->starts;
    bool has_leftovers = starts->count > 0 && starts->items[0].after != 0;
    const bool may_have_leftovers = starts->count > 0 && starts->items[0].bounds.to != UINT64_MAX &&
                                    !gaps->losses->has_kind[LOSS_OF_RECORD] &&
                                    !gaps->has_overflow && !gaps->losses->may_hide_header;
    for (size_t i = 0; i < starts->count; i++) {
        uint64_t *to = &starts->items[i].bounds.to;
        *to = min_u64(*to, i + 1 < starts->count ? starts->items[i + 1].after : last_ticks);
    }
    for (size_t i = 0; i < gaps->signs.count; i++) {
        const struct gap_clue *sign = &gaps->signs.items[i];
        const size_t count = count_before(starts, sign->bounds.to);
        if (sign->cpu == SOME_CPU || count == 0 ||
            (count == 1 && !has_leftovers && !may_have_leftovers) ||
            (count > 1 && sign->bounds.from < starts->items[count - 2].bounds.to &&
             (count > 2 || has_leftovers)))
            continue;
        struct time_span *bounds = &starts->items[count - 1].bounds;
        const struct time_span both = {max_u64(bounds->from, sign->bounds.from),
                                       min_u64(bounds->to, sign->bounds.to)};
        if (both.from >= both.to || span_length(both) <= SHORTEST_PAUSE * gaps->silences.shortest)
            continue;
        *bounds = both;
        has_leftovers |= count == 1;
    }
    return has_leftovers;
}

// Takes the silences within the bounds, from `*silence` on, and returns the longest. That is the
// pause, or any that it is not far longer than. Without switches, no run can cross those.
static struct time_span add_pause(struct gaps *gaps, const struct gap_clue *start,
                                  struct time_span *silence)
{
    const uint64_t shortest = gaps->silences.shortest;
    const struct time_span bounds = start->bounds;
    struct losses *losses = gaps->losses;
    const size_t first = losses->count;
    struct repair_loss loss = {.kind = LOSS_OF_PAUSE, .cpu = ALL_CPUS, .offset = start->offset};
    struct time_span longest = {bounds.from, bounds.from};
    for (; silence->to <= bounds.to && silence->to != UINT64_MAX;
         *silence = silences_next(&gaps->silences)) {
        loss.span = *silence;
        if (silence->from >= bounds.from && span_length(*silence) > span_length(longest))
            longest = *silence;
        if (silence->from >= bounds.from && gaps->has_switches &&
            span_length(*silence) >
                max_u64(SHORTEST_PAUSE * shortest, span_length(longest) / FAR_LONGER))
            losses_add(losses, loss);
    }
    size_t kept = first;
    for (size_t i = first; i < losses->count; i++) {
        if (span_length(losses->all[i].span) > span_length(longest) / FAR_LONGER)
            losses->all[kept++] = losses->all[i];
    }
    losses->count = kept;
    for (size_t i = first; i < kept; i++) {
        losses->all[i].is_inferred = kept > first + 1;
        losses->all[i].is_repeat = i > first;
    }
    // It may have been too short to be told from the time between two records.
    loss.span =
        span_length(longest) > 0
            ? longest
            : (struct time_span){bounds.from, bounds.from + min_u64(span_length(bounds), shortest)};
    if (kept == first && span_length(loss.span) > 0)
        losses_add(losses, loss);
    return loss.span;
}

static uint64_t place_starts(struct gaps *gaps, struct time_span written)
{
    const bool has_leftovers = narrow_starts(gaps, written.to);
    uint64_t start_ticks = written.from;
    if (!has_leftovers && gaps->starts.count > 0)
        gaps->starts.items[0].bounds.to = 0;
    if (!has_leftovers && gaps->starts.count < 2)
        return start_ticks;
    silences_rewind(&gaps->silences);
    struct time_span silence = silences_next(&gaps->silences);
    for (size_t i = has_leftovers ? 0 : 1; i < gaps->starts.count; i++) {
        const struct gap_clue *start = &gaps->starts.items[i];
        if (start->bounds.to <= max_u64(start->bounds.from, written.from))
            continue;
        const struct time_span longest = add_pause(gaps, start, &silence);
        start_ticks = i == 0 ? max_u64(longest.to, written.from) : start_ticks;
    }
    return start_ticks;
}

static int compare_lengths(const void *left, const void *right)
{
    const struct time_span *a = left;
    const struct time_span *b = right;
    if (span_length(*a) != span_length(*b))
        return span_length(*a) > span_length(*b) ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

// The silences that are far longer than all the others are where the provider had no room.
static void place_overflow(struct gaps *gaps)
{
    struct time_span longest[2 * MOST_OVERFLOWS] = {{0, 0}};
    size_t count = 0;
    silences_rewind(&gaps->silences);
    for (struct time_span silence; (silence = silences_next(&gaps->silences)).to != UINT64_MAX;) {
        longest[count++] = silence;
        if (count == COUNT_OF(longest)) {
            qsort(longest, count, sizeof *longest, compare_lengths);
            count = MOST_OVERFLOWS;
        }
    }
    qsort(longest, count, sizeof *longest, compare_lengths);
    size_t lost = 0;
    for (size_t i = 0; i < min_size(count, MOST_OVERFLOWS); i++) {
        const uint64_t next = i + 1 < count ? span_length(longest[i + 1]) : 0;
        if (span_length(longest[i]) > PROVIDER_POLL * gaps->silences.shortest &&
            span_length(longest[i]) / FAR_LONGER >= next)
            lost = i + 1;
    }
    for (size_t i = 0; i < lost; i++)
        losses_add(gaps->losses,
                   (struct repair_loss){longest[i], gaps->overflow_offset, LOSS_OF_PROVIDER,
                                        ALL_CPUS, .is_inferred = true});
}

// The times in which CPU 0 would have refused a header.
static struct gap_clues find_refusals(const struct gaps *gaps)
{
    struct gap_clues refusals = {.count = 0};
    const struct losses *losses = gaps->losses;
    for (size_t i = 0; i < losses->count; i++) {
        const struct repair_loss *loss = &losses->all[i];
        if (loss_may_hide_header(loss))
            add(gaps, &refusals,
                (struct gap_clue){
                    .bounds = {loss->span.from, max_u64(loss->span.to, loss->span.from + 1)},
                    .after = loss->span.from});
    }
    return refusals;
}

// The signs are in time order.
static void place_hidden_pauses(struct gaps *gaps, const struct gap_clues *signs,
                                const struct gap_clues *refusals)
{
    silences_rewind(&gaps->silences);
    struct time_span silence = silences_next(&gaps->silences);
    for (size_t i = 0; i < signs->count; i++) {
        const struct gap_clue *sign = &signs->items[i];
        bool is_repeat = false;
        for (; silence.to <= sign->bounds.to && silence.to != UINT64_MAX;
             silence = silences_next(&gaps->silences)) {
            if (silence.from < sign->bounds.from || !meets(refusals, silence) ||
                span_length(silence) <= SHORTEST_PAUSE * gaps->silences.shortest)
                continue;
            losses_add(gaps->losses,
                       (struct repair_loss){silence, sign->offset, LOSS_OF_HIDDEN_PAUSE, ALL_CPUS,
                                            .is_inferred = true, .is_repeat = is_repeat});
            is_repeat = true;
        }
    }
}

static bool is_explained(const struct gaps *gaps, const struct gap_clue *sign, uint64_t start_ticks)
{
    if (sign->cpu == SOME_CPU)
        return gaps->name_lists <= gaps->headers;
    const struct repair_loss *next = losses_next_of_all(gaps->losses, sign->bounds.from);
    return sign->bounds.from < start_ticks || (next != NULL && next->span.to <= sign->bounds.to);
}

// A broken chain that no loss of all CPUs explains leaves its own CPU unknown.
static void explain_signs(struct gaps *gaps, uint64_t start_ticks, struct diagnostics *diagnostics)
{
    struct gap_clues *signs = &gaps->signs;
    size_t kept = 0;
    for (size_t i = 0; i < signs->count; i++) {
        if (!is_explained(gaps, &signs->items[i], start_ticks))
            signs->items[kept++] = signs->items[i];
    }
    signs->count = kept;
    sort(signs);
    if (kept > 0 && gaps->losses->may_hide_header) {
        const struct gap_clues refusals = find_refusals(gaps);
        place_hidden_pauses(gaps, signs, &refusals);
        losses_settle(gaps->losses, start_ticks);
    }
    struct losses of_chains = {.heap = gaps->losses->heap};
    for (size_t i = 0; i < kept; i++) {
        const struct gap_clue *sign = &signs->items[i];
        const enum loss_kind kind = is_explained(gaps, sign, start_ticks) ? LOSS_OF_CHAIN
                                    : gaps->has_overflow                  ? LOSS_OF_PROVIDER
                                                                          : LOSS_OF_DAMAGE;
        if (sign->cpu == SOME_CPU)
            continue;
        losses_add(&of_chains, (struct repair_loss){sign->bounds,
                                                    kind == LOSS_OF_PROVIDER ? gaps->overflow_offset
                                                                             : sign->offset,
                                                    kind, .cpu = sign->cpu});
        if (kind == LOSS_OF_DAMAGE)
            diagnostics_add_at(diagnostics, DIAG_MISSING_RECORDS, sign->offset,
                               "records of CPU %u are missing before a switch, which does not "
                               "follow from the last",
                               (unsigned)sign->cpu);
    }
    for (size_t i = 0; i < of_chains.count; i++)
        losses_add(gaps->losses, of_chains.all[i]);
}

uint64_t gaps_find(struct gaps *gaps, struct time_span written, struct diagnostics *diagnostics)
{
    const uint64_t start_ticks = place_starts(gaps, written);
    if (gaps->has_overflow)
        place_overflow(gaps);
    losses_settle(gaps->losses, start_ticks);
    explain_signs(gaps, start_ticks, diagnostics);
    return start_ticks;
}
