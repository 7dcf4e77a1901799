// Buffered text for a callback. A failed write is remembered, and later text is discarded.
#ifndef BASE_PRINTER_H
#define BASE_PRINTER_H

#include "base/hints.h"
#include "ktrace2fxt.h"

enum {
    PRINTER_BUFFER_SIZE = 16384,
    PRINTER_MAX_FORMATTED = 1024, // what one print() yields is cut here
};

// Set `write` and `context`, and leave the rest zero.
struct printer {
    ktrace2fxt_write_fn *write;
    void *context;
    bool failed;
    size_t used;
    char buffer[PRINTER_BUFFER_SIZE];
};

void print(struct printer *printer, const char *format, ...) PRINTF_LIKE(2);
void print_bytes(struct printer *printer, const char *bytes, size_t size);

// For text from a trace: a JSON string, with its quotes. It is valid UTF-8 with no control codes
// whatever the bytes, so it is safe on a terminal too.
void print_quoted(struct printer *printer, const char *text, size_t length);

// Quotes the word, where it needs that, so that a POSIX shell reads it back.
void print_shell_word(struct printer *printer, const char *word);

// Returns false if any write has failed.
bool printer_flush(struct printer *printer);

// Copies `text` with control codes as JSON escapes and bad bytes as U+FFFD, cut to fit and ended
// with a NUL. Returns the length.
size_t escape_controls(char *out, size_t capacity, const char *text, size_t length);

#endif
