#include "pipeline/record_route.h"

#include "analysis/dump/dump_fxt.h"
#include "analysis/inconsistency.h"
#include "model/filter/filter.h"
#include "model/item_writer.h"
#include "pipeline/answer.h"
#include "pipeline/source.h"
#include "stages/copy.h"
#include "stages/flow_order.h"
#include "stages/merge.h"
#include "stages/other_records.h"
#include "timeline/replay/replay.h"

struct record_route {
    struct pipeline_job *job;
    struct fxt_sink records; // of the whole trace
    struct merge *merge;     // or NULL
    struct source *source;
    struct list captures;  // struct spool: those whose filtered records must be counted
    struct spool *capture; // the one that is being read, or NULL
    struct timeline timeline;
    struct other_records others;
    struct diagnostics faults; // which only --check tells
    struct dump dump;
    struct fxt_sink dumper;
};

static void put_to_copy(void *context, const struct fxt_record *record)
{
    struct pipeline_job *job = ((struct record_route *)context)->job;
    fxt_extent_add(&job->trace.extent, record);
    copy_record(&job->output, record);
}

static void put_to_timeline(void *context, const struct fxt_record *record)
{
    struct record_route *route = context;
    if (route->timeline.events.keeps_forms)
        other_records_add(&route->others, record);
    fxt_extent_add(&route->job->trace.extent, record);
    timeline_add(&route->timeline, record);
}

static void put_to_dump(void *context, const struct fxt_record *record)
{
    struct record_route *route = context;
    fxt_extent_add(&route->job->trace.extent, record);
    route->dumper.put(route->dumper.context, record);
}

struct record_route *record_route_new(struct pipeline_job *job, const struct head *head,
                                      enum input_kind kind)
{
    struct request *request = job->request;
    const struct options *options = &request->options;
    struct record_route *route = heap_alloc(&request->heap, 1, sizeof *route);
    const bool is_checked = job_is(job, QUESTION_CHECK) && job->task == TASK_ASK;
    route->job = job;
    switch (job->task) {
    case TASK_WRITE:
        route->records = (struct fxt_sink){put_to_copy, NULL, route};
        fxt_write_magic(&job->output);
        if (options->merged.count > 0 ||
            (kind == INPUT_FINISHED_FXT &&
             (options->repair || sniff_has_kernel_provider(head->bytes, head->size))))
            fxt_write_provider(&job->output, job->mark);
        break;
    case TASK_CUT:
    case TASK_ASK:
        route->records = (struct fxt_sink){put_to_timeline, NULL, route};
        route->others =
            (struct other_records){.trace = &job->trace, .spool.scratch = &request->scratch};
        timeline_init(&route->timeline, &job->trace,
                      job_counts_filtered(job) || request->question.save != NULL,
                      is_checked ? &job->report->diagnostics : &route->faults);
        route->timeline.is_only_cut = job->task == TASK_CUT;
        break;
    case TASK_DUMP:
        route->records = (struct fxt_sink){put_to_dump, NULL, route};
        dump_init(&route->dump, &request->heap, options, &job->text, request->question.as_json);
        route->dumper = dump_fxt_start(&route->dump, &request->scratch, &job->trace.extent);
        break;
    }
    if (options->merged.count > 0)
        route->merge = merge_new(&request->scratch, route->records, &job->report->diagnostics);
    return route;
}

// --dump shows the records as they are, and --check a finished file as Perfetto will see it.
static bool repairs(const struct record_route *route, enum input_kind kind)
{
    const struct pipeline_job *job = route->job;
    if (job->request->options.repair || route->merge != NULL)
        return true;
    if (job->task == TASK_DUMP)
        return false;
    return kind == INPUT_KERNEL_FXT || !job_is(job, QUESTION_CHECK);
}

enum ktrace2fxt_status record_route_open_input(struct record_route *route, const struct head *head,
                                               enum input_kind kind, char error[MAX_MESSAGE])
{
    struct pipeline_job *job = route->job;
    struct request *request = job->request;
    struct source *source = route->source = heap_alloc(&request->heap, 1, sizeof *source);
    source->request = request;
    source->report = job->report;
    source->kind = kind;
    source->left_out.written = FXT_NO_EXTENT;
    source->next = route->merge != NULL ? merge_start_input(route->merge) : route->records;
    source->direct = job->task == TASK_WRITE && route->merge == NULL ? &job->output : NULL;
    source->repairs = repairs(route, kind);
    source->writes_trace = job_is(job, QUESTION_NONE) || request->question.save != NULL;
    route->timeline.source = kind == INPUT_KTRACE ? SOURCE_NONE : SOURCE_FXT_RECORD;
    route->capture = NULL;
    if (kind == INPUT_KTRACE && job_counts_filtered(job)) {
        route->capture = list_add_new(&route->captures, &request->heap, sizeof(struct spool));
        route->capture->scratch = &request->scratch;
    }
    return source_open(source, head, error);
}

void record_route_feed(struct record_route *route, const uint8_t *bytes, size_t size)
{
    if (route->capture != NULL)
        spool_add(route->capture, bytes, size);
    source_feed(route->source, bytes, size);
}

void record_route_catch_up(struct record_route *route)
{
    source_catch_up(route->source);
}

void record_route_end_input(struct record_route *route)
{
    source_finish(route->source);
    fxt_extent_join(&route->job->trace.extent, &route->source->left_out.written);
    if (route->merge != NULL)
        merge_end_input(route->merge);
}

// Writes what the selection keeps. The other records come first, under their own providers, and
// the items after them, under ours.
static void write_cut(struct record_route *route, struct fxt_output *output,
                      struct cut_counts *counts)
{
    struct pipeline_job *job = route->job;
    struct trace *trace = &job->trace;
    struct fxt_writer *writer = &route->timeline.writer;
    fxt_write_magic(output);
    fxt_write_provider(output, job->mark);
    uint64_t left_out = other_records_write(&route->others, output);
    fxt_write_provider(output, job->mark);
    fxt_writer_start(writer, output, trace->extent.ticks_per_second);
    const struct item_sink sink =
        filter_new(trace, flow_order_new(trace, item_writer_new(trace, writer, counts)));
    replay_timeline(&route->timeline, &sink, true);
    left_out += other_records_write_overflows(&route->timeline, output, job->mark, counts);
    counts->offered[SOURCE_FXT_RECORD] = route->timeline.offered + left_out;
}

// Every thread is kept. A margin shows what led up to the operation, and keeps its edges in view.
static void save(void *context, struct why *why)
{
    struct record_route *route = context;
    struct pipeline_job *job = route->job;
    const struct operation *operation = &why->path.operation;
    const uint64_t margin_ns = operation->duration_ns / 50 + 1;
    const struct options window = {
        .from = {true, true, subtract_saturating(operation->start_ns, margin_ns)},
        .to = {true, true, operation->start_ns + operation->duration_ns + margin_ns},
        .omits_wakeups = job->request->options.omits_wakeups,
    };
    struct cut_counts *not_reported = heap_alloc(job->trace.heap, 1, sizeof *not_reported);
    struct diagnostics *faults = route->timeline.diagnostics;
    route->timeline.diagnostics = heap_alloc(job->trace.heap, 1, sizeof *faults);
    const struct kept_choices choices = trace_keep_window(&job->trace, &window);
    write_cut(route, &job->saved, not_reported);
    why_write_track(&route->timeline.writer, why);
    fxt_output_finish(&job->saved);
    trace_restore_choices(&job->trace, choices);
    route->timeline.diagnostics = faults;
}

static void ask(struct record_route *route)
{
    struct pipeline_job *job = route->job;
    if (job_is(job, QUESTION_CHECK)) {
        const struct item_sink sink = filter_new(&job->trace, sink_of_nothing());
        replay_timeline(&route->timeline, &sink, false);
    } else {
        answer_question(job, replay_source(&route->timeline),
                        (struct saver){job->request->question.save != NULL ? save : NULL, route});
        warn_if_inconsistent(&route->timeline, &job->report->diagnostics);
    }
    route->timeline.diagnostics = &route->faults; // a second replay finds them all again
}

static void cut(struct record_route *route)
{
    struct pipeline_job *job = route->job;
    write_cut(route, &job->output, &job->counts);
    const struct diagnostic *too_deep = &route->faults.of_kind[DIAG_DEPTH_LIMIT];
    if (too_deep->warning.count > 0 && job->task == TASK_CUT)
        diagnostics_add(&job->report->diagnostics, DIAG_DEPTH_LIMIT, too_deep->offsets[0], "%s",
                        too_deep->message);
    struct fxt_output nowhere;
    if (route->captures.count > 0)
        fxt_output_init(&nowhere, job->trace.heap, job_discard, NULL);
    for (size_t i = 0; i < route->captures.count; i++)
        capture_cut_again(job, route->captures.items[i], &nowhere);
}

void record_route_finish(struct record_route *route)
{
    struct pipeline_job *job = route->job;
    if (route->merge != NULL)
        merge_finish(route->merge);
    if (route->merge != NULL || route->source->kind != INPUT_KTRACE) {
        job->report->duration_ns = fxt_extent_duration(&job->trace.extent);
        job->report->cpus = job->trace.extent.cpus;
    }
    if (job->task == TASK_DUMP) {
        if (route->dumper.finish != NULL)
            route->dumper.finish(route->dumper.context);
        dump_finish(&route->dump, &job->report->diagnostics);
    } else if (job->task != TASK_WRITE) {
        timeline_finish(&route->timeline);
    }
    if (job->task == TASK_ASK)
        ask(route);
    if (job_counts_filtered(job))
        cut(route);
}
