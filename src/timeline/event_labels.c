#include "timeline/event_labels.h"

#include "fxt/names.h"
#include "timeline/timeline_event.h"

#include <inttypes.h>
#include <stdio.h>

// The first row that fits counts. A NULL name fits any.
static const struct {
    const char *category;
    const char *name;
    enum role role;
    const char *detail_arg;
} roles[] = {
    {FXT_CATEGORY_SYSCALL, NULL, ROLE_SYSCALL, NULL},
    {FXT_CATEGORY_IRQ, FXT_NAME_PAGE_FAULT, ROLE_PAGE_FAULT, NULL},
    {FXT_CATEGORY_VM, FXT_NAME_PAGE_FAULT, ROLE_PAGE_FAULT, NULL},
    {FXT_CATEGORY_IRQ, FXT_NAME_ACCESS_FAULT, ROLE_OTHER, NULL},
    {FXT_CATEGORY_IRQ, NULL, ROLE_INTERRUPT, NULL},
    {FXT_CATEGORY_CHANNEL, FXT_NAME_WRITE, ROLE_CHANNEL_WRITE, FXT_KEY_NUM_BYTES},
    {FXT_CATEGORY_CHANNEL, FXT_NAME_READ, ROLE_CHANNEL_READ, NULL},
    {FXT_CATEGORY_SCHED, FXT_NAME_WAKE, ROLE_WAKE, NULL},
    {FXT_CATEGORY_SCHED, FXT_NAME_WOKEN, ROLE_WOKEN, NULL},
    {FXT_CATEGORY_SCHED, FXT_NAME_FUTEX_WAIT, ROLE_FUTEX_WAIT, FXT_KEY_FUTEX_ID},
    {FXT_CATEGORY_SCHED, FXT_NAME_MUTEX_BLOCK, ROLE_MUTEX_WAIT, FXT_KEY_MUTEX_ID},
    {FXT_CATEGORY_SCHED, FXT_NAME_BLOCKED, ROLE_BLOCKED, FXT_KEY_QUEUE},
    {FXT_CATEGORY_IPC, FXT_NAME_CALL, ROLE_CALL, NULL},
    {FXT_CATEGORY_IPC, FXT_NAME_REPLY, ROLE_REPLY, NULL},
    {FXT_CATEGORY_IPC, FXT_NAME_MESSAGE_FLOW, ROLE_MESSAGE_FLOW, NULL},
    {FXT_CATEGORY_IPC, NULL, ROLE_IPC, NULL},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_FUTEX_BLOCK, ROLE_FUTEX_WAIT, FXT_KEY_FUTEX_ID},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_MUTEX_CONTENDED, ROLE_MUTEX_WAIT, NULL},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_READ_CONTENDED, ROLE_RWLOCK_WAIT, NULL},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_WRITE_CONTENDED, ROLE_RWLOCK_WAIT, NULL},
    {FXT_CATEGORY_MARKER, FXT_NAME_RECORDS_DROPPED, ROLE_LOSS, FXT_KEY_CPU},
    {FXT_CATEGORY_MARKER, FXT_NAME_BUFFER_FULL, ROLE_LOSS, FXT_KEY_CPU},
    {FXT_CATEGORY_MARKER, FXT_NAME_PAUSED, ROLE_LOSS, NULL},
    {FXT_CATEGORY_MARKER, FXT_NAME_DAMAGED, ROLE_LOSS, FXT_KEY_CPU},
};

static const struct {
    const char *name;
    enum mark mark;
} mark_names[] = {
    {FXT_KEY_UNFINISHED, MARK_UNFINISHED}, {FXT_KEY_BEGAN_BEFORE_TRACE, MARK_BEGAN_BEFORE_TRACE},
    {FXT_KEY_CONTINUED, MARK_CONTINUED},   {FXT_KEY_CLIPPED, MARK_CLIPPED},
    {FXT_KEY_INFERRED, MARK_INFERRED},
};

void event_labels_init(struct event_labels *labels, struct selection *selection)
{
    *labels = (struct event_labels){.selection = selection};
    map_init(&labels->by_names, selection->tasks.heap);
}

static void assign_role(struct event_label *label)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strcmp(label->category->text, roles[i].category) == 0 &&
            (roles[i].name == NULL || strcmp(label->name->text, roles[i].name) == 0)) {
            label->role = roles[i].role;
            label->detail_arg = roles[i].detail_arg;
            label->is_any_vector =
                label->role == ROLE_INTERRUPT && strcmp(label->name->text, FXT_NAME_IRQ) == 0;
            return;
        }
    }
}

static struct event_label *find_by_text(struct event_labels *labels, struct fxt_text category_text,
                                        struct fxt_text name_text)
{
    struct task_table *tasks = &labels->selection->tasks;
    const struct interned *category = task_table_name(tasks, category_text);
    const struct interned *name = task_table_name(tasks, name_text);
    const uint64_t key = join_words(category->number, name->number);
    struct event_label *label = map_get(&labels->by_names, key);
    if (label == NULL) {
        const uint32_t index = (uint32_t)labels->all.count;
        if (index >> EVENT_LABEL_BITS != 0)
            heap_refuse(tasks->heap, "the trace has more than 1,048,576 different event names");
        label = list_add_new(&labels->all, tasks->heap, sizeof *label);
        *label = (struct event_label){.category = category, .name = name, .index = index};
        assign_role(label);
        label->is_of_kernel =
            strncmp(category->text, FXT_KERNEL_PREFIX, strlen(FXT_KERNEL_PREFIX)) == 0;
        // A part of a trace must still say that data was lost.
        label->is_kept =
            label->role == ROLE_LOSS || selection_keeps_category(labels->selection, category_text);
        map_put(&labels->by_names, key, label);
    }
    return label;
}

struct event_label *event_labels_find(struct event_labels *labels, struct fxt_text category,
                                      struct fxt_text name)
{
    if (category.serial == 0 || name.serial == 0)
        return find_by_text(labels, category, name);
    const uint64_t serials = join_words(category.serial, name.serial);
    const size_t slot = cache_slot(serials, LABEL_CACHE_BITS);
    if (labels->cache[slot].serials != serials) {
        labels->cache[slot].label = find_by_text(labels, category, name);
        labels->cache[slot].serials = serials;
    }
    return labels->cache[slot].label;
}

struct event_label *event_labels_of(struct event_labels *labels, const struct fxt_record *record)
{
    struct event_label *label = event_labels_find(labels, record->category, record->name);
    const struct fxt_decoded_arg *vector = label->is_any_vector && record->type == FXT_COMPLETE
                                               ? fxt_find_arg(record, FXT_KEY_VECTOR)
                                               : NULL;
    if (vector == NULL)
        return label;
    struct event_label **known =
        vector->type != FXT_ARG_STRING && vector->value < COUNT_OF(labels->by_vector)
            ? &labels->by_vector[vector->value]
            : NULL;
    if (known != NULL && *known != NULL)
        return *known;
    char name[64];
    if (vector->type == FXT_ARG_STRING)
        snprintf(name, sizeof name, "irq %.*s", (int)vector->text.length, vector->text.bytes);
    else
        snprintf(name, sizeof name, "irq 0x%" PRIx64, vector->value);
    label = find_by_text(labels, record->category, fxt_text_of(name));
    return known != NULL ? *known = label : label;
}

unsigned event_marks_of(const struct fxt_record *record)
{
    unsigned marks = 0;
    for (size_t i = 0; i < record->arg_count; i++) {
        const struct fxt_decoded_arg *arg = &record->args[i];
        if (arg->type == FXT_ARG_STRING && fxt_text_is(arg->name, FXT_KEY_REASON))
            marks |=
                (fxt_text_is(arg->text, FXT_KEY_FOR_MUTEX) ? (unsigned)MARK_FOR_MUTEX : 0) |
                (fxt_text_is(arg->text, FXT_KEY_FOR_READ_LOCK) ? (unsigned)MARK_FOR_READ_LOCK : 0);
        if (arg->type != FXT_ARG_BOOL || arg->value == 0)
            continue;
        for (size_t j = 0; j < COUNT_OF(mark_names); j++) {
            if (fxt_text_is(arg->name, mark_names[j].name))
                marks |= (unsigned)mark_names[j].mark;
        }
    }
    return marks;
}

bool event_thread_is_cpu(const struct trace_thread *thread, uint16_t *cpu)
{
    return thread->process->pid == 0 && fxt_parse_cpu_name(fxt_text_of(thread->name->text), cpu);
}
