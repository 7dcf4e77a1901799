#include "ktrace/recovery/audit.h"

#include "ktrace/recovery/edges.h"
#include "ktrace/recovery/switch_chains.h"
#include "ktrace/recovery/time_order.h"

enum {
    CHAIN_LAG = 4 * KTRACE_BATCH_SIZE // so that times are judged before the switches around them
};

// How far on the next event lies that may need a look. The last of those in order gets one, as the
// reader can have taken it back.
static uint64_t stride(const struct ktrace_event *event)
{
    return event->in_order > 1 ? event->in_order - 1U : 1;
}

static void audit_times(struct ktrace_audit *audit, uint64_t held_back)
{
    struct ktrace_window *window = audit->window;
    while (window->audited + held_back < window->added) {
        const uint64_t position = window->audited;
        const struct ktrace_event *event = audit_at(audit, position);
        if (event->kind == KTRACE_GAP) {
            ktrace_doubt_neighbours(audit, position);
            ktrace_isolate_next_record(audit, position);
        } else if (event->ticks != 0) {
            const struct ktrace_event *previous = audit_timed_before(audit, position);
            if (previous != NULL && event->ticks < previous->ticks &&
                ktrace_judge_step_back(audit, position, previous))
                continue;
        }
        window->audited = min_u64(position + stride(event), window->added);
    }
}

static void audit_chains(struct ktrace_audit *audit, uint64_t held_back, bool pauses_are_marked)
{
    const struct ktrace_window *window = audit->window;
    uint64_t position = max_u64(audit->chained, window->taken);
    while (position + held_back < window->added) {
        const struct ktrace_event *event = audit_at(audit, position);
        const uint64_t next = min_u64(position + stride(event), window->added);
        if (event->breaks_chain && pauses_are_marked)
            ktrace_judge_broken_chain(audit, position);
        position = max_u64(next, window->taken);
    }
    audit->chained = position;
}

void ktrace_audit_run(struct ktrace_audit *audit, bool pauses_are_marked, bool has_ended)
{
    audit_times(audit, has_ended ? 0 : AUDIT_LOOKAHEAD);
    audit_chains(audit, has_ended ? 0 : AUDIT_LOOKAHEAD + CHAIN_LAG, pauses_are_marked);
    audit->due = (audit->window->added / KTRACE_BATCH_SIZE + 1) * KTRACE_BATCH_SIZE;
}
