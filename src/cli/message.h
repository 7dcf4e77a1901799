// Everything that the command says on standard error, apart from progress. Each message is one
// line, and no file name or argument in it can send control codes to a terminal.
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include "base/format.h"

#define PROGRAM_NAME "ktrace2fxt"

void message(const char *format, ...) PRINTF_LIKE(1);

// What an errno value means.
const char *message_reason(int error);

// Says "NAME: cannot ACTION: " and the reason.
void message_cannot(const char *name, const char *action, int error);

void message_out_of_memory(void);
void message_warning(const char *input_name, const struct ktrace2fxt_warning *warning);
void message_summary(const char *input_name, const char *output_name, bool is_unchanged,
                     const struct ktrace2fxt *converter);

#endif
