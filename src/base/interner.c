#include "base/interner.h"

#include <string.h>

struct interned *interner_find(struct interner *interner, const char *text, uint16_t length,
                               bool may_add)
{
    // Salted with an address, like the map, so that no input can be prepared to collide.
    const uint64_t hash = hash_text(text, length, (uintptr_t)interner);
    struct interned *first = map_get(&interner->by_hash, hash);
    for (struct interned *known = first; known != NULL; known = known->same_hash) {
        if (known->length == length && memcmp(known->text, text, length) == 0)
            return known;
    }
    if (!may_add)
        return NULL;
    struct interned *added = heap_alloc(interner->by_hash.heap, 1, sizeof *added + length + 1);
    added->same_hash = first;
    added->number = ++interner->count;
    added->length = length;
    memcpy(added->text, text, length);
    map_put(&interner->by_hash, hash, added);
    return added;
}
