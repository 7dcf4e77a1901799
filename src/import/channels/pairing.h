// Decides which write a read belongs to, and which ends are peers. It only weighs evidence.
//
// Messages are read in the order written, but not all are logged: a call logs only the server's
// read and write, the kernel's own messages only their read, and a discarded message only its
// write. Where that leaves a choice, each possibility is played through on the messages that
// follow, and the one that leaves fewer reads unexplained wins. A tie gives no arrow.
//
// Calls that were joined to their servers need none of this: their replies are in no list, and
// their requests are passed over. It is for the others, and for captures with no wakes or syscalls.
#ifndef IMPORT_CHANNELS_PAIRING_H
#define IMPORT_CHANNELS_PAIRING_H

#include "import/channels/channel_end.h"

enum pairing_outcome {
    PAIRING_NO_WRITE, // none was logged
    PAIRING_CERTAIN,
    PAIRING_GUESSED,
    PAIRING_DOUBTFUL, // the write is used up, but it gets no arrow
};

struct pairing {
    enum pairing_outcome outcome;
    struct channel_message *write;
};

// `read` is the first of its end's reads. `longest_lag` bounds how long after a read its write is
// believed to be logged, when no syscall records say more.
struct pairing pairing_find_write(const struct channel_end *writer,
                                  const struct channel_message *read, uint64_t longest_lag);

// The first of a few writes that could be the read's; else NULL.
struct channel_message *pairing_first_fit(struct channel_message *writes,
                                          const struct channel_message *read, uint64_t longest_lag);

// For an end with no peer and with a read due. Koids of one channel are usually neighbours: joins
// the end to a neighbour if their messages agree, and neither agrees with its other neighbour.
void pairing_infer_peer(const struct map *ends, struct channel_end *reader, uint64_t longest_lag);

#endif
