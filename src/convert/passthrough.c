#include "convert/passthrough.h"

#include "base/clock.h"
#include "fxt/decoder.h"
#include "fxt/writer.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_HELD = FXT_MAX_RECORD_WORDS * FXT_WORD,
    FIRST_CPU_KOID = 0x71000000,
    SLOWEST_CLOCK = 10000000, // ticks per second
};

// The first kernels to write FXT gave the rate per millisecond. Only they have a fixed koid for
// the track of CPU 0.
static bool gives_rate_per_millisecond(struct heap *heap, const struct head *head)
{
    struct fxt_decoder *decoder = heap_alloc(heap, 1, sizeof(struct fxt_decoder));
    fxt_decoder_init(decoder, heap);
    for (size_t at = 0; head->size - at >= FXT_WORD;) {
        const uint64_t size = fxt_record_words(load_le64(head->bytes + at)) * FXT_WORD;
        if (size == 0 || size > head->size - at)
            break;
        const struct fxt_record *record = fxt_decode(decoder, head->bytes + at, (size_t)size);
        if (record->kind == FXT_KIND_KERNEL_OBJECT && record->id == FIRST_CPU_KOID &&
            fxt_text_is(record->name, "cpu-0"))
            return record->ticks_per_second < SLOWEST_CLOCK;
        at += (size_t)size;
    }
    return false;
}

static void note_time(struct passthrough *copy, uint64_t header, const uint8_t *record)
{
    const uint64_t type = fxt_get(header, FXT_RECORD_TYPE);
    if ((type != FXT_RECORD_EVENT && type != FXT_RECORD_SCHEDULING) || fxt_record_words(header) < 2)
        return;
    copy->first_ticks = min_u64(copy->first_ticks, load_le64(record + FXT_WORD));
    copy->last_ticks = max_u64(copy->last_ticks, load_le64(record + FXT_WORD));
    if (type == FXT_RECORD_SCHEDULING) {
        const bool is_legacy = fxt_get(header, FXT_SCHEDULING_TYPE) == FXT_LEGACY_SWITCH;
        const uint64_t cpu = fxt_get(header, is_legacy ? FXT_LEGACY_CPU : FXT_SCHEDULING_CPU);
        copy->report->cpus = (uint32_t)max_u64(copy->report->cpus, cpu + 1);
    }
}

static void repair_rate(struct passthrough *copy, uint64_t logged)
{
    uint64_t rate = copy->options->ticks_per_second;
    if (rate == 0 && copy->rate_is_per_millisecond && logged < SLOWEST_CLOCK) {
        rate = logged * 1000;
        add_warning(&copy->report->warnings, WARN_RATE_REPAIRED, copy->record_offset,
                    "this kernel gave its tick rate per millisecond, at byte %" PRIu64
                    "; it was made one per second",
                    copy->record_offset);
    }
    rate = rate != 0 ? rate : logged;
    // A later rate of 0 would make Perfetto drop every event after it.
    copy->report->ticks_per_second = rate != 0 ? rate : copy->report->ticks_per_second;
    fxt_write_rate(copy->output, copy->report->ticks_per_second);
    if (!copy->has_rate)
        fxt_write_process(copy->output, 0, "kernel");
    copy->has_rate = true;
}

// `size` bytes of the record are at hand: all, unless it is a large one.
static void copy_record(struct passthrough *copy, const uint8_t *record, size_t size)
{
    const uint64_t header = load_le64(record);
    const uint64_t type = fxt_get(header, FXT_RECORD_TYPE);
    const bool is_rate = type == FXT_RECORD_INITIALIZATION && size > FXT_WORD;
    if (copy->is_kernel_buffer && type == FXT_RECORD_METADATA &&
        fxt_get(header, FXT_METADATA_TYPE) == FXT_METADATA_PADDING) {
        copy->report->bytes_skipped += size;
        return;
    }
    copy->report->copied_records++;
    note_time(copy, header, record);
    if (is_rate && copy->is_kernel_buffer) {
        repair_rate(copy, load_le64(record + FXT_WORD));
    } else if (header != FXT_MAGIC || copy->record_offset != 0) {
        if (is_rate && load_le64(record + FXT_WORD) != 0)
            copy->report->ticks_per_second = load_le64(record + FXT_WORD);
        fxt_output_copy(copy->output, record, size);
        copy->output->records++;
    }
}

// Returns how many bytes it used, or 0 to wait for more.
static size_t copy_next(struct passthrough *copy, const struct stretch *rest)
{
    const size_t whole_words = rest->size / FXT_WORD * FXT_WORD;
    if (copy->large_bytes_left > 0 && whole_words > 0) {
        const size_t size = (size_t)min_u64(copy->large_bytes_left, whole_words);
        fxt_output_copy(copy->output, rest->bytes, size);
        copy->large_bytes_left -= size;
        return size;
    }
    if (copy->large_bytes_left == 0)
        copy->record_offset = rest->offset;
    const uint64_t size =
        whole_words > 0 ? fxt_record_words(load_le64(rest->bytes)) * FXT_WORD : FXT_WORD;
    const size_t held = (size_t)min_u64(size, LONGEST_HELD);
    if (size == 0 || (held > rest->size && rest->is_last))
        copy->stop = size == 0 ? STOPPED_AT_ZERO : STOPPED_AT_CUT;
    if (size == 0 || held > rest->size)
        return 0;
    copy_record(copy, rest->bytes, held);
    copy->large_bytes_left = size - held;
    return held;
}

static size_t parse(void *context, const struct stretch *stretch)
{
    struct passthrough *copy = context;
    size_t at = 0;
    while (at < stretch->size && copy->stop == STILL_COPYING) {
        const struct stretch rest = {stretch->bytes + at, stretch->size - at, stretch->offset + at,
                                     stretch->is_last};
        const size_t used = copy_next(copy, &rest);
        if (used == 0 && copy->stop == STILL_COPYING)
            return at;
        at += used;
    }
    copy->report->bytes_skipped += stretch->size - at;
    for (; at < stretch->size && copy->tail_is_zeros; at++)
        copy->tail_is_zeros = stretch->bytes[at] == 0;
    return stretch->size;
}

static bool lacks_rate(const struct head *head)
{
    const size_t rate_at = load_le64(head->bytes) == FXT_MAGIC ? 2 * FXT_WORD : FXT_WORD;
    return head->size >= rate_at + FXT_WORD && load_le64(head->bytes + rate_at) == 0;
}

enum ktrace2fxt_status passthrough_open(struct passthrough *copy, struct heap *heap,
                                        const struct head *head, bool is_kernel_buffer,
                                        const struct options *options, struct fxt_output *output,
                                        struct report *report, char error[MAX_MESSAGE])
{
    if (options_have_filter(options)) {
        snprintf(error, MAX_MESSAGE,
                 "the input is FXT already, and a conversion cannot filter that; --dump and "
                 "--stats can");
        return KTRACE2FXT_BAD_OPTION;
    }
    if (is_kernel_buffer && options->ticks_per_second == 0 && lacks_rate(head)) {
        snprintf(error, MAX_MESSAGE,
                 "the buffer's tick rate is 0; give the clock's rate with --ticks-per-second");
        return KTRACE2FXT_BAD_INPUT;
    }
    *copy = (struct passthrough){
        .output = output,
        .report = report,
        .options = options,
        .is_kernel_buffer = is_kernel_buffer,
        .rate_is_per_millisecond = is_kernel_buffer && gives_rate_per_millisecond(heap, head),
        .tail_is_zeros = true,
        .first_ticks = UINT64_MAX,
    };
    stream_init(&copy->stream, heap, LONGEST_HELD, parse, copy);
    report->generation = is_kernel_buffer ? "fxt-kernel" : "fxt";
    report->ticks_per_second = NS_PER_SECOND;
    fxt_write_magic(output);
    // With a provider record the output counts as finished, and not as a capture to protect.
    if (is_kernel_buffer)
        fxt_write_provider(output, options->provider_id);
    if (!is_kernel_buffer)
        add_warning(&report->warnings, WARN_ALREADY_FXT, 0,
                    "the input is a finished FXT file already, and was copied %s",
                    load_le64(head->bytes) == FXT_MAGIC ? "unchanged"
                                                        : "with the magic number that it lacked");
    return KTRACE2FXT_OK;
}

void passthrough_feed(struct passthrough *copy, const uint8_t *bytes, size_t size)
{
    stream_feed(&copy->stream, bytes, size);
}

void passthrough_finish(struct passthrough *copy)
{
    struct report *report = copy->report;
    stream_finish(&copy->stream);
    const uint64_t offset = copy->record_offset;
    if (copy->large_bytes_left > 0)
        add_warning(&report->warnings, WARN_CUT, offset,
                    "cut in the middle of a large record at byte %" PRIu64 ", which stays cut",
                    offset);
    else if (copy->stop != STILL_COPYING && copy->tail_is_zeros)
        add_warning(&report->warnings, WARN_ZERO_TAIL, offset,
                    "the bytes from byte %" PRIu64
                    " on are all zeros: a dump's unused tail, or a copy's padding",
                    offset);
    else if (copy->stop == STOPPED_AT_CUT)
        add_warning(&report->warnings, WARN_CUT, offset,
                    "cut in the middle of a record at byte %" PRIu64 "; the %" PRIu64
                    " records before it were copied",
                    offset, report->copied_records);
    else if (copy->stop == STOPPED_AT_ZERO)
        add_warning(&report->warnings, WARN_HOLE, offset,
                    "the record at byte %" PRIu64
                    " was never written, and FXT cannot be read past one; the %" PRIu64
                    " records before it were copied",
                    offset, report->copied_records);
    report->duration_ns = ticks_to_ns(subtract_saturating(copy->last_ticks, copy->first_ticks),
                                      report->ticks_per_second);
}
