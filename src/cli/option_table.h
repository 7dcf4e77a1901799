// The command's options, stated once for the parser, --help and the hints after a typing mistake.
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include <stddef.h>

enum option_action {
    OPTION_DUMP,
    OPTION_CHECK,
    OPTION_STATS,
    OPTION_SLOWEST,
    OPTION_WHY,
    OPTION_DIAGNOSE,
    OPTION_JSON,
    OPTION_HTML,
    OPTION_FUCHSIAPERF,
    OPTION_LINE_BUFFERED,
    OPTION_COMPARE,
    OPTION_THRESHOLD,
    OPTION_COUNTS_ONLY,
    OPTION_REPORT,
    OPTION_MERGE,
    OPTION_SAVE,
    OPTION_FORCE,
    OPTION_STRICT,
    OPTION_PROGRESS,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_SETTING, // passed on to the library
    OPTION_FILTER,  // a setting that makes the output of FXT more than a copy
    OPTION_ACTION_COUNT,
};

struct option {
    const char *heading; // starts a new section of --help, or NULL
    const char *name;
    const char *value_name; // NULL if it takes no value
    const char *help;
    enum option_action action;
    char letter; // 0 if it has no short form
};

// These return NULL if there is no such option.
const struct option *option_by_name(const char *name, size_t length);
const struct option *option_by_letter(char letter);
const struct option *option_resembling(const char *name, size_t length);

void option_print_help(void);

#endif
