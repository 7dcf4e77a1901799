// The set of texts that events use again and again. Each is stored once, so the writer can keep
// its index with it, and no event needs a hash to find it.
#ifndef FXT_STRINGS_H
#define FXT_STRINGS_H

#include "base/interner.h"

enum {
    FXT_MAX_INTERNED = 262144,
    FXT_MAX_TEXT = 255, // bytes; a longer text is cut at a whole character
};

struct fxt_strings {
    struct heap *heap;
    struct interner interner;
    struct interned *overflow; // stands for every text past the limit; NULL until then
};

void fxt_strings_init(struct fxt_strings *strings, struct heap *heap);

// The result lives as long as the heap. Bytes that are not UTF-8 are replaced.
struct interned *fxt_intern_bytes(struct fxt_strings *strings, const char *bytes, size_t size);
struct interned *fxt_intern(struct fxt_strings *strings, const char *text);

#endif
