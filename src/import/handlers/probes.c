// Named events (probes, durations, counters and flows), and the FXT events of later kernels.
#include "import/handlers/handlers.h"

static_assert(KTRACE_FLOW_STEP - KTRACE_FLOW_BEGIN == FLOW_GOES_ON &&
                  KTRACE_FLOW_END - KTRACE_FLOW_BEGIN == FLOW_ENDS &&
                  FXT_FLOW_STEP - FXT_FLOW_BEGIN == FLOW_GOES_ON &&
                  FXT_FLOW_END - FXT_FLOW_BEGIN == FLOW_ENDS,
              "a flow event's kind or type gives its part");

static inline struct label *label_of(struct importer *importer, const struct ktrace_event *event)
{
    struct label *label = label_of_number(&importer->labels, FAMILY_PROBE, ktrace_name_id(event));
    return label_in_group(&importer->labels, label, event);
}

// Nothing tells two 32-bit values from one of 64 bits; Fuchsia shows two.
static inline struct arg_list payload_of(const struct ktrace_event *event, struct fxt_arg args[2])
{
    const size_t size = ktrace_tag_size(event->tag);
    if (size == KTRACE_QUAD_SIZE) {
        args[0] = fxt_uint64_arg(KEY_ARG0, join_words(event->b, event->a));
        args[1] = fxt_uint64_arg(KEY_ARG1, join_words(event->d, event->c));
    } else {
        args[0] = fxt_uint32_arg(KEY_ARG0, event->a);
        args[1] = fxt_uint32_arg(KEY_ARG1, event->b);
    }
    return (struct arg_list){args, size > KTRACE_TINY_SIZE ? 2 : 0, NULL};
}

void on_probe(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_thread_or_cpu_track(&importer->resolver, event);
    struct label *label = label_of(importer, event);
    struct fxt_arg payload[2];
    const struct arg_list args = payload_of(event, payload);
    if (event->kind == KTRACE_DURATION_BEGIN)
        slice_begin(&importer->slices, track, stamp_of(event), label, SLICE_NAMED, args);
    else if (event->kind == KTRACE_DURATION_END)
        slice_end(&importer->slices, track, stamp_of(event), label, SLICE_NAMED, args);
    else
        slice_instant(&importer->slices, track, stamp_of(event), label, args);
}

// A counter's samples have a track of their own in the viewer, so they need no place among slices.
void on_counter(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_thread_or_cpu_track(&importer->resolver, event);
    const struct fxt_arg args[] = {
        fxt_any_arg(FXT_ARG_INT64, KEY_ARG0, join_words(event->d, event->c))};
    emit_event(&importer->slices.emitter, event->kind, FXT_COUNTER, &track->id, event->ticks,
               label_of(importer, event), ARGS(args), join_words(event->b, event->a));
}

// Each part gets an instant, since no slice need lie under it.
void on_named_flow(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_thread_or_cpu_track(&importer->resolver, event);
    struct label *label = label_of(importer, event);
    const uint64_t id = join_words(event->b, event->a);
    const struct fxt_arg args[] = {fxt_uint64_arg(KEY_FLOW_ID, id)};
    flow_extend(&importer->flows, event->offset, FLOWS_NAMED, id,
                (enum flow_part)(event->kind - KTRACE_FLOW_BEGIN),
                slice_anchor(&importer->slices, track, stamp_of(event), label, ARGS(args)), label);
}

static struct arg_list wrapped_args(struct fxt_writer *writer, const struct ktrace_wrapped *wrapped,
                                    struct fxt_arg args[FXT_MAX_ARGS])
{
    size_t count = 0;
    for (; count < wrapped->arg_count; count++) {
        const struct ktrace_wrapped_arg *arg = &wrapped->args[count];
        const uint64_t bits =
            arg->type == FXT_ARG_STRING ? fxt_string_ref(writer, arg->text) : arg->bits;
        args[count] = fxt_any_arg(arg->type, fxt_string_ref(writer, arg->name), bits);
    }
    if (wrapped->type >= FXT_FLOW_BEGIN)
        args[count++] = fxt_uint64_arg(KEY_FLOW_ID, wrapped->extra);
    return (struct arg_list){args, count, NULL};
}

// Perfetto refuses a counter with an argument that is no number, so that becomes an instant.
static enum fxt_event_type shown_type(const struct ktrace_wrapped *wrapped)
{
    for (size_t i = 0; wrapped->type == FXT_COUNTER && i < wrapped->arg_count; i++) {
        if (wrapped->args[i].type < FXT_ARG_INT32 || wrapped->args[i].type > FXT_ARG_DOUBLE)
            return FXT_INSTANT;
    }
    return wrapped->type;
}

void on_wrapped_event(struct importer *importer, const struct ktrace_event *event)
{
    struct slice_tracker *slices = &importer->slices;
    const struct ktrace_wrapped *wrapped =
        &ktrace_window_payload(importer->context.window, event)->wrapped;
    if (!ktrace_is_on_cpu(event) && event->id != 0) {
        struct thread *thread = thread_find(&importer->threads, event->id);
        if (!thread->has_process)
            thread_set_process(thread, event->a);
    }
    struct track *track = resolver_thread_or_cpu_track(&importer->resolver, event);
    slice_expect_complete(slices, track);
    struct label *label = label_of_texts(&importer->labels, wrapped->category, wrapped->name);
    struct fxt_arg list[FXT_MAX_ARGS];
    const struct arg_list args = wrapped_args(&importer->slices.emitter.writer, wrapped, list);
    const enum fxt_event_type type = shown_type(wrapped);
    if (type == FXT_INSTANT) {
        slice_instant(slices, track, stamp_of(event), label, args);
    } else if (type == FXT_BEGIN) {
        slice_begin_slow(slices, track, stamp_of(event), label, SLICE_NAMED, args);
    } else if (type == FXT_END) {
        // FXT lets an end go without a name.
        if (wrapped->name->length == 0 && slice_top_is(track, SLICE_NAMED))
            label = track->stack[track->depth - 1].label;
        slice_end_slow(slices, track, stamp_of(event), label, SLICE_NAMED, args);
    } else if (type == FXT_COMPLETE) {
        slice_complete(slices, track, stamp_of(event), wrapped->extra, label, args);
    } else if (type >= FXT_FLOW_BEGIN) {
        flow_extend(&importer->flows, event->offset, FLOWS_NAMED, wrapped->extra,
                    (enum flow_part)(type - FXT_FLOW_BEGIN),
                    slice_anchor(slices, track, stamp_of(event), label, args), label);
    } else {
        emit_event(&importer->slices.emitter, event->kind, type, &track->id, event->ticks, label,
                   args, wrapped->extra);
    }
}
