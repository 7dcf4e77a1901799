// Fits the library's advice for a packed input to the command that the user typed.
#ifndef CLI_ADVICE_H
#define CLI_ADVICE_H

#include "cli/args.h"

struct fitted_advice {
    char text[8192];
};

// `error` is about the input at `path`, which is one of the pointers in `args`. The command also
// unpacks the inputs after that one whose names say that they are packed. An error with no such
// advice, or whose command would not fit, is left as it is.
void advice_fit(struct fitted_advice *advice, const struct args *args, const char *path,
                const char *error);

#endif
