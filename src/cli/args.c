#include "cli/args.h"

#include "cli/message.h"
#include "cli/option_table.h"
#include "cli/path.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define SEE_HELP "; see " PROGRAM_NAME " --help"

static bool wants_no_job(const struct args *args)
{
    return args->mode == MODE_HELP || args->mode == MODE_VERSION;
}

static bool set_mode(struct args *args, enum mode mode)
{
    const enum mode earlier = args->mode;
    args->mode = mode;
    if (earlier == MODE_CONVERT || earlier == mode || wants_no_job(args))
        return true;
    message(
        "give only one of --dump, --check, --stats, --diagnose, --slowest, --why and --compare");
    return false;
}

static bool set_threshold(struct args *args, const char *value)
{
    assert(value != NULL);
    const double highest = 1e6;
    char *end = NULL;
    args->threshold = strtod(value, &end);
    args->has_threshold = true;
    if (end != value && end == value + strspn(value, "0123456789.") &&
        strcmp(end + (*end == '%'), "") == 0 && args->threshold <= highest)
        return true;
    message("--threshold takes a percentage from 0 to 1000000, such as 25, not '%s'", value);
    return false;
}

static bool set_perf_suite(struct args *args, const char *value)
{
    assert(value != NULL);
    args->perf_suite = value;
    if (strncmp(value, "fuchsia.", strlen("fuchsia.")) == 0 && strstr(value, "..") == NULL &&
        value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789_-.")] == '\0' &&
        value[strlen(value) - 1] != '.')
        return true;
    message("--fuchsiaperf takes a suite such as fuchsia.my_team.boot, in lower case, not '%s'",
            value);
    return false;
}

static bool apply_option(struct args *args, const struct option *option, const char *value)
{
    static const enum mode modes[OPTION_ACTION_COUNT] = {
        [OPTION_DUMP] = MODE_DUMP,         [OPTION_CHECK] = MODE_CHECK,
        [OPTION_STATS] = MODE_STATS,       [OPTION_HELP] = MODE_HELP,
        [OPTION_VERSION] = MODE_VERSION,   [OPTION_SLOWEST] = MODE_SLOWEST,
        [OPTION_WHY] = MODE_WHY,           [OPTION_COMPARE] = MODE_COMPARE,
        [OPTION_DIAGNOSE] = MODE_DIAGNOSE,
    };
    const enum option_action action = option->action;
    args->as_json |= action == OPTION_JSON;
    args->as_html |= action == OPTION_HTML;
    args->changes_fxt |= action == OPTION_FILTER || action == OPTION_MERGE || action == OPTION_SAVE;
    args->is_forced |= action == OPTION_FORCE;
    args->is_strict |= action == OPTION_STRICT;
    args->is_line_buffered |= action == OPTION_LINE_BUFFERED;
    args->is_quiet |= action == OPTION_QUIET;
    args->shows_progress |= action == OPTION_PROGRESS;
    args->counts_only |= action == OPTION_COUNTS_ONLY;
    if (action == OPTION_THRESHOLD)
        return set_threshold(args, value);
    if (action == OPTION_FUCHSIAPERF)
        return set_perf_suite(args, value);
    if (action == OPTION_REPORT)
        args->report_path = value;
    if (action == OPTION_SAVE)
        args->save_path = value;
    if (action == OPTION_MERGE)
        args->merged_paths[args->merged_count++] = value;
    if (action == OPTION_FILTER || action == OPTION_SETTING || action == OPTION_MERGE)
        args->settings[args->setting_count++] = (struct setting){option->name, value};
    return modes[action] == MODE_CONVERT || set_mode(args, modes[action]);
}

static bool reject_option(const char *word)
{
    const int shown = (int)strcspn(word, "=");
    const char *name = word + strspn(word, "-");
    const size_t length = strcspn(name, "=");
    const struct option *guess = option_resembling(name, length);
    if (length > 0 && strncmp(name, "output", length) == 0)
        message("unknown option %.*s; name the output after the input: IN OUT", shown, word);
    else if (guess != NULL)
        message("unknown option %.*s; did you mean --%s?", shown, word, guess->name);
    else
        message("unknown option %.*s" SEE_HELP, shown, word);
    return false;
}

static bool parse_letters(struct args *args, const char *word)
{
    for (const char *letter = word + 1; *letter != '\0'; letter++) {
        if (option_by_letter(*letter) == NULL)
            return reject_option(word);
    }
    for (const char *letter = word + 1; *letter != '\0'; letter++)
        apply_option(args, option_by_letter(*letter), NULL);
    return true;
}

// Moves `cursor` on to the next word if that is the option's value.
static bool parse_long_option(struct args *args, char *const **cursor)
{
    const char *word = **cursor;
    const char *name = word + 2;
    const size_t length = strcspn(name, "=");
    const struct option *option = option_by_name(name, length);
    if (option == NULL)
        return reject_option(word);

    const char *value = name[length] == '=' ? name + length + 1 : NULL;
    if (option->value_name == NULL) {
        if (value != NULL)
            message("--%s takes no value", option->name);
        return value == NULL && apply_option(args, option, NULL);
    }
    // In "--report --strict" the value was forgotten. "--report=--strict" still names that file.
    const char *next = (*cursor)[1];
    if (value == NULL && next != NULL && strncmp(next, "--", 2) != 0)
        value = *++*cursor;
    if (value == NULL || *value == '\0') {
        message("--%s needs a value: --%s %s", option->name, option->name, option->value_name);
        return false;
    }
    return apply_option(args, option, value);
}

static bool add_operand(struct args *args, const char *word)
{
    if (*word == '\0') {
        message("a file name is empty");
        return false;
    }
    args->operands[args->operand_count++] = word;
    return true;
}

static bool parse_words(struct args *args, char *const *words)
{
    bool takes_options = true;
    bool is_valid = true;
    for (; is_valid && !wants_no_job(args) && *words != NULL; words++) {
        const char *word = *words;
        if (!takes_options || word[0] != '-' || word[1] == '\0')
            is_valid = add_operand(args, word);
        else if (strcmp(word, "--") == 0)
            takes_options = false;
        else if (word[1] == '-')
            is_valid = parse_long_option(args, &words);
        else
            is_valid = parse_letters(args, word);
    }
    return is_valid;
}

static bool names_an_input_alone(const struct args *args)
{
    return args->mode == MODE_CONVERT && args->operand_count == 1 &&
           !path_is_standard_stream(args->input_path);
}

size_t args_count_standard_inputs(const struct args *args)
{
    const bool compares = args->mode == MODE_COMPARE;
    size_t count = !compares && path_is_standard_input(args->input_path);
    for (size_t i = 0; compares && i < args->operand_count; i++)
        count += path_is_standard_input(args->operands[i]);
    for (size_t i = 0; i < args->merged_count; i++)
        count += path_is_standard_input(args->merged_paths[i]);
    return count;
}

static bool check_comparison(const struct args *args)
{
    if (args->operand_count < 2)
        message("--compare needs at least two files: OLD... NEW");
    else if (args->merged_count > 0)
        message("--merge joins the parts of one run; merge each run to a file, then compare those");
    else if (args_count_standard_inputs(args) > 1)
        message("standard input can be only one of the runs");
    else if (args->report_path != NULL)
        message("--report describes one file; for a comparison, give --json");
    else
        return true;
    return false;
}

static bool check_combination(const struct args *args)
{
    if (args->mode == MODE_COMPARE)
        return check_comparison(args);
    if (args->operand_count > 2)
        message("too many operands at '%s': one run converts one file, IN to OUT",
                args->operands[2]);
    else if (args_count_standard_inputs(args) > 1)
        message("standard input can be only one of the inputs; name IN, or the file to merge");
    else if (args->has_threshold || args->counts_only)
        message("--threshold and --counts-only go with --compare");
    else if (args->as_json && args->mode == MODE_CONVERT)
        message("--json goes with --dump, --check, --stats, --diagnose, --slowest, --why or "
                "--compare; a conversion has --report FILE");
    else if (args->report_path != NULL && args->mode == MODE_DUMP)
        message("--report describes a conversion, and --dump makes none");
    else if (args->operand_count == 2 && args->mode != MODE_CONVERT)
        message(
            "--dump, --check, --stats, --diagnose, --slowest and --why read one file, and print to "
            "standard output");
    else if (names_an_input_alone(args) && path_is_special(args->input_path))
        message("%s: no output name can be made from this one; give OUT too", args->input_path);
    else if (args->report_path != NULL && path_is_standard_output(args->report_path) &&
             path_is_standard_output(args->output_path) && !names_an_input_alone(args))
        message("standard output is in use; give --report the name of a file");
    else
        return true;
    return false;
}

static bool has_setting(const struct args *args, const char *name)
{
    for (size_t i = 0; i < args->setting_count; i++) {
        if (strcmp(args->settings[i].name, name) == 0)
            return true;
    }
    return false;
}

static bool gives_stretch(const struct args *args)
{
    bool is_given = false;
    for (size_t i = 0; i < args->setting_count; i++) {
        if (strcmp(args->settings[i].name, "at") == 0)
            is_given = strstr(args->settings[i].value, "..") != NULL;
    }
    return is_given;
}

static bool check_explanation(const struct args *args)
{
    const bool has_tables =
        args->mode != MODE_CONVERT && args->mode != MODE_DUMP && args->mode != MODE_CHECK;
    const bool has_operations =
        args->mode == MODE_DIAGNOSE || args->mode == MODE_SLOWEST || args->mode == MODE_WHY;
    if (has_setting(args, "top") && !has_tables)
        message("--top goes with --stats, --diagnose, --slowest, --why or --compare");
    else if ((has_setting(args, "name") || has_setting(args, "over")) && !has_operations)
        message("--name and --over go with --diagnose, --slowest or --why");
    else if (has_setting(args, "budget") && args->mode != MODE_SLOWEST)
        message("--budget goes with --slowest");
    else if (args->is_line_buffered && args->mode != MODE_DUMP)
        message("--line-buffered goes with --dump");
    else if (has_setting(args, "at") && (args->mode != MODE_WHY || !has_setting(args, "thread")))
        message("--at goes with --why and --thread: --why --thread NAME_OR_TID --at TIME");
    else if (gives_stretch(args) && has_setting(args, "name"))
        message("--at FROM..TO explains a stretch whatever its slices, so it takes no --name");
    else if (args->save_path != NULL && args->mode != MODE_WHY)
        message("--save goes with --why; to cut a trace, give --from and --to, then IN OUT");
    else if (args->save_path != NULL && path_is_standard_output(args->save_path))
        message("standard output is in use; give --save the name of a file");
    else
        return true;
    return false;
}

static bool check_format(const struct args *args)
{
    const bool has_page =
        args->mode == MODE_DIAGNOSE || args->mode == MODE_WHY || args->mode == MODE_COMPARE;
    if (args->as_html && !has_page)
        message("--html goes with --diagnose, --why or --compare");
    else if (args->as_html && args->as_json)
        message("give only one of --html and --json");
    else if (args->perf_suite != NULL && args->mode != MODE_STATS)
        message("--fuchsiaperf goes with --stats");
    else
        return true;
    return false;
}

enum exit_code args_parse(struct args *args, int argc, char **argv)
{
    *args = (struct args){
        .words = argc > 0 ? argv + 1 : argv,
        .input_path = PATH_STANDARD_STREAM,
        .merged_paths = calloc((size_t)argc + 1, sizeof(const char *)),
        .output_path = PATH_STANDARD_STREAM,
        .settings = calloc((size_t)argc + 1, sizeof(struct setting)),
        .operands = calloc((size_t)argc + 1, sizeof(const char *)),
        .threshold = COMPARE_DEFAULT_THRESHOLD,
    };
    if (args->settings == NULL || args->operands == NULL || args->merged_paths == NULL) {
        message_out_of_memory();
        return CODE_FAILED;
    }
    if (!parse_words(args, args->words))
        return CODE_USAGE;
    if (args->operand_count > 0)
        args->input_path = args->operands[0];
    if (args->operand_count > 1 && args->mode != MODE_COMPARE)
        args->output_path = args->operands[1];
    if (!wants_no_job(args) &&
        !(check_combination(args) && check_explanation(args) && check_format(args)))
        return CODE_USAGE;
    if (names_an_input_alone(args)) {
        args->output_path = args->derived_output_path = path_with_suffix(args->input_path, ".fxt");
        if (args->output_path == NULL) {
            message_out_of_memory();
            return CODE_FAILED;
        }
    }
    return CODE_DONE;
}

void args_free(struct args *args)
{
    free(args->settings);
    free(args->operands);
    free(args->merged_paths);
    free(args->derived_output_path);
}
