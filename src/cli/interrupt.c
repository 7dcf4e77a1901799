#include "cli/interrupt.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t caught;
static void (*undo_job)(void *context);
static void *undo_context;

static void on_signal(int number)
{
    signal(number, on_signal); // delivery may have reset it
    caught = number;
}

static void catch_signal(int number)
{
    if (signal(number, SIG_IGN) != SIG_IGN)
        signal(number, on_signal);
}

void interrupt_catch(void (*undo)(void *context), void *context)
{
    undo_job = undo;
    undo_context = context;
    catch_signal(SIGINT);
    catch_signal(SIGTERM);
#ifdef SIGHUP
    catch_signal(SIGHUP);
#endif
}

void interrupt_check(void)
{
    void (*undo)(void *context) = undo_job;
    const int number = caught;
    if (number == 0 || undo == NULL)
        return;
    undo_job = NULL; // undoing may wait, and so come here again
    undo(undo_context);
    signal(number, SIG_DFL);
    raise(number);
}
