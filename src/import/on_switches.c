// Context switches.
#include "import/handlers.h"

#include "import/schedule_log.h"

#include <inttypes.h>

// A slice on the CPU's track that spans a switch belongs to the thread: it goes on where and when
// that runs next.
static NEVER_INLINE void carry_slices(struct importer *importer, struct cpu *cpu,
                                      struct thread *thread, uint64_t ticks, bool is_last_run)
{
    struct track *track = &cpu->track;
    if (thread->carried_capacity < track->depth) {
        thread->carried = heap_resize(importer->heap, thread->carried, track->capacity,
                                      sizeof(struct carried_slice));
        thread->carried_capacity = track->capacity;
    }
    thread->carried_count = 0;
    for (uint32_t depth = 0; depth < track->depth && !is_last_run; depth++) {
        const struct open_slice *slice = &track->slices[depth];
        if (slice->kind == SLICE_INTERRUPT || slice->kind == SLICE_NAMED)
            thread->carried[thread->carried_count++] =
                (struct carried_slice){slice->label, slice->kind};
    }
    close_slices(importer, track, 0, ticks, thread->carried_count < track->depth);
}

static NEVER_INLINE void resume_slices(struct importer *importer, const struct ktrace_event *event,
                                       struct cpu *cpu, struct thread *thread)
{
    struct track *track = cpu_track(importer, cpu);
    const struct fxt_arg args[] = {fxt_bool_arg(NAME_CONTINUED, true)};
    for (uint32_t i = 0; i < thread->carried_count; i++)
        begin_with_care(importer, NULL, event->ticks, track, thread->carried[i].label,
                        thread->carried[i].kind, ARGS(args));
    thread->carried_count = 0;
}

static void note_deadline(struct importer *importer, struct thread *thread, uint32_t deadline_ns,
                          uint64_t ticks)
{
    if (thread->deadline_ns == deadline_ns)
        return;
    thread->deadline_ns = deadline_ns;
    const struct fxt_arg args[] = {fxt_uint32_arg(NAME_DEADLINE_NS, deadline_ns)};
    instant_with_care(importer, NULL, &thread->track, ticks, fixed_label(importer, LABEL_DEADLINE),
                      ARGS(args));
}

static uint8_t fxt_state(struct importer *importer, const struct ktrace_event *event)
{
    static const uint8_t states[KTRACE_STATES] = {
        [KTRACE_STATE_INITIAL] = FXT_THREAD_NEW,
        [KTRACE_STATE_READY] = FXT_THREAD_RUNNING,
        [KTRACE_STATE_RUNNING] = FXT_THREAD_RUNNING,
        [KTRACE_STATE_BLOCKED] = FXT_THREAD_BLOCKED,
        [KTRACE_STATE_BLOCKED_READ_LOCK] = FXT_THREAD_BLOCKED,
        [KTRACE_STATE_SLEEPING] = FXT_THREAD_BLOCKED,
        [KTRACE_STATE_SUSPENDED] = FXT_THREAD_SUSPENDED,
        [KTRACE_STATE_DEATH] = FXT_THREAD_DEAD,
    };
    const uint8_t state = (uint8_t)(event->b >> 8);
    if (state < KTRACE_STATES)
        return states[state];
    diagnostics_add(importer->diagnostics, DIAG_UNKNOWN_STATE, event->offset,
                "the switch at byte %" PRIu64 " has an unknown thread state, shown as blocked",
                event->offset);
    return FXT_THREAD_BLOCKED;
}

// Switches are logged under one lock, so one is hardly ever out of order.
static uint64_t time_in_order(const struct importer *importer, const struct ktrace_event *event)
{
    return event->ticks >= importer->schedule.latest
               ? event->ticks
               : max_u64(event->ticks, earliest_place(importer));
}

static struct thread *find_incoming(struct importer *importer, const struct ktrace_event *event,
                                    struct cpu *cpu)
{
    const struct party party = incoming(event);
    const uint64_t key = thread_key(party.koid, party.word);
    struct thread *thread = importer->threads.recent[key % RECENT_THREADS];
    if (thread->key == key && thread->segment == importer->segment && thread->cpu == NULL &&
        thread->idleness != IDLENESS_UNKNOWN)
        return thread;

    thread = meet_party(importer, event, party,
                        max_u64(time_in_order(importer, event), cpu->current->track.floor));
    if (thread->cpu != NULL && thread->cpu != cpu && thread->idleness != IS_IDLE) {
        warn_of_missing_switch(importer, thread->cpu, event);
        end_run(importer, thread->cpu, 0, FXT_THREAD_BLOCKED);
    }
    return thread;
}

void on_context_switch(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->cpus[(uint8_t)event->b];
    if (cpu->current == NULL || cpu->current->key != thread_key(event->id, event->c)) {
        resolve_cpus(importer, event);
        believe_switch(importer, cpu, event, event);
    }
    struct thread *out = cpu->current;
    struct thread *in = find_incoming(importer, event, cpu);
    const uint8_t state = fxt_state(importer, event);
    const bool has_deadlines = (event->traits & KTRACE_HAS_DEADLINES) != 0;
    if (has_deadlines)
        note_deadline(importer, out, event->c, event->ticks);

    const uint64_t ticks =
        max_u64(max_u64(time_in_order(importer, event), out->track.floor), in->off_since);
    const uint8_t in_priority = shown_priority(in, incoming(event).priority, event->traits);
    cpu->priority = shown_priority(out, outgoing(event).priority, event->traits);
    struct fxt_switch change = describe_switch(importer, cpu, ticks, out, in, in_priority);
    change.out_state = state;
    log_switch(importer, &change, true);

    if (cpu->track.depth > 0)
        carry_slices(importer, cpu, out, ticks, state == FXT_THREAD_DEAD);
    // The CPU's slices are the thread's, so those of a fresh thread can lack their start.
    if (in->track.fresh_events > 0 && in->track.fresh_since >= ticks && cpu->has_track)
        track_make_fresh(importer, &cpu->track, ticks + importer->nanosecond);
    else if (cpu->track.fresh_events > 0)
        track_end_freshness(importer, &cpu->track);
    leave_cpu(cpu, ticks);
    enter_cpu(importer, cpu, in, in_priority, ticks);
    in->run_is_logged = true;
    in->wakes_at_switch_in = importer->wake_count;
    importer->last_switched_in = in;

    if (in->carried_count > 0)
        resume_slices(importer, event, cpu, in);
    if (has_deadlines)
        note_deadline(importer, in, event->d, ticks);
    if (state == FXT_THREAD_DEAD)
        bury_thread(importer, out, ticks);
}
