// Threads that do one job: those whose names, and whose processes' names, are the same or differ
// only in a last number.
#ifndef ANALYSIS_THREAD_GROUPS_H
#define ANALYSIS_THREAD_GROUPS_H

#include "model/trace.h"

// Where numbers differ, a name has `*` in their place, so that --process and --thread take it.
struct thread_group {
    const struct interned *process;
    const struct interned *thread;
    uint32_t index;
};

// By track. It also tells each thread whether it has a namesake.
const struct thread_group *const *thread_groups_find(struct trace *trace);

#endif
