#include "analysis/why/sketch.h"

enum {
    MOST_STROKES = 320
};

static void append(struct sketch *sketch, struct stroke stroke)
{
    struct stroke *later = &sketch->strokes[sketch->count - (sketch->count > 0)];
    if (sketch->count == 0 || later->duration_ns + stroke.duration_ns > sketch->grain_ns) {
        sketch->strokes[sketch->count++] = stroke;
        return;
    }
    const uint64_t duration_ns = later->duration_ns + stroke.duration_ns;
    // An arrow must lead to the thread that is drawn.
    const bool keeps_wake = stroke.longest_ns > later->longest_ns || stroke.thread == later->thread;
    if (stroke.longest_ns > later->longest_ns)
        *later = stroke;
    later->wake = keeps_wake ? stroke.wake : later->wake;
    later->start_ns = stroke.start_ns;
    later->duration_ns = duration_ns;
}

void sketch_add(struct sketch *sketch, struct heap *heap, const struct operation *operation,
                const struct path_step *step, struct path_wake wake)
{
    while (sketch->count == MOST_STROKES) {
        sketch->grain_ns += operation->duration_ns / (4 * (uint64_t)MOST_STROKES) + 1;
        sketch->count = 0;
        for (size_t i = 0; i < MOST_STROKES; i++)
            append(sketch, sketch->strokes[i]);
    }
    sketch->strokes = list_make_room(heap, sketch->strokes, sketch->count, &sketch->capacity,
                                     sizeof *sketch->strokes);
    append(sketch,
           (struct stroke){step->start_ns, step->duration_ns, step->duration_ns, step->link.thread,
                           step->lock_waiter, step->link.state, step->link.is_inferred, wake});
}
