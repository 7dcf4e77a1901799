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

// The largest first.
int diagnosis_order_culprits(const struct culprit *a, const struct culprit *b);

// A culprit's part in the operations of one name.
struct culprit_part {
    const struct event_label *label;
    struct culprit culprit;
};

// An operation that some finding has as its worst.
struct worst_case {
    struct list findings;
    struct path path; // this and the next: only for a page
    struct sketch sketch;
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
    const struct worst_case *worst_case; // if it is shown
    struct list parts;                   // struct culprit_part, only for a page
};

// Set what struct why asks for, and leave the rest zero.
struct diagnosis {
    struct why why;
    struct list findings; // the largest first
    size_t shown;
    uint64_t total_ns;
};

// Plays the source. It shows `usual` findings, or all for 0, unless --top is given.
void diagnose(struct diagnosis *diagnosis, uint64_t usual);

enum {
    DIAGNOSIS_USUAL_FINDINGS = 4,   // of the text and the page
    DIAGNOSIS_RANKED_FINDINGS = 32, // at least, for a flame graph
};

void diagnosis_print_json(struct printer *out, const struct diagnosis *diagnosis);
void diagnosis_print_text(struct printer *out, const struct diagnosis *diagnosis);
void diagnosis_print_page(struct printer *out, const struct diagnosis *diagnosis);

#endif
