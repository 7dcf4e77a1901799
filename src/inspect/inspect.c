#include "inspect/inspect.h"

#include "inspect/check.h"
#include "inspect/dump_fxt.h"
#include "inspect/dump_ktrace.h"
#include "inspect/framing.h"
#include "inspect/replay.h"
#include "inspect/stats.h"
#include "ktrace/head.h"
#include "ktrace/kernel.h"
#include "ktrace/sniff.h"

#include <stdio.h>
#include <stdlib.h>

// Where the input goes once its head has shown what it is.
enum route {
    ROUTE_UNDECIDED,
    ROUTE_FXT_READER,
    ROUTE_CONVERTER, // and for --stats, from there to the FXT reader
    ROUTE_KTRACE_DUMP,
};

// As it was typed, for a converter.
struct setting {
    const char *name;
    const char *value;
};

struct inspector {
    struct heap heap;
    enum inspect_mode mode;
    bool as_json;
    enum ktrace2fxt_status status;
    bool is_fed;
    bool is_finished;
    char error[MAX_MESSAGE];
    struct options options;
    struct options no_options;
    struct list settings;

    struct head head;
    enum route route;
    struct ktrace2fxt *converter;
    bool converter_filters;
    struct fxt_reader reader;
    struct timeline timeline;
    struct dump dump;
    struct ktrace_dump ktrace_dump;
    struct findings findings;
    struct printer out;
};

struct inspector *inspector_new(enum inspect_mode mode, bool as_json, ktrace2fxt_write_fn *write,
                                void *context)
{
    struct inspector *inspector = calloc(1, sizeof *inspector);
    if (inspector == NULL)
        return NULL;
    inspector->mode = mode;
    inspector->as_json = as_json;
    inspector->out.write = write;
    inspector->out.context = context;
    options_init(&inspector->options);
    options_init(&inspector->no_options);
    return inspector;
}

void inspector_free(struct inspector *inspector)
{
    if (inspector == NULL)
        return;
    ktrace2fxt_free(inspector->converter);
    heap_release(&inspector->heap);
    free(inspector);
}

// Only the first failure is kept: later ones follow from it.
static enum ktrace2fxt_status fail(struct inspector *inspector, enum ktrace2fxt_status status,
                                   const char *message)
{
    if (inspector->status == KTRACE2FXT_OK) {
        inspector->status = status;
        snprintf(inspector->error, sizeof inspector->error, "%s", message);
    }
    return inspector->status;
}

static enum ktrace2fxt_status run_out_of_memory(struct inspector *inspector)
{
    return fail(inspector, KTRACE2FXT_NO_MEMORY, "out of memory");
}

static enum ktrace2fxt_status refuse_call(struct inspector *inspector, const char *message)
{
    if (inspector->status != KTRACE2FXT_OK)
        return inspector->status;
    snprintf(inspector->error, sizeof inspector->error, "%s", message);
    return KTRACE2FXT_MISUSE;
}

static void note_conversion(struct inspector *inspector, enum ktrace2fxt_status status)
{
    if (status != KTRACE2FXT_OK)
        fail(inspector, status, ktrace2fxt_error(inspector->converter));
}

static const char *copy_text(struct heap *heap, const char *text)
{
    if (text == NULL)
        return NULL;
    const size_t size = strlen(text) + 1;
    return memcpy(heap_alloc(heap, size, 1), text, size);
}

static enum ktrace2fxt_status set_option(struct inspector *inspector, const char *name,
                                         const char *value)
{
    struct ktrace_choice choice;
    if (strcmp(name, "generation") == 0 &&
        !ktrace_parse_choice(value, &choice, inspector->error, sizeof inspector->error))
        return KTRACE2FXT_BAD_OPTION;
    if (!options_set(&inspector->options, &inspector->heap, name, value, inspector->error))
        return KTRACE2FXT_BAD_OPTION;
    struct setting *setting = list_add_new(&inspector->settings, &inspector->heap, sizeof *setting);
    setting->name = copy_text(&inspector->heap, name);
    setting->value = copy_text(&inspector->heap, value);
    return KTRACE2FXT_OK;
}

enum ktrace2fxt_status inspector_set(struct inspector *inspector, const char *name,
                                     const char *value)
{
    if (inspector->is_fed || inspector->status != KTRACE2FXT_OK)
        return refuse_call(inspector, "options must be set before the first input");
    // Not read after a jump, but gcc cannot tell, and warns unless it is volatile.
    const char *const volatile kept_value = value;
    if (setjmp(inspector->heap.out_of_memory) != 0)
        return run_out_of_memory(inspector);
    return set_option(inspector, name, kept_value);
}

static void on_fxt_record(void *context, const struct fxt_record *record, uint64_t offset)
{
    struct inspector *inspector = context;
    framing_check_record(&inspector->findings, record, offset);
    if (inspector->mode == INSPECT_DUMP)
        dump_fxt_record(&inspector->dump, record, offset);
    else
        timeline_add(&inspector->timeline, record, offset);
}

static void read_fxt(struct inspector *inspector, const void *bytes, size_t size)
{
    fxt_reader_feed(&inspector->reader, bytes, size);
    if (inspector->timeline.refusal != NULL)
        fail(inspector, KTRACE2FXT_BAD_INPUT, inspector->timeline.refusal);
}

// If memory runs out in here, the jump passes over the converter, which is then only freed.
static bool on_converted(void *context, const void *bytes, size_t size)
{
    struct inspector *inspector = context;
    if (inspector->mode == INSPECT_STATS)
        read_fxt(inspector, bytes, size);
    return inspector->status == KTRACE2FXT_OK;
}

// A converter only copies the records of a kernel's FXT buffer, so the timeline filters those.
static void start_converter(struct inspector *inspector, enum input_kind kind)
{
    inspector->converter = ktrace2fxt_new(on_converted, inspector);
    inspector->converter_filters = kind == INPUT_KTRACE;
    if (inspector->converter == NULL)
        run_out_of_memory(inspector);
    for (size_t i = 0; i < inspector->settings.count && inspector->status == KTRACE2FXT_OK; i++) {
        const struct setting *setting = inspector->settings.items[i];
        if (kind == INPUT_KTRACE || strcmp(setting->name, "ticks-per-second") == 0) {
            note_conversion(inspector,
                            ktrace2fxt_set(inspector->converter, setting->name, setting->value));
        }
    }
}

static enum route choose_route(enum inspect_mode mode, enum input_kind kind)
{
    if (kind == INPUT_KTRACE)
        return mode == INSPECT_DUMP ? ROUTE_KTRACE_DUMP : ROUTE_CONVERTER;
    // The converter repairs a kernel's rate and padding; --dump and --check show the file as it is.
    return kind == INPUT_KERNEL_FXT && mode == INSPECT_STATS ? ROUTE_CONVERTER : ROUTE_FXT_READER;
}

static void pass_on(struct inspector *inspector, const uint8_t *bytes, size_t size)
{
    if (inspector->status != KTRACE2FXT_OK)
        return;
    if (inspector->route == ROUTE_CONVERTER)
        note_conversion(inspector, ktrace2fxt_feed(inspector->converter, bytes, size));
    else if (inspector->route == ROUTE_KTRACE_DUMP)
        ktrace_reader_feed(&inspector->ktrace_dump.reader, bytes, size);
    else
        read_fxt(inspector, bytes, size);
}

static void start(struct inspector *inspector)
{
    struct heap *heap = &inspector->heap;
    const struct head *head = &inspector->head;
    char refusal[sizeof inspector->error];
    const enum input_kind kind = sniff_input(head->bytes, head->size, refusal, sizeof refusal);
    if (kind == INPUT_OTHER) {
        fail(inspector, KTRACE2FXT_BAD_INPUT, refusal);
        return;
    }
    inspector->route = choose_route(inspector->mode, kind);
    if (inspector->route == ROUTE_CONVERTER)
        start_converter(inspector, kind);
    fxt_reader_init(&inspector->reader, heap, on_fxt_record, inspector);
    if (inspector->mode == INSPECT_DUMP) {
        dump_init(&inspector->dump, heap, &inspector->options, &inspector->out, inspector->as_json);
    } else {
        timeline_init(&inspector->timeline, heap,
                      inspector->converter_filters ? &inspector->no_options : &inspector->options,
                      &inspector->findings);
    }
    if (inspector->route == ROUTE_KTRACE_DUMP) {
        const enum ktrace2fxt_status status =
            ktrace_dump_open(&inspector->ktrace_dump, &inspector->dump, head, refusal);
        if (status != KTRACE2FXT_OK)
            fail(inspector, status, refusal);
    }
    pass_on(inspector, head->bytes, head->size);
}

static enum ktrace2fxt_status conclude_call(struct inspector *inspector)
{
    if (inspector->out.failed)
        fail(inspector, KTRACE2FXT_WRITE_FAILED, "the output could not be written");
    return inspector->status;
}

static void take_input(struct inspector *inspector, const uint8_t *bytes, size_t size)
{
    size_t taken = 0;
    if (inspector->route == ROUTE_UNDECIDED) {
        taken = head_fill(&inspector->head, bytes, size);
        if (head_is_full(&inspector->head))
            start(inspector);
    }
    if (taken < size)
        pass_on(inspector, bytes + taken, size - taken);
}

enum ktrace2fxt_status inspector_feed(struct inspector *inspector, const void *bytes, size_t size)
{
    if (inspector->is_finished || inspector->status != KTRACE2FXT_OK)
        return refuse_call(inspector, "the input has been finished");
    if (setjmp(inspector->heap.out_of_memory) != 0)
        return run_out_of_memory(inspector);
    inspector->is_fed = true;
    if (size > 0)
        take_input(inspector, bytes, size);
    return conclude_call(inspector);
}

static void print_stats(struct inspector *inspector)
{
    const struct options *options = &inspector->options;
    struct stats stats;
    stats_gather(&stats, &inspector->timeline);
    if (inspector->converter != NULL) {
        stats_add_losses(&stats, inspector->converter);
        // The converter has warned of this already, with an offset in the file that the user has.
        findings_forget(&inspector->findings, FINDING_BUFFER_FULL);
    }
    if (inspector->converter_filters && options_have_filter(options)) {
        // What a filter leaves can be shorter than the time that it was taken from.
        const uint64_t whole_ns = ktrace2fxt_figure(inspector->converter, KTRACE2FXT_DURATION_NS);
        stats.duration_ns =
            subtract_saturating(min_u64(whole_ns, options->to_ns), options->from_ns);
        stats.is_filtered = true;
    }
    findings_fold_inconsistencies(&inspector->findings);
    if (inspector->as_json)
        stats_print_json(&inspector->out, &stats);
    else
        stats_print_text(&inspector->out, &stats);
}

static void finish_fxt(struct inspector *inspector)
{
    fxt_reader_finish(&inspector->reader);
    framing_check_ending(&inspector->findings, &inspector->reader);
    if (inspector->mode == INSPECT_DUMP) {
        dump_finish(&inspector->dump, &inspector->findings);
        return;
    }
    if (inspector->timeline.refusal != NULL) {
        fail(inspector, KTRACE2FXT_BAD_INPUT, inspector->timeline.refusal);
        return;
    }
    timeline_finish(&inspector->timeline);
    if (inspector->mode == INSPECT_STATS) {
        print_stats(inspector);
        return;
    }
    replay_timeline(&inspector->timeline, NULL);
    check_print_findings(&inspector->out, inspector->as_json, &inspector->findings,
                         inspector->reader.records);
}

static void finish_input(struct inspector *inspector)
{
    if (inspector->route == ROUTE_UNDECIDED)
        start(inspector);
    if (inspector->status == KTRACE2FXT_OK && inspector->route == ROUTE_CONVERTER)
        note_conversion(inspector, ktrace2fxt_finish(inspector->converter));
    if (inspector->status != KTRACE2FXT_OK)
        return;
    if (inspector->route == ROUTE_KTRACE_DUMP) {
        ktrace_reader_finish(&inspector->ktrace_dump.reader);
        dump_finish(&inspector->dump, &inspector->findings);
    } else if (inspector->route == ROUTE_CONVERTER && inspector->mode == INSPECT_CHECK) {
        check_print_conversion(&inspector->out, inspector->as_json, inspector->converter);
    } else {
        finish_fxt(inspector);
    }
    printer_flush(&inspector->out);
}

enum ktrace2fxt_status inspector_finish(struct inspector *inspector)
{
    if (inspector->is_finished || inspector->status != KTRACE2FXT_OK)
        return refuse_call(inspector, "the input has been finished");
    if (setjmp(inspector->heap.out_of_memory) != 0)
        return run_out_of_memory(inspector);
    inspector->is_fed = true;
    inspector->is_finished = true;
    finish_input(inspector);
    return conclude_call(inspector);
}

const char *inspector_error(const struct inspector *inspector)
{
    return inspector->error;
}

static const struct ktrace2fxt_warning *ktrace_warning(const struct inspector *inspector,
                                                       size_t index)
{
    if (inspector->converter != NULL)
        return ktrace2fxt_warning(inspector->converter, index);
    const struct warnings *warnings = &inspector->ktrace_dump.warnings;
    return index < warnings->count ? &warnings->list[index] : NULL;
}

const struct ktrace2fxt_warning *inspector_warning(const struct inspector *inspector, size_t index)
{
    size_t ktrace_warnings = 0;
    while (ktrace_warning(inspector, ktrace_warnings) != NULL)
        ktrace_warnings++;
    if (index < ktrace_warnings)
        return ktrace_warning(inspector, index);
    const struct finding *finding = findings_get(&inspector->findings, index - ktrace_warnings);
    return finding != NULL ? &finding->warning : NULL;
}

const struct ktrace2fxt *inspector_converter(const struct inspector *inspector)
{
    return inspector->converter;
}
