#include "ktrace/recovery/audit.h"

#include "ktrace/records/fields.h"
#include "ktrace/records/frame.h"

#include <inttypes.h>

enum {
    LOOKAHEAD = 5 * KTRACE_BATCH_SIZE, // more events than 64 KiB can hold
    CHAIN_LAG = 4 * KTRACE_BATCH_SIZE, // so that times are judged before the switches around them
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
    doubt_neighbours(audit, ktrace_window_position(audit->window, event));
}

// Other records can end in the middle of one of ours, which then has their tag and our time.
// Nothing tells that from a true record. So the first behind them is kept, with a gap on each side:
// it starts and ends nothing.
static void isolate_next_record(struct ktrace_audit *audit, uint64_t position)
{
    const struct ktrace_event *gap = event_at(audit, position);
    const bool follows_records =
        gap->b != 0 ||
        (position > audit->window->taken && event_at(audit, position - 1)->kind == KTRACE_UNUSABLE);
    if (gap->a != KTRACE_GAP_HOLE || !follows_records || !has_steps_left(audit))
        return;
    const uint64_t end = search_end(audit, position);
    for (; position < end && !is_timed(event_at(audit, position)); audit->steps++)
        position++;
    if (position + 1 >= end)
        return;
    const struct ktrace_event *next = event_at(audit, position + 1);
    if (next->kind != KTRACE_GAP || next->a != KTRACE_GAP_HOLE)
        ktrace_window_insert_gap(audit->window, position + 1, KTRACE_GAP_HOLE, next->offset, 0);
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
    uint64_t from, last, at, to; // positions: `last` is the last ahead, and `at` the first behind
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
    for (uint64_t position = step->last + 1; position > audit->window->taken; audit->steps++) {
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

// Whether no kernel logs the event at `at` behind that at `last`, whatever lies between them.
static bool is_impossible(struct ktrace_audit *audit, struct step_back *step, uint64_t last,
                          uint64_t at)
{
    const uint64_t slack = ktrace_clock_slack(audit->kernel->ticks_per_second);
    const uint64_t high = event_at(audit, last)->ticks;
    const uint64_t low = event_at(audit, at)->ticks;
    if (high <= low + slack)
        return false;
    *step = (struct step_back){.last = last, .at = at, .high = high, .low = low};
    measure_ahead(audit, step, slack);
    measure_behind(audit, step, slack);
    return step->breaks_cpu_order || (step->breaks_shared_order && !audit->clocks_differ);
}

// Whether a stalled CPU at most is needed to explain these two in a row.
static bool may_follow(struct ktrace_audit *audit, uint64_t last, uint64_t at)
{
    struct step_back step;
    return event_at(audit, last)->ticks <=
               event_at(audit, at)->ticks + audit->kernel->ticks_per_second / STALLS_PER_SECOND &&
           !is_impossible(audit, &step, last, at);
}

// A wrong time can lie beside a true step back, and the records on that side of it are not to
// blame. So if all is well without one of the two at the step, only that one goes.
static void blame_one_record(struct ktrace_audit *audit, struct step_back *step)
{
    const struct ktrace_event *before = timed_before(audit, step->last);
    uint64_t after = step->at + 1;
    while (after < step->to && !is_timed(event_at(audit, after)))
        after++;
    if (step->behind > 1 && may_follow(audit, step->last, after)) {
        step->behind = 1;
        step->to = step->at + 1;
    }
    if (step->ahead > 1 &&
        may_follow(audit, ktrace_window_position(audit->window, before), step->at)) {
        step->ahead = 1;
        step->from = step->last;
    }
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
static NEVER_INLINE bool judge_step_back(struct ktrace_audit *audit, uint64_t position,
                                         const struct ktrace_event *previous)
{
    if (!has_steps_left(audit))
        return false;
    for (uint64_t at = position; at < min_u64(position + 2, audit->window->added); at++) {
        const struct ktrace_event *next = event_at(audit, at);
        if (is_timed(next) && next->ticks < previous->ticks && drop_repeat(audit, position, at))
            return true;
    }
    struct step_back step;
    if (!is_impossible(audit, &step, ktrace_window_position(audit->window, previous), position))
        return false;
    if (!step.breaks_cpu_order && recurs(audit, &step)) {
        const uint64_t offset = event_at(audit, position)->offset;
        audit->clocks_differ = true;
        diagnostics_add(audit->diagnostics, DIAG_CLOCKS_DIFFER, offset,
                        "from byte %" PRIu64 " on the CPUs' clocks differ by about %" PRIu64
                        " ticks; later times and figures can be wrong by as much",
                        offset, step.high - step.low);
        return false;
    }
    blame_one_record(audit, &step);
    drop_wrong_side(audit, &step);
    return true;
}

// ---- Switches ----

// Where each CPU's last switch is, if the window has one with no gap behind it.
struct last_switches {
    uint64_t after[KTRACE_MAX_CPUS]; // its position plus 1, or 0
    bool has_gap;
};

static struct last_switches find_last_switches(const struct ktrace_audit *audit, uint64_t position)
{
    struct last_switches last = {.has_gap = audit->window->gaps > 0};
    for (; position > audit->window->taken; position--) {
        const struct ktrace_event *event = event_at(audit, position - 1);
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
           (after != 0 ? event_at(audit, after - 1)->a != event->id : !last->has_gap);
}

// The missing records lay behind the last good switch of every CPU whose chain they broke. Within
// that span, they are taken to have filled the longest silence.
static void mark_missing_records(struct ktrace_audit *audit, uint64_t position,
                                 const struct last_switches *last)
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
        if (is_unexplained(audit, last, next))
            from = max_u64(from, last->after[cpu]);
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

// Whether the bytes straight behind the record are damaged.
static bool touches_damage(const struct ktrace_audit *audit, uint64_t position)
{
    if (position + 1 == audit->window->added)
        return false;
    const struct ktrace_event *next = event_at(audit, position + 1);
    if (next->kind == KTRACE_UNUSABLE)
        return next->a == DROP_WILD_TIME;
    return next->kind == KTRACE_GAP && next->a != KTRACE_GAP_PAUSE && next->c != 0;
}

static NEVER_INLINE void judge_broken_chain(struct ktrace_audit *audit, uint64_t position)
{
    const struct last_switches last = find_last_switches(audit, position);
    if (!is_unexplained(audit, &last, event_at(audit, position)))
        return;
    // Damage that began inside this switch explains it with no second fault.
    if (touches_damage(audit, position))
        drop_records(audit, position, position + 1, DROP_MALFORMED);
    else
        mark_missing_records(audit, position, &last);
}

// ---- The passes ----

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
        const struct ktrace_event *event = event_at(audit, position);
        if (event->kind == KTRACE_GAP) {
            doubt_neighbours(audit, position);
            isolate_next_record(audit, position);
        } else if (event->ticks != 0) {
            const struct ktrace_event *previous = timed_before(audit, position);
            if (previous != NULL && event->ticks < previous->ticks &&
                judge_step_back(audit, position, previous))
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
        const struct ktrace_event *event = event_at(audit, position);
        const uint64_t next = min_u64(position + stride(event), window->added);
        if (event->breaks_chain && pauses_are_marked)
            judge_broken_chain(audit, position);
        position = max_u64(next, window->taken);
    }
    audit->chained = position;
}

void ktrace_audit_run(struct ktrace_audit *audit, bool pauses_are_marked, bool has_ended)
{
    audit_times(audit, has_ended ? 0 : LOOKAHEAD);
    audit_chains(audit, has_ended ? 0 : LOOKAHEAD + CHAIN_LAG, pauses_are_marked);
    audit->due = (audit->window->added / KTRACE_BATCH_SIZE + 1) * KTRACE_BATCH_SIZE;
}
