#include "import/channels/pairing.h"

enum {
    SEARCHED_WRITES = 512,
    SEARCHED_LATE_WRITES = 8,
    TRIAL_READS = 128,
    TRIAL_WRITES = 16,    // searched for each read of a trial
    PAIRS_PER_MISFIT = 3, // how much disagreement peers may show: calls, and the trace's start
};

// Only the order of its thread's doings allows that this write was logged after its read.
static bool is_weakly_late(const struct channel_message *write, const struct channel_message *read)
{
    return write->ticks > read->ticks && !write->knows_syscall;
}

static bool fits(const struct channel_message *write, const struct channel_message *read,
                 uint64_t longest_lag)
{
    return message_has_shape_of(write, read) && write->earliest <= read->ticks &&
           (!is_weakly_late(write, read) || write->ticks - read->ticks <= longest_lag);
}

struct write_search {
    struct channel_message *write; // NULL if none fits
    size_t skipped;                // writes before it that are not taken for replies
};

static struct write_search find_fit(struct channel_message *writes,
                                    const struct channel_message *read, size_t most,
                                    uint64_t longest_lag)
{
    struct write_search search = {0};
    size_t late = 0;
    for (struct channel_message *write = writes;
         write != NULL && most-- > 0 && late < SEARCHED_LATE_WRITES; write = write->next) {
        if (fits(write, read, longest_lag)) {
            search.write = write;
            break;
        }
        search.skipped += !write->may_be_reply;
        late += write->ticks > read->ticks;
    }
    return search;
}

struct pairing_trial {
    size_t pairs;
    size_t plain_pairs; // whose write cannot be a reply
    size_t unexplained_reads;
    size_t skipped_writes;
    bool empties_queue;
    bool starts_weakly_late;
};

// Gives each read the first write that fits.
static struct pairing_trial play_through(struct channel_message *writes,
                                         const struct channel_message *reads, uint64_t longest_lag)
{
    struct pairing_trial trial = {0};
    for (size_t count = 0; reads != NULL && count < TRIAL_READS; reads = reads->next, count++) {
        if (reads->call != NULL)
            continue;
        const struct write_search search = find_fit(writes, reads, TRIAL_WRITES, longest_lag);
        if (search.write == NULL) {
            trial.unexplained_reads++;
            continue;
        }
        const bool is_weak = is_weakly_late(search.write, reads);
        trial.starts_weakly_late |= count == 0 && is_weak;
        trial.pairs += !is_weak;
        trial.plain_pairs += !is_weak && !search.write->may_answer_call;
        trial.skipped_writes += search.skipped;
        writes = search.write->next;
        trial.empties_queue |= writes == NULL || writes->ticks > reads->ticks;
    }
    trial.empties_queue |= reads == NULL;
    return trial;
}

// The first write that fits is probably a call's reply: it is paired only if nothing else fits.
static struct pairing weigh_reply(struct channel_message *reply, const struct channel_message *read,
                                  uint64_t longest_lag)
{
    struct channel_message *other = find_fit(reply->next, read, SEARCHED_WRITES, longest_lag).write;
    for (size_t count = 0; other != NULL && other->may_be_reply && count < SEARCHED_WRITES; count++)
        other = find_fit(other->next, read, TRIAL_WRITES, longest_lag).write;
    if (other == NULL || is_weakly_late(other, read))
        return (struct pairing){PAIRING_GUESSED, reply};

    const struct pairing_trial if_plain = play_through(reply->next, read->next, longest_lag);
    const struct pairing_trial if_reply = play_through(other, read, longest_lag);
    if (if_reply.unexplained_reads > if_plain.unexplained_reads)
        return (struct pairing){PAIRING_GUESSED, reply};
    return if_reply.empties_queue ? (struct pairing){PAIRING_GUESSED, other}
                                  : (struct pairing){PAIRING_DOUBTFUL, reply};
}

// Whether the read is this write's, or had none.
static struct pairing weigh_against_none(const struct channel_end *writer,
                                         struct channel_message *write,
                                         const struct channel_message *read, uint64_t longest_lag)
{
    const struct pairing_trial if_paired = play_through(write->next, read->next, longest_lag);
    const size_t if_none =
        1 + play_through(writer->writes.first, read->next, longest_lag).unexplained_reads;
    const bool is_weak = is_weakly_late(write, read);
    if (if_paired.unexplained_reads > if_none ||
        (if_paired.unexplained_reads == if_none && is_weak))
        return (struct pairing){PAIRING_NO_WRITE, NULL};
    // Writes that are all late look just like timely ones after one read too many.
    if (if_paired.unexplained_reads == if_none || (is_weak && if_paired.starts_weakly_late))
        return (struct pairing){PAIRING_DOUBTFUL, write};
    return (struct pairing){is_weak ? PAIRING_GUESSED : PAIRING_CERTAIN, write};
}

// Two reads of one shape, one write, and a call that may have come before it or after.
static bool may_be_request(const struct channel_message *write, const struct channel_message *read,
                           uint64_t longest_lag)
{
    return write->during_call && read->next != NULL && read->next->call == NULL &&
           message_has_shape_of(read, read->next) &&
           find_fit(write->next, read->next, TRIAL_WRITES, longest_lag).write == NULL &&
           read->next->during_call;
}

struct pairing pairing_find_write(const struct channel_end *writer,
                                  const struct channel_message *read, uint64_t longest_lag)
{
    const struct write_search search =
        find_fit(writer->writes.first, read, SEARCHED_WRITES, longest_lag);
    struct channel_message *write = search.write;
    if (write == NULL)
        return (struct pairing){PAIRING_NO_WRITE, NULL};
    if (write->may_be_reply)
        return weigh_reply(write, read, longest_lag);
    if (search.skipped > 0 || is_weakly_late(write, read) ||
        (writer->rests_on_guess && !writer->is_settled))
        return weigh_against_none(writer, write, read, longest_lag);
    return (struct pairing){
        may_be_request(write, read, longest_lag) ? PAIRING_DOUBTFUL : PAIRING_CERTAIN, write};
}

struct channel_message *pairing_first_fit(struct channel_message *writes,
                                          const struct channel_message *read, uint64_t longest_lag)
{
    return find_fit(writes, read, TRIAL_WRITES, longest_lag).write;
}

// ---- Peers ----

enum agreement {
    AGREE_NOT,
    AGREE_MOSTLY,
    AGREE_FULLY,
};

static struct channel_end *free_neighbour(const struct map *ends, const struct channel_end *end,
                                          uint32_t step)
{
    struct channel_end *neighbour = map_get(ends, end->koid + step);
    return neighbour != NULL && neighbour->peer == NULL ? neighbour : NULL;
}

static enum agreement agreement_within(const struct channel_end *a, const struct channel_end *b,
                                       uint64_t longest_lag)
{
    const struct pairing_trial there = play_through(a->writes.first, b->reads.first, longest_lag);
    const struct pairing_trial back = play_through(b->writes.first, a->reads.first, longest_lag);
    const size_t pairs = there.pairs + back.pairs;
    const size_t misfits = there.unexplained_reads + there.skipped_writes + back.unexplained_reads +
                           back.skipped_writes;
    // Two servers of calls can seem to answer one another.
    if (there.plain_pairs + back.plain_pairs == 0)
        return AGREE_NOT;
    if (misfits == 0)
        return AGREE_FULLY;
    const bool has_few_misfits = misfits == 1 ? pairs >= 2 : misfits * PAIRS_PER_MISFIT <= pairs;
    return has_few_misfits ? AGREE_MOSTLY : AGREE_NOT;
}

// One read too many makes all later writes seem late, so the ends also get a try without late ones.
static enum agreement agreement_of(const struct channel_end *a, const struct channel_end *b,
                                   uint64_t longest_lag)
{
    if (b == NULL)
        return AGREE_NOT;
    const enum agreement agreement = agreement_within(a, b, longest_lag);
    return agreement != AGREE_NOT ? agreement : agreement_within(a, b, 0);
}

void pairing_infer_peer(const struct map *ends, struct channel_end *reader, uint64_t longest_lag)
{
    const uint32_t steps[] = {1, UINT32_MAX};
    struct channel_end *neighbours[2];
    bool could_be_read = false;
    for (size_t side = 0; side < 2; side++) {
        neighbours[side] = free_neighbour(ends, reader, steps[side]);
        could_be_read |=
            neighbours[side] != NULL && find_fit(neighbours[side]->writes.first,
                                                 reader->reads.first, SEARCHED_WRITES, longest_lag)
                                                .write != NULL;
    }
    // This read takes no neighbour's write, so the question can wait for the next.
    if (!could_be_read)
        return;

    const enum agreement agreements[] = {agreement_of(reader, neighbours[0], longest_lag),
                                         agreement_of(reader, neighbours[1], longest_lag)};
    const size_t side = agreements[1] > agreements[0];
    struct channel_end *best = neighbours[side];
    if (agreements[side] > agreements[1 - side] && !best->is_unpairable && best->lost_writes == 0 &&
        agreement_of(best, free_neighbour(ends, best, steps[side]), longest_lag) <
            agreements[side]) {
        reader->peer = best;
        best->peer = reader;
        return;
    }
    // The read may have taken a write that stays in the lists, so a later try would be out of step.
    reader->is_unpairable = true;
    for (size_t i = 0; i < 2; i++) {
        if (agreements[i] != AGREE_NOT && agreements[i] == agreements[side])
            neighbours[i]->is_unpairable = true;
    }
}
