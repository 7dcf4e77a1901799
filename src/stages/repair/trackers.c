#include "stages/repair/trackers.h"

struct repair_trackers *repair_trackers_new(struct heap *heap, const struct options *options,
                                            uint64_t ticks_per_second, struct repair_counts *counts,
                                            struct diagnostics *diagnostics)
{
    struct repair_trackers *trackers = heap_alloc(heap, 1, sizeof *trackers);
    struct fxt_writer *writer = &trackers->slices.emitter.writer;
    trackers->context = (struct import_context){
        .heap = heap,
        .diagnostics = diagnostics,
        .strings = &trackers->strings,
        .options = options,
        .nanosecond = (ticks_per_second - 1) / NS_PER_SECOND + 1,
        .segment = 1,
    };
    trackers->counts = counts;
    trackers->ticks_per_second = ticks_per_second;
    trackers->slices.context = &trackers->context;
    trackers->slices.emitter.counts = &trackers->dropped;
    fxt_strings_init(&trackers->strings, heap);
    koids_init(&trackers->koids, heap);
    fxt_writer_init(writer, &trackers->strings);
    writer->koid_of = koids_of_number;
    writer->numbering = &trackers->koids;
    event_names_init(&trackers->names, writer);
    thread_tracker_init(&trackers->threads, &trackers->slices,
                        wakeup_tracker_new(&trackers->context));
    sched_tracker_init(&trackers->sched, &trackers->threads, REPAIR_MAX_CPUS);
    return trackers;
}

void repair_mark(struct repair_trackers *trackers, const char *name, uint64_t ticks,
                 struct arg_list args)
{
    struct event_name *mark =
        event_names_find(&trackers->names, fxt_text_of(FXT_CATEGORY_MARKER), fxt_text_of(name));
    slice_instant_slow(&trackers->slices, thread_marker_track(&trackers->threads), NO_SOURCE_RECORD,
                       ticks, &mark->label, args);
    trackers->first_ticks = min_u64(trackers->first_ticks, ticks);
}
