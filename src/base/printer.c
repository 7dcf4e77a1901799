#include "base/printer.h"

#include "base/bytes.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_SPELLING = 16
};

NEVER_INLINE bool printer_flush(struct printer *printer)
{
    if (!printer->failed && printer->used > 0)
        printer->failed = !printer->write(printer->context, printer->buffer, printer->used);
    printer->flushed += printer->used;
    printer->used = 0;
    return !printer->failed;
}

void print(struct printer *printer, const char *format, ...)
{
    if (PRINTER_BUFFER_SIZE - printer->used <= PRINTER_MAX_FORMATTED)
        printer_flush(printer);
    va_list arguments;
    va_start(arguments, format);
    const int length =
        vsnprintf(printer->buffer + printer->used, PRINTER_MAX_FORMATTED + 1, format, arguments);
    va_end(arguments);
    if (length > 0)
        printer->used += min_size((size_t)length, PRINTER_MAX_FORMATTED);
}

void print_bytes_slow(struct printer *printer, const char *bytes, size_t size)
{
    for (size_t taken = 0; size > 0; bytes += taken, size -= taken) {
        taken = min_size(size, PRINTER_BUFFER_SIZE);
        memcpy(printer_take(printer, taken), bytes, taken);
    }
}

// C0 and C1 controls, line separators, and the marks that reorder text on a terminal.
static bool is_control(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

// Spells the character at `*at` safely, steps past it, and returns the spelling's length.
static size_t spell(char out[MAX_SPELLING], const char *text, size_t length, size_t *at)
{
    const char *start = text + *at;
    uint32_t code_point = 0;
    const size_t size = utf8_decode((const uint8_t *)start, length - *at, &code_point);
    *at += size != 0 ? size : 1;
    if (size == 0)
        return (size_t)snprintf(out, MAX_SPELLING, UTF8_REPLACEMENT);
    if (code_point == '\n')
        return (size_t)snprintf(out, MAX_SPELLING, "\\n");
    if (is_control(code_point))
        return (size_t)snprintf(out, MAX_SPELLING, "\\u%04" PRIx32, code_point);
    memcpy(out, start, size);
    return size;
}

static bool needs_no_escape(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

void print_quoted(struct printer *printer, const char *text, size_t length)
{
    size_t at = 0;
    while (at < length && needs_no_escape(text[at]))
        at++;
    print_char(printer, '"');
    print_bytes(printer, text, at);
    while (at < length) {
        char spelling[MAX_SPELLING];
        if (text[at] == '"' || text[at] == '\\')
            print_char(printer, '\\');
        const size_t size = spell(spelling, text, length, &at);
        print_bytes(printer, spelling, size);
    }
    print_char(printer, '"');
}

size_t escape_controls(char *out, size_t capacity, const char *text, size_t length)
{
    size_t used = 0;
    for (size_t at = 0; at < length;) {
        char spelling[MAX_SPELLING];
        const size_t size = spell(spelling, text, length, &at);
        if (used + size >= capacity)
            break;
        memcpy(out + used, spelling, size);
        used += size;
    }
    out[used] = '\0';
    return used;
}

static bool is_printable(const char *text, size_t length)
{
    for (size_t at = 0, size = 0; at < length; at += size) {
        uint32_t code_point = 0;
        size = utf8_decode((const uint8_t *)text + at, length - at, &code_point);
        if (size == 0 || is_control(code_point))
            return false;
    }
    return true;
}

// Not every shell knows $'...'. The substitution would lose a word's last newlines.
static void print_through_printf(struct printer *printer, const char *word, size_t length)
{
    const char *newlines = word + length;
    while (newlines > word && newlines[-1] == '\n')
        newlines--;
    print_text(printer, "\"$(printf '");
    for (const char *at = word; at < newlines; at++) {
        if (needs_no_escape(*at) && strchr("'%!", *at) == NULL && (*at != '-' || at > word))
            print_char(printer, *at);
        else
            print(printer, "\\%03o", (unsigned)(uint8_t)*at);
    }
    print(printer, "')%s\"", newlines);
}

void print_shell_word(struct printer *printer, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%=";
    if (!is_printable(word, strlen(word))) {
        print_through_printf(printer, word, strlen(word));
        return;
    }
    const char *quote =
        word[0] == '\0' || word[0] == '=' || word[strspn(word, plain)] != '\0' ? "'" : "";
    print_text(printer, quote);
    for (; *word != '\0'; word++) {
        if (*word == '\'')
            print(printer, "'\\''");
        else
            print_char(printer, *word);
    }
    print_text(printer, quote);
}

void print_shell_path(struct printer *printer, const char *path)
{
    print_text(printer, path[0] == '-' && path[1] != '\0' ? " ./" : " ");
    print_shell_word(printer, path);
}
