#include "import/channels/requests.h"

enum {
    SEARCHED_CALLS = 64,
    TRIAL_READS = 64,
};

// A call that outlasted the window: its request may be among the reads that have left.
static void look_among_unmatched_reads(struct channel_end *server, struct call *call)
{
    call->has_unmatched_read = call->request == NULL &&
                               server->earlier_unmatched_ticks < call->start &&
                               !call->never_blocked;
    call->unmatched_thread = server->unmatched_thread;
    call->unmatched_ticks = server->unmatched_ticks;
    call->is_in_doubt = !call->has_unmatched_read;
    if (call->has_unmatched_read)
        server->unmatched_ticks = server->earlier_unmatched_ticks;
}

void requests_add(struct channel_end *server, struct call *call)
{
    server->serves_calls = true;
    if (server->unmatched_ticks >= call->start)
        look_among_unmatched_reads(server, call);
    struct call *before = server->last_call;
    for (size_t count = 0; before != NULL && before->start > call->start; count++) {
        call->is_in_doubt |= count == SEARCHED_CALLS;
        before = call->is_in_doubt ? NULL : before->previous;
    }
    // Its read, if that is still to come, will be left over and put its neighbours in doubt.
    if (call->has_unmatched_read || call->is_in_doubt) {
        if (call->request != NULL)
            call->request->call = NULL;
        call->request = NULL;
        return;
    }
    struct call **link = before != NULL ? &before->next : &server->first_call;
    call->previous = before;
    call->next = *link;
    *link = call;
    *(call->next != NULL ? &call->next->previous : &server->last_call) = call;
    call->is_listed = true;
}

void requests_remove(struct channel_end *server, struct call *call)
{
    if (!call->is_listed)
        return;
    *(call->previous != NULL ? &call->previous->next : &server->first_call) = call->next;
    *(call->next != NULL ? &call->next->previous : &server->last_call) = call->previous;
    call->is_listed = false;
    if (call->request != NULL)
        call->request->call = NULL;
    call->request = NULL;
}

void requests_note_unmatched_read(struct channel_end *server, const struct channel_message *read)
{
    server->earlier_unmatched_ticks = server->unmatched_ticks;
    server->unmatched_ticks = read->ticks;
    server->unmatched_thread = read->thread;
}

// ---- The order of the queue ----

static bool may_be_request_of(const struct channel_message *read, const struct call *call)
{
    return read != NULL && call->start <= read->ticks && read->ticks <= call->answered_at;
}

static struct channel_message *plain_writes(const struct channel_end *server)
{
    const struct channel_end *client = server->peer;
    return client != NULL && client->lost_writes == 0 ? client->writes.first : NULL;
}

enum queue_order {
    ORDER_HOLDS,
    ORDER_UNTESTED, // the reads end first, as they do with the trace
    ORDER_IN_DOUBT,
};

// Gives each read the oldest known message. The order is in doubt if a read is left over before
// something shows that the messages cannot each belong to a later one.
static enum queue_order test_order(const struct channel_end *server,
                                   const struct channel_message *read, uint64_t longest_lag)
{
    const struct call *call = server->first_call;
    struct channel_message *writes = plain_writes(server);
    for (size_t count = 0; read != NULL && count < TRIAL_READS; read = read->next, count++) {
        const struct channel_message *next = read->next;
        const struct channel_message *write = pairing_first_fit(writes, read, longest_lag);
        if (call != NULL && call->start <= read->ticks &&
            (write == NULL || call->start < write->earliest)) {
            // Without a wake, the reply is no surer than the request.
            if (next == NULL ||
                next->ticks > (call->never_blocked ? call->reply_ticks : call->answered_at))
                return ORDER_HOLDS;
            call = call->next;
        } else if (write != NULL) {
            if (next == NULL)
                return write->during_call ? ORDER_UNTESTED : ORDER_HOLDS;
            // A server does not go to sleep on a message that it has yet to read.
            if (!message_has_shape_of(write, next) ||
                (next->has_slept && next->thread.tid == read->thread.tid))
                return ORDER_HOLDS;
            writes = write->next;
        } else {
            return ORDER_IN_DOUBT;
        }
    }
    return ORDER_HOLDS;
}

// The known messages that may be first in the queue when a read takes one.
struct queue_head {
    struct call *call; // the first by its start
    struct channel_message *write;
    size_t count;
    uint64_t delivered_by; // one of them was
};

static struct queue_head find_head(const struct channel_end *server,
                                   const struct channel_message *read,
                                   struct channel_message *write)
{
    struct queue_head head = {.delivered_by = write != NULL ? write->ticks : UINT64_MAX};
    struct call *call = server->first_call;
    for (size_t count = 0; call != NULL && count < SEARCHED_CALLS; call = call->next, count++) {
        if (call->start > min_u64(read->ticks, head.delivered_by))
            break;
        if (!may_be_request_of(read, call))
            continue;
        head.call = head.call != NULL ? head.call : call;
        head.count++;
        head.delivered_by = min_u64(head.delivered_by, call->delivered_by);
    }
    if (write != NULL && write->earliest <= head.delivered_by) {
        head.write = write;
        head.count++;
    }
    return head;
}

// ---- Choosing ----

// Two threads that read at once can log in either order.
static bool is_race(const struct channel_message *read, const struct call *call)
{
    return read->may_be_swapped || (call != NULL && call->request != NULL &&
                                    call->request != read && call->request->earliest < read->ticks);
}

// Where order leaves a choice. Returns whether the guess can be believed, for want of any sign that
// the server reads ahead.
static bool is_guess_sound(const struct channel_end *server, const struct channel_message *read,
                           struct queue_head head)
{
    if (server->reads_ahead)
        return false;
    if (read->call != NULL)
        return read->call->is_prompt && (head.call == NULL || head.call->request != NULL);
    return head.write != NULL && (head.call == NULL || head.call->is_prompt);
}

// The guesses are kept as near the truth as is known, because pairing.h passes over those reads.
static void correct_guess(struct channel_message *read, struct call *call)
{
    struct call *loser = read->call;
    struct channel_message *freed = call != NULL ? call->request : NULL;
    if (freed != NULL)
        freed->call = NULL;
    requests_assign(call, read);
    if (call != NULL) {
        call->is_prompt = false;
        call->is_in_doubt |= call->never_blocked;
    }
    if (loser != NULL) {
        requests_assign(loser, may_be_request_of(freed, loser) ? freed : NULL);
        loser->is_prompt = false;
        loser->is_in_doubt |= loser->never_blocked;
    }
}

// The usual case: one call was clearly first, and was answered before the next read.
static bool is_beyond_doubt(const struct channel_end *server, const struct channel_message *read)
{
    const struct call *call = read->call;
    const struct channel_message *writes = plain_writes(server);
    return call != NULL && call == server->first_call && !call->never_blocked &&
           !may_be_request_of(read->next, call) && !read->may_be_swapped &&
           read->ticks > server->doubts_until &&
           (call->next == NULL || call->next->start > call->delivered_by) &&
           (writes == NULL || writes->earliest > call->delivered_by);
}

struct choice {
    struct call *call; // NULL for a plain message
    bool is_inferred;
    bool is_in_doubt;
};

static struct choice choose(struct channel_end *server, const struct channel_message *read,
                            struct queue_head head)
{
    struct call *guess = read->call;
    if (head.call == NULL && guess == NULL)
        return (struct choice){0};
    if (head.count <= 1 && !is_race(read, head.call != NULL ? head.call : guess)) {
        // If the call can have no other read, the write ahead of it was discarded or has been read.
        if (head.call == NULL && !may_be_request_of(read->next, guess))
            return (struct choice){guess, true, guess->never_blocked};
        return (struct choice){head.call, false, false};
    }
    if (is_guess_sound(server, read, head) &&
        (guess == NULL || guess->start <= head.delivered_by || is_race(read, head.call)))
        return (struct choice){guess, true, false};
    // Whichever it is not takes one of the next reads.
    if (read->next != NULL)
        server->doubts_until = read->next->ticks;
    return (struct choice){guess != NULL || head.write != NULL ? guess : head.call, true, true};
}

struct read_source requests_find_source(struct channel_end *server, struct channel_message *read,
                                        uint64_t longest_lag)
{
    struct call *guess = read->call;
    if (is_beyond_doubt(server, read)) {
        requests_remove(server, guess);
        return (struct read_source){.call = guess};
    }
    struct channel_message *write = pairing_first_fit(plain_writes(server), read, longest_lag);
    const struct queue_head head = find_head(server, read, write);
    const bool has_call = head.call != NULL || guess != NULL;
    if (!has_call && write == NULL)
        return (struct read_source){0};

    const enum queue_order order = test_order(server, read, longest_lag);
    const bool was_in_doubt = order == ORDER_IN_DOUBT || read->ticks <= server->doubts_until;
    const struct choice choice = choose(server, read, head);
    const bool is_inferred = choice.is_inferred || order == ORDER_UNTESTED;
    const bool is_in_doubt = choice.is_in_doubt || was_in_doubt;
    if (choice.call != guess) {
        server->reads_ahead |= !is_in_doubt;
        correct_guess(read, choice.call);
    }
    if (choice.call != NULL) {
        choice.call->is_inferred = is_inferred;
        choice.call->is_in_doubt |= is_in_doubt;
        requests_remove(server, choice.call);
        return (struct read_source){.call = choice.call};
    }
    if (write == NULL || (!has_call && !is_in_doubt && !is_inferred))
        return (struct read_source){0};
    const enum pairing_outcome outcome =
        is_inferred || write->may_be_reply ? PAIRING_GUESSED : PAIRING_CERTAIN;
    return (struct read_source){.pairing = {is_in_doubt ? PAIRING_DOUBTFUL : outcome, write}};
}
