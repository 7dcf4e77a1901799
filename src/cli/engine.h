// One face for the converter and the inspector, so that every mode takes the same way through
// the command. The calls are those of ktrace2fxt.h.
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include "cli/args.h"
#include "inspect/inspect.h"

// Starts as all zeros. Once made, it has exactly one of the two.
struct engine {
    struct ktrace2fxt *converter;
    struct inspector *inspector;
};

// Makes what the mode needs, and gives it the settings.
enum ktrace2fxt_status engine_make(struct engine *engine, const struct args *args,
                                   ktrace2fxt_write_fn *write, void *context);
void engine_free(struct engine *engine);

enum ktrace2fxt_status engine_feed(struct engine *engine, const void *bytes, size_t size);
enum ktrace2fxt_status engine_finish(struct engine *engine);
const char *engine_error(const struct engine *engine);
const struct ktrace2fxt_warning *engine_warning(const struct engine *engine, size_t index);

// The conversion that was run, or NULL if the mode needed none.
const struct ktrace2fxt *engine_conversion(const struct engine *engine);

#endif
