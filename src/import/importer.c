#include "import/importer.h"

#include "import/channels/channel_tracker.h"
#include "import/handlers/fast_paths.h"
#include "import/trackers/futex_tracker.h"
#include "model/filter/filter.h"
#include "model/item_writer.h"

static handler *const HANDLERS[KTRACE_KINDS] = {
#define KTRACE_EVENT(name, number, shape, group, function, ...) on_##function,
#include "ktrace/records/event_table.h"
#undef KTRACE_EVENT
};

struct importer *importer_new(struct heap *heap, const struct options *options,
                              struct record_counts *counts, struct diagnostics *diagnostics)
{
    struct importer *importer = heap_alloc(heap, 1, sizeof(struct importer));
    importer->context = (struct import_context){
        .heap = heap, .diagnostics = diagnostics, .options = options, .segment = 1};
    importer->slices.emitter.counts = counts;
    return importer;
}

static void start_producer(struct emitter *emitter, struct import_target target, uint64_t rate)
{
    struct trace *trace = target.trace;
    const struct item_sink sink =
        target.counts != NULL
            ? filter_new(trace, item_writer_new(trace, &emitter->writer, target.counts))
        : target.order != NULL ? item_order_sink(target.order)
                               : sink_of_nothing();
    emitter->producer = producer_new(trace, sink, &emitter->writer, rate, target.counts);
    emitter->producer->order = target.order;
    if (target.counts != NULL)
        emitter->lane = cut_lane_new(emitter->producer, trace, &emitter->writer, target.counts);
}

void importer_start(struct importer *importer, const struct ktrace_reader *reader,
                    struct fxt_strings *strings, struct import_target target)
{
    struct import_context *context = &importer->context;
    struct emitter *emitter = &importer->slices.emitter;
    context->strings = strings;
    context->kernel = &reader->kernel;
    context->has_small_koids = reader->kernel.has_small_koids;
    context->window = &reader->window;
    context->nanosecond = (reader->kernel.ticks_per_second + NS_PER_SECOND - 1) / NS_PER_SECOND;
    importer->timing = &reader->recovery.timing;

    context->logs_wakeups = !context->options->omits_wakeups || target.output == NULL;

    const uint64_t rate = reader->kernel.ticks_per_second;
    fxt_writer_init(&emitter->writer, strings);
    if (target.output != NULL) {
        fxt_write_magic(target.output);
        fxt_write_provider(target.output, context->options->provider_id);
        fxt_writer_start(&emitter->writer, target.output, rate);
    }
    if (target.trace != NULL)
        start_producer(emitter, target, rate);
    label_table_init(&importer->labels, context->kernel, &emitter->writer);
    importer->slices.context = context;
    flow_tracker_init(&importer->flows, context, emitter);
    importer->wakeups = wakeup_tracker_new(context);
    thread_tracker_init(&importer->threads, &importer->slices, importer->wakeups);
    thread_name_process(&importer->threads, 0, NULL);
    sched_tracker_init(&importer->sched, &importer->threads, KTRACE_MAX_CPUS);
    importer->sched.cpu_count = reader->kernel.cpu_count;
    importer->finder.sched = &importer->sched;
    importer->resolver =
        (struct track_resolver){&importer->threads, &importer->sched, &importer->finder};
    importer->futexes = futex_tracker_new(&importer->slices);
    importer->channels = channel_tracker_new(&importer->labels, &importer->slices, &importer->flows,
                                             &importer->resolver);
    importer->calls = channel_tracker_calls(importer->channels);
}

// Each entry has been counted as read.
static void count_pairs(struct record_counts *counts, enum ktrace_kind enter, enum ktrace_kind exit,
                        uint32_t pairs)
{
    counts->read[exit] += pairs;
    counts->converted[enter] += pairs;
    counts->converted[exit] += pairs;
}

static void set_origin(struct importer *importer)
{
    struct emitter *emitter = &importer->slices.emitter;
    importer->has_origin = true;
    importer->origin = importer->context.segment_start = importer->timing->origin;
    if (emitter->producer != NULL)
        producer_start(emitter->producer, importer->origin);
    if (emitter->lane != NULL)
        emitter->passed = cut_lane_start(emitter->lane);
}

static void take(void *context, const struct ktrace_event *events, size_t count)
{
    struct importer *importer = context;
    if (!importer->has_origin && importer->timing->has_started)
        set_origin(importer);
    const struct ktrace_event *last = events + count - 1;
    struct record_counts *counts = importer->slices.emitter.counts;
    uint32_t pairs[KTRACE_KINDS] = {0}; // by the kind of the first
    const struct ktrace_event *event = events;
    // The fast paths look at the next event, so the last is left to its handler. So are all in a
    // merge: Perfetto would bind a program's next flow event to a syscall that is one record.
    const struct ktrace_event *fast_end =
        importer->context.options->merged.count == 0 ? last : events;
    while (event < fast_end) {
        const size_t kind = event->kind;
        counts->read[kind]++;
        const size_t imported = fast_path_import(importer, kind, event);
        if (imported == 2) {
            pairs[kind]++;
            event += 2;
            continue;
        }
        if (imported == 0)
            HANDLERS[kind](importer, event);
        event++;
    }
    for (; event <= last; event++) {
        counts->read[event->kind]++;
        HANDLERS[event->kind](importer, event);
    }
    count_pairs(counts, KTRACE_SYSCALL_ENTER, KTRACE_SYSCALL_EXIT, pairs[KTRACE_SYSCALL_ENTER]);
    count_pairs(counts, KTRACE_IRQ_ENTER, KTRACE_IRQ_EXIT, pairs[KTRACE_IRQ_ENTER]);
    sched_limit_threads(&importer->sched, stamp_of(last));
}

// Events can come before the names that they need, so a name counts as soon as it is in the window.
static void preview_name(void *context, const struct ktrace_event *event, const char *text)
{
    struct importer *importer = context;
    if (HANDLERS[event->kind] == on_label_name)
        label_take_name(&importer->labels, event, text, true);
    else
        thread_preview_name(&importer->threads, event, text);
}

struct ktrace_sink importer_sink(struct importer *importer)
{
    return (struct ktrace_sink){take, preview_name, importer};
}

struct import_summary importer_finish(struct importer *importer)
{
    if (importer->slices.emitter.lane != NULL)
        cut_lane_finish(importer->slices.emitter.lane);
    if (importer->slices.emitter.producer != NULL)
        producer_finish(importer->slices.emitter.producer, importer->end);
    label_table_warn_of_limit(&importer->labels, importer->context.diagnostics);
    return (struct import_summary){importer->end - importer->origin, importer->sched.cpu_count};
}
