#include "ktrace/recovery/classify.h"

enum {
    // An unwritten slot holds fewer old records than this; an earlier run's leftovers hold more.
    MANY_STALE_RECORDS = 4,
    RECENT_EVENTS = 32,
    SOON = 512, // bytes within which an event of this run vouches for a name, whatever lies between
};

static bool is_among_leftovers(const struct ktrace_recovery *recovery)
{
    return recovery->hole.is_open && recovery->hole.stale_records >= MANY_STALE_RECORDS;
}

static bool is_in_step(const struct ktrace_recovery *recovery, const struct ktrace_place *place)
{
    return (place->offset - recovery->hole.start) % KTRACE_ALIGNMENT == 0;
}

static bool is_current_record_at(const struct ktrace_recovery *recovery,
                                 const struct ktrace_place *place, size_t at)
{
    if (place->size - at < KTRACE_TINY_SIZE || !recovery->timing.has_started)
        return false;
    const struct ktrace_frame frame =
        ktrace_frame_at(place->framer, place->bytes + at, place->size - at);
    return frame.fit == KTRACE_FIT_EXACT && frame.time_at != 0 && frame.size <= place->size - at &&
           (ktrace_has_distinctive_tag(&frame) || !is_among_leftovers(recovery)) &&
           ktrace_time_is_near(&recovery->timing, load_le64(place->bytes + at + frame.time_at));
}

// What the records that follow without a break lead to.
struct next_timed_record {
    enum {
        NEXT_NOTHING,
        NEXT_NAMES_ONLY, // more records, but none with a time
        NEXT_END,        // of the input
        NEXT_CURRENT,
        NEXT_STALE,
    } kind;
    size_t at;
    uint64_t ticks; // if current or stale
};

static struct next_timed_record find_next_timed(const struct ktrace_recovery *recovery,
                                                const struct ktrace_place *place)
{
    struct next_timed_record next_timed = {.kind = NEXT_NOTHING, .at = place->frame.size};
    while (place->size - next_timed.at >= KTRACE_ALIGNMENT) {
        const uint8_t *record = place->bytes + next_timed.at;
        const size_t left = place->size - next_timed.at;
        const struct ktrace_frame frame = ktrace_frame_at(place->framer, record, left);
        if (frame.fit == KTRACE_FIT_NONE || frame.size > left)
            break;
        if (frame.time_at != 0 && frame.fit == KTRACE_FIT_EXACT) {
            next_timed.ticks = load_le64(record + frame.time_at);
            next_timed.kind = ktrace_time_is_stale(&recovery->timing, next_timed.ticks)
                                  ? NEXT_STALE
                                  : NEXT_CURRENT;
            return next_timed;
        }
        if (frame.fit == KTRACE_FIT_EXACT)
            next_timed.kind = NEXT_NAMES_ONLY;
        next_timed.at += frame.size;
    }
    if (next_timed.at == place->size && place->ends_input)
        next_timed.kind = NEXT_END;
    return next_timed;
}

static bool names_what_was_just_made(const struct ktrace_recovery *recovery,
                                     const struct ktrace_place *place, uint64_t events_back)
{
    const struct ktrace_window *window = recovery->window;
    for (uint64_t back = 1; back <= min_u64(events_back, window->added - window->taken); back++) {
        const struct ktrace_event *event = ktrace_window_at(window, window->added - back);
        if ((event->kind == KTRACE_THREAD_CREATE || event->kind == KTRACE_PROC_CREATE) &&
            event->a == load_le32(place->bytes + 4))
            return true;
    }
    return false;
}

static bool has_current_record(const struct ktrace_recovery *recovery,
                               const struct ktrace_place *place, size_t from, size_t to)
{
    for (size_t at = from; at < min_size(to, place->size); at += KTRACE_ALIGNMENT) {
        if (is_current_record_at(recovery, place, at))
            return true;
    }
    return false;
}

static enum record_class classify_timeless_in_hole(const struct ktrace_recovery *recovery,
                                                   const struct ktrace_place *place)
{
    const struct next_timed_record next_timed = find_next_timed(recovery, place);
    if (place->frame.kind == KTRACE_TICKS_PER_MS || place->frame.kind == KTRACE_VERSION)
        return next_timed.kind != NEXT_NOTHING ||
                       place->offset == recovery->start + KTRACE_QUAD_SIZE
                   ? RECORD_IS_GOOD
                   : RECORD_IS_NOTHING;
    if (next_timed.kind == NEXT_NOTHING && !is_in_step(recovery, place))
        return RECORD_IS_NOTHING;
    if (next_timed.kind == NEXT_CURRENT && !is_among_leftovers(recovery))
        return RECORD_IS_GOOD;
    const bool is_doubtful = next_timed.kind == NEXT_STALE || recovery->hole.stale_records > 0;
    return is_doubtful && !has_current_record(recovery, place, next_timed.at, next_timed.at + SOON)
               ? RECORD_IS_STALE
               : RECORD_IS_GOOD;
}

// A record with no time is judged by its neighbours.
static enum record_class classify_timeless(struct ktrace_recovery *recovery,
                                           const struct ktrace_place *place)
{
    const bool is_name = ktrace_is_name(place->frame.kind);
    // An old name cannot hold the koid of what the last record made.
    if (is_name && place->frame.fit == KTRACE_FIT_EXACT && !recovery->hole.is_open &&
        names_what_was_just_made(recovery, place, 1))
        return RECORD_IS_GOOD;
    // An unwritten slot can hold the start of an old name that was longer than the slot.
    if (is_name && has_current_record(recovery, place, KTRACE_ALIGNMENT, place->frame.size))
        return RECORD_IS_STALE;
    if (recovery->hole.is_open)
        return classify_timeless_in_hole(recovery, place);
    if (place->frame.fit == KTRACE_FIT_EXACT && place->offset < recovery->timeless_are_current_to)
        return RECORD_IS_GOOD;

    const struct next_timed_record next_timed = find_next_timed(recovery, place);
    if (place->frame.fit == KTRACE_FIT_LOOSE && next_timed.kind == NEXT_NOTHING)
        return RECORD_IS_NOTHING;
    if (next_timed.kind == NEXT_STALE && is_name &&
        !has_current_record(recovery, place, next_timed.at, next_timed.at + SOON))
        return names_what_was_just_made(recovery, place, RECENT_EVENTS) ? RECORD_IS_GOOD
                                                                        : RECORD_IS_STALE;
    if (next_timed.kind != NEXT_NOTHING)
        recovery->timeless_are_current_to = place->offset + next_timed.at;
    return RECORD_IS_GOOD;
}

// Whether the following records could have been logged next.
static bool next_records_agree(const struct ktrace_recovery *recovery,
                               const struct ktrace_place *place)
{
    const struct next_timed_record next_timed = find_next_timed(recovery, place);
    if (next_timed.kind == NEXT_CURRENT)
        return ktrace_time_may_follow(&recovery->timing, ktrace_place_ticks(place),
                                      next_timed.ticks);
    return next_timed.kind == NEXT_NAMES_ONLY || next_timed.kind == NEXT_END;
}

// Any bytes in a hole may look like a tag, and in old records the same false tag recurs. The less
// the tag says, the more the time and the following records must.
static bool may_end_hole(const struct ktrace_recovery *recovery, const struct ktrace_place *place)
{
    const bool is_near = ktrace_time_is_near(&recovery->timing, ktrace_place_ticks(place));
    const bool may_be_first = !recovery->timing.has_started && is_in_step(recovery, place);
    if (ktrace_has_distinctive_tag(&place->frame))
        return is_near || may_be_first || next_records_agree(recovery, place);
    if (is_in_step(recovery, place) && !is_among_leftovers(recovery))
        return is_near || next_records_agree(recovery, place);
    return is_near && is_current_record_at(recovery, place, place->frame.size);
}

static bool is_credible(const struct ktrace_recovery *recovery, const struct ktrace_place *place)
{
    // A false first event would make all the true ones look old, and a list of names can hide them.
    const uint32_t group = ktrace_tag_group(load_le32(place->bytes));
    const bool is_usual = place->frame.fit == KTRACE_FIT_EXACT && !recovery->hole.is_open &&
                          (group == KTRACE_GROUP_PROBE || group == KTRACE_GROUP_SCHED);
    if (!recovery->timing.has_started && !ktrace_has_distinctive_tag(&place->frame) && !is_usual &&
        find_next_timed(recovery, place).kind == NEXT_NAMES_ONLY)
        return false;
    if (recovery->hole.is_open)
        return may_end_hole(recovery, place);
    if (place->frame.fit == KTRACE_FIT_EXACT ||
        ktrace_time_is_near(&recovery->timing, ktrace_place_ticks(place)))
        return true;
    return next_records_agree(recovery, place);
}

static enum record_class classify_timed(struct ktrace_recovery *recovery,
                                        const struct ktrace_place *place)
{
    const uint64_t ticks = ktrace_place_ticks(place);
    const bool is_in_hole = recovery->hole.is_open;
    enum time_verdict verdict = TIME_STALE;
    if (!is_in_hole || !ktrace_time_is_stale(&recovery->timing, ticks)) {
        if (!is_credible(recovery, place))
            return RECORD_IS_NOTHING;
        verdict = ktrace_judge_time(&recovery->timing, place, recovery->window->added);
    }
    if (verdict == TIME_CURRENT)
        return RECORD_IS_GOOD;
    if (place->frame.fit != KTRACE_FIT_EXACT || ticks == 0)
        return RECORD_IS_NOTHING;

    // Unless a record follows, more than the time may be wrong.
    const struct next_timed_record next_timed = find_next_timed(recovery, place);
    if (verdict == TIME_STALE)
        return ktrace_has_distinctive_tag(&place->frame) || next_timed.kind == NEXT_STALE
                   ? RECORD_IS_STALE
                   : RECORD_IS_NOTHING;
    const bool is_followed = next_timed.kind == NEXT_STALE
                                 ? ktrace_has_distinctive_tag(&place->frame)
                                 : next_timed.kind != NEXT_NOTHING;
    return !is_in_hole && is_followed ? RECORD_HAS_WILD_TIME : RECORD_IS_NOTHING;
}

static bool is_padding(struct ktrace_recovery *recovery, const struct ktrace_place *place)
{
    if (!recovery->kernel->may_have_padding)
        return false;
    if (place->offset < recovery->timeless_are_current_to)
        return true;
    const struct next_timed_record next_timed = find_next_timed(recovery, place);
    if (next_timed.kind == NEXT_NOTHING || next_timed.kind == NEXT_STALE)
        return false;
    recovery->timeless_are_current_to = place->offset + next_timed.at;
    return true;
}

enum record_class ktrace_classify_record(struct ktrace_recovery *recovery,
                                         struct ktrace_place *place)
{
    const bool is_in_hole = recovery->hole.is_open;
    if (place->size < sizeof(uint32_t))
        return is_in_hole ? RECORD_IS_NOTHING : RECORD_IS_CUT;
    place->frame = ktrace_frame_at(place->framer, place->bytes, place->size);
    if (place->frame.fit == KTRACE_FIT_NONE || (is_in_hole && place->frame.fit != KTRACE_FIT_EXACT))
        return RECORD_IS_NOTHING;
    if (place->frame.size > place->size)
        return is_in_hole ? RECORD_IS_NOTHING : RECORD_IS_CUT;

    if (place->frame.fit == KTRACE_FIT_PADDING)
        return is_padding(recovery, place) ? RECORD_IS_PADDING : RECORD_IS_NOTHING;
    if (place->frame.kind == KTRACE_WRAPPED_EVENT && place->frame.fit == KTRACE_FIT_LOOSE &&
        recovery->kernel->generation != KTRACE_GEN_2022)
        return RECORD_IS_NOTHING;
    return place->frame.time_at != 0 ? classify_timed(recovery, place)
                                     : classify_timeless(recovery, place);
}

size_t ktrace_measure_leftover(const struct ktrace_recovery *recovery,
                               const struct ktrace_place *place)
{
    if (!is_among_leftovers(recovery))
        return 1;
    const struct next_timed_record next_timed = find_next_timed(recovery, place);
    if (next_timed.kind != NEXT_STALE && next_timed.kind != NEXT_NAMES_ONLY)
        return 1;
    // A list of names stands or falls as one.
    return ktrace_is_name(place->frame.kind) ? next_timed.at : place->frame.size;
}
