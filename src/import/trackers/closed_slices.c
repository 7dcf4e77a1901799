#include "import/trackers/closed_slices.h"

#include <string.h>

enum {
    SPANS = 32,
    INNER_DEPTH = 8,
};

struct closed_span {
    uint64_t start;
    uint64_t end;
};

// Oldest first; none overlaps another.
struct closed_slices {
    size_t count;
    struct closed_span spans[SPANS];
    size_t depth; // of the slices, outermost first, that the next may lie inside
    struct closed_span parents[INNER_DEPTH];
};

struct closed_slices *closed_slices_new(struct heap *heap, uint64_t unknown_until)
{
    struct closed_slices *closed = heap_alloc(heap, 1, sizeof(struct closed_slices));
    closed_slices_add(closed, 0, unknown_until, false);
    return closed;
}

void closed_slices_add(struct closed_slices *closed, uint64_t start, uint64_t end,
                       bool may_be_parent)
{
    struct closed_span *spans = closed->spans;
    closed->depth = may_be_parent;
    closed->parents[0] = (struct closed_span){start, end};
    while (closed->count > 0 &&
           (spans[closed->count - 1].end > start || spans[closed->count - 1].start >= start)) {
        closed->count--;
        closed->depth = 0;
        start = min_u64(start, spans[closed->count].start);
        end = max_u64(end, spans[closed->count].end);
    }
    // Two spans in the middle become one: a new slice mostly encloses the last few, or a long run.
    if (closed->count == SPANS) {
        spans[SPANS / 2].end = spans[SPANS / 2 + 1].end;
        memmove(&spans[SPANS / 2 + 1], &spans[SPANS / 2 + 2],
                (SPANS / 2 - 2) * sizeof(struct closed_span));
        closed->count--;
    }
    spans[closed->count++] = (struct closed_span){start, end};
}

bool closed_slices_take_child(struct closed_slices *closed, uint64_t start, uint64_t end)
{
    size_t depth = closed->depth;
    while (depth > 0 && closed->parents[depth - 1].end <= start &&
           closed->parents[depth - 1].start < start)
        depth--;
    if (depth == 0 || depth == INNER_DEPTH || start > end ||
        start < closed->parents[depth - 1].start || end > closed->parents[depth - 1].end)
        return false;
    closed->parents[depth] = (struct closed_span){start, end};
    closed->depth = depth + 1;
    return true;
}

uint64_t closed_slices_fit_start(const struct closed_slices *closed, uint64_t start,
                                 uint64_t earliest, uint64_t margin)
{
    start = max_u64(start, earliest);
    for (size_t i = 0; i < closed->count; i++) {
        const struct closed_span span = closed->spans[i];
        if (span.end <= start && span.start < start) {
            earliest = max_u64(earliest, span.end + margin);
            continue;
        }
        if (span.start >= start + margin)
            break;
        // The two start together: there may be room to start just before.
        if (span.start >= start && span.start >= earliest + margin)
            return span.start - margin;
        start = earliest = max_u64(start, span.end);
    }
    return start;
}
