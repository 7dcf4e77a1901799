// Collects an FXT file's events, which may come in any order, and puts them in time order for
// replay.h. On the way it reports what shows in single records, or in the order of the file.
#ifndef TIMELINE_TIMELINE_H
#define TIMELINE_TIMELINE_H

#include "base/sorter.h"
#include "timeline/event_labels.h"
#include "timeline/timeline_event.h"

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
    bool is_idle; // in some switch
};

struct timeline_cpu {
    uint64_t switched_ns; // the latest, in file order
    struct fxt_koids idle;
    bool has_switch;
    bool has_idle;
};

// It must not move once it is in use.
struct timeline {
    struct heap *heap;
    struct scratch *scratch;
    struct diagnostics *diagnostics;
    struct selection selection;
    struct event_labels labels;
    struct sorter *events;
    struct timeline_track *tracks; // as many as the task table has threads
    size_t track_count;
    size_t track_capacity;
    struct map lock_numbers; // by address
    struct list locks;       // struct lock_address, by number
    struct timeline_cpu *cpus;
    size_t cpu_count; // one more than the highest that has a switch
    size_t cpu_capacity;
    bool has_scheduling;
    bool keeps_scheduling;
    bool has_kernel_flows;
    const struct fxt_extent *extent;
};

struct lock_address {
    uint64_t address;
    uint32_t number; // from 1: an event's detail is 0 if it names no lock
};

// It holds about `budget` bytes of events. `extent` is the reader's.
void timeline_init(struct timeline *timeline, struct scratch *scratch, size_t budget,
                   const struct options *options, const struct fxt_extent *extent,
                   struct diagnostics *diagnostics);

// `offset` is where the caller will look for the record again, or else the record's own.
void timeline_add(struct timeline *timeline, const struct fxt_record *record, uint64_t offset);
void timeline_finish(struct timeline *timeline);

// Whether Perfetto takes the thread on one side of a switch for the idle one.
bool timeline_is_idle(struct timeline *timeline, const struct fxt_record *record, bool is_incoming);

static inline const struct event_label *timeline_label(const struct timeline *timeline,
                                                       const struct timeline_event *event)
{
    return timeline->labels.all.items[event->label];
}

// Whether --process and --thread keep an event with this label. They hide no loss.
static inline bool timeline_chooses(const struct trace_thread *thread,
                                    const struct event_label *label)
{
    return selection_keeps_thread(thread) || label->role == ROLE_LOSS;
}

#endif
