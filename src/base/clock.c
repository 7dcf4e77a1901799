#include "base/clock.h"

#include "base/bytes.h"

// value * multiplier / divisor for a value below the divisor, by long multiplication: ISO C has
// no 128-bit type.
static uint64_t scale_fraction(uint64_t value, uint64_t multiplier, uint64_t divisor)
{
    if (value == 0 || multiplier <= UINT64_MAX / value)
        return value * multiplier / divisor;
    uint64_t quotient = 0;
    uint64_t remainder = 0;
    for (int bit = 63; bit >= 0; bit--) {
        const uint64_t addends[] = {remainder, (multiplier >> bit & 1) != 0 ? value : 0};
        quotient *= 2;
        for (size_t i = 0; i < COUNT_OF(addends); i++) {
            if (remainder >= divisor - addends[i]) {
                remainder -= divisor - addends[i];
                quotient++;
            } else {
                remainder += addends[i];
            }
        }
    }
    return quotient;
}

static uint64_t scale(uint64_t value, uint64_t multiplier, uint64_t divisor)
{
    const uint64_t whole = value / divisor;
    if (whole != 0 && multiplier > UINT64_MAX / whole)
        return UINT64_MAX;
    return add_saturating(whole * multiplier, scale_fraction(value % divisor, multiplier, divisor));
}

uint64_t ticks_to_ns(uint64_t ticks, uint64_t ticks_per_second)
{
    return scale(ticks, NS_PER_SECOND, ticks_per_second);
}

uint64_t ns_to_ticks(uint64_t ns, uint64_t ticks_per_second)
{
    return scale(ns, ticks_per_second, NS_PER_SECOND);
}
