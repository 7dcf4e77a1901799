// The modes that answer questions without a viewer. An inspector is fed a ktrace or FXT file in
// pieces of any size, and hands text to a callback. Its calls mirror those of ktrace2fxt.h, but
// each piece of text is valid only during the callback.
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "ktrace2fxt.h"

enum inspect_mode {
    INSPECT_DUMP,
    INSPECT_CHECK,
    INSPECT_STATS,
};

struct inspector;

// Returns NULL if there is no memory.
struct inspector *inspector_new(enum inspect_mode mode, bool as_json, ktrace2fxt_write_fn *write,
                                void *context);
void inspector_free(struct inspector *inspector);

enum ktrace2fxt_status inspector_set(struct inspector *inspector, const char *name,
                                     const char *value);
enum ktrace2fxt_status inspector_feed(struct inspector *inspector, const void *bytes, size_t size);
enum ktrace2fxt_status inspector_finish(struct inspector *inspector);
const char *inspector_error(const struct inspector *inspector);

// The warnings, as ktrace2fxt_warning() gives them. A problem that INSPECT_CHECK finds is a
// warning of damage. That mode has put them all in its text already; the others have not.
const struct ktrace2fxt_warning *inspector_warning(const struct inspector *inspector, size_t index);

// The conversion that the mode ran, for its report, or NULL if it needed none.
const struct ktrace2fxt *inspector_converter(const struct inspector *inspector);

#endif
