// Keeps one copy of each text, so that equal texts are the same object.
#ifndef BASE_INTERNER_H
#define BASE_INTERNER_H

#include "base/map.h"

#include <stdbool.h>

struct interned {
    struct interned *same_hash;
    uint32_t number; // from 1, in order of arrival
    uint16_t ref;    // for the interner's owner, such as an index in the output; starts as 0
    uint16_t length;
    char text[]; // with a NUL
};

// Starts as map_init() leaves `by_hash`, and otherwise as zeros.
struct interner {
    struct map by_hash;
    uint32_t count;
};

// The result lives as long as the heap. If the text is new and not `may_add`, it is NULL.
struct interned *interner_find(struct interner *interner, const char *text, uint16_t length,
                               bool may_add);

// FNV-1a.
static inline uint64_t hash_text(const char *text, size_t length, uint64_t salt)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) ^ salt;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline uint64_t hash_words(const uint64_t *words, size_t count, uint64_t salt)
{
    uint64_t hash = salt;
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ words[i]) * GOLDEN_RATIO;
        hash ^= hash >> 29;
    }
    return hash;
}

#endif
