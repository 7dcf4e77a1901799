#include "ktrace/recovery.h"

#include <inttypes.h>

enum {
    MIB = 1 << 20,
    UNUSED_BUFFER_END = 256, // the kernel starts no record in a buffer's last bytes
    LONGEST_LEGACY_RECORD = 48,
    SMALLEST_BLOCK = 512,
    LARGEST_BLOCK = 65536,
};

static struct ktrace_event *last_event(const struct ktrace_reader *reader)
{
    const struct ktrace_window *window = &reader->window;
    return window->added > window->taken ? ktrace_window_at(window, window->added - 1) : NULL;
}

static uint64_t records_read(const struct ktrace_reader *reader)
{
    return reader->window.added - reader->window.gaps;
}

void add_gap(struct ktrace_reader *reader, enum ktrace_gap gap, uint64_t offset, uint64_t size)
{
    ktrace_window_insert_gap(&reader->window, reader->window.added, gap, offset, size);
}

// Whether the filler that follows the record must have replaced its end too, as no kernel logs such
// values.
static bool has_lost_its_end(const struct ktrace_event *event, uint32_t filler)
{
    const struct ktrace_description *description = ktrace_describe(event->kind);
    if (description->shape != KTRACE_SHAPE_QUAD || event->c != filler || event->d != filler)
        return false;
    if (filler != 0)
        return true;
    if (event->kind == KTRACE_CONTEXT_SWITCH)
        return (event->a == 0 || event->id == 0) && (event->traits & KTRACE_HAS_PIDS) == 0;
    if (event->kind == KTRACE_PAGE_FAULT || event->kind == KTRACE_PAGE_FAULT_EXIT)
        return true;
    const bool may_be_all_zeros =
        description->fields[0].name == NULL || event->kind == KTRACE_INHERIT_PRIORITY_START ||
        (event->kind >= KTRACE_VCPU_ENTER && event->kind <= KTRACE_VCPU_UNBLOCK);
    return event->a == 0 && event->b == 0 && !may_be_all_zeros;
}

// Takes the last record back if it reaches past `offset`; returns where the readable input ends.
static uint64_t retract_past(struct ktrace_reader *reader, uint64_t offset)
{
    const struct ktrace_event *last = last_event(reader);
    if (last == NULL || last->kind == KTRACE_GAP || last->extra != 0 ||
        last->offset + ktrace_tag_size(last->tag) <= offset)
        return offset;
    reader->window.added--;
    return last->offset;
}

// Whether the bytes could be a record without its first word or words: they start with a time,
// or go on with text.
static bool may_be_remainder(const struct place *place)
{
    if (place->size < KTRACE_TINY_SIZE)
        return false;
    const uint64_t first_word = load_le64(place->bytes);
    bool is_text = true;
    for (size_t at = 4; at < KTRACE_TINY_SIZE; at++)
        is_text &= place->bytes[at] >= ' ' && place->bytes[at] <= '~';
    return is_text || (first_word != 0 && first_word >> 56 == 0);
}

static void open_hole(struct ktrace_reader *reader, const struct place *place,
                      enum standing standing)
{
    const struct ktrace_event *last = last_event(reader);
    const bool has_word = place->size >= KTRACE_TINY_SIZE;
    const uint64_t filler = has_word ? place->bytes[0] * UINT64_C(0x0101010101010101) : 1;
    const bool covers_last = has_word && load_le64(place->bytes) == filler && last != NULL &&
                             has_lost_its_end(last, (uint32_t)filler);
    const bool has_zero_time =
        has_word && load_le64(place->bytes + 8) == 0 &&
        ktrace_frame_at(&reader->framer, place->bytes, place->size).fit == KTRACE_FIT_EXACT;
    const uint64_t start = covers_last ? last->offset : place->offset;
    reader->window.added -= covers_last;
    reader->hole = (struct ktrace_hole){
        .is_open = true,
        .start = start,
        .follows_events = reader->timing.has_started,
        .may_be_remainder = standing == STANDING_NOTHING && may_be_remainder(place),
        .has_cut_start = standing == STANDING_CUT || covers_last || has_zero_time,
        .is_one_byte_repeated = true,
        .first_byte = place->bytes[0],
    };
}

size_t extend_hole(struct ktrace_reader *reader, const struct place *place, enum standing standing,
                   const struct ktrace_frame *frame)
{
    struct ktrace_hole *hole = &reader->hole;
    if (!hole->is_open)
        open_hole(reader, place, standing);
    hole->stale_records += standing == STANDING_STALE;

    // A transfer can drop or add single bytes, so every offset is tried; but no tag is all zeros.
    size_t size = standing == STANDING_STALE ? measure_leftover(reader, place, frame) : 1;
    if (place->size >= 8 && load_le64(place->bytes) == 0) {
        for (size = 4; size + 8 <= place->size && load_le64(place->bytes + size) == 0;)
            size += 4;
    }
    if (place->bytes[0] != 0)
        hole->nonzero_end = place->offset + 1;
    hole->is_one_byte_repeated &= place->bytes[0] == hole->first_byte;
    return size;
}

static void warn_of_rewind(struct ktrace_reader *reader, uint64_t offset)
{
    if (reader->warnings->by_kind[WARN_REWOUND] == NULL)
        add_warning(
            reader->warnings, WARN_REWOUND, offset,
            "the buffer was rewound and tracing not started again: new names overwrote it up "
            "to byte %" PRIu64 ", and the events behind are those of the run before",
            offset);
}

void see_vcpu_exit_name(struct ktrace_reader *reader, const struct ktrace_event *event)
{
    const uint64_t bit = UINT64_C(1) << event->id % 64;
    if ((reader->vcpu_exit_names_seen & bit) != 0 && event->id < 64 && !reader->timing.has_started)
        warn_of_rewind(reader, event->offset);
    reader->vcpu_exit_names_seen |= bit;
}

// A rewind writes its names over the old ones, and they can end inside an old record.
static bool is_seam_of_rewind(const struct ktrace_reader *reader, uint64_t size)
{
    const struct ktrace_hole *hole = &reader->hole;
    const struct ktrace_event *last = last_event(reader);
    if (last == NULL || hole->follows_events || size % KTRACE_ALIGNMENT != 0 ||
        size >= LONGEST_LEGACY_RECORD)
        return false;
    const bool ends_list =
        reader->kernel.era >= KTRACE_ERA_2018_03
            ? last->kind == KTRACE_VCPU_EXIT_META || last->kind == KTRACE_VCPU_META
            : last->kind == KTRACE_SYSCALL_NAME || last->kind == KTRACE_PROBE_NAME;
    // No record is one word long, and the last two words of one can be anything.
    return ends_list && (size == KTRACE_ALIGNMENT || hole->may_be_remainder ||
                         (size == KTRACE_TINY_SIZE && !hole->is_one_byte_repeated));
}

static void report_hole(struct ktrace_reader *reader, uint64_t size)
{
    const struct ktrace_hole *hole = &reader->hole;
    const char *content = hole->nonzero_end == 0    ? "zeros"
                          : hole->stale_records > 0 ? "old data"
                                                    : "no records";
    add_warning(reader->warnings, WARN_HOLE, hole->start,
                "a hole of %" PRIu64 " bytes at byte %" PRIu64
                " holds %s (%s); the records around it "
                "were converted",
                size, hole->start, content,
                size <= LONGEST_LEGACY_RECORD ? "an unwritten slot, or damage" : "damage");
}

void close_hole(struct ktrace_reader *reader, uint64_t offset)
{
    const uint64_t size = offset - reader->hole.start;
    reader->hole.is_open = false;
    reader->bytes_skipped += size;
    if (is_seam_of_rewind(reader, size)) {
        warn_of_rewind(reader, reader->hole.start);
        return;
    }
    report_hole(reader, size);
    add_gap(reader, size <= LONGEST_LEGACY_RECORD ? KTRACE_GAP_SLOT : KTRACE_GAP_HOLE,
            reader->hole.start, size);
}

void meet_second_capture(struct ktrace_reader *reader, uint64_t offset)
{
    reader->second_capture_at = offset;
    // A first capture that ends inside a record has taken the second's first bytes for the rest.
    const uint64_t end = retract_past(reader, offset);
    if (end < offset)
        reader->hole = (struct ktrace_hole){.is_open = true, .has_cut_start = true, .start = end};
    else if (reader->hole.start >= offset)
        reader->hole.is_open = false;
}

// `end` is where the last whole record ends, and `size` where the capture does.
static bool is_full_buffer(const struct ktrace_reader *reader, uint64_t end, uint64_t size)
{
    const struct ktrace_hole *hole = &reader->hole;
    const uint64_t buffer_size = (end + MIB / 2) / MIB * MIB;
    // From 2021 on there are no spare bytes, and a record that does not fit is not started.
    if (reader->kernel.era >= KTRACE_ERA_2021 && buffer_size - end < KTRACE_MAX_RECORD &&
        buffer_size != 0 && (end == size || (size >= buffer_size && !hole->has_cut_start)))
        return size < buffer_size + LARGEST_BLOCK;
    const uint64_t limit = buffer_size - UNUSED_BUFFER_END;
    // The last record starts below the limit, and reaches it.
    const bool reaches_limit = end < limit ? hole->has_cut_start && limit - end < KTRACE_MAX_RECORD
                                           : end - limit < KTRACE_MAX_RECORD;
    if (buffer_size == 0 || !reaches_limit || size < limit)
        return false;
    const bool is_padded = size % SMALLEST_BLOCK == 0 && size < buffer_size + LARGEST_BLOCK &&
                           hole->nonzero_end <= reader->start + max_u64(limit, end);
    return size == limit || size == buffer_size || is_padded;
}

// Returns whether the tail is damage.
static bool report_tail(struct ktrace_reader *reader, uint64_t capture_size)
{
    const struct ktrace_hole *hole = &reader->hole;
    const uint64_t size = capture_size - hole->start;
    const uint64_t content = subtract_saturating(hole->nonzero_end, hole->start);
    const bool may_be_slot = size <= LONGEST_LEGACY_RECORD && size % KTRACE_ALIGNMENT == 0 &&
                             capture_size % SMALLEST_BLOCK != 0;
    const bool is_dump = (capture_size - reader->start) % MIB == 0;

    if (hole->has_cut_start && content <= KTRACE_MAX_RECORD) {
        add_warning(reader->warnings, WARN_CUT, hole->start,
                    "cut in the middle of a record at byte %" PRIu64 "; the %" PRIu64
                    " records before it were converted",
                    hole->start, records_read(reader));
        return true;
    }
    if (hole->is_one_byte_repeated && !may_be_slot) {
        add_warning(reader->warnings, WARN_ZERO_TAIL, hole->start,
                    "the %" PRIu64 " bytes from byte %" PRIu64
                    " on are all %s: a dump's unused tail, "
                    "or a copy's padding",
                    size, hole->start, content == 0 ? "zeros" : "the same");
        return false;
    }
    if (!may_be_slot &&
        (hole->stale_records > 0 || (is_dump && content <= LONGEST_LEGACY_RECORD))) {
        add_warning(reader->warnings, WARN_STALE_TAIL, hole->start,
                    "from byte %" PRIu64
                    " on the dump holds leftovers of an earlier run, which were left out",
                    hole->start);
        return false;
    }
    report_hole(reader, size);
    return true;
}

void conclude(struct ktrace_reader *reader)
{
    const uint64_t size =
        reader->second_capture_at != 0 ? reader->second_capture_at : reader->input_size;
    const uint64_t end = reader->hole.is_open ? reader->hole.start : size;
    reader->bytes_skipped += reader->input_size - end;
    reader->buffer_was_full =
        is_full_buffer(reader, subtract_saturating(end, reader->start), size - reader->start);
    if (reader->buffer_was_full) {
        add_warning(reader->warnings, WARN_BUFFER_FULL, end,
                    "the trace buffer filled up at byte %" PRIu64 ", and later events were lost; "
                    "raise ktrace.bufsize, or trace fewer groups",
                    end);
        add_gap(reader, KTRACE_GAP_FULL, end, 0);
    } else if (end < size && report_tail(reader, size)) {
        add_gap(reader, KTRACE_GAP_CUT, end, size - end);
    }
    if (reader->second_capture_at != 0) {
        add_gap(reader, KTRACE_GAP_CUT, size, reader->input_size - size);
        add_warning(reader->warnings, WARN_JOINED, size,
                    "a second capture starts at byte %" PRIu64
                    ", as cat leaves it, and was not converted: "
                    "its clock and ids need not match; convert it with tail -c +%" PRIu64
                    " FILE | ktrace2fxt - second.fxt",
                    size, size + 1);
    }
    add_gap(reader, KTRACE_GAP_END, end, 0);
}
