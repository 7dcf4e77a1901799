#include "ktrace/recovery/edges.h"

#include "ktrace/records/fields.h"

// Whether `other` names `cpu` or, if that is NULL, the kernel thread at `address`.
static bool names_same(const struct ktrace_event *other, const uint8_t *cpu, uint32_t address)
{
    uint8_t its_cpu = 0;
    if (cpu != NULL)
        return ktrace_event_cpu(other, &its_cpu) && its_cpu == *cpu;
    if (other->kind == KTRACE_KTHREAD_NAME)
        return other->id == address;
    return other->kind == KTRACE_CONTEXT_SWITCH && (other->c == address || other->d == address);
}

static bool is_named_elsewhere(struct ktrace_audit *audit, uint64_t position, const uint8_t *cpu,
                               uint32_t address)
{
    for (uint64_t other = audit->window->taken; other < audit_search_end(audit, position);
         other++) {
        if (other != position && names_same(audit_at(audit, other), cpu, address))
            return true;
        audit->steps++;
    }
    return false;
}

static bool is_spoilt(struct ktrace_audit *audit, uint64_t position, bool may_lack_end)
{
    const struct ktrace_event *event = audit_at(audit, position);
    uint8_t cpu = 0;
    if (!ktrace_event_cpu(event, &cpu))
        return false;
    if (cpu >= audit->kernel->cpu_count && !is_named_elsewhere(audit, position, &cpu, 0))
        return true;
    if (event->kind == KTRACE_CONTEXT_SWITCH && ktrace_switch_of(event).state >= KTRACE_STATES)
        return true;
    if (event->kind != KTRACE_CONTEXT_SWITCH || !may_lack_end ||
        (event->traits & (KTRACE_HAS_DEADLINES | KTRACE_HAS_PIDS)) != 0)
        return false;
    return (event->id == 0 && !is_named_elsewhere(audit, position, NULL, event->c)) ||
           (event->a == 0 && !is_named_elsewhere(audit, position, NULL, event->d));
}

NEVER_INLINE void ktrace_doubt_neighbours(struct ktrace_audit *audit, uint64_t position)
{
    const enum ktrace_gap gap = (enum ktrace_gap)audit_at(audit, position)->a;
    if (gap == KTRACE_GAP_PAUSE || gap >= KTRACE_GAP_FULL || !audit_has_steps_left(audit))
        return;
    const struct ktrace_event *last = audit_timed_before(audit, position);
    const uint64_t before = last != NULL ? ktrace_window_position(audit->window, last) : 0;
    const bool may_lack_end =
        gap == KTRACE_GAP_HOLE && audit_at(audit, position)->b != KTRACE_HOLE_AFTER_TAG;
    if (last != NULL && is_spoilt(audit, before, may_lack_end))
        audit_drop(audit, before, position + 1, DROP_MALFORMED);
    if (position + 1 < audit->window->added && is_spoilt(audit, position + 1, false))
        audit_drop(audit, position + 1, position + 2, DROP_MALFORMED);
}

void ktrace_mark_damage(struct ktrace_audit *audit, uint64_t position, enum ktrace_gap gap,
                        uint64_t offset, uint64_t size)
{
    const struct ktrace_event *event =
        ktrace_window_insert_gap(audit->window, position, gap, offset, size);
    ktrace_doubt_neighbours(audit, ktrace_window_position(audit->window, event));
}

void ktrace_isolate_next_record(struct ktrace_audit *audit, uint64_t position)
{
    const struct ktrace_event *gap = audit_at(audit, position);
    const bool follows_records =
        gap->b == KTRACE_HOLE_OF_RECORDS ||
        (position > audit->window->taken && audit_at(audit, position - 1)->kind == KTRACE_UNUSABLE);
    if (gap->a != KTRACE_GAP_HOLE || !follows_records || !audit_has_steps_left(audit))
        return;
    const uint64_t end = audit_search_end(audit, position);
    for (; position < end && !audit_is_timed(audit_at(audit, position)); audit->steps++)
        position++;
    if (position + 1 >= end)
        return;
    const struct ktrace_event *next = audit_at(audit, position + 1);
    if (next->kind != KTRACE_GAP || next->a != KTRACE_GAP_HOLE)
        ktrace_window_insert_gap(audit->window, position + 1, KTRACE_GAP_HOLE, next->offset, 0);
}
