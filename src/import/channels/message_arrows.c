#include "import/channels/message_arrows.h"

#include "import/channels/pairing.h"
#include "import/channels/requests.h"

enum {
    REPLY_CANDIDATES = 4
};

// Moves a write that was logged after its read to the last moment before that at which its thread
// is known to have been on a CPU. Returns false if there is none, or if that thread itself
// read it.
static bool move_before(const struct message_arrows *arrows, struct channel_message *write,
                        struct anchor read)
{
    uint64_t ticks = subtract_saturating(read.ticks, arrows->context->nanosecond);
    if (ticks < write->run_start)
        ticks =
            write->off_since != 0 && write->off_since <= ticks ? write->off_since : write->earliest;
    if (ticks == 0 || ticks > read.ticks || ticks < arrows->context->segment_start ||
        write->thread.tid == read.thread.tid)
        return false;
    write->ticks = ticks;
    return true;
}

static void draw_request(struct message_arrows *arrows, const struct call *call,
                         struct anchor *read, bool is_inferred)
{
    struct label *label = arrows->labels->fixed[LABEL_CALL];
    struct anchor from = {call->caller, call->start};
    emit_marked_instant(arrows->emitter, NO_SOURCE_RECORD, &from, label, NO_ARGS,
                        call->has_unmatched_read ? KEY_INFERRED : KEY_EMPTY);
    flow_draw_arrow(
        arrows->flows, &from, read,
        (struct arrow_meaning){label, label, arrows->labels->fixed[LABEL_READ], 0, is_inferred});
}

static void take_request(struct message_arrows *arrows, struct channel_end *server,
                         const struct channel_message *read, struct call *call)
{
    const bool is_inferred = !call->is_in_doubt && (call->is_inferred || call->never_blocked);
    struct anchor to = end_table_write_message(arrows->ends, LABEL_READ, server->koid, read,
                                               is_inferred ? KEY_INFERRED : KEY_EMPTY);
    call->is_read = true;
    if (call->is_in_doubt) {
        requests_note_unmatched_read(server, read);
        return;
    }
    draw_request(arrows, call, &to, is_inferred);
    // What was ahead of the request has left the queue, which puts plain messages back in step.
    struct channel_end *client = server->peer;
    while (client != NULL && !read->may_be_swapped && client->past_writes > 0 &&
           client->writes.first->ticks < call->start)
        end_table_release_write(arrows->ends, client, client->writes.first, KEY_EMPTY);
}

static void take_reply(struct message_arrows *arrows, struct channel_end *server,
                       struct channel_message *write)
{
    struct call *call = write->call;
    if (call->has_unmatched_read)
        draw_request(arrows, call, &(struct anchor){call->unmatched_thread, call->unmatched_ticks},
                     false);
    if (!call->is_read)
        server->owed_replies -= server->owed_replies > 0;

    struct anchor to = {call->caller, call->reply_ticks};
    const bool is_late = write->ticks > to.ticks;
    const bool has_arrow =
        !(call->never_blocked && call->is_in_doubt) && (!is_late || move_before(arrows, write, to));
    struct anchor from = end_table_write_message(arrows->ends, LABEL_WRITE, server->koid, write,
                                                 has_arrow && is_late ? KEY_MOVED : KEY_EMPTY);
    if (has_arrow) {
        struct label *label = arrows->labels->fixed[LABEL_REPLY];
        emit_marked_instant(arrows->emitter, NO_SOURCE_RECORD, &to, label, NO_ARGS,
                            call->never_blocked ? KEY_INFERRED : KEY_EMPTY);
        flow_draw_arrow(arrows->flows, &from, &to,
                        (struct arrow_meaning){label, arrows->labels->fixed[LABEL_WRITE], label,
                                               write->size, call->never_blocked});
    }
    call_release(arrows->calls, server, call);
}

void message_arrows_take_write(struct message_arrows *arrows, const struct channel_step *step)
{
    struct channel_end *end = step->end;
    struct channel_message *write = step->message;
    if (write->call != NULL)
        take_reply(arrows, end, write);
    if (write->is_released || write->call != NULL) {
        pool_give(&arrows->ends->message_pool, write);
        return;
    }
    if (end->owed_replies > 0 && !write->may_be_reply) {
        end->owed_replies--;
        write->may_be_reply = true;
    }
    end_table_keep_write(arrows->ends, end, write, step->offset);
}

// The write was taken for a reply and has been read after all, so the reply may be the next.
static void pass_reply_candidate(struct channel_end *writer, const struct channel_message *write,
                                 bool is_undecided)
{
    if (!write->may_be_reply || (writer->reply_candidates_left == 0 && !is_undecided))
        return;
    writer->reply_candidates_left -= !is_undecided;
    if (write->next != NULL && !write->next->may_be_reply)
        write->next->may_be_reply = true;
    else
        writer->owed_replies++;
}

static void join(struct message_arrows *arrows, struct channel_end *reader,
                 struct channel_message *read, struct pairing pairing)
{
    struct channel_end *writer = reader->peer;
    struct channel_message *write = pairing.write;
    assert(writer != NULL && write != NULL);
    const bool is_doubtful = pairing.outcome == PAIRING_DOUBTFUL;
    const bool is_late = write->ticks > read->ticks;
    pass_reply_candidate(writer, write, is_doubtful);
    writer->is_settled |= !is_doubtful;
    writer->is_guessing |= pairing.outcome == PAIRING_GUESSED;
    const bool is_inferred = writer->rests_on_guess || writer->is_guessing ||
                             write->may_be_swapped || read->may_be_swapped;
    writer->is_in_doubt = is_late && !write->knows_syscall && (is_doubtful || writer->is_in_doubt);
    writer->is_guessing &= write->next != NULL && write->next->ticks <= read->ticks;

    // Earlier writes were replies, or discarded; unless another thread's is just logged late.
    while (!is_doubtful && writer->writes.first != write && writer->writes.first->is_past)
        end_table_release_write(arrows->ends, writer, writer->writes.first, KEY_EMPTY);
    const bool has_arrow =
        !is_doubtful && !writer->is_in_doubt &&
        (!is_late || move_before(arrows, write, (struct anchor){read->thread, read->ticks}));
    struct label *const *labels = arrows->labels->fixed;
    const struct arrow_meaning meaning = {labels[LABEL_WRITE], labels[LABEL_WRITE],
                                          labels[LABEL_READ], write->size, is_inferred};
    struct anchor from = end_table_release_write(arrows->ends, writer, write,
                                                 has_arrow && is_late ? KEY_MOVED : KEY_EMPTY);
    struct anchor to = end_table_write_message(arrows->ends, LABEL_READ, reader->koid, read,
                                               has_arrow && is_inferred ? KEY_INFERRED : KEY_EMPTY);
    if (has_arrow)
        flow_draw_arrow(arrows->flows, &from, &to, meaning);
    else
        requests_note_unmatched_read(reader, read);
}

// `pairing` has a write if the order of the queue has decided already.
static void take_plain_read(struct message_arrows *arrows, struct channel_end *reader,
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
            reader->reply_candidates_left = REPLY_CANDIDATES;
            requests_note_unmatched_read(reader, read);
        }
    }
    if (pairing.outcome != PAIRING_NO_WRITE)
        join(arrows, reader, read, pairing);
    else
        end_table_write_message(arrows->ends, LABEL_READ, reader->koid, read, KEY_EMPTY);
}

void message_arrows_take_read(struct message_arrows *arrows, const struct channel_step *step)
{
    struct channel_end *reader = step->end;
    struct channel_message *read = step->message;
    assert(read == reader->reads.first);
    const uint64_t longest_lag = arrows->context->kernel->ticks_per_second / 4;
    if (reader->peer == NULL && !reader->is_unpairable && read->call == NULL) {
        end_table_refresh(arrows->ends, map_get(&arrows->ends->by_koid, reader->koid - 1));
        end_table_refresh(arrows->ends, map_get(&arrows->ends->by_koid, reader->koid + 1));
        pairing_infer_peer(&arrows->ends->by_koid, reader, longest_lag);
    }
    end_table_refresh(arrows->ends, reader->peer);
    const struct read_source source = reader->serves_calls
                                          ? requests_find_source(reader, read, longest_lag)
                                          : (struct read_source){0};
    if (source.call != NULL)
        take_request(arrows, reader, read, source.call);
    else
        take_plain_read(arrows, reader, read, source.pairing, longest_lag);
    message_list_remove(&reader->reads, read);
    pool_give(&arrows->ends->message_pool, read);
}
