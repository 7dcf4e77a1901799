#include "import/trackers/slice_tracker.h"

#include "import/trackers/closed_slices.h"

#include <inttypes.h>

enum {
    MAX_DEPTH = 200,
    // A thread shows within its first few events which calls it was in.
    UNMATCHED_EVENTS = 64,
    UNMATCHED_LEVELS = 8,
};

// ---- Tracks ----

static void update_fast_depth(struct track *track)
{
    const bool is_slow = track->unmatched_events > 0 || track->is_shared || track->closed != NULL;
    // The deepest slice is left to the slow path, which pairs the ends of dropped begins.
    track->fast_depth = is_slow ? 0 : track->capacity - (track->capacity == MAX_DEPTH);
}

void slice_track_init(struct track *track, struct fxt_thread id, bool is_shared)
{
    assert(id.tid != 0 && track->stack == NULL);
    track->id = id;
    track->is_shared = is_shared;
    track->stack = track->first_stack;
    track->capacity = COUNT_OF(track->first_stack);
    update_fast_depth(track);
}

void slice_track_free(struct slice_tracker *slices, struct track *track)
{
    assert(track->depth == 0);
    if (track->stack != track->first_stack)
        heap_free(slices->context->heap, track->stack);
    heap_free(slices->context->heap, track->carried);
    heap_free(slices->context->heap, track->closed);
}

static void grow_stack(struct slice_tracker *slices, struct track *track)
{
    const bool is_first = track->stack == track->first_stack;
    track->capacity = (uint32_t)min_u64(track->capacity * 4, MAX_DEPTH);
    track->stack = heap_resize(slices->context->heap, is_first ? NULL : track->stack,
                               track->capacity, sizeof(struct open_slice));
    if (is_first)
        memcpy(track->stack, track->first_stack, sizeof track->first_stack);
    update_fast_depth(track);
}

static void note_closed(struct track *track, uint64_t start, uint64_t end)
{
    if (track->closed != NULL)
        closed_slices_add(track->closed, start, end, false);
}

// A thread can be preempted between reading the clock and logging. Such an event comes first in
// its next run, and belongs in the one before.
uint64_t slice_place_slow(struct track *track, uint64_t ticks)
{
    const bool is_late = track->min_ticks == track->run_start && ticks >= track->late_from &&
                         ticks <= track->off_since;
    track->late_from = UINT64_MAX;
    return is_late ? ticks : track->min_ticks;
}

// ---- Slices that began before the trace ----

void slice_allow_unmatched(struct track *track, uint64_t first_seen)
{
    track->first_seen = max_u64(first_seen, track->min_ticks);
    track->unmatched_events = track->depth == 0 ? UNMATCHED_EVENTS : 0;
    track->unmatched_levels = UNMATCHED_LEVELS;
    update_fast_depth(track);
}

void slice_forbid_unmatched(struct track *track)
{
    track->unmatched_events = 0;
    update_fast_depth(track);
}

static void count_down_unmatched(struct track *track)
{
    if (track->unmatched_events > 0 && --track->unmatched_events == 0)
        update_fast_depth(track);
}

// The starts of such slices lie from `first_seen` to here; this is the last tick that can tie.
static uint64_t last_unmatched_start(const struct slice_tracker *slices, const struct track *track)
{
    return track->first_seen + (UNMATCHED_LEVELS + 1) * slices->context->nanosecond - 1;
}

void slice_start_run_slow(struct slice_tracker *slices, struct track *track, uint64_t ticks)
{
    // No slice may start while its thread is off the CPU, so the starts need a run with room.
    if (track->unmatched_events > 0 && track->off_since <= last_unmatched_start(slices, track) &&
        (track->has_left_cpu || track->depth == 0)) {
        track->first_seen = max_u64(track->first_seen, max_u64(ticks, track->min_ticks));
        // They would start inside the open slice, and outlast it.
        if (track->depth > 0)
            slice_forbid_unmatched(track);
    }
    if (track->has_left_cpu)
        note_closed(track, track->off_since, ticks);
}

// ---- Writing ----

static void write_event(struct slice_tracker *slices, struct track *track, enum ktrace_kind source,
                        enum fxt_event_type type, uint64_t ticks, struct label *label,
                        struct arg_list args, uint64_t end)
{
    assert(track->id.tid != 0 && (type != FXT_COMPLETE || ticks <= end));
    if (args.packed != NULL)
        emit_packed_event(&slices->emitter, type, track->id, ticks, label, args, end);
    else
        emit_event(&slices->emitter, source, type, &track->id, ticks, label, args, end);
}

uint64_t slice_instant_slow(struct slice_tracker *slices, struct track *track,
                            enum ktrace_kind source, uint64_t ticks, struct label *label,
                            struct arg_list args)
{
    count_down_unmatched(track);
    // An instant needs no order, as long as its thread was running and no anchor is in its way. On
    // a shared track, it need only avoid the last one.
    const uint64_t earliest =
        max_u64(max_u64(track->run_start, track->reserved_until), slices->context->segment_start);
    const bool keeps_time = track->is_shared
                                ? ticks + slices->context->nanosecond < track->min_ticks
                                : ticks < track->min_ticks && ticks >= earliest;
    ticks = keeps_time ? ticks : slice_place(track, ticks);
    write_event(slices, track, source, FXT_INSTANT, ticks, label, args, 0);
    return ticks;
}

static uint64_t place_start(const struct slice_tracker *slices, struct track *track, uint64_t ticks,
                            enum slice_kind kind)
{
    ticks = slice_place(track, ticks);
    if (track->unmatched_events == 0)
        return ticks;
    // A syscall lies inside nothing, and each slice around another needs a nanosecond before it.
    const uint64_t room =
        subtract_saturating(ticks, track->first_seen) / slices->context->nanosecond;
    if (kind == SLICE_SYSCALL || room < 2)
        slice_forbid_unmatched(track);
    else
        track->unmatched_levels = (uint8_t)min_u64(track->unmatched_levels, room - 1);
    count_down_unmatched(track);
    return ticks;
}

static void push(struct slice_tracker *slices, struct track *track, enum ktrace_kind source,
                 struct open_slice slice, struct arg_list args)
{
    assert(track->depth < MAX_DEPTH && !track->is_shared);
    if (track->depth == track->capacity)
        grow_stack(slices, track);
    slice.start = place_start(slices, track, slice.start, slice.kind);
    if (slice.kind == SLICE_DEFERRED) {
        slice_reserve(slices, track, slice.start);
        emit_absorbed(&slices->emitter, source, &track->id, slice.start, slice.label);
    } else {
        write_event(slices, track, source, FXT_BEGIN, slice.start, slice.label, args, 0);
    }
    slices->open_calls += label_is_call(slice.label);
    track->stack[track->depth++] = slice;
}

// The end takes its label from the begin.
static void pop(struct slice_tracker *slices, struct track *track, enum ktrace_kind source,
                uint64_t ticks, struct arg_list args)
{
    const struct open_slice *slice = &track->stack[--track->depth];
    assert(slice->start <= ticks && slices->open_calls >= label_is_call(slice->label));
    assert(slice->kind != SLICE_ABSORBED || source == NO_SOURCE_RECORD);
    slices->open_calls -= label_is_call(slice->label);
    track->too_deep = 0;
    if (slice->kind == SLICE_ABSORBED)
        return;
    note_closed(track, slice->start, ticks);
    if (slice->kind == SLICE_DEFERRED)
        write_event(slices, track, source, FXT_COMPLETE, slice->start, slice->label, args, ticks);
    else
        write_event(slices, track, source, FXT_END, ticks, slice->label, args, slice->start);
}

static void drop_too_deep(struct slice_tracker *slices, struct stamp stamp)
{
    diagnostics_add(slices->context->diagnostics, DIAG_DEPTH_LIMIT, stamp.offset,
                    "slices nest more than %d deep at byte %" PRIu64
                    "; the deeper ones were dropped",
                    MAX_DEPTH, stamp.offset);
    emit_drop(&slices->emitter, stamp.source, DROP_TOO_DEEP);
}

void slice_begin_slow(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                      struct label *label, enum slice_kind kind, struct arg_list args)
{
    struct fxt_arg copy[FXT_MAX_ARGS];
    if (track->is_shared) {
        slice_instant_slow(slices, track, stamp.source, stamp.ticks, label,
                           emit_add_mark(copy, args, KEY_UNFINISHED));
    } else if (track->depth < MAX_DEPTH) {
        const uint32_t word = (uint32_t)(stamp.offset / FXT_WORD);
        push(slices, track, stamp.source, (struct open_slice){label, stamp.ticks, kind, word},
             args);
    } else {
        track->too_deep += kind == SLICE_NAMED || kind == SLICE_TIMED;
        drop_too_deep(slices, stamp);
    }
}

void slice_close_slow(struct slice_tracker *slices, struct track *track, uint32_t depth,
                      uint64_t ticks, bool is_unfinished)
{
    const struct fxt_arg mark = fxt_bool_arg(KEY_UNFINISHED, true);
    track->min_ticks = max_u64(ticks, track->min_ticks);
    track->late_from = UINT64_MAX;
    while (track->depth > depth) {
        track->cut_short += slice_top_is(track, SLICE_TIMED);
        pop(slices, track, NO_SOURCE_RECORD, track->min_ticks,
            (struct arg_list){&mark, is_unfinished, NULL});
    }
}

void slice_end_deferred(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                        uint32_t depth, struct label *label, struct arg_list args)
{
    assert(depth < track->depth && track->stack[depth].kind == SLICE_DEFERRED);
    track->stack[depth].label = label;
    slice_close_from(slices, track, depth + 1, stamp.ticks, true);
    pop(slices, track, stamp.source, slice_place(track, stamp.ticks), args);
}

// The slice was going on since the track was first seen, so it is drawn from there. Those that
// end first lie innermost, and Perfetto nests by start: so each starts a nanosecond before the
// last. Where there is no room for that, the end is an instant.
void slice_end_unmatched(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                         struct label *label, enum slice_kind kind, struct arg_list args)
{
    struct fxt_arg copy[FXT_MAX_ARGS];
    const struct arg_list marked = emit_add_mark(copy, args, KEY_BEGAN_BEFORE_TRACE);
    const uint64_t nanosecond = slices->context->nanosecond;
    const uint64_t end = stamp.ticks;
    const bool can_enclose =
        track->unmatched_events > 0 && track->unmatched_levels > 0 && track->depth == 0;
    const uint32_t level = kind == SLICE_SYSCALL || !can_enclose ? 0 : track->unmatched_levels--;
    const uint64_t start = track->first_seen + level * nanosecond;
    if (can_enclose && start + nanosecond <= end && track->min_ticks <= end) {
        note_closed(track, start, end);
        write_event(slices, track, stamp.source, FXT_COMPLETE, start, label, marked,
                    slice_place(track, end));
    } else {
        slice_instant_slow(slices, track, stamp.source, end, label, marked);
    }
    if (kind == SLICE_SYSCALL)
        slice_forbid_unmatched(track);
}

void slice_end_slow(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                    struct label *label, enum slice_kind kind, struct arg_list args)
{
    const uint32_t depth = slice_depth_of(track, label);
    if (track->too_deep > 0 && kind == SLICE_NAMED) {
        track->too_deep--;
        emit_drop(&slices->emitter, stamp.source, DROP_TOO_DEEP);
    } else if (depth == SLICE_NOT_OPEN) {
        slice_end_unmatched(slices, track, stamp, label, kind, args);
    } else {
        slice_close_from(slices, track, depth + 1, stamp.ticks, true);
        pop(slices, track, stamp.source, slice_place(track, stamp.ticks), args);
    }
}

// ---- Slices that span a switch ----

void slice_carry(struct slice_tracker *slices, struct track *cpu, struct track *thread,
                 uint64_t ticks)
{
    uint32_t count = 0;
    if (thread != NULL) {
        if (thread->carried_capacity < cpu->depth) {
            thread->carried = heap_resize(slices->context->heap, thread->carried, cpu->capacity,
                                          sizeof(struct open_slice));
            thread->carried_capacity = cpu->capacity;
        }
        for (uint32_t depth = 0; depth < cpu->depth; depth++) {
            if (cpu->stack[depth].kind == SLICE_INTERRUPT || cpu->stack[depth].kind == SLICE_NAMED)
                thread->carried[count++] = cpu->stack[depth];
        }
        thread->carried_count = count;
    }
    slice_close_from(slices, cpu, 0, ticks, count < cpu->depth);
}

void slice_continue(struct slice_tracker *slices, struct track *cpu, struct track *thread,
                    uint64_t ticks)
{
    const struct fxt_arg args[] = {fxt_bool_arg(KEY_CONTINUED, true)};
    for (uint32_t i = 0; cpu != NULL && i < thread->carried_count; i++) {
        thread->carried[i].start = ticks;
        push(slices, cpu, NO_SOURCE_RECORD, thread->carried[i], ARGS(args));
    }
    thread->carried_count = 0;
}

// ---- Slices that the kernel timed itself ----

static uint32_t timed_depth(const struct track *track, uint64_t offset)
{
    uint32_t depth = track->depth - 1;
    while (depth != SLICE_NOT_OPEN && (track->stack[depth].kind != SLICE_TIMED ||
                                       track->stack[depth].word != (uint32_t)(offset / FXT_WORD)))
        depth--;
    return depth;
}

bool slice_awaits_timed_end(const struct track *track, uint64_t offset)
{
    return track->cut_short > 0 || timed_depth(track, offset) != SLICE_NOT_OPEN;
}

void slice_end_timed(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                     struct label *label, struct arg_list args)
{
    const uint32_t depth = timed_depth(track, stamp.offset);
    if (depth != SLICE_NOT_OPEN) {
        slice_close_from(slices, track, depth + 1, stamp.ticks, true);
        pop(slices, track, stamp.source, slice_place(track, stamp.ticks), NO_ARGS);
    } else if (track->too_deep > 0) {
        track->too_deep--;
    } else if (track->cut_short > 0) {
        track->cut_short--;
    } else {
        slice_end_unmatched(slices, track, stamp, label, SLICE_TIMED, args);
    }
}

void slice_leaf(struct slice_tracker *slices, struct track *track, struct stamp stamp, uint64_t end,
                struct label *label, struct arg_list args)
{
    if (track->is_shared) {
        slice_instant_slow(slices, track, stamp.source, stamp.ticks, label, args);
    } else if (track->depth < MAX_DEPTH) {
        const uint64_t start = place_start(slices, track, stamp.ticks, SLICE_TIMED);
        write_event(slices, track, stamp.source, FXT_COMPLETE, start, label, args,
                    slice_place(track, max_u64(start, end)));
    } else {
        drop_too_deep(slices, stamp);
    }
}

void slice_close_unsure(struct slice_tracker *slices, struct track *track, uint64_t ticks)
{
    uint32_t depth = track->depth;
    while (depth > 0 && track->stack[depth - 1].kind != SLICE_TIMED)
        depth--;
    slice_close_from(slices, track, depth, ticks, true);
}

void slice_expect_complete(struct slice_tracker *slices, struct track *track)
{
    if (track->closed != NULL)
        return;
    const bool is_first_of_run =
        track->min_ticks == track->run_start && track->late_from != UINT64_MAX;
    track->closed = closed_slices_new(slices->context->heap,
                                      is_first_of_run ? track->late_from : track->min_ticks);
    if (is_first_of_run && track->has_left_cpu)
        note_closed(track, track->off_since, track->run_start);
    update_fast_depth(track);
}

void slice_complete(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                    uint64_t start, struct label *label, struct arg_list args)
{
    const struct import_context *context = slices->context;
    uint64_t end = stamp.ticks;
    assert(track->closed != NULL);
    if (track->is_shared) {
        slice_instant_slow(slices, track, stamp.source, end, label, args);
        return;
    }
    slice_forbid_unmatched(track);
    if (end >= track->min_ticks || !closed_slices_take_child(track->closed, start, end)) {
        // It stays inside its segment and the open slice. A deferred one is written later, and
        // would lose a tie.
        uint64_t earliest = context->segment > 1 ? context->segment_start : 0;
        const bool is_in_deferred =
            slice_top_is(track, SLICE_DEFERRED) || slice_top_is(track, SLICE_ABSORBED);
        if (track->depth > 0)
            earliest = max_u64(earliest, track->stack[track->depth - 1].start +
                                             (is_in_deferred ? context->nanosecond : 0));
        end = track->min_ticks = max_u64(max_u64(end, earliest), track->min_ticks);
        track->late_from = UINT64_MAX;
        start = closed_slices_fit_start(track->closed, min_u64(start, end), earliest,
                                        context->nanosecond);
        closed_slices_add(track->closed, start, end, true);
    }
    write_event(slices, track, stamp.source, FXT_COMPLETE, start, label, args, end);
}
