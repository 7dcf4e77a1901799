// Works out which kernel wrote a capture from its first 256 KiB, and warns where it had to assume
// something that changes the result.
#ifndef KTRACE_GENERATIONS_DETECT_H
#define KTRACE_GENERATIONS_DETECT_H

#include "base/diagnostics.h"
#include "base/heap.h"
#include "ktrace/records/head.h"
#include "ktrace/records/kernel.h"

void ktrace_detect(struct ktrace_kernel *kernel, const struct head *head,
                   const struct ktrace_choice *choice, uint64_t given_rate, struct heap *heap,
                   struct diagnostics *diagnostics);

#endif
