// --dump for FXT: one line for each record, in file order.
#ifndef INSPECT_DUMP_FXT_H
#define INSPECT_DUMP_FXT_H

#include "fxt/decoder.h"
#include "inspect/dump.h"

void dump_fxt_record(struct dump *dump, const struct fxt_record *record, uint64_t offset);

// The part of an event's line that follows the columns. Events that a ktrace file wraps use it too.
void dump_fxt_event_fields(struct dump *dump, const struct fxt_record *event);
const char *dump_fxt_event_type(enum fxt_event_type type);

#endif
