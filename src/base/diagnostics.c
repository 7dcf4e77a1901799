#include "base/diagnostics.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *code;
    enum severity severity;
} KINDS[DIAG_KINDS] = {
#define DIAGNOSTIC(name, code, severity) {code, SEVERITY_##severity},
#include "base/diagnostic_table.h"
#undef DIAGNOSTIC
};

static void add(struct diagnostics *diagnostics, enum diagnostic_kind kind, uint64_t offset,
                bool says_offset, const char *format, va_list arguments)
{
    struct diagnostic *entry = &diagnostics->of_kind[kind];
    if (entry->warning.count < DIAG_MAX_OFFSETS)
        entry->offsets[entry->warning.count] = offset;
    if (entry->warning.count++ > 0)
        return;
    char text[MAX_MESSAGE];
    const int used =
        diagnostics->merged_input != NULL
            ? snprintf(text, sizeof text, "merging %.256s: ", diagnostics->merged_input)
            : 0;
    vsnprintf(text + used, sizeof text - (size_t)used, format, arguments);
    const size_t room = MAX_MESSAGE - sizeof ", at byte 18446744073709551615";
    const size_t length = escape_controls(entry->message, room, text, strlen(text));
    if (says_offset)
        snprintf(entry->message + length, MAX_MESSAGE - length, ", at byte %" PRIu64, offset);
    entry->severity = KINDS[kind].severity;
    entry->warning = (struct ktrace2fxt_warning){KINDS[kind].code, entry->message, 1, offset,
                                                 entry->severity >= SEVERITY_INCONSISTENCY};
    diagnostics->list[diagnostics->count++] = entry;
}

void diagnostics_add(struct diagnostics *diagnostics, enum diagnostic_kind kind, uint64_t offset,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diagnostics, kind, offset, false, format, arguments);
    va_end(arguments);
}

void diagnostics_add_at(struct diagnostics *diagnostics, enum diagnostic_kind kind, uint64_t offset,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diagnostics, kind, offset, true, format, arguments);
    va_end(arguments);
}

static bool take_word(void *context, const void *bytes, size_t size)
{
    struct input_word *word = context;
    if (size < sizeof word->text)
        snprintf(word->text, sizeof word->text, "%.*s", (int)size, (const char *)bytes);
    return false; // a second piece would be the rest of a word that is too long
}

struct input_word diagnostics_input_word(const struct diagnostics *diagnostics)
{
    const char *name =
        diagnostics->merged_input != NULL ? diagnostics->merged_input : diagnostics->input;
    struct input_word word = {" FILE"};
    struct printer printer = {.write = take_word, .context = &word};
    if (name != NULL && strcmp(name, "-") != 0)
        print_shell_path(&printer, name);
    printer_flush(&printer);
    return word;
}

bool diagnostics_have_damage(const struct diagnostics *diagnostics)
{
    for (size_t i = 0; i < diagnostics->count; i++) {
        if (diagnostics->list[i]->severity == SEVERITY_DAMAGE)
            return true;
    }
    return false;
}

void diagnostics_add_second_capture(struct diagnostics *diagnostics, uint64_t offset)
{
    diagnostics_add(diagnostics, DIAG_JOINED, offset,
                    "a second capture starts at byte %" PRIu64
                    ", as cat leaves it, and was not converted: "
                    "its clock and ids need not match; convert it with tail -c +%" PRIu64
                    "%s | ktrace2fxt - %s",
                    offset, offset + 1, diagnostics_input_word(diagnostics).text,
                    diagnostics_output_word(diagnostics));
}

void diagnostics_add_leading_bytes(struct diagnostics *diagnostics, uint64_t size)
{
    diagnostics_add(diagnostics, DIAG_LEADING_BYTES, size,
                    "the capture starts at byte %" PRIu64
                    "; the bytes before it, such as a shell's banner, were left out",
                    size);
}
