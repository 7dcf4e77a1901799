// Numbers the pairs of category and name that a kernel's events have, and says what each means to
// the slice tracker.
#ifndef STAGES_REPAIR_EVENT_NAMES_H
#define STAGES_REPAIR_EVENT_NAMES_H

#include "fxt/packer.h"
#include "import/trackers/slice_tracker.h"

enum {
    EVENT_NAME_BITS = 20,
    EVENT_NAME_CACHE_BITS = 10,
};

struct event_name {
    struct label label; // of begins and ends
    struct label timed; // of complete events, which no end belongs to
    uint32_t number;
    enum slice_kind kind;
    bool must_return;   // a syscall, but not of restricted mode, which leaves by ways of its own
    bool is_contention; // a flow from a waiter to its waker
};

// Starts as all zeros.
struct event_names {
    struct fxt_packer *packer;
    struct map by_label;
    struct list all;
    struct {
        uint64_t serials;
        struct event_name *name;
    } cache[1 << EVENT_NAME_CACHE_BITS];
};

void event_names_init(struct event_names *names, struct fxt_writer *writer);

struct event_name *event_names_find_slow(struct event_names *names, struct fxt_text category,
                                         struct fxt_text name);

static inline struct event_name *event_names_find(struct event_names *names,
                                                  struct fxt_text category, struct fxt_text name)
{
    if (category.serial == 0 || name.serial == 0)
        return event_names_find_slow(names, category, name);
    const uint64_t serials = join_words(category.serial, name.serial);
    const size_t slot = cache_slot(serials, EVENT_NAME_CACHE_BITS);
    if (names->cache[slot].serials != serials) {
        names->cache[slot].name = event_names_find_slow(names, category, name);
        names->cache[slot].serials = serials;
    }
    return names->cache[slot].name;
}

#endif
