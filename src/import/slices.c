#include "import/slices.h"

#include "import/filter.h"
#include "import/history.h"

#include <inttypes.h>
#include <string.h>

// A thread shows within its first few events which calls it was in.
enum {
    FRESH_EVENTS = 64,
    FRESH_LEVELS = 8
};

// A begin from before the window to keep, until it shows whether the slice lasts into it.
struct held_begin {
    uint8_t event_kind; // of the record that was counted as filtered; KTRACE_GAP for none
    size_t count;
    struct fxt_arg args[];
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
    const bool needs_care = importer->filter.is_active || track->fresh_events > 0 ||
                            track->takes_only_instants || track->history != NULL;
    // The deepest slice is left to the careful path, which pairs the ends of dropped begins.
    track->plain_depth = needs_care ? 0 : track->capacity - (track->capacity == MAX_DEPTH);
}

void track_init(struct importer *importer, struct track *track, struct fxt_thread id,
                bool is_hidden)
{
    track->id = id;
    track->is_hidden = is_hidden;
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

static bool is_at_edge(const struct importer *importer, uint64_t ticks)
{
    return importer->filter.from != 0 && ticks - importer->filter.from < importer->nanosecond;
}

// Writes the held begins once the track reaches the window, cut to its start.
static void enter_window(struct importer *importer, struct track *track, uint64_t ticks)
{
    if (ticks <= importer->filter.from)
        return;
    for (uint32_t depth = 0; depth < track->depth; depth++) {
        struct open_slice *slice = &track->slices[depth];
        if (slice->held == NULL)
            continue;
        struct arg_buffer buffer;
        const struct args args = {slice->held->args, slice->held->count};
        write_on(importer, &track->id, FXT_BEGIN, importer->filter.from, slice->label,
                 with_mark(&buffer, args, NAME_CLIPPED), 0);
        if (slice->held->event_kind != KTRACE_GAP)
            importer->ledger->filtered[slice->held->event_kind]--;
        importer->filter.anything_is_shown = true;
        track->has_slice_at_edge = true;
        heap_free(importer->heap, slice->held);
        slice->held = NULL;
        slice->is_hidden = false;
    }
}

bool admit_event(struct importer *importer, struct track *track, uint64_t ticks,
                 const struct fxt_label *label)
{
    if (!importer->filter.is_active)
        return true;
    enter_window(importer, track, ticks + (ticks == importer->filter.from));
    return filter_shows(importer, track, label, ticks);
}

struct anchor instant_with_care(struct importer *importer, struct track *track, uint64_t ticks,
                                struct fxt_label *label, struct args args)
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
    const bool is_shown = admit_event(importer, track, placed, label);
    if (is_shown)
        write_on(importer, &track->id, FXT_INSTANT, placed, label, args, 0);
    return (struct anchor){track->id, is_shown, placed};
}

void write_unnested(struct importer *importer, struct track *track, const struct fxt_event *event)
{
    if (admit_event(importer, track, event->ticks, event->label))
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

static struct held_begin *hold(struct importer *importer, const struct ktrace_event *event,
                               struct args args)
{
    struct held_begin *held = heap_alloc(
        importer->heap, 1, sizeof(struct held_begin) + args.count * sizeof(struct fxt_arg));
    // A switch opens slices again, but is not their record.
    held->event_kind = event->kind == KTRACE_CONTEXT_SWITCH ? (uint8_t)KTRACE_GAP : event->kind;
    held->count = args.count;
    for (size_t i = 0; i < args.count; i++)
        held->args[i] = args.list[i];
    return held;
}

void begin_with_care(struct importer *importer, const struct ktrace_event *event,
                     struct track *track, struct fxt_label *label, enum slice_kind kind,
                     struct args args)
{
    if (track->takes_only_instants) {
        struct arg_buffer buffer;
        instant_with_care(importer, track, event->ticks, label,
                          with_mark(&buffer, args, NAME_UNFINISHED));
        return;
    }
    if (track->depth == MAX_DEPTH) {
        add_warning(importer->warnings, WARN_DEPTH_LIMIT, event->offset,
                    "slices nest more than %d deep at byte %" PRIu64
                    "; the deeper ones were dropped",
                    MAX_DEPTH, event->offset);
        track->too_deep += kind == SLICE_NAMED;
        drop_record(importer, event, DROP_TOO_DEEP);
        return;
    }
    if (track->depth == track->capacity)
        grow_stack(importer, track);

    const uint64_t ticks = place_time(track, event->ticks);
    // A slice whose start is missing could not enclose one that starts this early.
    if (kind == SLICE_SYSCALL || ticks <= track->fresh_since + FRESH_LEVELS * importer->nanosecond)
        track_end_freshness(importer, track);
    spend_freshness(importer, track);

    struct open_slice slice = {label, ticks, kind, !admit_event(importer, track, ticks, label),
                               NULL};
    track->has_slice_at_edge |= kind < SLICE_GUEST && is_at_edge(importer, ticks);
    if (kind >= SLICE_GUEST)
        keep_clear(importer, track, ticks);
    else if (!slice.is_hidden)
        write_on(importer, &track->id, FXT_BEGIN, ticks, label, args, 0);
    else if (ticks < importer->filter.from && filter_keeps(importer, track, label))
        slice.held = hold(importer, event, args);
    track->slices[track->depth++] = slice;
}

// Writes what of a whole slice lies in the window.
static void write_clipped(struct importer *importer, struct track *track, uint64_t start,
                          uint64_t end, struct fxt_label *label, struct args args)
{
    const struct filter *filter = &importer->filter;
    const uint64_t to = min_u64(end, filter->to);
    uint64_t from = max_u64(start, filter->from);

    enter_window(importer, track, end);
    // Written after a slice that starts with it, it would become that one's child.
    if (is_at_edge(importer, from) && track->has_slice_at_edge &&
        start < filter->from + importer->nanosecond)
        from = max_u64(from, to);
    track->has_slice_at_edge |= is_at_edge(importer, from);
    if (!admit_event(importer, track, from <= to ? from : end, label))
        return;
    struct arg_buffer buffer;
    write_on(importer, &track->id, FXT_COMPLETE, from, label,
             from != start || to != end ? with_mark(&buffer, args, NAME_CLIPPED) : args, to);
}

static void write_complete(struct importer *importer, struct track *track, uint64_t start,
                           uint64_t end, struct fxt_label *label, struct args args)
{
    history_add(track->history, start, end, false);
    write_clipped(importer, track, start, end, label, args);
}

static void pop_slice(struct importer *importer, struct track *track, uint64_t ticks,
                      struct args args)
{
    struct filter *filter = &importer->filter;
    if (filter->is_active)
        enter_window(importer, track, ticks);
    struct open_slice *slice = &track->slices[--track->depth];
    track->too_deep = 0;
    if (slice->kind == SLICE_FAULT_SHELL)
        return;
    if (slice->kind >= SLICE_GUEST) {
        write_complete(importer, track, slice->start, ticks, slice->label, args);
        return;
    }
    history_add(track->history, slice->start, ticks, false);
    if (!filter->is_active || !slice->is_hidden) {
        struct arg_buffer buffer;
        write_on(importer, &track->id, FXT_END, min_u64(ticks, filter->to), slice->label,
                 ticks > filter->to ? with_mark(&buffer, args, NAME_CLIPPED) : args, 0);
        filter->record_is_shown |= ticks <= filter->to;
    } else {
        heap_free(importer->heap, slice->held);
    }
}

void close_slices(struct importer *importer, struct track *track, uint32_t depth, uint64_t ticks,
                  bool is_unfinished)
{
    if (track->depth <= depth)
        return;
    const struct fxt_arg unfinished = fxt_bool_arg(NAME_UNFINISHED, true);
    const bool record_was_shown = importer->filter.record_is_shown;
    track->floor = max_u64(ticks, track->floor);
    track->late_from = UINT64_MAX;
    while (track->depth > depth) {
        const bool is_call = top_slice(track)->label == importer->call_label;
        importer->calls_in_progress -= is_call && importer->calls_in_progress > 0;
        pop_slice(importer, track, track->floor, (struct args){&unfinished, is_unfinished});
    }
    importer->filter.record_is_shown = record_was_shown;
}

uint32_t depth_of(const struct track *track, const struct fxt_label *label)
{
    for (uint32_t depth = track->depth; depth-- > 0;) {
        if (track->slices[depth].label == label)
            return depth;
    }
    return NOT_OPEN;
}

void slice_reveal(struct importer *importer, struct track *track, uint32_t depth, uint64_t ticks,
                  struct fxt_label *label, struct args args)
{
    close_slices(importer, track, depth + 1, ticks, true);
    track->slices[depth].label = label;
    pop_slice(importer, track, place_time(track, ticks), args);
}

// The slice was going on since the thread was first seen, so it is drawn from there. Those that
// end first lie innermost, and Perfetto nests by start: so each starts a nanosecond before the
// last.
void slice_end_alone(struct importer *importer, struct track *track, uint64_t ticks,
                     struct fxt_label *label, enum slice_kind kind, struct args args)
{
    struct arg_buffer buffer;
    const struct args marked = with_mark(&buffer, args, NAME_BEGAN_BEFORE_TRACE);
    // Cut to a window, such slices would start together, and nest the wrong way round.
    const bool can_enclose = track->fresh_events > 0 && track->fresh_levels > 0 &&
                             track->depth == 0 && track->fresh_since >= importer->filter.from;
    const uint32_t level = kind == SLICE_SYSCALL || !can_enclose ? 0 : track->fresh_levels--;
    const uint64_t start = track->fresh_since + level * importer->nanosecond;
    if (can_enclose && start + importer->nanosecond <= ticks && track->floor <= ticks)
        write_complete(importer, track, start, place_time(track, ticks), label, marked);
    else
        instant_with_care(importer, track, ticks, label, marked);
    if (kind == SLICE_SYSCALL)
        track_end_freshness(importer, track);
}

void end_with_care(struct importer *importer, const struct ktrace_event *event, struct track *track,
                   struct fxt_label *label, enum slice_kind kind, struct args args)
{
    if (track->too_deep > 0 && kind == SLICE_NAMED) {
        track->too_deep--;
        drop_record(importer, event, DROP_TOO_DEEP);
        return;
    }
    const uint32_t depth = depth_of(track, label);
    if (depth == NOT_OPEN) {
        slice_end_alone(importer, track, event->ticks, label, kind, args);
        return;
    }
    close_slices(importer, track, depth + 1, event->ticks, true);
    pop_slice(importer, track, place_time(track, event->ticks), args);
}

void track_keep_history(struct importer *importer, struct track *track)
{
    if (track->history != NULL)
        return;
    const bool is_first_of_run = track->floor == track->run_start && track->late_from != UINT64_MAX;
    track->history = history_new(importer->heap, is_first_of_run ? track->late_from : track->floor);
    update_plain_depth(importer, track);
}

void slice_complete(struct importer *importer, struct track *track, uint64_t start, uint64_t end,
                    struct fxt_label *label, struct args args)
{
    if (track->takes_only_instants) {
        instant_with_care(importer, track, end, label, args);
        return;
    }
    track_keep_history(importer, track);
    track_end_freshness(importer, track);
    if (end < track->floor && history_take_inner(track->history, start, end)) {
        write_clipped(importer, track, start, end, label, args);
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
    write_clipped(importer, track, placed_start, placed_end, label, args);
}
