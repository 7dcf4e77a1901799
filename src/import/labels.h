// The category and name of every event, found by number. Each is looked up and spelled once; a
// label stays at one address, so it also tells which slice an end belongs to.
#ifndef IMPORT_LABELS_H
#define IMPORT_LABELS_H

#include "fxt/writer.h"
#include "import/names.h"
#include "ktrace/kernel.h"

// The numberings that name records give names to, in the order of their kinds.
enum label_family {
    FAMILY_SYSCALL,
    FAMILY_IRQ,
    FAMILY_PROBE,
    FAMILY_VCPU_WAIT,
    FAMILY_VCPU_EXIT,
    FAMILY_UNKNOWN_EVENT,
    LABEL_FAMILIES,
};

enum {
    NEAR_LABELS = KTRACE_NAME_IDS,
    SPELLING_SLOTS = 256,
    CATEGORY_SLOTS = 13, // no two single bits below 2^12 leave the same remainder
};

struct label {
    struct fxt_label fxt;
    uint32_t group; // which the category is of, for those that follow their record's
    bool is_logged; // the name is from the trace
};

struct spelling {
    uint64_t key;
    struct fxt_string *text;
};

struct labels {
    struct fxt_strings *strings;
    const struct ktrace_kernel *kernel;
    struct fxt_label fixed[FIXED_LABEL_COUNT];
    struct label of_kind[KTRACE_KINDS];
    struct fxt_string *field_names[KTRACE_KINDS][KTRACE_MAX_FIELDS];
    struct label *near[LABEL_FAMILIES][NEAR_LABELS];
    struct map far;
    struct map by_text;
    struct label overflow; // for every label past the limit
    bool has_overflowed;
    struct spelling spellings[SPELLING_SLOTS];
    struct spelling categories[CATEGORY_SLOTS];
};

// Also starts the writer, with the argument names at their refs.
void labels_start(struct labels *labels, struct fxt_strings *strings,
                  const struct ktrace_kernel *kernel, struct fxt_writer *writer,
                  struct fxt_output *output);

struct label *find_label(struct labels *labels, enum label_family family, uint32_t number);

// For a name record. If `only_if_nameless`, an earlier name stays.
void name_label(struct labels *labels, const struct ktrace_event *event, const char *text,
                bool only_if_nameless);

struct fxt_label *label_of_texts(struct labels *labels, struct fxt_string *category,
                                 struct fxt_string *name);

void regroup_label(struct labels *labels, struct label *label, uint32_t group);
struct fxt_string *spell_anew(struct labels *labels, struct spelling *slot, uint64_t key);

// NULL if it takes find_label() to get it.
static inline struct label *known_label(const struct labels *labels, enum label_family family,
                                        uint32_t number)
{
    return number < NEAR_LABELS ? labels->near[family][number] : NULL;
}

static inline struct label *numbered_label(struct labels *labels, enum label_family family,
                                           uint32_t number)
{
    struct label *label = known_label(labels, family, number);
    return label != NULL ? label : find_label(labels, family, number);
}

// The label, with the category of the event's group.
static inline struct fxt_label *in_group_of(struct labels *labels, struct label *label,
                                            const struct ktrace_event *event)
{
    if (label->group != ktrace_tag_group(event->tag))
        regroup_label(labels, label, ktrace_tag_group(event->tag));
    return &label->fxt;
}

// A status, signals or fault flags in words.
static inline struct fxt_string *spelled(struct labels *labels, enum ktrace_format format,
                                         uint32_t value)
{
    const uint64_t key = (uint64_t)format << 32 | value;
    struct spelling *slot =
        &labels->spellings[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SPELLING_SLOTS];
    return slot->key == key ? slot->text : spell_anew(labels, slot, key);
}

#endif
