// An operation's steps, as few as a picture can show. Where there are more, neighbours that are too
// short to see merge, and look like the kind that has most of their time.
#ifndef ANALYSIS_WHY_SKETCH_H
#define ANALYSIS_WHY_SKETCH_H

#include "analysis/why/path.h"

struct stroke {
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t lead_ns; // of the kind that the next four describe, as in a majority vote
    const struct trace_thread *thread;
    const struct trace_thread *lock_waiter;
    enum path_state state;
    bool is_inferred;
    struct path_wake wake; // at its start
};

// Starts as all zeros.
struct sketch {
    struct stroke *strokes; // the latest first
    size_t count, capacity;
    uint64_t grain_ns;       // no stroke of several steps is longer
    uint64_t mixed_grain_ns; // nor one of several threads
};

// Takes what a path's observer is given.
void sketch_add(struct sketch *sketch, struct heap *heap, const struct operation *operation,
                const struct path_step *step, struct path_wake wake);

#endif
