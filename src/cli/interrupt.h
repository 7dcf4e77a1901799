// Ctrl-C, SIGTERM and SIGHUP. ISO C lets a handler do little but set a flag, so whatever waits or
// loops calls interrupt_check().
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

// Catches those of the signals that are not ignored.
void interrupt_catch(void (*undo)(void *context), void *context);

// If one has come, calls `undo` and dies by that signal. Only for the main thread.
void interrupt_check(void);

#endif
