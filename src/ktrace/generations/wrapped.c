#include "ktrace/generations/wrapped.h"

#include "base/utf8.h"
#include "fxt/names.h"
#include "ktrace/generations/translate.h"

static bool is_cpu_koid(uint64_t koid)
{
    return koid - FXT_FIRST_CPU_KOID < KTRACE_MAX_CPUS;
}

static void mark_unusable(struct ktrace_event *event, enum drop_reason reason)
{
    event->kind = KTRACE_UNUSABLE;
    event->a = reason;
}

static struct interned *intern(struct ktrace_unwrapper *unwrapper, struct fxt_text text)
{
    return fxt_intern_bytes(unwrapper->strings, text.bytes, text.length);
}

static void unwrap_event(struct ktrace_unwrapper *unwrapper, struct ktrace_event *event,
                         const struct fxt_record *record)
{
    event->kind = KTRACE_WRAPPED_EVENT;
    event->ticks = record->type == FXT_COMPLETE ? record->extra : record->ticks;
    event->id = (uint32_t)record->thread.tid;
    event->a = (uint32_t)record->thread.pid;
    if (is_cpu_koid(record->thread.tid)) {
        event->tag |= KTRACE_FLAG_CPU << 4;
        event->id -= FXT_FIRST_CPU_KOID;
    }
    struct ktrace_wrapped *wrapped = &ktrace_window_attach(unwrapper->window, event)->wrapped;
    wrapped->type = record->type;
    wrapped->category = intern(unwrapper, record->category);
    wrapped->name = intern(unwrapper, record->name);
    wrapped->extra = record->type == FXT_COMPLETE ? record->ticks : record->extra;
    wrapped->arg_count = 0;
    for (size_t i = 0; i < min_size(record->arg_count, KTRACE_MAX_WRAPPED_ARGS); i++) {
        const struct fxt_decoded_arg *from = &record->args[i];
        if (from->type > FXT_ARG_BOOL)
            continue;
        struct ktrace_wrapped_arg *arg = &wrapped->args[wrapped->arg_count++];
        arg->type = from->type;
        arg->name = intern(unwrapper, from->name);
        if (from->type == FXT_ARG_STRING)
            arg->text = intern(unwrapper, from->text);
        else
            arg->bits = from->value;
    }
}

static void unwrap_switch(struct ktrace_unwrapper *unwrapper, struct ktrace_event *event,
                          const struct fxt_record *record)
{
    static const uint8_t states[] = {
        [FXT_THREAD_NEW] = KTRACE_STATE_READY,
        [FXT_THREAD_RUNNING] = KTRACE_STATE_READY,
        [FXT_THREAD_SUSPENDED] = KTRACE_STATE_SUSPENDED,
        [FXT_THREAD_BLOCKED] = KTRACE_STATE_BLOCKED,
        [FXT_THREAD_DYING] = KTRACE_STATE_BLOCKED,
        [FXT_THREAD_DEAD] = KTRACE_STATE_DEATH,
    };
    bool *are_raw = &unwrapper->kernel->wrapped_states_are_raw;
    *are_raw |= record->state >= COUNT_OF(states);
    event->kind = KTRACE_CONTEXT_SWITCH;
    event->traits = KTRACE_HAS_PIDS;
    event->ticks = record->ticks;
    event->id = (uint32_t)record->thread.tid;
    event->a = (uint32_t)record->incoming.tid;
    event->b =
        ktrace_switch_word((uint8_t)record->cpu, *are_raw ? record->state : states[record->state],
                           record->outgoing_priority, record->incoming_priority);
    event->c = (uint32_t)record->thread.pid;
    event->d = (uint32_t)record->incoming.pid;
}

static void unwrap_object(struct ktrace_unwrapper *unwrapper, struct ktrace_event *event,
                          const struct fxt_record *record)
{
    // The importer names these itself.
    if (record->id == 0 || is_cpu_koid(record->id))
        return;
    if (record->type != FXT_OBJECT_THREAD && record->type != FXT_OBJECT_PROCESS) {
        mark_unusable(event, DROP_UNSUPPORTED);
        return;
    }
    const struct fxt_decoded_arg *process = fxt_find_arg(record, FXT_KEY_PROCESS);
    event->kind = record->type == FXT_OBJECT_THREAD ? KTRACE_THREAD_NAME : KTRACE_PROC_NAME;
    event->id = (uint32_t)record->id;
    event->a = process != NULL ? (uint32_t)process->value : 0;
    event->traits = process != NULL ? 0 : KTRACE_NO_PROCESS;
    utf8_repair(ktrace_window_attach(unwrapper->window, event)->text, KTRACE_MAX_NAME + 1,
                (const uint8_t *)record->name.bytes, record->name.length);
}

void ktrace_unwrap(struct ktrace_unwrapper *unwrapper, struct ktrace_event *event,
                   const struct ktrace_frame *frame, const uint8_t *wrapper)
{
    // Only unwrap_event() may set the flag for a CPU.
    event->tag = load_le32(wrapper) & ~UINT32_C(0xf0);
    event->kind = KTRACE_WRAPPED_DEFINITION;
    if (frame->size == FXT_WORD)
        return;
    const struct fxt_record *record =
        frame->fit == KTRACE_FIT_EXACT
            ? fxt_decode(&unwrapper->decoder, wrapper + FXT_WORD, frame->size - FXT_WORD)
            : NULL;
    if (record == NULL || record->problem > FXT_PROBLEM_UNDEFINED_THREAD)
        mark_unusable(event, DROP_MALFORMED);
    else if (record->kind == FXT_KIND_EVENT)
        unwrap_event(unwrapper, event, record);
    else if (record->kind == FXT_KIND_LEGACY_SWITCH)
        unwrap_switch(unwrapper, event, record);
    else if (record->kind == FXT_KIND_KERNEL_OBJECT)
        unwrap_object(unwrapper, event, record);
    else if (record->kind == FXT_KIND_UNKNOWN || record->kind > FXT_KIND_THREAD)
        mark_unusable(event, DROP_UNSUPPORTED);
}
