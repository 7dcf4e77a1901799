// The one life cycle of every mode, and the library's public functions. They hold the start of the
// input back until its kind can be told, and then open a chain for it.
#include "pipeline/pipeline.h"

#include "ktrace/records/kernel.h"
#include "pipeline/chain.h"

#include <stdio.h>
#include <stdlib.h>

struct ktrace2fxt {
    struct request request;
    struct report report;
    struct head *head; // of an input, until its kind can be told
    bool is_input_open;
    size_t inputs_ended;
    struct chain *chain;
    bool is_fed;
    bool is_finished;
    enum ktrace2fxt_status failure;
    char error[MAX_MESSAGE];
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
    converter->request.write = write;
    converter->request.context = context;
    converter->request.scratch.heap = &converter->request.heap;
    converter->report.generation = converter->report.architecture = "";
    options_init(&converter->request.options);
    return converter;
}

void ktrace2fxt_free(struct ktrace2fxt *converter)
{
    if (converter == NULL)
        return;
    heap_release(&converter->request.import_heap);
    heap_release(&converter->request.heap);
    free(converter);
}

void pipeline_ask(struct ktrace2fxt *converter, struct question question)
{
    converter->request.question = question;
    converter->report.diagnostics.unused_name = question.unused_name;
    converter->request.scratch.poll = question.poll;
    converter->report.file = converter->report.diagnostics.input = question.file;
}

static enum ktrace2fxt_status fail(struct ktrace2fxt *converter, enum ktrace2fxt_status status,
                                   const char *message)
{
    snprintf(converter->error, sizeof converter->error, "%s", message);
    if (status != KTRACE2FXT_MISUSE && status != KTRACE2FXT_BAD_OPTION)
        converter->failure = status;
    return status;
}

static enum ktrace2fxt_status fail_after_jump(struct ktrace2fxt *converter)
{
    const char *refusal = converter->request.heap.refusal;
    return refusal != NULL ? fail(converter, KTRACE2FXT_BAD_INPUT, refusal)
                           : fail(converter, KTRACE2FXT_NO_MEMORY, "out of memory");
}

static enum ktrace2fxt_status check_unfed(struct ktrace2fxt *converter)
{
    if (converter == NULL)
        return KTRACE2FXT_MISUSE;
    if (converter->failure == KTRACE2FXT_OK && converter->is_fed)
        return fail(converter, KTRACE2FXT_MISUSE, "options must be set before the first feed");
    return converter->failure;
}

enum ktrace2fxt_status ktrace2fxt_set(struct ktrace2fxt *converter, const char *name,
                                      const char *value)
{
    if (check_unfed(converter) != KTRACE2FXT_OK)
        return check_unfed(converter);
    if (name == NULL)
        return fail(converter, KTRACE2FXT_BAD_OPTION, "the option has no name");
    if (setjmp(converter->request.heap.on_failure) != 0)
        return fail_after_jump(converter);
    struct ktrace_choice choice;
    if (strcmp(name, "generation") == 0 &&
        !ktrace_parse_choice(value, &choice, converter->error, sizeof converter->error))
        return KTRACE2FXT_BAD_OPTION;
    return options_set(&converter->request.options, &converter->request.heap, name, value,
                       converter->error)
               ? KTRACE2FXT_OK
               : KTRACE2FXT_BAD_OPTION;
}

enum ktrace2fxt_status ktrace2fxt_set_scratch(struct ktrace2fxt *converter,
                                              ktrace2fxt_store_fn *store, ktrace2fxt_load_fn *load,
                                              void *context)
{
    if (check_unfed(converter) != KTRACE2FXT_OK)
        return check_unfed(converter);
    if (store == NULL || load == NULL)
        return fail(converter, KTRACE2FXT_MISUSE, "a scratch space needs both its callbacks");
    converter->request.scratch.store = store;
    converter->request.scratch.load = load;
    converter->request.scratch.context = context;
    return KTRACE2FXT_OK;
}

enum step {
    STEP_FEED,
    STEP_CATCH_UP,
    STEP_END_INPUT,
    STEP_FINISH,
};

static enum ktrace2fxt_status take_input(struct ktrace2fxt *converter, const uint8_t *bytes,
                                         size_t size, enum step step)
{
    struct heap *heap = &converter->request.heap;
    converter->report.input_bytes += size;
    converter->is_fed = true;
    converter->is_finished = step == STEP_FINISH;
    if (converter->chain == NULL)
        converter->chain = chain_new(&converter->request, &converter->report);
    size_t taken = 0;
    bool is_written = true;
    if (!converter->is_input_open) {
        struct head *head = converter->head =
            converter->head != NULL ? converter->head : heap_alloc(heap, 1, sizeof(struct head));
        taken = size > 0 ? head_fill(head, bytes, size) : 0;
        if (step == STEP_FEED ? !head_is_full(head)
                              : step == STEP_CATCH_UP && !chain_can_tell(head))
            return KTRACE2FXT_OK;
        converter->failure = chain_open_input(converter->chain, head, converter->error);
        if (converter->failure != KTRACE2FXT_OK)
            return converter->failure;
        is_written = chain_feed(converter->chain, head->bytes, head->size);
        heap_free(heap, head);
        converter->head = NULL;
    }
    converter->is_input_open = step < STEP_END_INPUT;
    converter->inputs_ended += !converter->is_input_open;
    is_written = is_written &&
                 (size == taken || chain_feed(converter->chain, bytes + taken, size - taken)) &&
                 (step != STEP_CATCH_UP || chain_catch_up(converter->chain)) &&
                 (converter->is_input_open || chain_end_input(converter->chain)) &&
                 (step != STEP_FINISH || chain_finish(converter->chain));
    return is_written ? KTRACE2FXT_OK
                      : fail(converter, KTRACE2FXT_WRITE_FAILED, "the output could not be written");
}

static enum ktrace2fxt_status advance(struct ktrace2fxt *converter, const void *bytes, size_t size,
                                      enum step step)
{
    if (converter == NULL || converter->failure != KTRACE2FXT_OK)
        return converter == NULL ? KTRACE2FXT_MISUSE : converter->failure;
    if (converter->is_finished)
        return fail(converter, KTRACE2FXT_MISUSE, "the conversion has finished");
    if (step == STEP_END_INPUT &&
        converter->inputs_ended == converter->request.options.merged.count)
        return fail(converter, KTRACE2FXT_MISUSE, "each further input needs a \"merge\" option");
    if (converter->request.write == NULL || (bytes == NULL && size > 0))
        return fail(converter, KTRACE2FXT_MISUSE, "the callback or the input is NULL");
    if (setjmp(converter->request.heap.on_failure) != 0)
        return fail_after_jump(converter);
    return take_input(converter, bytes, size, step);
}

enum ktrace2fxt_status ktrace2fxt_feed(struct ktrace2fxt *converter, const void *bytes, size_t size)
{
    return advance(converter, bytes, size, STEP_FEED);
}

enum ktrace2fxt_status pipeline_catch_up(struct ktrace2fxt *converter)
{
    return advance(converter, NULL, 0, STEP_CATCH_UP);
}

enum ktrace2fxt_status ktrace2fxt_next_input(struct ktrace2fxt *converter)
{
    return advance(converter, NULL, 0, STEP_END_INPUT);
}

enum ktrace2fxt_status ktrace2fxt_finish(struct ktrace2fxt *converter)
{
    return advance(converter, NULL, 0, STEP_FINISH);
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
        [KTRACE2FXT_DAMAGED] = diagnostics_have_damage(&report->diagnostics),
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
    const struct diagnostics *diagnostics = &converter->report.diagnostics;
    return index < diagnostics->count ? &diagnostics->list[index]->warning : NULL;
}

enum ktrace2fxt_status ktrace2fxt_write_report(const struct ktrace2fxt *converter,
                                               ktrace2fxt_write_fn *write, void *context)
{
    if (converter == NULL || write == NULL)
        return KTRACE2FXT_MISUSE;
    struct printer printer = {.write = write, .context = context};
    report_print(&converter->report, &printer);
    return printer_flush(&printer) ? KTRACE2FXT_OK : KTRACE2FXT_WRITE_FAILED;
}
