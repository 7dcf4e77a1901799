// The records of FXT that are no items: names, logs, blobs and what is not understood. A cut keeps
// them as they are, under their own providers, since they may refer to those providers' tables.
#ifndef STAGES_OTHER_RECORDS_H
#define STAGES_OTHER_RECORDS_H

#include "base/spool.h"
#include "model/trace.h"

// Set `trace` and the spool's scratch, and leave the rest zero.
struct other_records {
    struct trace *trace;
    struct spool spool;
    bool need_threads;
    struct list overflows; // uint32_t: their providers
};

// Takes every record.
void other_records_add(struct other_records *others, const struct fxt_record *record);

// Writes those that the selection keeps, and returns how many it left out.
uint64_t other_records_write(struct other_records *others, struct fxt_output *output);

// A provider's notice of a full buffer has no time. Where a mark says when that was, it goes with
// that mark, and so this follows the items.
uint64_t other_records_write_overflows(const struct other_records *others,
                                       struct fxt_output *output, const struct cut_counts *counts);

#endif
