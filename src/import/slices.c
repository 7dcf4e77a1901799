#include "import/slices.h"

#include "import/history.h"

#include <inttypes.h>
#include <string.h>

// A thread shows within its first few events which calls it was in.
enum {
    FRESH_EVENTS = 64,
    FRESH_LEVELS = 8
};

// `args` may be in the buffer already.
static struct args with_mark(struct arg_buffer *buffer, struct args args, enum argument_name mark)
{
    const size_t kept = min_size(args.count, FXT_MAX_ARGS - 1);
    for (size_t i = 0; i < kept; i++)
        buffer->list[i] = args.list[i];
    buffer->list[kept] = fxt_bool_arg((uint16_t)mark, true);
    return (struct args){buffer->list, kept + 1};
}

static void update_plain_depth(const struct importer *importer, struct track *track)
{
    const bool needs_care = importer->notes_sources || track->fresh_events > 0 ||
                            track->takes_only_instants || track->history != NULL;
    // The deepest slice is left to the careful path, which pairs the ends of dropped begins.
    track->plain_depth = needs_care ? 0 : track->capacity - (track->capacity == MAX_DEPTH);
}

void track_init(struct importer *importer, struct track *track, struct fxt_thread id)
{
    track->id = id;
    track->slices = track->first_slices;
    track->capacity = FIRST_SLICES;
    update_plain_depth(importer, track);
}

void track_make_fresh(struct importer *importer, struct track *track, uint64_t ticks)
{
    track->fresh_since = max_u64(ticks, track->floor);
    track->fresh_events = track->depth == 0 ? FRESH_EVENTS : 0;
    track->fresh_levels = FRESH_LEVELS;
    update_plain_depth(importer, track);
}

// No slice may start while its thread is off the CPU, so the starts need a run with room for them.
void track_resume_freshness(struct importer *importer, struct track *track, uint64_t left,
                            uint64_t ticks)
{
    if (left > track->fresh_since + FRESH_LEVELS * importer->nanosecond)
        return;
    track->fresh_since = max_u64(track->fresh_since, max_u64(ticks, track->floor));
    // They would start inside the open slice, and outlast it.
    if (track->depth > 0)
        track_end_freshness(importer, track);
}

void track_end_freshness(struct importer *importer, struct track *track)
{
    track->fresh_events = 0;
    update_plain_depth(importer, track);
}

static void spend_freshness(struct importer *importer, struct track *track)
{
    if (track->fresh_events > 0 && --track->fresh_events == 0)
        update_plain_depth(importer, track);
}

// A thread can be preempted between reading the clock and logging. Such an event comes first in
// its next run, and belongs in the one before.
uint64_t place_late_time(struct track *track, uint64_t ticks)
{
    const bool is_late =
        track->floor == track->run_start && ticks >= track->late_from && ticks <= track->late_until;
    track->late_from = UINT64_MAX;
    return is_late ? ticks : track->floor;
}

// `event` is NULL for what the importer adds.
static void note(struct importer *importer, const struct ktrace_event *event)
{
    if (event != NULL)
        note_source(importer, event->kind);
}

void write_stand_in(struct importer *importer, const struct ktrace_event *event,
                    struct track *track, uint64_t ticks, struct label *label)
{
    importer->counts->converted[event->kind]++;
    if (!importer->notes_sources)
        return;
    fxt_write_source_note(importer->writer.output, event->kind, true);
    write_on(importer, &track->id, FXT_INSTANT, ticks, label, NO_ARGS, 0);
}

struct anchor instant_with_care(struct importer *importer, const struct ktrace_event *event,
                                struct track *track, uint64_t ticks, struct label *label,
                                struct args args)
{
    spend_freshness(importer, track);
    // An instant needs no order, as long as its thread was running and no anchor is in its way. On
    // a stand-in's track, it need only avoid the last one.
    const bool keeps_time =
        track->takes_only_instants
            ? ticks + importer->nanosecond < track->floor
            : ticks < track->floor &&
                  ticks >= max_u64(max_u64(track->run_start, track->clear_until),
                                   importer->segment_start);
    const uint64_t placed = keeps_time ? ticks : place_time(track, ticks);
    note(importer, event);
    write_on(importer, &track->id, FXT_INSTANT, placed, label, args, 0);
    return (struct anchor){track->id, placed};
}

void write_unnested(struct importer *importer, const struct ktrace_event *source,
                    const struct fxt_event *event)
{
    note(importer, source);
    fxt_write_event(&importer->writer, event);
}

static void grow_stack(struct importer *importer, struct track *track)
{
    const uint32_t capacity = (uint32_t)min_u64(track->capacity * 4, MAX_DEPTH);
    struct open_slice *slices = heap_alloc(importer->heap, capacity, sizeof(struct open_slice));
    memcpy(slices, track->slices, track->depth * sizeof(struct open_slice));
    if (track->slices != track->first_slices)
        heap_free(importer->heap, track->slices);
    track->slices = slices;
    track->capacity = capacity;
    update_plain_depth(importer, track);
}

void begin_with_care(struct importer *importer, const struct ktrace_event *event, uint64_t ticks,
                     struct track *track, struct label *label, enum slice_kind kind,
                     struct args args)
{
    if (track->takes_only_instants) {
        struct arg_buffer buffer;
        instant_with_care(importer, event, track, ticks, label,
                          with_mark(&buffer, args, NAME_UNFINISHED));
        return;
    }
    if (track->depth == MAX_DEPTH) {
        diagnostics_add(importer->diagnostics, DIAG_DEPTH_LIMIT, event->offset,
                    "slices nest more than %d deep at byte %" PRIu64
                    "; the deeper ones were dropped",
                    MAX_DEPTH, event->offset);
        track->too_deep += kind == SLICE_NAMED;
        drop_record(importer, event, DROP_TOO_DEEP);
        return;
    }
    if (track->depth == track->capacity)
        grow_stack(importer, track);

    ticks = place_time(track, ticks);
    // A slice whose start is missing could not enclose one that starts this early.
    if (kind == SLICE_SYSCALL || ticks <= track->fresh_since + FRESH_LEVELS * importer->nanosecond)
        track_end_freshness(importer, track);
    spend_freshness(importer, track);

    if (kind >= SLICE_GUEST) {
        keep_clear(importer, track, ticks);
        write_stand_in(importer, event, track, ticks, label);
    } else {
        note(importer, event);
        write_on(importer, &track->id, FXT_BEGIN, ticks, label, args, 0);
    }
    importer->calls_in_progress += label->is_call;
    track->slices[track->depth++] = (struct open_slice){label, ticks, kind};
}

static void write_complete(struct importer *importer, const struct ktrace_event *event,
                           struct track *track, uint64_t start, uint64_t end, struct label *label,
                           struct args args)
{
    note(importer, event);
    write_on(importer, &track->id, FXT_COMPLETE, start, label, args, end);
}

static void pop_slice(struct importer *importer, const struct ktrace_event *event,
                      struct track *track, uint64_t ticks, struct args args)
{
    const struct open_slice *slice = &track->slices[--track->depth];
    track->too_deep = 0;
    importer->calls_in_progress -= slice->label->is_call;
    if (slice->kind == SLICE_FAULT_SHELL)
        return;
    history_add(track->history, slice->start, ticks, false);
    if (slice->kind >= SLICE_GUEST) {
        write_complete(importer, event, track, slice->start, ticks, slice->label, args);
        return;
    }
    note(importer, event);
    write_on(importer, &track->id, FXT_END, ticks, slice->label, args, 0);
}

void close_slices(struct importer *importer, struct track *track, uint32_t depth, uint64_t ticks,
                  bool is_unfinished)
{
    if (track->depth <= depth)
        return;
    const struct fxt_arg unfinished = fxt_bool_arg(NAME_UNFINISHED, true);
    track->floor = max_u64(ticks, track->floor);
    track->late_from = UINT64_MAX;
    while (track->depth > depth)
        pop_slice(importer, NULL, track, track->floor, (struct args){&unfinished, is_unfinished});
}

uint32_t depth_of(const struct track *track, const struct label *label)
{
    for (uint32_t depth = track->depth; depth-- > 0;) {
        if (track->slices[depth].label->id == label->id)
            return depth;
    }
    return NOT_OPEN;
}

void slice_reveal(struct importer *importer, struct track *track, uint32_t depth,
                  const struct ktrace_event *event, struct label *label, struct args args)
{
    const uint64_t ticks = event->ticks;
    close_slices(importer, track, depth + 1, ticks, true);
    track->slices[depth].label = label;
    pop_slice(importer, event, track, place_time(track, ticks), args);
}

// The slice was going on since the thread was first seen, so it is drawn from there. Those that
// end first lie innermost, and Perfetto nests by start: so each starts a nanosecond before the
// last.
void slice_end_alone(struct importer *importer, struct track *track,
                     const struct ktrace_event *event, struct label *label, enum slice_kind kind,
                     struct args args)
{
    struct arg_buffer buffer;
    const struct args marked = with_mark(&buffer, args, NAME_BEGAN_BEFORE_TRACE);
    const uint64_t ticks = event->ticks;
    const bool can_enclose =
        track->fresh_events > 0 && track->fresh_levels > 0 && track->depth == 0;
    const uint32_t level = kind == SLICE_SYSCALL || !can_enclose ? 0 : track->fresh_levels--;
    const uint64_t start = track->fresh_since + level * importer->nanosecond;
    if (can_enclose && start + importer->nanosecond <= ticks && track->floor <= ticks) {
        history_add(track->history, start, ticks, false);
        write_complete(importer, event, track, start, place_time(track, ticks), label, marked);
    } else {
        instant_with_care(importer, event, track, ticks, label, marked);
    }
    if (kind == SLICE_SYSCALL)
        track_end_freshness(importer, track);
}

void end_with_care(struct importer *importer, const struct ktrace_event *event, struct track *track,
                   struct label *label, enum slice_kind kind, struct args args)
{
    if (track->too_deep > 0 && kind == SLICE_NAMED) {
        track->too_deep--;
        drop_record(importer, event, DROP_TOO_DEEP);
        return;
    }
    const uint32_t depth = depth_of(track, label);
    if (depth == NOT_OPEN) {
        slice_end_alone(importer, track, event, label, kind, args);
        return;
    }
    close_slices(importer, track, depth + 1, event->ticks, true);
    pop_slice(importer, event, track, place_time(track, event->ticks), args);
}

void track_keep_history(struct importer *importer, struct track *track)
{
    if (track->history != NULL)
        return;
    const bool is_first_of_run = track->floor == track->run_start && track->late_from != UINT64_MAX;
    track->history = history_new(importer->heap, is_first_of_run ? track->late_from : track->floor);
    if (is_first_of_run && track->late_until != 0)
        history_add(track->history, track->late_until, track->run_start, false);
    update_plain_depth(importer, track);
}

void slice_complete(struct importer *importer, struct track *track, uint64_t start,
                    const struct ktrace_event *event, struct label *label, struct args args)
{
    const uint64_t end = event->ticks;
    if (track->takes_only_instants) {
        instant_with_care(importer, event, track, end, label, args);
        return;
    }
    track_keep_history(importer, track);
    track_end_freshness(importer, track);
    if (end < track->floor && history_take_inner(track->history, start, end)) {
        write_complete(importer, event, track, start, end, label, args);
        return;
    }
    const struct open_slice *parent = top_slice(track);
    const uint64_t parent_start =
        parent != NULL ? parent->start + (parent->kind >= SLICE_GUEST ? importer->nanosecond : 0)
                       : 0;
    const uint64_t earliest =
        max_u64(parent_start, importer->segment > 1 ? importer->segment_start : 0);
    const uint64_t placed_end = track->floor = max_u64(max_u64(end, earliest), track->floor);
    track->late_from = UINT64_MAX;
    const uint64_t placed_start = history_fit_start(track->history, min_u64(start, placed_end),
                                                    earliest, importer->nanosecond);
    history_add(track->history, placed_start, placed_end, true);
    write_complete(importer, event, track, placed_start, placed_end, label, args);
}
