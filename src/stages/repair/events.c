#include "stages/repair/events.h"

#include "base/format.h"
#include "stages/repair/late_slices.h"

#include <inttypes.h>

enum {
    BELIEVED_PER_SECOND = 100 // no trace is stopped and the next one started in 10 ms
};

struct kernel_event {
    const struct ordered *item;
    struct event_name *name;
    struct stamp stamp;
    struct arg_list args;
    struct thread *thread; // NULL if it names none
    struct thread *owner;  // the same, or NULL if that cannot have logged it
    struct track *track;   // the owner's, or else the unknown thread's
};

// Where nothing else shows a loss, a syscall that does not fit the records before it does.
static NEVER_INLINE void suspect_loss(struct repair_events *events,
                                      const struct kernel_event *event)
{
    struct repair_trackers *trackers = events->trackers;
    if (!events->seems_whole || !event->name->must_return || event->thread == NULL)
        return;
    diagnostics_add(trackers->context.diagnostics, DIAG_MISSING_CALLS, event->stamp.offset,
                    "records are missing before %s: the syscalls of thread %" PRIu64
                    " do not follow from each other, or from its switches",
                    format_trace_time(repair_ns(trackers, event->stamp.ticks)).text,
                    koids_task(&trackers->koids, event->thread->key)->koid);
    const struct track *track = &event->thread->track;
    const uint64_t last_seen =
        max_u64(max_u64(track->min_ticks, track->off_since), trackers->trace_start);
    repair_mark(trackers, FXT_NAME_DAMAGED, min_u64(last_seen, event->stamp.ticks), NO_ARGS);
}

// Syscalls do not nest, so one that is open has lost its end.
static void start_syscall(struct repair_events *events, const struct kernel_event *event)
{
    struct track *track = event->track;
    uint32_t depth = 0;
    while (depth < track->depth && track->stack[depth].kind != SLICE_SYSCALL)
        depth++;
    if (depth < track->depth || event->owner == NULL)
        suspect_loss(events, event);
    slice_close_from(&events->trackers->slices, track, depth, event->stamp.ticks, true);
    if (event->owner != NULL)
        event->owner->notes.has_call = true;
}

// Only a thread's first syscall can lack its begin.
static void put_end(struct repair_events *events, const struct kernel_event *event)
{
    struct track *track = event->track;
    struct label *label = &event->name->label;
    if (slice_depth_of(track, label) == SLICE_NOT_OPEN &&
        (event->owner == NULL || (track->unmatched_events == 0 && event->owner->notes.has_call)))
        suspect_loss(events, event);
    slice_end_slow(&events->trackers->slices, track, event->stamp, label, event->name->kind,
                   event->args);
}

// Returns what a flow event would bind to after it.
static enum flow_binding put_slice(struct repair_events *events, const struct kernel_event *event)
{
    struct slice_tracker *slices = &events->trackers->slices;
    struct track *track = event->track;
    struct event_name *name = event->name;
    const enum ordered_kind kind = event->item->kind;
    if (name->kind == SLICE_SYSCALL && kind == ORDERED_BEGIN)
        start_syscall(events, event);
    const uint32_t depth = track->depth;
    const bool is_tied = event->stamp.ticks <= track->min_ticks;
    switch (kind) {
    case ORDERED_BEGIN:
        slice_begin_slow(slices, track, event->stamp, &name->label, name->kind, event->args);
        break;
    case ORDERED_END:
        put_end(events, event);
        break;
    case ORDERED_TIMED_BEGIN:
        if (event->owner != NULL)
            slice_begin_slow(slices, track, event->stamp, &name->timed, SLICE_TIMED, event->args);
        else if (event->thread != NULL)
            late_slices_hold(events->trackers, &event->thread->notes, event->item);
        break;
    case ORDERED_TIMED_END:
        if (event->thread != NULL)
            late_slices_forget(events->trackers, &event->thread->notes, event->item->offset_words);
        slice_end_timed(slices, track, event->stamp, &name->timed, event->args);
        break;
    case ORDERED_INSTANT:
        slice_instant_slow(slices, track, NO_SOURCE_RECORD, event->stamp.ticks, &name->label,
                           event->args);
        return BINDS_TO_LEAF;
    default:
        slice_leaf(slices, track, event->stamp, event->item->extra, &name->timed, event->args);
        return BINDS_TO_LEAF;
    }
    // An end leaves a leaf of its own tick on top.
    return track->depth > depth || (track->depth < depth && track->depth > 0 && !is_tied)
               ? BINDS_TO_OPEN_SLICE
               : BINDS_TO_NOTHING;
}

// A flow event gets an instant of its own where it has no slice, or both ends would have the same.
static void put_flow(struct repair_events *events, const struct kernel_event *event,
                     struct flow_arrows arrows)
{
    struct slice_tracker *slices = &events->trackers->slices;
    struct track *track = event->track;
    struct thread *thread = event->owner;
    const uint64_t ticks = event->stamp.ticks;
    const bool has_slice = thread != NULL &&
                           !(arrows.is_from_same_thread && thread->notes.has_bound_flow) &&
                           (thread->notes.flow_binding == BINDS_TO_OPEN_SLICE ||
                            (thread->notes.flow_binding == BINDS_TO_LEAF &&
                             ticks == track->min_ticks && ticks > track->run_start));
    if (!has_slice)
        slice_instant_slow(slices, track, NO_SOURCE_RECORD, ticks, &event->name->label,
                           event->args);
    if (thread != NULL) {
        thread->notes.flow_binding = has_slice ? thread->notes.flow_binding : BINDS_TO_LEAF;
        thread->notes.has_bound_flow = true;
    }
    const enum fxt_event_type type = !arrows.has_in   ? FXT_FLOW_BEGIN
                                     : arrows.has_out ? FXT_FLOW_STEP
                                                      : FXT_FLOW_END;
    emit_packed_event(&slices->emitter, type, track->id, slice_place(track, ticks),
                      &event->name->label, event->args, event->item->extra);
}

static bool is_off_cpu(const struct thread *thread, uint64_t ticks)
{
    return thread->cpu == NULL && thread->track.has_left_cpu && thread->track.off_since < ticks;
}

// A flow event must keep its time, or its arrow could run backwards.
static bool fits_thread(const struct kernel_event *event)
{
    const struct track *track = &event->thread->track;
    if (event->item->kind == ORDERED_FLOW && event->stamp.ticks < track->min_ticks)
        return false;
    return !is_off_cpu(event->thread, event->stamp.ticks) ||
           (event->item->kind == ORDERED_TIMED_END &&
            slice_awaits_timed_end(track, event->stamp.offset));
}

static void find_track(struct repair_trackers *trackers, struct kernel_event *event,
                       struct fxt_thread id)
{
    struct thread *thread = *thread_recent(&trackers->threads, id.tid);
    if (thread->fast_key != id.tid)
        thread = id.tid != 0 ? thread_find_named(&trackers->threads, id) : NULL;
    event->thread = thread;
    if (thread == NULL || !fits_thread(event)) {
        event->track = thread_unknown_track(&trackers->threads);
        return;
    }
    event->owner = thread;
    event->track = &thread->track;
    repair_activate(trackers, thread, event->stamp.ticks);
    if (thread->notes.held != NULL && event->stamp.ticks > trackers->trace_start &&
        !is_off_cpu(thread, event->stamp.ticks))
        late_slices_begin(trackers, thread, event->stamp.ticks);
    if (!thread->track.has_left_cpu)
        thread_make_fast(&trackers->threads, thread);
}

void repair_events_put(struct repair_events *events, const struct ordered *item, uint64_t ticks)
{
    struct repair_trackers *trackers = events->trackers;
    const struct fxt_args args = order_args_of(item, sizeof *item);
    const struct fxt_thread id = koids_task(&trackers->koids, item->header.spare)->id;
    // A call that began in an earlier trace is logged in this one, with its old start.
    const bool is_older =
        ticks + trackers->ticks_per_second / BELIEVED_PER_SECOND < trackers->trace_start;
    struct kernel_event event = {
        .item = item,
        .name = trackers->names.all.items[item->name],
        .stamp = {is_older ? trackers->trace_start : ticks, order_offset_of(item),
                  NO_SOURCE_RECORD},
        .args = {NULL, 0, args.count > 0 || item->kind <= ORDERED_FLOW ? &args : NULL}};
    trackers->first_ticks = min_u64(trackers->first_ticks, event.stamp.ticks);
    if (item->kind == ORDERED_UNTRACKED) {
        emit_packed_event(&trackers->slices.emitter, item->type, id, ticks, &event.name->label,
                          event.args, item->extra);
        return;
    }
    if (item->kind == ORDERED_FLOW) {
        const struct flow_arrows arrows = flow_plan_next(&events->flows);
        trackers->counts->unpaired_flows += !arrows.has_in && !arrows.has_out;
        if (arrows.has_in || arrows.has_out) {
            find_track(trackers, &event, id);
            put_flow(events, &event, arrows);
        }
        return;
    }
    find_track(trackers, &event, id);
    if (is_older && event.owner != NULL) {
        late_slices_hold(trackers, &event.owner->notes, item);
        return;
    }
    const uint32_t depth = event.track->depth;
    const enum flow_binding binding = put_slice(events, &event);
    if (event.owner == NULL)
        return;
    repair_note_binding(event.owner, binding);
    event.owner->notes.has_bound_flow = event.track->depth < depth;
    if (is_off_cpu(event.owner, ticks))
        thread_deactivate(&trackers->threads, event.owner, ticks);
}
