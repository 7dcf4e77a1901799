// Writes the part of any FXT that the filters keep, as a whole trace: with its names, strings and
// providers, with slices and runs cut at the window's edges, and with no arrow that dangles.
//
// The window counts from the earliest event and a name can come last, so the records are spooled
// to scratch space while a timeline collects them. Only those that may be kept are read again.
#ifndef STAGES_CUT_H
#define STAGES_CUT_H

#include "base/diagnostics.h"
#include "base/options.h"
#include "base/scratch.h"
#include "fxt/output.h"
#include "fxt/reader.h"

// What was left out.
struct cut_counts {
    uint64_t records;
    uint64_t by_source[UINT8_MAX + 1]; // of those with a source note, by its kind
};

// `extent` is complete when the sink is finished. The output has its magic record already.
struct fxt_sink cut_start(struct scratch *scratch, const struct options *options,
                          const struct fxt_extent *extent, struct fxt_output *output,
                          struct cut_counts *counts, struct diagnostics *diagnostics);

#endif
