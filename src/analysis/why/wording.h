// The words that --slowest, --why and --diagnose share.
#ifndef ANALYSIS_WHY_WORDING_H
#define ANALYSIS_WHY_WORDING_H

#include "analysis/why/why.h"

#define WORDING_NO_SWITCHES                                                                        \
    "The trace has no context switches, so it shows no causes: record the sched group too.\n"

// A few words, which can be an argument of print(). It holds any three names.
struct phrase {
    char text[3 * TASK_MAX_NAME + 65];
};

// As the JSON has them. A wait with no known reason has no name, and gives NULL.
const char *wording_state(enum path_state state);
const char *wording_reason(enum wait_reason reason);

const char *wording_kind(enum bottleneck_kind kind);

const char *wording_verb(enum path_state state);      // "waiting for a CPU"
const char *wording_awaited(enum wait_reason reason); // "a kernel mutex"
// "frame", "thread 1206", or "1206:frame" if another thread has that name too.
struct phrase wording_name(const struct trace_thread *thread);
struct phrase wording_thread(const struct trace_thread *thread); // "1206:frame"
struct phrase wording_group(const struct thread_group *group);   // "dpc-* (kernel)"
struct phrase wording_lock(const struct lock *lock); // "the kernel mutex 0xffffffff0030d9b8"
struct phrase wording_bottleneck(const struct bottleneck *bottleneck); // follows "lost 2 ms to"
struct phrase wording_operation(const struct operation *operation);    // "vmo_read"
struct phrase wording_doing(const struct trace *trace,
                            const struct link *link); // "blocked in port_wait"

// Whether there are enough like it to speak of a typical time.
bool wording_has_typical(const struct operation *operation);

// Prints a line if the answer is in doubt for want of a group of events.
void wording_print_missing_groups(struct printer *out, const struct why *why);

// Whether the largest cause does not say what the largest bottleneck is.
bool wording_headline_names_bottleneck(const struct verdict *verdict);
unsigned wording_percent(uint64_t part, uint64_t whole);

// "cache-flusher was sleeping for 77.3 ms (98%)"
void wording_print_cause(struct printer *out, const struct why *why, const struct verdict *verdict);

// "ktrace2fxt --why --thread 1206 --at @1.1429s trace.ktrace". With a `save_name` it has --save
// too.
void wording_print_command(struct printer *out, const struct why *why,
                           const struct operation *operation, const char *save_name);

// Says that there is no operation to show, and what to try.
void wording_print_nothing(struct printer *out, const struct why *why);

#endif
