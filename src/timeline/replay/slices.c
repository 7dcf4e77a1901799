#include "timeline/replay/slices.h"

#include "base/hints.h"

// Perfetto v47 nests up to the first, and today's to the second. That also bounds the work for
// each event.
enum {
    SHOWN_DEPTH = 255,
    MAX_DEPTH = 512,
};

// For a begin, whose `end` may be only a time and marks.
static void put_end(const struct replay *replay, const struct stacked_slice *slice,
                    const struct item *end, const struct item_form *form)
{
    struct item whole = slice->start;
    whole.type = ITEM_END;
    whole.ns = slice->end_ns;
    whole.start_ns = slice->start.ns;
    whole.marks = end->marks;
    whole.detail = end->label == slice->start.label ? end->detail : 0;
    sink_put(replay->sink, &whole, form);
}

static void set_end(struct track_state *track, struct stacked_slice *stacked, uint64_t ns)
{
    stacked->end_ns = max_u64(ns, stacked->start.ns);
    track->with_known_end++;
}

static NEVER_INLINE void end_without_record(const struct replay *replay, struct track_state *track,
                                            struct stacked_slice *stacked, struct item end)
{
    set_end(track, stacked, end.ns);
    if (replay->form == NULL) {
        put_end(replay, stacked, &end, NULL);
        return;
    }
    const struct trace_thread *thread = replay_thread(replay, stacked->start.track);
    const struct item_form form = {
        .ticks = viewer_first_tick(stacked->end_ns, stacked->ticks_per_second),
        .ticks_per_second = stacked->ticks_per_second,
        .order = replay->form->order,
        .thread = {.fxt.koids = {thread->process->pid, thread->tid},
                   .is_chosen = selection_keeps_thread(thread)},
        .label = stacked->written_label,
        .subtype = FXT_END,
    };
    put_end(replay, stacked, &end, &form);
}

static void pop(struct track_state *track)
{
    track->with_known_end--;
    track->depth--;
}

static const struct item *start_by_name(const struct stacked_slice *slice)
{
    return slice->is_misnamed ? &slice->by_name : &slice->start;
}

// Ends the slices inside the one at `level` with it, as Perfetto does.
static void cut_short(struct replay *replay, struct track_state *track, size_t level)
{
    while (track->depth > level) {
        struct stacked_slice *top = &track->stack[track->depth - 1];
        if (top->end_ns == NOT_ENDED) {
            replay_report(replay, DIAG_SLICE_OVERLAP, start_by_name(top),
                          "outlasts the one around it");
            end_without_record(replay, track, top, (struct item){.ns = track->stack[level].end_ns});
        }
        pop(track);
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
            pop(track);
        }
    }
}

static ALWAYS_INLINE void pop_ended(struct replay *replay, struct track_state *track, uint64_t now)
{
    while (track->with_known_end > 0 && track->stack[track->depth - 1].end_ns <= now)
        pop(track);
    if (track->with_known_end > 0)
        pop_ended_slow(replay, track, now);
}

static void settle_start_off_cpu(const struct replay *replay, struct track_state *track,
                                 uint64_t now)
{
    // Wakeups without switches do not say who runs, and thread 0 may be several threads.
    const bool is_sure = replay->trace->has_switches &&
                         replay_thread(replay, (uint32_t)(track - replay->tracks))->tid != 0;
    if (track->has_start_off_cpu && track->start_off_cpu.ns < now)
        replay_report(replay, is_sure ? DIAG_SLICE_OFF_CPU : DIAG_SLICE_MAYBE_OFF_CPU,
                      &track->start_off_cpu, "starts while it is off the CPU");
    track->has_start_off_cpu = false;
}

// A program goes on logging where the kernel's records are missing.
static bool is_known_off_cpu(const struct replay *replay, const struct track_state *track,
                             const struct item *start)
{
    return trace_label(replay->trace, start)->is_of_kernel ||
           ((start->ns <= replay->trace->kernel.last_ns || replay->timeline->providers < 2) &&
            coverage_mark(&replay->coverage, track->next_loss) == NULL);
}

static void check_start(const struct replay *replay, struct track_state *track,
                        const struct item *start)
{
    if (trace_label(replay->trace, start)->name->length == 0)
        replay_report(replay, DIAG_SLICE_UNNAMED, start, "has no name");
    if (track->depth == MAX_DEPTH)
        replay_report(replay, DIAG_SLICE_TOO_DEEP, start, "is inside 512 others");
    else if (track->depth + 1 >= SHOWN_DEPTH)
        replay_report(replay, DIAG_SLICE_DEEP, start,
                      "is inside 254 others, too deep for Perfetto v47");
    if (start->type == ITEM_SPAN && track->depth > 0 &&
        start->end_ns > track->stack[track->depth - 1].end_ns)
        replay_report(replay, DIAG_SLICE_OVERLAP, start, "outlasts the one around it");
    if (track->presence == PRESENCE_OFF_CPU && track->since_ns < start->ns &&
        is_known_off_cpu(replay, track, start)) {
        settle_start_off_cpu(replay, track, start->ns);
        track->start_off_cpu = *start;
        track->has_start_off_cpu = true;
    }
}

void replay_start_slice(struct replay *replay, const struct item *start)
{
    struct track_state *track = &replay->tracks[start->track];
    pop_ended(replay, track, start->ns);
    check_start(replay, track, start);
    if (track->depth == MAX_DEPTH) {
        diagnostics_add(replay->timeline->diagnostics, DIAG_DEPTH_LIMIT, item_offset(start),
                        "slices nest more than %d deep; the deeper ones were left out", MAX_DEPTH);
        track->begins_too_deep += start->type == ITEM_BEGIN;
        return;
    }
    track->stack = list_make_room(replay->trace->heap, track->stack, track->depth, &track->capacity,
                                  sizeof *track->stack);
    struct stacked_slice *stacked = &track->stack[track->depth++];
    // Field by field, as compilers turn an initializer of this size into a slow block fill.
    stacked->start = *start;
    stacked->end_ns = NOT_ENDED;
    stacked->is_misnamed = false;
    if (replay->form != NULL) {
        stacked->written_label = replay->form->label;
        stacked->ticks_per_second = replay->form->ticks_per_second;
    }
    if (start->type == ITEM_SPAN)
        set_end(track, stacked, start->end_ns);
    sink_put(replay->sink, start, replay->form);
}

// Perfetto closes the slice at `level` whatever the end's name. If that names a slice further out,
// the inner one has lost its end, or the two cross: which of these shows when the outer is closed.
static void follow_names(const struct replay *replay, struct track_state *track, size_t level,
                         const struct item *end)
{
    const struct interned *name = trace_label(replay->trace, end)->name;
    // An interrupt's begin is named after its vector, which its end lacks.
    const bool tells = name->length > 0 && !trace_label(replay->trace, end)->is_any_vector;
    struct stacked_slice *inner = &track->stack[level];
    struct stacked_slice *named = inner;
    for (size_t i = level + 1; i-- > 0 && tells;) {
        if (track->stack[i].end_ns == NOT_ENDED &&
            trace_label(replay->trace, start_by_name(&track->stack[i]))->name == name) {
            named = &track->stack[i];
            break;
        }
    }
    if (named->is_misnamed)
        replay_report(replay, DIAG_SLICE_OVERLAP, &named->by_name, "outlasts the one around it");
    if (named != inner) {
        named->by_name = *start_by_name(inner);
        named->is_misnamed = true;
    }
}

void replay_end_slice(struct replay *replay, const struct item *end)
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
        return;
    }
    size_t level = track->depth - 1;
    while (track->stack[level].end_ns != NOT_ENDED)
        level--;
    follow_names(replay, track, level, end);
    struct stacked_slice *stacked = &track->stack[level];
    set_end(track, stacked, end->ns);
    put_end(replay, stacked, end, replay->form);
    if (level + 1 == track->depth)
        pop(track);
    else
        replay_report(replay, DIAG_SLICE_OVERLAP, &stacked[1].start, "outlasts the one around it");
}

void replay_slices_before_switch(const struct replay *replay, struct track_state *track,
                                 uint64_t ns)
{
    settle_start_off_cpu(replay, track, ns);
}

void replay_finish_slices(struct replay *replay, struct track_state *track)
{
    settle_start_off_cpu(replay, track, NOT_ENDED);
    bool is_inside_ended = false;
    for (size_t level = 0; level < track->depth; level++) {
        struct stacked_slice *stacked = &track->stack[level];
        is_inside_ended |= stacked->end_ns < replay->trace->extent.last_ns;
        if (stacked->end_ns == NOT_ENDED) {
            if (is_inside_ended || stacked->is_misnamed)
                replay_report(replay, DIAG_SLICE_NEVER_ENDS, start_by_name(stacked),
                              "begins but never ends, though the one around it does");
            else
                replay_report(replay, DIAG_SLICE_OPEN_AT_END, &stacked->start,
                              "begins but never ends");
        }
    }
    const struct item end = {.ns = replay->trace->extent.last_ns,
                             .marks = MARK_UNFINISHED | MARK_NO_RECORD};
    for (size_t level = track->depth; level-- > 0;) {
        if (track->stack[level].end_ns == NOT_ENDED)
            end_without_record(replay, track, &track->stack[level], end);
    }
}
