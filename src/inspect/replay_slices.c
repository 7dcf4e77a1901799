#include "inspect/replay_state.h"

// Perfetto v47 nests no deeper. It also bounds the work for each event.
enum {
    MAX_DEPTH = 255
};

static void report(const struct replay *replay, enum finding_kind kind, const struct moment *event,
                   const char *fault)
{
    replay_report_event(replay, kind, event, "slice", fault);
}

static void hand_over(struct replay *replay, const struct track_state *track,
                      struct stacked_slice *stacked)
{
    const struct moment *start = stacked->start;
    const struct filter *filter = replay->filter;
    const bool is_wanted = !stacked->is_handed_over && replay->observer != NULL &&
                           replay_keeps(replay, start) &&
                           filter_keeps_span(filter, start->ns, stacked->end_ns);
    stacked->is_handed_over = true;
    if (!is_wanted)
        return;
    const uint64_t start_ns = filter_clip(filter, start->ns);
    const uint64_t end_ns = filter_clip(filter, stacked->end_ns);
    const bool is_clipped = start_ns != start->ns || end_ns != stacked->end_ns;
    const uint64_t on_cpu_ns = subtract_saturating(replay_cpu_clock(replay, track, stacked->end_ns),
                                                   stacked->cpu_clock_at_start);
    const struct slice slice = {
        .track = start->track,
        .label = timeline_label(replay->timeline, start),
        .length_ns = end_ns - start_ns,
        .on_cpu_ns = min_u64(on_cpu_ns, end_ns - start_ns),
        .detail = stacked->detail,
        .marks = stacked->marks | (is_clipped ? (unsigned)MARK_CLIPPED : 0),
    };
    replay->observer->on_slice(replay->observer->context, &slice);
}

static void set_end(struct track_state *track, struct stacked_slice *stacked, uint64_t ns)
{
    stacked->end_ns = max_u64(ns, stacked->start->ns);
    track->with_known_end++;
}

static void pop(struct replay *replay, struct track_state *track)
{
    track->with_known_end--;
    hand_over(replay, track, &track->stack[--track->depth]);
}

// Ends the slices inside the one at `level` with it, as Perfetto does.
static void cut_short(struct replay *replay, struct track_state *track, size_t level)
{
    while (track->depth > level) {
        struct stacked_slice *top = &track->stack[track->depth - 1];
        if (top->end_ns == NOT_ENDED) {
            report(replay, FINDING_SLICE_OVERLAP, top->start, "outlasts the one around it");
            set_end(track, top, track->stack[level].end_ns);
        }
        pop(replay, track);
    }
}

static void pop_ended(struct replay *replay, struct track_state *track, uint64_t now)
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

static void settle_start_off_cpu(const struct replay *replay, struct track_state *track,
                                 uint64_t now)
{
    if (track->start_off_cpu != NULL && track->start_off_cpu->ns < now)
        report(replay, FINDING_SLICE_OFF_CPU, track->start_off_cpu,
               "starts while it is off the CPU");
    track->start_off_cpu = NULL;
}

static void check_start(const struct replay *replay, struct track_state *track,
                        const struct moment *start)
{
    if (timeline_label(replay->timeline, start)->name->length == 0)
        report(replay, FINDING_SLICE_UNNAMED, start, "has no name");
    if (track->depth + 1 >= MAX_DEPTH)
        report(replay, FINDING_SLICE_TOO_DEEP, start, "is inside 254 others");
    if (start->type == MOMENT_SPAN && track->depth > 0 &&
        start->end_ns > track->stack[track->depth - 1].end_ns)
        report(replay, FINDING_SLICE_OVERLAP, start, "outlasts the one around it");
    if (track->presence == PRESENCE_OFF_CPU && track->since->ns < start->ns) {
        settle_start_off_cpu(replay, track, start->ns);
        track->start_off_cpu = start;
    }
}

void replay_start_slice(struct replay *replay, const struct moment *start)
{
    struct track_state *track = &replay->tracks[start->track];
    pop_ended(replay, track, start->ns);
    check_start(replay, track, start);
    if (track->depth == MAX_DEPTH) {
        track->begins_too_deep += start->type == MOMENT_BEGIN;
        return;
    }
    track->stack = make_room(replay->timeline->heap, track->stack, track->depth, &track->capacity,
                             sizeof *track->stack);
    struct stacked_slice *stacked = &track->stack[track->depth++];
    *stacked = (struct stacked_slice){
        .start = start,
        .end_ns = NOT_ENDED,
        .cpu_clock_at_start = replay_cpu_clock(replay, track, start->ns),
        .detail = start->detail,
        .marks = (uint8_t)start->marks,
    };
    if (start->type == MOMENT_SPAN)
        set_end(track, stacked, start->end_ns);
}

void replay_end_slice(struct replay *replay, const struct moment *end)
{
    struct track_state *track = &replay->tracks[end->track];
    if (track->begins_too_deep > 0) {
        track->begins_too_deep--;
        return;
    }
    pop_ended(replay, track, end->ns);
    if (track->with_known_end == track->depth) {
        report(replay, FINDING_END_WITHOUT_BEGIN, end, "ends but never began");
        return;
    }
    // An end closes the innermost open slice, whatever its name.
    size_t level = track->depth - 1;
    while (track->stack[level].end_ns != NOT_ENDED)
        level--;
    struct stacked_slice *stacked = &track->stack[level];
    stacked->marks |= (uint8_t)end->marks;
    if (end->detail != 0 && end->label == stacked->start->label)
        stacked->detail = end->detail;
    set_end(track, stacked, end->ns);
    if (level + 1 == track->depth)
        pop(replay, track);
    else
        report(replay, FINDING_SLICE_OVERLAP, stacked[1].start, "outlasts the one around it");
}

void replay_slices_before_switch(struct replay *replay, struct track_state *track, uint64_t ns)
{
    settle_start_off_cpu(replay, track, ns);
    for (size_t level = 0; level < track->depth && track->with_known_end > 0; level++) {
        if (track->stack[level].end_ns <= ns)
            hand_over(replay, track, &track->stack[level]);
    }
}

void replay_finish_slices(struct replay *replay, struct track_state *track)
{
    settle_start_off_cpu(replay, track, NOT_ENDED);
    for (size_t level = 0; level < track->depth; level++) {
        struct stacked_slice *stacked = &track->stack[level];
        if (stacked->end_ns == NOT_ENDED) {
            report(replay, FINDING_SLICE_NEVER_ENDS, stacked->start, "begins but never ends");
            stacked->marks |= MARK_UNFINISHED;
            set_end(track, stacked, replay->timeline->last_ns);
        }
        hand_over(replay, track, stacked);
    }
}
