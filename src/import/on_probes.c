// Named events (probes, durations, counters and flows), and the FXT events of later kernels.
#include "import/handlers.h"

#include "import/arrows.h"

static inline struct label *name_of(struct importer *importer, const struct ktrace_event *event)
{
    numbered_label(&importer->labels, FAMILY_PROBE, ktrace_name_id(event));
    return in_group_of(&importer->labels,
                       &importer->labels.near[FAMILY_PROBE][ktrace_name_id(event)], event);
}

// Nothing tells two 32-bit values from one of 64 bits; Fuchsia shows two.
static inline struct args payload_of(const struct ktrace_event *event, struct fxt_arg args[2])
{
    const size_t size = ktrace_tag_size(event->tag);
    if (size == KTRACE_QUAD_SIZE) {
        args[0] = fxt_uint64_arg(NAME_ARG0, join_words(event->b, event->a));
        args[1] = fxt_uint64_arg(NAME_ARG1, join_words(event->d, event->c));
    } else {
        args[0] = fxt_uint32_arg(NAME_ARG0, event->a);
        args[1] = fxt_uint32_arg(NAME_ARG1, event->b);
    }
    return (struct args){args, size > KTRACE_TINY_SIZE ? 2 : 0};
}

void on_probe(struct importer *importer, const struct ktrace_event *event)
{
    struct fxt_arg args[2];
    write_instant(importer, owner_of(importer, event), event, name_of(importer, event),
                  payload_of(event, args));
}

void on_duration_begin(struct importer *importer, const struct ktrace_event *event)
{
    struct fxt_arg args[2];
    slice_begin(importer, event, owner_of(importer, event), name_of(importer, event), SLICE_NAMED,
                payload_of(event, args));
}

void on_duration_end(struct importer *importer, const struct ktrace_event *event)
{
    struct fxt_arg args[2];
    slice_end(importer, event, owner_of(importer, event), name_of(importer, event), SLICE_NAMED,
              payload_of(event, args));
}

void on_counter(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = owner_of(importer, event);
    const struct fxt_arg value =
        fxt_any_arg(FXT_ARG_INT64, NAME_ARG0, join_words(event->d, event->c));
    const struct fxt_event sample = {
        FXT_COUNTER, &track->id, &name_of(importer, event)->fxt, event->ticks,
        &value,      1,          join_words(event->b, event->a)};
    write_unnested(importer, event, &sample);
}

// Each part gets an instant, since no slice need lie under it.
static void add_to_flow(struct importer *importer, const struct ktrace_event *event,
                        struct track *track, struct label *label, uint64_t id, enum flow_part part,
                        struct args args)
{
    const struct anchor anchor = write_anchor(importer, track, event, label, args);
    extend_flow(importer, event, &importer->named_flows, id, part, anchor, label);
}

void on_named_flow(struct importer *importer, const struct ktrace_event *event)
{
    const uint64_t id = join_words(event->b, event->a);
    const struct fxt_arg args[] = {fxt_uint64_arg(NAME_FLOW_ID, id)};
    add_to_flow(importer, event, owner_of(importer, event), name_of(importer, event), id,
                (enum flow_part)(event->kind - KTRACE_FLOW_BEGIN), ARGS(args));
}

static struct args wrapped_args(struct importer *importer, const struct ktrace_wrapped *wrapped,
                                struct fxt_arg args[FXT_MAX_ARGS])
{
    size_t count = 0;
    for (size_t i = 0; i < wrapped->arg_count; i++) {
        const struct ktrace_wrapped_arg *arg = &wrapped->args[i];
        const uint64_t bits =
            arg->type == FXT_ARG_STRING ? fxt_string_ref(&importer->writer, arg->text) : arg->bits;
        args[count++] = fxt_any_arg(arg->type, fxt_string_ref(&importer->writer, arg->name), bits);
    }
    if (wrapped->type >= FXT_FLOW_BEGIN)
        args[count++] = fxt_uint64_arg(NAME_FLOW_ID, wrapped->extra);
    return (struct args){args, count};
}

// FXT lets an end go without a name.
static struct label *label_to_end(const struct track *track, const struct ktrace_wrapped *wrapped,
                                  struct label *label)
{
    const struct open_slice *top = top_slice(track);
    return wrapped->name->length == 0 && top != NULL && top->kind == SLICE_NAMED ? top->label
                                                                                 : label;
}

// Perfetto refuses a counter with an argument that is no number.
static bool is_unplottable(const struct ktrace_wrapped *wrapped)
{
    for (size_t i = 0; wrapped->type == FXT_COUNTER && i < wrapped->arg_count; i++) {
        if (wrapped->args[i].type < FXT_ARG_INT32 || wrapped->args[i].type > FXT_ARG_DOUBLE)
            return true;
    }
    return false;
}

void on_wrapped_event(struct importer *importer, const struct ktrace_event *event)
{
    const struct ktrace_wrapped *wrapped =
        &ktrace_window_extra(&importer->reader->window, event)->wrapped;
    if (!ktrace_is_on_cpu(event) && event->id != 0) {
        struct thread *thread = find_thread(importer, event->id);
        if (!thread->has_process)
            set_process(thread, event->a);
    }
    struct track *track = owner_of(importer, event);
    track_keep_history(importer, track);
    struct label *label = label_of_texts(&importer->labels, wrapped->category, wrapped->name);
    struct fxt_arg list[FXT_MAX_ARGS];
    const struct args args = wrapped_args(importer, wrapped, list);
    if (wrapped->type == FXT_INSTANT || is_unplottable(wrapped)) {
        write_instant(importer, track, event, label, args);
    } else if (wrapped->type == FXT_BEGIN) {
        slice_begin(importer, event, track, label, SLICE_NAMED, args);
    } else if (wrapped->type == FXT_END) {
        slice_end(importer, event, track, label_to_end(track, wrapped, label), SLICE_NAMED, args);
    } else if (wrapped->type == FXT_COMPLETE) {
        slice_complete(importer, track, wrapped->extra, event, label, args);
    } else if (wrapped->type >= FXT_FLOW_BEGIN) {
        add_to_flow(importer, event, track, label, wrapped->extra,
                    (enum flow_part)(wrapped->type - FXT_FLOW_BEGIN), args);
    } else {
        const struct fxt_event other = {wrapped->type, &track->id, &label->fxt,   event->ticks,
                                        args.list,     args.count, wrapped->extra};
        write_unnested(importer, event, &other);
    }
}
