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
    cpu->early_wakeup.is_held = false;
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
}

static void start_loss(struct repair_threads *threads, uint64_t ticks)
{
    threads->losses++;
    threads->active_losses++;
    threads->last_loss_ticks = ticks;
}

// Puts on the CPU the thread that its next switch takes off, unless that runs elsewhere.
static void adopt(struct repair_runs *runs, struct repair_cpu *cpu, uint64_t ticks)
{
    struct repair_thread *thread = repair_thread(runs->threads, cpu->next.tid);
    if (runs->switch_kind != FXT_KIND_UNKNOWN && cpu->next_ticks >= ticks && cpu->current == NULL &&
        cpu->losses == 0 && (thread == NULL || thread->cpu == SOME_CPU))
        add_switch(runs, cpu, thread, cpu->next, ticks, FXT_THREAD_RUNNING);
}

static void mark_loss(struct repair_runs *runs, const struct order_note *loss)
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
    struct repair_output *output = runs->threads->output;
    repair_threads_draft_mark(runs->threads, names[loss->loss], loss->ticks);
    if (loss->cpu < REPAIR_MAX_CPUS)
        fxt_draft_set_arg(&output->draft, FXT_KEY_CPU, FXT_ARG_UINT32, loss->cpu);
    if (loss->loss == LOSS_OF_DROPS)
        fxt_draft_set_arg(&output->draft, FXT_KEY_NUM_RECORDS, FXT_ARG_UINT32, loss->count);
    if (loss->until != ORDER_NEVER && loss->loss != LOSS_OF_RECORD)
        fxt_draft_set_arg(
            &output->draft, FXT_KEY_DURATION_NS, FXT_ARG_UINT64,
            viewer_ns(&output->decoder.clock, loss->until - loss->ticks, output->ticks_per_second));
    if (loss->is_inferred)
        fxt_draft_set_arg(&output->draft, FXT_KEY_INFERRED, FXT_ARG_BOOL, 1);
    repair_put_draft(output);
    if (loss->loss == LOSS_OF_FULL_RING) {
        repair_draft(output, FXT_KIND_PROVIDER_EVENT, 0, (struct fxt_koids){0, 0}, 0);
        repair_put_draft(output);
    }
}

// Whether the CPU's next switch shows who ran at the end of the loss. One from behind another pause
// does not, and CPU 0 can have refused the header of one. Where a pause may lie in several places,
// a thread that runs before and after it has run between those too.
static bool shows_who_ran(const struct repair_runs *runs, const struct repair_cpu *cpu,
                          const struct order_note *end)
{
    const struct losses *losses = rings_losses(runs->rings);
    const struct repair_loss *next = losses_next_of_all(losses, end->ticks);
    if (losses->has_unplaced && cpu->next_ticks != UINT64_MAX && !cpu->keeps_thread)
        return false;
    const uint64_t shortest_pause = runs->threads->output->ticks_per_second / 1000;
    if (cpu->next_ticks != UINT64_MAX && !cpu->keeps_thread &&
        cpu->next_ticks > end->ticks + shortest_pause && losses->may_hide_header &&
        (runs->cpus[0].losses > 0 ||
         losses_may_hide_header(losses, (struct time_span){end->ticks, cpu->next_ticks})))
        return false;
    if (cpu->next_ticks == UINT64_MAX || next == NULL || next->span.from >= cpu->next_ticks)
        return true;
    return end->cpu == ALL_CPUS && next->is_repeat && next->kind == LOSS_OF_PAUSE &&
           cpu->keeps_thread && !losses_lie_between(losses, next, cpu->next_ticks);
}

// A provider gives up a read halfway, so a ring can have lost more than the last one that was read.
static void end_run_at_loss(struct repair_runs *runs, struct repair_cpu *cpu,
                            struct order_note loss)
{
    if (loss.loss == LOSS_OF_PROVIDER && loss.cpu == ALL_CPUS && cpu->current != NULL &&
        cpu->current->last_ticks < loss.ticks) {
        loss.ticks = cpu->current->last_ticks;
        loss.cpu = (uint16_t)(cpu - runs->cpus);
        mark_loss(runs, &loss);
    }
    end_run(runs, cpu, loss.ticks);
}

void repair_runs_note(struct repair_runs *runs, const struct order_note *note)
{
    if (note->kind == ORDER_RECORD || note->kind == ORDER_NEXT_THREAD_AFTER_LOSS) {
        struct repair_cpu *cpu = &runs->cpus[note->cpu];
        runs->cpu_count = (uint16_t)max_u64(runs->cpu_count, note->cpu + 1U);
        cpu->keeps_thread = note->kind == ORDER_RECORD && cpu->next.tid == note->next.tid;
        cpu->next = note->next;
        cpu->next_ticks = note->until;
        return;
    }
    const bool is_start = note->kind == ORDER_LOSS_START;
    if (is_start)
        mark_loss(runs, note);
    if (!order_loss_cuts(note->loss))
        return;
    if (is_start)
        start_loss(runs->threads, note->ticks);
    runs->threads->active_losses -= !is_start && note->loss != LOSS_OF_START;
    const size_t end =
        note->cpu == ALL_CPUS ? runs->cpu_count : min_size(note->cpu + 1U, runs->cpu_count);
    const size_t first = note->cpu == ALL_CPUS ? 0 : note->cpu;
    for (size_t number = first; number < end; number++)
        runs->cpus[number].losses += is_start ? 1 : note->loss != LOSS_OF_START ? UINT32_MAX : 0;
    // The oldest read that a circular provider still has can lack its first rings.
    const bool is_start_lost = note->loss == LOSS_OF_START && runs->is_of_provider &&
                               rings_losses(runs->rings)->has_kind[LOSS_OF_EARLY_RECORDS];
    for (size_t number = first; number < end; number++) {
        struct repair_cpu *cpu = &runs->cpus[number];
        if (is_start)
            end_run_at_loss(runs, cpu, *note);
        else if (!is_start_lost && shows_who_ran(runs, cpu, note))
            adopt(runs, cpu, note->ticks);
    }
}

// A thread can be woken between deciding to block and leaving its CPU. Perfetto would take the
// run's length from such a wakeup, so it waits for the switch.
static void hold_wakeup(struct repair_runs *runs, struct repair_cpu *cpu,
                        const struct fxt_record *wakeup)
{
    const struct fxt_decoded_arg *waker = fxt_find_arg(wakeup, FXT_KEY_WAKER);
    runs->threads->output->counts->early_wakeups++;
    cpu->early_wakeup = (struct early_wakeup){true, wakeup->cpu, waker != NULL ? waker->value : 0};
}

static void put_held_wakeup(struct repair_runs *runs, struct early_wakeup held,
                            const struct repair_thread *thread, uint64_t ticks)
{
    struct repair_output *output = runs->threads->output;
    output->counts->early_wakeups--;
    repair_draft(output, FXT_KIND_WAKEUP, 0, thread->koids, ticks)->cpu = held.cpu;
    if (held.waker != 0)
        fxt_draft_set_arg(&output->draft, FXT_KEY_WAKER, FXT_ARG_KOID, held.waker);
    repair_put_draft(output);
}

static void put_switch(struct repair_runs *runs, struct fxt_record *record)
{
    struct repair_cpu *cpu = &runs->cpus[record->cpu];
    const struct switch_side out_side = rings_side_of(record, false);
    const struct switch_side in_side = rings_side_of(record, true);
    struct repair_thread *out = repair_thread(runs->threads, out_side.tid);
    struct repair_thread *in = repair_thread(runs->threads, in_side.tid);
    if (cpu->current != out) {
        end_run(runs, cpu, cpu->current != NULL ? cpu->current->last_ticks : record->ticks);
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
    const struct early_wakeup wakeup = cpu->early_wakeup;
    const uint64_t ticks = record->ticks;
    if (is_as_logged) {
        repair_put(runs->threads->output, record);
        follow_switch(runs, cpu, in, in_side, record->ticks);
    } else {
        cpu->side = out_side;
        add_switch(runs, cpu, in, in_side, record->ticks, state);
    }
    if (out != NULL && out->cpu == SOME_CPU && state == FXT_THREAD_DEAD)
        repair_slices_close(runs->threads, out, record->ticks);
    if (wakeup.is_held && out != NULL && out->cpu == SOME_CPU && state == FXT_THREAD_BLOCKED)
        put_held_wakeup(runs, wakeup, out, ticks);
    cpu->next = in_side;
    cpu->next_ticks = UINT64_MAX;
}

void repair_runs_put(struct repair_runs *runs, struct fxt_record *record)
{
    if (record->kind != FXT_KIND_WAKEUP) {
        put_switch(runs, record);
        return;
    }
    struct repair_thread *thread = repair_thread(runs->threads, record->thread.tid);
    if (thread == NULL) {
        runs->threads->output->counts->malformed++;
        return;
    }
    if (thread->cpu != SOME_CPU) {
        hold_wakeup(runs, &runs->cpus[thread->cpu], record);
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
