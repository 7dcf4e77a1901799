#include "ktrace/recovery/time_order.h"

#include "ktrace/recovery/edges.h"
#include "ktrace/recovery/repeats.h"

#include <inttypes.h>

enum {
    MOST_LATE_WRITERS = 16, // that are held up at once, between the clock and the log
    CONVINCING_STEPS = 3,
    STALLS_PER_SECOND = 10, // a CPU was never seen to stall for a third as long
};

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
        const struct ktrace_event *event = audit_at(audit, --position);
        if (!audit_is_timed(event))
            continue;
        // The record after the step may itself be a little late.
        if (event->ticks <= step->low + max_u64(slack, (step->high - step->low) / 8)) {
            step->follows_leap = earliest - event->ticks >=
                                 min_u64(step->high - earliest, audit->kernel->ticks_per_second);
            return;
        }
        step->from = position;
        step->ahead++;
        earliest = min_u64(earliest, event->ticks);
        uint8_t cpu = 0;
        if (ktrace_is_logged_irqs_off(event) && ktrace_event_cpu(event, &cpu))
            step->of_cpu[cpu] = max_u64(step->of_cpu[cpu], event->ticks);
        if (event->kind == KTRACE_CONTEXT_SWITCH)
            step->of_switch = max_u64(step->of_switch, event->ticks);
        if (ktrace_describe(event->kind)->shape != KTRACE_SHAPE_TINY)
            step->of_not_tiny = max_u64(step->of_not_tiny, event->ticks);
    }
}

// Only a tiny record can read the clock after it has its place. So only it can be ahead of that
// place, until its CPU logs again. Any record can be behind its place, but of a CPU's irqs-off ones
// only the first. Switches are logged under one lock.
static void measure_behind(struct ktrace_audit *audit, struct step_back *step, uint64_t slack)
{
    uint64_t overtaken = 0;
    bool has_logged[KTRACE_MAX_CPUS] = {0};
    for (uint64_t position = step->at; position < audit_search_end(audit, step->at); position++) {
        const struct ktrace_event *event = audit_at(audit, position);
        const uint64_t ticks = event->ticks + slack;
        audit->steps++;
        if (!audit_is_timed(event))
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
        if (ktrace_is_logged_irqs_off(event) && ktrace_event_cpu(event, &cpu)) {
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

// Whether no kernel logs the event at `at` after that at `last`, whatever lies between them.
static bool is_impossible(struct ktrace_audit *audit, struct step_back *step, uint64_t last,
                          uint64_t at)
{
    const uint64_t slack = ktrace_clock_slack(audit->kernel->ticks_per_second);
    const uint64_t high = audit_at(audit, last)->ticks;
    const uint64_t low = audit_at(audit, at)->ticks;
    if (high <= low + slack)
        return false;
    *step = (struct step_back){.last = last, .at = at, .high = high, .low = low};
    measure_ahead(audit, step, slack);
    measure_behind(audit, step, slack);
    return step->breaks_cpu_order || (step->breaks_shared_order && !audit->clocks_differ);
}

// Where one CPU's clock is ahead, the same step comes again whenever another CPU logs next. Stalls
// can be of one length too, so one of the steps must be more than a stall explains.
static bool recurs(struct ktrace_audit *audit, const struct step_back *step)
{
    const uint64_t size = step->high - step->low;
    size_t count = 0;
    bool exceeds_stalls = false;
    for (uint64_t last = step->at, at = last + 1; at < audit_search_end(audit, step->at);
         at++, audit->steps++) {
        if (!audit_is_timed(audit_at(audit, at)))
            continue;
        const uint64_t again =
            subtract_saturating(audit_at(audit, last)->ticks, audit_at(audit, at)->ticks);
        if (again >= size - size / 16 && again <= size + size / 16) {
            struct step_back other;
            exceeds_stalls = exceeds_stalls || !audit_has_steps_left(audit) ||
                             is_impossible(audit, &other, last, at);
            if (++count >= CONVINCING_STEPS && exceeds_stalls)
                return true;
        }
        last = at;
    }
    return false;
}

// Whether a stalled CPU at most is needed to explain these two in a row.
static bool may_follow(struct ktrace_audit *audit, uint64_t last, uint64_t at)
{
    struct step_back step;
    return audit_at(audit, last)->ticks <=
               audit_at(audit, at)->ticks + audit->kernel->ticks_per_second / STALLS_PER_SECOND &&
           !is_impossible(audit, &step, last, at);
}

// A wrong time can lie beside a true step back, and the records on that side of it are not to
// blame. So if all is well without one of the two at the step, only that one goes.
static void blame_one_record(struct ktrace_audit *audit, struct step_back *step)
{
    const struct ktrace_event *before = audit_timed_before(audit, step->last);
    uint64_t after = step->at + 1;
    while (after < step->to && !audit_is_timed(audit_at(audit, after)))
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
    while (!audit_is_timed(audit_at(audit, to - 1)))
        to--;
    const uint64_t offset = audit_at(audit, from)->offset;
    diagnostics_add(audit->diagnostics, DIAG_WILD_TIME, offset,
                    "the record at byte %" PRIu64 " has a timestamp, %" PRIu64
                    ", that those around it contradict, and was dropped",
                    offset, audit_at(audit, from)->ticks);
    const uint64_t size = audit_drop(audit, from, is_ahead ? step->at : to, DROP_WILD_TIME);
    const bool is_alone = (is_ahead ? step->ahead : step->behind) == 1;
    if (!is_alone)
        diagnostics_add(
            audit->diagnostics, DIAG_HOLE, offset,
            "a hole of %" PRIu64 " bytes at byte %" PRIu64
            " holds records of another time (damage); the records around it were converted",
            size, offset);

    ktrace_mark_damage(audit, to, is_alone ? KTRACE_GAP_SLOT : KTRACE_GAP_HOLE, offset, size);
}

NEVER_INLINE bool ktrace_judge_step_back(struct ktrace_audit *audit, uint64_t position,
                                         const struct ktrace_event *previous)
{
    if (!audit_has_steps_left(audit))
        return false;
    for (uint64_t at = position; at < min_u64(position + 2, audit->window->added); at++) {
        const struct ktrace_event *next = audit_at(audit, at);
        if (audit_is_timed(next) && next->ticks < previous->ticks &&
            ktrace_drop_repeat(audit, position, at))
            return true;
    }
    struct step_back step;
    if (!is_impossible(audit, &step, ktrace_window_position(audit->window, previous), position))
        return false;
    if (!step.breaks_cpu_order && recurs(audit, &step)) {
        const uint64_t offset = audit_at(audit, position)->offset;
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
