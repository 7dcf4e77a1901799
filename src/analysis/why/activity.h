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

enum wait_reason reason_of_marks(unsigned marks);

// One for each of the trace's labels, by index.
struct activity *activity_table(const struct trace *trace);

#endif
