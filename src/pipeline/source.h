// The first half of a chain: turns any kind of input into the bytes of a finished FXT file.
#ifndef PIPELINE_SOURCE_H
#define PIPELINE_SOURCE_H

#include "fxt/output.h"
#include "import/importer.h"
#include "pipeline/report.h"
#include "pipeline/request.h"
#include "pipeline/sniff.h"
#include "stages/repair.h"

// Starts as all zeros, and must not move.
struct source {
    enum input_kind kind; // INPUT_KTRACE or INPUT_KERNEL_FXT
    struct report *report;
    struct fxt_strings strings;
    struct ktrace_reader ktrace_reader;
    struct importer *importer;
    struct fxt_reader fxt_reader;
    struct repair repair;
};

// `head` is only looked at, so feed it too. On failure there is a message in `error`, and nothing
// has been written. With `notes_sources` the output is for a cut.
enum ktrace2fxt_status source_open(struct source *source, struct request *request, const struct head *head,
                                   struct fxt_output *output, bool notes_sources, char error[MAX_MESSAGE]);
void source_feed(struct source *source, const uint8_t *bytes, size_t size);

// Completes the report's account of the input.
void source_finish(struct source *source);

// The same for FXT that a reader has read to its end.
void source_report_fxt(struct report *report, const struct fxt_reader *reader, bool is_copied);

#endif
