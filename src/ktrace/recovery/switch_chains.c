#include "ktrace/recovery/switch_chains.h"

#include "ktrace/recovery/edges.h"

#include <inttypes.h>

// Where each CPU's last switch is, if the window has one with no gap after it.
struct last_switches {
    uint64_t after[KTRACE_MAX_CPUS]; // its position plus 1, or 0
    bool has_gap;
};

static struct last_switches find_last_switches(const struct ktrace_audit *audit, uint64_t position)
{
    struct last_switches last = {.has_gap = audit->window->gaps > 0};
    for (; position > audit->window->taken; position--) {
        const struct ktrace_event *event = audit_at(audit, position - 1);
        const uint8_t cpu = ktrace_switch_of(event).cpu;
        if (event->kind == KTRACE_GAP)
            break;
        if (event->kind == KTRACE_CONTEXT_SWITCH && last.after[cpu] == 0)
            last.after[cpu] = position;
    }
    return last;
}

// The reader saw the chain break before any records were dropped, and took no notice of gaps.
static bool is_unexplained(const struct ktrace_audit *audit, const struct last_switches *last,
                           const struct ktrace_event *event)
{
    const uint64_t after = last->after[ktrace_switch_of(event).cpu];
    return event->breaks_chain &&
           (after != 0 ? audit_at(audit, after - 1)->a != event->id : !last->has_gap);
}

// The switch at `start` put a thread on a CPU, and the one that took it off is missing. Returns the
// position after the thread's last record before `end`. If it next leaves another CPU, its records
// may be from there, and show nothing.
static uint64_t last_seen_running(struct ktrace_audit *audit, uint64_t start, uint64_t end)
{
    const uint32_t koid = ktrace_switch_of(audit_at(audit, start)).in.koid;
    uint64_t last = start;
    if (koid == 0 || !audit_has_steps_left(audit))
        return start + 1;
    for (uint64_t at = start + 1; at < audit_search_end(audit, end); at++, audit->steps++) {
        const struct ktrace_event *event = audit_at(audit, at);
        if (event->kind != KTRACE_CONTEXT_SWITCH)
            last = at < end && event->id == koid && ktrace_has_thread(event) ? at : last;
        else if (ktrace_switch_of(event).out.koid == koid)
            return start + 1;
        else if (ktrace_switch_of(event).in.koid == koid)
            break;
    }
    return last + 1;
}

// The missing records lay after the last sign of the old thread on every CPU whose chain they
// broke. Within that span, they are taken to have filled the longest silence.
static void mark_missing_records(struct ktrace_audit *audit, uint64_t position,
                                 const struct last_switches *last)
{
    const struct ktrace_event *event = audit_at(audit, position);
    bool has_switched[KTRACE_MAX_CPUS] = {0};
    uint64_t from = audit->window->taken + 1;
    for (uint64_t later = position; later < audit_search_end(audit, position); later++) {
        const struct ktrace_event *next = audit_at(audit, later);
        const uint8_t cpu = ktrace_switch_of(next).cpu;
        if (next->kind == KTRACE_GAP)
            break;
        if (next->kind != KTRACE_CONTEXT_SWITCH || has_switched[cpu])
            continue;
        has_switched[cpu] = true;
        if (last->after[cpu] != 0 && is_unexplained(audit, last, next))
            from = max_u64(from, last_seen_running(audit, last->after[cpu] - 1, position));
    }
    uint64_t place = position;
    uint64_t longest = 0;
    for (uint64_t latest = 0, at = from - 1; at <= position; at++) {
        const uint64_t ticks = audit_at(audit, at)->ticks;
        if (latest != 0 && ticks > latest + longest) {
            longest = ticks - latest;
            place = at;
        }
        latest = max_u64(latest, ticks);
    }
    const uint64_t offset = audit_at(audit, place)->offset;
    diagnostics_add(audit->diagnostics, DIAG_MISSING_RECORDS, offset,
                    "records are missing near byte %" PRIu64 ": the switch at byte %" PRIu64
                    " does not follow from the last one on CPU %u",
                    offset, event->offset, (unsigned)(uint8_t)event->b);
    ktrace_mark_damage(audit, place, KTRACE_GAP_HOLE, offset, 0);
}

// Whether the bytes straight after the record are damaged.
static bool touches_damage(const struct ktrace_audit *audit, uint64_t position)
{
    if (position + 1 == audit->window->added)
        return false;
    const struct ktrace_event *next = audit_at(audit, position + 1);
    if (next->kind == KTRACE_UNUSABLE)
        return next->a == DROP_WILD_TIME;
    return next->kind == KTRACE_GAP && next->a != KTRACE_GAP_PAUSE && next->c != 0;
}

NEVER_INLINE void ktrace_judge_broken_chain(struct ktrace_audit *audit, uint64_t position)
{
    const struct last_switches last = find_last_switches(audit, position);
    if (!is_unexplained(audit, &last, audit_at(audit, position)))
        return;
    // Damage that began inside this switch explains it with no second fault.
    if (touches_damage(audit, position))
        audit_drop(audit, position, position + 1, DROP_MALFORMED);
    else
        mark_missing_records(audit, position, &last);
}
