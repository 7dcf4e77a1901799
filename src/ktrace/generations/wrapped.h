// Turns an FXT record inside a ktrace record into an event. The kernel's string and thread indexes
// are resolved here, so they never meet those of the output.
#ifndef KTRACE_GENERATIONS_WRAPPED_H
#define KTRACE_GENERATIONS_WRAPPED_H

#include "fxt/decoder.h"
#include "ktrace/records/frame.h"
#include "ktrace/records/window.h"

// Starts with its decoder initialised, and the rest set.
struct ktrace_unwrapper {
    struct fxt_decoder decoder;
    struct fxt_strings *strings;
    struct ktrace_window *window;
    struct ktrace_kernel *kernel;
};

// `event` is in the window, and zero but for its offset.
void ktrace_unwrap(struct ktrace_unwrapper *unwrapper, struct ktrace_event *event,
                   const struct ktrace_frame *frame, const uint8_t *wrapper);

#endif
