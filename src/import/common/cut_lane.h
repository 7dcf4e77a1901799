// The fast path of a streamed cut. An event that is plainly kept is written as in a conversion, and
// one that is plainly left out is only counted. The rest become items, for the filter to decide.
#ifndef IMPORT_COMMON_CUT_LANE_H
#define IMPORT_COMMON_CUT_LANE_H

#include "import/common/producer.h"

struct cut_lane;

struct cut_lane *cut_lane_new(struct producer *producer, struct trace *trace,
                              struct fxt_writer *writer, struct cut_counts *counts);

// Once the window is placed. Returns the ticks within which an event whose label `is_passed` can be
// written unasked.
struct tick_window cut_lane_start(struct cut_lane *lane);

// Before the producer's finish.
void cut_lane_finish(struct cut_lane *lane);

void cut_lane_event(struct cut_lane *lane, const struct fxt_event *event, struct label *label,
                    struct sources sources);

// These return whether the caller is to write it.
bool cut_lane_arrow(struct cut_lane *lane, struct anchor *from, struct anchor *to,
                    const struct arrow_meaning *meaning, uint64_t id);
bool cut_lane_scheduling(struct cut_lane *lane, enum item_type type,
                         const struct fxt_switch *change, enum ktrace_kind source);

// An event's first and last tick. The `extra` of an end is the start of its slice.
static ALWAYS_INLINE struct tick_window cut_lane_span(enum fxt_event_type type, uint64_t ticks,
                                                      uint64_t extra)
{
    return (struct tick_window){type == FXT_END ? extra : ticks,
                                type == FXT_COMPLETE ? extra : ticks};
}

static ALWAYS_INLINE bool cut_lane_holds(struct tick_window outer, struct tick_window inner)
{
    return inner.from >= outer.from && inner.to < outer.to;
}

#endif
