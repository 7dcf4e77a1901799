// Reads a pipe whose bytes are wanted as they arrive. ISO C cannot ask whether a read would block,
// so the main thread reads byte by byte, and a second one hands over what has come when the pipe is
// slow. Without threads it never happens.
#ifndef CLI_LIVE_INPUT_H
#define CLI_LIVE_INPUT_H

#include "cli/input.h"

// `is_all_for_now` says that the next bytes may be long in coming. Returns false to stop. Calls
// never overlap, but may come from either thread.
typedef bool live_take_fn(void *context, const uint8_t *bytes, size_t size, bool is_all_for_now);

// Reads the rest of an input that is not reading ahead. Its `current` chunk then tells of a
// failure.
void live_input_pump(struct input *input, live_take_fn *take, void *context);

#endif
