// The library's public functions. They hold the start of the input back until its kind is known,
// then feed it to the ktrace reader or, if it is FXT already, copy it.
#include "ktrace2fxt.h"

#include "base/clock.h"
#include "convert/passthrough.h"
#include "import/importer.h"
#include "ktrace/sniff.h"

#include <stdio.h>
#include <stdlib.h>

enum phase {
    PHASE_OPTIONS,
    PHASE_HEAD,
    PHASE_KTRACE,
    PHASE_FXT,
    PHASE_FINISHED,
};

struct ktrace2fxt {
    enum phase phase;
    enum ktrace2fxt_status failure;
    char error[MAX_MESSAGE];
    ktrace2fxt_write_fn *write;
    void *context;
    struct heap heap;
    struct options options;
    struct report report;
    struct head *head;
    struct fxt_output output;
    struct fxt_strings strings;
    struct ktrace_reader reader;
    struct importer *importer;
    struct passthrough passthrough;
};

const char *ktrace2fxt_version(void)
{
    return KTRACE2FXT_VERSION;
}

struct ktrace2fxt *ktrace2fxt_new(ktrace2fxt_write_fn *write, void *context)
{
    struct ktrace2fxt *converter = calloc(1, sizeof(struct ktrace2fxt));
    if (converter == NULL)
        return NULL;
    converter->write = write;
    converter->context = context;
    converter->report.generation = "";
    converter->report.architecture = "";
    options_init(&converter->options);
    return converter;
}

void ktrace2fxt_free(struct ktrace2fxt *converter)
{
    if (converter != NULL)
        heap_release(&converter->heap);
    free(converter);
}

static enum ktrace2fxt_status fail(struct ktrace2fxt *converter, enum ktrace2fxt_status status,
                                   const char *message)
{
    snprintf(converter->error, sizeof converter->error, "%s", message);
    if (status != KTRACE2FXT_MISUSE)
        converter->failure = status;
    return status;
}

enum ktrace2fxt_status ktrace2fxt_set(struct ktrace2fxt *converter, const char *name,
                                      const char *value)
{
    if (converter->failure != KTRACE2FXT_OK)
        return converter->failure;
    if (converter->phase != PHASE_OPTIONS)
        return fail(converter, KTRACE2FXT_MISUSE, "options must be set before the first feed");
    if (name == NULL) {
        snprintf(converter->error, sizeof converter->error, "the option has no name");
        return KTRACE2FXT_BAD_OPTION;
    }
    if (setjmp(converter->heap.out_of_memory) != 0)
        return fail(converter, KTRACE2FXT_NO_MEMORY, "out of memory");
    struct ktrace_choice choice;
    if (strcmp(name, "generation") == 0 &&
        !ktrace_parse_choice(value, &choice, converter->error, sizeof converter->error))
        return KTRACE2FXT_BAD_OPTION;
    return options_set(&converter->options, &converter->heap, name, value, converter->error)
               ? KTRACE2FXT_OK
               : KTRACE2FXT_BAD_OPTION;
}

static enum ktrace2fxt_status open_ktrace(struct ktrace2fxt *converter)
{
    struct report *report = &converter->report;
    fxt_strings_init(&converter->strings, &converter->heap);
    converter->importer = importer_new(&converter->heap, &converter->options, &report->counts,
                                       &report->warnings, false);
    const enum ktrace2fxt_status status = ktrace_reader_open(
        &converter->reader, converter->head, &converter->options, &converter->strings,
        &report->warnings, importer_sink(converter->importer), converter->error);
    if (status != KTRACE2FXT_OK)
        return status;
    const struct ktrace_kernel *kernel = &converter->reader.kernel;
    report->generation = ktrace_era_name(kernel->era);
    report->architecture = ktrace_architecture_name(kernel->architecture);
    report->ticks_per_second = kernel->ticks_per_second;
    importer_start(converter->importer, &converter->reader, &converter->strings,
                   &converter->output);
    return KTRACE2FXT_OK;
}

static void pass_on(struct ktrace2fxt *converter, const uint8_t *bytes, size_t size)
{
    if (converter->phase == PHASE_KTRACE)
        ktrace_reader_feed(&converter->reader, bytes, size);
    else
        passthrough_feed(&converter->passthrough, bytes, size);
}

static enum ktrace2fxt_status open_input(struct ktrace2fxt *converter)
{
    const struct head *head = converter->head;
    const enum input_kind kind =
        sniff_input(head->bytes, head->size, converter->error, sizeof converter->error);
    if (kind == INPUT_OTHER)
        return KTRACE2FXT_BAD_INPUT;
    fxt_output_init(&converter->output, &converter->heap, converter->write, converter->context);
    const enum ktrace2fxt_status status =
        kind == INPUT_KTRACE
            ? open_ktrace(converter)
            : passthrough_open(&converter->passthrough, &converter->heap, head,
                               kind == INPUT_KERNEL_FXT, &converter->options, &converter->output,
                               &converter->report, converter->error);
    if (status != KTRACE2FXT_OK)
        return status;
    converter->phase = kind == INPUT_KTRACE ? PHASE_KTRACE : PHASE_FXT;
    pass_on(converter, head->bytes, head->size);
    heap_free(&converter->heap, converter->head);
    converter->head = NULL;
    return KTRACE2FXT_OK;
}

static enum ktrace2fxt_status take_input(struct ktrace2fxt *converter, const uint8_t *bytes,
                                         size_t size, bool is_last)
{
    converter->report.input_bytes += size;
    if (converter->phase == PHASE_OPTIONS) {
        converter->head = heap_alloc(&converter->heap, 1, sizeof(struct head));
        converter->phase = PHASE_HEAD;
    }
    size_t taken = 0;
    if (converter->phase == PHASE_HEAD) {
        taken = size > 0 ? head_fill(converter->head, bytes, size) : 0;
        if (!head_is_full(converter->head) && !is_last)
            return KTRACE2FXT_OK;
        const enum ktrace2fxt_status status = open_input(converter);
        if (status != KTRACE2FXT_OK)
            return status;
    }
    if (size > taken)
        pass_on(converter, bytes + taken, size - taken);
    return KTRACE2FXT_OK;
}

static void end_input(struct ktrace2fxt *converter)
{
    struct report *report = &converter->report;
    if (converter->phase == PHASE_KTRACE) {
        ktrace_reader_finish(&converter->reader);
        const struct import_summary summary = importer_finish(converter->importer);
        report->duration_ns = ticks_to_ns(summary.duration_ticks, report->ticks_per_second);
        report->cpus = summary.cpus;
        report->bytes_skipped = converter->reader.bytes_skipped;
        report->buffer_full = converter->reader.buffer_was_full;
    } else {
        passthrough_finish(&converter->passthrough);
    }
    fxt_output_finish(&converter->output);
    converter->phase = PHASE_FINISHED;
}

static enum ktrace2fxt_status advance(struct ktrace2fxt *converter, const void *bytes, size_t size,
                                      bool is_last)
{
    if (converter->failure != KTRACE2FXT_OK)
        return converter->failure;
    if (converter->phase == PHASE_FINISHED)
        return fail(converter, KTRACE2FXT_MISUSE, "the conversion has finished");
    if (setjmp(converter->heap.out_of_memory) != 0)
        return fail(converter, KTRACE2FXT_NO_MEMORY, "out of memory");

    converter->failure = take_input(converter, bytes, size, is_last);
    if (converter->failure == KTRACE2FXT_OK && is_last)
        end_input(converter);
    converter->report.output_bytes = converter->output.bytes;
    converter->report.output_records = converter->output.records;
    if (converter->output.failed)
        return fail(converter, KTRACE2FXT_WRITE_FAILED, "the output could not be written");
    return converter->failure;
}

enum ktrace2fxt_status ktrace2fxt_feed(struct ktrace2fxt *converter, const void *bytes, size_t size)
{
    return advance(converter, bytes, size, false);
}

enum ktrace2fxt_status ktrace2fxt_finish(struct ktrace2fxt *converter)
{
    return advance(converter, NULL, 0, true);
}

const char *ktrace2fxt_error(const struct ktrace2fxt *converter)
{
    return converter->error;
}

uint64_t ktrace2fxt_figure(const struct ktrace2fxt *converter, enum ktrace2fxt_figure figure)
{
    const struct report *report = &converter->report;
    const struct tally total = report_total(report);
    const uint64_t figures[] = {
        [KTRACE2FXT_INPUT_BYTES] = report->input_bytes,
        [KTRACE2FXT_BYTES_SKIPPED] = report->bytes_skipped,
        [KTRACE2FXT_RECORDS_READ] = total.read,
        [KTRACE2FXT_RECORDS_CONVERTED] = total.converted,
        [KTRACE2FXT_RECORDS_FILTERED] = total.filtered,
        [KTRACE2FXT_RECORDS_DROPPED] = total.dropped,
        [KTRACE2FXT_OUTPUT_BYTES] = report->output_bytes,
        [KTRACE2FXT_OUTPUT_RECORDS] = report->output_records,
        [KTRACE2FXT_TICKS_PER_SECOND] = report->ticks_per_second,
        [KTRACE2FXT_DURATION_NS] = report->duration_ns,
        [KTRACE2FXT_CPUS] = report->cpus,
        [KTRACE2FXT_DAMAGED] = warnings_tell_of_damage(&report->warnings),
    };
    return (size_t)figure < COUNT_OF(figures) ? figures[figure] : 0;
}

const char *ktrace2fxt_generation(const struct ktrace2fxt *converter)
{
    return converter->report.generation;
}

const struct ktrace2fxt_warning *ktrace2fxt_warning(const struct ktrace2fxt *converter,
                                                    size_t index)
{
    return index < converter->report.warnings.count ? &converter->report.warnings.list[index]
                                                    : NULL;
}

enum ktrace2fxt_status ktrace2fxt_write_report(const struct ktrace2fxt *converter,
                                               ktrace2fxt_write_fn *write, void *context)
{
    struct printer printer = {.write = write, .context = context};
    report_print(&converter->report, &printer);
    return printer_flush(&printer) ? KTRACE2FXT_OK : KTRACE2FXT_WRITE_FAILED;
}
