// Places where records are missing, and the end of the trace. Each loss is marked in the trace,
// and nothing is drawn across it that the missing records could contradict.
#include "import/handlers/handlers.h"

#include "base/clock.h"
#include "import/channels/channel_tracker.h"

#include <inttypes.h>

static void mark(struct importer *importer, const struct ktrace_event *gap, enum fixed_label label,
                 uint64_t ticks, enum arg_key detail, uint64_t value)
{
    const struct fxt_arg args[] = {fxt_uint64_arg(KEY_OFFSET, gap->offset),
                                   fxt_uint64_arg((uint16_t)detail, value)};
    slice_instant_slow(&importer->slices, thread_marker_track(&importer->threads), NO_SOURCE_RECORD,
                       ticks, importer->labels.fixed[label],
                       (struct arg_list){args, detail != KEY_EMPTY ? 2 : 1, NULL});
}

// The time of the earliest event that closely follows the gap. After a hole, one that is not
// logged with interrupts off may be older than the lost records, and counts only if there is no
// other.
static uint64_t resumed_ticks(const struct ktrace_window *window, const struct ktrace_event *gap)
{
    const uint64_t closely = 64;
    uint64_t earliest = UINT64_MAX;
    uint64_t earliest_irqs_off = UINT64_MAX;
    uint64_t count = 0;
    for (uint64_t distance = 1; count < closely; distance++) {
        const struct ktrace_event *ahead = lookahead_at(window, gap, distance);
        if (ahead == NULL || (ahead->kind == KTRACE_GAP && count > 0))
            break;
        if (gap->a != KTRACE_GAP_PAUSE && ktrace_is_logged_irqs_off(ahead))
            earliest_irqs_off = min_u64(earliest_irqs_off, max_u64(ahead->ticks, gap->ticks));
        if (ktrace_has_time(ahead) && ahead->ticks > gap->ticks) {
            earliest = min_u64(earliest, ahead->ticks);
            count++;
        }
    }
    if (earliest_irqs_off != UINT64_MAX)
        return earliest_irqs_off;
    return count > 0 ? earliest : gap->ticks;
}

static void cross_gap(struct importer *importer, const struct ktrace_event *gap, uint64_t ticks)
{
    struct import_context *context = &importer->context;
    const uint64_t resumed = resumed_ticks(context->window, gap);
    channel_settle(importer->channels);
    wakeup_note_gap(importer->wakeups);
    context->gaps++;
    if (!lookahead_ends_segment(gap)) {
        finder_skip_lost_record(&importer->finder, gap, resumed);
        return;
    }
    // What the running threads did next is unknown; as "runnable" they would seem starved of a CPU.
    const uint64_t end =
        gap->a == KTRACE_GAP_HOLE ? max_u64(gap->ticks, context->segment_start) : ticks;
    sched_end_segment(&importer->sched, end, FXT_THREAD_BLOCKED);
    context->segment++;
    context->segment_start =
        max_u64(max_u64(resumed, ticks), sched_latest(&importer->sched, false));
}

void on_gap(struct importer *importer, const struct ktrace_event *event)
{
    // The latest event can lie far back in the file, if it read the clock late.
    const uint64_t ticks = max_u64(event->ticks, sched_latest(&importer->sched, true));
    const uint64_t value = join_words(event->d, event->c);
    const uint64_t rate = importer->context.kernel->ticks_per_second;
    switch ((enum ktrace_gap)event->a) {
    case KTRACE_GAP_PAUSE:
        mark(importer, event, LABEL_PAUSED, ticks, KEY_DURATION_NS,
             ticks_to_ns(subtract_saturating(value, event->ticks), rate));
        cross_gap(importer, event, ticks);
        break;
    case KTRACE_GAP_SLOT:
    case KTRACE_GAP_HOLE:
        mark(importer, event, LABEL_DAMAGED, ticks, value != 0 ? KEY_SIZE : KEY_EMPTY, value);
        cross_gap(importer, event, ticks);
        break;
    case KTRACE_GAP_CUT:
        mark(importer, event, LABEL_DAMAGED, ticks, KEY_SIZE, value);
        break;
    case KTRACE_GAP_FULL:
        mark(importer, event, LABEL_BUFFER_FULL, ticks, KEY_EMPTY, 0);
        emit_buffer_full(&importer->slices.emitter, importer->context.options->provider_id, ticks);
        break;
    case KTRACE_GAP_END:
        importer->end = ticks;
        channel_finish(importer->channels);
        sched_end_segment(&importer->sched, ticks, FXT_THREAD_RUNNING);
        break;
    }
}

void on_unusable(struct importer *importer, const struct ktrace_event *event)
{
    emit_drop(&importer->slices.emitter, event->kind, (enum drop_reason)event->a);
    if (event->a == DROP_UNSUPPORTED)
        diagnostics_add(importer->context.diagnostics, DIAG_UNSUPPORTED, event->offset,
                        "the wrapped FXT record at byte %" PRIu64
                        " is of a type that no kernel is known to wrap, and was dropped",
                        event->offset);
}
