// The handlers that the event table names. A handler only says what happened: threads.h knows who
// is who, and slices.h keeps tracks well formed.
#ifndef IMPORT_HANDLERS_H
#define IMPORT_HANDLERS_H

#include "import/owners.h"
#include "import/slices.h"

typedef void handler(struct importer *importer, const struct ktrace_event *event);

// Several rows can name one handler.
// NOLINTBEGIN(readability-redundant-declaration)
#define KTRACE_EVENT(name, number, shape, group, function, ...) handler on_##function;
#include "ktrace/records/event_table.h"
#undef KTRACE_EVENT
// NOLINTEND(readability-redundant-declaration)

#endif
