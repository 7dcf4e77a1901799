#include "ktrace/recovery/timing.h"

#include "base/clock.h"

enum {
    NEIGHBOURS = 16, // how many later times a doubtful one is held against
    SETTLED = 4,     // after so many events, a step back that lasts is a run's end
    EARLY_RECORDS = 512,
    DENSE_RECORDS = 2048,
    SECONDS_PER_HOUR = 3600,
};

struct neighbours {
    uint64_t ticks[NEIGHBOURS];
    size_t count;
    size_t unbroken;       // how many come before the first bytes that are no record
    bool end_before_zeros; // as the records in a dump do
};

void ktrace_timing_init(struct ktrace_timing *timing, const struct ktrace_kernel *kernel)
{
    // Perfetto drops what lies 2^63 ns or more after boot. Half of that leaves room for sums.
    *timing = (struct ktrace_timing){
        .second = kernel->ticks_per_second + min_u64(kernel->clock_spread, UINT64_C(1) << 48),
        .clock_spread = kernel->clock_spread,
        .may_be_circular = kernel->generation >= KTRACE_GEN_2021,
        .highest = min_u64(ns_to_ticks(INT64_MAX / 2, kernel->ticks_per_second), INT64_MAX),
    };
}

bool ktrace_time_may_follow(const struct ktrace_timing *timing, uint64_t ticks, uint64_t next)
{
    return next >= subtract_saturating(ticks, timing->second) &&
           next <= add_saturating(ticks, timing->second * SECONDS_PER_HOUR);
}

static struct neighbours peek(const struct ktrace_timing *timing, const struct ktrace_place *place)
{
    struct neighbours next = {0};
    struct ktrace_frame frame;
    size_t end = place->frame.size;
    bool is_broken = false;
    for (size_t at = end; next.count < NEIGHBOURS &&
                          ktrace_next_exact(place->framer, place->bytes, place->size, &at, &frame);
         at = end) {
        if (frame.kind == KTRACE_TICKS_PER_MS)
            break;
        is_broken |=
            at != end &&
            ktrace_frame_at(place->framer, place->bytes + end, place->size - end).size != at - end;
        end = at + frame.size;
        const uint64_t ticks = load_le64(place->bytes + at + frame.time_at);
        if (frame.time_at != 0 && ticks <= timing->highest)
            next.ticks[next.count++] = ticks;
        next.unbroken = is_broken ? next.unbroken : next.count;
    }
    next.end_before_zeros =
        place->size - end >= KTRACE_MAX_RECORD && load_le64(place->bytes + end) == 0;
    return next;
}

static size_t count_between(const struct neighbours *next, uint64_t lowest, uint64_t highest)
{
    size_t count = 0;
    for (size_t i = 0; i < next->count; i++)
        count += next->ticks[i] >= lowest && next->ticks[i] <= highest;
    return count;
}

// A first time that lies alone, far from a full set of later ones.
static bool is_wild_start(const struct ktrace_timing *timing, uint64_t ticks,
                          const struct neighbours *next)
{
    const uint64_t a_second_before = subtract_saturating(ticks, timing->second);
    if (next->count >= 2 && count_between(next, a_second_before, UINT64_MAX) == 0)
        return true;
    // A true first event can be followed by a long silence, but not by one that is a thousand
    // times the machine's uptime.
    const uint64_t silence =
        max_u64(timing->second, ticks < UINT64_MAX / 1000 ? ticks * 1000 : UINT64_MAX);
    return next->count == NEIGHBOURS && count_between(next, 0, add_saturating(ticks, silence)) == 0;
}

// The earliest of the first times, leaving out an earlier run that starts among them.
static uint64_t find_origin(const struct ktrace_timing *timing, uint64_t first,
                            const struct neighbours *next)
{
    size_t count = 0;
    for (size_t i = 0; i < next->count; i++)
        count = next->ticks[i] >= first ? i + 1 : count;
    const bool step_back_lasts = next->count == NEIGHBOURS || next->unbroken <= count ||
                                 (next->end_before_zeros && next->count > count + 1);
    if (count + 1 < SETTLED || !step_back_lasts)
        count = next->count;
    uint64_t origin = first;
    for (size_t i = 0; i < count; i++) {
        if (next->ticks[i] >= subtract_saturating(first, timing->second) && next->ticks[i] != 0)
            origin = min_u64(origin, next->ticks[i]);
    }
    return origin;
}

// After a pause or a long sleep time stays where it leapt to; after a wild time it comes back.
static enum time_verdict judge_leap(const struct ktrace_timing *timing,
                                    const struct ktrace_place *place, uint64_t position)
{
    const uint64_t ticks = ktrace_place_ticks(place);
    const struct neighbours next = peek(timing, place);
    const uint64_t hour = timing->second * SECONDS_PER_HOUR;
    const uint64_t near = ticks - timing->second;
    const size_t back = count_between(
        &next, max_u64(timing->origin, subtract_saturating(timing->now, timing->second)), near - 1);
    const size_t along = count_between(&next, near, ticks + hour);
    if (back > 0 || along > 0)
        return along > back ? TIME_CURRENT : TIME_WILD;
    // Nothing follows to tell by. Only a sparse trace has room for a long last silence.
    const uint64_t so_far = min_u64(timing->now - timing->origin, UINT64_MAX / 10);
    const uint64_t longest =
        max_u64(10 * so_far, position < DENSE_RECORDS ? hour : 60 * timing->second);
    return ticks - timing->now <= longest ? TIME_CURRENT : TIME_WILD;
}

static enum time_verdict judge_lag(const struct ktrace_timing *timing,
                                   const struct ktrace_place *place, uint64_t position)
{
    const uint64_t ticks = ktrace_place_ticks(place);
    // A tiny record reads the clock after it has its place, so it cannot be much older than
    // those before it. No record can be older than the start of tracing, but in a circular
    // buffer that lies long before the first record kept.
    const bool is_tiny = ktrace_describe(place->frame.kind)->shape == KTRACE_SHAPE_TINY;
    const bool may_lag = !is_tiny || position < EARLY_RECORDS;
    const bool lags_in_ring =
        timing->may_be_circular && !is_tiny && timing->now - ticks <= timing->second / 4;
    if (!lags_in_ring && (!may_lag || timing->origin - ticks > timing->second / 1000))
        return TIME_STALE;
    const struct neighbours next = peek(timing, place);
    for (size_t i = 0; i < next.count; i++) {
        if (!ktrace_time_is_stale(timing, next.ticks[i]))
            return TIME_CURRENT;
    }
    return place->ends_input && place->size == place->frame.size ? TIME_CURRENT : TIME_STALE;
}

enum time_verdict ktrace_judge_time(struct ktrace_timing *timing, const struct ktrace_place *place,
                                    uint64_t position)
{
    const uint64_t ticks = ktrace_place_ticks(place);
    if (ticks > timing->highest)
        return TIME_WILD;
    enum time_verdict verdict = TIME_CURRENT;
    if (!timing->has_started) {
        const struct neighbours next = peek(timing, place);
        if (is_wild_start(timing, ticks, &next))
            return TIME_WILD;
        timing->has_started = true;
        timing->origin = find_origin(timing, ticks, &next);
    } else if (ktrace_time_is_stale(timing, ticks)) {
        verdict = judge_lag(timing, place, position);
    } else if (ticks > timing->now + timing->second) {
        verdict = judge_leap(timing, place, position);
    }
    if (verdict != TIME_CURRENT)
        return verdict;

    const uint64_t margin = timing->second / 4;
    // If time has come back from a leap, the audit finds out which side of that is wrong.
    timing->now = ticks + timing->second < timing->now ? ticks : max_u64(timing->now, ticks);
    timing->low =
        max_u64(min_u64(timing->origin, timing->now), subtract_saturating(timing->now, margin));
    timing->span = min_u64(timing->now + margin, timing->highest) - timing->low + 1;
    return TIME_CURRENT;
}
