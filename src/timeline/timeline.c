#include "timeline/timeline.h"

#include "base/hints.h"
#include "fxt/names.h"

#include <inttypes.h>

enum {
    VIEWER_MAX_CPUS = 4096
};

void timeline_init(struct timeline *timeline, struct trace *trace, bool keeps_forms,
                   struct diagnostics *diagnostics)
{
    timeline->trace = trace;
    timeline->diagnostics = diagnostics;
    timeline->source = SOURCE_FXT_RECORD;
    map_init(&timeline->marked_providers, trace->heap);
    events_init(&timeline->events, trace, keeps_forms);
    fxt_strings_init(&timeline->strings, trace->heap);
    fxt_writer_init(&timeline->writer, &timeline->strings);
    timeline->packer = fxt_packer_new(&timeline->writer);
}

// Valid until the next call. Every thread of the task table must pass through here when it is new.
static struct timeline_track *track_of(struct timeline *timeline, struct trace_thread *thread)
{
    if (thread->index == timeline->track_count) {
        timeline->tracks =
            list_make_room(timeline->trace->heap, timeline->tracks, timeline->track_count,
                           &timeline->track_capacity, sizeof *timeline->tracks);
        timeline->tracks[timeline->track_count++] = (struct timeline_track){.thread = thread};
    }
    return &timeline->tracks[thread->index];
}

static struct timeline_track *find_track(struct timeline *timeline, struct fxt_koids koids)
{
    return track_of(timeline, task_table_thread(&timeline->trace->selection.tasks, koids));
}

static void activate(struct timeline_track *track, uint64_t offset)
{
    if (!track->is_active)
        track->first_offset = offset;
    track->is_active = true;
}

// Perfetto v47 ignores the process in a switch, and puts a thread that it does not know in process
// 0.
static void set_process(struct timeline *timeline, struct timeline_track *track, uint64_t pid,
                        uint64_t offset)
{
    const struct trace_thread *thread = track->thread;
    struct timeline_track *first = &timeline->tracks[thread->tid_number];
    if ((first->has_process || first->is_active) && first->first_pid != pid && !first->is_split) {
        first->is_split = true;
        diagnostics_add_at(timeline->diagnostics, DIAG_THREAD_SPLIT, offset,
                           "thread %" PRIu64 " is in process %" PRIu64
                           " and then in process %" PRIu64 ", so Perfetto%s shows two threads",
                           thread->tid, first->first_pid, pid, first->has_process ? "" : " v47");
    }
    if (!track->has_process)
        track->first_pid = pid;
    track->has_process = true;
}

static void check_arg_types(struct timeline *timeline, const struct fxt_record *record)
{
    const char *name = fxt_mistyped_arg(record);
    if (name != NULL)
        diagnostics_add_at(timeline->diagnostics, DIAG_ARGUMENT_TYPE, record->offset,
                           "Perfetto rejects a record whose argument '%s' has this type", name);
}

static void add_object(struct timeline *timeline, const struct fxt_record *record)
{
    struct task_table *tasks = &timeline->trace->selection.tasks;
    if (record->type == FXT_OBJECT_PROCESS) {
        task_table_name_process(tasks, record->id, record->name);
    } else if (record->type == FXT_OBJECT_THREAD) {
        struct timeline_track *track = track_of(timeline, task_table_thread_of(tasks, record));
        check_arg_types(timeline, record);
        set_process(timeline, track, fxt_thread_object_koids(record).pid, record->offset);
        task_table_name_thread(tasks, track->thread, record->name);
    }
}

static NEVER_INLINE void report_times(struct timeline *timeline, const struct fxt_record *record)
{
    if (max_u64(record->ns, record->end_ns) > VIEWER_MAX_NS)
        diagnostics_add_at(timeline->diagnostics, DIAG_TIME_OVERFLOW, record->offset,
                           "tick %" PRIu64 " is 2^63 ns or later",
                           record->ns > VIEWER_MAX_NS ? record->ticks : record->extra);
    else
        diagnostics_add_at(timeline->diagnostics, DIAG_SLICE_ENDS_BEFORE_START, record->offset,
                           "a slice of thread %" PRIu64 " ends before it starts",
                           record->thread.tid);
}

static bool check_times(struct timeline *timeline, const struct fxt_record *record)
{
    const bool are_valid = fxt_record_has_valid_times(record);
    if (!are_valid)
        report_times(timeline, record);
    return are_valid;
}

static void extend_kernel(struct trace *trace, const struct fxt_record *record)
{
    trace->kernel.first_ns = min_u64(trace->kernel.first_ns, record->ns);
    trace->kernel.last_ns = max_u64(trace->kernel.last_ns, record->end_ns);
}

// The window is not placed yet, but can only move back. After it, just the ends of slices matter.
static bool is_past_cut(const struct timeline *timeline, const struct item *item)
{
    const struct option_time *to = &timeline->trace->selection.options->to;
    const uint64_t origin_ns = to->is_absolute ? 0 : timeline->trace->extent.first_ns;
    return timeline->is_only_cut && to->is_given && item->ns > add_saturating(origin_ns, to->ns) &&
           (item->type == ITEM_SPAN || item->type >= ITEM_FLOW_BEGIN);
}

// ---- Events ----

static NEVER_INLINE void add_with_form(struct timeline *timeline, const struct item *item,
                                       const struct fxt_record *record,
                                       const struct fxt_decoded_arg *args, size_t arg_count)
{
    timeline->offered += timeline->source == SOURCE_FXT_RECORD;
    if (is_past_cut(timeline, item))
        return;
    struct event_label *label = timeline->trace->labels.all.items[item->label];
    // Names that are shown alike can differ, but not at the length that is shown.
    const bool is_as_shown = label->name->length == record->name.length &&
                             label->category->length == record->category.length;
    struct fxt_label *written =
        is_as_shown && label->written != NULL
            ? label->written
            : fxt_pack_label(timeline->packer, record->category, record->name);
    label->written = is_as_shown ? written : label->written;
    const struct kept_form form = {record->ticks, record->extra, record->ticks_per_second,
                                   .label = written};
    events_add_with_form(&timeline->events, item, &form,
                         (struct kept_details){.subtype = record->type, .source = timeline->source},
                         arg_count > 0 ? fxt_pack_decoded(timeline->packer, args, arg_count)
                                       : (struct fxt_args){0});
}

static void read_args(struct timeline *timeline, struct item *item, const struct event_label *label,
                      const struct fxt_record *record)
{
    for (size_t i = 0; i < record->arg_count; i++) {
        const struct fxt_decoded_arg *arg = &record->args[i];
        const enum arg_key key = fxt_key_of(timeline->packer, arg->name);
        const bool is_word =
            (key == KEY_REASON || key == KEY_STATUS) && arg->type == FXT_ARG_STRING;
        trace_read_arg(timeline->trace, item, label, key, arg->type,
                       is_word ? fxt_key_of(timeline->packer, arg->text) : arg->value);
    }
}

// Each number is a sample of its own series, and the first stands for the record.
static NEVER_INLINE void add_samples(struct timeline *timeline, struct item item,
                                     const struct fxt_record *record)
{
    const uint8_t source = timeline->source;
    for (size_t i = 0; i < record->arg_count; i++) {
        if (!trace_read_sample(timeline->trace, &item, record->thread.pid, record->extra,
                               &record->args[i]))
            continue;
        if (timeline->events.keeps_forms)
            add_with_form(timeline, &item, record, &record->args[i], 1);
        else
            events_add(&timeline->events, &item);
        timeline->source = SOURCE_NONE;
    }
    timeline->source = source;
}

// In a file without wakeup records, each arrow from a wake stands for one. We write its two events
// side by side.
static NEVER_INLINE void add_implied_wakeup(struct timeline *timeline, const struct item *flow,
                                            const struct fxt_record *record)
{
    const struct item wake = timeline->last_wake;
    timeline->last_wake = *flow;
    if (flow->type != ITEM_FLOW_END || wake.type != ITEM_FLOW_BEGIN || wake.id != flow->id ||
        wake.ns >= flow->ns) {
        timeline->last_wake_ticks = record->ticks;
        return;
    }
    struct item wakeup = {.ns = wake.ns,
                          .offset_words = wake.offset_words,
                          .track = flow->track,
                          .type = ITEM_WAKEUP,
                          .marks = MARK_NO_RECORD};
    const bool is_cpu = event_thread_is_cpu(timeline->tracks[wake.track].thread, &(uint16_t){0});
    wakeup.incoming = is_cpu ? IDLE_TRACK : wake.track;
    const struct kept_form form = {timeline->last_wake_ticks, 0, record->ticks_per_second,
                                   .label = NULL};
    if (timeline->events.keeps_forms)
        events_add_with_form(&timeline->events, &wakeup, &form,
                             (struct kept_details){.subtype = FXT_WAKEUP}, (struct fxt_args){0});
    else
        events_add(&timeline->events, &wakeup);
}

static NEVER_INLINE void check_counter(struct timeline *timeline, const struct fxt_record *record,
                                       const struct event_label *label)
{
    for (size_t i = 0; i < record->arg_count; i++) {
        if (!fxt_arg_is_number(record->args[i].type)) {
            diagnostics_add_at(timeline->diagnostics, DIAG_COUNTER_NOT_NUMERIC, record->offset,
                               "counter '%s' has an argument that is no number", label->name->text);
            return;
        }
    }
}

static NEVER_INLINE void start_track(struct timeline *timeline, struct timeline_track *track,
                                     const struct fxt_record *record)
{
    set_process(timeline, track, record->thread.pid, record->offset);
    activate(track, record->offset);
    track->has_slices = true;
}

static const struct event_label *label_of(struct timeline *timeline,
                                          const struct fxt_record *record)
{
    struct event_labels *labels = &timeline->trace->labels;
    const struct event_label *label = event_labels_find(labels, record->category, record->name);
    const struct fxt_decoded_arg *vector =
        label->is_any_vector && (record->type == FXT_COMPLETE || record->type == FXT_BEGIN)
            ? fxt_find_arg(record, FXT_KEY_VECTOR)
            : NULL;
    return vector != NULL ? event_labels_of_vector(labels, vector) : label;
}

static void add_event(struct timeline *timeline, const struct fxt_record *record)
{
    const struct event_label *label = label_of(timeline, record);
    if (!check_times(timeline, record))
        return;
    const uint8_t type = record->type;
    struct trace_thread *thread =
        task_table_placed_thread(&timeline->trace->selection.tasks, record->thread);
    struct timeline_track *track = track_of(timeline, thread);
    struct item item = item_of_event((enum fxt_event_type)type, record->ns, label->index);
    item.id = type >= FXT_ASYNC_BEGIN ? record->extra : record->end_ns;
    item.offset_words = (uint32_t)(record->offset / FXT_WORD);
    item.track = thread->index;
    if (label->is_of_kernel || label->role == ROLE_LOSS)
        extend_kernel(timeline->trace, record);
    timeline->has_losses |= label->role == ROLE_LOSS;
    if ((label->loss & LOSS_BUFFER_FULL) != 0)
        map_put(&timeline->marked_providers, record->provider, timeline);
    if (type == FXT_COUNTER) {
        check_counter(timeline, record, label);
        add_samples(timeline, item, record);
        return;
    }
    // Perfetto puts an async span on a track of its process, and passes over its thread.
    if (!track->has_slices && (type < FXT_ASYNC_BEGIN || type > FXT_ASYNC_END))
        start_track(timeline, track, record);
    if (record->arg_count > 0)
        read_args(timeline, &item, label, record);
    if (timeline->events.keeps_forms)
        add_with_form(timeline, &item, record, record->args, record->arg_count);
    else
        events_add(&timeline->events, &item);
    if (type < FXT_FLOW_BEGIN)
        return;
    timeline->has_kernel_flows |= label->is_of_kernel;
    if (label->role == ROLE_WAKE && !timeline->has_wakeups)
        add_implied_wakeup(timeline, &item, record);
}

// ---- Scheduling ----

// Whether Perfetto takes the thread on one side of a switch for the idle one.
static bool is_idle(const struct timeline_track *track, const struct fxt_record *record,
                    struct fxt_scheduled side)
{
    if (!side.has_weight ||
        side.weight != fxt_idle(side.koids, fxt_scheduling_subtype(record)).weight)
        return false;
    return record->kind != FXT_KIND_LEGACY_SWITCH || !track->has_process ||
           track->thread->process->pid == 0;
}

// Returns the number of the track on one side of a switch, or IDLE_TRACK.
static uint32_t read_side(struct timeline *timeline, const struct fxt_record *record,
                          bool is_incoming, struct kept_form *form, struct kept_details *details)
{
    struct fxt_scheduled side = {is_incoming ? record->incoming : record->thread,
                                 is_incoming ? record->incoming_priority
                                             : record->outgoing_priority,
                                 record->kind == FXT_KIND_LEGACY_SWITCH};
    const struct fxt_decoded_arg *weight =
        side.has_weight ? NULL : fxt_switch_weight(record, is_incoming);
    if (weight != NULL)
        side = (struct fxt_scheduled){side.koids, (int32_t)weight->value, true};
    const struct timeline_track *track = find_track(timeline, side.koids);
    form->extra = form->extra << 32 | track->thread->index;
    form->weights[is_incoming] = side.weight;
    details->has_weights |= (uint8_t)(side.has_weight << is_incoming);
    if (!is_idle(track, record, side))
        return track->thread->index;
    if (!timeline->trace->has_idle)
        timeline->trace->idle = side.koids;
    timeline->trace->has_idle = true;
    return IDLE_TRACK;
}

// Returns false if the item is older than the track's last scheduling record.
static bool schedule(struct timeline *timeline, uint32_t number, const struct item *item)
{
    if (number == IDLE_TRACK)
        return true;
    struct timeline_track *track = &timeline->tracks[number];
    const bool is_in_order = item->ns >= track->scheduled_ns;
    track->scheduled_ns = item->ns;
    activate(track, item_offset(item));
    return is_in_order;
}

// The same for its CPU.
static bool switch_cpu(struct timeline *timeline, const struct item *item)
{
    while (timeline->cpu_count <= item->cpu) {
        timeline->cpus = list_make_room(timeline->trace->heap, timeline->cpus, timeline->cpu_count,
                                        &timeline->cpu_capacity, sizeof *timeline->cpus);
        timeline->cpus[timeline->cpu_count++] = (struct timeline_cpu){0, false};
    }
    const bool is_in_order = item->ns >= timeline->cpus[item->cpu].switched_ns;
    timeline->cpus[item->cpu] = (struct timeline_cpu){item->ns, item->incoming != IDLE_TRACK};
    timeline->trace->has_switches = true;
    return is_in_order;
}

static void read_wakeup(struct timeline *timeline, const struct fxt_record *record,
                        struct item *item)
{
    const struct fxt_decoded_arg *waker = fxt_find_arg(record, FXT_KEY_WAKER);
    const struct fxt_decoded_arg *clipped = fxt_find_arg(record, FXT_KEY_CLIPPED);
    item->type = ITEM_WAKEUP;
    item->track = find_track(timeline, record->thread)->thread->index;
    item->incoming = waker != NULL
                         ? find_track(timeline, (struct fxt_koids){0, waker->value})->thread->index
                         : IDLE_TRACK;
    item->marks = clipped != NULL && clipped->value != 0 ? MARK_CLIPPED : 0;
    timeline->has_wakeups |= item->marks == 0;
}

static void add_scheduling(struct timeline *timeline, const struct fxt_record *record)
{
    if (!check_times(timeline, record))
        return;
    extend_kernel(timeline->trace, record);
    if (record->arg_count > 0)
        check_arg_types(timeline, record);
    if (!timeline->trace->selection.has_scheduling)
        selection_note_scheduling(&timeline->trace->selection);
    if (record->cpu >= VIEWER_MAX_CPUS)
        diagnostics_add_at(timeline->diagnostics, DIAG_CPU_TOO_HIGH, record->offset,
                           "Perfetto cannot load a trace with CPU %u", (unsigned)record->cpu);
    struct item item = {.ns = record->ns,
                        .offset_words = (uint32_t)(record->offset / FXT_WORD),
                        .type = ITEM_SWITCH};
    struct kept_form form = {record->ticks, 0, record->ticks_per_second, .label = NULL};
    struct kept_details details = {fxt_scheduling_subtype(record), timeline->source, 0, 0};
    bool is_in_order = true;
    item.cpu = record->cpu;
    item.state = record->state;
    if (record->kind == FXT_KIND_WAKEUP) {
        read_wakeup(timeline, record, &item);
    } else {
        item.track = read_side(timeline, record, false, &form, &details);
        item.incoming = read_side(timeline, record, true, &form, &details);
        is_in_order = schedule(timeline, item.incoming, &item);
        is_in_order &= switch_cpu(timeline, &item);
    }
    if (!schedule(timeline, item.track, &item) || !is_in_order)
        diagnostics_add_at(
            timeline->diagnostics, DIAG_SWITCH_UNSORTED, record->offset,
            "a scheduling record is older than the one before it on its thread or CPU");
    if (!timeline->events.keeps_forms) {
        events_add(&timeline->events, &item);
        return;
    }
    timeline->offered += timeline->source == SOURCE_FXT_RECORD;
    if (!is_past_cut(timeline, &item))
        events_add_with_form(&timeline->events, &item, &form, details,
                             fxt_pack_decoded(timeline->packer, record->args, record->arg_count));
}

// ---- Any record ----

static NEVER_INLINE void add_other(struct timeline *timeline, const struct fxt_record *record)
{
    if (record->offset / FXT_WORD > UINT32_MAX)
        heap_refuse(timeline->trace->heap, "the trace has more than 32 GiB of FXT");
    if (record->offset == 0 && record->kind != FXT_KIND_MAGIC)
        diagnostics_add_at(timeline->diagnostics, DIAG_NO_MAGIC, 0,
                           "Perfetto will not know the format without its magic record");
    timeline->providers += record->kind == FXT_KIND_PROVIDER_INFO;
    timeline->has_raw_kernel |= timeline->follows_magic && record->kind == FXT_KIND_INITIALIZATION;
    timeline->follows_magic = record->kind == FXT_KIND_MAGIC && record->provider != 0;
    if (!fxt_record_is_usable(record))
        return;
    if (record->kind == FXT_KIND_EVENT)
        add_event(timeline, record);
    else if (record->kind == FXT_KIND_KERNEL_OBJECT)
        add_object(timeline, record);
    else if (fxt_record_is_scheduling(record))
        add_scheduling(timeline, record);
    else if (fxt_record_is_on_thread(record))
        track_of(timeline, task_table_thread_of(&timeline->trace->selection.tasks, record));
    else if (fxt_record_is_buffer_full(record))
        *(uint32_t *)list_add_new(&timeline->overflows, timeline->trace->heap, sizeof(uint32_t)) =
            (uint32_t)record->id;
    if (record->kind == FXT_KIND_LARGE_BLOB || record->kind == FXT_KIND_ATTACHMENT)
        diagnostics_add_at(timeline->diagnostics, DIAG_LARGE_RECORD, record->offset,
                           "Perfetto v47 cannot load a file with a large record");
}

void timeline_add(struct timeline *timeline, const struct fxt_record *record)
{
    const uint64_t word = record->offset / FXT_WORD;
    if (record->kind == FXT_KIND_EVENT && record->problem == FXT_PROBLEM_NONE && word > 0 &&
        word <= UINT32_MAX)
        add_event(timeline, record);
    else
        add_other(timeline, record);
}

static void check_identities(struct timeline *timeline)
{
    struct diagnostics *diagnostics = timeline->diagnostics;
    struct map by_short_tid;
    struct map unnamed_processes;
    map_init(&by_short_tid, timeline->trace->heap);
    map_init(&unnamed_processes, timeline->trace->heap);
    for (size_t i = 0; i < timeline->track_count; i++) {
        const uint64_t offset = timeline->tracks[i].first_offset;
        struct trace_thread *thread = timeline->tracks[i].thread;
        struct trace_process *process = thread->process;
        if (!selection_keeps_thread(thread) || !timeline->tracks[i].is_active)
            continue;
        if (thread->tid == 0) {
            diagnostics_add_at(diagnostics, DIAG_THREAD_ID_ZERO, offset, "thread 0 has events");
        } else if (thread->name->length == 0) {
            diagnostics_add_at(diagnostics, DIAG_THREAD_UNNAMED, offset,
                               "thread %" PRIu64 " has events but no name", thread->tid);
        }
        const struct trace_thread *twin = map_get(&by_short_tid, thread->tid & UINT32_MAX);
        map_put(&by_short_tid, thread->tid & UINT32_MAX, thread);
        if (twin != NULL && twin->tid != thread->tid) {
            diagnostics_add_at(diagnostics, DIAG_THREAD_ID_COLLISION, offset,
                               "Perfetto merges threads %" PRIu64 " and %" PRIu64
                               ", whose low 32 bits are equal",
                               twin->tid, thread->tid);
        }
        if (process->name->length == 0 && map_get(&unnamed_processes, process->pid) == NULL) {
            map_put(&unnamed_processes, process->pid, process);
            diagnostics_add_at(diagnostics, DIAG_PROCESS_UNNAMED, offset,
                               "process %" PRIu64 " has events but no name", process->pid);
        }
    }
}

bool timeline_marks_overflow(const struct timeline *timeline, size_t number)
{
    return map_get(&timeline->marked_providers,
                   *(const uint32_t *)timeline->overflows.items[number]) != NULL;
}

void timeline_finish(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->overflows.count; i++)
        timeline->trace->has_unmarked_overflow |= !timeline_marks_overflow(timeline, i);
    if (timeline->trace->extent.first_ns > timeline->trace->extent.last_ns)
        diagnostics_add(timeline->diagnostics, DIAG_NO_EVENTS, 0, "the trace has no events");
    // Perfetto lets a run that no switch ends go on to the end.
    for (size_t i = 0; i < timeline->cpu_count; i++) {
        if (timeline->cpus[i].is_busy)
            timeline->trace->kernel.last_ns = timeline->trace->extent.last_ns;
    }
    selection_place_window(&timeline->trace->selection, &timeline->trace->extent);
    check_identities(timeline);
}
