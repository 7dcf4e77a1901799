#include "ktrace/recovery/repeats.h"

#include "ktrace/recovery/edges.h"

#include <inttypes.h>

static bool start_alike(const struct ktrace_event *a, const struct ktrace_event *b)
{
    return a->tag == b->tag && a->kind == b->kind && a->kind != KTRACE_GAP && a->id == b->id;
}

// The words past a short record's end hold whatever followed it.
static bool are_same(const struct ktrace_event *a, const struct ktrace_event *b)
{
    return start_alike(a, b) && a->ticks == b->ticks &&
           (ktrace_tag_size(a->tag) < KTRACE_QUAD_SIZE ||
            (a->a == b->a && a->b == b->b && a->c == b->c && a->d == b->d));
}

bool ktrace_drop_repeat(struct ktrace_audit *audit, uint64_t joint, uint64_t position)
{
    const struct ktrace_event *event = audit_at(audit, position);
    uint64_t first = position;
    for (size_t earlier = 0;; audit->steps++) {
        if (first == audit->window->taken || earlier == 4)
            return false;
        const struct ktrace_event *other = audit_at(audit, --first);
        if (are_same(other, event))
            break;
        earlier += audit_is_timed(other) && other->ticks < event->ticks;
    }
    const uint64_t period = position - first;
    uint64_t from = position;
    uint64_t to = position + 1;
    while (to < audit_search_end(audit, position) &&
           are_same(audit_at(audit, to - period), audit_at(audit, to)))
        to++;
    while (from - period > audit->window->taken &&
           are_same(audit_at(audit, from - period - 1), audit_at(audit, from - 1)))
        from--;
    if (to - from < 2)
        return false;
    // The first copy can end inside a record, which the second has whole.
    if (to - period < from && to < audit->window->added &&
        start_alike(audit_at(audit, to - period), audit_at(audit, to)))
        audit_drop(audit, to - period, to - period + 1, DROP_REPEATED);
    const uint64_t offset = audit_at(audit, from)->offset;
    if (joint < from)
        audit_drop(audit, joint, from, DROP_MALFORMED);
    const uint64_t size = audit_drop(audit, from, to, DROP_REPEATED);
    diagnostics_add(audit->diagnostics, DIAG_REPEATED, offset,
                    "the %" PRIu64 " bytes at byte %" PRIu64 " repeat those at byte %" PRIu64
                    ", and were dropped",
                    size, offset, audit_at(audit, from - period)->offset);

    ktrace_mark_damage(audit, to, KTRACE_GAP_SLOT, offset, size);
    return true;
}
