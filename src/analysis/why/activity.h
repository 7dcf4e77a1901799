// What a slice's name says about the thread that is inside it.
#ifndef ANALYSIS_WHY_ACTIVITY_H
#define ANALYSIS_WHY_ACTIVITY_H

#include "base/sorter.h"
#include "model/trace.h"

// The category of the steps that --save writes.
#define WHY_CATEGORY "ktrace2fxt:why"

// What a blocked thread waits for. Of two slices around it, the later value says more.
enum wait_reason {
    WAIT_OTHER,
    WAIT_CALL,
    WAIT_FUTEX,
    WAIT_READ_LOCK,
    WAIT_WRITE_LOCK,
    WAIT_MUTEX,
    WAIT_REASONS,
};

struct activity {
    const struct event_label *label;
    enum wait_reason reason;
    bool is_in_kernel; // else a program's own slice
    bool is_wait;      // its purpose is to wait
    bool is_sleep;
    bool is_fault;
    bool is_futex_flow;
    bool wakes_futex;
    bool is_annotation; // added to a trace by this program, and no work of any thread
    bool is_kept;       // by --groups
    bool is_wanted;     // as an operation, by --name too
};

static inline bool reason_is_lock(enum wait_reason reason)
{
    return reason >= WAIT_FUTEX;
}

// A slice hangs once it has been open this many times as long as any like it took.
enum {
    HANG_FACTOR = 10
};

// The slices of a thread that dies end with it, and are no hangs.
static inline bool activity_may_hang(const struct activity *activity, const struct trace *trace,
                                     unsigned marks, uint64_t end_ns)
{
    return (marks & MARK_UNFINISHED) != 0 && !activity->is_wait &&
           end_ns >= trace_kernel_span(trace)->last_ns;
}

enum wait_reason reason_of_marks(unsigned marks);

// One for each of the trace's labels, by index.
struct activity *activity_table(const struct trace *trace);

#endif
