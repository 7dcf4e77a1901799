// The critical path says who was busy, and that is often a dozen threads in turns. A bottleneck is
// what such steps have in common.
#ifndef ANALYSIS_WHY_BOTTLENECKS_H
#define ANALYSIS_WHY_BOTTLENECKS_H

#include "analysis/thread_groups.h"
#include "analysis/why/moment.h"
#include "analysis/why/operations.h"

// Their order only breaks ties.
enum bottleneck_kind {
    BOTTLENECK_HANG,
    BOTTLENECK_LOCK,
    BOTTLENECK_CPU,
    BOTTLENECK_INTERRUPTS,
    BOTTLENECK_RUNNING,
    BOTTLENECK_PAGE_FAULT,
    BOTTLENECK_SLEEPING,
    BOTTLENECK_BLOCKED,
    BOTTLENECK_UNKNOWN,
    BOTTLENECK_KINDS,
};

struct bottleneck {
    enum bottleneck_kind kind;
    uint32_t index;
    struct lock lock;
    const struct thread_group *group; // for a CPU its holders, or NULL if it was idle
    const struct event_label *label;  // the interrupt, or the operation that hangs
};

// There is one object for each bottleneck.
struct bottlenecks {
    const struct trace *trace;
    const struct thread_group *const *groups; // by track
    struct list all;
    struct map by_key;
};

void bottlenecks_init(struct bottlenecks *bottlenecks, struct trace *trace);

// `last` is the route's last link.
const struct bottleneck *bottleneck_of_route(struct bottlenecks *bottlenecks,
                                             const struct moment *moment, const struct route *route,
                                             const struct link *last);
const struct bottleneck *bottleneck_of_hang(struct bottlenecks *bottlenecks,
                                            const struct operation *operation);

// An order for ties, which does not depend on the order in which they were found.
int bottleneck_compare(const struct bottleneck *a, const struct bottleneck *b);
int thread_group_compare(const struct thread_group *a, const struct thread_group *b);

#endif
