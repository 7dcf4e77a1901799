// What the audit's rules share: the window that they search, and a bound on those searches.
#ifndef KTRACE_RECOVERY_AUDIT_STATE_H
#define KTRACE_RECOVERY_AUDIT_STATE_H

#include "base/bytes.h"
#include "base/diagnostics.h"
#include "ktrace/records/kernel.h"
#include "ktrace/records/window.h"

enum {
    AUDIT_LOOKAHEAD = 5 * KTRACE_BATCH_SIZE // more events than 64 KiB can hold
};

struct ktrace_audit {
    struct ktrace_window *window;
    struct diagnostics *diagnostics;
    const struct ktrace_kernel *kernel;
    uint64_t due;     // the window's `added` at which there is work again
    uint64_t chained; // the position up to which the chains of switches are audited
    uint64_t steps;   // taken by searches
    bool clocks_differ;
    bool has_dropped;
};

static inline struct ktrace_event *audit_at(const struct ktrace_audit *audit, uint64_t position)
{
    return ktrace_window_at(audit->window, position);
}

static inline uint64_t audit_search_end(const struct ktrace_audit *audit, uint64_t position)
{
    return min_u64(audit->window->added, position + AUDIT_LOOKAHEAD);
}

static inline bool audit_is_timed(const struct ktrace_event *event)
{
    return event->ticks != 0 && event->kind != KTRACE_GAP;
}

// The last event before `position` that has a time, or NULL.
const struct ktrace_event *audit_timed_before(struct ktrace_audit *audit, uint64_t position);

// Only a hostile file has so much damage that searching at each place would take long.
bool audit_has_steps_left(const struct ktrace_audit *audit);

// Drops the timed records in [from, to), and returns how many bytes they span. Names stay, as the
// importer has seen them already.
uint64_t audit_drop(struct ktrace_audit *audit, uint64_t from, uint64_t to,
                    enum drop_reason reason);

#endif
