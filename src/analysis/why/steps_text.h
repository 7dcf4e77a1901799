// The table STEPS of --why, which has one row for each wait and each stay on a CPU.
#ifndef ANALYSIS_WHY_STEPS_TEXT_H
#define ANALYSIS_WHY_STEPS_TEXT_H

#include "analysis/why/why.h"

enum {
    THREAD_COLUMN = 26
};

// It reads the steps.
void steps_print(struct printer *out, const struct why *why);

// A cell of that width. A name is never cut: it pushes the rest of its row on.
void steps_print_thread(struct printer *out, const struct trace_thread *thread);

// A line of its own, if the link has any.
void steps_print_candidates(struct printer *out, const struct trace *trace, const struct link *link,
                            int indent);

#endif
