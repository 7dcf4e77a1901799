#include "import/labels.h"

#include "base/bytes.h"
#include "ktrace/words.h"

#include <inttypes.h>
#include <stdio.h>

// The event's name in lower case, whatever the locale.
static struct fxt_string *intern_lower_case(struct fxt_strings *strings, const char *name)
{
    char text[KTRACE_MAX_WORDS] = {0};
    for (size_t i = 0; name[i] != '\0' && i + 1 < sizeof text; i++)
        text[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
    return fxt_intern(strings, text);
}

static void init_kind_labels(struct labels *labels)
{
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        const struct ktrace_description *description = ktrace_describe((enum ktrace_kind)kind);
        labels->of_kind[kind].fxt.name = intern_lower_case(labels->strings, description->name);
        regroup_label(labels, &labels->of_kind[kind], description->group);
        for (size_t i = 0; description->fields[i].name != NULL; i++)
            labels->field_names[kind][i] = fxt_intern(labels->strings, description->fields[i].name);
    }
}

void labels_start(struct labels *labels, struct fxt_strings *strings,
                  const struct ktrace_kernel *kernel, struct fxt_writer *writer,
                  struct fxt_output *output)
{
#define AS_TEXT(id, text) text,
#define AS_TEXTS(id, category, name) {category, name},
    static const char *const argument_names[] = {ARGUMENT_NAMES(AS_TEXT)};
    static const char *const fixed_texts[][2] = {FIXED_LABELS(AS_TEXTS)};
#undef AS_TEXT
#undef AS_TEXTS
    fxt_writer_start(writer, output, strings, argument_names, COUNT_OF(argument_names));

    labels->strings = strings;
    labels->kernel = kernel;
    map_init(&labels->far, strings->heap);
    map_init(&labels->by_text, strings->heap);
    for (size_t i = 0; i < FIXED_LABEL_COUNT; i++) {
        labels->fixed[i].category = fxt_intern(strings, fixed_texts[i][0]);
        labels->fixed[i].name = fxt_intern(strings, fixed_texts[i][1]);
    }
    init_kind_labels(labels);
    labels->overflow.fxt.category = fxt_intern(strings, "kernel:unknown");
    labels->overflow.fxt.name = fxt_intern(strings, "(too many names)");
}

void regroup_label(struct labels *labels, struct label *label, uint32_t group)
{
    // One name can serve a probe and a duration in turn, so this is not always rare.
    struct spelling *slot = &labels->categories[group % CATEGORY_SLOTS];
    if (slot->text == NULL || slot->key != group)
        *slot = (struct spelling){group, fxt_intern(labels->strings, ktrace_group_category(group))};
    label->group = group;
    label->fxt.category = slot->text;
    label->fxt.refs = 0;
}

static struct label *new_label(struct labels *labels, enum label_family family, uint32_t number)
{
    static const struct {
        const char *category;
        const char *noun;
    } families[LABEL_FAMILIES] = {
        [FAMILY_SYSCALL] = {"kernel:syscall", "syscall"},
        [FAMILY_IRQ] = {"kernel:irq", "irq"},
        [FAMILY_PROBE] = {"kernel:probe", "probe"},
        [FAMILY_VCPU_WAIT] = {"kernel:vcpu", "meta"},
        [FAMILY_VCPU_EXIT] = {"kernel:vcpu", "exit"},
        [FAMILY_UNKNOWN_EVENT] = {"kernel:unknown", "event"},
    };
    char text[KTRACE_MAX_WORDS];
    if (family == FAMILY_IRQ)
        ktrace_spell_vector(text, labels->kernel, number);
    else
        snprintf(text, sizeof text, "%s %#" PRIx32, families[family].noun, number);
    struct label *label = heap_alloc(labels->strings->heap, 1, sizeof(struct label));
    label->fxt.category = fxt_intern(labels->strings, families[family].category);
    label->fxt.name = fxt_intern(labels->strings, text);
    return label;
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
            labels->near[family][number] = new_label(labels, family, number);
        return labels->near[family][number];
    }
    const uint64_t key = join_words(family, number);
    struct label *label = map_get(&labels->far, key);
    if (label != NULL)
        return label;
    if (is_at_limit(labels))
        return &labels->overflow;
    label = new_label(labels, family, number);
    map_put(&labels->far, key, label);
    return label;
}

void name_label(struct labels *labels, const struct ktrace_event *event, const char *text,
                bool only_if_nameless)
{
    const enum label_family family = (enum label_family)(event->kind - KTRACE_SYSCALL_NAME);
    struct label *label = find_label(labels, family, event->id);
    if (text[0] == '\0' || label == &labels->overflow || (only_if_nameless && label->is_logged))
        return;
    label->fxt.name = fxt_intern(labels->strings, text);
    label->fxt.refs = 0;
    label->is_logged = true;
}

struct fxt_label *label_of_texts(struct labels *labels, struct fxt_string *category,
                                 struct fxt_string *name)
{
    const uint64_t key = join_words(category->number, name->number);
    struct fxt_label *label = map_get(&labels->by_text, key);
    if (label != NULL)
        return label;
    if (is_at_limit(labels))
        return &labels->overflow.fxt;
    label = heap_alloc(labels->strings->heap, 1, sizeof(struct fxt_label));
    label->category = category;
    // Perfetto has no use for a slice with no name.
    label->name = name->length > 0 ? name : fxt_intern(labels->strings, "(no name)");
    map_put(&labels->by_text, key, label);
    return label;
}

struct fxt_string *spell_anew(struct labels *labels, struct spelling *slot, uint64_t key)
{
    char text[KTRACE_MAX_WORDS];
    ktrace_spell(text, (enum ktrace_format)(key >> 32), (uint32_t)key);
    *slot = (struct spelling){key, fxt_intern(labels->strings, text)};
    return slot->text;
}
