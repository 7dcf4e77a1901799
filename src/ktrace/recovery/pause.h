// Finds where tracing was stopped and started again. The kernel marks no pause, but each start
// lists the live threads anew: the pause is the widest gap in time beside a repeated list.
#ifndef KTRACE_RECOVERY_PAUSE_H
#define KTRACE_RECOVERY_PAUSE_H

#include "base/diagnostics.h"
#include "base/map.h"
#include "ktrace/records/window.h"

// Starts as map_init() leaves `list_of_thread`, and otherwise as zeros.
struct ktrace_pauses {
    struct map list_of_thread; // for each kernel thread, the `lists` entry that last named it
    char lists[2];             // only their addresses matter
    size_t current_list;
    size_t repeats; // of names in the current list
    uint32_t control_syscall_plus_1;
    uint64_t searched_to; // position at which the last search ended
    bool is_due;          // a list has repeated, and no event has followed yet
};

void ktrace_pauses_see_name(struct ktrace_pauses *pauses, const struct ktrace_event *event,
                            const char *text);

// Whether every pause so far has its gap. Without lists of names none can be found.
static inline bool ktrace_pauses_are_marked(const struct ktrace_pauses *pauses)
{
    return pauses->list_of_thread.count > 0 && !pauses->is_due;
}

// For when a pause is due and the window's last event has a time.
void ktrace_mark_pause(struct ktrace_pauses *pauses, struct ktrace_window *window,
                       uint64_t ticks_per_second, struct diagnostics *diagnostics);

#endif
