#include "ktrace/recovery/holes.h"

#include <inttypes.h>

enum {
    MIB = 1 << 20,
    UNUSED_BUFFER_END = 256, // the kernel starts no record in a buffer's last bytes
    LONGEST_LEGACY_RECORD = 48,
    SMALLEST_BLOCK = 512,
    LARGEST_BLOCK = 65536,
};

static struct ktrace_event *last_event(const struct ktrace_recovery *recovery)
{
    const struct ktrace_window *window = recovery->window;
    return window->added > window->taken ? ktrace_window_at(window, window->added - 1) : NULL;
}

void ktrace_add_gap(struct ktrace_recovery *recovery, enum ktrace_gap gap, uint64_t offset,
                    uint64_t size)
{
    ktrace_window_insert_gap(recovery->window, recovery->window->added, gap, offset, size);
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
static uint64_t retract_past(struct ktrace_recovery *recovery, uint64_t offset)
{
    const struct ktrace_event *last = last_event(recovery);
    if (last == NULL || last->kind == KTRACE_GAP || last->payload_slot != 0 ||
        last->offset + ktrace_tag_size(last->tag) <= offset)
        return offset;
    recovery->window->added--;
    return last->offset;
}

// Whether the bytes could be a record without its first word or words: they start with a time,
// or go on with text.
static bool may_be_remainder(const struct ktrace_place *place)
{
    if (place->size < KTRACE_TINY_SIZE)
        return false;
    const uint64_t first_word = load_le64(place->bytes);
    bool is_text = true;
    for (size_t at = 4; at < KTRACE_TINY_SIZE; at++)
        is_text &= place->bytes[at] >= ' ' && place->bytes[at] <= '~';
    return is_text || (first_word != 0 && first_word >> 56 == 0);
}

static void open_hole(struct ktrace_recovery *recovery, const struct ktrace_place *place,
                      enum record_class verdict)
{
    const struct ktrace_event *last = last_event(recovery);
    const bool has_word = place->size >= KTRACE_TINY_SIZE;
    const uint64_t filler = has_word ? place->bytes[0] * UINT64_C(0x0101010101010101) : 1;
    const bool covers_last = has_word && load_le64(place->bytes) == filler && last != NULL &&
                             has_lost_its_end(last, (uint32_t)filler);
    const bool has_tag =
        has_word &&
        ktrace_frame_at(place->framer, place->bytes, place->size).fit == KTRACE_FIT_EXACT;
    const bool has_zero_time = has_tag && load_le64(place->bytes + 8) == 0;
    const uint64_t start = covers_last ? last->offset : place->offset;
    recovery->window->added -= covers_last;
    recovery->hole = (struct ktrace_hole){
        .is_open = true,
        .start = start,
        .follows_events = recovery->timing.has_started,
        .may_be_remainder = verdict == RECORD_IS_NOTHING && may_be_remainder(place),
        .has_cut_start = verdict == RECORD_IS_CUT || covers_last || has_zero_time,
        .content = has_tag && !covers_last ? KTRACE_HOLE_AFTER_TAG : KTRACE_HOLE_UNKNOWN,
        .is_one_byte_repeated = true,
        .first_byte = place->bytes[0],
    };
}

size_t ktrace_extend_hole(struct ktrace_recovery *recovery, const struct ktrace_place *place,
                          enum record_class verdict)
{
    struct ktrace_hole *hole = &recovery->hole;
    if (!hole->is_open)
        open_hole(recovery, place, verdict);
    hole->stale_records += verdict == RECORD_IS_STALE;
    if (place->offset > hole->start + KTRACE_QUAD_SIZE && place->frame.time_at != 0 &&
        ktrace_has_distinctive_tag(&place->frame))
        hole->content = KTRACE_HOLE_OF_RECORDS;

    // A transfer can drop or add single bytes, so every offset is tried; but no tag is all zeros.
    size_t size = verdict == RECORD_IS_STALE ? ktrace_measure_leftover(recovery, place) : 1;
    if (place->size >= 8 && load_le64(place->bytes) == 0) {
        for (size = 4; size + 8 <= place->size && load_le64(place->bytes + size) == 0;)
            size += 4;
    }
    if (place->bytes[0] != 0)
        hole->nonzero_end = place->offset + 1;
    hole->is_one_byte_repeated &= place->bytes[0] == hole->first_byte;
    return size;
}

static void warn_of_rewind(struct ktrace_recovery *recovery, uint64_t offset)
{
    if (!diagnostics_have(recovery->diagnostics, DIAG_REWOUND))
        diagnostics_add(
            recovery->diagnostics, DIAG_REWOUND, offset,
            "the buffer was rewound and tracing not started again: new names overwrote it up "
            "to byte %" PRIu64 ", and the events after them are those of the run before",
            offset);
}

void ktrace_see_vcpu_exit_name(struct ktrace_recovery *recovery, const struct ktrace_event *event)
{
    const uint64_t bit = UINT64_C(1) << event->id % 64;
    if ((recovery->vcpu_exit_names_seen & bit) != 0 && event->id < 64 &&
        !recovery->timing.has_started)
        warn_of_rewind(recovery, event->offset);
    recovery->vcpu_exit_names_seen |= bit;
}

// A rewind writes its names over the old ones, and they can end inside an old record.
static bool is_left_by_rewind(const struct ktrace_recovery *recovery, uint64_t size)
{
    const struct ktrace_hole *hole = &recovery->hole;
    const struct ktrace_event *last = last_event(recovery);
    if (last == NULL || hole->follows_events || size % KTRACE_ALIGNMENT != 0 ||
        size >= LONGEST_LEGACY_RECORD)
        return false;
    const bool ends_list =
        recovery->kernel->generation >= KTRACE_GEN_2018_03
            ? last->kind == KTRACE_VCPU_EXIT_META || last->kind == KTRACE_VCPU_META
            : last->kind == KTRACE_SYSCALL_NAME || last->kind == KTRACE_PROBE_NAME;
    // No record is one word long, and the last two words of one can be anything.
    return ends_list && (size == KTRACE_ALIGNMENT || hole->may_be_remainder ||
                         (size == KTRACE_TINY_SIZE && !hole->is_one_byte_repeated));
}

static void report_hole(struct ktrace_recovery *recovery, uint64_t size)
{
    const struct ktrace_hole *hole = &recovery->hole;
    const char *content = hole->nonzero_end == 0    ? "zeros"
                          : hole->stale_records > 0 ? "old data"
                                                    : "no records";
    diagnostics_add(recovery->diagnostics, DIAG_HOLE, hole->start,
                    "a hole of %" PRIu64 " bytes at byte %" PRIu64
                    " holds %s (%s); the records around it "
                    "were converted",
                    size, hole->start, content,
                    size <= LONGEST_LEGACY_RECORD ? "an unwritten slot, or damage" : "damage");
}

void ktrace_close_hole(struct ktrace_recovery *recovery, uint64_t offset)
{
    const uint64_t size = offset - recovery->hole.start;
    recovery->hole.is_open = false;
    recovery->bytes_skipped += size;
    if (is_left_by_rewind(recovery, size)) {
        warn_of_rewind(recovery, recovery->hole.start);
        return;
    }
    report_hole(recovery, size);
    ktrace_add_gap(recovery, size <= LONGEST_LEGACY_RECORD ? KTRACE_GAP_SLOT : KTRACE_GAP_HOLE,
                   recovery->hole.start, size);
    last_event(recovery)->b = recovery->hole.content;
}

void ktrace_meet_second_capture(struct ktrace_recovery *recovery, uint64_t offset)
{
    recovery->second_capture_at = offset;
    // A first capture that ends inside a record has taken the second's first bytes for the rest.
    const uint64_t end = retract_past(recovery, offset);
    if (end < offset)
        recovery->hole = (struct ktrace_hole){.is_open = true, .has_cut_start = true, .start = end};
    else if (recovery->hole.start >= offset)
        recovery->hole.is_open = false;
}

// `end` is where the last whole record ends, and `size` where the capture does.
static bool is_full_buffer(const struct ktrace_recovery *recovery, uint64_t end, uint64_t size)
{
    const struct ktrace_hole *hole = &recovery->hole;
    const uint64_t buffer_size = (end + MIB / 2) / MIB * MIB;
    // From 2021 on there are no spare bytes, and a record that does not fit is not started.
    if (recovery->kernel->generation >= KTRACE_GEN_2021 && buffer_size - end < KTRACE_MAX_RECORD &&
        buffer_size != 0 && (end == size || (size >= buffer_size && !hole->has_cut_start)))
        return size < buffer_size + LARGEST_BLOCK;
    const uint64_t limit = buffer_size - UNUSED_BUFFER_END;
    // The last record starts below the limit, and reaches it.
    const bool reaches_limit = end < limit ? hole->has_cut_start && limit - end < KTRACE_MAX_RECORD
                                           : end - limit < KTRACE_MAX_RECORD;
    if (buffer_size == 0 || !reaches_limit || size < limit)
        return false;
    const bool is_padded = size % SMALLEST_BLOCK == 0 && size < buffer_size + LARGEST_BLOCK &&
                           hole->nonzero_end <= recovery->start + max_u64(limit, end);
    return size == limit || size == buffer_size || is_padded;
}

// Returns whether the tail is damage.
static bool report_tail(struct ktrace_recovery *recovery, uint64_t capture_size)
{
    const struct ktrace_hole *hole = &recovery->hole;
    const uint64_t size = capture_size - hole->start;
    const uint64_t content = subtract_saturating(hole->nonzero_end, hole->start);
    const bool may_be_slot = size <= LONGEST_LEGACY_RECORD && size % KTRACE_ALIGNMENT == 0 &&
                             capture_size % SMALLEST_BLOCK != 0;
    const bool is_dump = (capture_size - recovery->start) % MIB == 0;

    if (hole->has_cut_start && content <= KTRACE_MAX_RECORD) {
        diagnostics_add(recovery->diagnostics, DIAG_CUT_RECORD, hole->start,
                        "cut in the middle of a record at byte %" PRIu64 "; the %" PRIu64
                        " records before it were converted",
                        hole->start, recovery->window->added - recovery->window->gaps);
        return true;
    }
    if (hole->is_one_byte_repeated && !may_be_slot) {
        diagnostics_add(recovery->diagnostics, DIAG_ZERO_TAIL, hole->start,
                        "the %" PRIu64 " bytes from byte %" PRIu64
                        " on are all %s: a dump's unused tail, "
                        "or a copy's padding",
                        size, hole->start, content == 0 ? "zeros" : "the same");
        return false;
    }
    if (!may_be_slot &&
        (hole->stale_records > 0 || (is_dump && content <= LONGEST_LEGACY_RECORD))) {
        diagnostics_add(recovery->diagnostics, DIAG_STALE_TAIL, hole->start,
                        "from byte %" PRIu64
                        " on the dump holds leftovers of an earlier run, which were left out",
                        hole->start);
        return false;
    }
    report_hole(recovery, size);
    return true;
}

void ktrace_judge_ending(struct ktrace_recovery *recovery)
{
    const uint64_t size =
        recovery->second_capture_at != 0 ? recovery->second_capture_at : recovery->input_size;
    const uint64_t end = recovery->hole.is_open ? recovery->hole.start : size;
    recovery->bytes_skipped += recovery->input_size - end;
    recovery->buffer_was_full =
        is_full_buffer(recovery, subtract_saturating(end, recovery->start), size - recovery->start);
    if (recovery->buffer_was_full) {
        diagnostics_add(recovery->diagnostics, DIAG_BUFFER_FULL, end,
                        "the trace buffer filled up at byte %" PRIu64
                        ", and later events were lost; "
                        "raise ktrace.bufsize, or trace fewer groups",
                        end);
        ktrace_add_gap(recovery, KTRACE_GAP_FULL, end, 0);
    } else if (end < size && report_tail(recovery, size)) {
        ktrace_add_gap(recovery, KTRACE_GAP_CUT, end, size - end);
    }
    if (recovery->second_capture_at != 0) {
        ktrace_add_gap(recovery, KTRACE_GAP_CUT, size, recovery->input_size - size);
        diagnostics_add_second_capture(recovery->diagnostics, size);
    }
    ktrace_add_gap(recovery, KTRACE_GAP_END, end, 0);
}
