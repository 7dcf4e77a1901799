// Decides what the bytes at one place are, from their tag, their time and what follows them.
#include "ktrace/recovery.h"

enum {
    // An unwritten slot holds fewer old records than this; an earlier run's leftovers hold more.
    MANY_STALE_RECORDS = 4,
    RECENT_EVENTS = 32,
};

static bool is_among_leftovers(const struct ktrace_reader *reader)
{
    return reader->hole.is_open && reader->hole.stale_records >= MANY_STALE_RECORDS;
}

static bool is_in_step(const struct ktrace_reader *reader, const struct place *place)
{
    return (place->offset - reader->hole.start) % KTRACE_ALIGNMENT == 0;
}

static bool is_fresh_record_at(const struct ktrace_reader *reader, const struct place *place,
                               size_t at)
{
    if (place->size - at < KTRACE_TINY_SIZE || !reader->timing.has_started)
        return false;
    const struct ktrace_frame frame =
        ktrace_frame_at(&reader->framer, place->bytes + at, place->size - at);
    return frame.fit == KTRACE_FIT_EXACT && frame.time_at != 0 && frame.size <= place->size - at &&
           (ktrace_is_telling(&frame) || !is_among_leftovers(reader)) &&
           ktrace_time_is_near(&reader->timing, load_le64(place->bytes + at + frame.time_at));
}

// What the records that follow without a break lead to.
struct sequel {
    enum {
        SEQUEL_NOTHING,
        SEQUEL_NAMES_ONLY, // more records, but none with a time
        SEQUEL_END,        // of the input
        SEQUEL_FRESH,
        SEQUEL_STALE,
    } kind;
    size_t at;
    uint64_t ticks; // if fresh or stale
};

static struct sequel find_sequel(const struct ktrace_reader *reader, const struct place *place,
                                 size_t at)
{
    struct sequel sequel = {.kind = SEQUEL_NOTHING, .at = at};
    while (place->size - sequel.at >= KTRACE_ALIGNMENT) {
        const uint8_t *record = place->bytes + sequel.at;
        const size_t left = place->size - sequel.at;
        const struct ktrace_frame frame = ktrace_frame_at(&reader->framer, record, left);
        if (frame.fit == KTRACE_FIT_NONE || frame.size > left)
            break;
        if (frame.time_at != 0 && frame.fit == KTRACE_FIT_EXACT) {
            sequel.ticks = load_le64(record + frame.time_at);
            sequel.kind =
                ktrace_time_is_stale(&reader->timing, sequel.ticks) ? SEQUEL_STALE : SEQUEL_FRESH;
            return sequel;
        }
        if (frame.fit == KTRACE_FIT_EXACT)
            sequel.kind = SEQUEL_NAMES_ONLY;
        sequel.at += frame.size;
    }
    if (sequel.at == place->size && place->ends_input)
        sequel.kind = SEQUEL_END;
    return sequel;
}

static bool names_what_was_just_made(const struct ktrace_reader *reader, const struct place *place,
                                     uint64_t events_back)
{
    const struct ktrace_window *window = &reader->window;
    for (uint64_t back = 1; back <= min_u64(events_back, window->added - window->taken); back++) {
        const struct ktrace_event *event = ktrace_window_at(window, window->added - back);
        if ((event->kind == KTRACE_THREAD_CREATE || event->kind == KTRACE_PROC_CREATE) &&
            event->a == load_le32(place->bytes + 4))
            return true;
    }
    return false;
}

// Whether an event of this run comes soon, whatever lies between.
static bool leads_to_fresh_event(const struct ktrace_reader *reader, const struct place *place,
                                 size_t from)
{
    const size_t soon = 512;
    for (size_t at = from; at < min_size(from + soon, place->size); at += KTRACE_ALIGNMENT) {
        if (is_fresh_record_at(reader, place, at))
            return true;
    }
    return false;
}

// An unwritten slot can hold the start of an old name that was longer than the slot.
static bool covers_fresh_record(const struct ktrace_reader *reader, const struct place *place,
                                const struct ktrace_frame *frame)
{
    for (size_t at = KTRACE_ALIGNMENT; at < frame->size; at += KTRACE_ALIGNMENT) {
        if (is_fresh_record_at(reader, place, at))
            return true;
    }
    return false;
}

static enum standing examine_timeless_in_hole(const struct ktrace_reader *reader,
                                              const struct place *place,
                                              const struct ktrace_frame *frame)
{
    const struct sequel sequel = find_sequel(reader, place, frame->size);
    if (frame->kind == KTRACE_TICKS_PER_MS || frame->kind == KTRACE_VERSION)
        return sequel.kind != SEQUEL_NOTHING || place->offset == reader->start + KTRACE_QUAD_SIZE
                   ? STANDING_RECORD
                   : STANDING_NOTHING;
    if (sequel.kind == SEQUEL_NOTHING && !is_in_step(reader, place))
        return STANDING_NOTHING;
    if (sequel.kind == SEQUEL_FRESH && !is_among_leftovers(reader))
        return STANDING_RECORD;
    const bool is_doubtful = sequel.kind == SEQUEL_STALE || reader->hole.stale_records > 0;
    return is_doubtful && !leads_to_fresh_event(reader, place, sequel.at) ? STANDING_STALE
                                                                          : STANDING_RECORD;
}

// A record with no time is judged by its neighbours.
static enum standing examine_timeless(struct ktrace_reader *reader, const struct place *place,
                                      const struct ktrace_frame *frame)
{
    const bool is_name = ktrace_is_name(frame->kind);
    // An old name cannot hold the koid of what the last record made.
    if (is_name && frame->fit == KTRACE_FIT_EXACT && !reader->hole.is_open &&
        names_what_was_just_made(reader, place, 1))
        return STANDING_RECORD;
    if (is_name && covers_fresh_record(reader, place, frame))
        return STANDING_STALE;
    if (reader->hole.is_open)
        return examine_timeless_in_hole(reader, place, frame);
    if (frame->fit == KTRACE_FIT_EXACT && place->offset < reader->timeless_are_fresh_to)
        return STANDING_RECORD;

    const struct sequel sequel = find_sequel(reader, place, frame->size);
    if (frame->fit == KTRACE_FIT_LOOSE && sequel.kind == SEQUEL_NOTHING)
        return STANDING_NOTHING;
    if (sequel.kind == SEQUEL_STALE && is_name && !leads_to_fresh_event(reader, place, sequel.at))
        return names_what_was_just_made(reader, place, RECENT_EVENTS) ? STANDING_RECORD
                                                                      : STANDING_STALE;
    if (sequel.kind != SEQUEL_NOTHING)
        reader->timeless_are_fresh_to = place->offset + sequel.at;
    return STANDING_RECORD;
}

// Whether the records behind could have been logged next.
static bool is_borne_out(const struct ktrace_reader *reader, const struct place *place,
                         const struct ktrace_frame *frame, uint64_t ticks)
{
    const struct sequel sequel = find_sequel(reader, place, frame->size);
    if (sequel.kind == SEQUEL_FRESH)
        return ktrace_time_may_follow(&reader->timing, ticks, sequel.ticks);
    return sequel.kind == SEQUEL_NAMES_ONLY || sequel.kind == SEQUEL_END;
}

// Any bytes in a hole may look like a tag, and in old records the same false tag recurs. The less
// the tag says, the more the time and the records behind must.
static bool may_end_hole(const struct ktrace_reader *reader, const struct place *place,
                         const struct ktrace_frame *frame, uint64_t ticks)
{
    const bool is_near = ktrace_time_is_near(&reader->timing, ticks);
    const bool may_be_first = !reader->timing.has_started && is_in_step(reader, place);
    if (ktrace_is_telling(frame))
        return is_near || may_be_first || is_borne_out(reader, place, frame, ticks);
    if (is_in_step(reader, place) && !is_among_leftovers(reader))
        return is_near || is_borne_out(reader, place, frame, ticks);
    return is_near && is_fresh_record_at(reader, place, frame->size);
}

static bool is_credible(const struct ktrace_reader *reader, const struct place *place,
                        const struct ktrace_frame *frame, uint64_t ticks)
{
    // A false first event would make all the true ones look old, and a list of names can hide them.
    const uint32_t group = ktrace_tag_group(load_le32(place->bytes));
    const bool is_usual = frame->fit == KTRACE_FIT_EXACT && !reader->hole.is_open &&
                          (group == KTRACE_GROUP_PROBE || group == KTRACE_GROUP_SCHED);
    if (!reader->timing.has_started && !ktrace_is_telling(frame) && !is_usual &&
        find_sequel(reader, place, frame->size).kind == SEQUEL_NAMES_ONLY)
        return false;
    if (reader->hole.is_open)
        return may_end_hole(reader, place, frame, ticks);
    if (frame->fit == KTRACE_FIT_EXACT || ktrace_time_is_near(&reader->timing, ticks))
        return true;
    return is_borne_out(reader, place, frame, ticks);
}

static enum standing examine_timed(struct ktrace_reader *reader, const struct place *place,
                                   const struct ktrace_frame *frame)
{
    const struct timed_record record = {
        .ticks = load_le64(place->bytes + frame->time_at),
        .position = reader->window.added,
        .is_tiny = ktrace_describe(frame->kind)->shape == KTRACE_SHAPE_TINY,
    };
    const bool is_in_hole = reader->hole.is_open;
    enum time_verdict verdict = TIME_STALE;
    if (!is_in_hole || !ktrace_time_is_stale(&reader->timing, record.ticks)) {
        if (!is_credible(reader, place, frame, record.ticks))
            return STANDING_NOTHING;
        const struct lookahead after = {&reader->framer, place->bytes + frame->size,
                                        place->size - frame->size, place->ends_input};
        verdict = ktrace_judge_time(&reader->timing, &record, &after);
    }
    if (verdict == TIME_FRESH)
        return STANDING_RECORD;
    if (frame->fit != KTRACE_FIT_EXACT || record.ticks == 0)
        return STANDING_NOTHING;

    // Unless a record follows, more than the time may be wrong.
    const struct sequel sequel = find_sequel(reader, place, frame->size);
    if (verdict == TIME_STALE)
        return ktrace_is_telling(frame) || sequel.kind == SEQUEL_STALE ? STANDING_STALE
                                                                       : STANDING_NOTHING;
    const bool is_followed =
        sequel.kind == SEQUEL_STALE ? ktrace_is_telling(frame) : sequel.kind != SEQUEL_NOTHING;
    return !is_in_hole && is_followed ? STANDING_WILD_TIME : STANDING_NOTHING;
}

static bool is_padding(struct ktrace_reader *reader, const struct place *place,
                       const struct ktrace_frame *frame)
{
    if (!reader->kernel.may_have_padding)
        return false;
    if (place->offset < reader->timeless_are_fresh_to)
        return true;
    const struct sequel sequel = find_sequel(reader, place, frame->size);
    if (sequel.kind == SEQUEL_NOTHING || sequel.kind == SEQUEL_STALE)
        return false;
    reader->timeless_are_fresh_to = place->offset + sequel.at;
    return true;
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

    if (frame->fit == KTRACE_FIT_PADDING)
        return is_padding(reader, place, frame) ? STANDING_PADDING : STANDING_NOTHING;
    if (frame->kind == KTRACE_WRAPPED_EVENT && frame->fit == KTRACE_FIT_LOOSE &&
        reader->kernel.era != KTRACE_ERA_2022)
        return STANDING_NOTHING;
    return frame->time_at != 0 ? examine_timed(reader, place, frame)
                               : examine_timeless(reader, place, frame);
}

size_t measure_leftover(const struct ktrace_reader *reader, const struct place *place,
                        const struct ktrace_frame *frame)
{
    if (!is_among_leftovers(reader))
        return 1;
    const struct sequel sequel = find_sequel(reader, place, frame->size);
    if (sequel.kind != SEQUEL_STALE && sequel.kind != SEQUEL_NAMES_ONLY)
        return 1;
    // A list of names stands or falls as one.
    return ktrace_is_name(frame->kind) ? sequel.at : frame->size;
}
