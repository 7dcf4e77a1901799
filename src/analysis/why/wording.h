// The words that --slowest and --why share.
#ifndef ANALYSIS_WHY_WORDING_H
#define ANALYSIS_WHY_WORDING_H

#include "analysis/why/why.h"

#define WORDING_NO_SWITCHES                                                                        \
    "The trace has no context switches, so it shows no causes: record the sched group too.\n"

// A few words, which can be an argument of print(). It holds any one name.
struct phrase {
    char text[TASK_MAX_NAME + 65];
};

// As the JSON has them. A wait with no known reason has no name, and gives NULL.
const char *wording_state(enum path_state state);
const char *wording_reason(enum wait_reason reason);

const char *wording_awaited(enum wait_reason reason);            // "a kernel mutex"
struct phrase wording_name(const struct trace_thread *thread);   // "frame", or "thread 1206"
struct phrase wording_thread(const struct trace_thread *thread); // "1206:frame"
struct phrase wording_doing(const struct link *link);            // "blocked in port_wait"
unsigned wording_percent(uint64_t part, uint64_t whole);

// "cache-flusher was sleeping for 77.3 ms (98%)"
void wording_print_cause(struct printer *out, const struct verdict *verdict);

// "ktrace2fxt --why --thread 1206 --at @1.1429s trace.ktrace", and the end of the line. With a
// `save_name` it has --save too.
void wording_print_command(struct printer *out, const struct why *why,
                           const struct operation *operation, const char *save_name);

// Says that there is no operation to show, and what to try.
void wording_print_nothing(struct printer *out, const struct why *why);

#endif
