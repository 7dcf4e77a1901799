// Writes channel messages as instants, with an arrow from each write to its own read.
//
// Writes, reads and deletions first wait in a window of their own, so that pairing.h can see what
// follows each.
#ifndef IMPORT_CHANNELS_H
#define IMPORT_CHANNELS_H

#include "import/channel_ends.h"

enum {
    MAX_UNREAD_MESSAGES = 32768
};

void channels_init(struct importer *importer);

// Each for the record of that name.
void note_channel_create(struct importer *importer, const struct ktrace_event *event);
void note_object_delete(struct importer *importer, const struct ktrace_event *event);

// Decides all that waits, before a gap is counted: no arrow crosses one.
void settle_channels(struct importer *importer);

// Writes the messages that were never read.
void finish_channels(struct importer *importer);

#endif
