// Turns the reader's events into FXT, by handing each to the handler that the event table names.
#ifndef IMPORT_IMPORTER_H
#define IMPORT_IMPORTER_H

#include "fxt/output.h"
#include "ktrace/reader.h"
#include "report/ledger.h"

struct importer;

struct importer *importer_new(struct heap *heap, const struct options *options,
                              struct ledger *ledger, struct warnings *warnings);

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
