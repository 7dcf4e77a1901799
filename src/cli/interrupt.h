// Ctrl-C, SIGTERM and SIGHUP. The first that comes while a pipe is being read only ends that input.
// Any other ends the program. ISO C lets a handler do little but set a flag, so whatever waits or
// loops calls interrupt_check(). One thread at a time may call these.
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>

// Catches those of the signals that are not ignored.
void interrupt_catch(void);

// `undo` is called before a signal ends the program. It may be NULL.
void interrupt_set_undo(void (*undo)(void *context), void *context);

void interrupt_set_reading_pipe(bool is_reading);
bool interrupt_has_ended_input(void);

// Ends the program by its signal, unless that has only ended an input.
void interrupt_check(void);

// Ends the program by its signal, if any has come.
void interrupt_finish(void);

#endif
