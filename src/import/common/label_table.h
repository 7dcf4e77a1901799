// The category and name of every event, found by number and spelled once. A label's texts never
// change: a number that gets another name or category gets another label, with the same id.
#ifndef IMPORT_COMMON_LABEL_TABLE_H
#define IMPORT_COMMON_LABEL_TABLE_H

#include "base/bytes.h"
#include "fxt/names.h"
#include "fxt/writer.h"
#include "import/common/context.h"

enum fixed_label {
#define AS_LABEL(id, category, name) LABEL_##id,
    FXT_EVENT_NAMES(AS_LABEL)
#undef AS_LABEL
    FIXED_LABELS,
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

// What a syscall means to the call and futex trackers. From SYSCALL_CALL on, they see its records.
enum syscall_role {
    SYSCALL_OTHER,
    SYSCALL_FUTEX_WAIT,
    SYSCALL_CALL,
    SYSCALL_CALL_FINISH,
    SYSCALL_FUTEX_WAKE,
};

struct event_label;

struct label {
    struct fxt_label fxt;
    uint32_t id;                 // tells which slice an end belongs to
    uint16_t group;              // which the category is of, for those that follow their record's
    bool is_logged;              // the name is from the trace
    uint8_t role;                // enum syscall_role
    bool is_passed;              // by a cut, which has written an event with it
    struct event_label *meaning; // once an item has needed it
    struct label *sibling;       // the same name in the group that it was last moved to
};

struct spelled_value {
    uint64_t key;
    struct interned *text;
};

// Starts as all zeros. Others may read the first three.
struct label_table {
    struct label *fixed[FIXED_LABELS];
    struct label *of_kind[KTRACE_KINDS]; // the name of the kind in lower case
    struct interned *field_names[KTRACE_KINDS][KTRACE_MAX_FIELDS];

    struct fxt_strings *strings;
    struct fxt_writer *writer;
    const struct ktrace_kernel *kernel;
    struct label *by_small_number[LABEL_FAMILIES][KTRACE_NAME_IDS];
    struct label blank; // all zeros, and in place of a number's label until that is made
    struct map by_large_number;
    struct map by_text;
    uint32_t last_id;
    struct label *overflow; // for every label past the limit
    bool has_overflowed;
    struct spelled_value spelled[256];
};

void label_table_init(struct label_table *labels, const struct ktrace_kernel *kernel,
                      struct fxt_writer *writer);
void label_table_warn_of_limit(const struct label_table *labels, struct diagnostics *diagnostics);

// For a name record. A preview only names what has no name yet.
void label_take_name(struct label_table *labels, const struct ktrace_event *event, const char *text,
                     bool is_preview);

struct label *label_of_texts(struct label_table *labels, struct interned *category,
                             struct interned *name);

struct label *label_of_number_slow(struct label_table *labels, enum label_family family,
                                   uint32_t number);
struct label *label_in_group_slow(struct label_table *labels, struct label *label, uint32_t group);
void label_spell_slow(struct label_table *labels, struct spelled_value *slot, uint64_t key);

static inline bool label_is_call(const struct label *label)
{
    return label->role == SYSCALL_CALL;
}

// For a number that is new or large this is `blank`, with which no fast path writes anything.
static inline struct label *label_of_number_fast(struct label_table *labels,
                                                 enum label_family family, uint32_t number)
{
    return number < KTRACE_NAME_IDS ? labels->by_small_number[family][number] : &labels->blank;
}

static inline struct label *label_of_number(struct label_table *labels, enum label_family family,
                                            uint32_t number)
{
    struct label *label = label_of_number_fast(labels, family, number);
    return label != &labels->blank ? label : label_of_number_slow(labels, family, number);
}

// The label, with the category of the event's group.
static inline struct label *label_in_group(struct label_table *labels, struct label *label,
                                           const struct ktrace_event *event)
{
    const uint32_t group = ktrace_tag_group(event->tag);
    if (label->group == group)
        return label;
    return label->sibling != NULL && label->sibling->group == group
               ? label->sibling
               : label_in_group_slow(labels, label, group);
}

// A status, signals or fault flags in words.
static inline struct fxt_arg label_spelled_arg(struct label_table *labels, uint16_t name,
                                               enum ktrace_format format, uint32_t value)
{
    const uint64_t key = (uint64_t)format << 32 | value;
    struct spelled_value *slot =
        &labels->spelled[(value ^ format << 12) * UINT32_C(0x9e3779b9) >> 24];
    if (slot->key != key)
        label_spell_slow(labels, slot, key);
    return fxt_string_arg(name, fxt_string_ref(labels->writer, slot->text));
}

#endif
