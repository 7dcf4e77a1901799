// Turns the reader's events into FXT, by handing each to the handler that the event table names.
#ifndef IMPORT_IMPORTER_H
#define IMPORT_IMPORTER_H

#include "fxt/output.h"
#include "ktrace/reader.h"
#include "ktrace/records/record_counts.h"

struct importer;

// With `notes_sources`, the output is for a filter, which must count the ktrace records that it
// removes. Each that it could remove is announced by a source note (FXT_METADATA_SOURCE) with its
// kind, before the output record that stands for it; only string and thread definitions come
// between the two. A record with no output of its own has FXT_SOURCE_IS_STAND_IN, and an instant
// that is there only to be judged. The filter strips notes and stand-ins, and what is left shows
// the same as a plain conversion.
struct importer *importer_new(struct heap *heap, const struct options *options,
                              struct record_counts *counts, struct diagnostics *diagnostics,
                              bool notes_sources);

// What to open the reader with.
struct ktrace_sink importer_sink(struct importer *importer);

// Between opening the reader and feeding it. Writes the start of the output.
void importer_start(struct importer *importer, const struct ktrace_reader *reader,
                    struct fxt_strings *strings, struct fxt_output *output);

struct import_summary {
    uint64_t duration_ticks;
    uint32_t cpus;
};

// After the reader has finished.
struct import_summary importer_finish(struct importer *importer);

#endif
