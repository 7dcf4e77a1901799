// --dump for FXT: one line for each record, in file order.
#ifndef ANALYSIS_DUMP_DUMP_FXT_H
#define ANALYSIS_DUMP_DUMP_FXT_H

#include "analysis/dump/dump.h"
#include "base/scratch.h"
#include "fxt/record.h"

// With a filter the lines come when the sink is finished, by when `extent` is complete.
struct fxt_sink dump_fxt_start(struct dump *dump, struct scratch *scratch,
                               const struct fxt_extent *extent);

// The part of an event's line that follows the columns. Events that a ktrace file wraps use it too.
void dump_fxt_event_fields(struct dump *dump, const struct fxt_record *event);
const char *dump_fxt_event_type(enum fxt_event_type type);

#endif
