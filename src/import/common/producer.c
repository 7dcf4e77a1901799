#include "import/common/producer.h"

#include <assert.h>

static_assert((int)KTRACE_KINDS < SOURCE_FXT_RECORD, "each kind has a source of its own");

struct producer *producer_new(struct trace *trace, struct item_sink sink, struct fxt_writer *writer,
                              uint64_t ticks_per_second, struct cut_counts *counts)
{
    struct producer *producer = heap_alloc(writer->strings->heap, 1, sizeof *producer);
    assert(trace->is_streamed == (counts != NULL));
    producer->trace = trace;
    producer->sink = sink;
    producer->writer = writer;
    producer->ticks_per_second = ticks_per_second;
    producer->counts = counts;
    producer->naming = 1;
    producer->packer = fxt_packer_new(writer);
    producer->names_processes_late =
        !trace->selection.is_placed && trace->selection.options->threads.count > 0;
    map_init(&producer->spare_names, writer->strings->heap);
    async_spans_init(&producer->spans, trace);
    return producer;
}

static ALWAYS_INLINE uint64_t ns_of(struct producer *producer, uint64_t ticks)
{
    return viewer_ns(&producer->clock, ticks, producer->ticks_per_second);
}

// Returns false for a time that Perfetto would drop.
static ALWAYS_INLINE bool extend(struct producer *producer, uint64_t ns, uint64_t end_ns)
{
    struct fxt_extent *extent = &producer->trace->extent;
    if (end_ns > VIEWER_MAX_NS)
        return false;
    extent->first_ns = min_u64(extent->first_ns, ns);
    extent->last_ns = max_u64(extent->last_ns, end_ns);
    return true;
}

void producer_start(struct producer *producer, uint64_t ticks)
{
    struct trace *trace = producer->trace;
    if (!trace->selection.is_placed)
        trace->extent.ticks_per_second = producer->ticks_per_second;
    if (!trace->is_streamed)
        return;
    if (!trace->selection.is_placed) {
        extend(producer, ns_of(producer, ticks), ns_of(producer, ticks));
        selection_place_window(&trace->selection, &trace->extent);
    }
}

// ---- The parts of an item ----

struct event_label *producer_find_meaning(struct producer *producer, struct label *label)
{
    return label->meaning =
               event_labels_find(&producer->trace->labels, fxt_text_of(label->fxt.category->text),
                                 fxt_text_of(label->fxt.name->text));
}

static NEVER_INLINE uint32_t find_track(struct producer *producer, struct fxt_thread thread)
{
    struct task_table *tasks = &producer->trace->selection.tasks;
    const size_t slot = thread.tid % COUNT_OF(producer->tracks);
    producer->tracks[slot].tid = thread.tid;
    return producer->tracks[slot].track =
               producer->trace->is_streamed
                   ? thread.tid
                   : task_table_thread(tasks, (struct fxt_koids){thread.pid, thread.tid})->index;
}

static ALWAYS_INLINE uint32_t track_of(struct producer *producer, struct fxt_thread thread)
{
    const size_t slot = thread.tid % COUNT_OF(producer->tracks);
    return producer->tracks[slot].tid == thread.tid ? producer->tracks[slot].track
                                                    : find_track(producer, thread);
}

bool producer_chooses_slow(struct producer *producer, struct fxt_thread thread)
{
    struct known_choice *choice = &producer->choices[thread.tid % COUNT_OF(producer->choices)];
    choice->key = join_words(producer->naming, thread.tid);
    return choice->is_chosen = selection_keeps_koids(&producer->trace->selection,
                                                     (struct fxt_koids){thread.pid, thread.tid});
}

static struct item_thread thread_of(struct producer *producer, struct fxt_thread thread,
                                    uint8_t priority)
{
    return (struct item_thread){{{thread.pid, thread.tid}, priority, true},
                                producer_chooses(producer, thread)};
}

static void start_form(struct producer *producer, struct item_form *form, struct anchor at,
                       uint8_t subtype, struct sources sources)
{
    // Field by field, as compilers turn an initializer of this size into a slow block fill.
    form->ticks = at.ticks;
    form->extra = form->order = 0;
    form->ticks_per_second = producer->ticks_per_second;
    form->other = form->thread = thread_of(producer, at.thread, 0);
    form->label = NULL;
    form->args = (struct fxt_args){0};
    form->subtype = subtype;
    form->added_marks = 0;
    form->source = sources.start;
    form->end_source = sources.end;
}

// ---- Events ----

static void put_samples(struct producer *producer, const struct fxt_event *event, struct item item,
                        struct item_form *form)
{
    for (size_t i = 0; i < event->arg_count; i++) {
        const struct fxt_decoded_arg arg = fxt_decode_own(producer->writer, event->args[i]);
        if (!trace_read_sample(producer->trace, &item, event->thread->pid, event->extra, &arg))
            continue;
        if (form != NULL)
            form->args = fxt_pack_decoded(producer->packer, &arg, 1);
        sink_put(&producer->sink, &item, form);
        if (form != NULL)
            form->source = SOURCE_NONE;
    }
}

static const struct event_label *label_of_vector(struct producer *producer,
                                                 const struct fxt_event *event,
                                                 const struct event_label *label)
{
    for (size_t i = event->arg_count; i-- > 0 && event->type == FXT_COMPLETE;) {
        const struct fxt_decoded_arg arg = fxt_decode_own(producer->writer, event->args[i]);
        if (fxt_get(event->args[i].header, FXT_ARG_NAME) == KEY_VECTOR)
            return event_labels_of_vector(&producer->trace->labels, &arg);
    }
    return label;
}

static NEVER_INLINE void put_rare(struct producer *producer, const struct fxt_event *event,
                                  struct item *item, struct item_form *form)
{
    if (event->type == FXT_COUNTER) {
        put_samples(producer, event, *item, form);
        return;
    }
    item->id = event->extra;
    async_spans_put(&producer->spans, &producer->sink, *item, event->thread->pid, form);
}

static ALWAYS_INLINE void put_event(struct producer *producer, const struct fxt_event *event,
                                    const struct event_label *label, struct item_form *form)
{
    if (label->is_any_vector)
        label = label_of_vector(producer, event, label);
    struct item item = item_of_event(event->type, ns_of(producer, event->ticks), label->index);
    if (event->type == FXT_COMPLETE || event->type == FXT_END)
        item.end_ns = ns_of(producer, event->extra);
    if (!extend(producer, item.ns, max_u64(item.ns, item.end_ns)))
        return;
    item.track = track_of(producer, *event->thread);
    for (size_t i = 0; i < event->arg_count; i++) {
        const struct fxt_arg arg = event->args[i];
        trace_read_arg(producer->trace, &item, label,
                       (enum arg_key)min_u64(fxt_get(arg.header, FXT_ARG_NAME), ARG_KEYS),
                       (enum fxt_arg_type)fxt_get(arg.header, FXT_ARG_TYPE), fxt_arg_value(arg));
    }
    if (item.type <= ITEM_END)
        sink_put(&producer->sink, &item, form);
    else
        put_rare(producer, event, &item, form);
}

static NEVER_INLINE void put_with_form(struct producer *producer, const struct fxt_event *event,
                                       const struct event_label *label, struct sources sources)
{
    struct item_form form;
    start_form(producer, &form, (struct anchor){*event->thread, event->ticks}, (uint8_t)event->type,
               sources);
    form.extra = event->extra;
    form.label = event->label;
    form.args = fxt_pack_own(producer->packer, event->args, event->arg_count);
    put_event(producer, event, label, &form);
}

void produce_event(struct producer *producer, const struct fxt_event *event, struct label *label,
                   struct sources sources)
{
    if (producer->counts != NULL)
        put_with_form(producer, event, producer_meaning(producer, label), sources);
    else
        put_event(producer, event, producer_meaning(producer, label), NULL);
}

static ALWAYS_INLINE void put_bare(struct producer *producer, enum fxt_event_type type,
                                   const struct fxt_thread *thread, uint64_t ticks,
                                   struct event_label *label, uint64_t extra)
{
    struct item_order *order = producer->order;
    const uint64_t ns = ns_of(producer, ticks);
    const uint64_t end_ns = type == FXT_COMPLETE ? ns_of(producer, extra) : ns;
    if (!extend(producer, ns, end_ns))
        return;
    const uint32_t number = track_of(producer, *thread);
    struct ordered_track *track = item_order_track(order, number);
    if ((type == FXT_END && item_order_join(order, track, ns)) ||
        (type == FXT_INSTANT && thread->pid != 0 && item_order_tally_instant(order, track, label)))
        return;
    const uint64_t other_ns = type == FXT_END ? ns_of(producer, extra) : end_ns;
    *item_order_add_event(order, track, item_type_of(type), ns) =
        (struct item){.ns = ns,
                      .end_ns = other_ns,
                      .track = number,
                      .label = label->index % (1U << ITEM_LABEL_BITS),
                      .type = item_type_of(type) & 0xfU};
}

NEVER_INLINE void produce_tallied(struct producer *producer, const struct fxt_thread *thread,
                                  uint64_t ticks, struct event_label *label, uint64_t extra)
{
    (void)thread; // whose run shows it, and makes the trace as long
    const uint64_t start_ns = ns_of(producer, ticks);
    const uint64_t end_ns = ns_of(producer, extra);
    if (end_ns <= VIEWER_MAX_NS)
        durations_add(&label->tallied, producer->trace->scratch, end_ns - start_ns);
}

#define DEFINE_PRODUCER(name, type)                                                                \
    NEVER_INLINE void name(struct producer *producer, const struct fxt_thread *thread,             \
                           uint64_t ticks, struct event_label *label, uint64_t extra)              \
    {                                                                                              \
        put_bare(producer, type, thread, ticks, label, extra);                                     \
    }
DEFINE_PRODUCER(produce_instant, FXT_INSTANT)
DEFINE_PRODUCER(produce_begin, FXT_BEGIN)
DEFINE_PRODUCER(produce_end, FXT_END)
DEFINE_PRODUCER(produce_span, FXT_COMPLETE)

NEVER_INLINE void produce_pending_begin(struct producer *producer, const struct fxt_thread *thread,
                                        uint64_t ticks, struct event_label *label, uint64_t extra)
{
    (void)extra;
    const uint64_t ns = ns_of(producer, ticks);
    if (extend(producer, ns, ns))
        item_order_put_off_begin(producer->order, track_of(producer, *thread), label, ns);
}

NEVER_INLINE void produce_brief_end(struct producer *producer, const struct fxt_thread *thread,
                                    uint64_t ticks, struct event_label *label, uint64_t extra)
{
    struct ordered_track *track = item_order_track(producer->order, track_of(producer, *thread));
    if (track->pending == NULL) {
        produce_end(producer, thread, ticks, label, extra);
        return;
    }
    track->pending = NULL;
    const uint64_t end_ns = ns_of(producer, ticks);
    if (end_ns <= VIEWER_MAX_NS)
        durations_add(&label->tallied, producer->trace->scratch, end_ns - track->pending_ns);
}

void produce_absorbed(struct producer *producer, struct anchor at, struct label *label,
                      enum ktrace_kind source)
{
    if (producer->counts == NULL)
        return;
    struct item item = item_of_event(FXT_INSTANT, ns_of(producer, at.ticks),
                                     producer_meaning(producer, label)->index);
    struct item_form form;
    item.type = ITEM_ABSORBED;
    start_form(producer, &form, at, FXT_INSTANT, sources_of(source));
    producer->counts->offered[form.source]++;
    sink_put(&producer->sink, &item, &form);
}

// ---- Arrows ----

static ALWAYS_INLINE void describe_end(struct producer *producer, struct arrow_end *end,
                                       enum fxt_event_type type, const struct anchor *at,
                                       const struct event_label *flow, struct label *anchor)
{
    const uint64_t ns = ns_of(producer, at->ticks);
    end->flow = (struct item){.ns = ns,
                              .end_ns = ns,
                              .track = track_of(producer, at->thread),
                              .label = flow->index % (1U << ITEM_LABEL_BITS),
                              .type = item_type_of(type) & 0xfU};
    end->label = end->anchor = producer_meaning(producer, anchor);
    end->detail = end->marks = 0;
    end->anchor_ns = end->anchor_end_ns = end->flow.ns;
    end->outermost = NULL;
    end->stop = type == FXT_FLOW_END;
    end->is_chosen = producer->counts == NULL || producer_chooses(producer, at->thread);
    end->order = 0;
    end->form = NULL;
}

void produce_arrow(struct producer *producer, struct anchor *from, struct anchor *to,
                   const struct arrow_meaning *meaning, uint64_t id)
{
    const struct event_label *flow = producer_meaning(producer, meaning->flow);
    struct arrow_end ends[2];
    struct item_form forms[2];
    describe_end(producer, &ends[0], FXT_FLOW_BEGIN, from, flow, meaning->from);
    describe_end(producer, &ends[1], FXT_FLOW_END, to, flow, meaning->to);
    ends[0].detail = meaning->size;
    ends[1].marks = meaning->is_inferred ? MARK_INFERRED : 0;
    for (size_t i = 0; i < COUNT_OF(ends) && producer->counts != NULL; i++) {
        start_form(producer, &forms[i], i == 0 ? *from : *to,
                   i == 0 ? FXT_FLOW_BEGIN : FXT_FLOW_END, sources_of(NO_SOURCE_RECORD));
        forms[i].extra = id;
        forms[i].label = &meaning->flow->fxt;
        ends[i].form = &forms[i];
    }
    if (ends[1].flow.ns <= VIEWER_MAX_NS)
        producer->sink.put_arrow(producer->sink.context, &ends[0], &ends[1]);
}

// ---- Scheduling ----

static uint32_t switched_track(struct producer *producer, struct fxt_thread thread,
                               uint8_t priority)
{
    return fxt_is_idle(thread, priority) ? IDLE_TRACK : track_of(producer, thread);
}

static ALWAYS_INLINE void put_scheduling(struct producer *producer, enum item_type type,
                                         const struct fxt_switch *change, enum ktrace_kind source,
                                         uint8_t marks)
{
    struct trace *trace = producer->trace;
    const bool is_switch = type == ITEM_SWITCH;
    const uint64_t ns = ns_of(producer, change->ticks);
    if (!extend(producer, ns, ns))
        return;
    if (!trace->selection.has_scheduling)
        selection_note_scheduling(&trace->selection);
    trace->extent.cpus = (uint32_t)max_u64(trace->extent.cpus, change->cpu + 1U);
    trace->has_switches |= is_switch;
    const uint32_t track = is_switch ? switched_track(producer, change->out, change->out_priority)
                                     : track_of(producer, change->in);
    const uint32_t other = is_switch ? switched_track(producer, change->in, change->in_priority)
                           : change->out.tid != 0 ? track_of(producer, change->out)
                                                  : IDLE_TRACK;
    struct item item;
    *(producer->order != NULL ? item_order_add_scheduling(producer->order) : &item) =
        (struct item){.ns = ns,
                      .incoming = other,
                      .cpu = change->cpu,
                      .state = change->out_state,
                      .track = track,
                      .type = type & 0xfU,
                      .marks = marks};
    if (producer->counts == NULL)
        return;
    struct item_form form;
    start_form(producer, &form,
               (struct anchor){is_switch ? change->out : change->in, change->ticks},
               is_switch ? FXT_LEGACY_SWITCH : FXT_WAKEUP, sources_of(source));
    form.thread.fxt.weight = change->out_priority;
    if (is_switch)
        form.other = thread_of(producer, change->in, change->in_priority);
    else
        form.other.fxt.koids.tid = change->out.tid;
    sink_put(&producer->sink, &item, &form);
}

void produce_scheduling(struct producer *producer, enum item_type type,
                        const struct fxt_switch *change, enum ktrace_kind source)
{
    put_scheduling(producer, type, change, source, 0);
}

void produce_written_switch(struct producer *producer, const struct fxt_switch *change)
{
    put_scheduling(producer, ITEM_SWITCH, change, NO_SOURCE_RECORD, MARK_NO_RECORD);
}

// ---- Names and the end ----

static bool count_name(const struct producer *producer, enum ktrace_kind source, bool is_kept)
{
    if (producer->counts != NULL && !is_kept)
        producer->counts->offered[sources_of(source).start]++;
    return producer->counts != NULL && is_kept;
}

void produce_process_end(struct producer *producer, uint32_t pid)
{
    heap_free(producer->spare_names.heap, map_remove(&producer->spare_names, pid));
}

static void keep_spare_name(struct producer *producer, uint32_t pid, const char *name)
{
    produce_process_end(producer, pid);
    const size_t size = strlen(name) + 1;
    map_put(&producer->spare_names, pid,
            memcpy(heap_alloc(producer->spare_names.heap, size, 1), name, size));
}

bool produce_process(struct producer *producer, uint32_t pid, const char *name,
                     enum ktrace_kind source)
{
    struct selection *selection = &producer->trace->selection;
    struct task_table *tasks = &selection->tasks;
    if (!producer->trace->is_streamed || task_table_needs_process(tasks, pid, fxt_text_of(name)))
        task_table_name_process(tasks, pid, fxt_text_of(name));
    else if (selection->options->threads.count > 0)
        keep_spare_name(producer, pid, name);
    producer->naming++;
    const struct trace_process *process = map_get(&tasks->processes_by_pid, pid);
    const bool is_kept =
        process != NULL ? selection_names_process(selection, process) : !selection->has_names;
    return count_name(producer, source, is_kept && (pid == 0 || !producer->names_processes_late));
}

bool produce_thread(struct producer *producer, struct fxt_koids koids, const char *name,
                    enum ktrace_kind source)
{
    struct selection *selection = &producer->trace->selection;
    struct task_table *tasks = &selection->tasks;
    if (!producer->trace->is_streamed ||
        task_table_needs_thread(tasks, koids.tid, fxt_text_of(name))) {
        const char *process = map_get(&producer->spare_names, koids.pid);
        if (process != NULL)
            task_table_name_process(tasks, koids.pid, fxt_text_of(process));
        produce_process_end(producer, (uint32_t)koids.pid);
        task_table_name_thread(tasks, task_table_place_thread(tasks, koids), fxt_text_of(name));
    }
    producer->naming++;
    return count_name(producer, source, selection_names_thread(selection, koids));
}

bool produce_overflow(struct producer *producer, uint64_t ticks)
{
    return producer->counts != NULL && ns_of(producer, ticks) < producer->trace->selection.to_ns;
}

static void name_processes(const struct producer *producer)
{
    const struct selection *selection = &producer->trace->selection;
    uint64_t *filtered = &producer->counts->offered[sources_of(KTRACE_PROC_NAME).start];
    for (size_t i = 0; i < selection->tasks.processes.count; i++) {
        const struct trace_process *process = selection->tasks.processes.items[i];
        if (process->pid == 0 || !selection_names_process(selection, process))
            continue;
        fxt_write_process(producer->writer->output, process->pid, process->name->text);
        *filtered -= *filtered > 0;
    }
}

void producer_finish(struct producer *producer, uint64_t ticks)
{
    struct trace *trace = producer->trace;
    if (trace->is_streamed && trace->extent.first_ns != UINT64_MAX)
        extend(producer, trace->extent.first_ns, ns_of(producer, ticks));
    for (struct item begin; async_spans_end_next(&producer->spans, &producer->sink, &begin);)
        continue;
    producer->sink.finish(producer->sink.context);
    if (producer->counts != NULL && producer->names_processes_late)
        name_processes(producer);
}
