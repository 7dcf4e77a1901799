#include "import/history.h"

#include "base/bytes.h"

#include <string.h>

enum {
    SPANS = 32,
    INNER_DEPTH = 8,
};

struct span {
    uint64_t start;
    uint64_t end;
};

// Oldest first; none overlaps another.
struct history {
    size_t count;
    struct span spans[SPANS];
    size_t depth; // of the slices, outermost first, that the next may lie inside
    struct span parents[INNER_DEPTH];
};

struct history *history_new(struct heap *heap, uint64_t unknown_until)
{
    struct history *history = heap_alloc(heap, 1, sizeof(struct history));
    history_add(history, 0, unknown_until, false);
    return history;
}

void history_add(struct history *history, uint64_t start, uint64_t end, bool is_complete)
{
    if (history == NULL)
        return;
    struct span *spans = history->spans;
    history->depth = is_complete;
    history->parents[0] = (struct span){start, end};
    while (history->count > 0 &&
           (spans[history->count - 1].end > start || spans[history->count - 1].start >= start)) {
        history->count--;
        history->depth = 0;
        start = min_u64(start, spans[history->count].start);
        end = max_u64(end, spans[history->count].end);
    }
    // Two spans in the middle become one: a new slice mostly encloses the last few, or a long run.
    if (history->count == SPANS) {
        spans[SPANS / 2].end = spans[SPANS / 2 + 1].end;
        memmove(&spans[SPANS / 2 + 1], &spans[SPANS / 2 + 2],
                (SPANS / 2 - 2) * sizeof(struct span));
        history->count--;
    }
    spans[history->count++] = (struct span){start, end};
}

bool history_take_inner(struct history *history, uint64_t start, uint64_t end)
{
    size_t depth = history->depth;
    while (depth > 0 && history->parents[depth - 1].end <= start &&
           history->parents[depth - 1].start < start)
        depth--;
    if (depth == 0 || depth == INNER_DEPTH || start > end ||
        start < history->parents[depth - 1].start || end > history->parents[depth - 1].end)
        return false;
    history->parents[depth] = (struct span){start, end};
    history->depth = depth + 1;
    return true;
}

uint64_t history_fit_start(const struct history *history, uint64_t start, uint64_t earliest,
                           uint64_t margin)
{
    start = max_u64(start, earliest);
    for (size_t i = 0; i < history->count; i++) {
        const struct span span = history->spans[i];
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
