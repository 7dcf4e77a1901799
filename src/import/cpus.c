#include "import/cpus.h"

#include "import/filter.h"
#include "import/handlers.h"
#include "import/lookahead.h"
#include "import/schedule_log.h"
#include "import/slices.h"
#include "import/wakeups.h"

#include <inttypes.h>

// One end of a switch record.
struct party {
    uint32_t koid;
    uint32_t word; // an address, a deadline or a process
    uint8_t priority;
};

static struct party outgoing(const struct ktrace_event *event)
{
    return (struct party){event->id, event->c, (uint8_t)(event->b >> 16)};
}

static struct party incoming(const struct ktrace_event *event)
{
    return (struct party){event->a, event->d, (uint8_t)(event->b >> 24)};
}

// Makes the thread ready to be put on a CPU at `ticks`.
static struct thread *meet(struct importer *importer, const struct ktrace_event *event,
                           struct party party, uint64_t ticks)
{
    struct thread *thread = find_thread(importer, thread_key(party.koid, party.word));
    if (!thread->has_process && (event->traits & KTRACE_HAS_PIDS) != 0)
        set_process(thread, party.word);
    // Where kernel threads have koids and the capture has no names, only this tells an idle one.
    if (!thread->has_process && (event->traits & KTRACE_HAS_DEADLINES) != 0 && party.priority == 0)
        set_process(thread, 0);
    join_segment(importer, thread, ticks);
    if (thread->idleness == IDLENESS_UNKNOWN)
        thread->idleness = thread->track.id.pid == 0 && party.priority == 0 ? IS_IDLE : IS_NOT_IDLE;
    return thread;
}

// Perfetto takes a thread of process 0 with priority 0 for idle, and no other.
static uint8_t shown_priority(const struct thread *thread, uint8_t priority, uint8_t traits)
{
    if (thread->track.id.pid != 0)
        return (traits & KTRACE_NO_PRIORITIES) != 0 ? 0 : priority;
    return thread->idleness == IS_IDLE ? 0 : priority > 0 ? priority : 1;
}

// NULL stands for idle, and so does a thread that a filter hides.
static inline struct fxt_switch describe_switch(struct importer *importer, const struct cpu *cpu,
                                                uint64_t ticks, const struct thread *out,
                                                const struct thread *in, uint8_t in_priority)
{
    const bool shows_out = out != NULL && !out->track.is_hidden;
    const bool shows_in = in != NULL && !in->track.is_hidden;
    return (struct fxt_switch){
        .ticks = ticks,
        .out = shows_out ? out->track.id : idle_thread_of(importer, cpu),
        .in = shows_in ? in->track.id : idle_thread_of(importer, cpu),
        .cpu = cpu->number,
        .out_state = FXT_THREAD_RUNNING,
        .out_priority = shows_out ? cpu->priority : 0,
        .in_priority = shows_in ? in_priority : 0,
    };
}

static inline void leave(struct cpu *cpu, uint64_t ticks)
{
    struct thread *thread = cpu->current;
    cpu->current = NULL;
    cpu->user_track = NULL;
    thread->cpu = NULL;
    thread->off_since = ticks;
    thread->has_left_a_cpu = true;
    // Perfetto keeps no state for an idle thread, so nothing can contradict it.
    if (thread->idleness != IS_IDLE)
        thread->ready_key = NOT_READY;
}

static inline void enter(struct importer *importer, struct cpu *cpu, struct thread *thread,
                         uint8_t priority, uint64_t ticks)
{
    struct track *track = &thread->track;
    track->late_from = track->floor;
    track->late_until = thread->off_since;
    track->run_start = ticks;
    track->floor = max_u64(track->floor, ticks);
    thread->cpu = cpu;
    thread->ready_key = thread->key;
    importer->threads.recent[thread->key % RECENT_THREADS] = thread;
    cpu->current = thread;
    cpu->priority = priority;
    cpu->has_run = true;
    if (thread->idleness != IS_IDLE)
        cpu->user_track = thread->key <= UINT32_MAX ? track : NULL;
    else if (!track->is_hidden)
        cpu->idle = track->id;
}

// Adds a switch to idle, for a run whose end was not logged.
static void end_run(struct importer *importer, struct cpu *cpu, uint64_t ticks,
                    enum fxt_thread_state state)
{
    const struct thread *thread = cpu->current;
    if (thread == NULL)
        return;
    ticks = max_u64(ticks, importer->schedule.latest);
    if (thread->idleness != IS_IDLE) {
        ticks = max_u64(ticks, thread->track.floor);
        struct fxt_switch change = describe_switch(importer, cpu, ticks, thread, NULL, 0);
        change.out_state = (uint8_t)state;
        log_switch(importer, &change);
    }
    leave(cpu, ticks);
}

// Adds the switches that put the thread on the CPU, as early as order allows.
static void adopt(struct importer *importer, struct cpu *cpu, const struct ktrace_event *witness,
                  struct party party, uint64_t not_before)
{
    struct schedule_log *log = &importer->schedule;
    const struct thread *known = find_thread(importer, thread_key(party.koid, party.word));
    const bool is_first_run = !cpu->has_run && log->takes_first_runs && known->cpu == NULL &&
                              known->off_since <= importer->segment_start;
    if (known->cpu != NULL && known->idleness != IS_IDLE)
        end_run(importer, known->cpu, not_before, FXT_THREAD_BLOCKED);
    end_run(importer, cpu, not_before, FXT_THREAD_BLOCKED);
    const uint64_t ticks =
        is_first_run ? importer->segment_start : max_u64(log->latest, not_before);
    // Syscalls that went on the CPU's track will end on the thread's.
    if (cpu->track.depth > 0 && (cpu->has_run || cpu->track.slices[0].kind == SLICE_SYSCALL))
        close_slices(importer, &cpu->track, 0, ticks, true);

    struct thread *thread = meet(importer, witness, party, ticks);
    const uint8_t priority = shown_priority(thread, party.priority, witness->traits);
    if (thread->idleness != IS_IDLE) {
        struct fxt_switch change = describe_switch(importer, cpu, ticks, NULL, thread, priority);
        if (is_first_run)
            log_first_run(importer, &change);
        else
            log_switch(importer, &change);
    }
    if (cpu->has_track && !cpu->has_run && cpu->track.depth == 0 && cpu->track.floor <= ticks)
        track_make_fresh(importer, &cpu->track, ticks);
    enter(importer, cpu, thread, priority, ticks);
    thread->run_is_logged = false;
    thread->carried_count = 0;
    importer->has_switches = true;
    importer->cpu_count = (uint32_t)max_u64(importer->cpu_count, cpu->number + 1U);
}

// Makes the outgoing thread of `change` the CPU's current one.
static void believe(struct importer *importer, struct cpu *cpu, const struct ktrace_event *change,
                    const struct ktrace_event *cause)
{
    const struct party party = outgoing(change);
    const struct thread *believed = cpu->current;
    if (believed != NULL && believed->key == thread_key(party.koid, party.word))
        return;
    const bool is_idle_for_idle =
        believed != NULL && believed->idleness == IS_IDLE && party.priority == 0;
    if (believed != NULL && importer->gaps == 0 && !is_idle_for_idle)
        add_warning(importer->warnings, WARN_MISSING_SWITCH, cause->offset,
                    "a context switch on CPU %u is missing near byte %" PRIu64
                    ", as after a pause in a capture without names; one was added",
                    (unsigned)cpu->number, cause->offset);
    adopt(importer, cpu, change, party,
          cause->kind == KTRACE_GAP ? min_u64(cause->ticks, change->ticks) : 0);
}

static void adopt_steady_threads(struct importer *importer, const struct ktrace_event *event)
{
    const uint8_t default_priority = 16;
    const struct ktrace_event no_witness = {0};
    uint32_t koids[KTRACE_MAX_CPUS];
    if (!infer_steady_threads(importer, event, koids))
        return;
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        if (koids[cpu] != 0)
            adopt(importer, &importer->cpus[cpu], &no_witness,
                  (struct party){koids[cpu], 0, default_priority}, 0);
    }
}

void resolve_cpus(struct importer *importer, const struct ktrace_event *event)
{
    if (importer->cpus_are_resolved)
        return;
    importer->cpus_are_resolved = true;
    bool has_all = true;
    for (size_t i = 0; i < importer->cpu_count; i++) {
        struct cpu *cpu = &importer->cpus[i];
        const struct ktrace_event *change = next_switch_on(importer, cpu, event).event;
        if (change != NULL)
            believe(importer, cpu, change, event);
        has_all &= change != NULL;
    }
    if (!has_all)
        adopt_steady_threads(importer, event);
}

struct thread *check_cpu(struct importer *importer, struct cpu *cpu,
                         const struct ktrace_event *event)
{
    resolve_cpus(importer, event);
    const struct next_switch next = next_switch_on(importer, cpu, event);
    if (next.event != NULL && (!next.is_behind_hole || cpu->user_track == NULL))
        believe(importer, cpu, next.event, event);
    else if (cpu->current == NULL)
        adopt_steady_threads(importer, event);
    return cpu->current;
}

void check_all_cpus(struct importer *importer, const struct ktrace_event *gap)
{
    for (size_t i = 0; i < importer->cpu_count && importer->cpus_are_resolved; i++) {
        struct cpu *cpu = &importer->cpus[i];
        // An end may be lost, and a slice left open on a CPU would swallow all after it.
        close_slices(importer, &cpu->track, 0, gap->ticks, true);
        const struct next_switch next = next_switch_on(importer, cpu, gap);
        if (next.event != NULL && !next.is_behind_hole)
            believe(importer, cpu, next.event, gap);
    }
}

void end_segment_of_cpus(struct importer *importer, uint64_t ticks, enum fxt_thread_state state)
{
    for (size_t i = 0; i < importer->cpu_count; i++) {
        struct cpu *cpu = &importer->cpus[i];
        close_slices(importer, &cpu->track, 0, ticks, true);
        end_run(importer, cpu, ticks, state);
        cpu->has_run = false;
        cpu->is_in_fault_entry = false;
        if (cpu->has_track)
            track_end_freshness(importer, &cpu->track);
    }
    importer->cpus_are_resolved = false;
    importer->next_inference = 0;
    importer->last_switched_in = NULL;
}

// ---- Switches ----

// A slice on the CPU's track that spans a switch belongs to the thread: it goes on where and when
// that runs next.
static void carry_slices(struct importer *importer, struct cpu *cpu, struct thread *thread,
                         uint64_t ticks, bool is_last_run)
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

static void resume_slices(struct importer *importer, const struct ktrace_event *event,
                          struct cpu *cpu, struct thread *thread)
{
    struct track *track = cpu_track(importer, cpu);
    const struct fxt_arg args[] = {fxt_bool_arg(NAME_CONTINUED, true)};
    for (uint32_t i = 0; i < thread->carried_count; i++)
        slice_begin(importer, event, track, thread->carried[i].label, thread->carried[i].kind,
                    ARGS(args));
    thread->carried_count = 0;
}

static void note_deadline(struct importer *importer, struct thread *thread, uint32_t deadline_ns,
                          uint64_t ticks)
{
    if (thread->deadline_ns == deadline_ns)
        return;
    thread->deadline_ns = deadline_ns;
    const struct fxt_arg args[] = {fxt_uint32_arg(NAME_DEADLINE_NS, deadline_ns)};
    write_instant(importer, &thread->track, ticks, fixed_label(importer, LABEL_DEADLINE),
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
    add_warning(importer->warnings, WARN_UNKNOWN_STATE, event->offset,
                "the switch at byte %" PRIu64 " has an unknown thread state, shown as blocked",
                event->offset);
    return FXT_THREAD_BLOCKED;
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

    thread = meet(importer, event, party, max_u64(event->ticks, importer->schedule.latest));
    if (thread->cpu != NULL && thread->cpu != cpu && thread->idleness != IS_IDLE)
        end_run(importer, thread->cpu, 0, FXT_THREAD_BLOCKED);
    return thread;
}

void on_context_switch(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->cpus[(uint8_t)event->b];
    if (cpu->current == NULL || cpu->current->key != thread_key(event->id, event->c)) {
        resolve_cpus(importer, event);
        believe(importer, cpu, event, event);
    }
    struct thread *out = cpu->current;
    struct thread *in = find_incoming(importer, event, cpu);
    const uint8_t state = fxt_state(importer, event);
    const bool has_deadlines = (event->traits & KTRACE_HAS_DEADLINES) != 0;
    if (has_deadlines)
        note_deadline(importer, out, event->c, event->ticks);

    const uint64_t ticks =
        max_u64(max_u64(event->ticks, importer->schedule.latest), out->track.floor);
    const uint8_t in_priority = shown_priority(in, incoming(event).priority, event->traits);
    cpu->priority = shown_priority(out, outgoing(event).priority, event->traits);
    struct fxt_switch change = describe_switch(importer, cpu, ticks, out, in, in_priority);
    change.out_state = state;
    log_switch(importer, &change);

    if (cpu->track.depth > 0)
        carry_slices(importer, cpu, out, ticks, state == FXT_THREAD_DEAD);
    // The CPU's slices are the thread's, so those of a fresh thread can lack their start.
    if (in->track.fresh_events > 0 && in->track.fresh_since >= ticks && cpu->has_track)
        track_make_fresh(importer, &cpu->track, ticks + importer->nanosecond);
    else if (cpu->track.fresh_events > 0)
        track_end_freshness(importer, &cpu->track);
    leave(cpu, ticks);
    enter(importer, cpu, in, in_priority, ticks);
    in->run_is_logged = true;
    in->wakes_at_switch_in = importer->wake_count;
    importer->last_switched_in = in;

    if (in->carried_count > 0)
        resume_slices(importer, event, cpu, in);
    if (has_deadlines)
        note_deadline(importer, in, event->d, ticks);
    if (importer->filter.is_active)
        filter_count_switch(importer, out, in, ticks);
    if (state == FXT_THREAD_DEAD)
        bury_thread(importer, out, ticks);
}

// ---- Finding the thread behind a record ----

bool is_in_interrupt(const struct cpu *cpu)
{
    for (uint32_t depth = 0; depth < cpu->track.depth; depth++) {
        if (cpu->track.slices[depth].kind == SLICE_INTERRUPT)
            return true;
    }
    return false;
}

// The thread is running, though it was last seen leaving a CPU.
static void find_its_cpu(struct importer *importer, const struct ktrace_event *event,
                         const struct thread *thread)
{
    const struct ktrace_event *first = NULL;
    for (size_t i = 0; i < importer->cpu_count; i++) {
        const struct ktrace_event *change =
            next_switch_on(importer, &importer->cpus[i], event).event;
        if (change != NULL && change->id == thread->key &&
            (first == NULL || change->offset < first->offset))
            first = change;
    }
    if (first != NULL)
        believe(importer, &importer->cpus[(uint8_t)first->b], first, event);
    else
        adopt_steady_threads(importer, event);
}

struct thread *find_logging_thread(struct importer *importer, const struct ktrace_event *event,
                                   uint32_t koid)
{
    resolve_cpus(importer, event);
    if (koid == 0)
        return NULL;
    struct thread *thread = find_thread(importer, koid);
    if (thread->cpu == NULL && thread->has_left_a_cpu && thread->idleness != IS_IDLE) {
        find_its_cpu(importer, event, thread);
        if (thread->cpu == NULL && importer->gaps > 0)
            return NULL;
    }
    join_segment(importer, thread, importer->has_switches ? event->ticks : importer->segment_start);
    thread->ready_key = koid;
    importer->threads.recent[koid % RECENT_THREADS] = thread;
    return thread;
}

static bool runs_kernel_thread(const struct cpu *cpu)
{
    return cpu->current != NULL && cpu->user_track == NULL && cpu->current->idleness != IS_IDLE;
}

// The one CPU whose kernel thread, or interrupt if those count, can have logged; else NULL.
static const struct cpu *only_kernel_cpu(const struct importer *importer, bool interrupts_count)
{
    const struct cpu *only = NULL;
    for (size_t i = 0; i < importer->cpu_count; i++) {
        const struct cpu *cpu = &importer->cpus[i];
        if (cpu->user_track != NULL ||
            !(is_in_interrupt(cpu) ? interrupts_count : runs_kernel_thread(cpu)))
            continue;
        if (only != NULL)
            return NULL;
        only = cpu;
    }
    return only;
}

struct thread *only_kernel_thread(const struct importer *importer)
{
    const struct cpu *cpu = only_kernel_cpu(importer, false);
    return cpu != NULL ? cpu->current : NULL;
}

struct track *find_track_without_koid(struct importer *importer, const struct ktrace_event *event)
{
    uint8_t number = 0;
    if (event->id != 0)
        return unknown_track(importer);
    if (ktrace_event_cpu(event, &number)) {
        const struct cpu *cpu = &importer->cpus[number];
        return cpu->current != NULL && cpu->user_track == NULL ? &cpu->current->track
                                                               : unknown_track(importer);
    }
    // Interrupt handlers wake threads, and log nothing else without a CPU.
    const struct cpu *cpu = only_kernel_cpu(importer, event->kind == KTRACE_KWAIT_WAKE);
    if (cpu == NULL)
        return unknown_track(importer);
    return is_in_interrupt(cpu) ? &importer->cpus[cpu->number].track : &cpu->current->track;
}
