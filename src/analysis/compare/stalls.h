// When the host of a virtual machine seems to have stopped its CPUs. The guest's clock runs on, so
// whatever was under way looks slow.
#ifndef ANALYSIS_COMPARE_STALLS_H
#define ANALYSIS_COMPARE_STALLS_H

#include "model/trace.h"

// An interrupt's handler takes microseconds, so one that takes this long was stalled.
enum {
    SHORTEST_STALL_NS = 1000000
};

struct stalls {
    bool is_known; // the trace has interrupts or switches, in which stalls show
    bool has_interrupts;
    uint64_t total_ns; // over all CPUs, inside the window
    uint64_t longest_ns;
    uint64_t outside_ns; // of the window
    // The longest stretch that may have been a stall, but is too short to be sure of.
    uint64_t doubtful_ns;
};

// The same items. Playing them fills in `stalls`, whichever groups and threads the filters keep.
struct item_source stalls_watch(struct stalls *stalls, const struct trace *trace,
                                struct item_source source);

#endif
