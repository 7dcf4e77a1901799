// The category and name of every event, found by number. A label's texts never change: a number
// that gets another name or category gets another label, with the same id.
#ifndef IMPORT_LABELS_H
#define IMPORT_LABELS_H

#include "fxt/names.h"
#include "fxt/writer.h"
#include "ktrace/records/kernel.h"

enum argument_name {
    NAME_EMPTY,
#define AS_ENUMERATOR(id, text) NAME_##id,
    FXT_KEYS(AS_ENUMERATOR)
#undef AS_ENUMERATOR
};

enum fixed_label {
#define AS_ENUMERATOR(id, category, name) LABEL_##id,
    FXT_EVENT_NAMES(AS_ENUMERATOR)
#undef AS_ENUMERATOR
    FIXED_LABEL_COUNT,
};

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
};

struct label {
    struct fxt_label fxt;
    uint32_t id;    // the same for all the names and categories that one number has had
    uint16_t group; // which the category is of, for those that follow their record's
    bool is_logged; // the name is from the trace
    bool is_call;   // zx_channel_call
};

struct spelling {
    uint64_t key;
    struct interned *text;
};

struct labels {
    struct fxt_strings *strings;
    const struct ktrace_kernel *kernel;
    struct label *fixed[FIXED_LABEL_COUNT];
    struct label *of_kind[KTRACE_KINDS];
    struct interned *field_names[KTRACE_KINDS][KTRACE_MAX_FIELDS];
    struct label *near[LABEL_FAMILIES][NEAR_LABELS];
    struct map far;
    struct map by_text;
    uint32_t last_id;
    struct label *overflow; // for every label past the limit
    bool has_overflowed;
    struct spelling spellings[SPELLING_SLOTS];
};

// Also starts the writer, with the argument names at their refs.
void labels_start(struct labels *labels, struct fxt_strings *strings,
                  const struct ktrace_kernel *kernel, struct fxt_writer *writer,
                  struct fxt_output *output);

struct label *find_label(struct labels *labels, enum label_family family, uint32_t number);

// For a name record. If `only_if_nameless`, an earlier name stays.
void name_label(struct labels *labels, const struct ktrace_event *event, const char *text,
                bool only_if_nameless);

struct label *label_of_texts(struct labels *labels, struct interned *category,
                             struct interned *name);

struct label *regroup_label(struct labels *labels, struct label *label, uint32_t group);
struct interned *spell_anew(struct labels *labels, struct spelling *slot, uint64_t key);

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

// Gives the label in `slot` the category of the event's group.
static inline struct label *in_group_of(struct labels *labels, struct label **slot,
                                        const struct ktrace_event *event)
{
    if ((*slot)->group != ktrace_tag_group(event->tag))
        *slot = regroup_label(labels, *slot, ktrace_tag_group(event->tag));
    return *slot;
}

// A status, signals or fault flags in words.
static inline struct interned *spelled(struct labels *labels, enum ktrace_format format,
                                         uint32_t value)
{
    const uint64_t key = (uint64_t)format << 32 | value;
    struct spelling *slot =
        &labels->spellings[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SPELLING_SLOTS];
    return slot->key == key ? slot->text : spell_anew(labels, slot, key);
}

#endif
