#include "ktrace/recovery/audit.h"

#include "ktrace/records/fields.h"
#include "ktrace/records/frame.h"

#include <inttypes.h>

enum {
    LOOKAHEAD = 5 * KTRACE_BATCH_SIZE, // more events than 64 KiB can hold
    MOST_LATE_WRITERS = 16,            // that are held up at once, between the clock and the log
    STEPS_PER_EVENT = 64,
    STALLS_PER_SECOND = 10, // a CPU was never seen to stall for a third as long
};

static struct ktrace_event *event_at(const struct ktrace_audit *audit, uint64_t position)
{
    return ktrace_window_at(audit->window, position);
}

static uint64_t search_end(const struct ktrace_audit *audit, uint64_t position)
{
    return min_u64(audit->window->added, position + LOOKAHEAD);
}

static bool is_timed(const struct ktrace_event *event)
{
    return event->ticks != 0 && event->kind != KTRACE_GAP;
}

// The last event before `position` that has a time, or NULL.
static const struct ktrace_event *timed_before(struct ktrace_audit *audit, uint64_t position)
{
    for (; position > audit->window->taken; audit->steps++) {
        if (is_timed(event_at(audit, --position)))
            return event_at(audit, position);
    }
    return NULL;
}

// Only a hostile file has so many steps back that searching at each would take long.
static bool has_steps_left(const struct ktrace_audit *audit)
{
    return audit->steps < STEPS_PER_EVENT * (audit->window->audited + KTRACE_WINDOW_SIZE);
}

// Drops the timed records in [from, to), and returns how many bytes they span. Names stay, as the
// importer has seen them already.
static uint64_t drop_records(struct ktrace_audit *audit, uint64_t from, uint64_t to,
                             enum drop_reason reason)
{
    const struct ktrace_event *before = timed_before(audit, from);
    for (uint64_t position = from; position < to; position++) {
        struct ktrace_event *event = event_at(audit, position);
        if (event->kind == KTRACE_GAP)
            event->ticks = before != NULL ? before->ticks : 0;
        else if (is_timed(event))
            ktrace_window_discard(audit->window, position, reason);
    }
    audit->has_dropped = true;
    const struct ktrace_event *last = event_at(audit, to - 1);
    return last->offset + ktrace_tag_size(last->tag) - event_at(audit, from)->offset;
}

// ---- The records at the edges of damage ----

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
    for (uint64_t other = audit->window->taken; other < search_end(audit, position); other++) {
        if (other != position && names_same(event_at(audit, other), cpu, address))
            return true;
        audit->steps++;
    }
    return false;
}

static bool is_spoilt(struct ktrace_audit *audit, uint64_t position, enum ktrace_gap gap)
{
    const struct ktrace_event *event = event_at(audit, position);
    uint8_t cpu = 0;
    if (!ktrace_event_cpu(event, &cpu))
        return false;
    if (cpu >= audit->kernel->cpu_count && !is_named_elsewhere(audit, position, &cpu, 0))
        return true;
    if (event->kind == KTRACE_CONTEXT_SWITCH && ktrace_switch_of(event).state >= KTRACE_STATES)
        return true;
    if (event->kind != KTRACE_CONTEXT_SWITCH || gap != KTRACE_GAP_HOLE ||
        (event->traits & (KTRACE_HAS_DEADLINES | KTRACE_HAS_PIDS)) != 0)
        return false;
    return (event->id == 0 && !is_named_elsewhere(audit, position, NULL, event->c)) ||
           (event->a == 0 && !is_named_elsewhere(audit, position, NULL, event->d));
}

static NEVER_INLINE void doubt_neighbours(struct ktrace_audit *audit, uint64_t position)
{
    const enum ktrace_gap gap = (enum ktrace_gap)event_at(audit, position)->a;
    if (gap == KTRACE_GAP_PAUSE || gap >= KTRACE_GAP_FULL || !has_steps_left(audit))
        return;
    const struct ktrace_event *last = timed_before(audit, position);
    const uint64_t before = last != NULL ? ktrace_window_position(audit->window, last) : 0;
    if (last != NULL && is_spoilt(audit, before, gap))
        drop_records(audit, before, position + 1, DROP_MALFORMED);
    if (position + 1 < audit->window->added && is_spoilt(audit, position + 1, KTRACE_GAP_SLOT))
        drop_records(audit, position + 1, position + 2, DROP_MALFORMED);
}

static void insert_gap(struct ktrace_audit *audit, uint64_t position, enum ktrace_gap gap,
                       uint64_t offset, uint64_t size)
{
    const struct ktrace_event *event =
        ktrace_window_insert_gap(audit->window, position, gap, offset, size);
    audit->last_gap = audit->window->audited;
    doubt_neighbours(audit, ktrace_window_position(audit->window, event));
}

// ---- Time ----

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

// Drops the records around `position` that a transfer has doubled, and those from `joint` on that
// it has spoilt. Returns whether there are any.
static bool drop_repeat(struct ktrace_audit *audit, uint64_t joint, uint64_t position)
{
    const struct ktrace_event *event = event_at(audit, position);
    uint64_t first = position;
    for (size_t earlier = 0;; audit->steps++) {
        if (first == audit->window->taken || earlier == 4)
            return false;
        const struct ktrace_event *other = event_at(audit, --first);
        if (are_same(other, event))
            break;
        earlier += is_timed(other) && other->ticks < event->ticks;
    }
    const uint64_t period = position - first;
    uint64_t from = position;
    uint64_t to = position + 1;
    while (to < search_end(audit, position) &&
           are_same(event_at(audit, to - period), event_at(audit, to)))
        to++;
    while (from - period > audit->window->taken &&
           are_same(event_at(audit, from - period - 1), event_at(audit, from - 1)))
        from--;
    if (to - from < 2)
        return false;
    // The first copy can end inside a record, which the second has whole.
    if (to - period < from && to < audit->window->added &&
        start_alike(event_at(audit, to - period), event_at(audit, to)))
        drop_records(audit, to - period, to - period + 1, DROP_REPEATED);
    const uint64_t offset = event_at(audit, from)->offset;
    if (joint < from)
        drop_records(audit, joint, from, DROP_MALFORMED);
    const uint64_t size = drop_records(audit, from, to, DROP_REPEATED);
    diagnostics_add(audit->diagnostics, DIAG_REPEATED, offset,
                    "the %" PRIu64 " bytes at byte %" PRIu64 " repeat those at byte %" PRIu64
                    ", and were dropped",
                    size, offset, event_at(audit, from - period)->offset);

    insert_gap(audit, to, KTRACE_GAP_SLOT, offset, size);
    return true;
}

// A step back in time: the records before it that are later than the one after it, and those after
// it that are earlier than the one before it.
struct step_back {
    uint64_t from, at, to; // positions: `at` is the first behind the step
    uint64_t ahead, behind;
    uint64_t high, low; // the times on each side
    bool follows_leap;  // of a second, or longer than the records ahead last
    bool catches_up;
    // The latest times ahead.
    uint64_t of_cpu[KTRACE_MAX_CPUS];
    uint64_t of_switch;
    uint64_t of_not_tiny;
    // What the records behind contradict.
    bool breaks_cpu_order;
    bool breaks_shared_order;
};

static void measure_ahead(struct ktrace_audit *audit, struct step_back *step, uint64_t slack)
{
    uint64_t earliest = step->high;
    for (uint64_t position = step->at; position > audit->window->taken; audit->steps++) {
        const struct ktrace_event *event = event_at(audit, --position);
        if (!is_timed(event))
            continue;
        // The record behind the step may itself be a little late.
        if (event->ticks <= step->low + max_u64(slack, (step->high - step->low) / 8)) {
            step->follows_leap = earliest - event->ticks >=
                                 min_u64(step->high - earliest, audit->kernel->ticks_per_second);
            return;
        }
        step->from = position;
        step->ahead++;
        earliest = min_u64(earliest, event->ticks);
        uint8_t cpu = 0;
        if (ktrace_is_punctual(event) && ktrace_event_cpu(event, &cpu))
            step->of_cpu[cpu] = max_u64(step->of_cpu[cpu], event->ticks);
        if (event->kind == KTRACE_CONTEXT_SWITCH)
            step->of_switch = max_u64(step->of_switch, event->ticks);
        if (ktrace_describe(event->kind)->shape != KTRACE_SHAPE_TINY)
            step->of_not_tiny = max_u64(step->of_not_tiny, event->ticks);
    }
}

// Only a tiny record can read the clock after it has its place. So only it can be ahead of that
// place, until its CPU logs again. Any record can be behind its place, but of a CPU's punctual ones
// only the first. Switches are logged under one lock.
static void measure_behind(struct ktrace_audit *audit, struct step_back *step, uint64_t slack)
{
    uint64_t overtaken = 0;
    bool has_logged[KTRACE_MAX_CPUS] = {0};
    for (uint64_t position = step->at; position < search_end(audit, step->at); position++) {
        const struct ktrace_event *event = event_at(audit, position);
        const uint64_t ticks = event->ticks + slack;
        audit->steps++;
        if (!is_timed(event))
            continue;
        step->catches_up = ticks >= step->high;
        if (step->catches_up)
            return;
        step->to = position + 1;
        step->behind++;
        // That is another step back, and gets its own turn.
        if (ticks < step->low)
            continue;
        uint8_t cpu = 0;
        if (ktrace_is_punctual(event) && ktrace_event_cpu(event, &cpu)) {
            const bool is_switch = event->kind == KTRACE_CONTEXT_SWITCH;
            step->breaks_cpu_order |= ticks < step->of_cpu[cpu];
            step->breaks_shared_order |= (is_switch && ticks < step->of_switch) ||
                                         (has_logged[cpu] && ticks < step->of_not_tiny);
            has_logged[cpu] = true;
        }
        overtaken += ticks < step->of_not_tiny;
        step->breaks_shared_order |= overtaken >= MOST_LATE_WRITERS;
    }
    step->breaks_shared_order |=
        step->behind > 1 &&
        step->high - step->low > audit->kernel->ticks_per_second / STALLS_PER_SECOND;
}

// Where one CPU's clock is ahead, the same step comes again whenever another CPU logs next.
static bool recurs(struct ktrace_audit *audit, const struct step_back *step)
{
    const uint64_t size = step->high - step->low;
    uint64_t previous = step->low;
    size_t count = 0;
    for (uint64_t position = step->at; position < search_end(audit, step->at) && count < 3;
         position++, audit->steps++) {
        const struct ktrace_event *event = event_at(audit, position);
        if (!is_timed(event))
            continue;
        const uint64_t again = subtract_saturating(previous, event->ticks);
        count += again >= size - size / 16 && again <= size + size / 16;
        previous = event->ticks;
    }
    return count == 3;
}

static void drop_wrong_side(struct ktrace_audit *audit, const struct step_back *step)
{
    // The side with fewer records is wrong. If time never catches up, the input may just have
    // ended.
    const bool is_ahead = step->ahead < step->behind || (!step->catches_up && step->follows_leap &&
                                                         (step->behind > 1 || step->ahead == 1));
    const uint64_t from = is_ahead ? step->from : step->at;
    uint64_t to = is_ahead ? step->at : step->to;
    while (!is_timed(event_at(audit, to - 1)))
        to--;
    const uint64_t offset = event_at(audit, from)->offset;
    diagnostics_add(audit->diagnostics, DIAG_WILD_TIME, offset,
                    "the record at byte %" PRIu64 " has a timestamp, %" PRIu64
                    ", that those around it contradict, and was dropped",
                    offset, event_at(audit, from)->ticks);
    const uint64_t size = drop_records(audit, from, is_ahead ? step->at : to, DROP_WILD_TIME);
    const bool is_alone = (is_ahead ? step->ahead : step->behind) == 1;
    if (!is_alone)
        diagnostics_add(
            audit->diagnostics, DIAG_HOLE, offset,
            "a hole of %" PRIu64 " bytes at byte %" PRIu64
            " holds records of another time (damage); the records around it were converted",
            size, offset);

    insert_gap(audit, to, is_alone ? KTRACE_GAP_SLOT : KTRACE_GAP_HOLE, offset, size);
}

// Returns whether it dropped records.
static NEVER_INLINE bool judge_step_back(struct ktrace_audit *audit, uint64_t position)
{
    const struct ktrace_event *event = event_at(audit, position);
    const struct ktrace_event *previous = timed_before(audit, position);
    if (previous == NULL || previous->ticks <= event->ticks || !has_steps_left(audit))
        return false;
    for (uint64_t at = position; at < min_u64(position + 2, audit->window->added); at++) {
        const struct ktrace_event *next = event_at(audit, at);
        if (is_timed(next) && next->ticks < previous->ticks && drop_repeat(audit, position, at))
            return true;
    }
    const uint64_t slack = ktrace_clock_slack(audit->kernel->ticks_per_second);
    if (previous->ticks - event->ticks <= slack)
        return false;
    struct step_back step = {.at = position, .high = previous->ticks, .low = event->ticks};
    measure_ahead(audit, &step, slack);
    measure_behind(audit, &step, slack);
    if (!step.breaks_cpu_order && (!step.breaks_shared_order || audit->clocks_differ))
        return false;
    if (!step.breaks_cpu_order && recurs(audit, &step)) {
        audit->clocks_differ = true;
        diagnostics_add(audit->diagnostics, DIAG_CLOCKS_DIFFER, event->offset,
                        "from byte %" PRIu64 " on the CPUs' clocks differ by about %" PRIu64
                        " ticks; later times and figures can be wrong by as much",
                        event->offset, step.high - step.low);
        return false;
    }
    drop_wrong_side(audit, &step);
    return true;
}

// ---- Switches ----

// Whether the switch takes another thread off its CPU than the last one put there.
static bool breaks_chain(const struct ktrace_audit *audit, const struct ktrace_event *event)
{
    const uint8_t cpu = ktrace_switch_of(event).cpu;
    return audit->running[cpu].koid != event->id && audit->running[cpu].position > audit->last_gap;
}

// The missing records lay behind the last good switch of every CPU whose chain they broke. Within
// that span, they are taken to have filled the longest silence.
static NEVER_INLINE void mark_missing_records(struct ktrace_audit *audit, uint64_t position)
{
    const struct ktrace_event *event = event_at(audit, position);
    bool has_switched[KTRACE_MAX_CPUS] = {0};
    uint64_t from = audit->window->taken + 1;
    for (uint64_t later = position; later < search_end(audit, position); later++) {
        const struct ktrace_event *next = event_at(audit, later);
        const uint8_t cpu = ktrace_switch_of(next).cpu;
        if (next->kind == KTRACE_GAP)
            break;
        if (next->kind != KTRACE_CONTEXT_SWITCH || has_switched[cpu])
            continue;
        has_switched[cpu] = true;
        if (breaks_chain(audit, next))
            from = max_u64(from, audit->running[cpu].position);
    }
    uint64_t place = position;
    uint64_t longest = 0;
    for (uint64_t latest = 0, at = from - 1; at <= position; at++) {
        const uint64_t ticks = event_at(audit, at)->ticks;
        if (latest != 0 && ticks > latest + longest) {
            longest = ticks - latest;
            place = at;
        }
        latest = max_u64(latest, ticks);
    }
    const uint64_t offset = event_at(audit, place)->offset;
    diagnostics_add(audit->diagnostics, DIAG_MISSING_RECORDS, offset,
                    "records are missing near byte %" PRIu64 ": the switch at byte %" PRIu64
                    " does not follow from the last one on CPU %u",
                    offset, event->offset, (unsigned)(uint8_t)event->b);
    insert_gap(audit, place, KTRACE_GAP_HOLE, offset, 0);
}

// ---- The pass ----

// Audits the event at the window's `audited`, and moves that on unless the window has changed.
static void audit_slow(struct ktrace_audit *audit, bool pauses_are_marked)
{
    struct ktrace_window *window = audit->window;
    const uint64_t position = window->audited;
    const struct ktrace_event *event = event_at(audit, position);
    if (event->kind == KTRACE_GAP) {
        audit->last_gap = position;
        doubt_neighbours(audit, position);
    } else if (event->ticks != 0) {
        if (event->ticks < audit->previous_ticks && judge_step_back(audit, position))
            return;
        audit->previous_ticks = event->ticks;
    }
    if (event->kind == KTRACE_CONTEXT_SWITCH) {
        if (pauses_are_marked && breaks_chain(audit, event)) {
            mark_missing_records(audit, position);
            return;
        }
        audit->running[(uint8_t)event->b].koid = event->a;
        audit->running[(uint8_t)event->b].position = position + 1;
    }
    window->audited++;
}

// Passes the events that are in order and leave the chains whole, up to the end of a batch.
static void audit_fast(struct ktrace_audit *audit, uint64_t end)
{
    const uint64_t start = audit->window->audited;
    const struct ktrace_event *const first = event_at(audit, start);
    const struct ktrace_event *const last =
        first + min_u64(end - start, KTRACE_BATCH_SIZE - start % KTRACE_BATCH_SIZE) - 1;
    const struct ktrace_event *event = first;
    uint64_t previous = audit->previous_ticks;
    for (; event != last && event->ticks >= previous && event->kind != KTRACE_GAP; event++) {
        if (event->kind == KTRACE_CONTEXT_SWITCH) {
            if (audit->running[(uint8_t)event->b].koid != event->id)
                break;
            audit->running[(uint8_t)event->b].koid = event->a;
            audit->running[(uint8_t)event->b].position = start + (uint64_t)(event - first) + 1;
        }
        previous = event->ticks;
    }
    audit->previous_ticks = previous;
    audit->window->audited += (uint64_t)(event - first);
}

void ktrace_audit_run(struct ktrace_audit *audit, bool pauses_are_marked, bool has_ended)
{
    const struct ktrace_window *window = audit->window;
    const uint64_t held_back = has_ended ? 0 : LOOKAHEAD;
    while (window->audited + held_back < window->added) {
        audit_fast(audit, window->added - held_back);
        audit_slow(audit, pauses_are_marked);
    }
    audit->due = (window->added / KTRACE_BATCH_SIZE + 1) * KTRACE_BATCH_SIZE;
}
