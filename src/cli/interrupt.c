#include "cli/interrupt.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t first_signal;
static volatile sig_atomic_t second_signal;
static bool is_reading_pipe;
static bool has_ended_input;
static bool is_undoing;
static void (*undo_job)(void *context);
static void *undo_context;

// A system that keeps a handler in place also restarts a read, which then never sees the flags.
static void on_signal(int number)
{
    const bool restarts_reads = signal(number, on_signal) != SIG_DFL;
    if (first_signal == 0) {
        first_signal = number;
        return;
    }
    second_signal = number;
    if (restarts_reads) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void catch_signal(int number)
{
    if (signal(number, SIG_IGN) != SIG_IGN)
        signal(number, on_signal);
}

void interrupt_set_undo(void (*undo)(void *context), void *context)
{
    undo_job = undo;
    undo_context = context;
}

void interrupt_catch(void)
{
    catch_signal(SIGINT);
    catch_signal(SIGTERM);
#ifdef SIGHUP
    catch_signal(SIGHUP);
#endif
}

void interrupt_set_reading_pipe(bool is_reading)
{
    interrupt_check();
    is_reading_pipe = is_reading;
}

bool interrupt_has_ended_input(void)
{
    interrupt_check();
    return has_ended_input;
}

void interrupt_check(void)
{
    if (first_signal == 0)
        return;
    has_ended_input |= is_reading_pipe;
    if (second_signal != 0 || !has_ended_input)
        interrupt_finish();
}

void interrupt_finish(void)
{
    const int number = second_signal != 0 ? second_signal : first_signal;
    if (number == 0 || is_undoing)
        return;
    is_undoing = true; // which may wait, and so come here again
    if (undo_job != NULL)
        undo_job(undo_context);
    signal(number, SIG_DFL);
    raise(number);
}
