#include "import/common/label_table.h"

#include "ktrace/records/value_names.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#define IS_IN_PLACE(family, kind) (FAMILY_##family == KTRACE_##kind - KTRACE_SYSCALL_NAME)
static_assert(IS_IN_PLACE(SYSCALL, SYSCALL_NAME) && IS_IN_PLACE(IRQ, IRQ_NAME) &&
                  IS_IN_PLACE(PROBE, PROBE_NAME) && IS_IN_PLACE(VCPU_WAIT, VCPU_META) &&
                  IS_IN_PLACE(VCPU_EXIT, VCPU_EXIT_META),
              "a name record's kind gives its family");
static_assert(FXT_MAX_INTERNED < 1 << 20, "an id and two strings' numbers fit one key");

static struct label *new_label(struct label_table *labels, struct interned *category,
                               struct interned *name, uint32_t id)
{
    struct label *label = heap_alloc(labels->strings->heap, 1, sizeof(struct label));
    // No tag has this group.
    *label = (struct label){.fxt = {0, category, name}, .id = id, .group = UINT16_MAX};
    return label;
}

static struct label *new_label_of(struct label_table *labels, const char *category,
                                  const char *name)
{
    return new_label(labels, fxt_intern(labels->strings, category),
                     fxt_intern(labels->strings, name), ++labels->last_id);
}

static void init_kind(struct label_table *labels, enum ktrace_kind kind)
{
    const struct ktrace_description *description = ktrace_describe(kind);
    const char *upper = description->name;
    char lower[KTRACE_MAX_SPELLING] = {0}; // not by tolower(), which follows the locale
    for (size_t i = 0; upper[i] != '\0'; i++)
        lower[i] = (char)(upper[i] >= 'A' && upper[i] <= 'Z' ? upper[i] - 'A' + 'a' : upper[i]);
    labels->of_kind[kind] = new_label_of(labels, ktrace_group_category(description->group), lower);
    labels->of_kind[kind]->group = (uint16_t)description->group;
    for (size_t i = 0; description->fields[i].name != NULL; i++)
        labels->field_names[kind][i] = fxt_intern(labels->strings, description->fields[i].name);
}

void label_table_init(struct label_table *labels, const struct ktrace_kernel *kernel,
                      struct fxt_writer *writer)
{
#define AS_TEXTS(id, category, name) {FXT_CATEGORY_##category, FXT_NAME_##id},
    static const char *const fixed[][2] = {FXT_EVENT_NAMES(AS_TEXTS)};
    struct fxt_strings *strings = writer->strings;
    labels->strings = strings;
    labels->writer = writer;
    labels->kernel = kernel;
    map_init(&labels->by_large_number, strings->heap);
    map_init(&labels->by_text, strings->heap);
    for (size_t family = 0; family < LABEL_FAMILIES; family++) {
        for (size_t number = 0; number < KTRACE_NAME_IDS; number++)
            labels->by_small_number[family][number] = &labels->blank;
    }
    for (size_t i = 0; i < FIXED_LABELS; i++)
        labels->fixed[i] = new_label_of(labels, fixed[i][0], fixed[i][1]);
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++)
        init_kind(labels, (enum ktrace_kind)kind);
    labels->overflow = new_label_of(labels, FXT_CATEGORY_UNKNOWN, "(too many names)");
}

void label_table_warn_of_limit(const struct label_table *labels, struct diagnostics *diagnostics)
{
    if (labels->has_overflowed || labels->strings->overflow != NULL)
        diagnostics_add(
            diagnostics, DIAG_NAME_LIMIT, 0,
            "the capture has more than %d different names; the rest are shown as \"(too "
            "many names)\"",
            FXT_MAX_INTERNED);
}

static bool is_at_limit(struct label_table *labels)
{
    labels->has_overflowed =
        labels->by_large_number.count + labels->by_text.count >= FXT_MAX_INTERNED;
    return labels->has_overflowed;
}

static uint64_t large_key(enum label_family family, uint32_t number)
{
    return (uint64_t)number * LABEL_FAMILIES + family;
}

static struct label *set_label(struct label_table *labels, enum label_family family,
                               uint32_t number, struct label *label)
{
    if (number < KTRACE_NAME_IDS)
        labels->by_small_number[family][number] = label;
    else
        map_put(&labels->by_large_number, large_key(family, number), label);
    return label;
}

struct label *label_of_number_slow(struct label_table *labels, enum label_family family,
                                   uint32_t number)
{
    static const char *const category_and_noun[LABEL_FAMILIES][2] = {
        [FAMILY_SYSCALL] = {FXT_CATEGORY_SYSCALL, "syscall"},
        [FAMILY_IRQ] = {FXT_CATEGORY_IRQ, "irq"},
        [FAMILY_PROBE] = {FXT_CATEGORY_PROBE, "probe"},
        [FAMILY_VCPU_WAIT] = {FXT_CATEGORY_VCPU, "meta"},
        [FAMILY_VCPU_EXIT] = {FXT_CATEGORY_VCPU, "exit"},
        [FAMILY_UNKNOWN_EVENT] = {FXT_CATEGORY_UNKNOWN, "event"},
    };
    struct label *known = map_get(&labels->by_large_number, large_key(family, number));
    if (known != NULL)
        return known;
    if (number >= KTRACE_NAME_IDS && is_at_limit(labels))
        return labels->overflow;
    char name[KTRACE_MAX_SPELLING];
    if (family == FAMILY_IRQ)
        ktrace_spell_vector(name, labels->kernel, number);
    else
        snprintf(name, sizeof name, "%s %#" PRIx32, category_and_noun[family][1], number);
    return set_label(labels, family, number,
                     new_label_of(labels, category_and_noun[family][0], name));
}

// The one label with these texts and this id, or for 0 with an id of its own. NULL past the limit.
static struct label *intern_label(struct label_table *labels, uint32_t id,
                                  struct interned *category, struct interned *name)
{
    const uint64_t key = (uint64_t)id << 40 | (uint64_t)category->number << 20 | name->number;
    struct label *label = map_get(&labels->by_text, key);
    if (label != NULL || is_at_limit(labels))
        return label;
    label = new_label(labels, category, name, id != 0 ? id : ++labels->last_id);
    map_put(&labels->by_text, key, label);
    return label;
}

struct label *label_in_group_slow(struct label_table *labels, struct label *label, uint32_t group)
{
    struct interned *category = fxt_intern(labels->strings, ktrace_group_category(group));
    struct label *moved = category == label->fxt.category
                              ? label
                              : intern_label(labels, label->id, category, label->fxt.name);
    if (moved == NULL)
        return label;
    moved->group = (uint16_t)group;
    label->sibling = moved != label ? moved : label->sibling;
    return moved;
}

static enum syscall_role role_of(const char *syscall)
{
    static const struct {
        const char *prefix;
        enum syscall_role role;
    } roles[] = {
        {"channel_call_finish", SYSCALL_CALL_FINISH},
        {"channel_call_etc_finish", SYSCALL_CALL_FINISH},
        {"channel_call", SYSCALL_CALL},
        {"futex_wait", SYSCALL_FUTEX_WAIT},
        {"futex_wake", SYSCALL_FUTEX_WAKE},
        {"futex_requeue", SYSCALL_FUTEX_WAKE},
        {"vmar_unmap_handle_close_thread", SYSCALL_FUTEX_WAKE},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strncmp(syscall, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return roles[i].role;
    }
    return SYSCALL_OTHER;
}

void label_take_name(struct label_table *labels, const struct ktrace_event *event, const char *text,
                     bool is_preview)
{
    const enum label_family family = (enum label_family)(event->kind - KTRACE_SYSCALL_NAME);
    assert(family < FAMILY_UNKNOWN_EVENT);
    struct label *label = label_of_number(labels, family, event->id);
    if (text[0] == '\0' || label == labels->overflow || (is_preview && label->is_logged))
        return;
    label = intern_label(labels, label->id, label->fxt.category, fxt_intern(labels->strings, text));
    if (label == NULL)
        return;
    label->is_logged = true;
    label->role =
        family == FAMILY_SYSCALL ? (uint8_t)role_of(label->fxt.name->text) : SYSCALL_OTHER;
    set_label(labels, family, event->id, label);
}

struct label *label_of_texts(struct label_table *labels, struct interned *category,
                             struct interned *name)
{
    name = name->length > 0 ? name : fxt_intern(labels->strings, FXT_NAME_NONE);
    struct label *label = intern_label(labels, 0, category, name);
    return label != NULL ? label : labels->overflow;
}

void label_spell_slow(struct label_table *labels, struct spelled_value *slot, uint64_t key)
{
    char text[KTRACE_MAX_SPELLING];
    ktrace_spell(text, (enum ktrace_format)(key >> 32), (uint32_t)key);
    *slot = (struct spelled_value){key, fxt_intern(labels->strings, text)};
}
