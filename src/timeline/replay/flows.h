// Follows flows, which are found by their ids.
#ifndef TIMELINE_REPLAY_FLOWS_H
#define TIMELINE_REPLAY_FLOWS_H

#include "timeline/replay/state.h"

void replay_init_flows(struct replay *replay);
void replay_flow_event(struct replay *replay, const struct item *event);
void replay_finish_flows(struct replay *replay);

#endif
