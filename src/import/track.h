// A row of the timeline: a thread, a CPU, or a stand-in. slices.h writes to it.
#ifndef IMPORT_TRACK_H
#define IMPORT_TRACK_H

#include "import/labels.h"

enum slice_kind {
    SLICE_SYSCALL,
    SLICE_INTERRUPT,
    SLICE_EXCEPTION,
    SLICE_FAULT,
    SLICE_WAIT,
    SLICE_MUTEX_WAIT,
    SLICE_NAMED,
    // These have written nothing yet: what they are shows only at their end.
    SLICE_GUEST,
    SLICE_FAULT_ENTRY, // IRQ 14, before its PAGE_FAULT
    SLICE_FAULT_SHELL, // IRQ 14, after it: the fault's slice stands for both
};

struct history;

struct open_slice {
    struct label *label;
    uint64_t start;
    enum slice_kind kind;
};

enum {
    FIRST_SLICES = 4,
    MAX_DEPTH = 200
};

struct track {
    struct fxt_thread id;
    uint32_t depth;
    uint32_t plain_depth; // slices below it need no special care; 0 if all events do
    uint32_t capacity;
    struct open_slice *slices;
    uint64_t floor; // no event may go before this

    uint64_t clear_until; // the end of the last stretch that keep_clear() reserved

    // The thread's previous run, where one event that was logged late may still go.
    uint64_t late_from;
    uint64_t late_until;
    uint64_t run_start;

    // While the track is fresh, slices that began before the trace may still end on it.
    uint64_t fresh_since;
    uint8_t fresh_events; // how many more events it stays so; 0 if it is not
    uint8_t fresh_levels; // how many more such slices can nest

    struct history *history; // only once the track has had a slice that the kernel timed itself

    bool has_shown_fault;     // that lay in no IRQ 14, whose exit may still come
    bool takes_only_instants; // it stands in for several threads
    uint32_t too_deep;        // begins that were dropped, and whose ends will be
    struct open_slice first_slices[FIRST_SLICES];
};

// An instant that an arrow can start from, long after it was written.
struct anchor {
    struct fxt_thread thread;
    uint64_t ticks;
};

struct args {
    const struct fxt_arg *list;
    size_t count;
};

#define ARGS(array) ((struct args){array, sizeof(array) / sizeof((array)[0])})
#define NO_ARGS ((struct args){NULL, 0})

#endif
