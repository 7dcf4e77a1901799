// The latest spans of a track in which no slice may start: closed slices, and time off the CPU.
// A slice that the kernel timed itself is logged at its end, and may enclose these.
#ifndef IMPORT_TRACKERS_CLOSED_SLICES_H
#define IMPORT_TRACKERS_CLOSED_SLICES_H

#include "base/bytes.h"
#include "base/heap.h"

struct closed_slices;

// Up to `unknown_until`, the track may hold anything.
struct closed_slices *closed_slices_new(struct heap *heap, uint64_t unknown_until);

// For a span that ends no earlier than all before it. If it `may_be_parent` and encloses nothing,
// slices that are logged after it may lie inside it.
void closed_slices_add(struct closed_slices *closed, uint64_t start, uint64_t end,
                       bool may_be_parent);

// Whether a slice nests inside those logged just before it; if so, it is noted.
bool closed_slices_take_child(struct closed_slices *closed, uint64_t start, uint64_t end);

// The nearest start at which a new slice nests. It must begin `margin` before those it encloses.
uint64_t closed_slices_fit_start(const struct closed_slices *closed, uint64_t start,
                                 uint64_t earliest, uint64_t margin);

#endif
