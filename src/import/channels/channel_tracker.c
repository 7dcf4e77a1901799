#include "import/channels/channel_tracker.h"

#include "import/channels/call_tracker.h"
#include "import/channels/pairing.h"
#include "import/channels/requests.h"

#include <inttypes.h>

enum {
    MAX_CHANNEL_ENDS = 131072,
    MAX_UNREAD_MESSAGES = 32768,
    PREFETCHED_STEPS = 4,
    // An end may keep so many unread writes even when others have used up the limit.
    GUARANTEED_WRITES = 4,
    KEPT_REPLIES = 64,
    SUSPECTED_WRITES = 4,
};

struct channel_tracker {
    const struct import_context *context;
    const struct label_table *labels;
    struct slice_tracker *slices;
    struct flow_tracker *flows;
    struct track_resolver *resolver;
    struct map by_koid;
    struct channel_end *first;
    struct pool end_pool;
    struct pool message_pool;
    size_t past_writes;
    struct message_window window;
    struct call_tracker calls;
    struct koid_set seen;
};

struct channel_tracker *channel_tracker_new(const struct label_table *labels,
                                            struct slice_tracker *slices,
                                            struct flow_tracker *flows,
                                            struct track_resolver *resolver)
{
    struct heap *heap = slices->context->heap;
    struct channel_tracker *channels = heap_alloc(heap, 1, sizeof(struct channel_tracker));
    channels->context = slices->context;
    channels->labels = labels;
    channels->slices = slices;
    channels->flows = flows;
    channels->resolver = resolver;
    map_init(&channels->by_koid, heap);
    pool_init(&channels->end_pool, heap, sizeof(struct channel_end));
    pool_init(&channels->message_pool, heap, sizeof(struct channel_message));
    call_tracker_init(&channels->calls, slices, &channels->window);
    return channels;
}

struct call_tracker *channel_tracker_calls(struct channel_tracker *channels)
{
    return &channels->calls;
}

// ---- Ends and their queues ----

static struct anchor write_message(struct channel_tracker *channels, enum fixed_label label,
                                   uint32_t koid, const struct channel_message *message,
                                   enum arg_key mark)
{
    const struct fxt_arg args[] = {
        fxt_uint32_arg(KEY_CHANNEL, koid),
        fxt_uint32_arg(KEY_NUM_BYTES, message->size),
        fxt_uint32_arg(KEY_NUM_HANDLES, message->handles),
    };
    struct emitter *emitter = &channels->slices->emitter;
    struct anchor anchor = {message->thread, message->ticks};
    emit_source(emitter, label == LABEL_WRITE ? KTRACE_CHANNEL_WRITE : KTRACE_CHANNEL_READ);
    emit_marked_instant(emitter, &anchor, channels->labels->fixed[label], ARGS(args), mark);
    return anchor;
}

// Takes a write off its end's list, and writes its instant.
static struct anchor release_write(struct channel_tracker *channels, struct channel_end *end,
                                   struct channel_message *write, enum arg_key mark)
{
    message_list_remove(&end->writes, write);
    const struct anchor anchor = write_message(channels, LABEL_WRITE, end->koid, write, mark);
    if (write->is_past) {
        end->past_writes--;
        channels->past_writes--;
        pool_give(&channels->message_pool, write);
    } else {
        write->is_released = true; // its step in the window still points to it
    }
    return anchor;
}

static void release_past_writes(struct channel_tracker *channels, struct channel_end *end)
{
    while (end->past_writes > 0)
        release_write(channels, end, end->writes.first, KEY_EMPTY);
}

// What was known of an end's queue does not hold after a gap.
static void refresh_end(struct channel_tracker *channels, struct channel_end *end)
{
    if (end == NULL || end->gaps == channels->context->gaps)
        return;
    release_past_writes(channels, end);
    end->gaps = channels->context->gaps;
    end->lost_writes = end->owed_replies = 0;
    end->rests_on_guess = true;
    end->is_settled = end->is_guessing = end->is_in_doubt = end->is_unpairable = false;
}

// Returns NULL past the limit.
static struct channel_end *find_end(struct channel_tracker *channels,
                                    const struct ktrace_event *event, uint32_t koid)
{
    struct channel_end *end = map_get(&channels->by_koid, koid);
    if (end != NULL) {
        refresh_end(channels, end);
        return end;
    }
    if (channels->by_koid.count >= MAX_CHANNEL_ENDS) {
        diagnostics_add(channels->context->diagnostics, DIAG_CHANNEL_LIMIT, event->offset,
                        "more than %d channel ends are open at byte %" PRIu64
                        "; further ones get no arrows",
                        MAX_CHANNEL_ENDS, event->offset);
        return NULL;
    }
    end = pool_take(&channels->end_pool);
    *end = (struct channel_end){.next = channels->first,
                                .koid = koid,
                                .gaps = channels->context->gaps,
                                .rests_on_guess = true};
    if (end->next != NULL)
        end->next->previous = end;
    channels->first = end;
    map_put(&channels->by_koid, koid, end);
    koid_set_add(&channels->seen, koid);
    return end;
}

static void release_end(struct channel_tracker *channels, struct channel_end *end)
{
    assert(end->steps_in_window == 0 && end->reads.first == NULL && end->first_call == NULL);
    release_past_writes(channels, end);
    *(end->previous != NULL ? &end->previous->next : &channels->first) = end->next;
    if (end->next != NULL)
        end->next->previous = end->previous;
    map_remove(&channels->by_koid, end->koid);
    pool_give(&channels->end_pool, end);
}

static bool has_reading_neighbour(const struct channel_tracker *channels,
                                  const struct channel_end *end)
{
    const struct channel_end *below = map_get(&channels->by_koid, end->koid - 1);
    const struct channel_end *above = map_get(&channels->by_koid, end->koid + 1);
    return (below != NULL && below->peer == NULL && below->reads.first != NULL) ||
           (above != NULL && above->peer == NULL && above->reads.first != NULL);
}

// A deleted end with no known peer is kept only while a neighbour may yet read its messages.
static void release_if_useless(struct channel_tracker *channels, uint32_t koid)
{
    struct channel_end *end = map_get(&channels->by_koid, koid);
    if (end != NULL && end->is_deleted && end->peer == NULL && end->steps_in_window == 0 &&
        (end->past_writes == 0 || !has_reading_neighbour(channels, end)))
        release_end(channels, end);
}

// Messages outlive their writer's end, but not their reader's.
static void delete_end(struct channel_tracker *channels, struct channel_end *end)
{
    struct channel_end *peer = end->peer;
    end->is_deleted = true;
    if (peer != NULL)
        release_past_writes(channels, peer);
    if (end->steps_in_window > 0)
        return;
    if (peer != NULL && peer->is_deleted && peer->steps_in_window == 0) {
        release_end(channels, peer);
        release_end(channels, end);
    } else if (peer == NULL) {
        const uint32_t koid = end->koid;
        release_if_useless(channels, koid);
        release_if_useless(channels, koid - 1);
        release_if_useless(channels, koid + 1);
    }
}

// ---- Steps leaving the window ----

// Moves a write that was logged after its read to the last moment before that at which its thread
// is known to have been on a CPU. Returns false if there is none, or if that thread itself
// read it.
static bool move_before(const struct channel_tracker *channels, struct channel_message *write,
                        struct anchor read)
{
    uint64_t ticks = subtract_saturating(read.ticks, channels->context->nanosecond);
    if (ticks < write->run_start)
        ticks =
            write->off_since != 0 && write->off_since <= ticks ? write->off_since : write->earliest;
    if (ticks == 0 || ticks > read.ticks || ticks < channels->context->segment_start ||
        write->thread.tid == read.thread.tid)
        return false;
    write->ticks = ticks;
    return true;
}

static void draw_request(struct channel_tracker *channels, const struct call *call,
                         struct anchor *read)
{
    struct label *label = channels->labels->fixed[LABEL_CALL];
    struct anchor from = {call->caller, call->start};
    emit_marked_instant(&channels->slices->emitter, &from, label, NO_ARGS,
                        call->has_stray ? KEY_INFERRED : KEY_EMPTY);
    flow_draw_arrow(channels->flows, &from, read, label);
}

static void take_request(struct channel_tracker *channels, struct channel_end *server,
                         const struct channel_message *read, struct call *call)
{
    const bool is_inferred = !call->is_in_doubt && (call->is_inferred || call->never_blocked);
    struct anchor to = write_message(channels, LABEL_READ, server->koid, read,
                                     is_inferred ? KEY_INFERRED : KEY_EMPTY);
    call->is_read = true;
    if (call->is_in_doubt) {
        requests_note_stray(server, read);
        return;
    }
    draw_request(channels, call, &to);
    // What was ahead of the request has left the queue, which puts plain messages back in step.
    struct channel_end *client = server->peer;
    while (client != NULL && !read->may_be_swapped && client->past_writes > 0 &&
           client->writes.first->ticks < call->start)
        release_write(channels, client, client->writes.first, KEY_EMPTY);
}

static void take_reply(struct channel_tracker *channels, struct channel_end *server,
                       struct channel_message *write)
{
    struct call *call = write->call;
    if (call->has_stray)
        draw_request(channels, call, &(struct anchor){call->stray_thread, call->stray_ticks});
    if (!call->is_read)
        server->owed_replies -= server->owed_replies > 0;

    struct anchor to = {call->caller, call->reply_ticks};
    const bool is_late = write->ticks > to.ticks;
    const bool has_arrow = !(call->never_blocked && call->is_in_doubt) &&
                           (!is_late || move_before(channels, write, to));
    struct anchor from = write_message(channels, LABEL_WRITE, server->koid, write,
                                       has_arrow && is_late ? KEY_MOVED : KEY_EMPTY);
    if (has_arrow) {
        struct label *label = channels->labels->fixed[LABEL_REPLY];
        emit_marked_instant(&channels->slices->emitter, &to, label, NO_ARGS,
                            call->never_blocked ? KEY_INFERRED : KEY_EMPTY);
        flow_draw_arrow(channels->flows, &from, &to, label);
    }
    call_release(&channels->calls, server, call);
}

static void take_write(struct channel_tracker *channels, const struct channel_step *step)
{
    struct channel_end *end = step->end;
    struct channel_message *write = step->message;
    if (write->call != NULL)
        take_reply(channels, end, write);
    if (write->is_released || write->call != NULL) {
        pool_give(&channels->message_pool, write);
        return;
    }
    write->is_past = true;
    end->past_writes++;
    channels->past_writes++;
    if (end->owed_replies > 0 && !write->may_be_reply) {
        end->owed_replies--;
        write->may_be_reply = true;
    }

    struct channel_message *oldest = end->writes.first;
    if ((end->peer != NULL && end->peer->is_deleted) ||
        (end->past_writes > KEPT_REPLIES && oldest->may_be_reply)) {
        release_write(channels, end, oldest, KEY_EMPTY);
    } else if (channels->past_writes > MAX_UNREAD_MESSAGES &&
               end->past_writes > GUARANTEED_WRITES) {
        if (end->lost_writes == 0)
            diagnostics_add(channels->context->diagnostics, DIAG_MESSAGE_LIMIT, step->offset,
                            "more than %d messages are unread at byte %" PRIu64
                            "; the oldest of a channel get no arrows",
                            MAX_UNREAD_MESSAGES, step->offset);
        end->lost_writes += end->lost_writes < UINT32_MAX;
        release_write(channels, end, oldest, KEY_EMPTY);
        // The next to go has long left the cache.
        PREFETCH(end->writes.first);
        PREFETCH(&end->writes.first->off_since);
    }
}

// The write was taken for a reply and has been read after all, so the reply may be the next.
static void pass_suspicion(struct channel_end *writer, const struct channel_message *write,
                           bool is_undecided)
{
    if (!write->may_be_reply || (writer->suspicion == 0 && !is_undecided))
        return;
    writer->suspicion -= !is_undecided;
    if (write->next != NULL && !write->next->may_be_reply)
        write->next->may_be_reply = true;
    else
        writer->owed_replies++;
}

static void join(struct channel_tracker *channels, struct channel_end *reader,
                 struct channel_message *read, struct pairing pairing)
{
    struct channel_end *writer = reader->peer;
    struct channel_message *write = pairing.write;
    const bool is_doubtful = pairing.outcome == PAIRING_DOUBTFUL;
    const bool is_late = write->ticks > read->ticks;
    pass_suspicion(writer, write, is_doubtful);
    writer->is_settled |= !is_doubtful;
    writer->is_guessing |= pairing.outcome == PAIRING_GUESSED;
    const bool is_inferred = writer->rests_on_guess || writer->is_guessing ||
                             write->may_be_swapped || read->may_be_swapped;
    writer->is_in_doubt = is_late && !write->knows_syscall && (is_doubtful || writer->is_in_doubt);
    writer->is_guessing &= write->next != NULL && write->next->ticks <= read->ticks;

    // Earlier writes were replies, or discarded; unless another thread's is just logged late.
    while (!is_doubtful && writer->writes.first != write && writer->writes.first->is_past)
        release_write(channels, writer, writer->writes.first, KEY_EMPTY);
    const bool has_arrow =
        !is_doubtful && !writer->is_in_doubt &&
        (!is_late || move_before(channels, write, (struct anchor){read->thread, read->ticks}));
    struct anchor from =
        release_write(channels, writer, write, has_arrow && is_late ? KEY_MOVED : KEY_EMPTY);
    struct anchor to = write_message(channels, LABEL_READ, reader->koid, read,
                                     has_arrow && is_inferred ? KEY_INFERRED : KEY_EMPTY);
    if (has_arrow)
        flow_draw_arrow(channels->flows, &from, &to, channels->labels->fixed[LABEL_WRITE]);
    else
        requests_note_stray(reader, read);
}

// `pairing` has a write if the order of the queue has decided already.
static void take_plain_read(struct channel_tracker *channels, struct channel_end *reader,
                            struct channel_message *read, struct pairing pairing,
                            uint64_t longest_lag)
{
    struct channel_end *writer = reader->peer;
    if (writer != NULL && writer->lost_writes > 0) {
        writer->lost_writes--;
    } else {
        if (writer != NULL && pairing.write == NULL)
            pairing = pairing_find_write(writer, read, longest_lag);
        if (pairing.outcome == PAIRING_NO_WRITE) {
            reader->owed_replies += reader->owed_replies < UINT32_MAX / 2;
            reader->suspicion = SUSPECTED_WRITES;
            requests_note_stray(reader, read);
        }
    }
    if (pairing.outcome != PAIRING_NO_WRITE)
        join(channels, reader, read, pairing);
    else
        write_message(channels, LABEL_READ, reader->koid, read, KEY_EMPTY);
}

static void take_read(struct channel_tracker *channels, struct channel_end *reader,
                      struct channel_message *read)
{
    assert(read == reader->reads.first);
    const uint64_t longest_lag = channels->context->kernel->ticks_per_second / 4;
    if (reader->peer == NULL && !reader->is_unpairable && read->call == NULL) {
        refresh_end(channels, map_get(&channels->by_koid, reader->koid - 1));
        refresh_end(channels, map_get(&channels->by_koid, reader->koid + 1));
        pairing_infer_peer(&channels->by_koid, reader, longest_lag);
    }
    refresh_end(channels, reader->peer);
    const struct read_source source = reader->serves_calls
                                          ? requests_find_source(reader, read, longest_lag)
                                          : (struct read_source){0};
    if (source.call != NULL)
        take_request(channels, reader, read, source.call);
    else
        take_plain_read(channels, reader, read, source.pairing, longest_lag);
    message_list_remove(&reader->reads, read);
    pool_give(&channels->message_pool, read);
}

static void take_step(struct channel_tracker *channels)
{
    const struct channel_step *step =
        &channels->window.steps[channels->window.taken++ % WINDOW_STEPS];
    // What entered the window so long ago has left the cache.
    const struct channel_step *soon =
        &channels->window.steps[(channels->window.taken + PREFETCHED_STEPS) % WINDOW_STEPS];
    PREFETCH(soon->message);
    PREFETCH(soon->end);
    PREFETCH(
        &channels->window.steps[(channels->window.taken + 2 * PREFETCHED_STEPS) % WINDOW_STEPS]);
    step->end->steps_in_window--;
    if (step->message == NULL)
        delete_end(channels, step->end);
    else if (step->is_write)
        take_write(channels, step);
    else
        take_read(channels, step->end, step->message);
}

// Taking a step can release ends, so room is made before any is looked up.
static void make_room(struct channel_tracker *channels)
{
    if (channels->window.added >= channels->calls.due_step)
        call_join_returned(&channels->calls, false);
    if (channels->window.added - channels->window.taken == WINDOW_STEPS)
        take_step(channels);
}

static void add_step(struct channel_tracker *channels, struct channel_step step)
{
    assert(channels->window.added - channels->window.taken < WINDOW_STEPS);
    step.end->steps_in_window++;
    channels->window.steps[channels->window.added++ % WINDOW_STEPS] = step;
}

// ---- Records ----

void channel_note_creation(struct channel_tracker *channels, const struct ktrace_event *event)
{
    struct channel_end *first = find_end(channels, event, event->a);
    struct channel_end *second = find_end(channels, event, event->b);
    if (first == NULL || second == NULL || first == second || first->peer != NULL ||
        second->peer != NULL)
        return;
    first->peer = second;
    second->peer = first;
    first->rests_on_guess = second->rests_on_guess = false;
}

static struct channel_message describe_message(struct channel_tracker *channels,
                                               const struct ktrace_event *event)
{
    struct thread *thread = resolver_thread(channels->resolver, event);
    struct track *track =
        thread != NULL ? &thread->track : resolver_fallback_track(channels->resolver, event);
    const uint64_t ticks = slice_place(track, event->ticks);
    slice_reserve(channels->slices, track, ticks);
    const bool knows_syscall = track->depth > 0 && track->stack[0].kind == SLICE_SYSCALL;
    struct channel_message message = {
        .ticks = ticks,
        .earliest = knows_syscall    ? track->stack[0].start
                    : thread != NULL ? thread->last_ipc_ticks
                                     : 0,
        .run_start = track->run_start,
        .off_since = track->off_since,
        .thread = track->id,
        .size = event->b,
        .handles = event->c,
        .knows_syscall = knows_syscall,
        .during_call = channels->slices->open_calls > 0,
    };
    if (thread != NULL) {
        thread->last_ipc_ticks = ticks;
        call_describe_message(thread, &message, event->kind == KTRACE_CHANNEL_WRITE);
    }
    return message;
}

static void append(struct message_list *list, struct channel_message *message)
{
    struct channel_message *last = list->last;
    if (last != NULL && last->thread.tid != message->thread.tid && message->knows_syscall &&
        message->earliest < last->ticks)
        last->may_be_swapped = message->may_be_swapped = true;
    *(last != NULL ? &last->next : &list->first) = message;
    message->previous = last;
    list->last = message;
}

void channel_note_message(struct channel_tracker *channels, const struct ktrace_event *event)
{
    const bool is_write = event->kind == KTRACE_CHANNEL_WRITE;
    const enum fixed_label label = is_write ? LABEL_WRITE : LABEL_READ;
    make_room(channels);
    struct channel_end *end = find_end(channels, event, event->a);
    struct channel_message *message = pool_take(&channels->message_pool);
    *message = describe_message(channels, event);
    if (end == NULL) {
        write_message(channels, label, event->a, message, KEY_EMPTY);
        pool_give(&channels->message_pool, message);
        return;
    }
    message->last_read = end->reads.last;
    message->last_read_step = end->last_read_step;
    if (!is_write) {
        end->last_read_step = channels->window.added;
        end->unanswered_reads += end->unanswered_reads < UINT32_MAX;
    } else if (end->unanswered_reads > 0) {
        end->unanswered_reads--;
        message->may_answer_call = message->during_call || !message->knows_syscall;
    }
    append(is_write ? &end->writes : &end->reads, message);
    add_step(channels, (struct channel_step){end, message, event->offset, is_write});
}

void channel_note_deletion(struct channel_tracker *channels, const struct ktrace_event *event)
{
    if (!koid_set_may_have(&channels->seen, event->a) ||
        map_get(&channels->by_koid, event->a) == NULL)
        return;
    make_room(channels);
    struct channel_end *end = map_get(&channels->by_koid, event->a);
    if (end != NULL)
        add_step(channels, (struct channel_step){end, NULL, event->offset, false});
}

void channel_settle(struct channel_tracker *channels)
{
    call_join_returned(&channels->calls, true);
    while (channels->window.taken < channels->window.added)
        take_step(channels);
}

void channel_finish(struct channel_tracker *channels)
{
    channel_settle(channels);
    for (struct channel_end *end = channels->first; end != NULL; end = end->next)
        release_past_writes(channels, end);
    assert(channels->past_writes == 0);
}
