#include "inspect/labels.h"

#include "base/bytes.h"
#include "inspect/moment.h"

#include <stdlib.h>

// The first row that fits counts. A NULL name fits any.
static const struct {
    const char *category;
    const char *name;
    enum role role;
    const char *detail_arg;
} roles[] = {
    {"kernel:syscall", NULL, ROLE_SYSCALL, NULL},
    {"kernel:irq", "page_fault", ROLE_PAGE_FAULT, NULL},
    {"kernel:vm", "page_fault", ROLE_PAGE_FAULT, NULL},
    {"kernel:irq", "access_fault", ROLE_OTHER, NULL},
    {"kernel:irq", NULL, ROLE_INTERRUPT, NULL},
    {"kernel:channel", "write", ROLE_CHANNEL_WRITE, "num_bytes"},
    {"kernel:channel", "read", ROLE_CHANNEL_READ, NULL},
    {"kernel:sched", "wake", ROLE_WAKE, NULL},
    {"kernel:sched", "woken", ROLE_WOKEN, NULL},
    {"kernel:sched", "futex_wait", ROLE_FUTEX_WAIT, "futex_id"},
    {"kernel:sched", "kernel_mutex_block", ROLE_MUTEX_WAIT, "mutex_id"},
    {"ktrace2fxt", "buffer full", ROLE_LOSS, NULL},
    {"ktrace2fxt", "tracing paused", ROLE_LOSS, NULL},
    {"ktrace2fxt", "damaged input", ROLE_LOSS, NULL},
};

static const struct {
    const char *name;
    enum mark mark;
} mark_names[] = {
    {"unfinished", MARK_UNFINISHED}, {"began_before_trace", MARK_BEGAN_BEFORE_TRACE},
    {"continued", MARK_CONTINUED},   {"clipped", MARK_CLIPPED},
    {"inferred", MARK_INFERRED},
};

void labels_init(struct labels *labels, struct roster *roster)
{
    *labels = (struct labels){.roster = roster};
    map_init(&labels->by_names, roster->heap);
}

static void assign_role(struct label *label)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strcmp(label->category->text, roles[i].category) == 0 &&
            (roles[i].name == NULL || strcmp(label->name->text, roles[i].name) == 0)) {
            label->role = roles[i].role;
            label->detail_arg = roles[i].detail_arg;
            return;
        }
    }
}

static struct label *find_by_text(struct labels *labels, struct fxt_text category_text,
                                  struct fxt_text name_text)
{
    struct name *category = roster_name(labels->roster, category_text.bytes, category_text.length);
    const struct name *name = roster_name(labels->roster, name_text.bytes, name_text.length);
    const uint64_t key = join_words(category->index, name->index);
    struct label *label = map_get(&labels->by_names, key);
    if (label == NULL) {
        const uint32_t index = (uint32_t)labels->all.count;
        label = list_add_new(&labels->all, labels->roster->heap, sizeof *label);
        *label = (struct label){.category = category, .name = name, .index = index};
        assign_role(label);
        map_put(&labels->by_names, key, label);
    }
    return label;
}

struct label *labels_find(struct labels *labels, struct fxt_text category, struct fxt_text name)
{
    if (category.serial == 0 || name.serial == 0)
        return find_by_text(labels, category, name);
    const uint64_t serials = join_words(category.serial, name.serial);
    const size_t slot = (size_t)(serials * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LABEL_CACHE_BITS));
    if (labels->cache[slot].serials != serials) {
        labels->cache[slot].label = find_by_text(labels, category, name);
        labels->cache[slot].serials = serials;
    }
    return labels->cache[slot].label;
}

unsigned marks_of(const struct fxt_record *record)
{
    unsigned marks = 0;
    for (size_t i = 0; i < record->arg_count; i++) {
        const struct fxt_decoded_arg *arg = &record->args[i];
        if (arg->type != FXT_ARG_BOOL || arg->value == 0)
            continue;
        for (size_t j = 0; j < COUNT_OF(mark_names); j++) {
            if (fxt_text_is(arg->name, mark_names[j].name))
                marks |= (unsigned)mark_names[j].mark;
        }
    }
    return marks;
}

bool is_cpu_track(const struct thread *thread, uint16_t *cpu)
{
    static const char prefix[] = "cpu-";
    if (thread->process->pid != 0 || strncmp(thread->name->text, prefix, strlen(prefix)) != 0)
        return false;
    const char *digits = thread->name->text + strlen(prefix);
    const unsigned long number = strtoul(digits, NULL, 10);
    if (*digits == '\0' || digits[strspn(digits, "0123456789")] != '\0' || number > UINT16_MAX)
        return false;
    *cpu = (uint16_t)number;
    return true;
}
