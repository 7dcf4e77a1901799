// The parts of a command that an answer suggests. Each starts with a space, and can be pasted into
// a POSIX shell whatever it holds.
#ifndef ANALYSIS_COMMAND_H
#define ANALYSIS_COMMAND_H

#include "base/options.h"
#include "base/printer.h"

// Collects what a printer is given, where a command is a value. Set `heap`, and leave the rest
// zero.
struct command_text {
    struct heap *heap;
    char *text;
    size_t length;
};

bool command_text_append(void *context, const void *bytes, size_t size);

void command_print_option(struct printer *out, const char *name, const char *value);

// --from, --to and --exclude, as they were given.
void command_print_limits(struct printer *out, const struct options *options);

// All the options that choose threads, operations and times, as one text that the heap owns.
const char *command_choices(struct heap *heap, const struct options *options);

// The options that decide what the trace holds and what an operation is, and then the input, whose
// name is NULL if it has none.
void command_print_input(struct printer *out, const struct options *options, const char *file);

#endif
