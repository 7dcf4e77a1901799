#include "pipeline/source.h"

#include "base/clock.h"
#include "fxt/problems.h"
#include "fxt/writer.h"

#include <stdio.h>

enum ktrace2fxt_status source_open(struct source *source, struct request *request, const struct head *head,
                                   struct fxt_output *output, bool notes_sources, char error[MAX_MESSAGE])
{
    struct report *report = source->report;
    struct heap *heap = &request->heap;
    const struct options *options = &request->options;
    if (source->kind == INPUT_KERNEL_FXT) {
        const uint64_t rate = repair_find_rate(heap, head->bytes, head->size, options, &report->diagnostics);
        if (rate == 0) {
            snprintf(error, MAX_MESSAGE, "the buffer's tick rate is 0; give the clock's rate with --ticks-per-second");
            return KTRACE2FXT_BAD_INPUT;
        }
        fxt_write_magic(output);
        fxt_reader_init(&source->fxt_reader, heap, repair_start(&source->repair, output, options->provider_id));
        source->fxt_reader.decoder.given_rate = rate;
        return KTRACE2FXT_OK;
    }
    fxt_strings_init(&source->strings, heap);
    source->importer = importer_new(heap, options, &report->counts, &report->diagnostics, notes_sources);
    const enum ktrace2fxt_status status = ktrace_reader_open(&source->ktrace_reader, head, options, &source->strings,
                                                             &report->diagnostics, importer_sink(source->importer), error);
    if (status != KTRACE2FXT_OK)
        return status;
    const struct ktrace_kernel *kernel = &source->ktrace_reader.kernel;
    report->generation = ktrace_generation_name(kernel->generation);
    report->architecture = ktrace_architecture_name(kernel->architecture);
    report->ticks_per_second = kernel->ticks_per_second;
    importer_start(source->importer, &source->ktrace_reader, &source->strings, output);
    return KTRACE2FXT_OK;
}

void source_feed(struct source *source, const uint8_t *bytes, size_t size)
{
    if (source->kind == INPUT_KTRACE)
        ktrace_reader_feed(&source->ktrace_reader, bytes, size);
    else
        fxt_reader_feed(&source->fxt_reader, bytes, size);
}

void source_report_fxt(struct report *report, const struct fxt_reader *reader, bool is_copied)
{
    const struct fxt_decoder *decoder = &reader->decoder;
    fxt_report_ending(&report->diagnostics, reader, is_copied);
    report->fxt_records = (struct tally){.read = reader->records, .converted = reader->records};
    report->bytes_skipped = reader->tail_bytes;
    report->ticks_per_second = decoder->given_rate != 0 ? decoder->given_rate : decoder->tables.current->ticks_per_second;
    report->duration_ns = fxt_extent_duration(&reader->extent);
    report->cpus = reader->extent.cpus;
}

void source_finish(struct source *source)
{
    struct report *report = source->report;
    if (source->kind == INPUT_KERNEL_FXT) {
        fxt_reader_end(&source->fxt_reader);
        source_report_fxt(report, &source->fxt_reader, true);
        report->fxt_records.read = report->fxt_records.converted -= source->repair.padding_records;
        report->bytes_skipped += source->repair.padding_bytes;
        return;
    }
    ktrace_reader_finish(&source->ktrace_reader);
    const struct import_summary summary = importer_finish(source->importer);
    report->duration_ns = ticks_to_ns(summary.duration_ticks, report->ticks_per_second);
    report->cpus = summary.cpus;
    report->bytes_skipped = source->ktrace_reader.recovery.bytes_skipped;
    report->buffer_full = source->ktrace_reader.recovery.buffer_was_full;
}
