// What a picture needs of an operation's steps, kept in scratch space until it is drawn.
#ifndef ANALYSIS_WHY_SKETCH_H
#define ANALYSIS_WHY_SKETCH_H

#include "analysis/why/path.h"

struct stroke {
    _Alignas(8) uint64_t start_ns;
    uint64_t duration_ns;
    const struct trace_thread *thread;
    const struct trace_thread *lock_waiter;
    struct path_wake wake; // at its start
    enum path_state state;
    bool is_inferred;
};

// Starts as all zeros.
struct sketch {
    struct sorter *strokes; // in time order; rewind it before each reading
    uint64_t count;
};

// Takes what a path's observer is given.
static inline void sketch_add(struct sketch *sketch, struct scratch *scratch,
                              const struct path_step *step, struct path_wake wake)
{
    const size_t budget = 256 << 10;
    if (sketch->count++ == 0)
        sketch->strokes = sorter_new(scratch, sizeof(struct stroke), budget);
    *(struct stroke *)sorter_add(sketch->strokes, sizeof(struct stroke)) = (struct stroke){
        .start_ns = step->start_ns,
        .duration_ns = step->duration_ns,
        .thread = step->link.thread,
        .lock_waiter = step->lock_waiter,
        .wake = wake,
        .state = step->link.state,
        .is_inferred = step->link.is_inferred,
    };
}

#endif
