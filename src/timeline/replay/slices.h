// Follows each thread's stack of slices.
#ifndef TIMELINE_REPLAY_SLICES_H
#define TIMELINE_REPLAY_SLICES_H

#include "timeline/replay/state.h"

void replay_start_slice(struct replay *replay, const struct timeline_event *start);
void replay_end_slice(struct replay *replay, const struct timeline_event *end);

// Called before the thread's presence changes at `ns`, while its CPU clock still holds.
void replay_slices_before_switch(struct replay *replay, struct track_state *track, uint64_t ns);
void replay_finish_slices(struct replay *replay, struct track_state *track);

// Gives the slice to the observer, once. `track` is NULL for an async span.
void replay_hand_over(struct replay *replay, const struct track_state *track,
                      struct stacked_slice *slice);
void replay_hand_over_lone_end(const struct replay *replay, const struct timeline_event *end);

#endif
