// Keeps the ends of channels and their unread writes, within limits. An end is released when it and
// its peer are deleted. Every message's instant is written here, as the message is let go.
#ifndef IMPORT_CHANNELS_END_TABLE_H
#define IMPORT_CHANNELS_END_TABLE_H

#include "base/pool.h"
#include "import/channels/channel_end.h"
#include "import/common/emitter.h"
#include "import/common/koid_set.h"

// Others may read the first two, and use the pool of messages.
struct end_table {
    struct map by_koid;
    struct koid_set seen;
    struct pool message_pool;
    const struct import_context *context;
    const struct label_table *labels;
    struct emitter *emitter;
    struct channel_end *first;
    struct pool end_pool;
    size_t past_writes;
};

// `ends` starts as all zeros.
void end_table_init(struct end_table *ends, const struct import_context *context,
                    const struct label_table *labels, struct emitter *emitter);

struct channel_end *end_table_add(struct end_table *ends, const struct ktrace_event *event,
                                  uint32_t koid);
void end_table_refresh_slow(struct end_table *ends, struct channel_end *end);

// Forgets what was known of the end's queue before the last gap. Accepts NULL.
static inline void end_table_refresh(struct end_table *ends, struct channel_end *end)
{
    if (end != NULL && end->gaps != ends->context->gaps)
        end_table_refresh_slow(ends, end);
}

// Finds the end, or adds it. Returns NULL past the limit.
static inline struct channel_end *end_table_find(struct end_table *ends,
                                                 const struct ktrace_event *event, uint32_t koid)
{
    struct channel_end *end = map_get(&ends->by_koid, koid);
    end_table_refresh(ends, end);
    return end != NULL ? end : end_table_add(ends, event, koid);
}

// When the deletion leaves the window. It can release this end and its neighbours.
void end_table_delete(struct end_table *ends, struct channel_end *end);

// `label` is LABEL_WRITE or LABEL_READ.
static ALWAYS_INLINE struct anchor end_table_write_message(struct end_table *ends,
                                                           enum fixed_label label, uint32_t koid,
                                                           const struct channel_message *message,
                                                           enum arg_key mark)
{
    const struct fxt_arg args[] = {
        fxt_uint32_arg(KEY_CHANNEL, koid),
        fxt_uint32_arg(KEY_NUM_BYTES, message->size),
        fxt_uint32_arg(KEY_NUM_HANDLES, message->handles),
    };
    struct anchor anchor = {message->thread, message->ticks};
    emit_marked_instant(ends->emitter,
                        label == LABEL_WRITE ? KTRACE_CHANNEL_WRITE : KTRACE_CHANNEL_READ, &anchor,
                        ends->labels->fixed[label], ARGS(args), mark);
    return anchor;
}

// For a write that leaves the window unread. `offset` is its record's.
void end_table_keep_write(struct end_table *ends, struct channel_end *end,
                          struct channel_message *write, uint64_t offset);

// Takes a write off its end's list, and writes its instant.
struct anchor end_table_release_write(struct end_table *ends, struct channel_end *end,
                                      struct channel_message *write, enum arg_key mark);

// Writes the messages that were never read.
void end_table_finish(struct end_table *ends);

#endif
