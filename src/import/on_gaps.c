// Places where records are missing, and the end of the trace. Each loss is marked in the trace,
// and nothing is drawn across it that the missing records could contradict.
#include "import/handlers.h"

#include "base/clock.h"
#include "import/channels.h"
#include "import/lookahead.h"
#include "import/schedule_log.h"
#include "import/wakeups.h"

#include <inttypes.h>

// The time of the latest event so far. One that read the clock late can lie far back in the file.
static uint64_t latest_ticks(const struct importer *importer, const struct ktrace_event *gap)
{
    uint64_t ticks =
        max_u64(max_u64(gap->ticks, importer->schedule.latest), importer->segment_start);
    for (size_t i = 0; i < importer->cpu_count; i++) {
        const struct cpu *cpu = &importer->cpus[i];
        ticks = max_u64(
            ticks, max_u64(cpu->track.floor, cpu->current != NULL ? cpu->current->track.floor : 0));
    }
    return ticks;
}

static void mark(struct importer *importer, const struct ktrace_event *gap, enum fixed_label label,
                 uint64_t ticks, const struct fxt_arg *detail)
{
    struct fxt_arg args[2] = {fxt_uint64_arg(NAME_OFFSET, gap->offset)};
    if (detail != NULL)
        args[1] = *detail;
    instant_with_care(importer, NULL, marker_track(importer), ticks, fixed_label(importer, label),
                      (struct args){args, detail != NULL ? 2 : 1});
}

// The time of the earliest event that closely follows the gap. Behind a hole, one that is not
// punctual may be older than the lost records, and counts only if there is no other.
static uint64_t resumed_ticks(const struct importer *importer, const struct ktrace_event *gap)
{
    const uint64_t closely = 64;
    const struct ktrace_window *window = &importer->reader->window;
    uint64_t earliest = UINT64_MAX;
    uint64_t earliest_punctual = UINT64_MAX;
    uint64_t count = 0;
    for (uint64_t position = ktrace_window_position(window, gap) + 1;
         position < window->added && count < closely; position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, position);
        if (ahead->kind == KTRACE_GAP && count > 0)
            break;
        if (gap->a != KTRACE_GAP_PAUSE && ktrace_is_punctual(ahead))
            earliest_punctual = min_u64(earliest_punctual, max_u64(ahead->ticks, gap->ticks));
        if (ktrace_has_time(ahead) && ahead->ticks > gap->ticks) {
            earliest = min_u64(earliest, ahead->ticks);
            count++;
        }
    }
    if (earliest_punctual != UINT64_MAX)
        return earliest_punctual;
    return count > 0 ? earliest : gap->ticks;
}

static void end_segment(struct importer *importer, uint64_t ticks, enum fxt_thread_state state)
{
    end_segment_of_cpus(importer, ticks, state);
    end_segment_of_threads(importer, ticks);
    end_segment_of_log(importer);
    importer->segment++;
}

static void cross_gap(struct importer *importer, const struct ktrace_event *gap, uint64_t ticks)
{
    settle_channels(importer);
    forget_wakes(importer);
    importer->gaps++;
    if (!ends_segment(gap)) {
        check_all_cpus(importer, gap, resumed_ticks(importer, gap));
        return;
    }
    // What the running threads did next is unknown; as "runnable" they would seem starved of a CPU.
    end_segment(importer,
                gap->a == KTRACE_GAP_HOLE ? max_u64(gap->ticks, importer->segment_start) : ticks,
                FXT_THREAD_BLOCKED);
    importer->segment_start =
        max_u64(max_u64(resumed_ticks(importer, gap), ticks), importer->schedule.latest);
    importer->schedule.latest = importer->segment_start;
}

void on_gap(struct importer *importer, const struct ktrace_event *event)
{
    const uint64_t ticks = latest_ticks(importer, event);
    const uint64_t value = join_words(event->d, event->c);
    const struct fxt_arg size = fxt_uint64_arg(NAME_SIZE, value);
    const struct fxt_arg duration =
        fxt_uint64_arg(NAME_DURATION_NS, ticks_to_ns(subtract_saturating(value, event->ticks),
                                                     importer->reader->kernel.ticks_per_second));
    switch ((enum ktrace_gap)event->a) {
    case KTRACE_GAP_PAUSE:
        mark(importer, event, LABEL_PAUSED, ticks, &duration);
        cross_gap(importer, event, ticks);
        break;
    case KTRACE_GAP_SLOT:
    case KTRACE_GAP_HOLE:
        mark(importer, event, LABEL_DAMAGED, ticks, value != 0 ? &size : NULL);
        cross_gap(importer, event, ticks);
        break;
    case KTRACE_GAP_CUT:
        mark(importer, event, LABEL_DAMAGED, ticks, &size);
        break;
    case KTRACE_GAP_FULL:
        mark(importer, event, LABEL_BUFFER_FULL, ticks, NULL);
        fxt_write_buffer_full(importer->writer.output, importer->options->provider_id);
        break;
    case KTRACE_GAP_END:
        importer->end = ticks;
        finish_channels(importer);
        end_segment(importer, ticks, FXT_THREAD_RUNNING);
        break;
    }
}

void on_unusable(struct importer *importer, const struct ktrace_event *event)
{
    static const enum drop_reason reasons[] = {
        [KTRACE_FLAW_WILD_TIME] = DROP_WILD_TIME,
        [KTRACE_FLAW_MALFORMED] = DROP_MALFORMED,
        [KTRACE_FLAW_UNSUPPORTED] = DROP_UNSUPPORTED,
        [KTRACE_FLAW_REPEATED] = DROP_REPEATED,
    };
    drop_record(importer, event, reasons[event->a]);
    if (event->a == KTRACE_FLAW_UNSUPPORTED)
        diagnostics_add(importer->diagnostics, DIAG_UNSUPPORTED, event->offset,
                    "the wrapped FXT record at byte %" PRIu64
                    " is of a type that no kernel is known to wrap, and was dropped",
                    event->offset);
}
