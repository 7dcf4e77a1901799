// --diagnose: the bottlenecks of all the slow operations and waits for a CPU, summed.
#ifndef ANALYSIS_DIAGNOSE_DIAGNOSIS_H
#define ANALYSIS_DIAGNOSE_DIAGNOSIS_H

#include "analysis/why/why.h"

// The operations of one name in one group of threads.
struct victim {
    const struct thread_group *group;
    const struct event_label *label;
    uint64_t count;
    uint64_t duration_ns; // in this bottleneck
};

struct culprit {
    const struct thread_group *group;
    enum path_state state;
    uint64_t duration_ns;
};

struct finding {
    const struct bottleneck *bottleneck;
    uint64_t duration_ns;
    uint64_t operations;
    uint64_t inferred_ns;
    uint64_t inverted_ns;
    uint64_t unfollowed_ns; // of a lock: while no holder is known
    struct list victims;    // these two have the largest first, if the finding is shown
    struct list culprits;
    uint64_t worst_ns;    // the most that one operation lost to it
    struct verdict worst; // of that operation; only `operation` is set unless it is shown
};

// Set what struct why asks for, and leave the rest zero.
struct diagnosis {
    struct why why;
    struct list findings; // the largest first
    size_t shown;
    uint64_t total_ns;
    unsigned losses; // enum loss
};

// Plays the source. It shows `usual` findings, or all for 0, unless --top is given.
void diagnose(struct diagnosis *diagnosis, const struct diagnostics *diagnostics, uint64_t usual);

enum {
    DIAGNOSIS_TEXT_FINDINGS = 4
};

void diagnosis_print_json(struct printer *out, const struct diagnosis *diagnosis);
void diagnosis_print_text(struct printer *out, const struct diagnosis *diagnosis);

#endif
