// The latest closed slices of a track. A slice that the kernel timed itself is logged at its end,
// and may enclose these, but must not start inside one.
#ifndef IMPORT_HISTORY_H
#define IMPORT_HISTORY_H

#include "base/heap.h"

#include <stdbool.h>
#include <stdint.h>

struct history;

// Up to `unknown_until`, the track may hold anything.
struct history *history_new(struct heap *heap, uint64_t unknown_until);

// For a slice that ends no earlier than all before it. Does nothing if `history` is NULL.
// If it `is_complete` and encloses nothing, slices that are logged after it may lie inside it.
void history_add(struct history *history, uint64_t start, uint64_t end, bool is_complete);

// Whether a slice nests inside those logged just before it; if so, it is noted.
bool history_take_inner(struct history *history, uint64_t start, uint64_t end);

// The nearest start at which a new slice nests. It must begin `margin` before those it encloses.
uint64_t history_fit_start(const struct history *history, uint64_t start, uint64_t earliest,
                           uint64_t margin);

#endif
