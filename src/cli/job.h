// One run of the command: opens the files, moves the input through the converter, says what
// happened and picks the exit code.
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/args.h"

// With a `comparison`, it adds the input to that and has no output.
enum exit_code job_run(const struct args *args, struct comparison *comparison);

#endif
