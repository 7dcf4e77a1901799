#include "pipeline/chain.h"

#include "analysis/check.h"
#include "analysis/dump/dump_fxt.h"
#include "analysis/dump/dump_ktrace.h"
#include "analysis/stats/stats.h"
#include "fxt/problems.h"
#include "pipeline/source.h"
#include "stages/copy.h"
#include "stages/cut.h"
#include "timeline/replay/replay.h"

enum {
    TIMELINE_BUDGET = 32 << 20
};

struct chain {
    struct request *request;
    struct report *report;
    enum input_kind kind;
    bool has_source;
    bool has_reader;
    bool has_timeline;
    struct source source;
    struct fxt_output converted; // from the source to the reader
    struct fxt_reader reader;
    struct fxt_sink writer; // the cut or the copy, if there is one
    struct cut_counts left_out;
    struct fxt_output output;
    struct timeline timeline;
    struct diagnostics unasked; // what this mode does not tell
    struct dump dump;
    struct ktrace_dump ktrace_dump;
    struct printer text;
};

static bool is_asked(const struct chain *chain, enum question_kind kind)
{
    return chain->request->question.kind == kind;
}

static bool dumps_ktrace(const struct chain *chain)
{
    return chain->kind == INPUT_KTRACE && is_asked(chain, QUESTION_DUMP);
}

static bool discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return true;
}

static bool read_converted(void *context, const void *bytes, size_t size)
{
    fxt_reader_feed(context, bytes, size);
    return true;
}

static void put(void *context, const struct fxt_record *record)
{
    struct chain *chain = context;
    if (chain->kind != INPUT_KTRACE && !is_asked(chain, QUESTION_NONE))
        fxt_report_record(&chain->report->diagnostics, record);
    if (chain->writer.put != NULL)
        chain->writer.put(chain->writer.context, record);
    if (chain->has_timeline)
        timeline_add(&chain->timeline, record);
    else if (is_asked(chain, QUESTION_DUMP))
        dump_fxt_record(&chain->dump, record);
}

static void warn_of_ignored(struct chain *chain, bool is_ignored, const char *option, const char *reason)
{
    if (is_ignored)
        diagnostics_add(&chain->report->diagnostics, DIAG_OPTION_IGNORED, 0, "--%s is ignored, as %s", option, reason);
}

static void note_fxt_input(struct chain *chain, const struct head *head)
{
    const struct options *options = &chain->request->options;
    const bool is_finished = chain->kind == INPUT_FINISHED_FXT;
    const bool converts = is_asked(chain, QUESTION_NONE);
    chain->report->generation = is_finished ? "fxt" : "fxt-kernel";
    if (is_finished && converts && !options_have_filter(options))
        diagnostics_add(&chain->report->diagnostics, DIAG_ALREADY_FXT, 0,
                        "the input is a finished FXT file already, and was copied %s",
                        load_le64(head->bytes) == FXT_MAGIC ? "unchanged" : "with the magic number that it lacked");
    warn_of_ignored(chain, options->generation != NULL, "generation", "the input is FXT");
    warn_of_ignored(chain, options->wakeups, "wakeups", "the input is FXT, and keeps the records that it has");
    warn_of_ignored(chain, options->has_provider_id && (is_finished || !converts), "provider-id",
                    converts ? "a finished FXT file keeps its providers" : "no trace is written");
    warn_of_ignored(chain, options->ticks_per_second != 0 && is_finished && converts, "ticks-per-second",
                    "a finished FXT file keeps its rates");
}

// Sets up all that lies behind the source. Returns where that should write.
static struct fxt_output *open_stages(struct chain *chain)
{
    struct request *request = chain->request;
    const struct options *options = &request->options;
    struct diagnostics *diagnostics = &chain->report->diagnostics;
    const bool converts = is_asked(chain, QUESTION_NONE);
    // A capture is checked by converting it.
    const bool checks_capture = is_asked(chain, QUESTION_CHECK) && chain->kind == INPUT_KTRACE;
    const bool cuts = options_have_filter(options) && (converts || checks_capture || request->question.needs_report);
    chain->has_timeline = !converts && !is_asked(chain, QUESTION_DUMP) && !checks_capture;
    chain->has_reader = cuts || chain->has_timeline || !chain->has_source;
    fxt_output_init(&chain->output, &request->heap, converts ? request->write : discard, request->context);
    if (!chain->has_reader)
        return &chain->output;

    fxt_reader_init(&chain->reader, &request->heap, (struct fxt_sink){put, NULL, chain});
    chain->reader.reads_source_notes = cuts && chain->kind == INPUT_KTRACE;
    chain->reader.decoder.given_rate = converts ? 0 : options->ticks_per_second;
    if (cuts || converts) {
        fxt_write_magic(&chain->output);
        chain->writer = (struct fxt_sink){copy_record, NULL, &chain->output};
    }
    if (cuts)
        chain->writer = cut_start(&request->scratch, options, &chain->reader, &chain->output, &chain->left_out,
                                  chain->has_timeline ? &chain->unasked : diagnostics);
    if (chain->has_timeline)
        timeline_init(&chain->timeline, &request->scratch, TIMELINE_BUDGET, options, &chain->reader.extent,
                      is_asked(chain, QUESTION_CHECK) ? diagnostics : &chain->unasked);
    fxt_output_init(&chain->converted, &request->heap, read_converted, &chain->reader);
    return &chain->converted;
}

enum ktrace2fxt_status chain_open(struct chain **opened, struct request *request, const struct head *head,
                                  struct report *report, char error[MAX_MESSAGE])
{
    struct chain *chain = *opened = heap_alloc(&request->heap, 1, sizeof *chain);
    chain->request = request;
    chain->report = chain->source.report = report;
    chain->kind = chain->source.kind = sniff_input(head->bytes, head->size, error, MAX_MESSAGE);
    chain->text.write = request->write;
    chain->text.context = request->context;
    if (chain->kind == INPUT_OTHER)
        return KTRACE2FXT_BAD_INPUT;
    if (chain->kind != INPUT_KTRACE)
        note_fxt_input(chain, head);
    if (is_asked(chain, QUESTION_DUMP))
        dump_init(&chain->dump, &request->heap, &request->options, &chain->text, request->question.as_json);
    if (dumps_ktrace(chain))
        return ktrace_dump_open(&chain->ktrace_dump, &chain->dump, head, &report->diagnostics, error);
    // --dump and --check show a kernel's buffer as it is.
    chain->has_source = chain->kind == INPUT_KTRACE ||
                        (chain->kind == INPUT_KERNEL_FXT && !is_asked(chain, QUESTION_DUMP) &&
                         !is_asked(chain, QUESTION_CHECK));
    struct fxt_output *output = open_stages(chain);
    return chain->has_source ? source_open(&chain->source, request, head, output, chain->reader.reads_source_notes, error)
                             : KTRACE2FXT_OK;
}

static bool conclude_call(struct chain *chain)
{
    const bool has_only_read = chain->has_reader && chain->writer.put == NULL;
    const struct fxt_output *output = has_only_read ? &chain->converted : &chain->output;
    chain->report->output_bytes = output->bytes;
    chain->report->output_records = output->records;
    return !chain->output.failed && !chain->text.failed;
}

bool chain_feed(struct chain *chain, const uint8_t *bytes, size_t size)
{
    if (dumps_ktrace(chain))
        ktrace_reader_feed(&chain->ktrace_dump.reader, bytes, size);
    else if (chain->has_source)
        source_feed(&chain->source, bytes, size);
    else
        fxt_reader_feed(&chain->reader, bytes, size);
    return conclude_call(chain);
}

static void finish_cut(struct chain *chain)
{
    struct report *report = chain->report;
    chain->writer.finish(chain->writer.context);
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        report->counts.filtered[kind] = chain->left_out.by_source[kind];
        report->counts.converted[kind] -= chain->left_out.by_source[kind];
    }
    report->fxt_records.filtered = min_u64(chain->left_out.records, report->fxt_records.converted);
    report->fxt_records.converted -= report->fxt_records.filtered;
}

static void answer_from_timeline(struct chain *chain)
{
    struct diagnostics *diagnostics = &chain->report->diagnostics;
    struct stats stats;
    timeline_finish(&chain->timeline);
    if (is_asked(chain, QUESTION_CHECK)) {
        replay_timeline(&chain->timeline, NULL);
    } else if (is_asked(chain, QUESTION_COMPARE)) {
        const struct question *question = &chain->request->question;
        compare_add_run(
            question->comparison, &chain->timeline,
            (struct compare_input){question->file, chain->report->ticks_per_second, diagnostics});
        stats_warn_of_skew(&chain->unasked, diagnostics);
    } else {
        stats_gather(&stats, &chain->timeline, diagnostics);
        stats.file = chain->request->question.file;
        stats_warn_of_skew(&chain->unasked, diagnostics);
        (chain->request->question.as_json ? stats_print_json : stats_print_text)(&chain->text, &stats);
    }
    selection_report_misses(&chain->timeline.selection, &chain->reader.extent, diagnostics);
}

bool chain_finish(struct chain *chain)
{
    struct report *report = chain->report;
    if (dumps_ktrace(chain))
        ktrace_reader_finish(&chain->ktrace_dump.reader);
    if (chain->has_source)
        source_finish(&chain->source);
    if (chain->has_reader) {
        fxt_output_finish(&chain->converted);
        fxt_reader_end(&chain->reader);
    }
    if (chain->has_reader && !chain->has_source)
        source_report_fxt(report, &chain->reader, is_asked(chain, QUESTION_NONE));
    if (chain->writer.finish != NULL)
        finish_cut(chain);
    fxt_output_finish(&chain->output);
    if (chain->has_timeline)
        answer_from_timeline(chain);
    if (is_asked(chain, QUESTION_DUMP))
        dump_finish(&chain->dump, &report->diagnostics);
    if (is_asked(chain, QUESTION_CHECK))
        check_print(&chain->text, chain->request->question.as_json,
                    (struct check_result){.file = chain->request->question.file,
                                          .diagnostics = &report->diagnostics,
                                          .records = report_total(report).read,
                                          .is_ktrace = chain->kind == INPUT_KTRACE,
                                          .is_strict = chain->request->question.is_strict});
    printer_flush(&chain->text);
    return conclude_call(chain);
}
