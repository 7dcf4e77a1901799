// Follows what is found by an id: flows, and async spans.
#ifndef TIMELINE_REPLAY_FLOWS_H
#define TIMELINE_REPLAY_FLOWS_H

#include "timeline/replay/state.h"

void replay_init_flows(struct replay *replay);
void replay_flow_event(struct replay *replay, const struct timeline_event *event);
void replay_async_event(struct replay *replay, const struct timeline_event *event);
void replay_finish_flows(struct replay *replay);

#endif
