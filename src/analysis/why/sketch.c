#include "analysis/why/sketch.h"

enum {
    MOST_STROKES = 320
};

static void merge(struct stroke *later, struct stroke earlier)
{
    const bool are_alike = earlier.thread == later->thread && earlier.state == later->state;
    const uint64_t duration_ns = later->duration_ns + earlier.duration_ns;
    const uint64_t high_ns = max_u64(earlier.lead_ns, later->lead_ns);
    const uint64_t low_ns = min_u64(earlier.lead_ns, later->lead_ns);
    if (earlier.lead_ns > later->lead_ns)
        *later = earlier;
    // An arrow must lead to the thread that is drawn.
    later->wake = earlier.thread == later->thread ? earlier.wake : later->wake;
    later->start_ns = earlier.start_ns;
    later->duration_ns = duration_ns;
    later->lead_ns = are_alike ? high_ns + low_ns : high_ns - low_ns;
}

static void append(struct sketch *sketch, struct stroke stroke)
{
    struct stroke *later = &sketch->strokes[sketch->count - (sketch->count > 0)];
    if (sketch->count > 0 &&
        later->duration_ns + stroke.duration_ns <=
            (later->thread == stroke.thread ? sketch->grain_ns : sketch->mixed_grain_ns))
        merge(later, stroke);
    else
        sketch->strokes[sketch->count++] = stroke;
}

// The turns from thread to thread are kept for as long as there is room for them.
static void coarsen(struct sketch *sketch, uint64_t by_ns)
{
    size_t turns = 0;
    for (size_t i = 1; i < MOST_STROKES; i++)
        turns += sketch->strokes[i].thread != sketch->strokes[i - 1].thread;
    sketch->grain_ns += by_ns;
    sketch->mixed_grain_ns += turns > MOST_STROKES / 2 ? by_ns : 0;
    sketch->count = 0;
    for (size_t i = 0; i < MOST_STROKES; i++)
        append(sketch, sketch->strokes[i]);
}

void sketch_add(struct sketch *sketch, struct heap *heap, const struct operation *operation,
                const struct path_step *step, struct path_wake wake)
{
    while (sketch->count == MOST_STROKES)
        coarsen(sketch, operation->duration_ns / (4 * (uint64_t)MOST_STROKES) + 1);
    sketch->strokes = list_make_room(heap, sketch->strokes, sketch->count, &sketch->capacity,
                                     sizeof *sketch->strokes);
    append(sketch,
           (struct stroke){step->start_ns, step->duration_ns, step->duration_ns, step->link.thread,
                           step->lock_waiter, step->link.state, step->link.is_inferred, wake});
}
