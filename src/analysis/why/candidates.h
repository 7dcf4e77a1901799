// The threads that may have ended a wait whose waker the trace does not settle.
#ifndef ANALYSIS_WHY_CANDIDATES_H
#define ANALYSIS_WHY_CANDIDATES_H

#include "model/trace.h"

enum {
    MAX_CANDIDATES = 4
};

struct possible_wakers {
    uint32_t tracks[MAX_CANDIDATES]; // the latest first
    uint8_t count;
};

struct doubtful_wait {
    uint32_t track;
    uint32_t queue; // its number, or 0
    bool is_for_futex;
    uint64_t from_ns;
    uint64_t to_ns;
};

struct recent_wakes;

struct recent_wakes *recent_wakes_new(const struct trace *trace);

// Takes a wake of a queue, or any item of a syscall that wakes a futex.
void recent_wakes_add(struct recent_wakes *wakes, const struct item *item, bool is_of_futex);

struct possible_wakers recent_wakes_find(const struct recent_wakes *wakes,
                                         const struct doubtful_wait *wait);

#endif
