// --compare: one job for each file in turn, and then the verdict.
#ifndef CLI_COMPARE_JOB_H
#define CLI_COMPARE_JOB_H

#include "cli/args.h"

enum exit_code compare_job_run(const struct args *args);

#endif
