// The options of a conversion or an inspection, parsed from the names and values that users type.
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/heap.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    OPTIONS_MAX_ERROR = 256
};

struct name_list {
    char **words;
    size_t count;
};

struct option_time {
    bool is_given;
    bool is_absolute; // on the trace's own clock; else counted from the first event
    uint64_t ns;
};

struct options {
    struct name_list groups;    // categories, with or without "kernel:"; none means all
    struct name_list processes; // names or numbers; none means all
    struct name_list threads;   // the same
    struct name_list excluded;  // threads and processes, by name or number
    struct name_list names;     // of the slices that are operations; none means the outermost
    struct name_list merged;    // the names of the inputs after the first
    struct option_time from;
    struct option_time to;
    struct option_time at;
    struct option_time at_end; // of --at FROM..TO
    struct option_time over;   // a length
    struct option_time budget; // the same
    uint64_t top;              // rows in a table; 0 is all
    bool has_top;
    uint64_t ticks_per_second; // 0 if not given
    const char *generation;    // NULL if not given; checked by the ktrace layer
    uint32_t provider_id;
    bool has_provider_id;
    bool names_wakeups; // either option was given
    bool omits_wakeups;
    bool repair;
};

void options_init(struct options *options);

// Returns false, with a message in `error` and no change, for an unknown name or a bad value.
bool options_set(struct options *options, struct heap *heap, const char *name, const char *value,
                 char error[OPTIONS_MAX_ERROR]);

// Whether a name that a user gave fits this text. A `*` in it stands for any text.
bool options_name_fits(const char *name, const char *text, size_t length);

// Whether --process, --thread or --exclude is given.
bool options_choose_tasks(const struct options *options);

// Whether the names of the threads must be known before the first of their events is judged.
bool options_choose_by_name(const struct options *options);
bool options_have_filter(const struct options *options);

#endif
