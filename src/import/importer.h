// Turns the reader's events into FXT or items, by handing each to the handler that the event table
// names.
#ifndef IMPORT_IMPORTER_H
#define IMPORT_IMPORTER_H

#include "fxt/output.h"
#include "ktrace/reader.h"
#include "ktrace/records/record_counts.h"
#include "model/item_order.h"

struct importer;

struct importer *importer_new(struct heap *heap, const struct options *options,
                              struct record_counts *counts, struct diagnostics *diagnostics);

// What to open the reader with.
struct ktrace_sink importer_sink(struct importer *importer);

// Where the result goes. With only an output it is a plain conversion, and with only a trace and a
// sink it is for a question. A cut has an output, a streamed trace and `counts`, and makes its own
// sink.
struct import_target {
    struct fxt_output *output;
    struct trace *trace;
    struct item_order *order;
    struct cut_counts *counts;
};

// Between opening the reader and feeding it. Writes the start of the output.
void importer_start(struct importer *importer, const struct ktrace_reader *reader,
                    struct fxt_strings *strings, struct import_target target);

struct import_summary {
    uint64_t duration_ticks;
    uint32_t cpus;
};

// After the reader has finished.
struct import_summary importer_finish(struct importer *importer);

#endif
