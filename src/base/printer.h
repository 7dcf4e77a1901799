// Buffered text for a callback. A failed write is remembered, and later text is discarded.
#ifndef BASE_PRINTER_H
#define BASE_PRINTER_H

#include "base/hints.h"
#include "ktrace2fxt.h"

#include <string.h>

enum {
    PRINTER_BUFFER_SIZE = 16384,  // small enough for the stack
    PRINTER_MAX_FORMATTED = 1024, // what one print() yields is cut here
};

// Set `write` and `context`, and leave the rest zero.
struct printer {
    ktrace2fxt_write_fn *write;
    void *context;
    bool failed;
    uint64_t flushed; // bytes that have left the buffer
    size_t used;
    char buffer[PRINTER_BUFFER_SIZE];
};

// Returns false if any write has failed.
bool printer_flush(struct printer *printer);

static inline uint64_t printer_position(const struct printer *printer)
{
    return printer->flushed + printer->used;
}

// Too slow for every record of a trace: the functions below and those of format.h serve there.
void print(struct printer *printer, const char *format, ...) PRINTF_LIKE(2);

// Adds `size` bytes, at most PRINTER_BUFFER_SIZE, which the caller fills before it prints again.
static inline char *printer_take(struct printer *printer, size_t size)
{
    if (size > PRINTER_BUFFER_SIZE - printer->used)
        printer_flush(printer);
    printer->used += size;
    return printer->buffer + printer->used - size;
}

void print_bytes_slow(struct printer *printer, const char *bytes, size_t size);

static ALWAYS_INLINE void print_bytes(struct printer *printer, const char *bytes, size_t size)
{
    if (size > PRINTER_BUFFER_SIZE - printer->used)
        print_bytes_slow(printer, bytes, size);
    else
        memcpy(printer_take(printer, size), bytes, size);
}

static ALWAYS_INLINE void print_text(struct printer *printer, const char *text)
{
    print_bytes(printer, text, strlen(text));
}

static inline void print_char(struct printer *printer, char character)
{
    *printer_take(printer, 1) = character;
}

// At most PRINTER_BUFFER_SIZE.
static inline void print_spaces(struct printer *printer, size_t count)
{
    memset(printer_take(printer, count), ' ', count);
}

// For text from a trace: a JSON string, with its quotes. It is valid UTF-8 with no control codes
// whatever the bytes, so it is safe on a terminal too.
void print_quoted(struct printer *printer, const char *text, size_t length);

// Quotes the word, where it needs that, so that a POSIX shell reads it back and a terminal sees no
// control code.
void print_shell_word(struct printer *printer, const char *word);

// A space, and then a file's name as a word that no command takes for an option.
void print_shell_path(struct printer *printer, const char *path);

// Copies `text` with control codes as JSON escapes and bad bytes as U+FFFD, cut to fit and ended
// with a NUL. Returns the length.
size_t escape_controls(char *out, size_t capacity, const char *text, size_t length);

#endif
