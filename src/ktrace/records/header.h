// Finds where a capture starts in the first bytes of a file.
#ifndef KTRACE_RECORDS_HEADER_H
#define KTRACE_RECORDS_HEADER_H

#include "ktrace/records/frame.h"

bool ktrace_has_header(const uint8_t *bytes, size_t size);

// How many bytes of something else, such as a shell's banner, lie before a header.
size_t ktrace_leading_bytes(const uint8_t *bytes, size_t size);

// Whether the bytes are a capture, even if its first records are gone or overwritten.
bool ktrace_holds_records(const uint8_t *bytes, size_t size);

// How many whole records with exact tags follow one another from `*at`, up to `enough`.
size_t ktrace_count_chain(const struct ktrace_framer *framer, const uint8_t *bytes, size_t size,
                          size_t *at, size_t enough);

#endif
