#include "ktrace/recovery.h"

static struct lookahead after(const struct ktrace_reader *reader, const struct place *place,
                              size_t size)
{
    return (struct lookahead){&reader->framer, place->bytes + size, place->size - size,
                              place->ends_input};
}

static bool is_fresh_record_at(const struct ktrace_reader *reader, const struct place *place,
                               size_t at)
{
    if (place->size - at < KTRACE_TINY_SIZE || !reader->timing.has_started)
        return false;
    const struct ktrace_frame frame =
        ktrace_frame_at(&reader->framer, place->bytes + at, place->size - at);
    return frame.fit == KTRACE_FIT_EXACT && frame.time_at != 0 && frame.size <= place->size - at &&
           load_le64(place->bytes + at + frame.time_at) - reader->timing.low < reader->timing.span;
}

enum sequel {
    SEQUEL_FRESH, // an event of this run, or the end of the input
    SEQUEL_STALE,
    SEQUEL_NAMES_ONLY, // more records, but none with a time
    SEQUEL_NOTHING,
};

// What the records that follow without a break lead to.
static enum sequel find_sequel(const struct ktrace_reader *reader, const struct place *place,
                               size_t at)
{
    const size_t most_records = 8;
    enum sequel sequel = SEQUEL_NOTHING;
    for (size_t count = 0; count < most_records; count++) {
        if (at == place->size && place->ends_input)
            return SEQUEL_FRESH;
        if (place->size - at < KTRACE_ALIGNMENT)
            break;
        const struct ktrace_frame frame =
            ktrace_frame_at(&reader->framer, place->bytes + at, place->size - at);
        if (frame.fit == KTRACE_FIT_NONE || frame.size > place->size - at)
            break;
        if (frame.time_at != 0 && frame.fit == KTRACE_FIT_EXACT)
            return ktrace_time_is_stale(&reader->timing,
                                        load_le64(place->bytes + at + frame.time_at))
                       ? SEQUEL_STALE
                       : SEQUEL_FRESH;
        if (frame.fit == KTRACE_FIT_EXACT)
            sequel = SEQUEL_NAMES_ONLY;
        at += frame.size;
    }
    return sequel;
}

static bool names_what_was_just_made(const struct ktrace_reader *reader, const struct place *place)
{
    const struct ktrace_window *window = &reader->window;
    const struct ktrace_event *last = ktrace_window_at(window, window->added - 1);
    return (last->kind == KTRACE_THREAD_CREATE || last->kind == KTRACE_PROC_CREATE) &&
           last->a == load_le32(place->bytes + 4);
}

// Whether an event of this run comes soon, whatever lies between.
static bool leads_to_fresh_event(const struct ktrace_reader *reader, const struct place *place,
                                 size_t at)
{
    const size_t soon = 512;
    for (; at < min_size(soon, place->size); at += KTRACE_ALIGNMENT) {
        if (is_fresh_record_at(reader, place, at))
            return true;
    }
    return false;
}

// A record with no time is judged by its neighbours.
static enum standing examine_timeless(const struct ktrace_reader *reader, const struct place *place,
                                      const struct ktrace_frame *frame)
{
    // An unwritten slot can hold the start of an old name that was longer than the slot.
    for (size_t at = KTRACE_TINY_SIZE; at < frame->size && ktrace_is_name(frame->kind);
         at += KTRACE_ALIGNMENT) {
        if (is_fresh_record_at(reader, place, at))
            return STANDING_STALE;
    }
    const enum sequel sequel = find_sequel(reader, place, frame->size);
    if (reader->hole.is_open) {
        const bool is_aligned = (place->offset - reader->hole.start) % KTRACE_ALIGNMENT == 0;
        if (frame->kind == KTRACE_TICKS_PER_MS || frame->kind == KTRACE_VERSION)
            return sequel != SEQUEL_NOTHING || place->offset == KTRACE_QUAD_SIZE ? STANDING_RECORD
                                                                                 : STANDING_NOTHING;
        if (sequel == SEQUEL_NOTHING && !is_aligned)
            return STANDING_NOTHING;
        const bool is_among_stale = sequel == SEQUEL_STALE || reader->hole.stale_records > 0;
        return is_among_stale && !leads_to_fresh_event(reader, place, frame->size)
                   ? STANDING_STALE
                   : STANDING_RECORD;
    }
    if (frame->fit == KTRACE_FIT_LOOSE && sequel == SEQUEL_NOTHING)
        return STANDING_NOTHING;
    if (sequel == SEQUEL_STALE && ktrace_is_name(frame->kind) &&
        !names_what_was_just_made(reader, place) &&
        !leads_to_fresh_event(reader, place, frame->size))
        return STANDING_STALE;
    return STANDING_RECORD;
}

static enum standing examine_timed(struct ktrace_reader *reader, const struct place *place,
                                   const struct ktrace_frame *frame)
{
    const struct timed_record record = {
        .ticks = load_le64(place->bytes + frame->time_at),
        .position = reader->window.added,
        .is_tiny = ktrace_describe(frame->kind)->shape == KTRACE_SHAPE_TINY,
        .follows_hole = reader->hole.is_open,
    };
    // A tag among noise needs a time that is like the last, or else a record right behind it.
    const struct ktrace_timing *timing = &reader->timing;
    const bool is_near = timing->has_started && record.ticks <= timing->now + timing->second;
    const bool is_shifted =
        record.follows_hole && (place->offset - reader->hole.start) % KTRACE_ALIGNMENT != 0;
    if ((record.follows_hole || frame->fit == KTRACE_FIT_LOOSE) && (!is_near || is_shifted)) {
        const enum sequel sequel = find_sequel(reader, place, frame->size);
        if (sequel == SEQUEL_NOTHING || sequel == SEQUEL_STALE)
            return STANDING_NOTHING;
    }

    const struct lookahead next = after(reader, place, frame->size);
    const enum time_verdict verdict = ktrace_judge_time(&reader->timing, &record, &next);
    if (verdict == TIME_FRESH)
        return STANDING_RECORD;
    if (frame->fit != KTRACE_FIT_EXACT || record.ticks == 0)
        return STANDING_NOTHING;
    if (verdict == TIME_STALE)
        return STANDING_STALE;
    // Unless a record follows, more than the time may be wrong.
    return !record.follows_hole && find_sequel(reader, place, frame->size) != SEQUEL_NOTHING
               ? STANDING_WILD_TIME
               : STANDING_NOTHING;
}

enum standing examine(struct ktrace_reader *reader, const struct place *place,
                      struct ktrace_frame *frame)
{
    const bool is_in_hole = reader->hole.is_open;
    if (place->size < sizeof(uint32_t))
        return is_in_hole ? STANDING_NOTHING : STANDING_CUT;
    *frame = ktrace_frame_at(&reader->framer, place->bytes, place->size);
    if (frame->fit == KTRACE_FIT_NONE || (is_in_hole && frame->fit != KTRACE_FIT_EXACT))
        return STANDING_NOTHING;
    if (frame->size > place->size)
        return is_in_hole ? STANDING_NOTHING : STANDING_CUT;

    if (frame->fit == KTRACE_FIT_PADDING) {
        const enum sequel sequel = find_sequel(reader, place, frame->size);
        return reader->kernel.may_have_padding &&
                       (sequel == SEQUEL_FRESH || sequel == SEQUEL_NAMES_ONLY)
                   ? STANDING_PADDING
                   : STANDING_NOTHING;
    }
    if (frame->kind == KTRACE_WRAPPED_EVENT && frame->fit == KTRACE_FIT_LOOSE &&
        reader->kernel.era != KTRACE_ERA_2022)
        return STANDING_NOTHING;
    return frame->time_at != 0 ? examine_timed(reader, place, frame)
                               : examine_timeless(reader, place, frame);
}
