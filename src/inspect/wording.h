// Numbers and columns as people read them. A spelling is returned in a struct, so that several can
// be arguments of one print(): `print(out, "%s", spell_count(n).text)`.
#ifndef INSPECT_WORDING_H
#define INSPECT_WORDING_H

#include "base/printer.h"

struct spelling {
    char text[32];
};

struct spelling spell_count(uint64_t count); // 1,618,647
struct spelling spell_time(uint64_t ns);     // 407.5 ms

// Pads or cuts UTF-8 text to `width` characters; a cut ends with '~'.
void print_cell(struct printer *out, const char *text, size_t width);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
