#include "pipeline/chain.h"

#include "analysis/check.h"
#include "analysis/dump/dump_fxt.h"
#include "analysis/dump/dump_ktrace.h"
#include "analysis/skew.h"
#include "analysis/stats/stats.h"
#include "pipeline/explain.h"
#include "pipeline/source.h"
#include "stages/copy.h"
#include "stages/cut.h"
#include "stages/merge.h"
#include "timeline/replay/replay.h"

enum {
    TIMELINE_BUDGET = 2 << 20
};

struct chain {
    struct request *request;
    struct report *report;
    enum input_kind kind; // of the first input
    size_t inputs;        // that have been opened
    bool cuts;
    bool has_timeline;
    struct source *source;
    struct merge *merge; // or NULL
    struct fxt_extent extent;
    uint64_t records; // that have reached `put`
    uint64_t bytes;
    struct fxt_sink next;   // behind `put`
    struct fxt_sink writer; // the cut or the copy, if there is one
    struct cut_counts left_out;
    struct fxt_output output;
    struct timeline timeline;
    struct counters counters;
    struct diagnostics unasked; // what this mode does not tell
    struct dump dump;
    struct fxt_sink dumper;
    struct ktrace_dump ktrace_dump;
    struct saved_stretch saved;
    struct printer text;
};

static bool is_asked(const struct chain *chain, enum question_kind kind)
{
    return chain->request->question.kind == kind;
}

static bool writes_trace(const struct chain *chain)
{
    return is_asked(chain, QUESTION_NONE) || chain->request->question.save != NULL;
}

static bool is_lone_capture(const struct chain *chain)
{
    return chain->kind == INPUT_KTRACE && chain->merge == NULL;
}

static bool dumps_ktrace(const struct chain *chain)
{
    return is_lone_capture(chain) && is_asked(chain, QUESTION_DUMP);
}

static bool discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return true;
}

static void put_to_all(void *context, const struct fxt_record *record)
{
    struct chain *chain = context;
    if (chain->writer.put != NULL)
        chain->writer.put(chain->writer.context, record);
    if (chain->saved.sink.put != NULL)
        chain->saved.sink.put(chain->saved.sink.context, record);
    if (chain->has_timeline)
        timeline_add(&chain->timeline, record, record->offset);
    else if (chain->dumper.put != NULL)
        chain->dumper.put(chain->dumper.context, record);
    if (is_asked(chain, QUESTION_STATS))
        counters_add(&chain->counters, record);
}

static void put_to_timeline(void *context, const struct fxt_record *record)
{
    struct chain *chain = context;
    if (record->type == FXT_COUNTER)
        put_to_all(chain, record);
    else
        timeline_add(&chain->timeline, record, record->offset);
}

static void put(void *context, const struct fxt_record *record)
{
    struct chain *chain = context;
    chain->records += record->kind != FXT_KIND_PAYLOAD;
    chain->bytes += record->size;
    fxt_extent_add(&chain->extent, record);
    chain->next.put(chain->next.context, record);
}

// The output does the counting.
static void put_to_copy(void *context, const struct fxt_record *record)
{
    struct chain *chain = context;
    fxt_extent_add(&chain->extent, record);
    copy_record(&chain->output, record);
}

// Most modes have one taker of records.
static struct fxt_sink choose_next(struct chain *chain)
{
    if (is_asked(chain, QUESTION_NONE) && chain->writer.put != NULL)
        return chain->writer;
    const bool has_only_timeline =
        chain->has_timeline && chain->writer.put == NULL && chain->saved.sink.put == NULL;
    return (struct fxt_sink){has_only_timeline ? put_to_timeline : put_to_all, NULL, chain};
}

struct chain *chain_new(struct request *request, struct report *report)
{
    struct chain *chain = heap_alloc(&request->heap, 1, sizeof *chain);
    chain->request = request;
    chain->report = report;
    chain->extent = FXT_NO_EXTENT;
    chain->counters = (struct counters){.timeline = &chain->timeline, .scratch = &request->scratch};
    chain->text.write = request->write;
    chain->text.context = request->context;
    if (request->options.merged.count > 0)
        chain->merge =
            merge_new(&request->heap, (struct fxt_sink){put, NULL, chain}, &report->diagnostics);
    return chain;
}

// A conversion starts with our provider anyway. What is made of FXT gets an empty one as its mark.
// Its id counts on from the input's, and tells a merge from a cut: so no result starts with the
// whole of an input, and can be mistaken for it.
static uint32_t choose_mark(const struct chain *chain, const struct head *head)
{
    const uint32_t of_cut = UINT32_C(2) << 30;
    const uint32_t of_merge = UINT32_C(3) << 30;
    const uint32_t earlier = sniff_own_provider(head->bytes, head->size);
    const uint32_t count = earlier >= of_cut ? (earlier + 1) & ~of_merge : 0;
    return (chain->merge != NULL ? of_merge : of_cut) | count;
}

// Sets up all that lies behind the sources.
static void open_stages(struct chain *chain, uint32_t mark)
{
    struct request *request = chain->request;
    const struct options *options = &request->options;
    struct diagnostics *diagnostics = &chain->report->diagnostics;
    const bool converts = is_asked(chain, QUESTION_NONE);
    // What a kernel wrote is checked by converting it.
    const bool checks_buffer = is_asked(chain, QUESTION_CHECK) &&
                               chain->kind != INPUT_FINISHED_FXT && chain->merge == NULL;
    chain->cuts = options_have_filter(options) &&
                  (converts || checks_buffer || request->question.needs_report);
    request->scratch.saves_memory = chain->cuts;
    chain->has_timeline = !converts && !is_asked(chain, QUESTION_DUMP) && !checks_buffer;
    fxt_output_init(&chain->output, &request->heap, converts ? request->write : discard,
                    request->context);
    if (chain->cuts || (converts && !is_lone_capture(chain))) {
        fxt_write_magic(&chain->output);
        if (chain->merge != NULL ||
            (chain->kind == INPUT_FINISHED_FXT && (chain->cuts || options->repair)))
            fxt_write_provider(&chain->output, mark);
        chain->writer = (struct fxt_sink){copy_record, NULL, &chain->output};
    }
    if (chain->cuts)
        chain->writer =
            cut_start(&request->scratch, options, &chain->extent, &chain->output, &chain->left_out,
                      chain->has_timeline ? &chain->unasked : diagnostics);
    if (chain->has_timeline)
        timeline_init(&chain->timeline, &request->scratch, TIMELINE_BUDGET, options, &chain->extent,
                      is_asked(chain, QUESTION_CHECK) ? diagnostics : &chain->unasked);
    explain_start_saving(&chain->saved, request, mark, &chain->extent);
    if (is_asked(chain, QUESTION_DUMP))
        dump_init(&chain->dump, &request->heap, options, &chain->text, request->question.as_json);
    if (is_asked(chain, QUESTION_DUMP) && !dumps_ktrace(chain))
        chain->dumper = dump_fxt_start(&chain->dump, &request->scratch, &chain->extent);
    chain->next = choose_next(chain);
}

// --dump shows the records as they are, and --check a finished file as Perfetto will see it.
static bool repairs(const struct chain *chain, enum input_kind kind)
{
    const struct options *options = &chain->request->options;
    if (options->repair || chain->merge != NULL)
        return true;
    if (is_asked(chain, QUESTION_DUMP))
        return false;
    if (kind == INPUT_KERNEL_FXT)
        return true;
    return is_asked(chain, QUESTION_NONE) ? options_have_filter(options)
                                          : !is_asked(chain, QUESTION_CHECK);
}

enum ktrace2fxt_status chain_open_input(struct chain *chain, const struct head *head,
                                        char error[MAX_MESSAGE])
{
    struct request *request = chain->request;
    const enum input_kind kind = sniff_input(head->bytes, head->size, error, MAX_MESSAGE);
    if (kind == INPUT_OTHER)
        return KTRACE2FXT_BAD_INPUT;
    if (chain->inputs++ == 0) {
        chain->kind = kind;
        open_stages(chain, choose_mark(chain, head));
    } else {
        chain->report->diagnostics.merged_input = request->options.merged.words[chain->inputs - 2];
    }
    if (dumps_ktrace(chain))
        return ktrace_dump_open(&chain->ktrace_dump, &chain->dump, head,
                                &chain->report->diagnostics, error);
    struct source *source = chain->source = heap_alloc(&request->heap, 1, sizeof *source);
    source->request = request;
    source->report = chain->report;
    source->kind = kind;
    const bool sink_is_copy = chain->merge == NULL && chain->next.put == copy_record;
    source->next = chain->merge != NULL
                       ? merge_start_input(chain->merge)
                       : (struct fxt_sink){sink_is_copy ? put_to_copy : put, NULL, chain};
    const bool only_imports = is_lone_capture(chain) && !chain->cuts && !chain->has_timeline;
    source->direct = only_imports || sink_is_copy ? &chain->output : NULL;
    source->notes_sources = chain->cuts;
    source->repairs = repairs(chain, kind);
    source->writes_trace = writes_trace(chain);
    return source_open(source, head, error);
}

static bool conclude_call(struct chain *chain)
{
    const bool has_output = chain->output.bytes > 0;
    chain->report->output_bytes = has_output ? chain->output.bytes : chain->bytes;
    chain->report->output_records = has_output ? chain->output.records : chain->records;
    return !chain->output.failed && !chain->text.failed && !chain->saved.output.failed;
}

bool chain_feed(struct chain *chain, const uint8_t *bytes, size_t size)
{
    if (dumps_ktrace(chain))
        ktrace_reader_feed(&chain->ktrace_dump.reader, bytes, size);
    else
        source_feed(chain->source, bytes, size);
    return conclude_call(chain);
}

bool chain_end_input(struct chain *chain)
{
    if (dumps_ktrace(chain))
        ktrace_reader_finish(&chain->ktrace_dump.reader);
    else
        source_finish(chain->source);
    if (chain->merge != NULL)
        merge_end_input(chain->merge);
    chain->report->diagnostics.merged_input = NULL;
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

static void answer_stats(struct chain *chain)
{
    const struct question *question = &chain->request->question;
    struct stats stats;
    stats_gather(&stats, &chain->timeline, &chain->report->diagnostics);
    counters_collect(&chain->counters, &stats.counters);
    stats.file = question->file;
    stats.generation = chain->report->generation;
    stats.ticks_per_second = chain->report->ticks_per_second;
    (question->as_json ? stats_print_json : stats_print_text)(&chain->text, &stats);
}

static void answer_from_timeline(struct chain *chain)
{
    const struct question *question = &chain->request->question;
    struct diagnostics *diagnostics = &chain->report->diagnostics;
    timeline_finish(&chain->timeline);
    if (is_asked(chain, QUESTION_CHECK))
        replay_timeline(&chain->timeline, NULL);
    else if (is_asked(chain, QUESTION_STATS))
        answer_stats(chain);
    else if (is_asked(chain, QUESTION_COMPARE))
        compare_add_run(
            question->comparison, &chain->timeline,
            (struct compare_input){question->file, chain->report->ticks_per_second, diagnostics});
    else
        explain_answer(chain->request, &chain->timeline, &chain->text, &chain->saved);
    if (!is_asked(chain, QUESTION_CHECK))
        skew_warn(&chain->timeline, diagnostics);
    selection_report_misses(&chain->timeline.selection, &chain->extent, diagnostics);
}

bool chain_finish(struct chain *chain)
{
    struct report *report = chain->report;
    if (!is_lone_capture(chain)) {
        report->duration_ns = fxt_extent_duration(&chain->extent);
        report->cpus = chain->extent.cpus;
    }
    if (chain->writer.finish != NULL)
        finish_cut(chain);
    fxt_output_finish(&chain->output);
    if (chain->has_timeline)
        answer_from_timeline(chain);
    if (chain->dumper.finish != NULL)
        chain->dumper.finish(chain->dumper.context);
    if (is_asked(chain, QUESTION_DUMP))
        dump_finish(&chain->dump, &report->diagnostics);
    if (is_asked(chain, QUESTION_CHECK))
        check_print(&chain->text, chain->request->question.as_json,
                    (struct check_result){.file = chain->request->question.file,
                                          .diagnostics = &report->diagnostics,
                                          .records = report_total(report).read,
                                          .is_ktrace = is_lone_capture(chain),
                                          .is_strict = chain->request->question.is_strict});
    printer_flush(&chain->text);
    return conclude_call(chain);
}
