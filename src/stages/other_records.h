// The records of FXT that are no items: names, logs, blobs and what is not understood. A cut keeps
// them as they are, under their own providers, since they may refer to those providers' tables.
#ifndef STAGES_OTHER_RECORDS_H
#define STAGES_OTHER_RECORDS_H

#include "base/spool.h"
#include "timeline/timeline.h"

// Set `trace` and the spool's scratch, and leave the rest zero.
struct other_records {
    struct trace *trace;
    struct spool spool;
    bool need_threads;
};

// Takes every record.
void other_records_add(struct other_records *others, const struct fxt_record *record);

// Writes those that the selection keeps, and returns how many it left out.
uint64_t other_records_write(struct other_records *others, struct fxt_output *output);

// A provider's notice of a full buffer has no time. Where a mark says when that was, it goes with
// that mark, to the cut's own provider, and so this follows the items.
uint64_t other_records_write_overflows(const struct timeline *timeline, struct fxt_output *output,
                                       uint32_t own_provider, const struct cut_counts *counts);

#endif
