#include "import/channels.h"

#include "import/arrows.h"
#include "import/handlers.h"
#include "import/pairing.h"

#include <inttypes.h>

enum {
    WINDOW_STEPS = 4096,
    PREFETCHED_STEPS = 4,
    // An end may keep so many unread writes even when others have used up the limit.
    GUARANTEED_WRITES = 4,
    KEPT_REPLIES = 64,
    SUSPECTED_WRITES = 4,
};

// A write, a read or, with no message, a deletion.
struct step {
    struct channel_end *end;
    struct message *message;
    uint64_t offset;
    bool is_write;
};

struct channels {
    uint64_t steps_added;
    uint64_t steps_taken;
    struct step window[WINDOW_STEPS];
};

void channels_init(struct importer *importer)
{
    importer->channels = heap_alloc(importer->heap, 1, sizeof(struct channels));
    channel_ends_init(importer);
}

// ---- Steps leaving the window ----

// Moves a write that was logged after its read to the last moment before that at which its thread
// is known to have been on a CPU. Returns false if there is none.
static bool move_before(const struct importer *importer, struct message *write,
                        const struct message *read)
{
    uint64_t ticks = subtract_saturating(read->ticks, importer->nanosecond);
    if (ticks < write->run_start)
        ticks =
            write->off_since != 0 && write->off_since <= ticks ? write->off_since : write->earliest;
    if (ticks == 0 || ticks > read->ticks || ticks < importer->segment_start)
        return false;
    write->ticks = ticks;
    return true;
}

static void take_write(struct importer *importer, const struct step *step)
{
    struct channel_ends *ends = importer->channel_ends;
    struct channel_end *end = step->end;
    struct message *write = step->message;
    if (write->is_released) {
        pool_give(&ends->message_pool, write);
        return;
    }
    write->is_past = true;
    end->past_writes++;
    ends->past_writes++;
    if (end->owed_replies > 0 && !write->may_be_reply) {
        end->owed_replies--;
        write->may_be_reply = true;
    }

    struct message *oldest = end->writes.first;
    if ((end->peer != NULL && end->peer->is_deleted) ||
        (end->past_writes > KEPT_REPLIES && oldest->may_be_reply)) {
        release_write(importer, end, oldest, NAME_EMPTY);
    } else if (ends->past_writes > MAX_UNREAD_MESSAGES && end->past_writes > GUARANTEED_WRITES) {
        if (end->lost_writes == 0)
            diagnostics_add(importer->diagnostics, DIAG_MESSAGE_LIMIT, step->offset,
                        "more than %d messages are unread at byte %" PRIu64
                        "; the oldest of a channel get no arrows",
                        MAX_UNREAD_MESSAGES, step->offset);
        end->lost_writes += end->lost_writes < UINT32_MAX;
        release_write(importer, end, oldest, NAME_EMPTY);
        // The next to go has long left the cache.
        PREFETCH(end->writes.first);
        PREFETCH(&end->writes.first->off_since);
    }
}

// The write was taken for a reply and has been read after all, so the reply may be the next.
static void pass_suspicion(struct channel_end *writer, const struct message *write,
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

static void join(struct importer *importer, struct channel_end *reader, struct message *read,
                 struct pairing pairing)
{
    struct channel_end *writer = reader->peer;
    struct message *write = pairing.write;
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
        release_write(importer, writer, writer->writes.first, NAME_EMPTY);
    const bool has_arrow =
        !is_doubtful && !writer->is_in_doubt && (!is_late || move_before(importer, write, read));
    struct anchor from =
        release_write(importer, writer, write, has_arrow && is_late ? NAME_MOVED : NAME_EMPTY);
    struct anchor to = write_message(importer, LABEL_READ, reader->koid, read,
                                     has_arrow && is_inferred ? NAME_INFERRED : NAME_EMPTY);
    if (has_arrow)
        draw_arrow(importer, &from, &to, fixed_label(importer, LABEL_WRITE));
}

static void take_read(struct importer *importer, struct channel_end *reader, struct message *read)
{
    struct channel_ends *ends = importer->channel_ends;
    const uint64_t longest_lag = importer->reader->kernel.ticks_per_second / 4;
    if (reader->peer == NULL && !reader->is_unpairable) {
        refresh_end(importer, map_get(&ends->by_koid, reader->koid - 1));
        refresh_end(importer, map_get(&ends->by_koid, reader->koid + 1));
        infer_peer(&ends->by_koid, reader, longest_lag);
    }
    struct channel_end *writer = reader->peer;
    refresh_end(importer, writer);

    struct pairing pairing = {PAIRING_NO_WRITE, NULL};
    if (writer != NULL && writer->lost_writes > 0) {
        writer->lost_writes--;
    } else {
        if (writer != NULL)
            pairing = pair_read(writer, read, longest_lag);
        if (pairing.outcome == PAIRING_NO_WRITE) {
            reader->owed_replies += reader->owed_replies < UINT32_MAX / 2;
            reader->suspicion = SUSPECTED_WRITES;
        }
    }
    if (pairing.outcome != PAIRING_NO_WRITE)
        join(importer, reader, read, pairing);
    else
        write_message(importer, LABEL_READ, reader->koid, read, NAME_EMPTY);

    reader->reads.first = read->next;
    if (read->next == NULL)
        reader->reads.last = NULL;
    pool_give(&ends->message_pool, read);
}

static void take_step(struct importer *importer)
{
    struct channels *channels = importer->channels;
    const struct step *step = &channels->window[channels->steps_taken++ % WINDOW_STEPS];
    // What entered the window so long ago has left the cache.
    const struct step *soon =
        &channels->window[(channels->steps_taken + PREFETCHED_STEPS) % WINDOW_STEPS];
    PREFETCH(soon->message);
    PREFETCH(soon->end);
    PREFETCH(&channels->window[(channels->steps_taken + 2 * PREFETCHED_STEPS) % WINDOW_STEPS]);
    step->end->steps_in_window--;
    if (step->message == NULL)
        delete_end(importer, step->end);
    else if (step->is_write)
        take_write(importer, step);
    else
        take_read(importer, step->end, step->message);
}

// Taking a step can release ends, so room is made before any is looked up.
static void make_room(struct importer *importer)
{
    if (importer->channels->steps_added - importer->channels->steps_taken == WINDOW_STEPS)
        take_step(importer);
}

static void add_step(struct channels *channels, struct step step)
{
    step.end->steps_in_window++;
    channels->window[channels->steps_added++ % WINDOW_STEPS] = step;
}

// ---- Records ----

void note_channel_create(struct importer *importer, const struct ktrace_event *event)
{
    struct channel_end *first = find_end(importer, event, event->a);
    struct channel_end *second = find_end(importer, event, event->b);
    if (first == NULL || second == NULL || first == second || first->peer != NULL ||
        second->peer != NULL)
        return;
    first->peer = second;
    second->peer = first;
    first->rests_on_guess = second->rests_on_guess = false;
}

static struct message describe_message(struct importer *importer, const struct ktrace_event *event)
{
    struct thread *thread = logging_thread(importer, event);
    struct track *track =
        thread != NULL ? &thread->track : find_track_without_koid(importer, event);
    const uint64_t ticks = place_time(track, event->ticks);
    keep_clear(importer, track, ticks);
    const bool knows_syscall = track->depth > 0 && track->slices[0].kind == SLICE_SYSCALL;
    struct message message = {
        .ticks = ticks,
        .earliest = knows_syscall    ? track->slices[0].start
                    : thread != NULL ? thread->last_ipc_ticks
                                     : 0,
        .run_start = track->run_start,
        .off_since = track->late_until,
        .thread = track->id,
        .size = event->b,
        .handles = event->c,
        .knows_syscall = knows_syscall,
        .during_call = importer->calls_in_progress > 0,
    };
    if (thread != NULL)
        thread->last_ipc_ticks = ticks;
    return message;
}

static void append(struct message_list *list, struct message *message)
{
    struct message *last = list->last;
    if (last != NULL && last->thread.tid != message->thread.tid && message->knows_syscall &&
        message->earliest < last->ticks)
        last->may_be_swapped = message->may_be_swapped = true;
    *(last != NULL ? &last->next : &list->first) = message;
    list->last = message;
}

void on_channel_message(struct importer *importer, const struct ktrace_event *event)
{
    struct channel_ends *ends = importer->channel_ends;
    const bool is_write = event->kind == KTRACE_CHANNEL_WRITE;
    const enum fixed_label label = is_write ? LABEL_WRITE : LABEL_READ;
    make_room(importer);
    struct channel_end *end = find_end(importer, event, event->a);
    struct message *message = pool_take(&ends->message_pool);
    *message = describe_message(importer, event);
    if (end == NULL) {
        write_message(importer, label, event->a, message, NAME_EMPTY);
        pool_give(&ends->message_pool, message);
        return;
    }
    if (!is_write) {
        end->unanswered_reads += end->unanswered_reads < UINT32_MAX;
    } else if (end->unanswered_reads > 0) {
        end->unanswered_reads--;
        message->may_answer_call = message->during_call || !message->knows_syscall;
    }
    append(is_write ? &end->writes : &end->reads, message);
    add_step(importer->channels, (struct step){end, message, event->offset, is_write});
}

void note_object_delete(struct importer *importer, const struct ktrace_event *event)
{
    if (map_get(&importer->channel_ends->by_koid, event->a) == NULL)
        return;
    make_room(importer);
    struct channel_end *end = map_get(&importer->channel_ends->by_koid, event->a);
    if (end != NULL)
        add_step(importer->channels, (struct step){end, NULL, event->offset, false});
}

void settle_channels(struct importer *importer)
{
    while (importer->channels->steps_taken < importer->channels->steps_added)
        take_step(importer);
}

void finish_channels(struct importer *importer)
{
    settle_channels(importer);
    release_all_writes(importer);
}
