#include "import/labels.h"

#include "base/bytes.h"
#include "ktrace/records/value_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// The event's name in lower case, whatever the locale.
static struct interned *intern_lower_case(struct fxt_strings *strings, const char *name)
{
    char text[KTRACE_MAX_SPELLING] = {0};
    for (size_t i = 0; name[i] != '\0' && i + 1 < sizeof text; i++)
        text[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
    return fxt_intern(strings, text);
}

static struct label *new_label(struct labels *labels, struct interned *category,
                               struct interned *name, uint32_t id)
{
    struct label *label = heap_alloc(labels->strings->heap, 1, sizeof(struct label));
    *label = (struct label){.fxt = {.category = category, .name = name}, .id = id};
    return label;
}

static struct label *spell_label(struct labels *labels, const char *category, const char *name)
{
    return new_label(labels, fxt_intern(labels->strings, category),
                     fxt_intern(labels->strings, name), ++labels->last_id);
}

static void init_kind_labels(struct labels *labels)
{
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        const struct ktrace_description *description = ktrace_describe((enum ktrace_kind)kind);
        labels->of_kind[kind] =
            spell_label(labels, ktrace_group_category(description->group),
                        intern_lower_case(labels->strings, description->name)->text);
        for (size_t i = 0; description->fields[i].name != NULL; i++)
            labels->field_names[kind][i] = fxt_intern(labels->strings, description->fields[i].name);
    }
}

void labels_start(struct labels *labels, struct fxt_strings *strings,
                  const struct ktrace_kernel *kernel, struct fxt_writer *writer,
                  struct fxt_output *output)
{
#define AS_TEXT(id, text) text,
#define AS_TEXTS(id, category, name) {FXT_CATEGORY_##category, name},
    static const char *const argument_names[] = {FXT_KEYS(AS_TEXT)};
    static const char *const fixed_texts[][2] = {FXT_EVENT_NAMES(AS_TEXTS)};
#undef AS_TEXT
#undef AS_TEXTS
    fxt_writer_start(writer, output, strings, argument_names, COUNT_OF(argument_names));

    labels->strings = strings;
    labels->kernel = kernel;
    map_init(&labels->far, strings->heap);
    map_init(&labels->by_text, strings->heap);
    for (size_t i = 0; i < FIXED_LABEL_COUNT; i++)
        labels->fixed[i] = spell_label(labels, fixed_texts[i][0], fixed_texts[i][1]);
    init_kind_labels(labels);
    labels->overflow = spell_label(labels, FXT_CATEGORY_UNKNOWN, "(too many names)");
}

static struct label *make_up_label(struct labels *labels, enum label_family family, uint32_t number)
{
    static const struct {
        const char *category;
        const char *noun;
    } families[LABEL_FAMILIES] = {
        [FAMILY_SYSCALL] = {FXT_CATEGORY_SYSCALL, "syscall"},
        [FAMILY_IRQ] = {FXT_CATEGORY_IRQ, "irq"},
        [FAMILY_PROBE] = {FXT_CATEGORY_PROBE, "probe"},
        [FAMILY_VCPU_WAIT] = {FXT_CATEGORY_VCPU, "meta"},
        [FAMILY_VCPU_EXIT] = {FXT_CATEGORY_VCPU, "exit"},
        [FAMILY_UNKNOWN_EVENT] = {FXT_CATEGORY_UNKNOWN, "event"},
    };
    char text[KTRACE_MAX_SPELLING];
    if (family == FAMILY_IRQ)
        ktrace_spell_vector(text, labels->kernel, number);
    else
        snprintf(text, sizeof text, "%s %#" PRIx32, families[family].noun, number);
    return spell_label(labels, families[family].category, text);
}

static bool is_at_limit(struct labels *labels)
{
    labels->has_overflowed = labels->far.count + labels->by_text.count >= FXT_MAX_INTERNED;
    return labels->has_overflowed;
}

struct label *find_label(struct labels *labels, enum label_family family, uint32_t number)
{
    if (number < NEAR_LABELS) {
        if (labels->near[family][number] == NULL)
            labels->near[family][number] = make_up_label(labels, family, number);
        return labels->near[family][number];
    }
    const uint64_t key = join_words(family, number);
    struct label *label = map_get(&labels->far, key);
    if (label != NULL)
        return label;
    if (is_at_limit(labels))
        return labels->overflow;
    label = make_up_label(labels, family, number);
    map_put(&labels->far, key, label);
    return label;
}

// The label with these texts, and the id of `like` if that is given.
static struct label *intern_label(struct labels *labels, const struct label *like,
                                  struct interned *category, struct interned *name)
{
    const uint64_t id = like != NULL ? like->id : 0;
    const uint64_t key = id << 40 | (uint64_t)category->number << 20 | name->number;
    struct label *label = map_get(&labels->by_text, key);
    if (label != NULL || is_at_limit(labels))
        return label;
    label = new_label(labels, category, name, like != NULL ? like->id : ++labels->last_id);
    map_put(&labels->by_text, key, label);
    return label;
}

struct label *regroup_label(struct labels *labels, struct label *label, uint32_t group)
{
    struct interned *category = fxt_intern(labels->strings, ktrace_group_category(group));
    struct label *variant = category == label->fxt.category
                                ? label
                                : intern_label(labels, label, category, label->fxt.name);
    if (variant == NULL)
        return label;
    variant->group = (uint16_t)group;
    variant->is_logged = label->is_logged;
    return variant;
}

void name_label(struct labels *labels, const struct ktrace_event *event, const char *text,
                bool only_if_nameless)
{
    const enum label_family family = (enum label_family)(event->kind - KTRACE_SYSCALL_NAME);
    struct label *label = find_label(labels, family, event->id);
    if (text[0] == '\0' || label == labels->overflow || (only_if_nameless && label->is_logged))
        return;
    label = intern_label(labels, label, label->fxt.category, fxt_intern(labels->strings, text));
    if (label == NULL)
        return;
    label->is_logged = true;
    label->is_call = family == FAMILY_SYSCALL && (strcmp(text, "channel_call_noretry") == 0 ||
                                                  strcmp(text, "channel_call") == 0);
    if (event->id < NEAR_LABELS)
        labels->near[family][event->id] = label;
    else
        map_put(&labels->far, join_words(family, event->id), label);
}

struct label *label_of_texts(struct labels *labels, struct interned *category,
                             struct interned *name)
{
    // Perfetto has no use for a slice with no name.
    struct label *label = intern_label(
        labels, NULL, category, name->length > 0 ? name : fxt_intern(labels->strings, "(no name)"));
    return label != NULL ? label : labels->overflow;
}

struct interned *spell_anew(struct labels *labels, struct spelling *slot, uint64_t key)
{
    char text[KTRACE_MAX_SPELLING];
    ktrace_spell(text, (enum ktrace_format)(key >> 32), (uint32_t)key);
    *slot = (struct spelling){key, fxt_intern(labels->strings, text)};
    return slot->text;
}
