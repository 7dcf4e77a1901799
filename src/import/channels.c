#include "import/channels.h"

#include "import/arrows.h"
#include "import/handlers.h"
#include "import/pairing.h"

#include <inttypes.h>

enum {
    WINDOW_STEPS = 4096,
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
    struct map ends;
    struct channel_end *first_end;
    struct pool end_pool;
    struct pool message_pool;
    size_t past_writes;
    uint64_t steps_added;
    uint64_t steps_taken;
    struct step window[WINDOW_STEPS];
};

void channels_init(struct importer *importer)
{
    struct channels *channels = heap_alloc(importer->heap, 1, sizeof(struct channels));
    importer->channels = channels;
    map_init(&channels->ends, importer->heap);
    pool_init(&channels->end_pool, importer->heap, sizeof(struct channel_end));
    pool_init(&channels->message_pool, importer->heap, sizeof(struct message));
}

// ---- Writing ----

static struct anchor write_message(struct importer *importer, enum fixed_label label, uint32_t koid,
                                   struct message *message, enum argument_name mark)
{
    const struct fxt_arg args[] = {
        fxt_uint32_arg(NAME_CHANNEL, koid),
        fxt_uint32_arg(NAME_NUM_BYTES, message->size),
        fxt_uint32_arg(NAME_NUM_HANDLES, message->handles),
        fxt_bool_arg((uint16_t)mark, true),
    };
    if (message->is_shown)
        write_on(importer, &message->thread, FXT_INSTANT, message->ticks,
                 fixed_label(importer, label), (struct args){args, mark != NAME_EMPTY ? 4 : 3}, 0);
    return (struct anchor){message->thread, message->is_shown, message->ticks};
}

// Takes a write off its end's list, and writes its instant.
static struct anchor release_write(struct importer *importer, struct channel_end *end,
                                   struct message *write, enum argument_name mark)
{
    struct channels *channels = importer->channels;
    struct message *before = NULL;
    struct message **link = &end->writes.first;
    for (; *link != write; link = &before->next)
        before = *link;
    *link = write->next;
    if (end->writes.last == write)
        end->writes.last = before;

    const struct anchor anchor = write_message(importer, LABEL_WRITE, end->koid, write, mark);
    if (write->is_past) {
        end->past_writes--;
        channels->past_writes--;
        pool_give(&channels->message_pool, write);
    } else {
        write->is_released = true; // its step in the window still points to it
    }
    return anchor;
}

static void release_past_writes(struct importer *importer, struct channel_end *end)
{
    while (end->past_writes > 0)
        release_write(importer, end, end->writes.first, NAME_EMPTY);
}

// Moves a write that was logged after its read to the last moment before that at which its thread
// is known to have been on a CPU. Returns false if there is none.
static bool move_before(const struct importer *importer, struct message *write,
                        const struct message *read)
{
    uint64_t ticks = subtract_saturating(read->ticks, importer->nanosecond);
    if (ticks < write->run_start)
        ticks =
            write->off_since != 0 && write->off_since <= ticks ? write->off_since : write->earliest;
    if (ticks == 0 || ticks > read->ticks || ticks < importer->filter.from ||
        ticks < importer->segment_start)
        return false;
    write->ticks = ticks;
    return true;
}

// ---- Ends ----

// What was known of an end's queue does not hold after a gap.
static void refresh(struct importer *importer, struct channel_end *end)
{
    if (end == NULL || end->gaps == importer->gaps)
        return;
    release_past_writes(importer, end);
    end->gaps = importer->gaps;
    end->lost_writes = end->owed_replies = 0;
    end->rests_on_guess = true;
    end->is_settled = end->is_guessing = end->is_in_doubt = end->is_unpairable = false;
}

// Returns NULL past the limit.
static struct channel_end *find_end(struct importer *importer, const struct ktrace_event *event,
                                    uint32_t koid)
{
    struct channels *channels = importer->channels;
    struct channel_end *end = map_get(&channels->ends, koid);
    if (end != NULL) {
        refresh(importer, end);
        return end;
    }
    if (channels->ends.count >= MAX_CHANNEL_ENDS) {
        add_warning(importer->warnings, WARN_CHANNEL_LIMIT, event->offset,
                    "more than %d channel ends are open at byte %" PRIu64
                    "; further ones get no arrows",
                    MAX_CHANNEL_ENDS, event->offset);
        return NULL;
    }
    end = pool_take(&channels->end_pool);
    *end = (struct channel_end){
        .next = channels->first_end, .koid = koid, .gaps = importer->gaps, .rests_on_guess = true};
    if (end->next != NULL)
        end->next->previous = end;
    channels->first_end = end;
    map_put(&channels->ends, koid, end);
    return end;
}

static void release_end(struct importer *importer, struct channel_end *end)
{
    struct channels *channels = importer->channels;
    release_past_writes(importer, end);
    *(end->previous != NULL ? &end->previous->next : &channels->first_end) = end->next;
    if (end->next != NULL)
        end->next->previous = end->previous;
    map_remove(&channels->ends, end->koid);
    pool_give(&channels->end_pool, end);
}

static bool has_reading_neighbour(const struct channels *channels, const struct channel_end *end)
{
    const struct channel_end *below = map_get(&channels->ends, end->koid - 1);
    const struct channel_end *above = map_get(&channels->ends, end->koid + 1);
    return (below != NULL && below->peer == NULL && below->reads.first != NULL) ||
           (above != NULL && above->peer == NULL && above->reads.first != NULL);
}

// A deleted end with no known peer is kept only while a neighbour may yet read its messages.
static void release_if_useless(struct importer *importer, uint32_t koid)
{
    struct channel_end *end = map_get(&importer->channels->ends, koid);
    if (end != NULL && end->is_deleted && end->peer == NULL && end->steps_in_window == 0 &&
        (end->past_writes == 0 || !has_reading_neighbour(importer->channels, end)))
        release_end(importer, end);
}

// Messages outlive their writer's end, but not their reader's.
static void take_deletion(struct importer *importer, struct channel_end *end)
{
    struct channel_end *peer = end->peer;
    end->is_deleted = true;
    if (peer != NULL)
        release_past_writes(importer, peer);
    if (end->steps_in_window > 0)
        return;
    if (peer != NULL && peer->is_deleted && peer->steps_in_window == 0) {
        release_end(importer, peer);
        release_end(importer, end);
    } else if (peer == NULL) {
        const uint32_t koid = end->koid;
        release_if_useless(importer, koid);
        release_if_useless(importer, koid - 1);
        release_if_useless(importer, koid + 1);
    }
}

// ---- Steps leaving the window ----

static void take_write(struct importer *importer, const struct step *step)
{
    struct channels *channels = importer->channels;
    struct channel_end *end = step->end;
    struct message *write = step->message;
    if (write->is_released) {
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

    struct message *oldest = end->writes.first;
    if ((end->peer != NULL && end->peer->is_deleted) ||
        (end->past_writes > KEPT_REPLIES && oldest->may_be_reply)) {
        release_write(importer, end, oldest, NAME_EMPTY);
    } else if (channels->past_writes > MAX_UNREAD_MESSAGES &&
               end->past_writes > GUARANTEED_WRITES) {
        add_warning(importer->warnings, WARN_MESSAGE_LIMIT, step->offset,
                    "more than %d messages are unread at byte %" PRIu64
                    "; the oldest of a channel get no arrows",
                    MAX_UNREAD_MESSAGES, step->offset);
        end->lost_writes += end->lost_writes < UINT32_MAX;
        release_write(importer, end, oldest, NAME_EMPTY);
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
    const bool has_arrow = !is_doubtful && !writer->is_in_doubt && write->is_shown &&
                           read->is_shown && (!is_late || move_before(importer, write, read));
    struct anchor from =
        release_write(importer, writer, write, has_arrow && is_late ? NAME_MOVED : NAME_EMPTY);
    struct anchor to = write_message(importer, LABEL_READ, reader->koid, read,
                                     has_arrow && is_inferred ? NAME_INFERRED : NAME_EMPTY);
    if (has_arrow)
        draw_arrow(importer, &from, &to, fixed_label(importer, LABEL_WRITE));
}

static void take_read(struct importer *importer, struct channel_end *reader, struct message *read)
{
    struct channels *channels = importer->channels;
    const uint64_t longest_lag = importer->reader->kernel.ticks_per_second / 4;
    if (reader->peer == NULL && !reader->is_unpairable) {
        refresh(importer, map_get(&channels->ends, reader->koid - 1));
        refresh(importer, map_get(&channels->ends, reader->koid + 1));
        infer_peer(&channels->ends, reader, longest_lag);
    }
    struct channel_end *writer = reader->peer;
    refresh(importer, writer);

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
    pool_give(&channels->message_pool, read);
}

static void take_step(struct importer *importer)
{
    struct channels *channels = importer->channels;
    const struct step *step = &channels->window[channels->steps_taken++ % WINDOW_STEPS];
    step->end->steps_in_window--;
    if (step->message == NULL)
        take_deletion(importer, step->end);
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

static struct message describe_message(struct importer *importer, const struct ktrace_event *event,
                                       enum fixed_label label)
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
        .is_shown = !importer->filter.is_active ||
                    admit_event(importer, track, ticks, fixed_label(importer, label)),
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
    struct channels *channels = importer->channels;
    const bool is_write = event->kind == KTRACE_CHANNEL_WRITE;
    const enum fixed_label label = is_write ? LABEL_WRITE : LABEL_READ;
    make_room(importer);
    struct channel_end *end = find_end(importer, event, event->a);
    struct message *message = pool_take(&channels->message_pool);
    *message = describe_message(importer, event, label);
    if (end == NULL) {
        write_message(importer, label, event->a, message, NAME_EMPTY);
        pool_give(&channels->message_pool, message);
        return;
    }
    if (!is_write) {
        end->unanswered_reads += end->unanswered_reads < UINT32_MAX;
    } else if (end->unanswered_reads > 0) {
        end->unanswered_reads--;
        message->may_answer_call = message->during_call || !message->knows_syscall;
    }
    append(is_write ? &end->writes : &end->reads, message);
    add_step(channels, (struct step){end, message, event->offset, is_write});
}

void note_object_delete(struct importer *importer, const struct ktrace_event *event)
{
    if (map_get(&importer->channels->ends, event->a) == NULL)
        return;
    make_room(importer);
    struct channel_end *end = map_get(&importer->channels->ends, event->a);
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
    for (struct channel_end *end = importer->channels->first_end; end != NULL; end = end->next)
        release_past_writes(importer, end);
}
