// What the two halves of a chain share: the task, and the things that it writes to.
#ifndef PIPELINE_JOB_H
#define PIPELINE_JOB_H

#include "fxt/output.h"
#include "model/trace.h"
#include "pipeline/report.h"
#include "pipeline/request.h"

// What is done with a trace. A check of what a kernel wrote is a conversion that is thrown away.
enum task {
    TASK_WRITE,
    TASK_CUT,
    TASK_ASK,
    TASK_DUMP,
};

struct pipeline_job {
    struct request *request;
    struct report *report;
    enum task task;
    uint32_t mark; // the provider that starts what is made of FXT
    struct trace trace;
    struct cut_counts counts;
    struct fxt_output output;
    struct fxt_output saved; // of --save
    struct printer text;
};

static inline bool job_is(const struct pipeline_job *job, enum question_kind kind)
{
    return job->request->question.kind == kind;
}

// Whether the report must say what a cut would leave out.
static inline bool job_counts_filtered(const struct pipeline_job *job)
{
    return job->task == TASK_CUT || (job->task == TASK_ASK && job->request->question.needs_report &&
                                     options_have_filter(&job->request->options));
}

// A ktrace2fxt_write_fn for an output that is only counted.
static inline bool job_discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return true;
}

#endif
