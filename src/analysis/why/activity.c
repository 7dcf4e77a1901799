#include "analysis/why/activity.h"

#include "fxt/names.h"

static const struct {
    const char *category;
    const char *name;
    struct activity activity;
} known[] = {
    {FXT_CATEGORY_SYSCALL, "nanosleep", {.is_wait = true, .is_sleep = true}},
    {FXT_CATEGORY_SYSCALL, "object_wait_one", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "object_wait_many", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "handle_wait_one", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "handle_wait_many", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "waitset_wait", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "port_wait", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "interrupt_wait", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "debug_read", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "system_suspend_enter", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "vcpu_enter", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "vcpu_resume", {.is_wait = true}},
    {FXT_CATEGORY_SYSCALL, "futex_wait", {.is_wait = true, .reason = WAIT_FUTEX}},
    {FXT_CATEGORY_SYSCALL, "channel_call", {.reason = WAIT_CALL}},
    {FXT_CATEGORY_SYSCALL, "channel_call_noretry", {.reason = WAIT_CALL}},
    {FXT_CATEGORY_SYSCALL, "channel_call_finish", {.reason = WAIT_CALL}},
    {FXT_CATEGORY_SYSCALL, "channel_call_etc_noretry", {.reason = WAIT_CALL}},
    {FXT_CATEGORY_SYSCALL, "channel_call_etc_finish", {.reason = WAIT_CALL}},
    {FXT_CATEGORY_IPC, FXT_NAME_WAIT_ONE, {.is_wait = true}},
    {FXT_CATEGORY_IPC, FXT_NAME_PORT_WAIT, {.is_wait = true}},
    {FXT_CATEGORY_SCHED, FXT_NAME_BLOCKED, {.is_wait = true}},
    {FXT_CATEGORY_SCHED, FXT_NAME_FUTEX_WAIT, {.is_wait = true, .reason = WAIT_FUTEX}},
    {FXT_CATEGORY_SCHED, FXT_NAME_MUTEX_BLOCK, {.is_wait = true, .reason = WAIT_MUTEX}},
    {FXT_CATEGORY_VCPU, "wait:interrupt", {.is_wait = true}},
    {FXT_CATEGORY_VCPU, "wait:port", {.is_wait = true}},
    {FXT_CATEGORY_ARCH, "wait:interrupt", {.is_wait = true}},
    {FXT_CATEGORY_ARCH, "wait:port", {.is_wait = true}},
    {FXT_CATEGORY_IRQ, FXT_NAME_ACCESS_FAULT, {.is_fault = true}},
    {FXT_CATEGORY_VM, FXT_NAME_ACCESS_FAULT, {.is_fault = true}},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_FUTEX_BLOCK, {.is_wait = true, .reason = WAIT_FUTEX}},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_MUTEX_CONTENDED, {.is_wait = true, .reason = WAIT_MUTEX}},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_READ_CONTENDED, {.is_wait = true, .reason = WAIT_READ_LOCK}},
    {FXT_CATEGORY_CONTENTION,
     FXT_NAME_WRITE_CONTENDED,
     {.is_wait = true, .reason = WAIT_WRITE_LOCK}},
    {FXT_CATEGORY_CONTENTION, "contend_futex", {.is_futex_flow = true}},
};

enum wait_reason reason_of_marks(unsigned marks)
{
    marks &= MARKS_OF_REASON;
    return marks == MARK_FOR_MUTEX        ? WAIT_MUTEX
           : marks == MARK_FOR_READ_LOCK  ? WAIT_READ_LOCK
           : marks == MARK_FOR_WRITE_LOCK ? WAIT_WRITE_LOCK
                                          : WAIT_OTHER;
}

static bool is_named(const struct event_label *label, const struct name_list *names)
{
    for (size_t i = 0; i < names->count; i++) {
        if (options_name_fits(names->words[i], label->name->text, label->name->length))
            return true;
    }
    return false;
}

static struct activity activity_of(const struct event_label *label, const struct name_list *names)
{
    const char *category = label->category->text;
    struct activity activity = {0};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(label->name->text, known[i].name) == 0 &&
            strcmp(category, known[i].category) == 0)
            activity = known[i].activity;
    }
    activity.label = label;
    // In restricted mode a thread runs a program's own code.
    const bool is_restricted = strcmp(category, FXT_CATEGORY_RESTRICTED) == 0;
    activity.is_in_kernel = label->is_of_kernel && !is_restricted;
    activity.wakes_futex =
        label->role == ROLE_SYSCALL && (strstr(label->name->text, "futex_wake") != NULL ||
                                        strstr(label->name->text, "futex_requeue") != NULL ||
                                        strstr(label->name->text, "_thread_exit") != NULL);
    activity.is_fault |= label->role == ROLE_PAGE_FAULT;
    activity.is_annotation = label->role == ROLE_LOSS || strcmp(category, WHY_CATEGORY) == 0;
    activity.is_kept = label->is_kept;
    activity.is_wanted = label->is_kept && !activity.is_annotation &&
                         (names->count > 0 ? is_named(label, names) : !is_restricted);
    return activity;
}

struct activity *activity_table(const struct trace *trace)
{
    const struct list *labels = &trace->labels.all;
    struct activity *table = heap_alloc(trace->heap, labels->count, sizeof *table);
    for (size_t i = 0; i < labels->count; i++)
        table[i] = activity_of(labels->items[i], &trace->selection.options->names);
    return table;
}
