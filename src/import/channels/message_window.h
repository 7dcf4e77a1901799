// The latest writes, reads and deletions, in file order. Nothing is decided of one until it leaves,
// so that what follows it can be weighed.
#ifndef IMPORT_CHANNELS_MESSAGE_WINDOW_H
#define IMPORT_CHANNELS_MESSAGE_WINDOW_H

#include "import/channels/channel_end.h"

#include <assert.h>

enum {
    WINDOW_STEPS = 4096
};

// A write, a read or, with no message, a deletion.
struct channel_step {
    struct channel_end *end;
    struct message *message;
    uint64_t offset;
    bool is_write;
};

// Steps are numbered from 0. Starts as all zeros.
struct message_window {
    uint64_t added;
    uint64_t taken;
    struct channel_step steps[WINDOW_STEPS];
};

static inline const struct channel_step *message_window_at(const struct message_window *window,
                                                           uint64_t number)
{
    assert(number >= window->taken && number < window->added);
    return &window->steps[number % WINDOW_STEPS];
}

#endif
