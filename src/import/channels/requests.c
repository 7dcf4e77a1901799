#include "import/channels/requests.h"

#include "import/channels/pairing.h"

#include <assert.h>

enum {
    SEARCHED_CALLS = 64
};

static void doubt(struct channel_end *server, struct call *call)
{
    // Calls that were served at the same time may have one another's requests.
    call->is_in_doubt = true;
    server->doubts_until = max_u64(server->doubts_until, call->answered_at);
}

// A call that outlasted the window: its request may be among the reads that have left.
static void look_among_strays(struct channel_end *server, struct call *call)
{
    call->has_stray =
        call->request == NULL && server->earlier_stray_ticks < call->start && !call->never_blocked;
    call->stray_thread = server->stray_thread;
    call->stray_ticks = server->stray_ticks;
    if (call->has_stray)
        server->stray_ticks = server->earlier_stray_ticks;
    else
        doubt(server, call);
}

void requests_add(struct channel_end *server, struct call *call)
{
    if (server->stray_ticks >= call->start) {
        look_among_strays(server, call);
        if (call->has_stray)
            return;
    }
    struct call *before = server->last_call;
    for (size_t count = 0; before != NULL && before->start > call->start; count++) {
        if (count == SEARCHED_CALLS) {
            doubt(server, call);
            break;
        }
        before = before->previous;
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

static bool may_be_request_of(const struct message *read, const struct call *call)
{
    return call->start <= read->ticks && read->ticks <= call->answered_at;
}

// The calls that may be at the head of the queue when `read` takes it.
struct queue_head {
    struct call *first; // no other is known to have been delivered so early
    size_t count;
    bool has_orphan; // one of them has no other read
};

static struct queue_head find_head(struct channel_end *server, const struct message *read)
{
    struct queue_head head = {0};
    size_t searched = 0;
    for (struct call *call = server->first_call; call != NULL && call->start <= read->ticks;
         call = call->next) {
        if (head.first != NULL && call->start > head.first->delivered_by)
            break;
        if (++searched > SEARCHED_CALLS) {
            doubt(server, call);
            break;
        }
        if (!may_be_request_of(read, call))
            continue;
        if (head.first == NULL || call->delivered_by < head.first->delivered_by)
            head.first = call;
        head.count++;
        head.has_orphan |= call->request == NULL;
    }
    return head;
}

// The last call that has no read, and can have this one.
static struct call *find_orphan(const struct channel_end *server, const struct message *read)
{
    struct call *orphan = NULL;
    struct call *call = server->first_call;
    for (size_t count = 0; call != NULL && call->start <= read->ticks && count < SEARCHED_CALLS;
         call = call->next, count++) {
        if (call->request == NULL && may_be_request_of(read, call))
            orphan = call;
    }
    return orphan;
}

// Gives `read` to `call`, and the read that this had to `heir`, if that can have it.
static void exchange(struct call *call, struct message *read, struct call *heir)
{
    struct message *freed = call->request;
    if (read->call != NULL)
        read->call->request = NULL;
    if (freed != NULL)
        freed->call = NULL;
    requests_assign(call, read);
    call->is_inferred = true;
    call->is_prompt = false;
    if (heir == NULL)
        return;
    if (freed != NULL && may_be_request_of(freed, heir))
        requests_assign(heir, freed);
    heir->is_inferred = true;
    heir->is_prompt = false;
}

// The read was guessed to be a call's.
static struct call *check_guess(struct channel_end *server, struct message *read,
                                struct queue_head head, const struct message *write)
{
    struct call *call = read->call;
    struct call *first = head.first != NULL ? head.first : call;
    if (call->start > first->delivered_by) {
        // Two threads that read at once can log in either order.
        const bool is_race = first->request != NULL && first->request->earliest < read->ticks;
        if (!is_race) {
            if (call->never_blocked || first->never_blocked) {
                doubt(server, call);
                doubt(server, first);
            }
            exchange(first, read, call);
            call = first;
        } else {
            head.count++;
        }
    }
    call->is_inferred |= head.count > 1;
    if (head.count > 1 && (!call->is_prompt || head.has_orphan))
        doubt(server, call);

    // A plain message was ahead. If the call has no later read, that message was discarded.
    if (write != NULL && write->ticks < call->start) {
        const struct message *next = read->next;
        const bool has_next = next != NULL && may_be_request_of(next, call);
        const bool is_race = next != NULL && next->earliest < read->ticks;
        if (is_race && call->is_prompt)
            call->is_inferred = true;
        else if (has_next || call->never_blocked)
            doubt(server, call);
    }
    return call;
}

// A call was waiting to be read, yet it was guessed to have a later read, or none.
static struct call *check_passed_call(struct channel_end *server, struct message *read,
                                      struct queue_head head, const struct message *write,
                                      uint64_t longest_lag)
{
    struct call *call = head.first;
    struct message *later = call->request;
    if (write != NULL && write->earliest <= call->delivered_by) {
        call->is_inferred |= write->ticks >= call->start;
        return NULL;
    }
    if (later != NULL && call->is_prompt && later->earliest < read->ticks) {
        call->is_inferred = true;
        return NULL;
    }
    // It is the call's if something else explains the later read.
    struct call *heir = later != NULL ? find_orphan(server, later) : NULL;
    if (later != NULL && heir == NULL) {
        const enum pairing_outcome outcome =
            server->peer != NULL ? pairing_try_write(server->peer, later, longest_lag)
                                 : PAIRING_NO_WRITE;
        if (outcome != PAIRING_CERTAIN)
            doubt(server, call);
        if (outcome == PAIRING_NO_WRITE && write == NULL)
            return NULL;
        if (outcome != PAIRING_CERTAIN)
            return call;
    }
    if (head.count > 1 || call->never_blocked)
        doubt(server, call);
    exchange(call, read, heir);
    return call;
}

struct call *requests_find_call(struct channel_end *server, struct message *read,
                                uint64_t longest_lag)
{
    const struct queue_head head = find_head(server, read);
    if (read->call == NULL && head.first == NULL)
        return NULL;
    const struct message *write =
        server->peer != NULL ? pairing_next_write(server->peer, read, longest_lag) : NULL;
    struct call *call = read->call != NULL
                            ? check_guess(server, read, head, write)
                            : check_passed_call(server, read, head, write, longest_lag);
    if (call == NULL)
        return NULL;
    if (call->is_in_doubt || read->ticks <= server->doubts_until)
        doubt(server, call);
    if (call->request == read)
        requests_remove(server, call);
    assert(read->call == NULL);
    return call;
}

void requests_note_stray(struct channel_end *server, const struct message *read)
{
    server->earlier_stray_ticks = server->stray_ticks;
    server->stray_ticks = read->ticks;
    server->stray_thread = read->thread;
}
