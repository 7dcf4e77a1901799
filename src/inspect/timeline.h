// Collects an FXT file's events, which may come in any order, and puts them in time order for
// replay.h. On the way it reports what shows in single records, or in the order of the file.
#ifndef INSPECT_TIMELINE_H
#define INSPECT_TIMELINE_H

#include "inspect/filter.h"
#include "inspect/labels.h"
#include "inspect/moment.h"
#include "inspect/viewer_time.h"

// What the file says of a thread. A track's number is its thread's index in the roster.
struct track {
    struct thread *thread;
    uint64_t first_offset; // of the first record that made it active
    uint64_t scheduled_ns; // of its latest scheduling record, in file order
    bool is_active;        // it has a slice or a scheduling record
    bool has_process;      // an event or its object record has said which
    bool is_split;
};

struct timeline_cpu {
    bool has_switch;
    uint64_t switched_ns; // the latest, in file order
};

struct timeline {
    struct heap *heap;
    struct findings *findings;
    struct roster roster;
    struct labels labels;
    struct filter filter;
    struct viewer_clock clock;

    struct moment *moments;
    size_t moment_count;
    size_t moment_capacity;
    struct track *tracks; // as many as the roster has threads
    size_t track_capacity;
    struct map lock_numbers; // by address
    struct list locks;       // struct lock_address, by number
    struct name *scheduling_category;
    struct timeline_cpu *cpus;
    size_t cpu_count; // one more than the highest that has a switch
    size_t cpu_capacity;

    uint64_t first_ns; // above `last_ns` if there is no event
    uint64_t last_ns;
    const char *refusal; // the limit that the input has passed, or NULL
};

struct lock_address {
    uint64_t address;
    uint32_t number; // from 1: a moment's detail is 0 if it names no lock
};

// The filters in `options` limit what is replayed, and which threads are reported.
void timeline_init(struct timeline *timeline, struct heap *heap, const struct options *options,
                   struct findings *findings);
void timeline_add(struct timeline *timeline, const struct fxt_record *record, uint64_t offset);
void timeline_finish(struct timeline *timeline);

// From the first event to the last, whatever the filters.
static inline uint64_t timeline_duration(const struct timeline *timeline)
{
    return subtract_saturating(timeline->last_ns, timeline->first_ns);
}

static inline const struct label *timeline_label(const struct timeline *timeline,
                                                 const struct moment *moment)
{
    return timeline->labels.all.items[moment->label];
}

#endif
