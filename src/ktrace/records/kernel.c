#include "ktrace/records/kernel.h"

#include <stdio.h>

// Scripts depend on these names.
static const char *const GENERATION_NAMES[KTRACE_GENERATIONS] = {
    "magenta-v1", "magenta-v2", "2016-09", "2017-03", "2017-04-03",
    "2017-04-13", "2017-10",    "2017-11", "2018-03", "2018-05",
    "2018-09",    "2019",       "2020",    "2021",    "2022",
};

const char *ktrace_generation_name(enum ktrace_generation generation)
{
    return GENERATION_NAMES[generation];
}

const char *ktrace_architecture_name(enum ktrace_architecture architecture)
{
    return architecture == KTRACE_ARM64 ? "arm64" : "x86";
}

// Returns the length of what comes before the architecture.
static size_t parse_architecture(const char *text, struct ktrace_choice *choice)
{
    const size_t length = strlen(text);
    const char *dash = strrchr(text, '-');
    const char *last_part = dash != NULL ? dash + 1 : text;
    choice->architecture = strcmp(last_part, "arm64") == 0 ? KTRACE_ARM64 : KTRACE_X86;
    choice->has_architecture =
        strcmp(last_part, ktrace_architecture_name(choice->architecture)) == 0;
    if (!choice->has_architecture)
        return length;
    return dash != NULL ? (size_t)(dash - text) : 0;
}

bool ktrace_parse_choice(const char *text, struct ktrace_choice *choice, char *error,
                         size_t error_size)
{
    *choice = (struct ktrace_choice){0};
    if (text == NULL)
        return true;
    const size_t length = parse_architecture(text, choice);
    // A bare year stands for its last generation.
    for (size_t generation = 0; generation < KTRACE_GENERATIONS; generation++) {
        const char *name = GENERATION_NAMES[generation];
        if (strncmp(name, text, length) == 0 && (name[length] == '\0' || name[length] == '-')) {
            choice->has_generation = true;
            choice->generation = (enum ktrace_generation)generation;
        }
    }
    if (choice->has_generation || (length == 0 && choice->has_architecture))
        return true;

    size_t used = (size_t)snprintf(error, error_size, "--generation needs one of");
    for (size_t generation = 0; generation < KTRACE_GENERATIONS && used < error_size; generation++)
        used +=
            (size_t)snprintf(error + used, error_size - used, " %s,", GENERATION_NAMES[generation]);
    if (used < error_size)
        snprintf(error + used, error_size - used, " with or without -x86 or -arm64");
    return false;
}
