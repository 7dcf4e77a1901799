// The Fuchsia trace format's numbers and bit fields, stated once for the writer and the reader.
// A file is a run of records, each a whole number of little-endian 64-bit words.
#ifndef FXT_LAYOUT_H
#define FXT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FXT_MAGIC UINT64_C(0x0016547846040010)

enum {
    FXT_WORD = 8,
    FXT_MAX_RECORD_WORDS = 4095,
    FXT_MAX_STRING_INDEX = 0x7fff,
    FXT_MAX_STRING_LENGTH = 32000,
    FXT_INLINE_STRING = 0x8000, // plus the length
    FXT_MAX_THREAD_INDEX = 255,
    FXT_MAX_ARGS = 15,
};

enum fxt_record_type {
    FXT_RECORD_METADATA = 0,
    FXT_RECORD_INITIALIZATION = 1,
    FXT_RECORD_STRING = 2,
    FXT_RECORD_THREAD = 3,
    FXT_RECORD_EVENT = 4,
    FXT_RECORD_BLOB = 5,
    FXT_RECORD_USERSPACE_OBJECT = 6,
    FXT_RECORD_KERNEL_OBJECT = 7,
    FXT_RECORD_SCHEDULING = 8,
    FXT_RECORD_LOG = 9,
    FXT_RECORD_PROFILER = 10,
    FXT_RECORD_LARGE = 15,
};

enum fxt_metadata_type {
    FXT_METADATA_PADDING = 0, // only in a kernel's circular buffer
    FXT_METADATA_PROVIDER_INFO = 1,
    FXT_METADATA_PROVIDER_SECTION = 2,
    FXT_METADATA_PROVIDER_EVENT = 3,
    FXT_METADATA_TRACE_INFO = 4,
};

enum fxt_event_type {
    FXT_INSTANT = 0,
    FXT_COUNTER = 1,
    FXT_BEGIN = 2,
    FXT_END = 3,
    FXT_COMPLETE = 4,
    FXT_ASYNC_BEGIN = 5,
    FXT_ASYNC_INSTANT = 6,
    FXT_ASYNC_END = 7,
    FXT_FLOW_BEGIN = 8,
    FXT_FLOW_STEP = 9,
    FXT_FLOW_END = 10,
};

enum {
    FXT_BLOB_PERFETTO = 3 // the type of a blob that holds Perfetto's protobuf packets
};

enum fxt_arg_type {
    FXT_ARG_NULL = 0,
    FXT_ARG_INT32 = 1,
    FXT_ARG_UINT32 = 2,
    FXT_ARG_INT64 = 3,
    FXT_ARG_UINT64 = 4,
    FXT_ARG_DOUBLE = 5,
    FXT_ARG_STRING = 6,
    FXT_ARG_POINTER = 7,
    FXT_ARG_KOID = 8,
    FXT_ARG_BOOL = 9,
    FXT_ARG_BLOB = 10, // its length is in FXT_ARG_VALUE
};

// Whether the value is a word of its own.
static inline bool fxt_arg_is_wide(enum fxt_arg_type type)
{
    return (type >= FXT_ARG_INT64 && type <= FXT_ARG_DOUBLE) || type == FXT_ARG_POINTER ||
           type == FXT_ARG_KOID;
}

static inline bool fxt_arg_is_number(enum fxt_arg_type type)
{
    return type >= FXT_ARG_INT32 && type <= FXT_ARG_DOUBLE;
}

enum fxt_object_type {
    FXT_OBJECT_PROCESS = 1,
    FXT_OBJECT_THREAD = 2,
};

enum fxt_scheduling_type {
    FXT_LEGACY_SWITCH = 0,
    FXT_SWITCH = 1,
    FXT_WAKEUP = 2,
};

enum fxt_profiler_type {
    FXT_PROFILER_MODULE = 0,
    FXT_PROFILER_MAPPING = 1,
    FXT_PROFILER_BACKTRACE = 2,
};

// FXT has no state for "ready to run"; Perfetto shows both NEW and RUNNING as that.
enum fxt_thread_state {
    FXT_THREAD_NEW = 0,
    FXT_THREAD_RUNNING = 1,
    FXT_THREAD_SUSPENDED = 2,
    FXT_THREAD_BLOCKED = 3,
    FXT_THREAD_DYING = 4,
    FXT_THREAD_DEAD = 5,
};

// A field's value packs its first and last bit.
#define FXT_BITS(first, last) ((first) << 8 | ((last) - (first) + 1))

enum fxt_field {
    FXT_RECORD_TYPE = FXT_BITS(0, 3),
    FXT_RECORD_WORDS = FXT_BITS(4, 15),

    FXT_METADATA_TYPE = FXT_BITS(16, 19),
    FXT_PROVIDER_ID = FXT_BITS(20, 51),
    FXT_PROVIDER_NAME_LENGTH = FXT_BITS(52, 59),
    FXT_PROVIDER_EVENT = FXT_BITS(52, 55),
    FXT_TRACE_INFO_TYPE = FXT_BITS(20, 23),

    FXT_STRING_INDEX = FXT_BITS(16, 30),
    FXT_STRING_LENGTH = FXT_BITS(32, 46),

    FXT_THREAD_INDEX = FXT_BITS(16, 23),

    FXT_EVENT_TYPE = FXT_BITS(16, 19),
    FXT_EVENT_ARG_COUNT = FXT_BITS(20, 23),
    FXT_EVENT_THREAD = FXT_BITS(24, 31),
    FXT_EVENT_CATEGORY = FXT_BITS(32, 47),
    FXT_EVENT_NAME = FXT_BITS(48, 63),

    FXT_BLOB_NAME = FXT_BITS(16, 31),
    FXT_BLOB_LENGTH = FXT_BITS(32, 46),
    FXT_BLOB_TYPE = FXT_BITS(48, 55),

    FXT_OBJECT_TYPE = FXT_BITS(16, 23),        // kernel objects
    FXT_OBJECT_PROCESS_REF = FXT_BITS(16, 23), // userspace objects
    FXT_OBJECT_NAME = FXT_BITS(24, 39),
    FXT_OBJECT_ARG_COUNT = FXT_BITS(40, 43),

    FXT_SCHEDULING_TYPE = FXT_BITS(60, 63),
    FXT_LEGACY_CPU = FXT_BITS(16, 23),
    FXT_LEGACY_STATE = FXT_BITS(24, 27),
    FXT_LEGACY_OUT_THREAD = FXT_BITS(28, 35),
    FXT_LEGACY_IN_THREAD = FXT_BITS(36, 43),
    FXT_LEGACY_OUT_PRIORITY = FXT_BITS(44, 51),
    FXT_LEGACY_IN_PRIORITY = FXT_BITS(52, 59),
    FXT_SCHEDULING_ARG_COUNT = FXT_BITS(16, 19), // this and the next two: the later subtypes
    FXT_SCHEDULING_CPU = FXT_BITS(20, 35),
    FXT_SWITCH_STATE = FXT_BITS(36, 39),

    FXT_LOG_LENGTH = FXT_BITS(16, 30),
    FXT_LOG_THREAD = FXT_BITS(32, 39),

    FXT_PROFILER_TYPE = FXT_BITS(16, 19),
    FXT_PROFILER_THREAD = FXT_BITS(20, 27),
    FXT_MODULE_ID = FXT_BITS(28, 43), // in a mapping too
    FXT_MODULE_NAME_LENGTH = FXT_BITS(44, 51),
    FXT_MODULE_BUILD_ID_LENGTH = FXT_BITS(52, 59),
    FXT_MAPPING_FLAGS = FXT_BITS(44, 46),
    FXT_BACKTRACE_FRAMES = FXT_BITS(28, 35),

    FXT_LARGE_WORDS = FXT_BITS(4, 35),
    FXT_LARGE_TYPE = FXT_BITS(36, 39),
    FXT_LARGE_BLOB_FORMAT = FXT_BITS(40, 43),
    FXT_LARGE_BLOB_CATEGORY = FXT_BITS(0, 15), // this and the next three: the format word
    FXT_LARGE_BLOB_NAME = FXT_BITS(16, 31),
    FXT_LARGE_BLOB_ARG_COUNT = FXT_BITS(32, 35),
    FXT_LARGE_BLOB_THREAD = FXT_BITS(36, 43),

    FXT_ARG_TYPE = FXT_BITS(0, 3),
    FXT_ARG_WORDS = FXT_BITS(4, 15),
    FXT_ARG_NAME = FXT_BITS(16, 31),
    FXT_ARG_VALUE = FXT_BITS(32, 63),
    FXT_ARG_STRING_REF = FXT_BITS(32, 47),
};

static inline uint64_t fxt_get(uint64_t word, enum fxt_field field)
{
    return word >> (field >> 8) & ((UINT64_C(1) << (field & 0xff)) - 1);
}

// The value must fit the field.
static inline uint64_t fxt_put(enum fxt_field field, uint64_t value)
{
    return value * (UINT64_C(1) << (field >> 8));
}

enum {
    FXT_RATE_HEADER = 0x21
};

// Whether it starts a provider or a section of one, or tells of an event in one.
static inline bool fxt_is_of_provider(uint64_t header)
{
    const uint64_t type = fxt_get(header, FXT_METADATA_TYPE);
    return fxt_get(header, FXT_RECORD_TYPE) == FXT_RECORD_METADATA &&
           type >= FXT_METADATA_PROVIDER_INFO && type <= FXT_METADATA_PROVIDER_EVENT;
}

enum {
    FXT_BARE_BYTES = 4 * FXT_WORD
};

// Whether it is an event that has room only for its time and an inline thread.
static inline bool fxt_is_bare(uint64_t header)
{
    return fxt_get(header, FXT_RECORD_TYPE) == FXT_RECORD_EVENT &&
           fxt_get(header, FXT_RECORD_WORDS) == FXT_BARE_BYTES / FXT_WORD &&
           fxt_get(header, FXT_EVENT_THREAD) == 0;
}

// The value in an argument's header. An int32 is sign-extended.
static inline uint64_t fxt_narrow_value(uint64_t header)
{
    const uint64_t type = fxt_get(header, FXT_ARG_TYPE);
    const uint64_t value = fxt_get(header, FXT_ARG_VALUE);
    const uint64_t sign_bit = type == FXT_ARG_INT32 ? UINT64_C(1) << 31 : 0;
    return type == FXT_ARG_BOOL ? value & 1 : (value ^ sign_bit) - sign_bit;
}

// Whether a word follows an event's arguments. Some writers leave out an instant's scope.
static inline bool fxt_event_has_extra(uint32_t type, bool has_words_left)
{
    return type == FXT_INSTANT ? has_words_left : type != FXT_BEGIN && type != FXT_END;
}

static inline size_t fxt_words_for(size_t bytes)
{
    return (bytes + FXT_WORD - 1) / FXT_WORD;
}

// The weight that marks an idle thread in a switch of subtype 1: INT32_MIN, extended to 64 bits.
#define FXT_IDLE_WEIGHT UINT64_C(0xffffffff80000000)

// The koid of the track for CPU 0, in the first kernels that wrote FXT.
#define FXT_FIRST_CPU_KOID UINT32_C(0x71000000)

// The size of the record that starts with `header`, which is 0 only in a broken file.
static inline uint64_t fxt_record_words(uint64_t header)
{
    return fxt_get(header, fxt_get(header, FXT_RECORD_TYPE) == FXT_RECORD_LARGE ? FXT_LARGE_WORDS
                                                                                : FXT_RECORD_WORDS);
}

// As fxt_is_of_provider(), for a word that may be no header at all.
static inline bool fxt_is_whole_provider_record(uint64_t header)
{
    const bool is_event = fxt_get(header, FXT_METADATA_TYPE) == FXT_METADATA_PROVIDER_EVENT;
    const size_t name_length = is_event ? 0 : (size_t)fxt_get(header, FXT_PROVIDER_NAME_LENGTH);
    return fxt_is_of_provider(header) && header >> 60 == 0 &&
           fxt_record_words(header) == 1 + fxt_words_for(name_length);
}

#endif
