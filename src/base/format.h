// Numbers and columns as people read them. A spelling is returned in a struct, so that several can
// be arguments of one print(): `print(out, "%s", format_count(n).text)`.
#ifndef BASE_FORMAT_H
#define BASE_FORMAT_H

#include "base/printer.h"

struct formatted {
    char text[32];
};

struct formatted format_count(uint64_t count);     // 1,618,647
struct formatted format_time(uint64_t ns);         // 407.5 ms
struct formatted format_precise_time(uint64_t ns); // 407.512 ms
struct formatted format_trace_time(uint64_t ns);   // @7.266543197s, as --from takes it
struct formatted format_size(uint64_t bytes);      // 32.0 MiB

// As "%*" PRIu64 does, or "%0*" if `fill` is '0'. Returns how many characters that took.
size_t print_padded(struct printer *out, uint64_t number, size_t width, char fill);

static inline size_t print_decimal(struct printer *out, uint64_t number)
{
    return print_padded(out, number, 0, ' ');
}

// As "%0*" PRIx64 does.
void print_hex(struct printer *out, uint64_t number, size_t width);

// Pads or cuts UTF-8 text to `width` characters; a cut ends with '~'.
void print_cell(struct printer *out, const char *text, size_t width);

static inline const char *format_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
