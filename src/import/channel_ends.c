#include "import/channel_ends.h"

#include "import/slices.h"

#include <inttypes.h>

void channel_ends_init(struct importer *importer)
{
    struct channel_ends *ends = heap_alloc(importer->heap, 1, sizeof(struct channel_ends));
    importer->channel_ends = ends;
    map_init(&ends->by_koid, importer->heap);
    pool_init(&ends->end_pool, importer->heap, sizeof(struct channel_end));
    pool_init(&ends->message_pool, importer->heap, sizeof(struct message));
}

struct anchor write_message(struct importer *importer, enum fixed_label label, uint32_t koid,
                            struct message *message, enum argument_name mark)
{
    const struct fxt_arg args[] = {
        fxt_uint32_arg(NAME_CHANNEL, koid),
        fxt_uint32_arg(NAME_NUM_BYTES, message->size),
        fxt_uint32_arg(NAME_NUM_HANDLES, message->handles),
        fxt_bool_arg((uint16_t)mark, true),
    };
    note_source(importer, label == LABEL_WRITE ? KTRACE_CHANNEL_WRITE : KTRACE_CHANNEL_READ);
    write_on(importer, &message->thread, FXT_INSTANT, message->ticks, fixed_label(importer, label),
             (struct args){args, mark != NAME_EMPTY ? 4 : 3}, 0);
    return (struct anchor){message->thread, message->ticks};
}

struct anchor release_write(struct importer *importer, struct channel_end *end,
                            struct message *write, enum argument_name mark)
{
    struct channel_ends *ends = importer->channel_ends;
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
        ends->past_writes--;
        pool_give(&ends->message_pool, write);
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

void refresh_end(struct importer *importer, struct channel_end *end)
{
    if (end == NULL || end->gaps == importer->gaps)
        return;
    release_past_writes(importer, end);
    end->gaps = importer->gaps;
    end->lost_writes = end->owed_replies = 0;
    end->rests_on_guess = true;
    end->is_settled = end->is_guessing = end->is_in_doubt = end->is_unpairable = false;
}

struct channel_end *find_end(struct importer *importer, const struct ktrace_event *event,
                             uint32_t koid)
{
    struct channel_ends *ends = importer->channel_ends;
    struct channel_end *end = map_get(&ends->by_koid, koid);
    if (end != NULL) {
        refresh_end(importer, end);
        return end;
    }
    if (ends->by_koid.count >= MAX_CHANNEL_ENDS) {
        diagnostics_add(importer->diagnostics, DIAG_CHANNEL_LIMIT, event->offset,
                    "more than %d channel ends are open at byte %" PRIu64
                    "; further ones get no arrows",
                    MAX_CHANNEL_ENDS, event->offset);
        return NULL;
    }
    end = pool_take(&ends->end_pool);
    *end = (struct channel_end){
        .next = ends->first, .koid = koid, .gaps = importer->gaps, .rests_on_guess = true};
    if (end->next != NULL)
        end->next->previous = end;
    ends->first = end;
    map_put(&ends->by_koid, koid, end);
    note_kept(importer, koid);
    return end;
}

static void release_end(struct importer *importer, struct channel_end *end)
{
    struct channel_ends *ends = importer->channel_ends;
    release_past_writes(importer, end);
    *(end->previous != NULL ? &end->previous->next : &ends->first) = end->next;
    if (end->next != NULL)
        end->next->previous = end->previous;
    map_remove(&ends->by_koid, end->koid);
    pool_give(&ends->end_pool, end);
}

static bool has_reading_neighbour(const struct channel_ends *ends, const struct channel_end *end)
{
    const struct channel_end *below = map_get(&ends->by_koid, end->koid - 1);
    const struct channel_end *above = map_get(&ends->by_koid, end->koid + 1);
    return (below != NULL && below->peer == NULL && below->reads.first != NULL) ||
           (above != NULL && above->peer == NULL && above->reads.first != NULL);
}

// A deleted end with no known peer is kept only while a neighbour may yet read its messages.
static void release_if_useless(struct importer *importer, uint32_t koid)
{
    struct channel_end *end = map_get(&importer->channel_ends->by_koid, koid);
    if (end != NULL && end->is_deleted && end->peer == NULL && end->steps_in_window == 0 &&
        (end->past_writes == 0 || !has_reading_neighbour(importer->channel_ends, end)))
        release_end(importer, end);
}

void delete_end(struct importer *importer, struct channel_end *end)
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

void release_all_writes(struct importer *importer)
{
    for (struct channel_end *end = importer->channel_ends->first; end != NULL; end = end->next)
        release_past_writes(importer, end);
}
