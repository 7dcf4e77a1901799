#include "ktrace/reader.h"

#include "ktrace/generations/clock_offsets.h"
#include "ktrace/generations/detect.h"
#include "ktrace/records/header.h"
#include "ktrace/recovery/holes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// The first time may have been dropped, or moved with its clock.
static void settle_origin(struct ktrace_reader *reader)
{
    const struct ktrace_window *window = &reader->window;
    const size_t first_events = 16;
    uint64_t origin = UINT64_MAX;
    size_t count = 0;
    for (uint64_t at = window->taken; at < window->audited && count < first_events; at++) {
        const struct ktrace_event *event = ktrace_window_at(window, at);
        origin = ktrace_has_time(event) ? min_u64(origin, event->ticks) : origin;
        count += ktrace_has_time(event);
    }
    reader->has_settled_origin = count == first_events;
    if (count > 0 && (reader->audit.has_dropped || reader->kernel.clock_spread != 0))
        reader->recovery.timing.origin = origin;
}

static void audit(struct ktrace_reader *reader, bool has_ended)
{
    ktrace_audit_run(&reader->audit, ktrace_pauses_are_marked(&reader->pauses), has_ended);
    if (!reader->has_settled_origin)
        settle_origin(reader);
}

// Returns how many bytes were read.
static size_t read_fast(struct ktrace_reader *reader, const uint8_t *bytes, size_t size,
                        uint64_t offset)
{
    size_t at = 0;
    for (size_t read = 1; read > 0 && size - at >= KTRACE_QUAD_SIZE; at += read) {
        if (reader->window.added >= reader->audit.due)
            audit(reader, false);
        read = ktrace_fast_read(&reader->fast, bytes + at, size - at, offset + at);
    }
    return at;
}

static void unpack_legacy(struct ktrace_reader *reader, struct ktrace_event *event,
                          const struct ktrace_frame *frame, const uint8_t *record)
{
    const bool is_name = ktrace_is_name(frame->kind);
    const bool is_long = !is_name && frame->size > KTRACE_QUAD_SIZE;
    union ktrace_payload *payload =
        is_name || is_long ? ktrace_window_attach(&reader->window, event) : NULL;
    ktrace_unpack(event, is_name ? payload->text : NULL, reader->framer.generation, frame, record);
    for (size_t at = KTRACE_QUAD_SIZE; is_long && at < frame->size; at += KTRACE_ALIGNMENT)
        payload->more[(at - KTRACE_QUAD_SIZE) / KTRACE_ALIGNMENT] = load_le64(record + at);

    const uint32_t tag = load_le32(record);
    if (ktrace_translate(&reader->translator, event) && event->tag == tag &&
        reader->kernel.clock_spread == 0)
        ktrace_fast_learn(&reader->fast, event);
    if (event->kind == KTRACE_UNKNOWN)
        diagnostics_add(reader->diagnostics, DIAG_UNKNOWN_EVENT, event->offset,
                        "unknown event %#" PRIx32 " at byte %" PRIu64
                        " is shown with its raw words",
                        ktrace_tag_number(tag), event->offset);
}

static void see_name(struct ktrace_reader *reader, const struct ktrace_event *event)
{
    const char *text = ktrace_window_payload(&reader->window, event)->text;
    ktrace_pauses_see_name(&reader->pauses, event, text);
    if (event->kind == KTRACE_VCPU_EXIT_META)
        ktrace_see_vcpu_exit_name(&reader->recovery, event);
    if (reader->sink.preview_name != NULL)
        reader->sink.preview_name(reader->sink.context, event, text);
}

static struct ktrace_event *add_event(struct ktrace_reader *reader, uint64_t offset)
{
    struct ktrace_event *event = ktrace_window_insert(&reader->window, reader->window.added);
    event->offset = offset;
    return event;
}

static void add_record(struct ktrace_reader *reader, const struct ktrace_place *place)
{
    struct ktrace_event *event = add_event(reader, place->offset);
    if (place->frame.kind == KTRACE_WRAPPED_EVENT)
        ktrace_unwrap(&reader->unwrapper, event, &place->frame, place->bytes);
    else
        unpack_legacy(reader, event, &place->frame, place->bytes);

    if (reader->kernel.clock_spread != 0 && ktrace_has_time(event))
        event->ticks = reader->last_aligned =
            ktrace_clocks_align(&reader->kernel, event, reader->last_aligned, place);

    if (event->kind == KTRACE_CONTEXT_SWITCH) {
        event->breaks_chain = ktrace_breaks_chain(&reader->fast.chains, event);
        ktrace_extend_chain(&reader->fast.chains, event);
    }

    if (event->kind == KTRACE_UNUSABLE && event->a == DROP_MALFORMED) {
        diagnostics_add(reader->diagnostics, DIAG_BAD_RECORD, place->offset,
                        "the wrapped FXT record at byte %" PRIu64 " is malformed, and was dropped",
                        place->offset);
        ktrace_add_gap(&reader->recovery, KTRACE_GAP_SLOT, place->offset, place->frame.size);
    } else if (ktrace_is_name(event->kind)) {
        see_name(reader, event);
    } else if (reader->pauses.is_due && ktrace_has_time(event)) {
        ktrace_mark_pause(&reader->pauses, &reader->window, reader->kernel.ticks_per_second,
                          reader->diagnostics);
    }
}

static void add_wild_record(struct ktrace_reader *reader, const struct ktrace_place *place)
{
    diagnostics_add(reader->diagnostics, DIAG_WILD_TIME, place->offset,
                    "the record at byte %" PRIu64 " has a timestamp, %" PRIu64
                    ", far from those around it, and was dropped",
                    place->offset, ktrace_place_ticks(place));
    struct ktrace_event *event = add_event(reader, place->offset);
    event->tag = load_le32(place->bytes) | (uint32_t)(place->frame.size / KTRACE_ALIGNMENT);
    event->kind = KTRACE_UNUSABLE;
    event->a = DROP_WILD_TIME;
    ktrace_add_gap(&reader->recovery, KTRACE_GAP_SLOT, place->offset, place->frame.size);
}

// Returns how many bytes it dealt with.
static size_t read_slow(struct ktrace_reader *reader, struct ktrace_place *place)
{
    if (reader->window.added >= reader->audit.due)
        audit(reader, false);
    if (reader->window.added > 0 && ktrace_starts_capture(place->bytes, place->size)) {
        ktrace_meet_second_capture(&reader->recovery, place->offset);
        return KTRACE_QUAD_SIZE;
    }
    const enum record_class verdict = ktrace_classify_record(&reader->recovery, place);
    if (verdict > RECORD_HAS_WILD_TIME)
        return ktrace_extend_hole(&reader->recovery, place, verdict);

    const uint64_t header_at = place->frame.kind == KTRACE_TICKS_PER_MS
                                   ? subtract_saturating(place->offset, KTRACE_QUAD_SIZE)
                                   : place->offset;
    if (verdict == RECORD_IS_GOOD &&
        ktrace_describe(place->frame.kind)->shape == KTRACE_SHAPE_HEADER &&
        header_at > reader->recovery.start + KTRACE_QUAD_SIZE && reader->window.added > 0) {
        ktrace_meet_second_capture(&reader->recovery, header_at);
        return place->frame.size;
    }
    if (reader->recovery.hole.is_open)
        ktrace_close_hole(&reader->recovery, place->offset);
    if (verdict == RECORD_IS_PADDING)
        reader->recovery.bytes_skipped += place->frame.size;
    else if (verdict == RECORD_HAS_WILD_TIME)
        add_wild_record(reader, place);
    else
        add_record(reader, place);
    return place->frame.size;
}

// Only what follows can tell where damage ends.
static bool can_read_now(const struct ktrace_reader *reader, const uint8_t *bytes, size_t size)
{
    if (!reader->is_catching_up || reader->recovery.hole.is_open || size < KTRACE_ALIGNMENT)
        return false;
    const struct ktrace_frame frame = ktrace_frame_at(&reader->framer, bytes, size);
    return frame.fit != KTRACE_FIT_NONE && frame.size <= size;
}

static size_t parse(void *context, const struct stream_chunk *chunk)
{
    struct ktrace_reader *reader = context;
    size_t at =
        (size_t)min_u64(subtract_saturating(reader->recovery.start, chunk->offset), chunk->size);
    while (reader->recovery.second_capture_at == 0) {
        if (!reader->recovery.hole.is_open && !reader->pauses.is_due)
            at += read_fast(reader, chunk->bytes + at, chunk->size - at, chunk->offset + at);
        const size_t left = chunk->size - at;
        if (left == 0 || (left <= KTRACE_MAX_LOOKAHEAD && !chunk->is_last &&
                          !can_read_now(reader, chunk->bytes + at, left)))
            return at;
        struct ktrace_place place = {.framer = &reader->framer,
                                     .bytes = chunk->bytes + at,
                                     .size = min_size(left, KTRACE_MAX_LOOKAHEAD),
                                     .offset = chunk->offset + at,
                                     .ends_input = left <= KTRACE_MAX_LOOKAHEAD};
        at += read_slow(reader, &place);
    }
    return chunk->size;
}

static enum ktrace2fxt_status check_header(struct ktrace_reader *reader, const struct head *head,
                                           const struct options *options, char error[MAX_MESSAGE])
{
    const uint32_t tag = load_le32(head->bytes);
    const bool has_tag = tag == KTRACE_VERSION_1_TAG || tag == KTRACE_VERSION_2_TAG;
    const bool has_version = has_tag && head->size >= KTRACE_QUAD_SIZE;
    const uint32_t version =
        has_version ? load_le32(head->bytes + KTRACE_VERSION_AT) : KTRACE_VERSION_2;
    if (version != KTRACE_VERSION_1 && version != KTRACE_VERSION_2 && options->generation == NULL) {
        snprintf(error, MAX_MESSAGE,
                 "unknown ktrace version %#" PRIx32
                 " at byte %d; --generation reads it as one that is known",
                 version, KTRACE_VERSION_AT);
        return KTRACE2FXT_BAD_INPUT;
    }

    if (reader->kernel.ticks_per_second == 0) {
        snprintf(error, MAX_MESSAGE, "%s; give the clock's rate with --ticks-per-second",
                 !has_tag ? "the capture's first two records, at byte 0, are missing"
                 : head->size < KTRACE_HEADER_SIZE
                     ? "the capture is cut before the end of its tick rate, at byte 32"
                     : "the tick rate at byte 32 is 0 or damaged");
        return KTRACE2FXT_BAD_INPUT;
    }
    if (!has_version && head->size >= KTRACE_QUAD_SIZE)
        diagnostics_add(reader->diagnostics, DIAG_NO_HEADER, 0,
                        "the capture's header, at byte 0, is missing");
    return KTRACE2FXT_OK;
}

// The head from the capture's header on.
static const struct head *skip_leading_bytes(struct ktrace_reader *reader, const struct head *head,
                                             struct heap *heap)
{
    const size_t start = ktrace_leading_bytes(head->bytes, head->size);
    if (start == 0)
        return head;
    reader->recovery.start = reader->recovery.bytes_skipped = start;
    diagnostics_add_leading_bytes(reader->diagnostics, start);
    struct head *rest = heap_alloc(heap, 1, sizeof *rest);
    head_fill(rest, head->bytes + start, head->size - start);
    return rest;
}

static void warn_of_clocks(struct ktrace_reader *reader)
{
    const struct ktrace_kernel *kernel = &reader->kernel;
    for (uint32_t cpu = 0; cpu < kernel->cpu_count; cpu++) {
        const int64_t offset = kernel->clock_offsets[cpu];
        if (offset != 0)
            diagnostics_add(
                reader->diagnostics, DIAG_CLOCKS_DIFFER, 0,
                "the CPUs' clocks differ: that of CPU %" PRIu32 " is about %.3f ms %s, as "
                "inferred from the order of the records, and its times were moved by that",
                cpu, (double)llabs(offset) * 1000 / (double)kernel->ticks_per_second,
                offset > 0 ? "ahead" : "behind");
    }
}

enum ktrace2fxt_status ktrace_reader_open(struct ktrace_reader *reader, const struct head *head,
                                          const struct options *options,
                                          struct fxt_strings *strings,
                                          struct diagnostics *diagnostics, struct ktrace_sink sink,
                                          char error[MAX_MESSAGE])
{
    struct heap *heap = strings->heap;
    struct ktrace_choice choice;
    if (!ktrace_parse_choice(options->generation, &choice, error, MAX_MESSAGE))
        return KTRACE2FXT_BAD_OPTION;
    *reader = (struct ktrace_reader){
        .sink = sink, .diagnostics = diagnostics, .translator.kernel = &reader->kernel};
    reader->recovery = (struct ktrace_recovery){
        .window = &reader->window, .kernel = &reader->kernel, .diagnostics = diagnostics};
    head = skip_leading_bytes(reader, head, heap);
    ktrace_detect(&reader->kernel, head, &choice, options->ticks_per_second, heap, diagnostics);
    ktrace_framer_init(&reader->framer, reader->kernel.generation);
    const enum ktrace2fxt_status status = check_header(reader, head, options, error);
    if (status != KTRACE2FXT_OK)
        return status;

    ktrace_window_init(&reader->window, heap, sink.take, sink.context);
    ktrace_timing_init(&reader->recovery.timing, &reader->kernel);
    reader->audit = (struct ktrace_audit){.window = &reader->window,
                                          .diagnostics = diagnostics,
                                          .kernel = &reader->kernel,
                                          .clocks_differ = reader->kernel.clock_spread != 0};
    warn_of_clocks(reader);
    reader->unwrapper = (struct ktrace_unwrapper){
        .strings = strings, .window = &reader->window, .kernel = &reader->kernel};
    fxt_decoder_init(&reader->unwrapper.decoder, heap);
    map_init(&reader->pauses.list_of_thread, heap);
    stream_init(&reader->stream, heap, KTRACE_MAX_LOOKAHEAD, parse, reader);
    ktrace_fast_init(&reader->fast, &reader->window, &reader->recovery.timing);
    return KTRACE2FXT_OK;
}

void ktrace_reader_revise(struct ktrace_reader *reader, const struct head *head,
                          const struct options *options, struct diagnostics *diagnostics)
{
    struct heap *heap = reader->window.heap;
    struct ktrace_kernel *kernel = &reader->kernel;
    struct ktrace_choice choice;
    char error[MAX_MESSAGE];
    ktrace_parse_choice(options->generation, &choice, error, sizeof error);
    const struct ktrace_kernel before = *kernel;
    ktrace_detect(kernel, head, &choice, before.ticks_per_second, heap, diagnostics);
    // Times that have been read cannot be moved any more.
    kernel->clock_spread = before.clock_spread;
    memcpy(kernel->clock_offsets, before.clock_offsets, sizeof before.clock_offsets);
    ktrace_framer_init(&reader->framer, kernel->generation);
    ktrace_fast_forget(&reader->fast);
}

void ktrace_reader_feed(struct ktrace_reader *reader, const uint8_t *bytes, size_t size)
{
    reader->recovery.input_size += size;
    stream_feed(&reader->stream, bytes, size);
}

void ktrace_reader_catch_up(struct ktrace_reader *reader)
{
    reader->is_catching_up = true;
    stream_catch_up(&reader->stream);
    reader->is_catching_up = false;
    audit(reader, true);
    ktrace_window_drain(&reader->window);
}

void ktrace_reader_finish(struct ktrace_reader *reader)
{
    stream_finish(&reader->stream);
    audit(reader, true);
    ktrace_judge_ending(&reader->recovery);
    audit(reader, true);
    ktrace_window_drain(&reader->window);
}
