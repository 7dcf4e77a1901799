// Works out which kernel wrote a capture from its first 256 KiB, and warns where it had to assume
// something that changes the result.
#ifndef KTRACE_SURVEY_H
#define KTRACE_SURVEY_H

#include "base/heap.h"
#include "ktrace/head.h"
#include "ktrace/kernel.h"
#include "report/warnings.h"

void ktrace_survey(struct ktrace_kernel *kernel, const struct head *head,
                   const struct ktrace_choice *choice, uint64_t given_rate, struct heap *heap,
                   struct warnings *warnings);

#endif
