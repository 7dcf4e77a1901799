// Plays a finished timeline through by Perfetto's rules. It pairs events into items and arrows for
// a sink, and reports to the timeline's diagnostics whatever does not pair up.
#ifndef TIMELINE_REPLAY_REPLAY_H
#define TIMELINE_REPLAY_REPLAY_H

#include "timeline/timeline.h"

// What is still open at the last event is ended there.
void replay_timeline(struct timeline *timeline, const struct item_sink *sink, bool with_forms);

// For a question.
struct item_source replay_source(struct timeline *timeline);

#endif
