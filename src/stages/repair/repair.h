// Makes a whole trace of the FXT that a kernel writes: names first, then the rest in time order,
// with its losses marked and its edges closed. docs/today.md says what that means.
//
// In a finished file the kernel's records are those of the provider that repeats the magic record
// and the rate. All others pass straight through.
#ifndef STAGES_REPAIR_REPAIR_H
#define STAGES_REPAIR_REPAIR_H

#include "base/diagnostics.h"
#include "base/options.h"
#include "base/scratch.h"
#include "fxt/reader.h"
#include "stages/repair/counts.h"

#define REPAIR_LATER_READ                                                                          \
    "a later read of a running trace: it has FXT records, but no header, clock rate or "           \
    "names; put the earlier reads before it: cat FIRST SECOND | ktrace2fxt - out.fxt"

enum repair_task {
    REPAIR_BUFFER,                 // the input is a kernel's own buffer
    REPAIR_BUFFER_AFTER_LEFTOVERS, // one whose header is not its first record
    REPAIR_PROVIDER,               // it is a finished file
    REPAIR_NOTHING,                // the same, but only warn of losses
};

// The clock rate of a kernel's buffer, from its start or the options; 0 if neither gives it.
uint64_t repair_find_rate(struct heap *heap, const uint8_t *head, size_t size,
                          const struct options *options, struct diagnostics *diagnostics);

// A buffer is written as the provider that the options give. Finishing the sink does not finish
// `next`. If `next` only copies to an output, give that as `direct`, or else NULL.
struct fxt_sink repair_start(struct scratch *scratch, enum repair_task task,
                             const struct options *options, struct fxt_sink next,
                             struct fxt_output *direct, struct repair_counts *counts,
                             struct diagnostics *diagnostics);

// For a kernel_framer, with the sink's context.
void repair_see_hole(void *context, uint64_t offset, uint64_t size);

// A quicker way into the sink that repair_start() gave.
struct fxt_skimmer repair_skimmer(struct fxt_sink sink);

#endif
