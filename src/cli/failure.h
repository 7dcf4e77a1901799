// The JSON for a file that cannot be read, so that a script over many files gets one object each.
#ifndef CLI_FAILURE_H
#define CLI_FAILURE_H

#include "cli/args.h"

// Prints to standard output, which must still be open, and only with --json.
void failure_print(const struct args *args, const char *path, const char *error);

#endif
