#include "pipeline/capture_route.h"

#include "pipeline/answer.h"

static enum tallying choose_tallying(const struct pipeline_job *job)
{
    if (options_have_filter(&job->request->options) || job_is(job, QUESTION_COMPARE))
        return TALLY_NOTHING;
    return job_is(job, QUESTION_STATS) ? TALLY_BRIEF_SYSCALLS_TOO : TALLY_INSTANTS;
}

enum ktrace2fxt_status capture_route_open(struct capture_route *route, const struct head *head,
                                          char error[MAX_MESSAGE])
{
    struct pipeline_job *job = route->job;
    struct request *request = job->request;
    struct import_target target = {.output = NULL};
    route->spool.scratch = &request->scratch;
    switch (job->task) {
    case TASK_WRITE:
        target.output = &job->output;
        break;
    case TASK_CUT:
        // A name can come after its thread's events, so a first pass must turn it into ids.
        route->is_read_again = options_choose_by_name(&request->options);
        job->trace.is_streamed = !route->is_read_again;
        target = route->is_read_again
                     ? (struct import_target){NULL, &job->trace, NULL, NULL}
                     : (struct import_target){&job->output, &job->trace, NULL, &job->counts};
        break;
    case TASK_ASK:
        route->is_read_again = job_counts_filtered(job);
        target.trace = &job->trace;
        target.order = route->items = item_order_new(&job->trace, choose_tallying(job));
        break;
    case TASK_DUMP:
        dump_init(&route->dump, &request->heap, &request->options, &job->text,
                  request->question.as_json);
        return ktrace_dump_open(&route->dumper, &route->dump, head, &job->report->diagnostics,
                                error);
    }
    return capture_open(&route->pass, request, job->report, head, target, error);
}

void capture_route_feed(struct capture_route *route, const uint8_t *bytes, size_t size)
{
    if (route->is_read_again)
        spool_add(&route->spool, bytes, size);
    if (route->job->task == TASK_DUMP)
        ktrace_dump_feed(&route->dumper, bytes, size);
    else
        capture_feed(&route->pass, bytes, size);
}

void capture_route_finish(struct capture_route *route)
{
    struct pipeline_job *job = route->job;
    if (job->task == TASK_DUMP) {
        ktrace_dump_finish(&route->dumper);
        dump_finish(&route->dump, &job->report->diagnostics);
        return;
    }
    capture_finish(&route->pass);
    heap_release(&job->request->import_heap);
    if (!job->trace.selection.is_placed)
        selection_place_window(&job->trace.selection, &job->trace.extent);
    if (job->task == TASK_ASK)
        answer_question(job, item_order_source(route->items), (struct saver){NULL, NULL});
    if (route->is_read_again)
        capture_cut_again(job, &route->spool, &job->output);
}
