// What a finished file says of its providers: their names, and whose buffers filled up.
#ifndef STAGES_REPAIR_PROVIDERS_H
#define STAGES_REPAIR_PROVIDERS_H

#include "base/diagnostics.h"
#include "base/list.h"
#include "fxt/record.h"

struct known_provider {
    char name[64];            // quoted, or else its id
    uint64_t overflow_offset; // of its first notice of a full buffer, or 0
    uint64_t overflows;
};

// Starts as all zeros, with the map made ready.
struct providers {
    struct map by_id;
    struct list overflowed; // struct known_provider
};

struct known_provider *providers_find(struct providers *providers, uint32_t id);

// Takes any record.
void providers_see(struct providers *providers, const struct fxt_record *record);

// Of all that lost records but `kernel`, which may be NULL.
void providers_warn(const struct providers *providers, const struct known_provider *kernel,
                    struct diagnostics *diagnostics);

#endif
