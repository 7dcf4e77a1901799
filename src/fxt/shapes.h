// The decoder's fast path. Most records have the shape of an earlier one: the same header but for
// its thread, and arguments of the same names and types. So each shape keeps a decoded record, in
// which the next has only to fill in the numbers.
#ifndef FXT_SHAPES_H
#define FXT_SHAPES_H

#include "base/hints.h"
#include "fxt/record.h"

enum {
    FXT_SHAPE_BITS = 9,
    FXT_SHAPE_MAX_ARGS = 4,
};

struct fxt_shape {
    uint64_t key;
    uint64_t definitions; // that the decoder had seen
    size_t size;          // without an inline thread
    bool is_short;        // an event with nothing after its thread
    struct fxt_record record;
    uint32_t arg_headers[FXT_SHAPE_MAX_ARGS]; // their low halves
    struct fxt_decoded_arg args[FXT_SHAPE_MAX_ARGS];
};

static inline uint64_t fxt_shape_key(uint64_t header)
{
    return header & ~fxt_put(FXT_EVENT_THREAD, FXT_MAX_THREAD_INDEX);
}

// Keeps the shape of a record that has just been decoded, if it holds nothing but numbers.
void fxt_shape_learn(struct fxt_shape *shape, const struct fxt_record *record,
                     uint64_t definitions);

// For a record that has the shape's key. These return false if it differs in another way.
bool fxt_shape_fill(struct fxt_shape *shape, const struct fxt_tables *tables,
                    struct viewer_clock *clock);

static ALWAYS_INLINE bool fxt_shape_fill_thread(struct fxt_shape *shape,
                                                const struct fxt_tables *tables)
{
    struct fxt_record *record = &shape->record;
    const uint32_t ref = (uint32_t)fxt_get(record->header, FXT_EVENT_THREAD);
    if (record->size != shape->size + (ref == 0 ? 2 * FXT_WORD : 0))
        return false;
    const struct fxt_koids *koids = ref != 0 ? fxt_tables_thread(tables, ref) : NULL;
    if (ref == 0)
        record->thread = (struct fxt_koids){load_le64(record->bytes + 2 * FXT_WORD),
                                            load_le64(record->bytes + 3 * FXT_WORD)};
    else if (koids != NULL)
        record->thread = *koids;
    return ref == 0 || koids != NULL;
}

// Two records in three are short, and this needs few registers.
static ALWAYS_INLINE bool fxt_shape_fill_short(struct fxt_shape *shape,
                                               const struct fxt_tables *tables,
                                               const struct viewer_clock *clock)
{
    struct fxt_record *record = &shape->record;
    if (!fxt_shape_fill_thread(shape, tables))
        return false;
    record->ticks = load_le64(record->bytes + FXT_WORD);
    record->ns = record->end_ns = viewer_clock_read(clock, record->ticks);
    return viewer_clock_is_set(clock, record->ticks, record->ticks_per_second);
}

#endif
