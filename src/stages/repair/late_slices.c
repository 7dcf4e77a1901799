#include "stages/repair/late_slices.h"

enum {
    MAX_HELD = 4,
    ROOM_NS = 2,
};

void late_slices_hold(struct repair_trackers *trackers, struct repair_notes *notes,
                      const struct ordered *begin)
{
    if (notes->held == NULL)
        notes->held = heap_alloc(trackers->context.heap, MAX_HELD, sizeof(struct ordered *));
    if (notes->held_count < MAX_HELD)
        notes->held[notes->held_count++] = order_copy(trackers->context.heap, begin);
}

void late_slices_forget(struct repair_trackers *trackers, struct repair_notes *notes, uint32_t word)
{
    uint8_t kept = 0;
    for (size_t i = 0; i < notes->held_count; i++) {
        if (notes->held[i]->offset_words != word)
            notes->held[kept++] = notes->held[i];
        else
            heap_free(trackers->context.heap, notes->held[i]);
    }
    notes->held_count = kept;
}

void late_slices_begin(struct repair_trackers *trackers, struct thread *thread, uint64_t ticks)
{
    struct repair_notes *notes = &thread->notes;
    const struct fxt_arg mark = fxt_bool_arg(KEY_BEGAN_BEFORE_TRACE, true);
    const uint64_t since = max_u64(thread->track.run_start, trackers->trace_start);
    ticks = min_u64(since + ROOM_NS * trackers->context.nanosecond, ticks);
    for (size_t i = 0; i < notes->held_count; i++) {
        struct ordered *begin = notes->held[i];
        struct event_name *name = trackers->names.all.items[begin->name];
        const struct fxt_args args = order_args_of(begin, sizeof *begin);
        slice_begin_slow(&trackers->slices, &thread->track,
                         (struct stamp){ticks, order_offset_of(begin), NO_SOURCE_RECORD},
                         &name->timed, SLICE_TIMED, (struct arg_list){&mark, 1, &args});
        heap_free(trackers->context.heap, begin);
    }
    heap_free(trackers->context.heap, (void *)notes->held);
    *notes = (struct repair_notes){.has_call = notes->has_call};
}

uint64_t late_slices_first_start(const struct repair_trackers *trackers)
{
    return trackers->trace_start + ROOM_NS * trackers->context.nanosecond;
}

void late_slices_begin_first(struct repair_trackers *trackers)
{
    for (struct thread *thread = trackers->threads.ends.older; thread->segment != 0;
         thread = thread->older) {
        if (thread->notes.held != NULL && !thread->track.has_left_cpu)
            late_slices_begin(trackers, thread, late_slices_first_start(trackers));
    }
}
