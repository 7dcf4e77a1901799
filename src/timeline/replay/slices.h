// Follows each thread's stack of slices.
#ifndef TIMELINE_REPLAY_SLICES_H
#define TIMELINE_REPLAY_SLICES_H

#include "timeline/replay/state.h"

void replay_start_slice(struct replay *replay, const struct item *start);
void replay_end_slice(struct replay *replay, const struct item *end);

// Called before the thread's presence changes at `ns`.
void replay_slices_before_switch(const struct replay *replay, struct track_state *track,
                                 uint64_t ns);
void replay_finish_slices(struct replay *replay, struct track_state *track);

#endif
