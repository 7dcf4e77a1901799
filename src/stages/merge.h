// Joins the records of several inputs, one after another, into one trace. Each keeps its own
// providers, and so its strings and its tick rates, and its own flow ids. Inputs that
// follow each other keep their scheduling, with a pause between them. Of two that overlap, only the
// earlier operand does.
#ifndef STAGES_MERGE_H
#define STAGES_MERGE_H

#include "base/diagnostics.h"
#include "base/scratch.h"
#include "fxt/record.h"

struct merge;

// A record's offset becomes the one that it has in the merged file, after its magic record.
struct merge *merge_new(struct scratch *scratch, struct fxt_sink next,
                        struct diagnostics *diagnostics);

// The input's name is the one in the diagnostics.
struct fxt_sink merge_start_input(struct merge *merge);
void merge_end_input(struct merge *merge);
void merge_finish(struct merge *merge);

#endif
