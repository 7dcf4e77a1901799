// Decides which read is which call's request. It only weighs evidence.
//
// Calls and plain messages share one queue, so the next read takes whichever was delivered first.
// That fails only if something unknown is in the queue too, such as a call that got no reply. Then
// a later read is left over, and all reads that the unknown message may have been get no arrow.
//
// The call tracker's guess, that a server answers what it read last, is false of one that reads
// ahead. It only settles what order cannot: two messages sent, or read, at the same time.
#ifndef IMPORT_CHANNELS_REQUESTS_H
#define IMPORT_CHANNELS_REQUESTS_H

#include "import/channels/pairing.h"

// Notes a guess. Accepts NULL for either.
static inline void requests_assign(struct call *call, struct channel_message *read)
{
    if (call != NULL)
        call->request = read;
    if (read != NULL)
        read->call = call;
}

// A call is on its server's end until its request has been decided, or its reply has left.
void requests_add(struct channel_end *server, struct call *call);
void requests_remove(struct channel_end *server, struct call *call);

// A call, which may be in doubt; or a plain write; or neither, to leave the read to pairing.h.
struct read_source {
    struct call *call;
    struct pairing pairing;
};

// For the first read of an end that `serves_calls`.
struct read_source requests_find_source(struct channel_end *server, struct channel_message *read,
                                        uint64_t longest_lag);

// For a read that gets no arrow: it may be the request of a call that has not returned yet.
void requests_note_unmatched_read(struct channel_end *server, const struct channel_message *read);

#endif
