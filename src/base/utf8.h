// Makes names from a trace safe to pass on: they can hold any bytes.
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

// Returns the length of the character that starts `bytes`, or 0 if it is not valid UTF-8.
size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point);

// Copies up to the first NUL, with U+FFFD for each bad byte, and ends the copy with a NUL. Stops
// at a whole character if `capacity` runs out. Returns the length.
size_t utf8_repair(char *out, size_t capacity, const uint8_t *bytes, size_t size);

#endif
