// The one form in which the reader hands on the records of every kernel generation, and what the
// event table says of each kind.
#ifndef KTRACE_RECORDS_EVENTS_H
#define KTRACE_RECORDS_EVENTS_H

#include "fxt/layout.h"
#include "fxt/strings.h"

#include <string.h>

enum ktrace_kind {
#define KTRACE_EVENT(name, ...) KTRACE_##name,
#include "ktrace/records/event_table.h"
#undef KTRACE_EVENT
    KTRACE_KINDS,
};

enum {
    KTRACE_MAX_CPUS = 256,
    KTRACE_TINY_SIZE = 16,
    KTRACE_QUAD_SIZE = 32,
};

enum ktrace_shape {
    KTRACE_SHAPE_HEADER, // a quad whose tid and time mean nothing
    KTRACE_SHAPE_QUAD,   // 32 bytes: tid, time, a to d
    KTRACE_SHAPE_TINY,   // 16 bytes: CPU and a number, time
    KTRACE_SHAPE_NAME,   // id, a, text; no time
    KTRACE_SHAPE_NAMED,  // 16 to 32 bytes: tid or CPU, time, payload
    KTRACE_SHAPE_OTHER,
};

enum ktrace_group {
    KTRACE_GROUP_META = 0x001,
    KTRACE_GROUP_LIFECYCLE = 0x002,
    KTRACE_GROUP_SCHED = 0x004,
    KTRACE_GROUP_TASKS = 0x008,
    KTRACE_GROUP_IPC = 0x010,
    KTRACE_GROUP_IRQ = 0x020,
    KTRACE_GROUP_PROBE = 0x040,
    KTRACE_GROUP_ARCH = 0x080,
    KTRACE_GROUP_SYSCALL = 0x100,
    KTRACE_GROUP_VM = 0x200,
    KTRACE_GROUP_FXT = 0x800,
};

enum ktrace_flag {
    KTRACE_FLAG_CPU = 1, // `id` is a CPU, not a thread
    KTRACE_FLAG_BEGIN = 2,
    KTRACE_FLAG_END = 4,
    KTRACE_FLAG_FLOW = 8,
};

// Where a record says more, or less, than its layout of May 2019 would.
enum ktrace_trait {
    KTRACE_HAS_DEADLINES = 1, // switch: c and d are relative deadlines in ns, or 0
    KTRACE_HAS_PIDS = 2,      // switch: c and d are the threads' processes
    KTRACE_NO_PRIORITIES = 4, // switch: a priority only tells idle (0) from not idle (1)
    KTRACE_HAS_TIMEOUT = 8,   // wait: the time is relative, not a deadline
    KTRACE_NO_PROCESS = 16,   // thread name: a is not given
    KTRACE_NO_ADDRESS = 32,   // VCPU exit: no address, and VCPU_META names its code
    KTRACE_NO_EXIT = 64,      // fault: this kernel logs nothing at its end
};

// The outgoing thread's state in a switch.
enum ktrace_state {
    KTRACE_STATE_INITIAL,
    KTRACE_STATE_READY,
    KTRACE_STATE_RUNNING,
    KTRACE_STATE_BLOCKED,
    KTRACE_STATE_BLOCKED_READ_LOCK,
    KTRACE_STATE_SLEEPING,
    KTRACE_STATE_SUSPENDED,
    KTRACE_STATE_DEATH,
    KTRACE_STATES,
};

// For a gap's time, see ktrace_window_gap_time(). For a pause, c and d (low word first) are
// the time at which tracing went on; for a slot or a hole, its size, or 0 if that is not known.
// b is an enum ktrace_hole_content.
enum ktrace_gap {
    KTRACE_GAP_PAUSE,
    KTRACE_GAP_SLOT, // one record is lost, so no whole call or run is
    KTRACE_GAP_HOLE,
    KTRACE_GAP_CUT,  // damage ends the trace
    KTRACE_GAP_FULL, // a full buffer ends it
    KTRACE_GAP_END,  // nothing is missing; always the last event
};

enum ktrace_hole_content {
    KTRACE_HOLE_UNKNOWN,
    KTRACE_HOLE_OF_RECORDS, // of another time
    KTRACE_HOLE_AFTER_TAG,  // no records but a first tag, so the record before it is whole
};

enum drop_reason {
    DROP_TOO_DEEP, // only by the importer
    DROP_WILD_TIME,
    DROP_MALFORMED,
    DROP_UNSUPPORTED,
    DROP_REPEATED,
    DROP_UNPAIRED_FLOW, // from here on: only of an FXT buffer
    DROP_EARLY_WAKEUP,
    DROP_EARLIER_TRACE,
    DROP_REASONS,
};

enum {
    KTRACE_MAX_WRAPPED_ARGS = 12, // all that a wrapper's 14 words have room for
    KTRACE_MAX_MORE_WORDS = 11,   // of a long unknown record, after d
    KTRACE_MAX_NAME = 127,
};

struct ktrace_wrapped_arg {
    enum fxt_arg_type type;
    struct interned *name;
    union {
        uint64_t bits;
        struct interned *text;
    };
};

// An FXT event, with the kernel's string indexes resolved. Its thread is the event's `id`, with
// `a` as its process, or a CPU as in a named event.
struct ktrace_wrapped {
    enum fxt_event_type type;
    uint32_t arg_count;
    struct interned *category;
    struct interned *name;
    uint64_t extra; // as in FXT, but the start of a complete event: the event has its end
    struct ktrace_wrapped_arg args[KTRACE_MAX_WRAPPED_ARGS];
};

// What does not fit an event. It is valid until the event has been taken.
union ktrace_payload {
    char text[KTRACE_MAX_NAME + 1]; // a name: valid UTF-8, with a NUL
    struct ktrace_wrapped wrapped;
    uint64_t more[KTRACE_MAX_MORE_WORDS];
};

struct ktrace_event {
    uint32_t tag;
    uint32_t id;    // the word at offset 4: in most shapes the thread, with 0 for a kernel thread
    uint64_t ticks; // 0 if the record has no time
    uint32_t a, b, c, d;
    uint64_t offset;
    uint8_t kind;          // enum ktrace_kind
    uint8_t traits;        // enum ktrace_trait
    uint16_t payload_slot; // see ktrace_window_payload(); 0 for none

    // What the reader tells the audit.
    uint16_t in_order; // so many events from this one on are in time order, and break no chain
    bool breaks_chain; // a switch that does not follow from the last one read on its CPU
};

static inline size_t ktrace_tag_size(uint32_t tag)
{
    return (size_t)(tag & 0xf) * 8;
}

static inline uint32_t ktrace_tag_flags(uint32_t tag)
{
    return tag >> 4 & 0xf;
}

static inline uint32_t ktrace_tag_number(uint32_t tag)
{
    return tag >> 8 & 0xfff;
}

static inline uint32_t ktrace_tag_group(uint32_t tag)
{
    return tag >> 20;
}

// Added to a status of before 2017-04-13 whose meaning is not known, so that it gets no name.
#define KTRACE_OLD_STATUS UINT32_C(0x40000000)
enum {
    KTRACE_OLD_STATUSES = 1000
};

// The code of a VCPU exit that nothing names.
#define KTRACE_NO_EXIT_CODE UINT32_MAX

enum {
    KTRACE_NAMED_BIT = 0x800,
    KTRACE_NAME_IDS = 0x800
};

static inline uint32_t ktrace_name_id(const struct ktrace_event *event)
{
    return ktrace_tag_number(event->tag) % KTRACE_NAME_IDS;
}

static inline bool ktrace_is_on_cpu(const struct ktrace_event *event)
{
    return (ktrace_tag_flags(event->tag) & KTRACE_FLAG_CPU) != 0;
}

// A tiny record's vector or syscall number.
static inline uint32_t ktrace_tiny_number(const struct ktrace_event *event)
{
    return event->id >> 8;
}

// ---- The table ----

enum ktrace_format {
    KTRACE_AS_NUMBER,
    KTRACE_AS_SIGNED,
    KTRACE_AS_HEX,
    KTRACE_AS_CPU,
    KTRACE_AS_STATE, // this and the rest are shown in words: see value_names.h
    KTRACE_AS_STATUS,
    KTRACE_AS_SIGNALS,
    KTRACE_AS_FAULT_FLAGS,
};

struct ktrace_field {
    const char *name; // NULL after the last field
    enum ktrace_format format;
    uint8_t high_word; // offsets in struct ktrace_event; high_word only if `bits` is 64
    uint8_t low_word;
    uint8_t shift;
    uint8_t bits;
};

enum {
    KTRACE_MAX_FIELDS = 8,
    KTRACE_NO_NUMBER = 0xffff
};

struct ktrace_description {
    const char *name;
    uint16_t number;
    enum ktrace_shape shape;
    enum ktrace_group group;
    struct ktrace_field fields[KTRACE_MAX_FIELDS + 1];
};

const struct ktrace_description *ktrace_describe(enum ktrace_kind kind);

// `offset` is a field's `low_word` or `high_word`.
static inline uint32_t ktrace_word_at(const struct ktrace_event *event, size_t offset)
{
    uint32_t word = 0;
    memcpy(&word, (const char *)event + offset, sizeof word);
    return word;
}

// For a field that is not shown in words.
static inline enum fxt_arg_type ktrace_field_type(const struct ktrace_field *field)
{
    if (field->format == KTRACE_AS_SIGNED || field->format == KTRACE_AS_HEX)
        return field->format == KTRACE_AS_HEX ? FXT_ARG_POINTER : FXT_ARG_INT64;
    return field->bits == 64 ? FXT_ARG_UINT64 : FXT_ARG_UINT32;
}

// A SIGNED field comes back extended to 64 bits.
uint64_t ktrace_field_value(const struct ktrace_field *field, const struct ktrace_event *event);

// Returns false if the event does not say which CPU logged it.
bool ktrace_event_cpu(const struct ktrace_event *event, uint8_t *cpu);

// An irqs-off record is a switch or a tiny one. These are logged with interrupts off, so that those
// of one CPU are in time order.
static inline bool ktrace_is_logged_irqs_off(const struct ktrace_event *event)
{
    return event->kind == KTRACE_CONTEXT_SWITCH ||
           ktrace_describe(event->kind)->shape == KTRACE_SHAPE_TINY;
}

// Whether `id` is the thread that logged the event.
static inline bool ktrace_has_thread(const struct ktrace_event *event)
{
    const enum ktrace_shape shape = ktrace_describe(event->kind)->shape;
    const bool is_quad =
        shape == KTRACE_SHAPE_QUAD && ktrace_tag_size(event->tag) != KTRACE_TINY_SIZE;
    return (is_quad || shape == KTRACE_SHAPE_NAMED) && !ktrace_is_on_cpu(event);
}

// Whether `ticks` is the time of a record.
bool ktrace_has_time(const struct ktrace_event *event);

#endif
