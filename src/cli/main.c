// The ktrace2fxt command. Only this folder opens a file, prints, or picks an exit code.
#include "cli/compare_job.h"
#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/message.h"
#include "cli/option_table.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

// A closed pipe or a limit on file size then fails a write, and the command can tidy up.
static void ignore_write_signals(void)
{
#ifdef SIGPIPE
    signal(SIGPIPE, SIG_IGN);
#endif
#ifdef SIGXFSZ
    signal(SIGXFSZ, SIG_IGN);
#endif
}

// A file that took the place of a closed standard stream would get its text. These take the places
// first, permanently, and being read-only they still fail each write.
static void fill_closed_streams(void)
{
    for (int stream = 0; stream < 3; stream++)
        fopen("/dev/null", "rb");
}

static enum exit_code describe_program(enum mode mode)
{
    if (mode == MODE_HELP)
        option_print_help();
    else
        printf(PROGRAM_NAME " %s\n", ktrace2fxt_version());
    if (fflush(stdout) == 0)
        return CODE_DONE;
    message_cannot("standard output", "write", errno);
    return CODE_FAILED;
}

int main(int argc, char **argv)
{
    struct args args;
    enum exit_code code = args_parse(&args, argc, argv);
    if (code == CODE_DONE && (args.mode == MODE_HELP || args.mode == MODE_VERSION)) {
        code = describe_program(args.mode);
    } else if (code == CODE_DONE) {
        fill_closed_streams();
        ignore_write_signals();
        code = args.mode == MODE_COMPARE ? compare_job_run(&args) : job_run(&args, NULL);
    }
    args_free(&args);
    interrupt_finish();
    return (int)code;
}
