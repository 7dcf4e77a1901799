// A label is a category and a name, kept once and numbered, with what the pair means to the
// statistics. This is the one place that knows the converter's names for things.
#ifndef INSPECT_LABELS_H
#define INSPECT_LABELS_H

#include "fxt/decoder.h"
#include "inspect/roster.h"

enum role {
    ROLE_OTHER,
    ROLE_SYSCALL,
    ROLE_INTERRUPT,
    ROLE_PAGE_FAULT,
    ROLE_CHANNEL_WRITE,
    ROLE_CHANNEL_READ,
    ROLE_WAKE,
    ROLE_WOKEN,
    ROLE_FUTEX_WAIT,
    ROLE_MUTEX_WAIT,
    ROLE_LOSS, // a marker where data is missing
};

struct label {
    struct name *category;
    const struct name *name;
    uint32_t index;
    enum role role;
    const char *detail_arg; // the argument that the statistics need, or NULL
};

enum {
    LABEL_CACHE_BITS = 10
};

struct labels {
    struct roster *roster;
    struct map by_names;
    struct list all;
    struct {
        uint64_t serials;
        struct label *label;
    } cache[1 << LABEL_CACHE_BITS];
};

void labels_init(struct labels *labels, struct roster *roster);

// Adds the label if it is new.
struct label *labels_find(struct labels *labels, struct fxt_text category, struct fxt_text name);

// The record's arguments as a set of enum mark.
unsigned marks_of(const struct fxt_record *record);

// Whether the thread is the made-up one that holds a CPU's interrupts.
bool is_cpu_track(const struct thread *thread, uint16_t *cpu);

#endif
