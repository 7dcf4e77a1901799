// Arguments, ready to be written. A name, and a string's value, is a ref from the writer.
#ifndef FXT_WRITER_ARGS_H
#define FXT_WRITER_ARGS_H

#include "fxt/layout.h"

struct fxt_arg {
    uint64_t header;
    uint64_t value; // only for the types that take a second word
};

enum {
    FXT_MAX_ARG_WORDS = FXT_MAX_RECORD_WORDS - 8 // which leaves room for the rest of any event
};

// Arguments as a record has them. Their refs never change, so they can be kept and written later.
struct fxt_args {
    const uint64_t *words;
    uint16_t size;
    uint8_t count;
};

static inline size_t fxt_arg_words(struct fxt_arg arg)
{
    return (size_t)fxt_get(arg.header, FXT_ARG_WORDS);
}

static inline uint64_t fxt_arg_value(struct fxt_arg arg)
{
    return fxt_arg_words(arg) > 1 ? arg.value : fxt_narrow_value(arg.header);
}

// `bits` is the value as the type stores it.
static inline struct fxt_arg fxt_any_arg(enum fxt_arg_type type, uint16_t name, uint64_t bits)
{
    const uint64_t header = fxt_put(FXT_ARG_TYPE, type) | fxt_put(FXT_ARG_NAME, name);
    if (type == FXT_ARG_NULL || type == FXT_ARG_INT32 || type == FXT_ARG_UINT32 ||
        type == FXT_ARG_STRING || type == FXT_ARG_BOOL)
        return (struct fxt_arg){header | fxt_put(FXT_ARG_WORDS, 1) | fxt_put(FXT_ARG_VALUE, bits),
                                0};
    return (struct fxt_arg){header | fxt_put(FXT_ARG_WORDS, 2), bits};
}

static inline struct fxt_arg fxt_int32_arg(uint16_t name, int32_t value)
{
    return fxt_any_arg(FXT_ARG_INT32, name, (uint32_t)value);
}

static inline struct fxt_arg fxt_uint32_arg(uint16_t name, uint32_t value)
{
    return fxt_any_arg(FXT_ARG_UINT32, name, value);
}

static inline struct fxt_arg fxt_uint64_arg(uint16_t name, uint64_t value)
{
    return fxt_any_arg(FXT_ARG_UINT64, name, value);
}

static inline struct fxt_arg fxt_pointer_arg(uint16_t name, uint64_t value)
{
    return fxt_any_arg(FXT_ARG_POINTER, name, value);
}

static inline struct fxt_arg fxt_string_arg(uint16_t name, uint16_t value)
{
    return fxt_any_arg(FXT_ARG_STRING, name, value);
}

static inline struct fxt_arg fxt_bool_arg(uint16_t name, bool value)
{
    return fxt_any_arg(FXT_ARG_BOOL, name, value);
}

#endif
