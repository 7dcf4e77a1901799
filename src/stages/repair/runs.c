#include "stages/repair/runs.h"

#include "base/format.h"
#include "fxt/names.h"
#include "stages/repair/slices.h"

enum {
    USUAL_PRIORITY = 16
};

static void set_side(struct repair_runs *runs, bool is_incoming, const struct repair_thread *thread,
                     struct switch_side side)
{
    struct fxt_draft *draft = &runs->threads->output->draft;
    if (thread == NULL) {
        fxt_draft_make_idle(draft, is_incoming, rings_idle_thread(runs->rings, draft->record.cpu));
        return;
    }
    *(is_incoming ? &draft->record.incoming : &draft->record.thread) = thread->koids;
    *(is_incoming ? &draft->record.incoming_priority : &draft->record.outgoing_priority) =
        side.has_weight && (uint8_t)side.weight != 0 ? (uint8_t)side.weight : USUAL_PRIORITY;
    if (side.has_weight)
        fxt_draft_set_arg(draft, is_incoming ? FXT_KEY_INCOMING_WEIGHT : FXT_KEY_OUTGOING_WEIGHT,
                          FXT_ARG_INT32, side.weight);
}

// Puts `thread` on the CPU in place of the one that is there. Either may be NULL, for idle.
static void follow_switch(struct repair_runs *runs, struct repair_cpu *cpu,
                          struct repair_thread *thread, struct switch_side side, uint64_t ticks)
{
    if (cpu->current != NULL)
        repair_slices_switch(runs->threads, cpu->current, SOME_CPU, ticks);
    if (thread != NULL)
        repair_slices_switch(runs->threads, thread, (uint16_t)(cpu - runs->cpus), ticks);
    cpu->current = thread;
    cpu->side = side;
}

static void add_switch(struct repair_runs *runs, struct repair_cpu *cpu,
                       struct repair_thread *thread, struct switch_side side, uint64_t ticks,
                       uint8_t state)
{
    if (cpu->current == NULL && thread == NULL)
        return;
    struct fxt_record *change =
        repair_draft(runs->threads->output, runs->switch_kind, 0, (struct fxt_koids){0, 0}, ticks);
    change->cpu = (uint16_t)(cpu - runs->cpus);
    change->state = state;
    set_side(runs, false, cpu->current, cpu->side);
    set_side(runs, true, thread, side);
    repair_put_draft(runs->threads->output);
    follow_switch(runs, cpu, thread, side, ticks);
}

// What its thread did next is unknown; as "runnable" it would seem starved of a CPU.
static void end_run(struct repair_runs *runs, struct repair_cpu *cpu, uint64_t ticks)
{
    add_switch(runs, cpu, NULL, (struct switch_side){0}, ticks, FXT_THREAD_BLOCKED);
    cpu->is_known = false;
}

static void start_loss(struct repair_threads *threads, uint64_t ticks)
{
    threads->losses++;
    threads->active_losses++;
    threads->last_loss_ticks = ticks;
}

// Records are missing, and nothing says when: its thread is only known to have run until its last.
static void break_chain(struct repair_runs *runs, struct repair_cpu *cpu, uint64_t ticks)
{
    struct repair_output *output = runs->threads->output;
    const uint64_t last_ticks = cpu->current != NULL ? cpu->current->last_ticks : ticks;
    const bool is_damage = cpu->is_known;
    if (is_damage) {
        start_loss(runs->threads, last_ticks);
        repair_threads_draft_mark(runs->threads, FXT_NAME_DAMAGED, last_ticks);
        repair_put_draft(output);
        diagnostics_add(
            output->diagnostics, DIAG_MISSING_RECORDS, 0,
            "records of CPU %u are missing before %s: its switches do not follow from each other",
            (unsigned)(cpu - runs->cpus),
            format_trace_time(viewer_ns(&output->decoder.clock, ticks, output->ticks_per_second))
                .text);
    }
    end_run(runs, cpu, last_ticks);
    runs->threads->active_losses -= is_damage;
}

// Whether its next thread was only sighted, and another CPU's next switch takes that thread out.
static bool is_outweighed(const struct repair_runs *runs, const struct repair_cpu *cpu,
                          uint64_t ticks)
{
    if (!cpu->next.is_only_sighted || cpu->next.tid == 0)
        return false;
    for (const struct repair_cpu *other = runs->cpus; other < runs->cpus + runs->cpu_count;
         other++) {
        if (other->next.tid == cpu->next.tid && !other->next.is_only_sighted &&
            other->losses == 0 && other->next_ticks >= ticks && other->next_ticks != UINT64_MAX)
            return true;
    }
    return false;
}

// A switch shows the thread on `cpu`, so it is not where it was only sighted.
static void end_sighted_run(struct repair_runs *runs, const struct repair_cpu *cpu,
                            const struct repair_thread *thread, uint64_t ticks)
{
    if (thread == NULL || thread->cpu == SOME_CPU)
        return;
    struct repair_cpu *other = &runs->cpus[thread->cpu];
    if (other == cpu || !other->side.is_only_sighted)
        return;
    end_run(runs, other, ticks);
    other->next_ticks = 0;
}

// Puts on the CPU the thread that its next record shows, unless that runs elsewhere.
static void adopt(struct repair_runs *runs, struct repair_cpu *cpu, uint64_t ticks)
{
    struct repair_thread *thread = repair_thread(runs->threads, cpu->next.tid);
    if (runs->switch_kind == FXT_KIND_UNKNOWN || cpu->next_ticks < ticks || cpu->current != NULL ||
        cpu->losses > 0 || is_outweighed(runs, cpu, ticks))
        return;
    if (!cpu->next.is_only_sighted)
        end_sighted_run(runs, cpu, thread, ticks);
    if (thread != NULL && thread->cpu != SOME_CPU)
        return;
    add_switch(runs, cpu, thread, cpu->next, ticks, FXT_THREAD_RUNNING);
    cpu->is_known = cpu->next_ticks != 0;
}

void repair_runs_see(struct repair_runs *runs, struct repair_thread *thread, uint64_t ticks)
{
    if (thread->cpu != SOME_CPU || thread->expected_cpu == SOME_CPU || !runs->has_started)
        return;
    struct repair_cpu *cpu = &runs->cpus[thread->expected_cpu];
    if (cpu->next.tid != thread->koids.tid || cpu->losses > 0 || cpu->next_ticks < ticks ||
        runs->threads->active_losses > 0)
        return;
    // The ring of a CPU that never switches can follow this one's with no sign.
    if (cpu->is_known && cpu->next.is_only_sighted)
        return;
    break_chain(runs, cpu, ticks);
    adopt(runs, cpu, ticks);
}

static void mark_loss(struct repair_runs *runs, const struct order_note *loss)
{
    struct repair_output *output = runs->threads->output;
    const char *const names[] = {[LOSS_OF_FULL_RING] = FXT_NAME_BUFFER_FULL,
                                 [LOSS_OF_DROPS] = FXT_NAME_RECORDS_DROPPED,
                                 [LOSS_OF_PAUSE] = FXT_NAME_PAUSED,
                                 [LOSS_OF_DAMAGE] = FXT_NAME_DAMAGED};
    repair_threads_draft_mark(runs->threads, names[loss->loss], loss->ticks);
    if (loss->cpu < REPAIR_MAX_CPUS)
        fxt_draft_set_arg(&output->draft, FXT_KEY_CPU, FXT_ARG_UINT32, loss->cpu);
    if (loss->loss == LOSS_OF_DROPS)
        fxt_draft_set_arg(&output->draft, FXT_KEY_NUM_RECORDS, FXT_ARG_UINT32, loss->count);
    if (order_loss_has_end(loss->loss))
        fxt_draft_set_arg(
            &output->draft, FXT_KEY_DURATION_NS, FXT_ARG_UINT64,
            viewer_ns(&output->decoder.clock, loss->until - loss->ticks, output->ticks_per_second));
    if (loss->is_hidden || loss->is_vague)
        fxt_draft_set_arg(&output->draft, FXT_KEY_INFERRED, FXT_ARG_BOOL, 1);
    repair_put_draft(output);
    if (loss->loss == LOSS_OF_FULL_RING) {
        repair_draft(output, FXT_KIND_PROVIDER_EVENT, 0, (struct fxt_koids){0, 0}, 0);
        repair_put_draft(output);
    }
}

// Whether the CPU's next record shows who ran at the end of the loss. One from behind a pause does
// not, and where tracing has been broken off once, a hidden pause is likely enough.
static bool shows_who_ran(const struct repair_runs *runs, const struct repair_cpu *cpu,
                          const struct order_note *end)
{
    if (cpu->next_ticks == UINT64_MAX)
        return true;
    // A thread that a switch brings in has not kept a CPU throughout, so its ring was mistaken.
    const struct repair_thread *thread = repair_thread(runs->threads, cpu->next.tid);
    if (end->loss == LOSS_OF_START && cpu->next.is_only_sighted && thread != NULL &&
        thread->is_switched_in)
        return false;
    const bool may_hide_pause =
        end->is_hidden ||
        (end->loss == LOSS_OF_PAUSE && cpu->next_ticks > rings_cpu_0_filled(runs->rings));
    return !may_hide_pause && !rings_pause_between(runs->rings, end->ticks, cpu->next_ticks);
}

void repair_runs_note(struct repair_runs *runs, const struct order_note *note)
{
    if (note->kind == ORDER_RECORD || note->kind == ORDER_NEXT_THREAD_AFTER_LOSS) {
        struct repair_thread *thread = repair_thread(runs->threads, note->next.tid);
        // A thread that keeps its CPU throughout leaves no switch there.
        runs->cpu_count = (uint16_t)max_u64(runs->cpu_count, note->cpu + 1U);
        runs->cpus[note->cpu].next = note->next;
        runs->cpus[note->cpu].next_ticks = note->until;
        if (thread != NULL)
            thread->expected_cpu = note->cpu;
        return;
    }
    const bool is_start = note->kind == ORDER_LOSS_START;
    if (is_start) {
        start_loss(runs->threads, note->ticks);
        mark_loss(runs, note);
    }
    runs->threads->active_losses -= !is_start && note->loss != LOSS_OF_START;
    runs->has_started |= note->loss == LOSS_OF_START;
    const size_t end =
        note->cpu == ALL_CPUS ? runs->cpu_count : min_size(note->cpu + 1U, runs->cpu_count);
    const size_t first = note->cpu == ALL_CPUS ? 0 : note->cpu;
    for (size_t number = first; number < end; number++)
        runs->cpus[number].losses += is_start ? 1 : note->loss != LOSS_OF_START ? UINT32_MAX : 0;
    for (size_t number = first; number < end; number++) {
        struct repair_cpu *cpu = &runs->cpus[number];
        if (is_start)
            end_run(runs, cpu, note->ticks);
        else if (shows_who_ran(runs, cpu, note))
            adopt(runs, cpu, note->ticks);
    }
}

static void put_switch(struct repair_runs *runs, struct fxt_record *record)
{
    struct repair_cpu *cpu = &runs->cpus[record->cpu];
    const struct switch_side out_side = rings_side_of(record, false);
    const struct switch_side in_side = rings_side_of(record, true);
    struct repair_thread *out = repair_thread(runs->threads, out_side.tid);
    struct repair_thread *in = repair_thread(runs->threads, in_side.tid);
    if (cpu->current != out) {
        break_chain(runs, cpu, record->ticks);
        end_sighted_run(runs, cpu, out, record->ticks);
        if (out != NULL && out->cpu == SOME_CPU)
            add_switch(runs, cpu, out, out_side, record->ticks, FXT_THREAD_RUNNING);
    }
    // At one tick, a thread's switch-in can come before its switch-out on another CPU.
    if (in != NULL && in->cpu != SOME_CPU && in != cpu->current)
        end_run(runs, &runs->cpus[in->cpu], record->ticks);
    const bool is_as_logged = cpu->current == out && record->state <= FXT_THREAD_DEAD &&
                              record->kind == FXT_KIND_SWITCH &&
                              record->problem == FXT_PROBLEM_NONE && record->thread.tid != 0 &&
                              record->incoming.tid != 0;
    const uint8_t state = record->state <= FXT_THREAD_DEAD ? record->state : FXT_THREAD_BLOCKED;
    if (is_as_logged) {
        repair_put(runs->threads->output, record);
        follow_switch(runs, cpu, in, in_side, record->ticks);
    } else {
        cpu->side = out_side;
        add_switch(runs, cpu, in, in_side, record->ticks, state);
    }
    if (out != NULL && out->cpu == SOME_CPU && state == FXT_THREAD_DEAD)
        repair_slices_close(runs->threads, out, record->ticks);
    cpu->next = in_side;
    cpu->next_ticks = UINT64_MAX;
    cpu->is_known = true;
}

void repair_runs_put(struct repair_runs *runs, struct fxt_record *record)
{
    if (record->kind != FXT_KIND_WAKEUP) {
        put_switch(runs, record);
        return;
    }
    // Perfetto would take the run's length from the wakeup.
    struct repair_thread *thread = repair_thread(runs->threads, record->thread.tid);
    if (thread == NULL || thread->cpu != SOME_CPU) {
        runs->threads->output->counts->early_wakeups++;
        return;
    }
    thread->is_scheduled = true;
    repair_put(runs->threads->output, record);
}

void repair_runs_finish(struct repair_runs *runs, uint64_t ticks)
{
    for (size_t cpu = 0; cpu < runs->cpu_count; cpu++)
        add_switch(runs, &runs->cpus[cpu], NULL, (struct switch_side){0}, ticks,
                   FXT_THREAD_RUNNING);
    for (size_t i = 0; i < runs->threads->all.count; i++)
        repair_slices_close(runs->threads, runs->threads->all.items[i], ticks);
}
