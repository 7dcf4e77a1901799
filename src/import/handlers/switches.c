// Context switches.
#include "import/handlers/handlers.h"

#include "import/trackers/futex_tracker.h"

#include <inttypes.h>

static enum fxt_thread_state fxt_state(struct importer *importer, const struct ktrace_event *event)
{
    static const enum fxt_thread_state states[KTRACE_STATES] = {
        [KTRACE_STATE_INITIAL] = FXT_THREAD_NEW,
        [KTRACE_STATE_READY] = FXT_THREAD_RUNNING,
        [KTRACE_STATE_RUNNING] = FXT_THREAD_RUNNING,
        [KTRACE_STATE_BLOCKED] = FXT_THREAD_BLOCKED,
        [KTRACE_STATE_BLOCKED_READ_LOCK] = FXT_THREAD_BLOCKED,
        [KTRACE_STATE_SLEEPING] = FXT_THREAD_BLOCKED,
        [KTRACE_STATE_SUSPENDED] = FXT_THREAD_SUSPENDED,
        [KTRACE_STATE_DEATH] = FXT_THREAD_DEAD,
    };
    if (ktrace_switch_of(event).state < KTRACE_STATES)
        return states[ktrace_switch_of(event).state];
    diagnostics_add(importer->context.diagnostics, DIAG_UNKNOWN_STATE, event->offset,
                    "the switch at byte %" PRIu64 " has an unknown thread state, shown as blocked",
                    event->offset);
    return FXT_THREAD_BLOCKED;
}

static NEVER_INLINE void note_deadline(struct importer *importer, struct thread *thread,
                                       uint32_t deadline_ns, uint64_t ticks)
{
    if (thread->deadline_ns == deadline_ns)
        return;
    thread->deadline_ns = deadline_ns;
    const struct fxt_arg args[] = {fxt_uint32_arg(KEY_DEADLINE_NS, deadline_ns)};
    slice_instant_slow(&importer->slices, &thread->track, NO_SOURCE_RECORD, ticks,
                       importer->labels.fixed[LABEL_DEADLINE], ARGS(args));
}

static NEVER_INLINE void note_death(struct importer *importer, struct thread *thread,
                                    uint64_t ticks)
{
    if (thread->track.depth > 0 && thread->track.stack[0].label->role == SYSCALL_FUTEX_WAKE)
        futex_note_exit(importer->futexes, thread, ticks);
    thread_mark_dead(&importer->threads, thread, ticks);
}

void on_context_switch(struct importer *importer, const struct ktrace_event *event)
{
    struct cpu *cpu = &importer->sched.cpus[ktrace_switch_of(event).cpu];
    struct thread *in = finder_prepare_switch(&importer->finder, cpu, event);
    if ((event->traits & KTRACE_HAS_DEADLINES) != 0)
        note_deadline(importer, cpu->current, ktrace_switch_of(event).out.word, event->ticks);
    const enum fxt_thread_state state = fxt_state(importer, event);
    struct thread *out = cpu->current;
    const struct ktrace_switch change = ktrace_switch_of(event);
    futex_note_switch(importer->futexes, change, event->ticks);
    wakeup_note_switch_out(&out->waiter, change.state, change.out.priority);
    const uint64_t ticks = finder_switch(&importer->finder, cpu, event, in, state);
    if ((event->traits & KTRACE_HAS_DEADLINES) != 0)
        note_deadline(importer, in, ktrace_switch_of(event).in.word, ticks);
    if (state == FXT_THREAD_DEAD)
        note_death(importer, out, ticks);
}
