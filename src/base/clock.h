// Conversions between a trace's ticks and nanoseconds. They round down, and saturate.
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>

// `ticks_per_second` must not be 0.
uint64_t ticks_to_ns(uint64_t ticks, uint64_t ticks_per_second);
uint64_t ns_to_ticks(uint64_t ns, uint64_t ticks_per_second);

#endif
