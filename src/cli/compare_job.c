#include "cli/compare_job.h"

#include "cli/job.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/path.h"

// A regression outranks damage, so that the code is 4 exactly when "regressed" is true.
static enum exit_code pick_code(const struct args *args, struct compare_verdict verdict,
                                bool is_damaged)
{
    if (verdict.error != NULL)
        return CODE_FAILED;
    if (verdict.regressed)
        return CODE_REGRESSED;
    return is_damaged || (args->is_strict && verdict.warnings->count > 0) ? CODE_DAMAGED
                                                                          : CODE_DONE;
}

static enum exit_code give_verdict(const struct args *args, const struct comparison *comparison,
                                   bool is_damaged)
{
    const struct compare_verdict verdict = compare_verdict(comparison);
    const enum exit_code code = pick_code(args, verdict, is_damaged);
    for (size_t i = 0; i < verdict.warnings->count && !args->is_quiet; i++)
        message_warning("--compare", &verdict.warnings->list[i]->warning);
    if (verdict.error != NULL)
        message("%s", verdict.error);

    struct output output;
    output_open(&output, PATH_STANDARD_STREAM, false, args, NULL);
    struct printer printer = {.write = output_write, .context = &output};
    if (args->as_json)
        compare_print_json(&printer, comparison, code == CODE_DONE);
    else if (args->as_html)
        compare_print_page(&printer, comparison);
    else
        compare_print_text(&printer, comparison);
    printer_flush(&printer);
    return output_close(&output, output.size) ? code : CODE_FAILED;
}

static enum exit_code run(const struct args *args, struct comparison *comparison)
{
    bool is_damaged = false;
    for (size_t i = 0; i < args->operand_count; i++) {
        struct args one_file = *args;
        one_file.input_path = args->operands[i];
        const enum exit_code code = job_run(&one_file, comparison);
        if (code != CODE_DONE && code != CODE_DAMAGED)
            return code;
        is_damaged |= code == CODE_DAMAGED;
    }
    return give_verdict(args, comparison, is_damaged);
}

enum exit_code compare_job_run(const struct args *args)
{
    struct comparison *comparison = compare_new(
        (struct compare_options){args->operand_count, args->threshold, args->counts_only});
    if (comparison == NULL) {
        message_out_of_memory();
        return CODE_FAILED;
    }
    const enum exit_code code = run(args, comparison);
    compare_free(comparison);
    return code;
}
