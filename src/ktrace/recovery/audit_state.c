#include "ktrace/recovery/audit_state.h"

enum {
    STEPS_PER_EVENT = 64
};

const struct ktrace_event *audit_timed_before(struct ktrace_audit *audit, uint64_t position)
{
    for (; position > audit->window->taken; audit->steps++) {
        if (audit_is_timed(audit_at(audit, --position)))
            return audit_at(audit, position);
    }
    return NULL;
}

bool audit_has_steps_left(const struct ktrace_audit *audit)
{
    return audit->steps < STEPS_PER_EVENT * (audit->window->audited + KTRACE_WINDOW_SIZE);
}

uint64_t audit_drop(struct ktrace_audit *audit, uint64_t from, uint64_t to, enum drop_reason reason)
{
    // The gaps among the records, and straight after them, had their times from these.
    for (uint64_t position = from; position < max_u64(to, audit_search_end(audit, from));
         position++) {
        struct ktrace_event *event = audit_at(audit, position);
        if (event->kind == KTRACE_GAP)
            event->ticks =
                ktrace_window_gap_time(audit->window, position, (enum ktrace_gap)event->a);
        else if (audit_is_timed(event) && position >= to)
            break;
        else if (audit_is_timed(event))
            ktrace_window_discard(audit->window, position, reason);
    }
    audit->has_dropped = true;
    const struct ktrace_event *last = audit_at(audit, to - 1);
    return last->offset + ktrace_tag_size(last->tag) - audit_at(audit, from)->offset;
}
