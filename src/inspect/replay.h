// Plays a finished timeline through by Perfetto's rules. It pairs moments into slices, runs and
// arrows, hands those that the filters keep to an observer, cut to the window, and reports to the
// timeline's findings whatever does not pair up.
#ifndef INSPECT_REPLAY_H
#define INSPECT_REPLAY_H

#include "inspect/timeline.h"

// An instant is a slice of no length.
struct slice {
    uint32_t track;
    const struct label *label;
    uint64_t length_ns;
    uint64_t on_cpu_ns;
    uint32_t detail;
    unsigned marks; // enum mark
};

// A stay of a thread on a CPU.
struct run {
    uint32_t track;
    uint16_t cpu;
    uint64_t length_ns;
    bool ended_runnable;
    bool was_woken;      // by a wakeup record,
    uint64_t latency_ns; // this long before it started
};

struct arrow_end {
    uint32_t track;
    const struct label *label;
    uint64_t ns;
    uint32_t detail;
    unsigned marks; // enum mark
};

struct observer {
    void *context;
    void (*on_slice)(void *context, const struct slice *slice);
    void (*on_run)(void *context, const struct run *run);
    void (*on_arrow)(void *context, const struct arrow_end *from, const struct arrow_end *to);
};

// `observer` may be NULL. What is still open at the last event is ended there.
void replay_timeline(struct timeline *timeline, const struct observer *observer);

#endif
