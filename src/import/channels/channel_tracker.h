// Writes channel messages as instants, with an arrow from each write to its own read.
//
// Writes, reads and deletions first wait in a window of their own, so that pairing.h can see what
// follows each. This tracker fills that window; message_arrows.h acts on what leaves it.
#ifndef IMPORT_CHANNELS_CHANNEL_TRACKER_H
#define IMPORT_CHANNELS_CHANNEL_TRACKER_H

#include "import/trackers/flow_tracker.h"
#include "import/trackers/track_resolver.h"

struct channel_tracker *channel_tracker_new(const struct label_table *labels,
                                            struct slice_tracker *slices,
                                            struct flow_tracker *flows,
                                            struct track_resolver *resolver);

struct call_tracker *channel_tracker_calls(struct channel_tracker *channels);

// For CHANNEL_CREATE, for CHANNEL_WRITE and CHANNEL_READ, and for any OBJECT_DELETE.
void channel_note_creation(struct channel_tracker *channels, const struct ktrace_event *event);
void channel_note_message(struct channel_tracker *channels, const struct ktrace_event *event);
void channel_note_deletion(struct channel_tracker *channels, const struct ktrace_event *event);

// The thread starts or ends a wait, so its next write cannot have taken effect earlier.
static inline void channel_note_wait(struct thread *thread, uint64_t ticks)
{
    thread->last_ipc_ticks = max_u64(ticks, thread->track.min_ticks);
}

// Decides all that waits, before a gap is counted: no arrow crosses one.
void channel_settle(struct channel_tracker *channels);

// Writes the messages that were never read.
void channel_finish(struct channel_tracker *channels);

#endif
