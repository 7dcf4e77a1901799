#include "import/channels/end_table.h"

#include <assert.h>
#include <inttypes.h>

enum {
    MAX_CHANNEL_ENDS = 131072,
    MAX_UNREAD_MESSAGES = 32768,
    // An end may keep so many unread writes even when others have used up the limit.
    GUARANTEED_WRITES = 4,
    KEPT_REPLIES = 64,
};

void end_table_init(struct end_table *ends, const struct import_context *context,
                    const struct label_table *labels, struct emitter *emitter)
{
    ends->context = context;
    ends->labels = labels;
    ends->emitter = emitter;
    map_init(&ends->by_koid, context->heap);
    pool_init(&ends->end_pool, context->heap, sizeof(struct channel_end));
    pool_init(&ends->message_pool, context->heap, sizeof(struct channel_message));
}

struct anchor end_table_release_write(struct end_table *ends, struct channel_end *end,
                                      struct channel_message *write, enum arg_key mark)
{
    message_list_remove(&end->writes, write);
    const struct anchor anchor = end_table_write_message(ends, LABEL_WRITE, end->koid, write, mark);
    if (write->is_past) {
        end->past_writes--;
        ends->past_writes--;
        pool_give(&ends->message_pool, write);
    } else {
        write->is_released = true; // its step in the window still points to it
    }
    return anchor;
}

static void release_past_writes(struct end_table *ends, struct channel_end *end)
{
    while (end->past_writes > 0)
        end_table_release_write(ends, end, end->writes.first, KEY_EMPTY);
}

void end_table_refresh_slow(struct end_table *ends, struct channel_end *end)
{
    release_past_writes(ends, end);
    end->gaps = ends->context->gaps;
    end->lost_writes = end->owed_replies = 0;
    end->rests_on_guess = true;
    end->is_settled = end->is_guessing = end->is_in_doubt = end->is_unpairable = false;
}

struct channel_end *end_table_add(struct end_table *ends, const struct ktrace_event *event,
                                  uint32_t koid)
{
    if (ends->by_koid.count >= MAX_CHANNEL_ENDS) {
        diagnostics_add(ends->context->diagnostics, DIAG_CHANNEL_LIMIT, event->offset,
                        "more than %d channel ends are open at byte %" PRIu64
                        "; further ones get no arrows",
                        MAX_CHANNEL_ENDS, event->offset);
        return NULL;
    }
    struct channel_end *end = pool_take(&ends->end_pool);
    *end = (struct channel_end){
        .next = ends->first, .koid = koid, .gaps = ends->context->gaps, .rests_on_guess = true};
    if (end->next != NULL)
        end->next->previous = end;
    ends->first = end;
    map_put(&ends->by_koid, koid, end);
    koid_set_add(&ends->seen, koid);
    return end;
}

static void release_end(struct end_table *ends, struct channel_end *end)
{
    assert(end->steps_in_window == 0 && end->reads.first == NULL && end->first_call == NULL);
    release_past_writes(ends, end);
    *(end->previous != NULL ? &end->previous->next : &ends->first) = end->next;
    if (end->next != NULL)
        end->next->previous = end->previous;
    map_remove(&ends->by_koid, end->koid);
    pool_give(&ends->end_pool, end);
}

static bool has_reading_neighbour(const struct end_table *ends, const struct channel_end *end)
{
    const struct channel_end *below = map_get(&ends->by_koid, end->koid - 1);
    const struct channel_end *above = map_get(&ends->by_koid, end->koid + 1);
    return (below != NULL && below->peer == NULL && below->reads.first != NULL) ||
           (above != NULL && above->peer == NULL && above->reads.first != NULL);
}

// A deleted end with no known peer is kept only while a neighbour may yet read its messages.
static void release_if_useless(struct end_table *ends, uint32_t koid)
{
    struct channel_end *end = map_get(&ends->by_koid, koid);
    if (end != NULL && end->is_deleted && end->peer == NULL && end->steps_in_window == 0 &&
        (end->past_writes == 0 || !has_reading_neighbour(ends, end)))
        release_end(ends, end);
}

// Messages outlive their writer's end, but not their reader's.
void end_table_delete(struct end_table *ends, struct channel_end *end)
{
    struct channel_end *peer = end->peer;
    end->is_deleted = true;
    if (peer != NULL)
        release_past_writes(ends, peer);
    if (end->steps_in_window > 0)
        return;
    if (peer != NULL && peer->is_deleted && peer->steps_in_window == 0) {
        release_end(ends, peer);
        release_end(ends, end);
    } else if (peer == NULL) {
        const uint32_t koid = end->koid;
        release_if_useless(ends, koid);
        release_if_useless(ends, koid - 1);
        release_if_useless(ends, koid + 1);
    }
}

void end_table_keep_write(struct end_table *ends, struct channel_end *end,
                          struct channel_message *write, uint64_t offset)
{
    write->is_past = true;
    end->past_writes++;
    ends->past_writes++;
    struct channel_message *oldest = end->writes.first;
    if ((end->peer != NULL && end->peer->is_deleted) ||
        (end->past_writes > KEPT_REPLIES && oldest->may_be_reply)) {
        end_table_release_write(ends, end, oldest, KEY_EMPTY);
    } else if (ends->past_writes > MAX_UNREAD_MESSAGES && end->past_writes > GUARANTEED_WRITES) {
        if (end->lost_writes == 0)
            diagnostics_add(ends->context->diagnostics, DIAG_MESSAGE_LIMIT, offset,
                            "more than %d messages are unread at byte %" PRIu64
                            "; the oldest of a channel get no arrows",
                            MAX_UNREAD_MESSAGES, offset);
        end->lost_writes += end->lost_writes < UINT32_MAX;
        end_table_release_write(ends, end, oldest, KEY_EMPTY);
        // The next to go has long left the cache.
        PREFETCH(end->writes.first);
        PREFETCH(&end->writes.first->off_since);
    }
}

void end_table_finish(struct end_table *ends)
{
    for (struct channel_end *end = ends->first; end != NULL; end = end->next)
        release_past_writes(ends, end);
    assert(ends->past_writes == 0);
}
