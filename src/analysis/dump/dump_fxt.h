// --dump for FXT: one line for each record, in file order.
#ifndef ANALYSIS_DUMP_DUMP_FXT_H
#define ANALYSIS_DUMP_DUMP_FXT_H

#include "analysis/dump/dump.h"
#include "fxt/decoder.h"

void dump_fxt_record(struct dump *dump, const struct fxt_record *record);

// The part of an event's line that follows the columns. Events that a ktrace file wraps use it too.
void dump_fxt_event_fields(struct dump *dump, const struct fxt_record *event);
const char *dump_fxt_event_type(enum fxt_event_type type);

#endif
