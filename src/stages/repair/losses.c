#include "stages/repair/losses.h"

#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FARTHEST = 1024 // losses that one search looks at
};

void losses_add(struct losses *losses, struct repair_loss loss)
{
    losses->all =
        list_make_room(losses->heap, losses->all, losses->count, &losses->capacity, sizeof loss);
    losses->all[losses->count++] = loss;
    losses->has_kind[loss.kind] = true;
    losses->may_hide_header |= loss_may_hide_header(&loss);
}

static int compare_losses(const void *left, const void *right)
{
    const struct repair_loss *a = left;
    const struct repair_loss *b = right;
    const uint64_t keys[][2] = {{a->span.from, b->span.from},
                                {b->cpu, a->cpu},
                                {a->offset, b->offset},
                                {a->kind, b->kind},
                                {a->span.to, b->span.to}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    }
    return 0;
}

void losses_settle(struct losses *losses, uint64_t start_ticks)
{
    size_t kept = 0;
    for (size_t i = 0; i < losses->count; i++) {
        struct repair_loss loss = losses->all[i];
        if (loss.kind != LOSS_OF_EARLY_RECORDS)
            loss.span.from = max_u64(loss.span.from, start_ticks);
        if (loss.kind == LOSS_OF_DAMAGE || loss.kind == LOSS_OF_RECORD)
            loss.span.to = max_u64(loss.span.to, start_ticks);
        if (loss.span.to > start_ticks || loss.kind >= LOSS_OF_DAMAGE)
            losses->all[kept++] = loss;
    }
    losses->count = kept;
    if (kept > 1)
        qsort(losses->all, kept, sizeof *losses->all, compare_losses);
}

static size_t count_before(const struct losses *losses, uint64_t ticks)
{
    size_t low = 0;
    for (size_t high = losses->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (losses->all[middle].span.from < ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool losses_may_hide_header(const struct losses *losses, struct time_span span)
{
    const size_t first = count_before(losses, span.from);
    const size_t end = count_before(losses, span.to);
    bool may_hide = end > first + FARTHEST;
    for (size_t i = first; i < end && !may_hide; i++)
        may_hide = loss_may_hide_header(&losses->all[i]);
    return may_hide;
}

const struct repair_loss *losses_next_of_all(const struct losses *losses, uint64_t ticks)
{
    size_t low = count_before(losses, ticks);
    const size_t end = min_size(losses->count, low + FARTHEST);
    while (low < end &&
           (losses->all[low].cpu != ALL_CPUS || !order_loss_cuts(losses->all[low].kind)))
        low++;
    return low < end ? &losses->all[low] : NULL;
}

bool losses_lie_between(const struct losses *losses, const struct repair_loss *first,
                        uint64_t ticks)
{
    const struct repair_loss *end =
        losses->all + min_size(losses->count, (size_t)(first - losses->all) + FARTHEST);
    for (const struct repair_loss *loss = first; loss < end; loss++) {
        if (loss->span.from >= ticks)
            return false;
        if (loss->cpu == ALL_CPUS && !loss->is_repeat)
            return true;
    }
    return end < losses->all + losses->count;
}

void losses_note(const struct losses *losses, struct order *order)
{
    for (size_t i = 0; i < losses->count; i++) {
        const struct repair_loss *loss = &losses->all[i];
        struct order_note note = {.kind = ORDER_LOSS_START,
                                  .loss = loss->kind,
                                  .cpu = loss->cpu,
                                  .is_inferred = loss->is_inferred,
                                  .ticks = loss->span.from,
                                  .until = loss->span.to,
                                  .count = loss->records};
        order_add_note(order, note);
        note.kind = ORDER_LOSS_END;
        note.ticks = max_u64(loss->span.to, loss->span.from + 1);
        if (order_loss_cuts(loss->kind) && loss->span.to != ORDER_NEVER)
            order_add_note(order, note);
    }
}

// ---- Warnings ----

struct warner {
    const struct losses *losses;
    struct diagnostics *diagnostics;
    uint64_t ticks_per_second;
    uint64_t counts[LOSS_KINDS];
    uint64_t records;
    char advice[128];
};

static uint64_t ns_of(const struct warner *warner, uint64_t ticks)
{
    return viewer_ns(&(struct viewer_clock){0}, ticks, warner->ticks_per_second);
}

#define TIME(ticks) format_trace_time(ns_of(warner, ticks)).text

static void warn_of_full_rings(const struct warner *warner, const struct repair_loss *first)
{
    const uint64_t count = warner->counts[LOSS_OF_FULL_RING];
    char whose[48];
    if (count > 1)
        snprintf(whose, sizeof whose, "the rings of %" PRIu64 " CPUs", count);
    else if (first->cpu < REPAIR_MAX_CPUS)
        snprintf(whose, sizeof whose, "the ring of CPU %u", (unsigned)first->cpu);
    else
        snprintf(whose, sizeof whose, first->cpu == SOME_CPU ? "a CPU's ring" : "the trace buffer");
    diagnostics_add(warner->diagnostics, DIAG_BUFFER_FULL, first->offset,
                    "%s filled up%s at byte %" PRIu64 ", and later events were lost; %s; raise "
                    "ktrace.bufsize, or trace fewer groups",
                    whose, count > 1 ? ", the first" : "", first->offset, warner->advice);
}

static void warn_of_pause(const struct warner *warner, const struct repair_loss *pause)
{
    const struct repair_loss *last = pause;
    const struct repair_loss *end = warner->losses->all + warner->losses->count;
    const bool is_hidden = pause->kind == LOSS_OF_HIDDEN_PAUSE;
    for (const struct repair_loss *next = pause + 1;
         next < end && (next->kind != pause->kind || next->is_repeat); next++)
        last = next->kind == pause->kind ? next : last;
    diagnostics_add(
        warner->diagnostics, DIAG_PAUSED, pause->offset,
        "tracing %s paused %sfrom %s to %s, %s at byte %" PRIu64 "; %s",
        is_hidden ? "seems to have been" : "was", last != pause ? "for a part of the time " : "",
        TIME(pause->span.from), TIME(last->span.to),
        is_hidden ? "when CPU 0 had no room to say so; the sign of it is" : "and started again",
        pause->offset, warner->advice);
}

// Of each kind's warnings, only the first keeps its words.
static void warn(const struct warner *warner, const struct repair_loss *loss, bool is_first)
{
    struct diagnostics *diagnostics = warner->diagnostics;
    switch (loss->kind) {
    case LOSS_OF_FULL_RING:
        if (is_first)
            warn_of_full_rings(warner, loss);
        break;
    case LOSS_OF_DROPS:
        diagnostics_add(
            diagnostics, DIAG_RECORDS_DROPPED, loss->offset,
            "the kernel dropped %s records for want of room, as it says first at byte %" PRIu64
            "; %s",
            format_count(warner->records).text, loss->offset, warner->advice);
        break;
    case LOSS_OF_PAUSE:
    case LOSS_OF_HIDDEN_PAUSE:
        if (is_first)
            warn_of_pause(warner, loss);
        else if (!loss->is_repeat)
            diagnostics_add_at(diagnostics, DIAG_PAUSED, loss->offset, "tracing was paused");
        break;
    case LOSS_OF_PROVIDER:
        if (is_first)
            diagnostics_add(diagnostics, DIAG_BUFFER_FULL, loss->offset,
                            "the buffer of the kernel's provider, %s, filled up and records were "
                            "lost, as byte %" PRIu64
                            " says; %s; give ffx trace a larger --buffer-size",
                            warner->losses->provider, loss->offset, warner->advice);
        break;
    case LOSS_OF_EARLY_RECORDS:
        diagnostics_add(
            diagnostics, DIAG_NOT_RECORDED, loss->offset,
            "the kernel's records start at %s, and the earlier ones were lost, as in a circular "
            "buffer; --from %s keeps the rest",
            TIME(loss->span.to), format_trace_time(ns_of(warner, loss->span.to) + 1000).text);
        break;
    case LOSS_OF_LATE_RECORDS:
        diagnostics_add(diagnostics, DIAG_NOT_RECORDED, loss->offset,
                        "the kernel's records end long before the other events; %s",
                        warner->advice);
        break;
    default: // damage is told where it is found
        break;
    }
}

void losses_warn(const struct losses *losses, uint64_t ticks_per_second,
                 struct diagnostics *diagnostics)
{
    struct warner warner = {losses, diagnostics, ticks_per_second, .records = 0};
    for (size_t i = 0; i < losses->count; i++) {
        const struct repair_loss *loss = &losses->all[i];
        const uint64_t ns = ns_of(&warner, loss->span.from);
        warner.counts[loss->kind]++;
        warner.records += loss->records;
        if (warner.advice[0] == '\0' && loss->kind != LOSS_OF_EARLY_RECORDS)
            snprintf(warner.advice, sizeof warner.advice,
                     "the trace is whole until %s, and --to %s keeps that part",
                     format_trace_time(ns).text,
                     format_trace_time(subtract_saturating(ns, 1)).text);
    }
    bool is_told[LOSS_KINDS] = {false};
    for (size_t i = 0; i < losses->count; i++) {
        const struct repair_loss *loss = &losses->all[i];
        warn(&warner, loss, !is_told[loss->kind]);
        is_told[loss->kind] = true;
    }
}
