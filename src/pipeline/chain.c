#include "pipeline/chain.h"

#include "analysis/check.h"
#include "ktrace/records/header.h"
#include "pipeline/capture_route.h"
#include "pipeline/record_route.h"

struct chain {
    struct pipeline_job job;
    size_t inputs; // that have been opened
    bool is_lone_capture;
    // The first input decides which of these it is.
    struct capture_route *of_capture;
    struct record_route *of_records;
};

struct chain *chain_new(struct request *request, struct report *report)
{
    struct chain *chain = heap_alloc(&request->heap, 1, sizeof *chain);
    chain->job.request = request;
    chain->job.report = report;
    chain->job.text.write = request->write;
    chain->job.text.context = request->context;
    return chain;
}

static enum task choose_task(const struct request *request, enum input_kind kind)
{
    const enum task conversion = options_have_filter(&request->options) ? TASK_CUT : TASK_WRITE;
    switch (request->question.kind) {
    case QUESTION_NONE:
        return conversion;
    case QUESTION_DUMP:
        return TASK_DUMP;
    case QUESTION_CHECK:
        return kind != INPUT_FINISHED_FXT && request->options.merged.count == 0 ? conversion
                                                                                : TASK_ASK;
    default:
        return TASK_ASK;
    }
}

// A conversion starts with our provider anyway. What is made of FXT gets an empty one as its mark.
// Its id counts on from the input's, and tells a merge from a cut: so no result starts with the
// whole of an input, and can be mistaken for it.
static uint32_t choose_mark(const struct options *options, const struct head *head)
{
    const uint32_t of_cut = UINT32_C(2) << 30;
    const uint32_t of_merge = UINT32_C(3) << 30;
    const uint32_t earlier = sniff_own_provider(head->bytes, head->size);
    const uint32_t count = earlier >= of_cut ? (earlier + 1) & ~of_merge : 0;
    return (options->merged.count > 0 ? of_merge : of_cut) | count;
}

static void start(struct chain *chain, const struct head *head, enum input_kind kind)
{
    struct pipeline_job *job = &chain->job;
    struct request *request = job->request;
    const struct question *question = &request->question;
    job->task = choose_task(request, kind);
    job->mark = choose_mark(&request->options, head);
    request->scratch.saves_memory = job->task == TASK_CUT && kind == INPUT_KTRACE;
    trace_init(&job->trace, &request->scratch, &request->options);
    job->trace.labels.keeps_wakes = job_is(job, QUESTION_WHY);
    fxt_output_init(&job->output, &request->heap,
                    job_is(job, QUESTION_NONE) ? request->write : job_discard, request->context);
    if (question->save != NULL)
        fxt_output_init(&job->saved, &request->heap, question->save, question->save_context);
    chain->is_lone_capture = kind == INPUT_KTRACE && request->options.merged.count == 0;
    if (!chain->is_lone_capture || question->save != NULL) {
        chain->of_records = record_route_new(job, head, kind);
        return;
    }
    chain->of_capture = heap_alloc(&request->heap, 1, sizeof *chain->of_capture);
    chain->of_capture->job = job;
}

bool chain_can_tell(const struct head *head)
{
    char error[MAX_MESSAGE];
    return head->size > KTRACE_HEADER_SIZE &&
           sniff_input(head->bytes, head->size, error, sizeof error) != INPUT_OTHER;
}

enum ktrace2fxt_status chain_open_input(struct chain *chain, const struct head *head,
                                        char error[MAX_MESSAGE])
{
    const struct pipeline_job *job = &chain->job;
    const enum input_kind kind = sniff_input(head->bytes, head->size, error, MAX_MESSAGE);
    if (kind == INPUT_OTHER)
        return KTRACE2FXT_BAD_INPUT;
    if (chain->inputs++ == 0)
        start(chain, head, kind);
    else
        job->report->diagnostics.merged_input =
            job->request->options.merged.words[chain->inputs - 2];
    return chain->of_capture != NULL
               ? capture_route_open(chain->of_capture, head, error)
               : record_route_open_input(chain->of_records, head, kind, error);
}

static bool conclude_call(struct chain *chain)
{
    struct pipeline_job *job = &chain->job;
    job->report->output_bytes = job->output.bytes;
    job->report->output_records = job->output.records;
    return !job->output.failed && !job->text.failed && !job->saved.failed;
}

bool chain_feed(struct chain *chain, const uint8_t *bytes, size_t size)
{
    if (chain->of_capture != NULL)
        capture_route_feed(chain->of_capture, bytes, size);
    else
        record_route_feed(chain->of_records, bytes, size);
    return conclude_call(chain);
}

bool chain_catch_up(struct chain *chain)
{
    if (chain->of_capture != NULL)
        ktrace_reader_catch_up(&chain->of_capture->dumper.reader);
    else
        record_route_catch_up(chain->of_records);
    printer_flush(&chain->job.text);
    return conclude_call(chain);
}

bool chain_end_input(struct chain *chain)
{
    if (chain->of_records != NULL)
        record_route_end_input(chain->of_records);
    chain->job.report->diagnostics.merged_input = NULL;
    return conclude_call(chain);
}

static void count_filtered(struct report *report, const struct cut_counts *counts)
{
    for (size_t kind = 0; kind < KTRACE_GAP; kind++) {
        report->counts.filtered[kind] = counts->offered[kind + 1] - counts->kept[kind + 1];
        report->counts.converted[kind] -= report->counts.filtered[kind];
    }
    // A repair adds records of its own.
    report->fxt_records.filtered =
        min_u64(counts->offered[SOURCE_FXT_RECORD] - counts->kept[SOURCE_FXT_RECORD],
                report->fxt_records.converted);
    report->fxt_records.converted -= report->fxt_records.filtered;
}

bool chain_finish(struct chain *chain)
{
    struct pipeline_job *job = &chain->job;
    struct report *report = job->report;
    const struct question *question = &job->request->question;
    if (chain->of_capture != NULL)
        capture_route_finish(chain->of_capture);
    else
        record_route_finish(chain->of_records);
    fxt_output_finish(&job->output);
    count_filtered(report, &job->counts);
    if (job->task != TASK_DUMP)
        selection_report_misses(&job->trace.selection, &job->trace.extent, &report->diagnostics);
    if (job_is(job, QUESTION_CHECK))
        check_print(&job->text, question->as_json,
                    (struct check_result){.file = question->file,
                                          .diagnostics = &report->diagnostics,
                                          .records = report_total(report).read,
                                          .is_ktrace = chain->is_lone_capture,
                                          .is_strict = question->is_strict});
    printer_flush(&job->text);
    return conclude_call(chain);
}
