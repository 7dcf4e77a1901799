#include "fxt/strings.h"

#include "base/utf8.h"

#include <string.h>

void fxt_strings_init(struct fxt_strings *strings, struct heap *heap)
{
    *strings = (struct fxt_strings){.heap = heap};
    map_init(&strings->interner.by_hash, heap);
}

struct interned *fxt_intern_bytes(struct fxt_strings *strings, const char *bytes, size_t size)
{
    static const char overflow_text[] = "(too many names)";
    char text[FXT_MAX_TEXT + 1];
    const size_t length = utf8_repair(text, sizeof text, (const uint8_t *)bytes, size);
    struct interner *interner = &strings->interner;
    struct interned *found =
        interner_find(interner, text, (uint16_t)length, interner->count < FXT_MAX_INTERNED);
    if (found == NULL)
        found = strings->overflow =
            interner_find(interner, overflow_text, sizeof overflow_text - 1, true);
    return found;
}

struct interned *fxt_intern(struct fxt_strings *strings, const char *text)
{
    return fxt_intern_bytes(strings, text, strlen(text));
}
