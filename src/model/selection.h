// What --groups, --process, --thread, --exclude, --from and --to keep, in every mode.
#ifndef MODEL_SELECTION_H
#define MODEL_SELECTION_H

#include "base/diagnostics.h"
#include "fxt/reader.h"
#include "model/task_table.h"

struct tick_window {
    uint64_t from;
    uint64_t to;
};

// It must not move once it is in use.
struct selection {
    const struct options *options;
    struct task_table tasks;
    struct list categories; // that it was asked about, to say what the trace has
    uint64_t from_ns;       // the window, on the trace's own clock; each edge is on a tick
    uint64_t to_ns;
    uint64_t duration_ns; // of the part of the trace that lies inside it
    bool is_placed;
    bool has_names; // --process, --thread or --exclude is given
    bool has_scheduling;
    bool keeps_scheduling;
    uint64_t edge_rate; // at which the next is the window
    struct tick_window edge_ticks;
    bool has_kept; // anything; set by whoever asks
};

void selection_init(struct selection *selection, struct heap *heap, const struct options *options);

// Until this is called, the window holds everything.
void selection_place_window(struct selection *selection, const struct fxt_extent *extent);

// The first and the last tick of a clock that lie in the window.
struct tick_window selection_ticks(struct selection *selection, uint64_t ticks_per_second);

// For the first switch or wakeup, so that `keeps_scheduling` is set.
void selection_note_scheduling(struct selection *selection);

bool selection_keeps_category(struct selection *selection, struct fxt_text category);

static inline bool selection_keeps_thread(const struct trace_thread *thread)
{
    return thread->is_chosen && thread->process->is_chosen;
}

// The same for a thread that need not be in the task table.
bool selection_keeps_koids(const struct selection *selection, struct fxt_koids koids);

// Whether a cut keeps a name. The kernel's stay, since idle time and losses are shown on its
// threads.
static inline bool selection_names_thread(const struct selection *selection, struct fxt_koids koids)
{
    return koids.pid == 0 || selection_keeps_koids(selection, koids);
}

static inline bool selection_names_process(const struct selection *selection,
                                           const struct trace_process *process)
{
    return process->pid == 0 || (process->is_chosen && (selection->options->threads.count == 0 ||
                                                        process->has_chosen_thread));
}

// A span that only touches the window is outside it, unless it is an instant.
static inline bool selection_keeps_span(const struct selection *selection, uint64_t start,
                                        uint64_t end)
{
    if (start >= end)
        return start >= selection->from_ns && start <= selection->to_ns;
    return end > selection->from_ns && start < selection->to_ns &&
           selection->from_ns <= selection->to_ns;
}

static inline uint64_t selection_clip(const struct selection *selection, uint64_t ns)
{
    return min_u64(max_u64(ns, selection->from_ns), selection->to_ns);
}

// A value of --process or --thread that has matched nothing, or NULL.
const char *selection_unmatched_task(const struct selection *selection);

// Warns of a name that is probably misspelt, or that nothing was kept, and says what there is.
void selection_report_misses(const struct selection *selection, const struct fxt_extent *extent,
                             struct diagnostics *diagnostics);

#endif
