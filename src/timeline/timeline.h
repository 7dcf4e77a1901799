// Collects an FXT file's events, which may come in any order, and puts them in time order for
// replay.h. On the way it reports what shows in single records, or in the order of the file.
#ifndef TIMELINE_TIMELINE_H
#define TIMELINE_TIMELINE_H

#include "fxt/packer.h"
#include "timeline/events.h"

// What the file says of a thread. A track's number is its thread's index in the task table.
struct timeline_track {
    struct trace_thread *thread;
    uint64_t first_offset; // of the first record that made it active
    uint64_t scheduled_ns; // of its latest scheduling record, in file order
    uint64_t first_pid;    // that `has_process` refers to, or 0
    bool is_active;        // it has a slice or a scheduling record
    bool has_process;      // an event or its object record has said which
    bool has_slices;
    bool is_split;
};

// As its latest switch in the file left it.
struct timeline_cpu {
    uint64_t switched_ns;
    bool is_busy;
};

// It must not move once it is in use.
struct timeline {
    struct trace *trace;
    struct diagnostics *diagnostics;
    struct events events;
    struct fxt_strings strings;
    struct fxt_writer writer; // that the forms are packed for
    struct fxt_packer *packer;
    struct timeline_track *tracks; // as many as the task table has threads
    size_t track_count;
    size_t track_capacity;
    struct timeline_cpu *cpus;
    size_t cpu_count; // one more than the highest that has a switch
    size_t cpu_capacity;
    uint8_t source;        // that the next records count as
    uint64_t offered;      // of those that count as FXT
    struct item last_wake; // the latest start of an arrow from a wake
    uint64_t last_wake_ticks;
    bool is_only_cut; // no question will be asked; the user may set it
    uint64_t providers;
    bool follows_magic;  // inside a provider's section
    bool has_raw_kernel; // records as a kernel wrote them, with its magic record and its rate
    bool has_losses;
    struct list overflows;       // uint32_t: the provider of each notice of a full buffer
    struct map marked_providers; // that have a mark of one
    bool has_wakeups;
    bool has_kernel_flows;
};

// With `keeps_forms` it can be written again, and replayed more than once.
void timeline_init(struct timeline *timeline, struct trace *trace, bool keeps_forms,
                   struct diagnostics *diagnostics);
void timeline_add(struct timeline *timeline, const struct fxt_record *record);
void timeline_finish(struct timeline *timeline);

// Whether a mark says when the buffer of one of `overflows` filled up.
bool timeline_marks_overflow(const struct timeline *timeline, size_t number);

#endif
