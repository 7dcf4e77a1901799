#include "stages/repair/losses.h"

#include "base/format.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

static void add_to_tally(struct loss_tally *tally, struct repair_loss loss)
{
    size_t at = (size_t)min_u64(tally->count++, DIAG_MAX_OFFSETS);
    for (; at > 0 && loss.ticks < tally->earliest[at - 1].ticks; at--) {
        if (at < DIAG_MAX_OFFSETS)
            tally->earliest[at] = tally->earliest[at - 1];
    }
    if (at < DIAG_MAX_OFFSETS)
        tally->earliest[at] = loss;
    tally->records += loss.records;
}

void losses_add_within(struct losses *losses, struct repair_loss loss,
                       const struct time_span *spans, size_t count)
{
    add_to_tally(&losses->of_kind[loss.kind], loss);
    for (size_t i = 0; i < count; i++) {
        struct order_note note = {.kind = ORDER_LOSS_START,
                                  .loss = loss.kind,
                                  .cpu = loss.cpu,
                                  .is_hidden = loss.is_hidden,
                                  .is_vague = loss.is_vague,
                                  .ticks = spans[i].from,
                                  .until = spans[i].to,
                                  .count = loss.records};
        order_add_note(losses->order, note);
        note.kind = ORDER_LOSS_END;
        note.ticks = max_u64(spans[i].to, spans[i].from + 1);
        if (order_loss_has_end(loss.kind))
            order_add_note(losses->order, note);
    }
}

void losses_add(struct losses *losses, struct repair_loss loss)
{
    losses_add_within(losses, loss, &(struct time_span){loss.ticks, loss.until}, 1);
}

static uint64_t ns_of(uint64_t ticks, uint64_t ticks_per_second)
{
    assert(ticks_per_second != 0);
    return viewer_ns(&(struct viewer_clock){0}, ticks, ticks_per_second);
}

static void warn_of_full_rings(const struct loss_tally *full, const char *advice,
                               struct diagnostics *diagnostics)
{
    const struct repair_loss *first = &full->earliest[0];
    char whose[48];
    if (full->count > 1)
        snprintf(whose, sizeof whose, "the rings of %" PRIu64 " CPUs", full->count);
    else if (first->cpu < REPAIR_MAX_CPUS)
        snprintf(whose, sizeof whose, "the ring of CPU %u", (unsigned)first->cpu);
    else
        snprintf(whose, sizeof whose, first->cpu == SOME_CPU ? "a CPU's ring" : "the trace buffer");
    diagnostics_add(diagnostics, DIAG_BUFFER_FULL, first->offset,
                    "%s filled up%s at byte %" PRIu64 ", and later events were lost; %s; raise "
                    "ktrace.bufsize, or trace fewer groups",
                    whose, full->count > 1 ? ", the first" : "", first->offset, advice);
}

// A warning keeps no more offsets than a tally does.
static const struct repair_loss *nth_loss(const struct loss_tally *tally, uint64_t n)
{
    return &tally->earliest[min_u64(n, DIAG_MAX_OFFSETS - 1)];
}

void losses_warn(const struct losses *losses, uint64_t ticks_per_second,
                 struct diagnostics *diagnostics)
{
    uint64_t whole_until = UINT64_MAX;
    for (size_t kind = 0; kind < LOSS_KINDS; kind++) {
        if (losses->of_kind[kind].count > 0)
            whole_until = min_u64(whole_until, losses->of_kind[kind].earliest[0].ticks);
    }
    const uint64_t ns = ns_of(whole_until, ticks_per_second);
    char advice[128];
    snprintf(advice, sizeof advice, "the trace is whole until %s, and --to %s keeps that part",
             format_trace_time(ns).text, format_trace_time(subtract_saturating(ns, 1)).text);

    if (losses->of_kind[LOSS_OF_FULL_RING].count > 0)
        warn_of_full_rings(&losses->of_kind[LOSS_OF_FULL_RING], advice, diagnostics);
    const struct loss_tally *drops = &losses->of_kind[LOSS_OF_DROPS];
    for (uint64_t i = 0; i < drops->count; i++)
        diagnostics_add(
            diagnostics, DIAG_RECORDS_DROPPED, nth_loss(drops, i)->offset,
            "the kernel dropped %s records for want of room, as it says first at byte %" PRIu64
            "; %s",
            format_count(drops->records).text, drops->earliest[0].offset, advice);
    const struct loss_tally *pauses = &losses->of_kind[LOSS_OF_PAUSE];
    for (uint64_t i = 0; i < pauses->count; i++) {
        const struct repair_loss *pause = nth_loss(pauses, i);
        diagnostics_add(diagnostics, DIAG_PAUSED, pause->offset,
                        "tracing %s paused %sfrom %s to %s, %s at byte %" PRIu64 "; %s",
                        pause->is_hidden ? "seems to have been" : "was",
                        pause->is_vague ? "for a part of the time " : "",
                        format_trace_time(ns_of(pause->ticks, ticks_per_second)).text,
                        format_trace_time(ns_of(pause->until, ticks_per_second)).text,
                        pause->is_hidden ? "when CPU 0 had no room to say so; the sign of it is"
                                         : "and started again",
                        pause->offset, advice);
    }
}
