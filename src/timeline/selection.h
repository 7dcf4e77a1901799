// What --groups, --process, --thread, --from and --to keep. These are the rules of every mode.
#ifndef TIMELINE_SELECTION_H
#define TIMELINE_SELECTION_H

#include "base/diagnostics.h"
#include "fxt/reader.h"
#include "timeline/task_table.h"

// It must not move once it is in use.
struct selection {
    const struct options *options;
    struct task_table tasks;
    struct list categories; // that it was asked about, to say what the trace has
    uint64_t from_ns;       // the window, on the trace's own clock; each edge is on a tick
    uint64_t to_ns;
    uint64_t duration_ns; // of the part of the trace that lies inside it
    bool has_kept;        // anything; set by whoever asks
};

void selection_init(struct selection *selection, struct heap *heap, const struct options *options);

// Until this is called, the window holds everything.
void selection_place_window(struct selection *selection, const struct fxt_extent *extent);

bool selection_keeps_category(struct selection *selection, struct fxt_text category);

static inline bool selection_keeps_thread(const struct trace_thread *thread)
{
    return thread->is_chosen && thread->process->is_chosen;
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

// Warns of a name that is probably misspelt, or that nothing was kept, and says what there is.
void selection_report_misses(const struct selection *selection, const struct fxt_extent *extent,
                             struct diagnostics *diagnostics);

#endif
