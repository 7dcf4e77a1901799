#include "fxt/strings.h"

#include "base/utf8.h"

#include <string.h>

void fxt_strings_init(struct fxt_strings *strings, struct heap *heap)
{
    *strings = (struct fxt_strings){.heap = heap};
    map_init(&strings->by_hash, heap);
}

// FNV-1a, salted like the map.
static uint64_t hash_text(const struct fxt_strings *strings, const char *text, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) ^ (uintptr_t)strings;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static struct fxt_string *new_string(struct heap *heap, const char *text)
{
    const size_t length = strlen(text);
    struct fxt_string *string = heap_alloc(heap, 1, sizeof(struct fxt_string) + length + 1);
    string->length = (uint16_t)length;
    memcpy(string->text, text, length + 1);
    return string;
}

struct fxt_string *fxt_intern_bytes(struct fxt_strings *strings, const char *bytes, size_t size)
{
    char text[FXT_MAX_TEXT + 1];
    const size_t length = utf8_repair(text, sizeof text, (const uint8_t *)bytes, size);
    const uint64_t hash = hash_text(strings, text, length);
    struct fxt_string *first = map_get(&strings->by_hash, hash);
    for (struct fxt_string *known = first; known != NULL; known = known->same_hash) {
        if (strcmp(known->text, text) == 0)
            return known;
    }
    if (strings->count == FXT_MAX_INTERNED) {
        if (strings->overflow == NULL)
            strings->overflow = new_string(strings->heap, "(too many names)");
        return strings->overflow;
    }
    struct fxt_string *string = new_string(strings->heap, text);
    string->same_hash = first;
    map_put(&strings->by_hash, hash, string);
    string->number = (uint32_t)++strings->count;
    return string;
}

struct fxt_string *fxt_intern(struct fxt_strings *strings, const char *text)
{
    return fxt_intern_bytes(strings, text, strlen(text));
}
