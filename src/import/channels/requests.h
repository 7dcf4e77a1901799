// Decides which read is which call's request. It only weighs evidence.
//
// The call tracker guesses that a server answers what it read last. That is false of one that reads
// several messages first, so each guess is held against the order of the queue: a message that was
// delivered before another was sent is read before it.
#ifndef IMPORT_CHANNELS_REQUESTS_H
#define IMPORT_CHANNELS_REQUESTS_H

#include "import/channels/channel_end.h"

// Accepts NULL for either.
static inline void requests_assign(struct call *call, struct message *read)
{
    if (call != NULL)
        call->request = read;
    if (read != NULL)
        read->call = call;
}

// A call is on its server's end until its request has been decided, or its reply has left.
void requests_add(struct channel_end *server, struct call *call);
void requests_remove(struct channel_end *server, struct call *call);

// For the first of an end's reads. Returns the call that it belongs to, which may be in doubt, or
// NULL to leave it to pairing.h.
struct call *requests_find_call(struct channel_end *server, struct message *read,
                                uint64_t longest_lag);

// For a read that neither a call nor a write explains.
void requests_note_stray(struct channel_end *server, const struct message *read);

#endif
