// Turns ticks into the nanoseconds that Perfetto shows. It scales the two halves of a count
// apart, which rounds a little lower than ticks_to_ns(). Doing the same makes our times equal its
// `ts`, and makes the same events tie.
#ifndef FXT_VIEWER_TIME_H
#define FXT_VIEWER_TIME_H

#include "base/bytes.h"

// Perfetto drops an event that is later.
#define VIEWER_MAX_NS ((uint64_t)INT64_MAX)

// Starts as all zeros.
struct viewer_clock {
    uint64_t ticks_per_second;
    uint64_t factor; // the nanoseconds of 2^32 ticks
    uint64_t high_ticks;
    uint64_t high_ns;
};

static inline bool viewer_clock_is_set(const struct viewer_clock *clock, uint64_t ticks,
                                       uint64_t ticks_per_second)
{
    return ticks >> 32 == clock->high_ticks && ticks_per_second == clock->ticks_per_second;
}

// For a time that the clock is set for. Saturates.
static inline uint64_t viewer_clock_read(const struct viewer_clock *clock, uint64_t ticks)
{
    // Dividing would take longer than decoding the record. The product is at most 1 too low.
    const uint64_t low = ticks & UINT32_MAX;
    uint64_t low_ns = low * (clock->factor >> 32) + (low * (clock->factor & UINT32_MAX) >> 32);
    low_ns += low * NS_PER_SECOND - low_ns * clock->ticks_per_second >= clock->ticks_per_second;
    return add_saturating(clock->high_ns, low_ns);
}

// `ticks_per_second` must not be 0. Saturates.
static inline uint64_t viewer_ns(struct viewer_clock *clock, uint64_t ticks,
                                 uint64_t ticks_per_second)
{
    if (!viewer_clock_is_set(clock, ticks, ticks_per_second)) {
        const uint64_t high = ticks >> 32;
        const uint64_t factor = (NS_PER_SECOND << 32) / ticks_per_second;
        *clock = (struct viewer_clock){ticks_per_second, factor, high,
                                       high != 0 && factor > UINT64_MAX / high ? UINT64_MAX
                                                                               : high * factor};
    }
    return viewer_clock_read(clock, ticks);
}

// The first tick that is shown at `ns` or later; UINT64_MAX if there is none.
static inline uint64_t viewer_first_tick(uint64_t ns, uint64_t ticks_per_second)
{
    struct viewer_clock clock = {0};
    uint64_t low = 0;
    for (uint64_t high = UINT64_MAX; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if (viewer_ns(&clock, middle, ticks_per_second) >= ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

#endif
