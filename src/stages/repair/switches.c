#include "stages/repair/switches.h"

#include "stages/repair/late_slices.h"

enum {
    USUAL_PRIORITY = 16
};

// What a CPU's records say, beside what the tracker knows.
struct repair_cpu {
    struct thread idle; // stands for whichever idle thread it has
    struct fxt_thread idle_id;
    struct switch_side side;      // of the thread that is on it
    uint64_t last_switch;         // as it was written
    struct switch_side next;      // that its next record shows to be running,
    uint64_t next_ticks;          // at this time; 0 if none does
    uint32_t losses;              // that have started on it and not ended
    bool keeps_thread;            // its last switch brought in `next`
    struct ordered *early_wakeup; // of the thread that is on it, or NULL
};

struct repair_switches {
    struct repair_trackers *trackers;
    struct sched_tracker *sched;
    const struct rings *rings;
    enum fxt_kind kind; // FXT_KIND_UNKNOWN if the trace has none
    uint16_t cpu_count;
    struct repair_cpu cpus[REPAIR_MAX_CPUS];
};

// ---- Writing ----

static bool is_idle(const struct thread *thread)
{
    return thread == NULL || thread->idleness == IS_IDLE;
}

static struct fxt_scheduled scheduled_of(struct repair_switches *switches, uint16_t number,
                                         const struct thread *thread, struct switch_side side)
{
    const bool is_legacy = switches->kind == FXT_KIND_LEGACY_SWITCH;
    struct fxt_thread *idle = &switches->cpus[number].idle_id;
    if (!is_idle(thread))
        return (struct fxt_scheduled){{thread->track.id.pid, thread->track.id.tid},
                                      is_legacy && (uint8_t)side.weight == 0 ? USUAL_PRIORITY
                                                                             : side.weight,
                                      side.has_weight};
    const struct kernel_task *task =
        idle->tid == 0 ? koids_thread(&switches->trackers->koids,
                                      rings_idle_thread(switches->rings, number).tid)
                       : NULL;
    if (task != NULL)
        *idle = task->id;
    return fxt_idle((struct fxt_koids){idle->pid, idle->tid},
                    is_legacy ? FXT_LEGACY_SWITCH : FXT_SWITCH);
}

static void write_scheduling(struct repair_switches *switches, const struct fxt_any_record *record,
                             struct fxt_scheduled other, uint16_t number, uint8_t state)
{
    struct repair_trackers *trackers = switches->trackers;
    fxt_write_any_scheduling(&trackers->slices.emitter.writer, record, other, number, state);
    trackers->cpu_count = (uint32_t)max_u64(trackers->cpu_count, number + 1U);
}

// The outgoing thread's side is the CPU's, which `in_side` then replaces.
static void write_switch(struct repair_switches *switches, uint16_t number, uint64_t ticks,
                         const struct thread *out, const struct thread *in,
                         struct switch_side in_side, uint8_t state, struct fxt_args args)
{
    struct repair_cpu *cpu = &switches->cpus[number];
    const struct fxt_any_record record = {
        .ticks = ticks,
        .subtype = switches->kind == FXT_KIND_LEGACY_SWITCH ? FXT_LEGACY_SWITCH : FXT_SWITCH,
        .thread = scheduled_of(switches, number, out, cpu->side),
        .args = args};
    write_scheduling(switches, &record, scheduled_of(switches, number, in, in_side), number, state);
    cpu->side = in_side;
    cpu->last_switch = ticks;
}

static void drop_early_wakeup(struct repair_switches *switches, struct repair_cpu *cpu)
{
    if (cpu->early_wakeup != NULL)
        heap_free(switches->trackers->context.heap, cpu->early_wakeup);
    cpu->early_wakeup = NULL;
}

static void write_added(void *context, const struct added_switch *added)
{
    struct repair_switches *switches = context;
    struct repair_cpu *cpu = &switches->cpus[added->cpu->number];
    if (!added->starts_run && added->thread->notes.held != NULL)
        late_slices_begin(switches->trackers, added->thread, added->ticks);
    write_switch(switches, added->cpu->number, added->ticks,
                 added->starts_run ? NULL : added->thread, added->starts_run ? added->thread : NULL,
                 cpu->side, (uint8_t)added->state, (struct fxt_args){0});
    drop_early_wakeup(switches, cpu);
}

struct repair_switches *repair_switches_new(struct repair_trackers *trackers,
                                            const struct order *order, const struct rings *rings)
{
    struct repair_switches *switches = heap_alloc(trackers->context.heap, 1, sizeof *switches);
    switches->trackers = trackers;
    switches->sched = &trackers->sched;
    switches->rings = rings;
    switches->kind = order->switch_kind;
    switches->cpu_count = order->cpu_count;
    trackers->sched.write_added = write_added;
    trackers->sched.writer = switches;
    return switches;
}

// ---- Runs that no switch starts or ends ----

static struct thread *find_thread(struct repair_switches *switches, uint16_t number, uint64_t tid)
{
    struct repair_trackers *trackers = switches->trackers;
    if (tid != 0)
        return thread_find_named(&trackers->threads, koids_thread(&trackers->koids, tid)->id);
    struct thread *idle = &switches->cpus[number].idle;
    idle->idleness = IS_IDLE;
    idle->is_written = true;
    return idle;
}

// The CPU has no run, and the thread none elsewhere.
static void start_run(struct repair_switches *switches, uint16_t number, struct thread *thread,
                      struct switch_side side, uint64_t ticks)
{
    struct repair_cpu *cpu = &switches->cpus[number];
    ticks = max_u64(ticks, max_u64(cpu->last_switch, thread->track.off_since));
    if (!is_idle(thread))
        repair_activate(switches->trackers, thread, ticks);
    cpu->side = side;
    sched_start_run(switches->sched, &switches->sched->cpus[number], thread, 0,
                    (struct run_start){ticks, false});
}

// What its thread did next is unknown; as "runnable" it would seem starved of a CPU.
static void end_run(struct repair_switches *switches, uint16_t number, uint64_t ticks)
{
    sched_end_run(switches->sched, &switches->sched->cpus[number], ticks, FXT_THREAD_BLOCKED);
}

// Puts on the CPU the thread that its next switch takes off, unless that runs elsewhere.
static void start_inferred_run(struct repair_switches *switches, uint16_t number, uint64_t ticks)
{
    const struct repair_cpu *cpu = &switches->cpus[number];
    if (switches->kind == FXT_KIND_UNKNOWN || cpu->next_ticks < ticks || cpu->losses > 0 ||
        !is_idle(switches->sched->cpus[number].current))
        return;
    end_run(switches, number, ticks);
    struct thread *thread = find_thread(switches, number, cpu->next.tid);
    if (thread->cpu == NULL)
        start_run(switches, number, thread, cpu->next, ticks);
}

// ---- Losses ----

static void mark_loss(struct repair_trackers *trackers, const struct order_note *loss)
{
    static const char *const names[LOSS_KINDS] = {[LOSS_OF_FULL_RING] = FXT_NAME_BUFFER_FULL,
                                                  [LOSS_OF_DROPS] = FXT_NAME_RECORDS_DROPPED,
                                                  [LOSS_OF_PAUSE] = FXT_NAME_PAUSED,
                                                  [LOSS_OF_HIDDEN_PAUSE] = FXT_NAME_PAUSED,
                                                  [LOSS_OF_CHAIN] = FXT_NAME_NOT_RECORDED,
                                                  [LOSS_OF_PROVIDER] = FXT_NAME_BUFFER_FULL,
                                                  [LOSS_OF_DAMAGE] = FXT_NAME_DAMAGED,
                                                  [LOSS_OF_LATE_RECORDS] = FXT_NAME_NOT_RECORDED,
                                                  [LOSS_OF_EARLY_RECORDS] = FXT_NAME_NOT_RECORDED,
                                                  [LOSS_OF_RECORD] = FXT_NAME_DAMAGED};
    struct fxt_arg args[4];
    size_t count = 0;
    if (loss->cpu < REPAIR_MAX_CPUS)
        args[count++] = fxt_uint32_arg(KEY_CPU, loss->cpu);
    if (loss->loss == LOSS_OF_DROPS)
        args[count++] = fxt_uint32_arg(KEY_NUM_RECORDS, loss->count);
    if (loss->until != ORDER_NEVER && loss->loss != LOSS_OF_RECORD)
        args[count++] =
            fxt_uint64_arg(KEY_DURATION_NS, repair_ns(trackers, loss->until - loss->ticks));
    if (loss->is_inferred)
        args[count++] = fxt_bool_arg(KEY_INFERRED, true);
    repair_mark(trackers, names[loss->loss], loss->ticks, (struct arg_list){args, count, NULL});
    if (loss->loss == LOSS_OF_FULL_RING)
        emit_buffer_full(&trackers->slices.emitter, trackers->provider, loss->ticks);
}

// Whether the CPU's next switch shows who ran at the end of the loss. One from after another pause
// does not, and CPU 0 can have refused the header of one. Where a pause may lie in several places,
// a thread that runs before and after it has run between those too.
static bool shows_who_ran(const struct repair_switches *switches, const struct repair_cpu *cpu,
                          const struct order_note *end)
{
    const struct losses *losses = rings_losses(switches->rings);
    const struct repair_loss *next = losses_next_of_all(losses, end->ticks);
    if (losses->has_unplaced && cpu->next_ticks != UINT64_MAX && !cpu->keeps_thread)
        return false;
    const uint64_t shortest_pause =
        SHORTEST_PAUSE * silences_shortest(switches->trackers->ticks_per_second);
    if (cpu->next_ticks != UINT64_MAX && !cpu->keeps_thread &&
        cpu->next_ticks > end->ticks + shortest_pause && losses->may_hide_header &&
        (switches->cpus[0].losses > 0 ||
         losses_may_hide_header(losses, (struct time_span){end->ticks, cpu->next_ticks})))
        return false;
    if (cpu->next_ticks == UINT64_MAX || next == NULL || next->span.from >= cpu->next_ticks)
        return true;
    return end->cpu == ALL_CPUS && next->is_repeat && next->kind == LOSS_OF_PAUSE &&
           cpu->keeps_thread && !losses_lie_between(losses, next, cpu->next_ticks);
}

// A provider gives up a read halfway, so a ring can have lost more than the last one that was read.
static void end_run_at_loss(struct repair_switches *switches, uint16_t number,
                            struct order_note loss)
{
    const struct thread *thread = switches->sched->cpus[number].current;
    if (loss.loss == LOSS_OF_PROVIDER && loss.cpu == ALL_CPUS && !is_idle(thread) &&
        thread->track.min_ticks < loss.ticks) {
        loss.ticks = thread->track.min_ticks;
        loss.cpu = number;
        mark_loss(switches->trackers, &loss);
    }
    end_run(switches, number, loss.ticks);
}

static void see_edge_of_loss(struct repair_switches *switches, const struct order_note *note)
{
    const bool is_start = note->kind == ORDER_LOSS_START;
    const bool is_end = !is_start && note->loss != LOSS_OF_START;
    const uint16_t first = note->cpu == ALL_CPUS ? 0 : note->cpu;
    const size_t end =
        note->cpu == ALL_CPUS ? switches->cpu_count : min_size(note->cpu + 1U, switches->cpu_count);
    switches->trackers->losses = switches->trackers->losses + is_start - is_end;
    for (uint16_t number = first; number < end; number++)
        switches->cpus[number].losses = switches->cpus[number].losses + is_start - is_end;
    // The oldest read that a circular provider still has can lack its first rings.
    const struct losses *losses = rings_losses(switches->rings);
    const bool is_start_lost = note->loss == LOSS_OF_START && losses->provider[0] != '\0' &&
                               losses->has_kind[LOSS_OF_EARLY_RECORDS];
    for (uint16_t number = first; number < end; number++) {
        if (is_start)
            end_run_at_loss(switches, number, *note);
        else if (!is_start_lost && shows_who_ran(switches, &switches->cpus[number], note))
            start_inferred_run(switches, number, note->ticks);
    }
}

void repair_switches_note(struct repair_switches *switches, const struct order_note *note)
{
    if (note->kind == ORDER_RECORD || note->kind == ORDER_NEXT_THREAD_AFTER_LOSS) {
        struct repair_cpu *cpu = &switches->cpus[note->cpu];
        switches->cpu_count = (uint16_t)max_u64(switches->cpu_count, note->cpu + 1U);
        cpu->keeps_thread = note->kind == ORDER_RECORD && cpu->next.tid == note->next.tid;
        cpu->next = note->next;
        cpu->next_ticks = note->until;
        return;
    }
    if (note->kind == ORDER_LOSS_START)
        mark_loss(switches->trackers, note);
    if (order_loss_cuts(note->loss))
        see_edge_of_loss(switches, note);
}

// ---- Records ----

// A thread can be woken between deciding to block and leaving its CPU. Perfetto would take the
// run's length from such a wakeup, so it waits for the switch.
static void hold_wakeup(struct repair_switches *switches, struct repair_cpu *cpu,
                        const struct ordered *wakeup)
{
    drop_early_wakeup(switches, cpu);
    cpu->early_wakeup = order_copy(switches->trackers->context.heap, wakeup);
    switches->trackers->counts->early_wakeups++;
}

void repair_switches_wake(struct repair_switches *switches, const struct ordered *wakeup,
                          uint64_t ticks)
{
    struct repair_trackers *trackers = switches->trackers;
    const struct fxt_thread id = koids_task(&trackers->koids, wakeup->header.spare)->id;
    if (id.tid == 0) {
        trackers->counts->malformed++;
        return;
    }
    struct thread *thread = thread_find_named(&trackers->threads, id);
    if (thread->cpu != NULL) {
        hold_wakeup(switches, &switches->cpus[thread->cpu->number], wakeup);
        return;
    }
    if (!thread->track.has_left_cpu)
        thread_leave_cpu(thread, max_u64(ticks, thread->track.min_ticks));
    const struct fxt_any_record record = {.ticks = max_u64(ticks, thread->track.off_since),
                                          .subtype = FXT_WAKEUP,
                                          .thread.koids.tid = id.tid,
                                          .args = order_args_of(wakeup, sizeof *wakeup)};
    write_scheduling(switches, &record, (struct fxt_scheduled){.has_weight = false},
                     (uint16_t)wakeup->extra, 0);
}

void repair_switches_put(struct repair_switches *switches, const struct order_switch *change,
                         uint64_t ticks)
{
    const uint16_t number = (uint16_t)change->ordered.extra;
    struct repair_cpu *cpu = &switches->cpus[number];
    struct cpu *tracked = &switches->sched->cpus[number];
    struct thread *out = tracked->current;
    bool is_as_logged = true;
    if (out == NULL || cpu->side.tid != change->out.tid) {
        end_run(switches, number, 0); // at its last event
        out = find_thread(switches, number, change->out.tid);
        is_as_logged = out->cpu == NULL;
        out = is_as_logged ? out : find_thread(switches, number, 0);
        start_run(switches, number, out, change->out, ticks);
    }
    // At one tick, a thread's switch-in can come before its switch-out on another CPU.
    struct thread *in = find_thread(switches, number, change->in.tid);
    if (in->cpu != NULL && in != out)
        end_run(switches, in->cpu->number, ticks);
    if (out->notes.held != NULL)
        late_slices_begin(switches->trackers, out, ticks);
    ticks = sched_place_switch(tracked, in, ticks);
    if (!is_idle(in))
        repair_activate(switches->trackers, in, ticks);
    const enum fxt_thread_state state = is_as_logged ? change->ordered.type : FXT_THREAD_RUNNING;
    cpu->side = change->out;
    write_switch(switches, number, ticks, out, in, change->in, (uint8_t)state,
                 is_as_logged ? order_args_of(&change->ordered, sizeof *change)
                              : (struct fxt_args){0});
    sched_switch(switches->sched, tracked, in, 0, ticks, state);
    if (cpu->early_wakeup != NULL && out != in && state == FXT_THREAD_BLOCKED) {
        switches->trackers->counts->early_wakeups--;
        repair_switches_wake(switches, cpu->early_wakeup, ticks);
    }
    drop_early_wakeup(switches, cpu);
    if (state == FXT_THREAD_DEAD)
        thread_mark_dead(&switches->trackers->threads, out, ticks);
    cpu->next = change->in;
    cpu->next_ticks = UINT64_MAX;
}
