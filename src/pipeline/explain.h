// Answers --slowest and --why, and for --save joins the answer to a cut of the same trace.
#ifndef PIPELINE_EXPLAIN_H
#define PIPELINE_EXPLAIN_H

#include "base/printer.h"
#include "pipeline/request.h"
#include "stages/cut.h"
#include "timeline/timeline.h"

// Starts as all zeros, and must not move once it is in use.
struct saved_stretch {
    struct fxt_sink sink;   // wants every record, unless its `put` is NULL
    struct options options; // of the cut, whose window is known only with the answer
    uint32_t mark;
    struct cut_counts left_out;
    struct diagnostics unasked;
    struct fxt_output output;
};

// Does nothing unless the question has somewhere to save. The file starts with provider `mark`.
void explain_start_saving(struct saved_stretch *saved, struct request *request, uint32_t mark,
                          const struct fxt_extent *extent);

// Replays the finished timeline. If there is no operation to explain, nothing is saved.
void explain_answer(struct request *request, struct timeline *timeline, struct printer *text,
                    struct saved_stretch *saved);

#endif
