// What a run has to tell its user. Each kind is kept once, with a count, the offsets of its first
// few occurrences and the message of the very first, so memory is fixed.
#ifndef BASE_DIAGNOSTICS_H
#define BASE_DIAGNOSTICS_H

#include "base/printer.h"

enum severity {
    SEVERITY_NOTE,          // ordinary, but worth knowing
    SEVERITY_UNTIDY,        // no fault for today's Perfetto, but the converter never writes it
    SEVERITY_INCONSISTENCY, // the records can be read, but Perfetto would show them wrongly
    SEVERITY_DAMAGE,        // records are lost or unreadable
};

enum diagnostic_kind {
#define DIAGNOSTIC(name, code, severity) DIAG_##name,
#include "base/diagnostic_table.h"
#undef DIAGNOSTIC
    DIAG_KINDS,
};

enum {
    MAX_MESSAGE = 1024,
    DIAG_MAX_OFFSETS = 8,
};

struct diagnostic {
    struct ktrace2fxt_warning warning;
    enum severity severity;
    uint64_t offsets[DIAG_MAX_OFFSETS];
    char message[MAX_MESSAGE];
};

// Starts as all zeros.
struct diagnostics {
    const struct diagnostic *list[DIAG_KINDS]; // in order of first occurrence
    size_t count;
    const char *input;        // the first one's name, or NULL
    const char *unused_name;  // for the output of a suggested command, or NULL
    const char *merged_input; // that is being read, to be named in messages; or NULL
    struct diagnostic of_kind[DIAG_KINDS];
};

void diagnostics_add(struct diagnostics *diagnostics, enum diagnostic_kind kind, uint64_t offset,
                     const char *format, ...) PRINTF_LIKE(4);

// The same, with ", at byte" and the offset after the message.
void diagnostics_add_at(struct diagnostics *diagnostics, enum diagnostic_kind kind, uint64_t offset,
                        const char *format, ...) PRINTF_LIKE(4);

// The input that is being read, as a word of a command that a message suggests, with a space before
// it. It is FILE if there is no name, or no room for it.
struct input_word {
    char text[MAX_MESSAGE / 2];
};
struct input_word diagnostics_input_word(const struct diagnostics *diagnostics);

static inline const char *diagnostics_output_word(const struct diagnostics *diagnostics)
{
    return diagnostics->unused_name != NULL ? diagnostics->unused_name : "second.fxt";
}

// For captures of any kernel.
void diagnostics_add_leading_bytes(struct diagnostics *diagnostics, uint64_t size);
void diagnostics_add_second_capture(struct diagnostics *diagnostics, uint64_t offset);

static inline bool diagnostics_have(const struct diagnostics *diagnostics,
                                    enum diagnostic_kind kind)
{
    return diagnostics->of_kind[kind].warning.count > 0;
}

bool diagnostics_have_damage(const struct diagnostics *diagnostics);

#endif
