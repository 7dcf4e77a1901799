#include "cli/job.h"

#include "cli/advice.h"
#include "cli/failure.h"
#include "cli/file.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/path.h"
#include "cli/progress.h"
#include "cli/scratch_file.h"
#include "pipeline/pipeline.h"

#include <stdlib.h>
#include <string.h>

struct job {
    const struct args *args;
    struct comparison *comparison;
    struct ktrace2fxt *converter;
    struct scratch_file scratch;
    struct input *inputs; // IN, then the merged files
    struct input *input;  // the one that is being read
    struct output output;
    struct output report;
    struct output saved;
};

static void undo_outputs(void *context)
{
    struct job *job = context;
    output_undo(&job->output);
    output_undo(&job->report);
    output_undo(&job->saved);
}

static enum ktrace2fxt_status make_converter(struct job *job)
{
    const struct args *args = job->args;
    job->converter = ktrace2fxt_new(output_write, &job->output);
    if (job->converter == NULL)
        return KTRACE2FXT_NO_MEMORY;
    pipeline_ask(job->converter,
                 (struct question){.kind = (enum question_kind)args->mode,
                                   .as_json = args->as_json,
                                   .needs_report = args->report_path != NULL,
                                   .file = args->input_path,
                                   .is_strict = args->is_strict,
                                   .comparison = job->comparison,
                                   .save = args->save_path != NULL ? output_write : NULL,
                                   .save_context = &job->saved});
    enum ktrace2fxt_status status = KTRACE2FXT_OK;
    for (size_t i = 0; i < args->setting_count && status == KTRACE2FXT_OK; i++)
        status = ktrace2fxt_set(job->converter, args->settings[i].name, args->settings[i].value);
    return status;
}

static bool open_inputs(struct job *job)
{
    const struct args *args = job->args;
    for (size_t i = 0; i <= args->merged_count; i++) {
        struct input *input = &job->inputs[i];
        if (!input_open(input, i == 0 ? args->input_path : args->merged_paths[i - 1]) ||
            (i > 0 && !input_check_not_empty(input))) {
            failure_print(args, input->path, input->failure);
            return false;
        }
    }
    return true;
}

static bool open_files(struct job *job)
{
    const struct args *args = job->args;
    const bool is_trace = args->mode == MODE_CONVERT;
    const bool has_report = args->report_path != NULL;
    const bool saves = args->save_path != NULL;
    if (!open_inputs(job))
        return false;
    if (job->comparison != NULL)
        return true;
    if (!path_is_special(args->output_path) ||
        (has_report && !path_is_special(args->report_path)) ||
        (saves && !path_is_special(args->save_path)))
        interrupt_catch(undo_outputs, job);
    return output_open(&job->output, args->output_path, is_trace, args, job->inputs) &&
           (!saves || output_open(&job->saved, args->save_path, true, args, job->inputs)) &&
           (!has_report || output_open(&job->report, args->report_path, false, args, job->inputs));
}

static struct fitted_advice describe_error(const struct job *job)
{
    return advice_fit(job->args, job->input->path, ktrace2fxt_error(job->converter));
}

static enum exit_code explain_status(const struct job *job, enum ktrace2fxt_status status)
{
    if (status == KTRACE2FXT_NO_MEMORY)
        message_out_of_memory();
    else if (job->input->name == NULL)
        message("%s", ktrace2fxt_error(job->converter));
    else
        message("%s: %s", job->input->name, describe_error(job).text);
    return status == KTRACE2FXT_BAD_OPTION ? CODE_USAGE : CODE_FAILED;
}

// Stops early, with KTRACE2FXT_OK, if an input cannot be read.
static enum ktrace2fxt_status pump(struct job *job, struct progress *progress)
{
    for (;;) {
        const struct chunk *chunk = input_read(job->input);
        if (chunk->failed)
            return KTRACE2FXT_OK;
        enum ktrace2fxt_status status = ktrace2fxt_feed(job->converter, chunk->bytes, chunk->size);
        if (status != KTRACE2FXT_OK)
            return status;
        progress_add(progress, chunk->size);
        if (!chunk->is_last)
            continue;
        if (job->input == &job->inputs[job->args->merged_count])
            return ktrace2fxt_finish(job->converter);
        status = ktrace2fxt_next_input(job->converter);
        if (status != KTRACE2FXT_OK)
            return status;
        job->input++;
    }
}

// 0 if it is not known.
static uint64_t total_input_size(struct job *job)
{
    uint64_t total = 0;
    for (size_t i = 0; i <= job->args->merged_count; i++) {
        const uint64_t size = input_size(&job->inputs[i]);
        if (size == 0)
            return 0;
        total += size;
    }
    return total;
}

static bool write_report(struct job *job)
{
    // After "--report - IN OUT >OUT" it must land behind the trace, to be noticed.
    if (job->output.was_empty)
        fseek(job->report.file, 0, SEEK_END);
    const enum ktrace2fxt_status status =
        ktrace2fxt_write_report(job->converter, output_write, &job->report);
    if (output_close(&job->report) && status == KTRACE2FXT_OK)
        return output_is_apart(&job->report, &job->output);
    message_cannot(job->report.name, "write", job->report.error);
    return false;
}

static bool keep_saved(struct job *job)
{
    if (job->saved.size == 0) {
        message("%s: not written, as there is no operation to explain", job->saved.name);
        return false;
    }
    return output_is_apart(&job->saved, &job->output) &&
           output_is_apart(&job->report, &job->saved) && output_commit(&job->saved);
}

static enum exit_code conclude(const struct job *job)
{
    const struct args *args = job->args;
    enum exit_code code = CODE_DONE;
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(job->converter, i)) != NULL; i++) {
        if (!args->is_quiet && args->mode != MODE_CHECK)
            message_warning(job->inputs[0].name, warning);
        if (warning->is_damage || args->is_strict)
            code = CODE_DAMAGED;
    }
    if (args->is_quiet || args->mode != MODE_CONVERT)
        return code;
    const char *suffix = strrchr(args->output_path, '.');
    if (suffix != NULL && strcmp(suffix, ".gz") == 0)
        message("%s: note: this is not compressed; for that, give - as OUT and pipe it to gzip",
                args->output_path);
    message_summary(job->inputs[0].name, job->output.name, job->converter);
    return code;
}

// In "--dump | head" the user has all that was asked for, unless that includes a verdict.
static bool was_read_far_enough(const struct job *job)
{
    return job->args->mode == MODE_DUMP && !job->args->is_strict && job->output.error == EPIPE;
}

static enum exit_code run(struct job *job)
{
    const struct args *args = job->args;
    enum ktrace2fxt_status status = make_converter(job);
    if (status != KTRACE2FXT_OK)
        return explain_status(job, status);
    // ISO C cannot tell a terminal, where the command would seem to hang.
    if (args->operand_count == 0 && !args->is_quiet)
        message("reading standard input; for the usage, run " PROGRAM_NAME " --help");
    if (!open_files(job))
        return CODE_FAILED;

    scratch_file_lend(&job->scratch, job->converter);

    struct progress progress = {0};
    if (args->shows_progress)
        progress_start(&progress, total_input_size(job));
    status = pump(job, &progress);
    if (job->input->current.failed)
        failure_print(args, job->input->path, job->input->failure);
    else if (status != KTRACE2FXT_OK && status != KTRACE2FXT_WRITE_FAILED)
        failure_print(args, job->input->path, describe_error(job).text);
    const bool is_written = output_close(&job->output);
    const bool is_saved = output_close(&job->saved);
    progress_end(&progress);

    if (was_read_far_enough(job))
        return CODE_DONE;
    if (job->input->current.failed) {
        input_explain_failure(job->input);
        return CODE_FAILED;
    }
    if (!is_written || !is_saved) {
        const struct output *failed = is_written ? &job->saved : &job->output;
        message_cannot(failed->name, "write", failed->error);
        return CODE_FAILED;
    }
    if (status != KTRACE2FXT_OK)
        return explain_status(job, status);
    if (args->report_path != NULL && !write_report(job))
        return CODE_FAILED;
    if (args->save_path != NULL && !keep_saved(job))
        return CODE_FAILED;
    if (strcmp(ktrace2fxt_generation(job->converter), "fxt") == 0 && !args->has_filter &&
        !output_spares_input(&job->output, job->inputs,
                             ktrace2fxt_figure(job->converter, KTRACE2FXT_INPUT_BYTES)))
        return CODE_FAILED;
    if (!output_commit(&job->output) || !output_commit(&job->report))
        return CODE_FAILED;
    return conclude(job);
}

enum exit_code job_run(const struct args *args, struct comparison *comparison)
{
    struct job job = {.args = args, .comparison = comparison};
    job.input = job.inputs = calloc(args->merged_count + 1, sizeof *job.inputs);
    if (job.inputs == NULL) {
        message_out_of_memory();
        return CODE_FAILED;
    }
    const enum exit_code code = run(&job);
    output_close(&job.output);
    output_close(&job.report);
    output_close(&job.saved);
    undo_outputs(&job);
    scratch_file_close(&job.scratch); // first, as it may be writing from the converter's memory
    ktrace2fxt_free(job.converter);
    bool is_closed = true;
    for (size_t i = 0; i <= args->merged_count; i++)
        is_closed &= input_close(&job.inputs[i]);
    interrupt_check();
    if (!is_closed)
        _Exit((int)code);
    free(job.inputs);
    return code;
}
