// Threads that do one job: those whose names, and whose processes' names, are the same or differ
// only in a last number.
#ifndef ANALYSIS_THREAD_GROUPS_H
#define ANALYSIS_THREAD_GROUPS_H

#include "model/trace.h"

// Where numbers differ, a name has `*` in their place, so that --process and --thread take it.
struct thread_group {
    const struct interned *process;
    const struct interned *thread;
    uint32_t index;
};

// The names of a thread and its process as they are on every boot: ids and addresses become `*`,
// and so does the CPU's number in a kernel thread's name.
struct stable_names {
    char process[TASK_MAX_NAME + 1];
    char thread[TASK_MAX_NAME + 1];
};

struct stable_names stable_names_of(const struct trace_process *process,
                                    const struct trace_thread *thread); // which may be NULL

// Puts `*` in place of addresses and these ids, as in "pthread_t:0x458932e7a000" and "thread 1796".
void name_without_ids(char stable[TASK_MAX_NAME + 1], const char *name, uint64_t pid, uint64_t tid);

// Puts `*` in place of a last number, unless that is the whole name. Returns whether there was one.
bool name_fold_number(char *name);

// By track. It also tells each thread whether it has a namesake.
const struct thread_group *const *thread_groups_find(struct trace *trace);

#endif
