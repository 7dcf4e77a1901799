// Who is in a trace: its processes and threads, and one copy of each name. Whatever a roster
// returns stays where it is for as long as the heap lives.
#ifndef INSPECT_ROSTER_H
#define INSPECT_ROSTER_H

#include "base/map.h"
#include "inspect/list.h"

#include <stdbool.h>

enum {
    ROSTER_MAX_NAME = 255 // longer names are cut
};

// What the filter has said of a category or a process, so that it is asked once.
enum verdict {
    VERDICT_UNASKED,
    VERDICT_KEEP,
    VERDICT_DROP,
};

// Equal texts are the same object. The text is safe to print: UTF-8 with no control codes.
struct name {
    struct name *next_with_hash;
    uint32_t index;
    uint32_t length;
    enum verdict as_category;
    char text[];
};

struct process {
    uint64_t pid;
    uint32_t index;          // in the roster's list
    const struct name *name; // empty until it is named
    enum verdict verdict;
};

struct thread {
    uint64_t tid;
    uint32_t index; // in the roster's list
    struct process *process;
    const struct name *name; // empty until it is named
};

struct roster {
    struct heap *heap;
    struct map names;
    uint32_t name_count;
    const struct name *no_name;
    struct map processes_by_pid;
    struct map threads_by_tid;
    struct list processes;
    struct list threads;
};

void roster_init(struct roster *roster, struct heap *heap);

// The name ends at the first NUL, as it does in Perfetto's SQL.
struct name *roster_name(struct roster *roster, const char *text, size_t length);

// These add what they do not find. `pid` is used only for a new thread.
struct process *roster_process(struct roster *roster, uint64_t pid);
struct thread *roster_thread(struct roster *roster, uint64_t tid, uint64_t pid);

void roster_name_process(struct roster *roster, uint64_t pid, const char *text, size_t length);

#endif
