// Who is in a trace: its processes and threads, and one copy of each name. Whatever the table
// returns stays where it is for as long as the heap lives.
#ifndef MODEL_TASK_TABLE_H
#define MODEL_TASK_TABLE_H

#include "base/interner.h"
#include "base/list.h"
#include "base/options.h"
#include "fxt/record.h"

enum {
    TASK_MAX_NAME = 255 // longer names are cut, and end in a hash of the whole
};

// `is_chosen` says whether --process or --thread, if given, has its id or any name that it had,
// and --exclude has none of them.
struct trace_process {
    uint64_t pid;
    uint32_t index;              // in the table's list
    const struct interned *name; // empty until it is named
    bool is_chosen;
    bool is_excluded;
    bool has_chosen_thread;
};

struct trace_thread {
    uint64_t tid;
    uint32_t index;
    struct trace_process *process;
    const struct interned *name;
    bool is_chosen;
    bool is_excluded;
    bool is_placed;      // a record that Perfetto believes has given its process
    bool shares_tid;     // with a thread of another process
    bool has_namesake;   // once thread_groups_find() has run
    uint32_t tid_number; // the index of the first thread with its tid
};

static inline bool thread_is_kernel(const struct trace_thread *thread)
{
    return thread->process->pid == 0;
}

// Such as a GPU's queue, which is on no CPU.
static inline bool thread_is_virtual(const struct trace_thread *thread)
{
    return thread->tid >> 63 != 0;
}

// The values of --process, --thread or --exclude, and which of them have matched.
struct task_choice {
    const struct name_list *wanted;
    bool *has_matched;
};

struct task_table {
    struct heap *heap;
    struct interner names;
    const struct interned *no_name;
    struct map processes_by_pid;
    struct map threads_by_tid;         // the one that was named last, or else the first
    struct map placed_threads;         // by process index and tid number
    struct trace_thread *recent[1024]; // placed ones, by the low bits of the tid
    struct list processes;
    struct list threads;
    struct task_choice process_choice;
    struct task_choice thread_choice;
    struct task_choice exclusion;
};

void task_table_init(struct task_table *tasks, struct heap *heap, const struct options *options);

// The result is safe to print: UTF-8 with no control codes. It ends at the first NUL, as a name
// does in Perfetto's SQL.
struct interned *task_table_name(struct task_table *tasks, struct fxt_text text);

// These three add what they do not find.
struct trace_process *task_table_process(struct task_table *tasks, uint64_t pid);

// By the tid alone, as for a scheduling record. The pid is used only for a new thread.
struct trace_thread *task_table_thread(struct task_table *tasks, struct fxt_koids koids);

// By its process and its tid together.
struct trace_thread *task_table_place_thread(struct task_table *tasks, struct fxt_koids koids);

// The same, through a cache.
static inline struct trace_thread *task_table_placed_thread(struct task_table *tasks,
                                                            struct fxt_koids koids)
{
    struct trace_thread **recent = &tasks->recent[koids.tid % COUNT_OF(tasks->recent)];
    if (*recent == NULL || (*recent)->tid != koids.tid || (*recent)->process->pid != koids.pid)
        *recent = task_table_place_thread(tasks, koids);
    return *recent;
}

// The thread of a record, or the one that it names. Unless the record is a scheduling record, a
// thread is its process and its tid together.
struct trace_thread *task_table_thread_of(struct task_table *tasks,
                                          const struct fxt_record *record);

// A thread that its tid does not tell from others.
struct trace_thread *task_table_add_thread(struct task_table *tasks, struct fxt_koids koids);

// Whether a word that a user gave is the thread's id, or fits its last name.
bool task_table_names(const char *word, const struct trace_thread *thread);

// Whether a table that is kept small needs this: as one that is chosen, or to say what there is.
bool task_table_needs_thread(const struct task_table *tasks, uint64_t tid, struct fxt_text name);
bool task_table_needs_process(const struct task_table *tasks, uint64_t pid, struct fxt_text name);

void task_table_name_process(struct task_table *tasks, uint64_t pid, struct fxt_text name);
void task_table_name_thread(struct task_table *tasks, struct trace_thread *thread,
                            struct fxt_text name);

#endif
