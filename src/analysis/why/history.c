#include "analysis/why/history.h"

#include "analysis/locks.h"
#include "analysis/why/candidates.h"

// Later than any event.
#define NEVER UINT64_MAX

struct known_wake {
    uint64_t ns; // NEVER if none is recorded
    uint32_t waker;
    bool is_inferred;
    bool may_be_interrupt; // which ran in the waker's time
    bool is_start;
    bool has_unknown_waker; // a thread, but the trace does not say which
};

// The thread to which one that is about to block has lent its priority.
struct lending {
    uint64_t ns;
    uint32_t owner; // or NO_TRACK
    bool raises;
    bool awaits_owner; // a chain has begun, whose first thread that will be
};

// A thread's time off the CPU, and the run that follows it. They are noted when that run ends, as
// what tells of the wait can come after the switch-in.
struct wait_and_run {
    uint64_t off_ns;
    uint64_t on_ns;        // NEVER until then
    enum path_state state; // in which it left the CPU; unknown before its first switch
    enum wait_reason reason;
    uint32_t label;
    uint32_t futex;       // these two are the numbers of what it blocked on, or 0
    uint32_t kernel_lock; // or else the wait queue
    struct known_wake wake;
    struct lending lent;    // as it left the CPU
    struct lending lending; // in this run
    size_t next_loss;       // as coverage_next_loss() said at `off_ns`
    uint16_t cpu;
    bool has_timed_out;
    bool is_scheduled; // any switch has named the thread
};

struct cpu_state {
    uint32_t holder;
    uint32_t open_interrupts;
    uint64_t interrupt_end_ns;
    uint64_t open_since_ns; // this and the next: of the outermost that has only begun
    uint32_t open_label;    // NO_LABEL if the CPU was idle
    bool has_switched;
};

struct history {
    struct trace *trace;
    const struct activity *activities;
    struct sorter *changes;
    struct wait_and_run *waits; // by track
    uint64_t *released_ns;      // by track: when it last gave back a priority that it had inherited
    bool *is_mutex;             // by the number of a wait queue
    struct cpu_state *cpus;
    struct recent_wakes *wakes;      // NULL unless candidates are wanted
    const struct coverage *coverage; // once there has been an item
    uint64_t last_switch_ns;
    bool has_syscalls;
    bool has_interrupts;
    struct waker_evidence evidence;
};

static struct wait_and_run new_wait_and_run(void)
{
    return (struct wait_and_run){.on_ns = NEVER,
                                 .label = NO_LABEL,
                                 .wake = {.ns = NEVER, .waker = NO_TRACK},
                                 .lent.owner = NO_TRACK,
                                 .lending.owner = NO_TRACK};
}

struct history *history_new(struct trace *trace, const struct activity *activities,
                            struct sorter *changes)
{
    const size_t track_count = trace_track_count(trace);
    struct history *history = heap_alloc(trace->heap, 1, sizeof *history);
    *history = (struct history){
        .trace = trace,
        .activities = activities,
        .changes = changes,
        .waits = heap_alloc(trace->heap, track_count, sizeof(struct wait_and_run)),
        .released_ns = heap_alloc(trace->heap, track_count, sizeof(uint64_t)),
        .is_mutex = heap_alloc(trace->heap, trace->locks.count + 1, sizeof(bool)),
        .cpus = heap_alloc(trace->heap, trace->extent.cpus, sizeof(struct cpu_state)),
        .wakes = trace->labels.keeps_wakes ? recent_wakes_new(trace) : NULL,
    };
    for (size_t i = 0; i < track_count; i++)
        history->waits[i] = new_wait_and_run();
    for (size_t i = 0; i < trace->labels.all.count; i++) {
        struct event_label *label = trace->labels.all.items[i];
        history->has_syscalls |= label->role == ROLE_SYSCALL;
        history->has_interrupts |= label->role == ROLE_INTERRUPT;
        label->is_watched |=
            label->role == ROLE_INHERIT || label->role == ROLE_START ||
            (history->wakes != NULL && (label->role == ROLE_WAKE || activities[i].wakes_futex));
    }
    return history;
}

static struct history_change *add_change(struct history *history, enum change_kind kind,
                                         uint64_t ns, uint32_t track)
{
    struct history_change *change = sorter_add(history->changes, sizeof *change);
    memset(change, 0, sizeof *change);
    change->key = ~ns;
    change->kind = kind & 15U;
    change->track = track;
    change->waker = NO_TRACK;
    change->label = NO_LABEL;
    return change;
}

static void set_label(struct history_change *change, uint32_t label)
{
    change->label = label % (2 * NO_LABEL);
}

static void set_place(struct history_change *change, uint32_t place)
{
    change->place = place % (1U << CHANGE_PLACE_BITS);
}

// ---- A thread's waits and runs ----

// Returns NULL for a stretch of no length: so no two states of one thread ever tie.
static struct history_change *add_state(struct history *history, uint32_t track,
                                        enum path_state state, uint64_t from_ns, uint64_t to_ns)
{
    if (from_ns >= to_ns)
        return NULL;
    struct history_change *change = add_change(history, CHANGE_STATE, to_ns, track);
    change->state = state & 7U;
    set_place(change, history->waits[track].cpu);
    set_label(change, state == PATH_RUNNING ? NO_LABEL : history->waits[track].label);
    return change;
}

static void add_candidates(struct history *history, uint32_t track, uint64_t from_ns,
                           uint64_t to_ns)
{
    const struct wait_and_run *wait = &history->waits[track];
    const struct possible_wakers found = recent_wakes_find(
        history->wakes, &(struct doubtful_wait){track, wait->kernel_lock,
                                                wait->reason == WAIT_FUTEX, from_ns, to_ns});
    for (size_t i = 0; i < found.count; i++)
        add_change(history, CHANGE_CANDIDATE, to_ns, track)->waker = found.tracks[i];
}

static enum wait_ending ending_of(const struct wait_and_run *wait, const struct known_wake *wake)
{
    if (wait->has_timed_out)
        return ENDING_TIMEOUT;
    if (wake->is_start)
        return ENDING_START;
    if (wake->waker == NO_TRACK && wait->lent.owner != NO_TRACK && reason_is_lock(wait->reason))
        return ENDING_OWNER;
    return wake->ns != NEVER ? ENDING_WAKE : ENDING_UNRECORDED;
}

static void add_wait(struct history *history, uint32_t track, uint64_t from_ns, uint64_t to_ns,
                     struct known_wake wake)
{
    const struct wait_and_run *wait = &history->waits[track];
    const enum path_state state =
        wake.ns != NEVER && wait->state != PATH_SLEEPING ? PATH_BLOCKED : wait->state;
    struct history_change *change = add_state(history, track, state, from_ns, to_ns);
    if (change == NULL || (state != PATH_BLOCKED && state != PATH_SLEEPING))
        return;
    const enum wait_ending ending = ending_of(wait, &wake);
    change->reason = wait->reason & 7U;
    change->ending = ending & 7U;
    change->is_inferred = wake.is_inferred;
    // A timer ends a sleep, whichever thread it interrupts.
    if (state == PATH_SLEEPING || ending == ENDING_TIMEOUT)
        return;
    set_place(change, wait->reason == WAIT_FUTEX ? wait->futex : wait->kernel_lock);
    change->waker = ending == ENDING_OWNER ? wait->lent.owner : wake.waker;
    change->is_inverted = wait->lent.raises && change->waker == wait->lent.owner;
    change->is_inferred |=
        ending == ENDING_OWNER || (wake.may_be_interrupt && wake.waker != NO_TRACK);
    if (history->wakes != NULL && wait->on_ns != NEVER &&
        (ending == ENDING_UNRECORDED || (ending == ENDING_WAKE && wake.has_unknown_waker)))
        add_candidates(history, track, from_ns, to_ns);
}

// Where records were lost meanwhile, the thread may have run and blocked again unseen.
static void add_time_off_cpu(struct history *history, uint32_t track, uint64_t to_ns)
{
    const struct wait_and_run *wait = &history->waits[track];
    const struct known_wake no_wake = {.ns = NEVER, .waker = NO_TRACK};
    struct known_wake wake = wait->wake;
    const struct item *loss = coverage_mark(history->coverage, wait->next_loss);
    // Other events can go on long after the last switch, as in a merged trace.
    const uint64_t known_ns = min_u64(to_ns, max_u64(history->last_switch_ns, wait->off_ns));
    const uint64_t lost_ns =
        loss != NULL ? min_u64(max_u64(loss->ns, wait->off_ns), known_ns) : known_ns;
    const uint64_t woken_ns = min_u64(max_u64(wake.ns, wait->off_ns), to_ns);
    uint64_t unknown_from_ns = lost_ns;
    if (wake.ns == NEVER || woken_ns > known_ns) {
        add_wait(history, track, wait->off_ns, lost_ns, no_wake);
    } else if (woken_ns <= lost_ns) {
        add_wait(history, track, wait->off_ns, woken_ns, wake);
        struct history_change *runnable =
            add_state(history, track, PATH_RUNNABLE, woken_ns, lost_ns);
        if (runnable != NULL)
            runnable->is_inferred = wake.is_inferred;
    } else {
        wake.is_inferred = true;
        add_wait(history, track, wait->off_ns, lost_ns, no_wake);
        add_wait(history, track, lost_ns, woken_ns, wake);
        add_state(history, track, PATH_RUNNABLE, woken_ns, to_ns);
        unknown_from_ns = to_ns;
    }
    struct history_change *unknown =
        add_state(history, track, PATH_UNKNOWN, unknown_from_ns, to_ns);
    if (unknown != NULL && loss != NULL)
        set_label(unknown, loss->label);
}

static void end_wait_and_run(struct history *history, uint32_t track, uint64_t ns)
{
    const struct wait_and_run *wait = &history->waits[track];
    add_time_off_cpu(history, track, min_u64(wait->on_ns, ns));
    struct history_change *run = add_state(history, track, PATH_RUNNING, wait->on_ns, ns);
    if (run != NULL && history->coverage->count > 0) {
        const uint64_t lost_ns = coverage_mark(history->coverage, history->coverage->count - 1)->ns;
        run->is_inferred = lost_ns > wait->on_ns && lost_ns < ns;
    }
}

static void note_reason(struct wait_and_run *wait, enum wait_reason reason)
{
    wait->reason = reason > wait->reason ? reason : wait->reason;
}

// A wait queue stands for its lock where no slice around it names that.
static void note_lock(struct wait_and_run *wait, const struct event_label *label, uint32_t number)
{
    const enum lock_kind kind = lock_kind_of_label(label);
    if (kind == LOCK_FUTEX)
        wait->futex = number;
    else if ((kind != LOCK_NONE || label->role == ROLE_BLOCKED) && wait->kernel_lock == 0)
        wait->kernel_lock = number;
}

// The thread is said to be in its outermost slice of the kernel's, or else its innermost.
static void read_open_slices(const struct history *history, const struct ledger_track *track,
                             struct wait_and_run *wait)
{
    bool is_in_kernel = false;
    bool is_asleep = false;
    for (size_t level = 0; level < track->depth; level++) {
        const struct ledger_level *slice = &track->stack[level];
        const struct activity *activity = &history->activities[slice->start.label];
        if (slice->start.ns > wait->off_ns || slice->end_ns <= wait->off_ns)
            continue;
        if (!is_in_kernel && (activity->label->role == ROLE_SYSCALL || activity->is_fault ||
                              !activity->is_in_kernel))
            wait->label = slice->start.label;
        is_in_kernel |= activity->is_in_kernel;
        is_asleep = activity->is_sleep;
        note_reason(wait, activity->reason);
        note_reason(wait, reason_of_marks(slice->start.marks));
        note_lock(wait, slice->label, slice->start.lock);
    }
    if (is_asleep && wait->state == PATH_BLOCKED)
        wait->state = PATH_SLEEPING;
}

static enum path_state state_after(uint8_t outgoing_state)
{
    if (outgoing_state <= FXT_THREAD_RUNNING)
        return PATH_RUNNABLE;
    return outgoing_state < FXT_THREAD_DEAD ? PATH_BLOCKED : PATH_UNKNOWN;
}

static void start_wait(struct history *history, uint32_t track, const struct item *event,
                       enum path_state state)
{
    struct wait_and_run *wait = &history->waits[track];
    const struct lending lent = wait->lending;
    *wait = new_wait_and_run();
    wait->off_ns = event->ns;
    wait->state = state;
    wait->lent = lent;
    wait->next_loss = coverage_next_loss(history->coverage, event->ns);
    wait->cpu = event->cpu;
    wait->is_scheduled = true;
}

static void switch_out(struct history *history, const struct ledger *ledger,
                       const struct item *event, bool is_first_on_cpu)
{
    struct wait_and_run *wait = &history->waits[event->track];
    wait->cpu = event->cpu;
    if (!wait->is_scheduled && is_first_on_cpu && history->coverage->count == 0)
        wait->on_ns = trace_kernel_span(history->trace)->first_ns;
    else if (wait->on_ns == NEVER)
        wait->state = PATH_UNKNOWN; // its switch-in is missing
    end_wait_and_run(history, event->track, event->ns);
    start_wait(history, event->track, event, state_after(event->state));
    read_open_slices(history, ledger_track(ledger, event->track), wait);
}

// With no switch-out before it, as in a cut, a wait that is under way still tells what went before.
static void read_first_wait(struct history *history, const struct ledger_track *track,
                            const struct item *event)
{
    struct wait_and_run *wait = &history->waits[event->incoming];
    for (size_t level = track->depth; level-- > 0;) {
        const struct ledger_level *slice = &track->stack[level];
        if (!history->activities[slice->start.label].is_wait || slice->end_ns < event->ns ||
            slice->start.ns >= min_u64(event->ns, wait->wake.ns))
            continue;
        add_state(history, event->incoming, PATH_UNKNOWN, 0, slice->start.ns);
        wait->off_ns = slice->start.ns;
        wait->state = PATH_BLOCKED;
        for (const struct item *mark = NULL;
             (mark = coverage_mark(history->coverage, wait->next_loss)) != NULL &&
             mark->ns < wait->off_ns;)
            wait->next_loss++;
        read_open_slices(history, track, wait);
        return;
    }
}

static void switch_in(struct history *history, const struct ledger *ledger,
                      const struct item *event)
{
    struct wait_and_run *wait = &history->waits[event->incoming];
    if (!wait->is_scheduled)
        read_first_wait(history, ledger_track(ledger, event->incoming), event);
    if (wait->on_ns != NEVER) {
        // Its switch-out is missing, so nothing says how long it ran.
        add_time_off_cpu(history, event->incoming, wait->on_ns);
        const uint64_t since_ns = wait->on_ns;
        start_wait(history, event->incoming, event, PATH_UNKNOWN);
        wait->off_ns = since_ns;
    }
    const uint32_t owner = wait->lent.owner;
    if (wait->wake.ns == NEVER && owner != NO_TRACK && reason_is_lock(wait->reason) &&
        history->released_ns[owner] > wait->off_ns)
        wait->wake =
            (struct known_wake){history->released_ns[owner], NO_TRACK, .is_inferred = true};
    wait->on_ns = event->ns;
    wait->cpu = event->cpu;
    wait->is_scheduled = true;
}

static void add_switch(struct history *history, const struct ledger *ledger,
                       const struct item *event)
{
    struct cpu_state *cpu = &history->cpus[event->cpu];
    history->last_switch_ns = event->ns;
    set_place(add_change(history, CHANGE_HOLDER, event->ns, event->track), event->cpu);
    if (event->track != IDLE_TRACK)
        switch_out(history, ledger, event, !cpu->has_switched);
    if (event->incoming != IDLE_TRACK)
        switch_in(history, ledger, event);
    cpu->holder = event->incoming;
    cpu->has_switched = true;
}

// ---- Wakes ----

// A CPU's track, an idle thread and a made-up thread have no past to follow.
static uint32_t waker_with_past(const struct history *history, uint32_t waker, uint32_t woken)
{
    return waker != NO_TRACK && waker != woken && history->waits[waker].is_scheduled ? waker
                                                                                     : NO_TRACK;
}

// It has the events of a kernel thread that the trace cannot tell from the others that ran then.
static bool is_unknown_thread(const struct history *history, uint32_t track)
{
    const struct trace_thread *thread = trace_thread(history->trace, track);
    return !history->waits[track].is_scheduled && thread_is_kernel(thread) &&
           !event_thread_is_cpu(thread, &(uint16_t){0});
}

static void add_possible_wake(struct history *history, struct item wake, bool is_of_futex)
{
    if (is_of_futex || !is_unknown_thread(history, wake.track)) {
        recent_wakes_add(history->wakes, &wake, is_of_futex);
        return;
    }
    for (size_t cpu = 0; cpu < history->trace->extent.cpus; cpu++) {
        wake.track = history->cpus[cpu].holder;
        if (history->cpus[cpu].has_switched && wake.track != IDLE_TRACK &&
            thread_is_kernel(trace_thread(history->trace, wake.track)))
            recent_wakes_add(history->wakes, &wake, false);
    }
}

static bool is_in_kernel(const struct history *history, const struct ledger_track *track,
                         uint64_t ns)
{
    bool is_inside = false;
    for (size_t level = 0; level < track->depth; level++)
        is_inside |= track->stack[level].end_ns >= ns &&
                     history->activities[track->stack[level].start.label].is_in_kernel;
    return is_inside;
}

// A kernel's record of a wake in an interrupt names the thread that was interrupted. A program
// can only wake a thread from inside the kernel, so that tells even where no interrupt is logged.
static bool was_interrupted(const struct history *history, const struct ledger *ledger,
                            uint32_t waker, uint64_t ns)
{
    const struct cpu_state *cpu = &history->cpus[history->waits[waker].cpu];
    if (cpu->open_interrupts > 0 || cpu->interrupt_end_ns >= ns)
        return true;
    return history->has_syscalls && !thread_is_kernel(trace_thread(history->trace, waker)) &&
           !is_in_kernel(history, ledger_track(ledger, waker), ns);
}

static void add_wakeup(struct history *history, const struct ledger *ledger,
                       const struct item *event)
{
    struct wait_and_run *wait = &history->waits[event->track];
    history->evidence.has_wakeups = true;
    history->evidence.has_wakers |= event->incoming != IDLE_TRACK;
    if (wait->on_ns < event->ns || wait->state == PATH_RUNNABLE ||
        (wait->wake.ns != NEVER && !wait->wake.is_start))
        return;
    if (wait->wake.is_start) {
        wait->wake.ns = event->ns;
        return;
    }
    const uint32_t waker = waker_with_past(history, event->incoming, event->track);
    const bool is_thread = waker != NO_TRACK && !was_interrupted(history, ledger, waker, event->ns);
    const bool may_be_interrupt =
        is_thread && !history->has_interrupts &&
        (!history->has_syscalls || thread_is_kernel(trace_thread(history->trace, waker)));
    history->evidence.may_be_interrupts |= may_be_interrupt;
    wait->wake = (struct known_wake){event->ns, is_thread ? waker : NO_TRACK, false,
                                     .may_be_interrupt = may_be_interrupt};
}

void history_add_arrow(struct history *history, const struct arrow_end *from,
                       const struct arrow_end *to)
{
    const uint32_t track = to->flow.track;
    struct wait_and_run *wait = &history->waits[track];
    history->evidence.has_arrows |= from->label->role == ROLE_WAKE;
    // Today's kernel has the waiter end its own flow if no thread woke it.
    if (history->activities[to->flow.label].is_futex_flow && from->flow.track == track &&
        from->flow.ns <= wait->off_ns)
        wait->has_timed_out = true;
    if (from->label->role == ROLE_WAKE && to->label->role == ROLE_WOKEN &&
        wait->state != PATH_RUNNABLE && from->flow.ns <= wait->on_ns)
        wait->wake =
            (struct known_wake){from->flow.ns, waker_with_past(history, from->flow.track, track),
                                ((from->marks | to->marks) & MARK_INFERRED) != 0,
                                .has_unknown_waker = is_unknown_thread(history, from->flow.track)};
}

static void add_start(struct history *history, const struct item *event)
{
    const uint32_t track = trace_named_track(history->trace, event);
    if (track != NO_TRACK && !history->waits[track].is_scheduled && track != event->track)
        history->waits[track].wake =
            (struct known_wake){.ns = event->ns, .waker = event->track, .is_start = true};
}

// A chain starts with a record that names no thread. One that goes on with the thread itself is
// that of a release.
static void add_inheritance(struct history *history, const struct item *event)
{
    struct lending *lending = &history->waits[event->track].lending;
    if (event->detail == 0) {
        *lending = (struct lending){event->ns, NO_TRACK, .awaits_owner = true};
    } else if (lending->awaits_owner) {
        const uint32_t named = trace_named_track(history->trace, event);
        const uint32_t owner = waker_with_past(history, named, event->track);
        if (named == event->track)
            history->released_ns[named] = event->ns;
        *lending = (struct lending){event->ns, owner,
                                    .raises = owner != NO_TRACK && item_raises_priority(event)};
    }
}

bool history_has_timed_out(const struct history *history, uint32_t track)
{
    return history->waits[track].has_timed_out;
}

bool history_knows_owner(const struct history *history, uint32_t track)
{
    return history->waits[track].lent.owner != NO_TRACK;
}

// ---- Other events ----

static void add_time_in_interrupt(struct history *history, uint16_t cpu, uint32_t label,
                                  uint64_t from_ns, uint64_t to_ns)
{
    if (label == NO_LABEL || from_ns >= to_ns)
        return;
    set_place(add_change(history, CHANGE_INTERRUPT_START, from_ns, NO_TRACK), cpu);
    struct history_change *end = add_change(history, CHANGE_INTERRUPT_END, to_ns, NO_TRACK);
    set_place(end, cpu);
    set_label(end, label);
}

static void add_interrupt(struct history *history, const struct item *event)
{
    uint16_t number = 0;
    if (!event_thread_is_cpu(trace_thread(history->trace, event->track), &number) ||
        number >= history->trace->extent.cpus)
        return;
    struct cpu_state *cpu = &history->cpus[number];
    const uint32_t label = cpu->has_switched && cpu->holder == IDLE_TRACK ? NO_LABEL : event->label;
    if (event->type == ITEM_SPAN) {
        cpu->interrupt_end_ns = max_u64(cpu->interrupt_end_ns, event->end_ns);
        add_time_in_interrupt(history, number, label, event->ns, event->end_ns);
    } else if (event->type == ITEM_BEGIN && cpu->open_interrupts++ == 0) {
        cpu->open_since_ns = event->ns;
        cpu->open_label = label;
    } else if (event->type == ITEM_END && cpu->open_interrupts > 0 && --cpu->open_interrupts == 0) {
        add_time_in_interrupt(history, number, cpu->open_label, cpu->open_since_ns, event->ns);
    }
}

void history_add_gap(struct history *history, const struct loss_span *loss)
{
    const uint64_t end_ns = min_u64(loss->end_ns, history->trace->extent.last_ns);
    if (end_ns <= loss->mark.ns || !loss_is_of_all_cpus(&loss->mark))
        return;
    add_change(history, CHANGE_GAP_START, loss->mark.ns, NO_TRACK);
    set_label(add_change(history, CHANGE_GAP_END, end_ns, NO_TRACK), loss->mark.label);
}

void history_add_item(struct history *history, const struct ledger *ledger, const struct item *item,
                      const struct event_label *label)
{
    history->coverage = ledger_coverage(ledger);
    if (item->type == ITEM_SWITCH)
        add_switch(history, ledger, item);
    else if (item->type == ITEM_WAKEUP)
        add_wakeup(history, ledger, item);
    else if (label->role == ROLE_INTERRUPT)
        add_interrupt(history, item);
    else if (label->role == ROLE_START)
        add_start(history, item);
    else if (label->role == ROLE_INHERIT)
        add_inheritance(history, item);
    else if (label->is_watched && label->role != ROLE_LOSS)
        add_possible_wake(history, *item, label->role == ROLE_SYSCALL);
}

void history_add_slice(struct history *history, const struct ledger_slice *slice)
{
    const uint32_t track = slice->start->track;
    const uint64_t start_ns = slice->start->ns;
    const uint64_t end_ns = start_ns + slice->length_ns;
    struct wait_and_run *wait = &history->waits[track];
    if (slice->is_async || slice->length_ns == 0)
        return;
    if (history->activities[slice->label->index].is_fault) {
        add_change(history, CHANGE_FAULT_START, start_ns, track);
        add_change(history, CHANGE_FAULT_END, end_ns, track);
    }
    if (end_ns > wait->lending.ns)
        wait->lending.owner = NO_TRACK;
    // A wait that never ends has no reason, but an earlier one on its queue may have.
    enum wait_reason reason = reason_of_marks(slice->start->marks);
    if (slice->label->role == ROLE_BLOCKED && slice->start->lock != 0) {
        bool *is_mutex = &history->is_mutex[slice->start->lock];
        if ((slice->start->marks & MARK_UNFINISHED) == 0)
            *is_mutex = reason == WAIT_MUTEX;
        reason = *is_mutex ? WAIT_MUTEX : reason;
    }
    // That a queue was a mutex's, and how the wait ended, may be told only by the slice's end.
    if (start_ns <= wait->off_ns && end_ns > wait->off_ns) {
        note_reason(wait, reason);
        note_lock(wait, slice->label, slice->start->lock);
        wait->has_timed_out |=
            slice->label->role == ROLE_BLOCKED && (slice->start->marks & MARK_TIMED_OUT) != 0;
    }
}

struct waker_evidence history_finish(struct history *history)
{
    const struct trace *trace = history->trace;
    const uint64_t last_ns = trace->extent.last_ns;
    for (uint32_t track = 0; track < trace_track_count(trace); track++) {
        if (history->waits[track].is_scheduled)
            end_wait_and_run(history, track, last_ns);
    }
    // After the last switch, so that it comes back first.
    for (size_t cpu = 0; cpu < trace->extent.cpus; cpu++) {
        if (history->cpus[cpu].has_switched)
            set_place(add_change(history, CHANGE_HOLDER, last_ns + 1, history->cpus[cpu].holder),
                      (uint32_t)cpu);
    }
    return history->evidence;
}
