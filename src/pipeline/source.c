#include "pipeline/source.h"

#include "base/hints.h"

#include <stdio.h>

static bool is_asked(const struct source *source, enum question_kind kind)
{
    return source->request->question.kind == kind;
}

// Unless it turns out to have a kernel's records.
static bool is_plain_copy(const struct source *source)
{
    return source->kind == INPUT_FINISHED_FXT && source->direct != NULL &&
           is_asked(source, QUESTION_NONE) && !source->request->options.repair;
}

static enum ktrace2fxt_status open_capture(struct source *source, const struct head *head,
                                           char error[MAX_MESSAGE])
{
    struct heap *heap = &source->request->import_heap;
    heap->whole = &source->request->heap;
    fxt_reader_init(&source->reader, heap, source->next);
    fxt_reader_attach(&source->reader, &source->converted, heap);
    return capture_open(&source->capture, source->request, source->report, head,
                        (struct import_target){.output = &source->converted}, error);
}

static void warn_of_ignored(struct source *source, bool is_ignored, const char *option,
                            const char *reason)
{
    if (is_ignored && source->request->options.merged.count == 0)
        diagnostics_add(&source->report->diagnostics, DIAG_OPTION_IGNORED, 0,
                        "--%s is ignored, as %s", option, reason);
}

static void warn_of_options(struct source *source)
{
    const struct options *options = &source->request->options;
    const bool is_finished = source->kind == INPUT_FINISHED_FXT;
    const bool converts = is_asked(source, QUESTION_NONE);
    warn_of_ignored(source, options->generation != NULL, "generation", "the input is FXT");
    warn_of_ignored(source,
                    options->names_wakeups &&
                        !(options->omits_wakeups &&
                          (options_have_filter(options) || source->request->question.save != NULL)),
                    options->omits_wakeups ? "no-wakeups" : "wakeups",
                    "the input is FXT, and keeps the records that it has");
    warn_of_ignored(source, options->has_provider_id && (is_finished || !converts), "provider-id",
                    converts ? "a finished FXT file keeps its providers" : "no trace is written");
    warn_of_ignored(source, options->ticks_per_second != 0 && is_finished && source->writes_trace,
                    "ticks-per-second", "a finished FXT file keeps its rates");
}

static NEVER_INLINE void review_slow(struct source *source, const struct fxt_record *record)
{
    // What lies before a buffer's header refers to strings that are gone.
    source->awaits_header &= record->header != FXT_MAGIC;
    source->review.tells_problems |= source->left_out.has_kernel;
    if (!source->awaits_header)
        fxt_review_record(&source->review, record);
    source->next.put(source->next.context, record);
}

static void review(void *context, const struct fxt_record *record)
{
    struct source *source = context;
    if (fxt_review_is_needed(&source->review, record))
        review_slow(source, record);
    else
        source->next.put(source->next.context, record);
}

// A finished file that is not repaired is read as Perfetto would read it.
static bool is_framed(const struct source *source)
{
    return source->kind == INPUT_KERNEL_FXT ||
           (source->kind == INPUT_FINISHED_FXT && source->repairs);
}

static void start_framer(struct source *source, size_t records_at)
{
    source->framer = (struct kernel_framer){.reader = &source->reader,
                                            .on_hole = repair_see_hole,
                                            .context = source->next.context,
                                            .has_providers = source->kind == INPUT_FINISHED_FXT};
    kernel_framer_start(&source->framer, &source->request->heap, records_at);
}

static enum ktrace2fxt_status open_fxt(struct source *source, const struct head *head,
                                       char error[MAX_MESSAGE])
{
    struct request *request = source->request;
    const struct options *options = &request->options;
    struct diagnostics *diagnostics = &source->report->diagnostics;
    const bool repairs_buffer = source->kind == INPUT_KERNEL_FXT && source->repairs;
    uint64_t rate =
        source->writes_trace || options->merged.count > 0 ? 0 : options->ticks_per_second;
    const struct buffer_start start =
        source->kind == INPUT_KERNEL_FXT
            ? sniff_buffer_start(head->bytes, head->size)
            : (struct buffer_start){.records_at = sniff_banner_size(head->bytes, head->size)};
    if (repairs_buffer && start.header_at == head->size) {
        rate = options->ticks_per_second;
    } else if (repairs_buffer &&
               (rate = repair_find_rate(&request->heap, head->bytes + start.header_at,
                                        head->size - start.header_at, options, diagnostics)) == 0) {
        snprintf(error, MAX_MESSAGE,
                 "the buffer's tick rate is 0; give the clock's rate with --ticks-per-second");
        return KTRACE2FXT_BAD_INPUT;
    }
    if (source->report->generation[0] == '\0')
        source->report->generation = source->kind == INPUT_FINISHED_FXT ? "fxt" : "fxt-kernel";
    source->lacks_magic = load_le64(head->bytes + start.records_at) != FXT_MAGIC;
    warn_of_options(source);
    const enum repair_task task =
        repairs_buffer    ? (start.has_leftovers ? REPAIR_BUFFER_AFTER_LEFTOVERS : REPAIR_BUFFER)
        : source->repairs ? REPAIR_PROVIDER
                          : REPAIR_NOTHING;
    source->next = repair_start(&request->scratch, task, options, source->next, source->direct,
                                &source->left_out, diagnostics);
    source->review = (struct fxt_review){.diagnostics = diagnostics,
                                         .tells_problems = !is_plain_copy(source),
                                         .tells_unknown = !is_asked(source, QUESTION_NONE),
                                         .tells_uncounted = !is_asked(source, QUESTION_NONE) &&
                                                            !is_asked(source, QUESTION_DUMP)};
    fxt_reader_init(&source->reader, &request->heap, (struct fxt_sink){review, NULL, source});
    source->reader.decoder.given_rate = rate;
    source->reader.skimmer = repair_skimmer(source->next);
    source->awaits_header = start.has_leftovers;
    if (is_framed(source))
        start_framer(source, start.records_at);
    else
        source->reader.offset = source->reader.tail_bytes = source->banner_left = start.records_at;
    if (start.records_at > 0)
        diagnostics_add_leading_bytes(diagnostics, start.records_at);
    return KTRACE2FXT_OK;
}

enum ktrace2fxt_status source_open(struct source *source, const struct head *head,
                                   char error[MAX_MESSAGE])
{
    return source->kind == INPUT_KTRACE ? open_capture(source, head, error)
                                        : open_fxt(source, head, error);
}

void source_feed(struct source *source, const uint8_t *bytes, size_t size)
{
    const size_t skipped = min_size(source->banner_left, size);
    source->banner_left -= skipped;
    if (source->kind == INPUT_KTRACE)
        capture_feed(&source->capture, bytes, size);
    else if (is_framed(source))
        stream_feed(&source->framer.stream, bytes, size);
    else
        fxt_reader_feed(&source->reader, bytes + skipped, size - skipped);
}

void source_catch_up(struct source *source)
{
    if (is_framed(source))
        kernel_framer_catch_up(&source->framer);
}

static void count_dropped(struct report *report, enum drop_reason reason, uint64_t count)
{
    report->counts.dropped_for[reason] += count;
    report->fxt_records.dropped += count;
    report->fxt_records.converted -= count;
}

static void finish_fxt(struct source *source)
{
    struct report *report = source->report;
    const struct fxt_decoder *decoder = &source->reader.decoder;
    const struct repair_counts *left_out = &source->left_out;
    if (is_framed(source))
        stream_finish(&source->framer.stream);
    fxt_reader_end(&source->reader);
    if (is_plain_copy(source) && !left_out->has_kernel)
        diagnostics_add(&report->diagnostics, DIAG_ALREADY_FXT, 0,
                        "the input is a finished FXT file already, and was copied %s",
                        source->lacks_magic ? "with the magic number that it lacked"
                        : diagnostics_have(&report->diagnostics, DIAG_LEADING_BYTES)
                            ? "without what came before it"
                            : "unchanged");
    fxt_report_ending(&report->diagnostics, &source->reader,
                      is_asked(source, QUESTION_NONE) ||
                          (source->kind == INPUT_KERNEL_FXT && source->repairs));
    source->left_out.ends_in_damage = source->reader.ending > FXT_ENDING_ZERO_TAIL;
    source->next.finish(source->next.context);
    report->fxt_records.read += source->reader.records - left_out->skipped_records;
    report->fxt_records.converted += source->reader.records - left_out->skipped_records;
    count_dropped(report, DROP_MALFORMED, left_out->malformed);
    count_dropped(report, DROP_TOO_DEEP, left_out->too_deep);
    count_dropped(report, DROP_WILD_TIME, left_out->wild_times);
    count_dropped(report, DROP_UNPAIRED_FLOW, left_out->unpaired_flows);
    count_dropped(report, DROP_EARLY_WAKEUP, left_out->early_wakeups);
    count_dropped(report, DROP_EARLIER_TRACE, left_out->earlier_trace);
    report->bytes_skipped += source->reader.tail_bytes + left_out->skipped_bytes;
    report->buffer_full |= diagnostics_have(&report->diagnostics, DIAG_BUFFER_FULL);
    if (report->ticks_per_second == 0)
        report->ticks_per_second = decoder->given_rate != 0
                                       ? decoder->given_rate
                                       : decoder->tables.current->ticks_per_second;
}

void source_finish(struct source *source)
{
    if (source->kind != INPUT_KTRACE) {
        finish_fxt(source);
        return;
    }
    capture_finish(&source->capture);
    fxt_output_finish(&source->converted);
    fxt_reader_end(&source->reader);
    heap_release(&source->request->import_heap);
}
