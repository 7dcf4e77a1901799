// One pass over a ktrace capture: its reader, and an importer that the reader feeds.
#ifndef PIPELINE_CAPTURE_H
#define PIPELINE_CAPTURE_H

#include "base/spool.h"
#include "import/importer.h"
#include "pipeline/job.h"

// It must not move once it is open. All its memory is the request's import heap.
struct capture_pass {
    struct request *request;
    struct report *report;
    struct fxt_strings strings;
    struct ktrace_reader reader;
    struct importer *importer;
};

// `head` is only looked at, so feed it too. On failure there is a message in `error`, and nothing
// has been written.
enum ktrace2fxt_status capture_open(struct capture_pass *pass, struct request *request,
                                    struct report *report, const struct head *head,
                                    struct import_target target, char error[MAX_MESSAGE]);

// A spool_take_fn.
void capture_feed(void *pass, const uint8_t *bytes, size_t size);

// Adds the capture's account to the report. The caller then releases the import heap.
void capture_finish(struct capture_pass *pass);

// Cuts a capture that has been read once already, by the job's selection as that left it. This
// serves a filter that must know all names first, and a report that must count what a cut keeps.
void capture_cut_again(struct pipeline_job *job, const struct spool *capture,
                       struct fxt_output *output);

#endif
