#include "cli/job.h"

#include "cli/engine.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/path.h"
#include "cli/progress.h"

#include <stdlib.h>
#include <string.h>

struct job {
    const struct args *args;
    struct engine engine;
    struct input input;
    struct output output;
    struct output report;
};

static bool is_same_file(const char *path, const char *other_path)
{
    return other_path != NULL && strcmp(path, other_path) == 0 && !path_is_special(path);
}

// Other spellings of one name are caught by the outputs themselves.
static bool names_differ(const struct args *args)
{
    if (is_same_file(args->input_path, args->output_path))
        message("%s: will not overwrite the input; give the output another name", args->input_path);
    else if (is_same_file(args->input_path, args->report_path))
        message("%s: will not overwrite the input; give the report another name", args->input_path);
    else if (is_same_file(args->output_path, args->report_path))
        message("%s: the trace goes to this file too; give the report another name",
                args->output_path);
    else
        return true;
    return false;
}

static bool open_files(struct job *job)
{
    const struct args *args = job->args;
    const enum output_kind kind = args->mode == MODE_CONVERT ? OUTPUT_TRACE : OUTPUT_TEXT;
    const uint64_t salt = output_new_salt();
    return input_open(&job->input, args->input_path) && names_differ(args) &&
           output_open(&job->output, args->output_path, kind, salt) &&
           (args->report_path == NULL ||
            output_open(&job->report, args->report_path, OUTPUT_TEXT, salt));
}

static enum exit_code explain_status(const struct job *job, enum ktrace2fxt_status status)
{
    if (status == KTRACE2FXT_NO_MEMORY)
        message_out_of_memory();
    else if (job->input.name == NULL)
        message("%s", engine_error(&job->engine));
    else
        message("%s: %s", job->input.name, engine_error(&job->engine));
    return status == KTRACE2FXT_BAD_OPTION ? CODE_USAGE : CODE_FAILED;
}

// Stops early, with KTRACE2FXT_OK, if the input cannot be read.
static enum ktrace2fxt_status pump(struct job *job, struct progress *progress)
{
    for (;;) {
        const struct chunk *chunk = input_read(&job->input);
        if (chunk->failed)
            return KTRACE2FXT_OK;
        const enum ktrace2fxt_status status = engine_feed(&job->engine, chunk->bytes, chunk->size);
        if (status != KTRACE2FXT_OK)
            return status;
        progress_add(progress, chunk->size);
        if (chunk->is_last)
            return engine_finish(&job->engine);
    }
}

static bool write_report(struct job *job)
{
    const struct ktrace2fxt *conversion = engine_conversion(&job->engine);
    if (conversion == NULL) {
        message("%s: --report describes a conversion, and this run needed none", job->input.name);
        return false;
    }
    const enum ktrace2fxt_status status =
        ktrace2fxt_write_report(conversion, output_write, &job->report);
    if (output_close(&job->report) && status == KTRACE2FXT_OK)
        return true;
    message_cannot(job->report.name, "write", job->report.error);
    return false;
}

static enum exit_code conclude(const struct job *job)
{
    const struct args *args = job->args;
    enum exit_code code = CODE_DONE;
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = engine_warning(&job->engine, i)) != NULL; i++) {
        if (!args->is_quiet && args->mode != MODE_CHECK)
            message_warning(job->input.name, warning);
        if (warning->is_damage || args->is_strict)
            code = CODE_DAMAGED;
    }
    if (!args->is_quiet && args->mode == MODE_CONVERT)
        message_summary(job->input.name, job->output.name, job->engine.converter);
    return code;
}

// In "--dump | head" the user has all that was asked for, unless that includes a verdict.
static bool was_read_far_enough(const struct job *job)
{
    return job->args->mode == MODE_DUMP && job->args->report_path == NULL &&
           !job->args->is_strict && output_lost_reader(&job->output);
}

static enum exit_code run(struct job *job)
{
    const struct args *args = job->args;
    enum ktrace2fxt_status status = engine_make(&job->engine, args, output_write, &job->output);
    if (status != KTRACE2FXT_OK)
        return explain_status(job, status);
    // ISO C cannot tell a terminal, where the command would seem to hang.
    if (args->operand_count == 0 && !args->is_quiet)
        message("reading standard input; for the usage, run " PROGRAM_NAME " --help");
    if (!open_files(job))
        return CODE_FAILED;

    struct progress progress = {0};
    if (args->shows_progress)
        progress_start(&progress, input_size(&job->input));
    status = pump(job, &progress);
    const bool is_written = output_close(&job->output);
    progress_end(&progress);

    if (was_read_far_enough(job))
        return CODE_DONE;
    if (job->input.current.failed) {
        input_explain_failure(&job->input);
        return CODE_FAILED;
    }
    if (!is_written) {
        message_cannot(job->output.name, "write", job->output.error);
        return CODE_FAILED;
    }
    if (status != KTRACE2FXT_OK)
        return explain_status(job, status);
    if (args->report_path != NULL && !write_report(job))
        return CODE_FAILED;
    if (!output_commit(&job->output) || !output_commit(&job->report))
        return CODE_FAILED;
    return conclude(job);
}

enum exit_code job_run(const struct args *args)
{
    struct job job = {.args = args};
    const enum exit_code code = run(&job);
    output_release(&job.output);
    output_release(&job.report);
    engine_free(&job.engine);
    if (!input_close(&job.input))
        _Exit((int)code);
    return code;
}
