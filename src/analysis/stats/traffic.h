// What passes between threads: messages, calls and wakeups, summed from a replay's arrows.
#ifndef ANALYSIS_STATS_TRAFFIC_H
#define ANALYSIS_STATS_TRAFFIC_H

#include "analysis/stats/stats.h"
#include "timeline/replay/observer.h"

struct traffic;

struct traffic *traffic_new(struct stats *stats, struct timeline *timeline,
                            struct thread_stats *threads);

// These take what is not chosen too.
void traffic_add_slice(struct traffic *traffic, const struct replay_slice *slice);
void traffic_add_run(struct traffic *traffic, const struct replay_run *run);
void traffic_add_arrow(struct traffic *traffic, const struct arrow_end *from,
                       const struct arrow_end *to);

void traffic_finish(struct traffic *traffic);

#endif
