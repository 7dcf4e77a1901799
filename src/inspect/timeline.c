#include "inspect/timeline.h"

#include <inttypes.h>

// Later switches mark the idle thread with this weight: INT32_MIN, as the decoder extends it.
#define IDLE_WEIGHT UINT64_C(0xffffffff80000000)

void timeline_init(struct timeline *timeline, struct heap *heap, const struct options *options,
                   struct findings *findings)
{
    *timeline = (struct timeline){.heap = heap, .findings = findings, .first_ns = UINT64_MAX};
    roster_init(&timeline->roster, heap);
    labels_init(&timeline->labels, &timeline->roster);
    filter_init(&timeline->filter, options, &timeline->roster);
    map_init(&timeline->lock_numbers, heap);
    timeline->scheduling_category =
        roster_name(&timeline->roster, SCHEDULING_CATEGORY, strlen(SCHEDULING_CATEGORY));
}

// Valid until the next call.
static struct track *find_track(struct timeline *timeline, struct fxt_koids koids)
{
    const size_t known = timeline->roster.threads.count;
    struct thread *thread = roster_thread(&timeline->roster, koids.tid, koids.pid);
    if (thread->index == known) {
        timeline->tracks = make_room(timeline->heap, timeline->tracks, known,
                                     &timeline->track_capacity, sizeof *timeline->tracks);
        timeline->tracks[known] = (struct track){.thread = thread};
    }
    return &timeline->tracks[thread->index];
}

static void activate(struct track *track, uint64_t offset)
{
    if (!track->is_active)
        track->first_offset = offset;
    track->is_active = true;
}

// Perfetto ignores the process in a switch, and puts a thread that it does not know in process 0.
static void set_process(struct timeline *timeline, struct track *track, uint64_t pid,
                        uint64_t offset)
{
    struct thread *thread = track->thread;
    const uint64_t believed_pid = track->has_process ? thread->process->pid : 0;
    if ((track->has_process || track->is_active) && believed_pid != pid && !track->is_split) {
        track->is_split = true;
        findings_add(timeline->findings, FINDING_THREAD_SPLIT, offset,
                     "thread %" PRIu64 " is in process %" PRIu64 " and then in process %" PRIu64
                     ", so Perfetto shows it twice",
                     thread->tid, believed_pid, pid);
    }
    if (!track->has_process)
        thread->process = roster_process(&timeline->roster, pid);
    track->has_process = true;
}

static void add_object(struct timeline *timeline, const struct fxt_record *record, uint64_t offset)
{
    if (record->type == FXT_OBJECT_PROCESS) {
        roster_name_process(&timeline->roster, record->id, record->name.bytes, record->name.length);
    } else if (record->type == FXT_OBJECT_THREAD) {
        const struct fxt_koids koids = fxt_thread_object_koids(record);
        struct track *track = find_track(timeline, koids);
        set_process(timeline, track, koids.pid, offset);
        track->thread->name =
            roster_name(&timeline->roster, record->name.bytes, record->name.length);
    }
}

// Returns false for a time that Perfetto cannot hold.
static bool convert_time(struct timeline *timeline, const struct fxt_record *record, uint64_t ticks,
                         uint64_t offset, uint64_t *ns)
{
    const uint64_t given_rate = timeline->filter.options->ticks_per_second;
    *ns =
        viewer_ns(&timeline->clock, ticks, given_rate != 0 ? given_rate : record->ticks_per_second);
    if (*ns > VIEWER_MAX_NS) {
        findings_add(timeline->findings, FINDING_TIME_OVERFLOW, offset,
                     "tick %" PRIu64 " is 2^63 ns or later", ticks);
    }
    return *ns <= VIEWER_MAX_NS;
}

static void include_time(struct timeline *timeline, uint64_t ns)
{
    timeline->first_ns = min_u64(timeline->first_ns, ns);
    timeline->last_ns = max_u64(timeline->last_ns, ns);
}

static struct moment *add_moment(struct timeline *timeline, enum moment_type type, uint64_t ns,
                                 uint64_t offset)
{
    timeline->moments = make_room(timeline->heap, timeline->moments, timeline->moment_count,
                                  &timeline->moment_capacity, sizeof *timeline->moments);
    struct moment *moment = &timeline->moments[timeline->moment_count++];
    *moment = (struct moment){.ns = ns, .word = (uint32_t)(offset / FXT_WORD), .type = type & 0xfU};
    include_time(timeline, ns);
    return moment;
}

static uint32_t lock_number(struct timeline *timeline, uint64_t address)
{
    struct lock_address *lock = map_get(&timeline->lock_numbers, address);
    if (lock == NULL) {
        lock = list_add_new(&timeline->locks, timeline->heap, sizeof *lock);
        *lock = (struct lock_address){address, (uint32_t)timeline->locks.count};
        map_put(&timeline->lock_numbers, address, lock);
    }
    return lock->number;
}

static uint32_t detail_of(struct timeline *timeline, const struct label *label,
                          const struct fxt_record *record)
{
    const struct fxt_decoded_arg *arg =
        label->detail_arg != NULL ? fxt_find_arg(record, label->detail_arg) : NULL;
    if (arg == NULL)
        return 0;
    return label->role == ROLE_CHANNEL_WRITE ? (uint32_t)min_u64(arg->value, UINT32_MAX)
                                             : lock_number(timeline, arg->value);
}

static void check_counter(struct timeline *timeline, const struct fxt_record *record,
                          const struct label *label, uint64_t offset)
{
    for (size_t i = 0; i < record->arg_count; i++) {
        if (record->args[i].type < FXT_ARG_INT32 || record->args[i].type > FXT_ARG_DOUBLE) {
            findings_add(timeline->findings, FINDING_COUNTER_NOT_NUMERIC, offset,
                         "counter '%s' has an argument that is no number", label->name->text);
            return;
        }
    }
}

// Returns false if Perfetto would drop the slice.
static bool find_end(struct timeline *timeline, const struct fxt_record *record, uint64_t offset,
                     uint64_t start_ns, uint64_t *end_ns)
{
    if (!convert_time(timeline, record, record->extra, offset, end_ns))
        return false;
    if (*end_ns < start_ns) {
        findings_add(timeline->findings, FINDING_SLICE_ENDS_BEFORE_START, offset,
                     "a slice of thread %" PRIu64 " ends before it starts", record->thread.tid);
        return false;
    }
    include_time(timeline, *end_ns);
    return true;
}

static void add_event(struct timeline *timeline, const struct fxt_record *record, uint64_t offset)
{
    static const enum moment_type types[] = {
        [FXT_INSTANT] = MOMENT_SPAN,          [FXT_COMPLETE] = MOMENT_SPAN,
        [FXT_BEGIN] = MOMENT_BEGIN,           [FXT_END] = MOMENT_END,
        [FXT_FLOW_BEGIN] = MOMENT_FLOW_BEGIN, [FXT_FLOW_STEP] = MOMENT_FLOW_STEP,
        [FXT_FLOW_END] = MOMENT_FLOW_END,
    };
    const struct label *label = labels_find(&timeline->labels, record->category, record->name);
    if (label->index >> MOMENT_LABEL_BITS != 0) {
        timeline->refusal = "the trace has more than 1,048,576 different event names";
        return;
    }
    if (label->category->as_category == VERDICT_UNASKED)
        filter_keeps_category(&timeline->filter, label->category);
    uint64_t ns = 0;
    if (!convert_time(timeline, record, record->ticks, offset, &ns))
        return;
    if (record->type == FXT_COUNTER)
        check_counter(timeline, record, label, offset);
    // These have tracks of their own, which nothing here looks at.
    if (record->type == FXT_COUNTER ||
        (record->type >= FXT_ASYNC_BEGIN && record->type <= FXT_ASYNC_END)) {
        include_time(timeline, ns);
        return;
    }
    uint64_t end_ns = ns;
    if (record->type == FXT_COMPLETE && !find_end(timeline, record, offset, ns, &end_ns))
        return;
    struct track *track = find_track(timeline, record->thread);
    set_process(timeline, track, record->thread.pid, offset);
    activate(track, offset);
    struct moment *moment = add_moment(timeline, types[record->type], ns, offset);
    if (record->type >= FXT_FLOW_BEGIN)
        moment->flow_id = record->extra;
    else
        moment->end_ns = end_ns;
    moment->track = track->thread->index;
    moment->detail = detail_of(timeline, label, record);
    moment->label = label->index & ((1U << MOMENT_LABEL_BITS) - 1);
    moment->marks = marks_of(record) & 0xffU;
}

static bool has_idle_weight(const struct fxt_record *record, const char *name)
{
    const struct fxt_decoded_arg *weight = fxt_find_arg(record, name);
    return weight != NULL && weight->type == FXT_ARG_INT32 && weight->value == IDLE_WEIGHT;
}

// Returns the number of the track on one side of a switch, or IDLE_TRACK.
static uint32_t switched_track(struct timeline *timeline, const struct fxt_record *record,
                               bool is_incoming)
{
    const struct track *track =
        find_track(timeline, is_incoming ? record->incoming : record->thread);
    const uint8_t priority = is_incoming ? record->incoming_priority : record->outgoing_priority;
    const bool is_idle =
        record->kind == FXT_KIND_LEGACY_SWITCH
            ? priority == 0 && (!track->has_process || track->thread->process->pid == 0)
            : has_idle_weight(record, is_incoming ? "incoming_weight" : "outgoing_weight");
    return is_idle ? IDLE_TRACK : track->thread->index;
}

// Returns false if the moment is older than the track's last scheduling record.
static bool schedule(struct timeline *timeline, uint32_t number, const struct moment *moment)
{
    if (number == IDLE_TRACK)
        return true;
    struct track *track = &timeline->tracks[number];
    const bool is_in_order = moment->ns >= track->scheduled_ns;
    track->scheduled_ns = moment->ns;
    activate(track, moment_offset(moment));
    return is_in_order;
}

static bool schedule_cpu(struct timeline *timeline, const struct moment *moment)
{
    while (timeline->cpu_count <= moment->cpu) {
        timeline->cpus = make_room(timeline->heap, timeline->cpus, timeline->cpu_count,
                                   &timeline->cpu_capacity, sizeof *timeline->cpus);
        timeline->cpus[timeline->cpu_count++] = (struct timeline_cpu){false, 0};
    }
    const bool is_in_order = moment->ns >= timeline->cpus[moment->cpu].switched_ns;
    timeline->cpus[moment->cpu] = (struct timeline_cpu){true, moment->ns};
    return is_in_order;
}

static void add_scheduling(struct timeline *timeline, const struct fxt_record *record,
                           uint64_t offset)
{
    uint64_t ns = 0;
    if (!convert_time(timeline, record, record->ticks, offset, &ns))
        return;
    filter_keeps_category(&timeline->filter, timeline->scheduling_category);
    bool is_in_order = true;
    if (record->kind == FXT_KIND_WAKEUP) {
        struct moment *moment = add_moment(timeline, MOMENT_WAKEUP, ns, offset);
        moment->track = find_track(timeline, record->thread)->thread->index;
        is_in_order = schedule(timeline, moment->track, moment);
    } else {
        struct moment *moment = add_moment(timeline, MOMENT_SWITCH, ns, offset);
        moment->track = switched_track(timeline, record, false);
        moment->incoming = switched_track(timeline, record, true);
        moment->cpu = record->cpu;
        moment->state = record->state;
        is_in_order = schedule_cpu(timeline, moment);
        is_in_order &= schedule(timeline, moment->track, moment);
        is_in_order &= schedule(timeline, moment->incoming, moment);
    }
    if (!is_in_order) {
        findings_add(timeline->findings, FINDING_SWITCH_UNSORTED, offset,
                     "a scheduling record is older than the one before it on its thread or CPU");
    }
}

void timeline_add(struct timeline *timeline, const struct fxt_record *record, uint64_t offset)
{
    if (offset / FXT_WORD > UINT32_MAX)
        timeline->refusal = "the trace has more than 32 GiB of FXT";
    if (offset == 0 && record->kind != FXT_KIND_MAGIC) {
        findings_add(timeline->findings, FINDING_NO_MAGIC, offset,
                     "Perfetto will not know the format without its magic record");
    }
    if (timeline->refusal != NULL || !fxt_record_is_usable(record))
        return;
    switch (record->kind) {
    case FXT_KIND_EVENT:
        add_event(timeline, record, offset);
        break;
    case FXT_KIND_KERNEL_OBJECT:
        add_object(timeline, record, offset);
        break;
    case FXT_KIND_LEGACY_SWITCH:
    case FXT_KIND_SWITCH:
    case FXT_KIND_WAKEUP:
        add_scheduling(timeline, record, offset);
        break;
    case FXT_KIND_LARGE_BLOB:
    case FXT_KIND_ATTACHMENT:
        findings_add(timeline->findings, FINDING_LARGE_RECORD, offset,
                     "Perfetto v47 cannot load a file with a large record");
        break;
    default:
        break;
    }
}

static void check_identities(struct timeline *timeline)
{
    struct findings *findings = timeline->findings;
    struct map by_short_tid;
    struct map unnamed_processes;
    map_init(&by_short_tid, timeline->heap);
    map_init(&unnamed_processes, timeline->heap);
    for (size_t i = 0; i < timeline->roster.threads.count; i++) {
        const uint64_t offset = timeline->tracks[i].first_offset;
        struct thread *thread = timeline->tracks[i].thread;
        struct process *process = thread->process;
        if (!filter_keeps_process(&timeline->filter, process) || !timeline->tracks[i].is_active)
            continue;
        if (thread->tid == 0) {
            findings_add(findings, FINDING_THREAD_ID_ZERO, offset, "thread 0 has events");
        } else if (thread->name->length == 0) {
            findings_add(findings, FINDING_THREAD_UNNAMED, offset,
                         "thread %" PRIu64 " has events but no name", thread->tid);
        }
        const struct thread *twin = map_get(&by_short_tid, thread->tid & UINT32_MAX);
        map_put(&by_short_tid, thread->tid & UINT32_MAX, thread);
        if (twin != NULL) {
            findings_add(findings, FINDING_THREAD_ID_COLLISION, offset,
                         "Perfetto merges threads %" PRIu64 " and %" PRIu64
                         ", whose low 32 bits are equal",
                         twin->tid, thread->tid);
        }
        if (process->name->length == 0 && map_get(&unnamed_processes, process->pid) == NULL) {
            map_put(&unnamed_processes, process->pid, process);
            findings_add(findings, FINDING_PROCESS_UNNAMED, offset,
                         "process %" PRIu64 " has events but no name", process->pid);
        }
    }
}

void timeline_finish(struct timeline *timeline)
{
    if (timeline->first_ns > timeline->last_ns)
        findings_add_general(timeline->findings, FINDING_NO_EVENTS, "the trace has no events");
    filter_set_origin(&timeline->filter, min_u64(timeline->first_ns, timeline->last_ns));
    filter_report_misses(&timeline->filter, timeline_duration(timeline), timeline->findings);
    check_identities(timeline);
    moments_sort(timeline->moments, timeline->moment_count, timeline->heap);
}
