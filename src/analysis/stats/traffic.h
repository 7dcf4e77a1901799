// What passes between threads: messages, calls and wakeups, summed from the arrows.
#ifndef ANALYSIS_STATS_TRAFFIC_H
#define ANALYSIS_STATS_TRAFFIC_H

#include "analysis/ledger.h"
#include "analysis/stats/stats.h"

struct traffic;

struct traffic *traffic_new(struct stats *stats, struct trace *trace, struct thread_stats *threads);

// These take what is not chosen too.
void traffic_add_slice(struct traffic *traffic, const struct ledger_slice *slice);
void traffic_add_run(struct traffic *traffic, const struct ledger_run *run);
void traffic_add_arrow(struct traffic *traffic, const struct arrow_end *from,
                       const struct arrow_end *to);

void traffic_finish(struct traffic *traffic);

#endif
