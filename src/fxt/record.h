// A decoded FXT record, which travels from stage to stage, and what the stages ask of one.
#ifndef FXT_RECORD_H
#define FXT_RECORD_H

#include "fxt/tables.h"
#include "fxt/viewer_time.h"

#include <string.h>

// Each kind lists the fields of struct fxt_record that it sets. The others are 0 or empty.
enum fxt_kind {
    FXT_KIND_UNKNOWN, // a type or subtype that the format does not define
    FXT_KIND_MAGIC,
    FXT_KIND_PADDING,
    FXT_KIND_PROVIDER_INFO,    // id, name
    FXT_KIND_PROVIDER_SECTION, // id
    FXT_KIND_PROVIDER_EVENT,   // id, type (0: the buffer filled up)
    FXT_KIND_INITIALIZATION,   // rate
    FXT_KIND_STRING,           // id (the index), name
    FXT_KIND_THREAD,           // id (the index), thread
    FXT_KIND_EVENT,            // type (enum fxt_event_type), ticks, thread, category, name, args,
                               // extra (scope, end ticks, or the id of a counter, span or flow)
    FXT_KIND_BLOB,             // type, name, payload_size
    FXT_KIND_USERSPACE_OBJECT, // id (the pointer), thread.pid, name, args
    FXT_KIND_KERNEL_OBJECT,    // type (enum fxt_object_type), id (the koid), name, args
    FXT_KIND_LEGACY_SWITCH,    // ticks, cpu, thread (outgoing), incoming, state, both priorities
    FXT_KIND_SWITCH,           // ticks, cpu, thread.tid (outgoing), incoming.tid, state, args
    FXT_KIND_WAKEUP,           // ticks, cpu, thread.tid, args
    FXT_KIND_LOG,              // ticks, thread, name (the message)
    FXT_KIND_MODULE,           // ticks, thread, id, name, args (the build id)
    FXT_KIND_MAPPING,          // ticks, thread, id (the module's), args (its flags and addresses)
    FXT_KIND_BACKTRACE,        // ticks, thread, name (the frames' addresses, a word each)
    FXT_KIND_LARGE_BLOB,       // ticks, thread, category, name, args, payload_size
    FXT_KIND_ATTACHMENT,       // category, name, payload_size
    FXT_KIND_PAYLOAD,          // no record, but more bytes of the large one before it
};

// From the mildest up. A record has the worst that applies.
enum fxt_problem {
    FXT_PROBLEM_NONE,
    FXT_PROBLEM_UNDEFINED_STRING, // it reads as empty; the rest of the record is good
    FXT_PROBLEM_UNDEFINED_THREAD, // it reads as 0, 0; the rest of the record is good
    FXT_PROBLEM_UNDEFINED_PROVIDER,
    FXT_PROBLEM_BAD_MAGIC,
    FXT_PROBLEM_ZERO_INDEX,
    FXT_PROBLEM_ZERO_RATE,
    FXT_PROBLEM_TABLES_FULL,
    FXT_PROBLEM_LONG_STRING,
    FXT_PROBLEM_BAD_ARGUMENT,
    FXT_PROBLEM_TOO_SHORT,
};

struct fxt_decoded_arg {
    enum fxt_arg_type type;
    struct fxt_text name;
    struct fxt_text text; // of a string or a blob; the words after the name, if the type is unknown
    uint64_t value; // an int32 is sign-extended; a double is its bits; else the header's high half
};

struct fxt_record {
    enum fxt_kind kind;
    enum fxt_problem problem;
    const uint8_t *bytes; // as in the file
    size_t size;
    uint64_t offset;
    uint64_t header;
    uint32_t provider;
    uint64_t ticks_per_second; // the current provider's; never 0
    uint64_t ticks;
    uint64_t ns; // as Perfetto shows `ticks`, and the end of a complete event
    uint64_t end_ns;
    uint64_t id;
    union {
        uint64_t extra; // of an event, as FXT calls its last word: a scope, an id or end ticks
        uint64_t rate;
        uint64_t payload_size;
    };
    struct fxt_koids thread;
    struct fxt_koids incoming;
    struct fxt_text category;
    struct fxt_text name;
    uint16_t cpu;
    uint8_t type;
    uint8_t state; // enum fxt_thread_state, unchecked
    uint8_t outgoing_priority;
    uint8_t incoming_priority;
    uint8_t arg_count;
    struct fxt_decoded_arg *args;
};

// Takes records one after another. Each is valid only during the call.
struct fxt_sink {
    void (*put)(void *context, const struct fxt_record *record);
    void (*finish)(void *context);
    void *context;
};

// Whether the record's fields can be relied on, but for references that were not defined.
static inline bool fxt_record_is_usable(const struct fxt_record *record)
{
    return record->kind != FXT_KIND_UNKNOWN && record->problem <= FXT_PROBLEM_UNDEFINED_THREAD;
}

// Sets `ns` and `end_ns` from the record's ticks and rate.
static inline void fxt_record_set_times(struct fxt_record *record, struct viewer_clock *clock)
{
    record->ns = record->end_ns = viewer_ns(clock, record->ticks, record->ticks_per_second);
    if (record->kind == FXT_KIND_EVENT && record->type == FXT_COMPLETE)
        record->end_ns = viewer_ns(clock, record->extra, record->ticks_per_second);
}

// Perfetto drops a record that fails this.
static inline bool fxt_record_has_valid_times(const struct fxt_record *record)
{
    return record->ns <= record->end_ns && record->end_ns <= VIEWER_MAX_NS;
}

static inline bool fxt_record_is_scheduling(const struct fxt_record *record)
{
    return record->kind == FXT_KIND_LEGACY_SWITCH || record->kind == FXT_KIND_SWITCH ||
           record->kind == FXT_KIND_WAKEUP;
}

static inline uint8_t fxt_scheduling_subtype(const struct fxt_record *record)
{
    return (uint8_t)fxt_get(record->header, FXT_SCHEDULING_TYPE);
}

static inline uint64_t fxt_record_end_ticks(const struct fxt_record *record)
{
    return record->type == FXT_COMPLETE && record->kind == FXT_KIND_EVENT ? record->extra
                                                                          : record->ticks;
}

// Whether it has a place on a timeline.
static inline bool fxt_record_is_timed(const struct fxt_record *record)
{
    const uint32_t kinds = 1U << FXT_KIND_EVENT | 1U << FXT_KIND_LEGACY_SWITCH |
                           1U << FXT_KIND_SWITCH | 1U << FXT_KIND_WAKEUP;
    return (kinds >> record->kind & 1) != 0;
}

// Whether it is no event, but a filter judges it as one.
static inline bool fxt_record_is_on_thread(const struct fxt_record *record)
{
    return record->kind == FXT_KIND_LOG || record->kind == FXT_KIND_BACKTRACE ||
           record->kind == FXT_KIND_LARGE_BLOB;
}

static inline bool fxt_record_is_profiler(const struct fxt_record *record)
{
    return record->kind == FXT_KIND_MODULE || record->kind == FXT_KIND_MAPPING ||
           record->kind == FXT_KIND_BACKTRACE;
}

// Whether the provider's buffer filled up, and records were lost.
static inline bool fxt_record_is_buffer_full(const struct fxt_record *record)
{
    return record->kind == FXT_KIND_PROVIDER_EVENT && record->type == 0;
}

static inline struct fxt_text fxt_text_of(const char *text)
{
    return (struct fxt_text){text, (uint32_t)strlen(text), 0};
}

static inline bool fxt_text_is(struct fxt_text text, const char *expected)
{
    return text.length == strlen(expected) && memcmp(text.bytes, expected, text.length) == 0;
}

// Whether Perfetto shows nothing for it.
static inline bool fxt_text_is_blank(struct fxt_text text)
{
    return text.length == 0 || text.bytes[0] == '\0';
}

static inline bool fxt_texts_are_same(struct fxt_text a, struct fxt_text b)
{
    return (a.serial != 0 && a.serial == b.serial) ||
           (a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0);
}

// Whether the name is that of the thread that holds a CPU's interrupts: "cpu-3".
bool fxt_parse_cpu_name(struct fxt_text name, uint16_t *cpu);

// The weight on one side of a switch of subtype 1, or NULL.
const struct fxt_decoded_arg *fxt_switch_weight(const struct fxt_record *record, bool is_incoming);

// Returns the last argument of that name, or NULL.
static inline const struct fxt_decoded_arg *fxt_find_arg(const struct fxt_record *record,
                                                         const char *name)
{
    const size_t length = strlen(name);
    for (size_t i = record->arg_count; i-- > 0;) {
        const struct fxt_text *text = &record->args[i].name;
        if (text->length == length && memcmp(text->bytes, name, length) == 0)
            return &record->args[i];
    }
    return NULL;
}

// The name of an argument whose type makes Perfetto drop the record, or NULL.
const char *fxt_mistyped_arg(const struct fxt_record *record);

// The thread that a kernel object record names. Its process is 0 if the record does not give one.
struct fxt_koids fxt_thread_object_koids(const struct fxt_record *record);

#endif
