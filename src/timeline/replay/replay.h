// Plays a finished timeline through by Perfetto's rules. It pairs events into slices, runs and
// arrows for an observer, and reports to the timeline's diagnostics whatever does not pair up.
#ifndef TIMELINE_REPLAY_REPLAY_H
#define TIMELINE_REPLAY_REPLAY_H

#include "timeline/replay/observer.h"

// Can be done once. `observer` may be NULL. What is still open at the last event is ended there.
void replay_timeline(struct timeline *timeline, const struct replay_observer *observer);

#endif
