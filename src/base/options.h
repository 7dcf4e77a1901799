// The options of a conversion or an inspection, parsed from the names and values that users type.
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/heap.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    OPTIONS_MAX_ERROR = 256
};

struct word_list {
    char **words;
    size_t count;
};

struct options {
    struct word_list groups;    // categories without "kernel:"; none means all
    struct word_list processes; // names or numbers; none means all
    uint64_t from_ns;           // counted from the first event
    uint64_t to_ns;             // UINT64_MAX if not given
    uint64_t ticks_per_second;  // 0 if not given
    const char *generation;     // NULL if not given; checked by the ktrace layer
    uint32_t provider_id;
    bool has_provider_id;
    bool wakeups;
};

void options_init(struct options *options);

// Returns false, with a message in `error` and no change, for an unknown name or a bad value.
bool options_set(struct options *options, struct heap *heap, const char *name, const char *value,
                 char error[OPTIONS_MAX_ERROR]);

bool options_have_filter(const struct options *options);

// `category` matches with or without its "kernel:".
bool options_keep_category(const struct options *options, const char *category, size_t length);
bool options_keep_process(const struct options *options, uint64_t pid, const char *name,
                          size_t length);

#endif
