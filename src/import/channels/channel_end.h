// The end of a channel, with its messages that wait for a partner: the evidence that the channel
// tracker gathers and pairing.h weighs.
#ifndef IMPORT_CHANNELS_CHANNEL_END_H
#define IMPORT_CHANNELS_CHANNEL_END_H

#include "base/bytes.h"
#include "fxt/writer.h"

// One logged write or read. Its instant is written once its partner, or the lack of one, is known.
struct channel_message {
    struct channel_message *next; // on the same end and of the same kind
    struct channel_message *previous;
    struct call *call;                 // whose reply it is, or whose request it is taken for
    struct channel_message *last_read; // a write: on its end, if that step is still in the window
    uint64_t last_read_step;
    uint64_t ticks;
    uint64_t earliest; // it took effect no earlier; a write is logged only after delivery
    struct fxt_thread thread;
    uint32_t size;
    uint32_t handles;
    uint32_t woken_by;  // a read: who woke its thread, if it is the first since
    bool has_slept;     // a read: its thread has blocked since its last
    bool has_woken;     // a write: its syscall woke a thread
    bool is_past;       // a write that has left the window
    bool is_released;   // a write that was paired before it left
    bool knows_syscall; // `earliest` is the start of the syscall, not just the thread's last doing
    bool during_call;   // some thread was in zx_channel_call
    bool may_be_reply;  // to a call, which would bypass the queue
    bool may_answer_call; // by its own end's log alone: it follows a read, perhaps during a call
    bool may_be_swapped;  // with another thread's, logged at the same time
    uint64_t run_start;   // of its thread, with the next: a write may have to move to a time
    uint64_t off_since;   // at which the thread was on a CPU
};

struct message_list {
    struct channel_message *first;
    struct channel_message *last;
};

static inline bool message_has_shape_of(const struct channel_message *a,
                                        const struct channel_message *b)
{
    return a->size == b->size && a->handles == b->handles;
}

static inline void message_list_remove(struct message_list *list,
                                       const struct channel_message *message)
{
    *(message->previous != NULL ? &message->previous->next : &list->first) = message->next;
    *(message->next != NULL ? &message->next->previous : &list->last) = message->previous;
}

// A zx_channel_call whose reply has been found. It lasts while that is in the window.
struct call {
    struct call *next; // on its server's end, by start
    struct call *previous;
    struct channel_message *request; // so far as is known; may be NULL
    struct fxt_thread caller;
    struct fxt_thread unmatched_thread;
    uint64_t unmatched_ticks;
    uint64_t start;
    uint64_t delivered_by;
    uint64_t answered_at; // the start of the replier's syscall
    uint64_t reply_ticks; // where the caller's instant goes
    bool is_listed;
    bool is_prompt;          // the replier read `request`, and nothing more there before it replied
    bool never_blocked;      // so the reply was found from the request, and is no surer than that
    bool has_unmatched_read; // its request had left the window, as its end's unmatched read
    bool is_inferred;
    bool is_in_doubt; // the request gets no arrow
    bool is_read;     // a read has been used up for it
};

struct channel_end {
    struct channel_end *next; // among all ends
    struct channel_end *previous;
    struct channel_end *peer;
    struct message_list writes; // that may yet be read: past ones, then those in the window
    struct message_list reads;  // in the window
    struct call *first_call;    // answered here, with no request yet
    struct call *last_call;
    uint64_t last_read_step;
    uint64_t doubts_until;              // reads up to then get no arrows
    struct fxt_thread unmatched_thread; // of the last read that got no arrow
    uint64_t unmatched_ticks;
    uint64_t earlier_unmatched_ticks;
    uint64_t gaps; // of the trace, when this end was last used
    uint32_t koid;
    uint32_t steps_in_window;
    uint32_t unanswered_reads; // in the log so far, that no write has followed
    uint32_t past_writes;
    uint32_t lost_writes;          // forgotten at a limit; as many reads get no arrow
    uint32_t owed_replies;         // reads that had no write, and no write has followed
    uint8_t reply_candidates_left; // how many more writes may be the reply, if the first was not
    bool serves_calls;
    bool reads_ahead; // it has been seen to read again before it replied
    bool is_deleted;
    bool is_unpairable;  // the evidence for a peer was, or has become, ambiguous
    bool rests_on_guess; // its peer, or that its queue was empty, is assumed
    bool is_settled;     // a read has confirmed that assumption as far as one can
    bool is_guessing;    // a choice was made that holds for all reads until the queue is empty
    bool is_in_doubt;    // no choice could be made; the same
};

#endif
