#include "timeline/timeline.h"

#include "base/hints.h"
#include "fxt/names.h"

#include <inttypes.h>

enum {
    VIEWER_MAX_CPUS = 4096
};

void timeline_init(struct timeline *timeline, struct scratch *scratch, size_t budget,
                   const struct options *options, const struct fxt_extent *extent,
                   struct diagnostics *diagnostics)
{
    *timeline = (struct timeline){
        .heap = scratch->heap, .scratch = scratch, .diagnostics = diagnostics, .extent = extent};
    timeline->events = sorter_new(scratch, sizeof(struct timeline_event), budget);
    selection_init(&timeline->selection, scratch->heap, options);
    event_labels_init(&timeline->labels, &timeline->selection);
    map_init(&timeline->lock_numbers, scratch->heap);
}

// Valid until the next call. Every thread of the task table must pass through here when it is new.
static struct timeline_track *track_of(struct timeline *timeline, struct trace_thread *thread)
{
    if (thread->index == timeline->track_count) {
        timeline->tracks = list_make_room(timeline->heap, timeline->tracks, timeline->track_count,
                                          &timeline->track_capacity, sizeof *timeline->tracks);
        timeline->tracks[timeline->track_count++] = (struct timeline_track){.thread = thread};
    }
    return &timeline->tracks[thread->index];
}

static struct timeline_track *find_track(struct timeline *timeline, struct fxt_koids koids)
{
    return track_of(timeline, task_table_thread(&timeline->selection.tasks, koids));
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

static void check_process_arg(struct timeline *timeline, const struct fxt_record *record)
{
    const struct fxt_decoded_arg *arg = fxt_find_arg(record, FXT_KEY_PROCESS);
    if (arg != NULL && arg->type != FXT_ARG_KOID)
        diagnostics_add_at(timeline->diagnostics, DIAG_ARGUMENT_TYPE, record->offset,
                           "Perfetto rejects a thread's record whose process is no koid");
}

static void add_object(struct timeline *timeline, const struct fxt_record *record)
{
    struct task_table *tasks = &timeline->selection.tasks;
    if (record->type == FXT_OBJECT_PROCESS) {
        task_table_name_process(tasks, record->id, record->name);
    } else if (record->type == FXT_OBJECT_THREAD) {
        struct timeline_track *track = track_of(timeline, task_table_thread_of(tasks, record));
        check_process_arg(timeline, record);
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

static struct timeline_event *add_to_order(struct timeline *timeline)
{
    return sorter_add(timeline->events, sizeof(struct timeline_event));
}

static NEVER_INLINE uint32_t lock_number(struct timeline *timeline, uint64_t address)
{
    struct lock_address *lock = map_get(&timeline->lock_numbers, address);
    if (lock == NULL) {
        lock = list_add_new(&timeline->locks, timeline->heap, sizeof *lock);
        *lock = (struct lock_address){address, (uint32_t)timeline->locks.count};
        map_put(&timeline->lock_numbers, address, lock);
    }
    return lock->number;
}

static uint32_t detail_of(struct timeline *timeline, const struct event_label *label,
                          const struct fxt_record *record)
{
    const struct fxt_decoded_arg *arg =
        label->detail_arg != NULL ? fxt_find_arg(record, label->detail_arg) : NULL;
    if (arg == NULL)
        return 0;
    if (label->role == ROLE_LOSS)
        return (uint16_t)arg->value + 1U;
    return label->role == ROLE_CHANNEL_WRITE ? (uint32_t)min_u64(arg->value, UINT32_MAX)
                                             : lock_number(timeline, arg->value);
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

static void add_event(struct timeline *timeline, const struct fxt_record *record, uint32_t word)
{
    static const enum timeline_event_type types[] = {
        [FXT_INSTANT] = EVENT_SPAN,
        [FXT_COMPLETE] = EVENT_SPAN,
        [FXT_BEGIN] = EVENT_BEGIN,
        [FXT_END] = EVENT_END,
        [FXT_ASYNC_BEGIN] = EVENT_ASYNC_BEGIN,
        [FXT_ASYNC_INSTANT] = EVENT_ASYNC_INSTANT,
        [FXT_ASYNC_END] = EVENT_ASYNC_END,
        [FXT_FLOW_BEGIN] = EVENT_FLOW_BEGIN,
        [FXT_FLOW_STEP] = EVENT_FLOW_STEP,
        [FXT_FLOW_END] = EVENT_FLOW_END,
    };
    const struct event_label *label = event_labels_of(&timeline->labels, record);
    if (!check_times(timeline, record))
        return;
    const uint8_t type = record->type;
    struct trace_thread *thread =
        task_table_placed_thread(&timeline->selection.tasks, record->thread);
    struct timeline_track *track = track_of(timeline, thread);
    if (type == FXT_COUNTER) {
        check_counter(timeline, record, label);
        return;
    }
    // Perfetto puts an async span on a track of its process, and passes over its thread.
    if (!track->has_slices && (type < FXT_ASYNC_BEGIN || type > FXT_ASYNC_END))
        start_track(timeline, track, record);
    if (type >= FXT_FLOW_BEGIN)
        timeline->has_kernel_flows |= label->is_of_kernel;
    const uint32_t detail = record->arg_count > 0 ? detail_of(timeline, label, record) : 0;
    const unsigned marks = record->arg_count > 0 ? event_marks_of(record) : 0;
    *add_to_order(timeline) = (struct timeline_event){
        .ns = record->ns,
        .id = type >= FXT_ASYNC_BEGIN ? record->extra : record->end_ns,
        .word = word,
        .track = thread->index,
        .detail = detail,
        .label = label->index & ((1U << EVENT_LABEL_BITS) - 1),
        .type = types[type] & 0xfU,
        .marks = marks & 0xffU,
    };
}

static struct timeline_cpu *find_cpu(struct timeline *timeline, uint16_t number)
{
    while (timeline->cpu_count <= number) {
        timeline->cpus = list_make_room(timeline->heap, timeline->cpus, timeline->cpu_count,
                                        &timeline->cpu_capacity, sizeof *timeline->cpus);
        timeline->cpus[timeline->cpu_count++] = (struct timeline_cpu){0};
    }
    return &timeline->cpus[number];
}

bool timeline_is_idle(struct timeline *timeline, const struct fxt_record *record, bool is_incoming)
{
    if (record->kind != FXT_KIND_LEGACY_SWITCH) {
        const struct fxt_decoded_arg *weight = fxt_switch_weight(record, is_incoming);
        return weight != NULL && weight->value == FXT_IDLE_WEIGHT;
    }
    if ((is_incoming ? record->incoming_priority : record->outgoing_priority) != 0)
        return false;
    const struct timeline_track *track =
        find_track(timeline, is_incoming ? record->incoming : record->thread);
    return !track->has_process || track->thread->process->pid == 0;
}

// Returns the number of the track on one side of a switch, or IDLE_TRACK.
static uint32_t switched_track(struct timeline *timeline, const struct fxt_record *record,
                               bool is_incoming)
{
    const struct fxt_koids koids = is_incoming ? record->incoming : record->thread;
    struct timeline_track *track = find_track(timeline, koids);
    if (!timeline_is_idle(timeline, record, is_incoming))
        return track->thread->index;
    track->is_idle = true;
    // A later one may not have been named yet where a cut needs it.
    if (!timeline->cpus[record->cpu].has_idle)
        timeline->cpus[record->cpu].idle = koids;
    timeline->cpus[record->cpu].has_idle = true;
    return IDLE_TRACK;
}

// Returns false if the event is older than the track's last scheduling record.
static bool schedule(struct timeline *timeline, uint32_t number, const struct timeline_event *event)
{
    if (number == IDLE_TRACK)
        return true;
    struct timeline_track *track = &timeline->tracks[number];
    const bool is_in_order = event->ns >= track->scheduled_ns;
    track->scheduled_ns = event->ns;
    activate(track, timeline_event_offset(event));
    return is_in_order;
}

static void add_scheduling(struct timeline *timeline, const struct fxt_record *record,
                           uint32_t word)
{
    if (!check_times(timeline, record))
        return;
    if (!timeline->has_scheduling)
        timeline->keeps_scheduling =
            selection_keeps_category(&timeline->selection, fxt_text_of(FXT_CATEGORY_SCHED));
    timeline->has_scheduling = true;
    if (record->cpu >= VIEWER_MAX_CPUS)
        diagnostics_add_at(timeline->diagnostics, DIAG_CPU_TOO_HIGH, record->offset,
                           "Perfetto cannot load a trace with CPU %u", (unsigned)record->cpu);
    const bool is_wakeup = record->kind == FXT_KIND_WAKEUP;
    struct timeline_event *event = add_to_order(timeline);
    *event = (struct timeline_event){
        .ns = record->ns, .word = word, .type = is_wakeup ? EVENT_WAKEUP : EVENT_SWITCH};
    bool is_in_order = true;
    if (is_wakeup) {
        const struct fxt_decoded_arg *waker = fxt_find_arg(record, FXT_KEY_WAKER);
        event->track = find_track(timeline, record->thread)->thread->index;
        event->incoming =
            waker != NULL ? find_track(timeline, (struct fxt_koids){0, waker->value})->thread->index
                          : IDLE_TRACK;
    } else {
        struct timeline_cpu *cpu = find_cpu(timeline, record->cpu);
        event->track = switched_track(timeline, record, false);
        event->incoming = switched_track(timeline, record, true);
        event->cpu = record->cpu;
        event->state = record->state;
        is_in_order = schedule(timeline, event->incoming, event) && event->ns >= cpu->switched_ns;
        cpu->switched_ns = event->ns;
        cpu->has_switch = true;
    }
    if (!schedule(timeline, event->track, event) || !is_in_order)
        diagnostics_add_at(
            timeline->diagnostics, DIAG_SWITCH_UNSORTED, record->offset,
            "a scheduling record is older than the one before it on its thread or CPU");
}

static NEVER_INLINE void add_other(struct timeline *timeline, const struct fxt_record *record,
                                   uint64_t offset)
{
    if (offset / FXT_WORD > UINT32_MAX)
        heap_refuse(timeline->heap, "the trace has more than 32 GiB of FXT");
    if (offset == 0 && record->kind != FXT_KIND_MAGIC)
        diagnostics_add_at(timeline->diagnostics, DIAG_NO_MAGIC, 0,
                           "Perfetto will not know the format without its magic record");
    if (!fxt_record_is_usable(record) || fxt_record_is_stand_in(record))
        return;
    if (record->kind == FXT_KIND_EVENT)
        add_event(timeline, record, (uint32_t)(offset / FXT_WORD));
    else if (record->kind == FXT_KIND_KERNEL_OBJECT)
        add_object(timeline, record);
    else if (fxt_record_is_scheduling(record))
        add_scheduling(timeline, record, (uint32_t)(offset / FXT_WORD));
    else if (record->kind == FXT_KIND_LARGE_BLOB || record->kind == FXT_KIND_ATTACHMENT)
        diagnostics_add_at(timeline->diagnostics, DIAG_LARGE_RECORD, record->offset,
                           "Perfetto v47 cannot load a file with a large record");
}

void timeline_add(struct timeline *timeline, const struct fxt_record *record, uint64_t offset)
{
    const uint64_t word = offset / FXT_WORD;
    if (record->kind == FXT_KIND_EVENT && record->problem == FXT_PROBLEM_NONE &&
        !fxt_record_is_stand_in(record) && word > 0 && word <= UINT32_MAX)
        add_event(timeline, record, (uint32_t)word);
    else
        add_other(timeline, record, offset);
}

static void check_identities(struct timeline *timeline)
{
    struct diagnostics *diagnostics = timeline->diagnostics;
    struct map by_short_tid;
    struct map unnamed_processes;
    map_init(&by_short_tid, timeline->heap);
    map_init(&unnamed_processes, timeline->heap);
    for (size_t i = 0; i < timeline->selection.tasks.threads.count; i++) {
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

void timeline_finish(struct timeline *timeline)
{
    if (timeline->extent->first_ns > timeline->extent->last_ns)
        diagnostics_add(timeline->diagnostics, DIAG_NO_EVENTS, 0, "the trace has no events");
    selection_place_window(&timeline->selection, timeline->extent);
    check_identities(timeline);
}
