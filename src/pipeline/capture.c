#include "pipeline/capture.h"

#include "base/clock.h"

enum ktrace2fxt_status capture_open(struct capture_pass *pass, struct request *request,
                                    struct report *report, const struct head *head,
                                    struct import_target target, char error[MAX_MESSAGE])
{
    struct heap *heap = &request->import_heap;
    heap->whole = &request->heap;
    pass->request = request;
    pass->report = report;
    fxt_strings_init(&pass->strings, heap);
    pass->importer = importer_new(heap, &request->options, &report->counts, &report->diagnostics);
    const enum ktrace2fxt_status status =
        ktrace_reader_open(&pass->reader, head, &request->options, &pass->strings,
                           &report->diagnostics, importer_sink(pass->importer), error);
    if (status != KTRACE2FXT_OK)
        return status;
    const struct ktrace_kernel *kernel = &pass->reader.kernel;
    if (report->generation[0] == '\0') {
        report->generation = ktrace_generation_name(kernel->generation);
        report->architecture = ktrace_architecture_name(kernel->architecture);
        report->ticks_per_second = kernel->ticks_per_second;
    }
    importer_start(pass->importer, &pass->reader, &pass->strings, target);
    return KTRACE2FXT_OK;
}

void capture_feed(void *pass, const uint8_t *bytes, size_t size)
{
    ktrace_reader_feed(&((struct capture_pass *)pass)->reader, bytes, size);
}

void capture_finish(struct capture_pass *pass)
{
    struct report *report = pass->report;
    ktrace_reader_finish(&pass->reader);
    const struct import_summary summary = importer_finish(pass->importer);
    report->duration_ns = ticks_to_ns(summary.duration_ticks, pass->reader.kernel.ticks_per_second);
    report->cpus = summary.cpus;
    report->bytes_skipped += pass->reader.recovery.bytes_skipped;
    report->buffer_full |= pass->reader.recovery.buffer_was_full;
}

static void fill_head(void *head, const uint8_t *bytes, size_t size)
{
    head_fill(head, bytes, size);
}

void capture_cut_again(struct pipeline_job *job, const struct spool *capture,
                       struct fxt_output *output)
{
    struct heap *heap = &job->request->import_heap;
    struct head *head = heap_alloc(heap, 1, sizeof *head);
    struct capture_pass *pass = heap_alloc(heap, 1, sizeof *pass);
    struct report *told_already = heap_alloc(heap, 1, sizeof *told_already);
    const struct import_target target = {
        .output = output, .trace = &job->trace, .counts = &job->counts};
    char error[MAX_MESSAGE];
    told_already->generation = "";
    job->trace.is_streamed = true;
    spool_read_part(&(struct spool_cursor){.spool = capture}, 0, HEAD_CAPACITY, fill_head, head);
    if (capture_open(pass, job->request, told_already, head, target, error) == KTRACE2FXT_OK) {
        spool_read(capture, capture_feed, pass);
        capture_finish(pass);
    }
    heap_release(heap);
}
