#include "cli/option_table.h"

#include "base/bytes.h"
#include "cli/message.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_NAME = 32,
    STEM = 4, // words that share this many first letters are taken for one
    HELP_COLUMN = 28,
};

static const struct option options[] = {
    {"Instead of converting, read a ktrace or FXT file and", "dump", NULL,
     "print one line for each record", OPTION_DUMP, 0},
    {NULL, "check", NULL, "say what is wrong with it", OPTION_CHECK, 0},
    {NULL, "stats", NULL, "say where the time went", OPTION_STATS, 0},
    {NULL, "diagnose", NULL, "say what made it slow, largest first", OPTION_DIAGNOSE, 0},
    {NULL, "slowest", NULL, "list the slowest operations, each with its cause", OPTION_SLOWEST, 0},
    {NULL, "why", NULL, "explain the slowest operation, step by step", OPTION_WHY, 0},
    {NULL, "json", NULL, "print any of these as JSON", OPTION_JSON, 0},
    {NULL, "html", NULL, "with --diagnose or --why: print one web page", OPTION_HTML, 0},
    {NULL, "fuchsiaperf", "SUITE", "with --stats: print it for Fuchsia's dashboards",
     OPTION_FUCHSIAPERF, 0},
    {NULL, "line-buffered", NULL, "with --dump: print each record as it arrives",
     OPTION_LINE_BUFFERED, 0},
    {NULL, "top", "N", "print N rows in each table; 0 means all", OPTION_SETTING, 0},
    {NULL, "name", "NAME", "the operations are these slices; may be repeated", OPTION_SETTING, 0},
    {NULL, "over", "TIME", "only operations that took this long or longer", OPTION_SETTING, 0},
    {NULL, "budget", "TIME", "with --slowest: exit with 4 if any took longer", OPTION_SETTING, 0},
    {NULL, "at", "TIME[..TIME]", "with --why and --thread: this moment or stretch", OPTION_SETTING,
     0},
    {NULL, "save", "FILE", "with --why: also write the operation for Perfetto", OPTION_SAVE, 0},

    {"Compare runs", "compare", NULL, "say what got worse; takes --json and --html", OPTION_COMPARE,
     0},
    {NULL, "threshold", "PERCENT", "the smallest rise that counts; the default is 50",
     OPTION_THRESHOLD, 0},
    {NULL, "counts-only", NULL, "compare counts but not times", OPTION_COUNTS_ONLY, 0},

    {"Keep a part of the trace", "groups", "LIST", "these categories, such as sched,syscall",
     OPTION_FILTER, 0},
    {NULL, "from", "TIME", "from this long after the first event, such as 1.5s", OPTION_FILTER, 0},
    {NULL, "to", "TIME", "up to this time; @7.25s is on the trace's own clock", OPTION_FILTER, 0},
    {NULL, "process", "NAME_OR_PID", "this process's events; may be repeated", OPTION_FILTER, 0},
    {NULL, "thread", "NAME_OR_TID", "this thread's events; may be repeated", OPTION_FILTER, 0},
    {NULL, "exclude", "NAME_OR_ID", "all but this thread or process; may be repeated",
     OPTION_FILTER, 0},

    {"Input and output", "ticks-per-second", "N", "the clock rate, if it is missing or wrong",
     OPTION_SETTING, 0},
    {NULL, "generation", "NAME", "the kind of kernel, if it is misjudged", OPTION_SETTING, 0},
    {NULL, "wakeups", NULL, "show the wait for a CPU; this is the default", OPTION_SETTING, 0},
    {NULL, "no-wakeups", NULL, "leave that out, for Fuchsia's reader of 2019", OPTION_SETTING, 0},
    {NULL, "merge", "FILE", "add a trace from the same boot; may be repeated", OPTION_MERGE, 0},
    {NULL, "repair", NULL, "dump or check an ffx file as it is once repaired", OPTION_FILTER, 0},
    {NULL, "provider-id", "N", "so that cat can join the output to another trace", OPTION_SETTING,
     0},
    {NULL, "force", NULL, "overwrite a recording or an archive, but never IN", OPTION_FORCE, 0},

    {"Messages", "report", "FILE", "account for every record, in JSON", OPTION_REPORT, 0},
    {NULL, "strict", NULL, "exit with 3 after any warning", OPTION_STRICT, 0},
    {NULL, "progress", NULL, "show how far the reading is", OPTION_PROGRESS, 0},
    {NULL, "quiet", NULL, "leave out warnings and the summary", OPTION_QUIET, 'q'},
    {NULL, "help", NULL, "print this help", OPTION_HELP, 'h'},
    {NULL, "version", NULL, "print the version", OPTION_VERSION, 'V'},
};

const struct option *option_by_name(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (strlen(options[i].name) == length && memcmp(options[i].name, name, length) == 0)
            return &options[i];
    }
    return NULL;
}

const struct option *option_by_letter(char letter)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].letter == letter)
            return &options[i];
    }
    return NULL;
}

// How many letters must be added, removed or changed to turn `typed` into `name`.
static size_t edit_distance(const char *typed, size_t typed_length, const char *name)
{
    const size_t name_length = min_size(strlen(name), MAX_NAME);
    size_t row[MAX_NAME + 1];
    for (size_t j = 0; j <= MAX_NAME; j++)
        row[j] = j;
    for (size_t i = 0; i < typed_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < name_length; j++) {
            const size_t changed = diagonal + (typed[i] != name[j]);
            diagonal = row[j + 1];
            row[j + 1] = min_size(changed, min_size(row[j], row[j + 1]) + 1);
        }
    }
    return row[name_length];
}

const struct option *option_resembling(const char *name, size_t length)
{
    const struct option *best = NULL;
    size_t best_distance = length > 3 ? 3 : 2;
    for (size_t i = 0; i < COUNT_OF(options) && length > 1; i++) {
        const size_t shared = min_size(min_size(length, strlen(options[i].name)), STEM);
        const bool starts_alike = shared > 2 && memcmp(options[i].name, name, shared) == 0;
        const size_t distance = starts_alike ? 0 : edit_distance(name, length, options[i].name);
        if (distance < best_distance) {
            best = &options[i];
            best_distance = distance;
        }
    }
    return best;
}

static void print_option(const struct option *option)
{
    if (option->heading != NULL)
        printf("\n%s:\n", option->heading);
    int width = option->letter != 0 ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s %s", option->name, option->value_name != NULL ? option->value_name : "");
    printf("%*s %s\n", HELP_COLUMN - width, "", option->help);
}

void option_print_help(void)
{
    puts("Usage: " PROGRAM_NAME " [OPTIONS] [IN [OUT]]\n"
         "       " PROGRAM_NAME " --diagnose|--slowest|--why|--stats [OPTIONS] [IN]\n"
         "       " PROGRAM_NAME " --dump|--check [OPTIONS] [IN]\n"
         "       " PROGRAM_NAME " --compare [OPTIONS] OLD... NEW\n"
         "\n"
         "Converts a Zircon kernel trace (ktrace) to the Fuchsia trace format (FXT), which\n"
         "Perfetto opens, or says what was slow in it and why. With IN alone, OUT is IN\n"
         "with the suffix .fxt. A name of -, or no name, means standard input or output.");
    for (size_t i = 0; i < COUNT_OF(options); i++)
        print_option(&options[i]);
    puts("\nA * in a NAME matches any text.\n"
         "\nExit codes: 0 done; 1 failed; 2 wrong usage; 3 the input was damaged, and all\n"
         "that could be read is in the output; 4 a regression, or a budget exceeded.\n"
         "\n"
         "Examples:\n"
         "  " PROGRAM_NAME " run.ktrace                        write run.fxt, for Perfetto\n"
         "  " PROGRAM_NAME " --diagnose run.ktrace             say what made it slow\n"
         "  " PROGRAM_NAME " --compare old.ktrace run.ktrace   say what got worse since old");
}
