#include "timeline/replay/slices.h"

#include "base/hints.h"

// Perfetto v47 nests up to the first, and today's to the second. That also bounds the work for
// each event.
enum {
    SHOWN_DEPTH = 255,
    MAX_DEPTH = 512,
};

void replay_hand_over(struct replay *replay, const struct track_state *track,
                      struct stacked_slice *slice)
{
    const struct timeline_event *start = &slice->start;
    const struct event_label *label = timeline_label(replay->timeline, start);
    const bool is_wanted = !slice->is_handed_over && label->is_kept &&
                           selection_keeps_span(replay->selection, start->ns, slice->end_ns);
    slice->is_handed_over = true;
    if (!is_wanted)
        return;
    const bool is_chosen = replay_chooses(replay, start);
    replay->selection->has_kept |= is_chosen && label->role != ROLE_LOSS;
    if (replay->observer == NULL)
        return;
    const uint64_t length_ns = selection_clip(replay->selection, slice->end_ns) -
                               selection_clip(replay->selection, start->ns);
    const uint64_t cpu_clock = track != NULL ? replay_cpu_clock(replay, track, slice->end_ns) : 0;
    const struct replay_slice found = {
        .start = start,
        .label = label,
        .end_word = slice->end_word,
        .length_ns = length_ns,
        .on_cpu_ns = min_u64(subtract_saturating(cpu_clock, slice->cpu_clock_at_start), length_ns),
        .self_ns = subtract_saturating(length_ns, slice->inner_ns),
        .parent = track != NULL && slice != track->stack
                      ? timeline_label(replay->timeline, &slice[-1].start)
                      : NULL,
        .around = track != NULL ? track->stack : NULL,
        .depth = track != NULL ? (size_t)(slice - track->stack) : 0,
        .detail = start->detail,
        .marks = start->marks |
                 (length_ns != slice->end_ns - start->ns ? (unsigned)MARK_CLIPPED : 0) |
                 (slice->never_ends ? (unsigned)MARK_UNFINISHED : 0),
        .never_ends = slice->never_ends,
        .is_chosen = is_chosen,
    };
    replay->observer->on_slice(replay->observer->context, &found);
}

void replay_hand_over_lone_end(const struct replay *replay, const struct timeline_event *end)
{
    if (replay->observer != NULL && replay->observer->on_lone_end != NULL &&
        replay_keeps(replay, end))
        replay->observer->on_lone_end(replay->observer->context, end);
}

static void set_end(const struct replay *replay, struct track_state *track,
                    struct stacked_slice *stacked, uint64_t ns)
{
    stacked->end_ns = max_u64(ns, stacked->start.ns);
    track->with_known_end++;
    if (stacked != track->stack)
        stacked[-1].inner_ns += selection_clip(replay->selection, stacked->end_ns) -
                                selection_clip(replay->selection, stacked->start.ns);
}

static void pop(struct replay *replay, struct track_state *track)
{
    track->with_known_end--;
    replay_hand_over(replay, track, &track->stack[--track->depth]);
}

static const struct timeline_event *start_by_name(const struct stacked_slice *slice)
{
    return slice->is_stand_in ? &slice->stands_for : &slice->start;
}

// Ends the slices inside the one at `level` with it, as Perfetto does.
static void cut_short(struct replay *replay, struct track_state *track, size_t level)
{
    while (track->depth > level) {
        struct stacked_slice *top = &track->stack[track->depth - 1];
        if (top->end_ns == NOT_ENDED) {
            replay_report(replay, DIAG_SLICE_OVERLAP, start_by_name(top),
                          "outlasts the one around it");
            set_end(replay, track, top, track->stack[level].end_ns);
        }
        pop(replay, track);
    }
}

static NEVER_INLINE void pop_ended_slow(struct replay *replay, struct track_state *track,
                                        uint64_t now)
{
    bool has_open_child = false;
    for (size_t level = track->depth; level-- > 0 && track->with_known_end > 0;) {
        const uint64_t end_ns = track->stack[level].end_ns;
        if (end_ns == NOT_ENDED) {
            has_open_child = true;
        } else if (has_open_child && end_ns < now) {
            cut_short(replay, track, level);
            has_open_child = false;
        } else if (end_ns <= now && level + 1 == track->depth) {
            pop(replay, track);
        }
    }
}

static ALWAYS_INLINE void pop_ended(struct replay *replay, struct track_state *track, uint64_t now)
{
    while (track->with_known_end > 0 && track->stack[track->depth - 1].end_ns <= now)
        pop(replay, track);
    if (track->with_known_end > 0)
        pop_ended_slow(replay, track, now);
}

static void settle_start_off_cpu(const struct replay *replay, struct track_state *track,
                                 uint64_t now)
{
    // Wakeups without switches do not say who runs, and thread 0 may be several threads.
    const bool is_sure = replay->timeline->cpu_count > 0 &&
                         replay_thread(replay, (uint32_t)(track - replay->tracks))->tid != 0;
    if (track->has_start_off_cpu && track->start_off_cpu.ns < now)
        replay_report(replay, is_sure ? DIAG_SLICE_OFF_CPU : DIAG_SLICE_MAYBE_OFF_CPU,
                      &track->start_off_cpu, "starts while it is off the CPU");
    track->has_start_off_cpu = false;
}

static void check_start(const struct replay *replay, struct track_state *track,
                        const struct timeline_event *start)
{
    if (timeline_label(replay->timeline, start)->name->length == 0)
        replay_report(replay, DIAG_SLICE_UNNAMED, start, "has no name");
    if (track->depth == MAX_DEPTH)
        replay_report(replay, DIAG_SLICE_TOO_DEEP, start, "is inside 512 others");
    else if (track->depth + 1 >= SHOWN_DEPTH)
        replay_report(replay, DIAG_SLICE_DEEP, start,
                      "is inside 254 others, too deep for Perfetto v47");
    if (start->type == EVENT_SPAN && track->depth > 0 &&
        start->end_ns > track->stack[track->depth - 1].end_ns)
        replay_report(replay, DIAG_SLICE_OVERLAP, start, "outlasts the one around it");
    if (track->presence == PRESENCE_OFF_CPU && track->since.ns < start->ns) {
        settle_start_off_cpu(replay, track, start->ns);
        track->start_off_cpu = *start;
        track->has_start_off_cpu = true;
    }
}

void replay_start_slice(struct replay *replay, const struct timeline_event *start)
{
    struct track_state *track = &replay->tracks[start->track];
    pop_ended(replay, track, start->ns);
    check_start(replay, track, start);
    if (timeline_label(replay->timeline, start)->role == ROLE_LOSS)
        replay->last_loss_ns = start->ns;
    if (track->depth == MAX_DEPTH) {
        diagnostics_add(replay->timeline->diagnostics, DIAG_DEPTH_LIMIT,
                        timeline_event_offset(start),
                        "slices nest more than %d deep; the deeper ones were left out", MAX_DEPTH);
        track->begins_too_deep += start->type == EVENT_BEGIN;
        return;
    }
    track->stack = list_make_room(replay->timeline->heap, track->stack, track->depth,
                                  &track->capacity, sizeof *track->stack);
    struct stacked_slice *stacked = &track->stack[track->depth++];
    // Field by field, as compilers turn an initializer of this size into a slow block fill.
    stacked->start = *start;
    stacked->end_ns = NOT_ENDED;
    stacked->cpu_clock_at_start = replay_cpu_clock(replay, track, start->ns);
    stacked->inner_ns = 0;
    stacked->end_word = NO_RECORD;
    stacked->never_ends = stacked->is_handed_over = stacked->is_stand_in = false;
    if (start->type == EVENT_SPAN)
        set_end(replay, track, stacked, start->end_ns);
}

// Perfetto closes the slice at `level` whatever the end's name. If that names a slice further out,
// the inner one has lost its end, or the two cross: which of these shows when the outer is closed.
static void follow_names(const struct replay *replay, struct track_state *track, size_t level,
                         const struct timeline_event *end)
{
    const struct timeline *timeline = replay->timeline;
    const struct interned *name = timeline_label(timeline, end)->name;
    struct stacked_slice *inner = &track->stack[level];
    struct stacked_slice *named = inner;
    for (size_t i = level + 1; i-- > 0 && name->length > 0;) {
        if (track->stack[i].end_ns == NOT_ENDED &&
            timeline_label(timeline, start_by_name(&track->stack[i]))->name == name) {
            named = &track->stack[i];
            break;
        }
    }
    if (named->is_stand_in)
        replay_report(replay, DIAG_SLICE_OVERLAP, &named->stands_for, "outlasts the one around it");
    if (named != inner) {
        named->stands_for = *start_by_name(inner);
        named->is_stand_in = true;
    }
}

void replay_end_slice(struct replay *replay, const struct timeline_event *end)
{
    struct track_state *track = &replay->tracks[end->track];
    if (track->begins_too_deep > 0) {
        track->begins_too_deep--;
        return;
    }
    pop_ended(replay, track, end->ns);
    if (track->with_known_end == track->depth) {
        // Outside all others, it may have begun before the trace did.
        replay_report(replay, track->depth == 0 ? DIAG_SLICE_OPEN_AT_START : DIAG_END_WITHOUT_BEGIN,
                      end, "ends but never began");
        replay_hand_over_lone_end(replay, end);
        return;
    }
    size_t level = track->depth - 1;
    while (track->stack[level].end_ns != NOT_ENDED)
        level--;
    follow_names(replay, track, level, end);
    struct stacked_slice *stacked = &track->stack[level];
    stacked->start.marks |= end->marks;
    stacked->end_word = end->word;
    if (end->detail != 0 && end->label == stacked->start.label)
        stacked->start.detail = end->detail;
    set_end(replay, track, stacked, end->ns);
    if (level + 1 == track->depth)
        pop(replay, track);
    else
        replay_report(replay, DIAG_SLICE_OVERLAP, &stacked[1].start, "outlasts the one around it");
}

void replay_slices_before_switch(struct replay *replay, struct track_state *track, uint64_t ns)
{
    settle_start_off_cpu(replay, track, ns);
    for (size_t level = 0; level < track->depth && track->with_known_end > 0; level++) {
        if (track->stack[level].end_ns <= ns)
            replay_hand_over(replay, track, &track->stack[level]);
    }
}

void replay_finish_slices(struct replay *replay, struct track_state *track)
{
    settle_start_off_cpu(replay, track, NOT_ENDED);
    bool is_inside_ended = false;
    for (size_t level = 0; level < track->depth; level++) {
        struct stacked_slice *stacked = &track->stack[level];
        is_inside_ended |= stacked->end_ns < replay->timeline->extent->last_ns;
        if (stacked->end_ns == NOT_ENDED) {
            if (is_inside_ended || stacked->is_stand_in)
                replay_report(replay, DIAG_SLICE_NEVER_ENDS, start_by_name(stacked),
                              "begins but never ends, though the one around it does");
            else
                replay_report(replay, DIAG_SLICE_OPEN_AT_END, &stacked->start,
                              "begins but never ends");
            stacked->never_ends = true;
            set_end(replay, track, stacked, replay->timeline->extent->last_ns);
        }
    }
    for (size_t level = 0; level < track->depth; level++)
        replay_hand_over(replay, track, &track->stack[level]);
}
