#include "cli/job.h"

#include "cli/advice.h"
#include "cli/failure.h"
#include "cli/file.h"
#include "cli/interrupt.h"
#include "cli/live_input.h"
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
    struct progress progress;
    struct budget_verdict budget;
    enum ktrace2fxt_status status; // of the latest feed
    uint64_t input_bytes;          // 0 if that is not known
    char unused_name[32];          // for a command that is suggested
};

static void undo_outputs(void *context)
{
    struct job *job = context;
    output_undo(&job->output);
    output_undo(&job->report);
    output_undo(&job->saved);
}

// The shell may have sent standard output to the file of another output. Written at its end, it
// then shows in that file's size.
static bool write_answer(void *context, const void *bytes, size_t size)
{
    struct job *job = context;
    if (job->saved.path != NULL && job->output.size == 0 && output_flush(&job->saved))
        fseek(stdout, 0, SEEK_END);
    return output_write(&job->output, bytes, size);
}

// Any file that exists may be an input under another name.
static const char *find_unused_name(struct job *job)
{
    const unsigned most_tries = 1000;
    const char *stem = job->args->mode == MODE_WHY ? "why" : "second";
    char *name = job->unused_name;
    snprintf(name, sizeof job->unused_name, "%s.fxt", stem);
    for (unsigned number = 2; number < most_tries && (!file_is_missing(name) ||
                                                      strstr(job->args->output_path, name) != NULL);
         number++)
        snprintf(name, sizeof job->unused_name, "%s-%u.fxt", stem, number);
    return name;
}

static enum ktrace2fxt_status make_converter(struct job *job)
{
    const struct args *args = job->args;
    job->converter = ktrace2fxt_new(write_answer, job);
    if (job->converter == NULL)
        return KTRACE2FXT_NO_MEMORY;
    pipeline_ask(job->converter,
                 (struct question){.kind = (enum question_kind)args->mode,
                                   .as_json = args->as_json,
                                   .as_html = args->as_html,
                                   .perf_suite = args->perf_suite,
                                   .needs_report = args->report_path != NULL,
                                   .file = args->input_path,
                                   .unused_name = find_unused_name(job),
                                   .poll = interrupt_check,
                                   .is_strict = args->is_strict,
                                   .comparison = job->comparison,
                                   .budget = &job->budget,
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
    bool are_sizes_known = true;
    for (size_t i = 0; i <= args->merged_count; i++) {
        struct input *input = &job->inputs[i];
        input->is_live = args->is_line_buffered;
        if (!input_open(input, i == 0 ? args->input_path : args->merged_paths[i - 1]) ||
            (i > 0 && !input_check_not_empty(input))) {
            failure_print(args, input->path, input->failure);
            return false;
        }
        const uint64_t size = input_size(input);
        are_sizes_known &= size > 0;
        job->input_bytes = are_sizes_known ? job->input_bytes + size : 0;
    }
    return true;
}

// Otherwise a signal is best left to end the program itself.
static bool needs_signals(const struct job *job)
{
    const struct args *args = job->args;
    bool has_pipe = false;
    for (size_t i = 0; i <= args->merged_count; i++)
        has_pipe |= job->inputs[i].is_pipe;
    return has_pipe || !path_is_special(args->output_path) ||
           (args->report_path != NULL && !path_is_special(args->report_path)) ||
           (args->save_path != NULL && !path_is_special(args->save_path));
}

static bool open_files(struct job *job)
{
    const struct args *args = job->args;
    const bool is_trace = args->mode == MODE_CONVERT;
    if (!open_inputs(job))
        return false;
    interrupt_set_undo(undo_outputs, job);
    if (needs_signals(job))
        interrupt_catch();
    return job->comparison != NULL ||
           (output_open(&job->output, args->output_path, is_trace, args, job->inputs) &&
            (args->save_path == NULL ||
             output_open(&job->saved, args->save_path, true, args, job->inputs)) &&
            (args->report_path == NULL ||
             output_open(&job->report, args->report_path, false, args, job->inputs)));
}

static enum exit_code explain_status(struct job *job, enum ktrace2fxt_status status)
{
    struct fitted_advice error;
    if (job->input->name == NULL) {
        message("%s", job->converter != NULL ? ktrace2fxt_error(job->converter) : "out of memory");
        return status == KTRACE2FXT_BAD_OPTION ? CODE_USAGE : CODE_FAILED;
    }
    if (!scratch_file_explain(&job->scratch, status, error.text, sizeof error.text))
        advice_fit(&error, job->args, job->input->path, ktrace2fxt_error(job->converter));
    failure_print(job->args, job->input->path, error.text);
    message("%s: %s", job->input->name, error.text);
    return status == KTRACE2FXT_BAD_OPTION ? CODE_USAGE : CODE_FAILED;
}

static bool take_input(void *context, const uint8_t *bytes, size_t size, bool is_all_for_now)
{
    struct job *job = context;
    guard_see_input(&job->output.guard, bytes, size);
    guard_see_input(&job->saved.guard, bytes, size);
    guard_see_input(&job->report.guard, bytes, size);
    job->status = ktrace2fxt_feed(job->converter, bytes, size);
    if (is_all_for_now)
        job->status = pipeline_catch_up(job->converter);
    progress_add(&job->progress, size);
    return job->status == KTRACE2FXT_OK;
}

// Stops early, with KTRACE2FXT_OK, if the input cannot be read.
static enum ktrace2fxt_status pump_input(struct job *job)
{
    struct input *input = job->input;
    interrupt_set_reading_pipe(input->is_pipe);
    while (!input->current.is_last && job->status == KTRACE2FXT_OK) {
        if (input->is_live && input->is_pipe && !input->is_reading_ahead)
            live_input_pump(input, take_input, job);
        else if (!input_read(input)->failed)
            take_input(job, input->current.bytes, input->current.size, false);
    }
    guard_end_input(&job->output.guard, input->is_pipe);
    guard_end_input(&job->saved.guard, input->is_pipe);
    guard_end_input(&job->report.guard, input->is_pipe);
    interrupt_set_reading_pipe(false);
    return job->status;
}

static enum ktrace2fxt_status pump(struct job *job)
{
    const struct input *last = &job->inputs[job->args->merged_count];
    for (;; job->input++) {
        enum ktrace2fxt_status status = pump_input(job);
        if (status != KTRACE2FXT_OK || job->input->current.failed)
            return status;
        if (job->input == last || (job->input[1].is_pipe && interrupt_has_ended_input()))
            return ktrace2fxt_finish(job->converter);
        if ((status = ktrace2fxt_next_input(job->converter)) != KTRACE2FXT_OK)
            return status;
    }
}

static bool write_report(struct job *job)
{
    if (job->report.file == stdout)
        fseek(stdout, 0, SEEK_END);
    ktrace2fxt_write_report(job->converter, output_write, &job->report);
    return output_flush(&job->report);
}

// Returns the first that failed, or NULL.
static const struct output *finish_writing(struct job *job, bool has_result)
{
    const bool is_saved = output_flush(&job->saved);
    if (!output_flush(&job->output))
        return &job->output;
    if (!is_saved)
        return &job->saved;
    return has_result && job->report.path != NULL && !write_report(job) ? &job->report : NULL;
}

static bool put_in_place(struct job *job)
{
    const uint64_t size = job->output.size + job->saved.size + job->report.size;
    if (job->saved.path != NULL && job->saved.size == 0) {
        message("%s: not written, as there is no operation to explain", job->saved.name);
        return false;
    }
    return output_close(&job->output, size) && output_close(&job->saved, size) &&
           output_close(&job->report, size) && output_commit(&job->output) &&
           output_commit(&job->saved) && output_commit(&job->report);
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
    if (job->budget.outcome == BUDGET_EXCEEDED)
        return CODE_REGRESSED;
    if (job->budget.outcome == BUDGET_UNCHECKED) {
        message("%s: %s", job->inputs[0].name, job->budget.error);
        return CODE_FAILED;
    }
    if (args->is_quiet || args->mode != MODE_CONVERT)
        return code;
    const char *suffix = strrchr(args->output_path, '.');
    if (suffix != NULL && strcmp(suffix, ".gz") == 0)
        message("%s: note: this is not compressed; for that, give - as OUT and pipe it to gzip",
                args->output_path);
    message_summary(job->inputs[0].name, job->output.name, job->output.is_unchanged,
                    job->converter);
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

    if (args->shows_progress)
        progress_start(&job->progress, job->input_bytes);
    status = pump(job);
    const bool is_unread = job->input->current.failed;
    const struct output *failed = finish_writing(job, status == KTRACE2FXT_OK && !is_unread);
    progress_end(&job->progress);

    if (was_read_far_enough(job))
        return CODE_DONE;
    if (is_unread) {
        failure_print(args, job->input->path, job->input->failure);
        input_explain_failure(job->input);
        return CODE_FAILED;
    }
    if (failed != NULL) {
        output_explain_failure(failed);
        return CODE_FAILED;
    }
    if (status != KTRACE2FXT_OK)
        return explain_status(job, status);
    return put_in_place(job) ? conclude(job) : CODE_FAILED;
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
    output_free(&job.output);
    output_free(&job.report);
    output_free(&job.saved);
    interrupt_set_undo(NULL, NULL);
    scratch_file_close(&job.scratch); // first, as it may be writing from the converter's memory
    ktrace2fxt_free(job.converter);
    for (size_t i = 0; i <= args->merged_count; i++)
        input_close(&job.inputs[i]);
    free(job.inputs);
    return code;
}
