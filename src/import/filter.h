// Decides what --groups, --from, --to and --process keep, and cuts runs at the window's edges.
#ifndef IMPORT_FILTER_H
#define IMPORT_FILTER_H

#include "import/state.h"

void filter_start(struct importer *importer);

// Once the time of the first event is known.
void filter_place_window(struct importer *importer);

bool filter_hides_process(struct importer *importer, uint32_t pid, const char *name);

// By track and category alone.
bool filter_keeps(struct importer *importer, const struct track *track,
                  const struct fxt_label *label);

// Whether an event is kept; if so, the record being imported counts as converted.
bool filter_shows(struct importer *importer, const struct track *track,
                  const struct fxt_label *label, uint64_t ticks);

// For a switch record, as it is logged.
void filter_count_switch(struct importer *importer, const struct thread *out,
                         const struct thread *in, uint64_t ticks);

// Writes what is kept of a scheduling record. They come in time order, with hidden threads as idle.
void filter_write_switch(struct importer *importer, struct logged_switch *logged);

// Warns if nothing was kept, and lists what there is.
void filter_finish(struct importer *importer);

#endif
