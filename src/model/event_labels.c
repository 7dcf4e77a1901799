#include "model/event_labels.h"

#include "fxt/names.h"

#include <inttypes.h>
#include <stdio.h>

// The first row that fits counts. A NULL name fits any.
static const struct {
    const char *category;
    const char *name;
    enum role role;
    enum arg_key detail_key;
} roles[] = {
    {FXT_CATEGORY_SYSCALL, NULL, ROLE_SYSCALL, KEY_EMPTY},
    {FXT_CATEGORY_IRQ, FXT_NAME_PAGE_FAULT, ROLE_PAGE_FAULT, KEY_EMPTY},
    {FXT_CATEGORY_VM, FXT_NAME_PAGE_FAULT, ROLE_PAGE_FAULT, KEY_EMPTY},
    {FXT_CATEGORY_IRQ, FXT_NAME_ACCESS_FAULT, ROLE_OTHER, KEY_EMPTY},
    {FXT_CATEGORY_IRQ, NULL, ROLE_INTERRUPT, KEY_EMPTY},
    {FXT_CATEGORY_CHANNEL, FXT_NAME_WRITE, ROLE_CHANNEL_WRITE, KEY_NUM_BYTES},
    {FXT_CATEGORY_CHANNEL, FXT_NAME_READ, ROLE_CHANNEL_READ, KEY_EMPTY},
    {FXT_CATEGORY_SCHED, FXT_NAME_WAKE, ROLE_WAKE, KEY_EMPTY},
    {FXT_CATEGORY_SCHED, FXT_NAME_WOKEN, ROLE_WOKEN, KEY_EMPTY},
    {FXT_CATEGORY_SCHED, FXT_NAME_FUTEX_WAIT, ROLE_FUTEX_WAIT, KEY_FUTEX_ID},
    {FXT_CATEGORY_SCHED, FXT_NAME_MUTEX_BLOCK, ROLE_MUTEX_WAIT, KEY_MUTEX_ID},
    {FXT_CATEGORY_SCHED, FXT_NAME_BLOCKED, ROLE_BLOCKED, KEY_QUEUE},
    {FXT_CATEGORY_SCHED, FXT_NAME_INHERIT, ROLE_INHERIT, KEY_TID},
    {FXT_CATEGORY_TASKS, FXT_NAME_THREAD_START, ROLE_START, KEY_THREAD},
    {FXT_CATEGORY_TASKS, FXT_NAME_PROCESS_START, ROLE_START, KEY_THREAD},
    {FXT_CATEGORY_IPC, FXT_NAME_CALL, ROLE_CALL, KEY_EMPTY},
    {FXT_CATEGORY_IPC, FXT_NAME_REPLY, ROLE_REPLY, KEY_EMPTY},
    {FXT_CATEGORY_IPC, FXT_NAME_MESSAGE, ROLE_MESSAGE, KEY_EMPTY},
    {FXT_CATEGORY_IPC, FXT_NAME_MESSAGE_FLOW, ROLE_MESSAGE_FLOW, KEY_EMPTY},
    {FXT_CATEGORY_IPC, NULL, ROLE_IPC, KEY_EMPTY},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_FUTEX_BLOCK, ROLE_FUTEX_WAIT, KEY_FUTEX_ID},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_MUTEX_CONTENDED, ROLE_MUTEX_WAIT, KEY_EMPTY},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_READ_CONTENDED, ROLE_RWLOCK_WAIT, KEY_EMPTY},
    {FXT_CATEGORY_CONTENTION, FXT_NAME_WRITE_CONTENDED, ROLE_RWLOCK_WAIT, KEY_EMPTY},
};

void event_labels_init(struct event_labels *labels, struct selection *selection)
{
    *labels = (struct event_labels){.selection = selection};
    map_init(&labels->by_names, selection->tasks.heap);
}

const char *loss_name(enum loss loss)
{
    static const char *const names[LAST_LOSS + 1] = {[LOSS_BUFFER_FULL] = FXT_NAME_BUFFER_FULL,
                                                     [LOSS_PAUSE] = FXT_NAME_PAUSED,
                                                     [LOSS_DAMAGE] = FXT_NAME_DAMAGED,
                                                     [LOSS_DROPS] = FXT_NAME_RECORDS_DROPPED,
                                                     [LOSS_UNRECORDED] = FXT_NAME_NOT_RECORDED};
    return names[loss];
}

void losses_put_fields(struct json *json, unsigned losses)
{
    json_flag(json, "complete", losses == 0);
    json_open(json, "losses", '[');
    for (unsigned loss = 1; loss <= LAST_LOSS; loss <<= 1) {
        if ((losses & loss) != 0)
            json_text(json, NULL, loss_name((enum loss)loss));
    }
    json_close(json, ']');
}

void print_losses(struct printer *out, unsigned losses)
{
    for (unsigned loss = 1, listed = 0; loss <= LAST_LOSS; loss <<= 1) {
        if ((losses & loss) != 0)
            print(out, "%s%s", listed++ > 0 ? ", " : "", loss_name((enum loss)loss));
    }
}

static void assign_role(struct event_label *label)
{
    const bool is_marker = strcmp(label->category->text, FXT_CATEGORY_MARKER) == 0;
    for (unsigned loss = 1; is_marker && loss <= LAST_LOSS; loss <<= 1) {
        if (strcmp(label->name->text, loss_name((enum loss)loss)) == 0) {
            label->role = ROLE_LOSS;
            label->loss = loss;
            label->detail_key = KEY_CPU;
        }
    }
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strcmp(label->category->text, roles[i].category) == 0 &&
            (roles[i].name == NULL || strcmp(label->name->text, roles[i].name) == 0)) {
            label->role = roles[i].role;
            label->detail_key = roles[i].detail_key;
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
        if (index >> ITEM_LABEL_BITS != 0)
            heap_refuse(tasks->heap, "the trace has more than 1,048,576 different event names");
        label = list_add_new(&labels->all, tasks->heap, sizeof *label);
        *label = (struct event_label){.category = category, .name = name, .index = index};
        assign_role(label);
        if (label->role == ROLE_WAKE && labels->keeps_wakes)
            label->detail_key = KEY_QUEUE;
        label->is_watched = label->role == ROLE_INTERRUPT || label->role == ROLE_LOSS;
        label->is_plain = label->role == ROLE_OTHER ||
                          (label->role == ROLE_WAKE && !labels->keeps_wakes) ||
                          label->role == ROLE_WOKEN || label->role == ROLE_CHANNEL_WRITE ||
                          label->role == ROLE_CHANNEL_READ;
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

struct event_label *event_labels_of_vector(struct event_labels *labels,
                                           const struct fxt_decoded_arg *vector)
{
    const bool has_slot =
        vector->type != FXT_ARG_STRING && vector->value < COUNT_OF(labels->by_vector);
    if (has_slot && labels->by_vector[vector->value] != NULL)
        return labels->by_vector[vector->value];
    char name[64];
    if (vector->type == FXT_ARG_STRING)
        snprintf(name, sizeof name, "irq %.*s", (int)vector->text.length, vector->text.bytes);
    else
        snprintf(name, sizeof name, "irq 0x%" PRIx64, vector->value);
    struct event_label *label =
        find_by_text(labels, fxt_text_of(FXT_CATEGORY_IRQ), fxt_text_of(name));
    if (has_slot)
        labels->by_vector[vector->value] = label;
    return label;
}

bool event_thread_is_cpu(const struct trace_thread *thread, uint16_t *cpu)
{
    return thread_is_kernel(thread) && fxt_parse_cpu_name(fxt_text_of(thread->name->text), cpu);
}
