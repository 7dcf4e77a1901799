// The command's exit codes, which scripts rely on.
#ifndef CLI_EXIT_CODE_H
#define CLI_EXIT_CODE_H

enum exit_code {
    CODE_DONE = 0,
    CODE_FAILED = 1,
    CODE_USAGE = 2,
    CODE_DAMAGED = 3,
    CODE_REGRESSED = 4,
};

#endif
