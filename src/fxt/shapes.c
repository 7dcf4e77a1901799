#include "fxt/shapes.h"

static bool has_inline_thread(const struct fxt_record *record)
{
    return record->kind == FXT_KIND_EVENT && fxt_get(record->header, FXT_EVENT_THREAD) == 0;
}

static const uint8_t *start_of_args(const struct fxt_record *record)
{
    const size_t koids = record->kind == FXT_KIND_WAKEUP                                ? 1
                         : record->kind == FXT_KIND_SWITCH || has_inline_thread(record) ? 2
                                                                                        : 0;
    return record->bytes + (2 + koids) * FXT_WORD;
}

static bool has_only_indexed_names(const struct fxt_record *record)
{
    if (record->kind != FXT_KIND_EVENT)
        return record->kind == FXT_KIND_SWITCH || record->kind == FXT_KIND_WAKEUP;
    return fxt_get(record->header, FXT_EVENT_CATEGORY) < FXT_INLINE_STRING &&
           fxt_get(record->header, FXT_EVENT_NAME) < FXT_INLINE_STRING;
}

// An inline name or a text would make it longer.
static bool is_plain_number(uint64_t header)
{
    const enum fxt_arg_type type = (enum fxt_arg_type)fxt_get(header, FXT_ARG_TYPE);
    const bool is_narrow = type == FXT_ARG_INT32 || type == FXT_ARG_UINT32 || type == FXT_ARG_BOOL;
    return (is_narrow || fxt_arg_is_wide(type)) &&
           fxt_get(header, FXT_ARG_WORDS) == (is_narrow ? 1 : 2);
}

void fxt_shape_learn(struct fxt_shape *shape, const struct fxt_record *record, uint64_t definitions)
{
    if (!has_only_indexed_names(record) || record->problem != FXT_PROBLEM_NONE ||
        record->arg_count > FXT_SHAPE_MAX_ARGS)
        return;
    uint32_t headers[FXT_SHAPE_MAX_ARGS] = {0};
    const uint8_t *at = start_of_args(record);
    for (size_t i = 0; i < record->arg_count; i++) {
        headers[i] = load_le32(at);
        if (!is_plain_number(headers[i]))
            return;
        at += fxt_get(headers[i], FXT_ARG_WORDS) * FXT_WORD;
    }
    shape->key = fxt_shape_key(record->header);
    shape->definitions = definitions;
    shape->size = record->size - (has_inline_thread(record) ? 2 * FXT_WORD : 0);
    shape->is_short = record->kind == FXT_KIND_EVENT && shape->size == 2 * FXT_WORD;
    shape->record = *record;
    shape->record.args = memcpy(shape->args, record->args, record->arg_count * sizeof *shape->args);
    memcpy(shape->arg_headers, headers, sizeof headers);
}

// A part of its CPU lies where an event has its thread.
static bool fill_scheduling(struct fxt_shape *shape)
{
    struct fxt_record *record = &shape->record;
    if (record->size != shape->size)
        return false;
    record->cpu = (uint16_t)fxt_get(record->header, FXT_SCHEDULING_CPU);
    record->thread.tid = load_le64(record->bytes + 2 * FXT_WORD);
    if (record->kind == FXT_KIND_SWITCH)
        record->incoming.tid = load_le64(record->bytes + 3 * FXT_WORD);
    return true;
}

bool fxt_shape_fill(struct fxt_shape *shape, const struct fxt_tables *tables,
                    struct viewer_clock *clock)
{
    struct fxt_record *record = &shape->record;
    const bool is_event = record->kind == FXT_KIND_EVENT;
    if (is_event ? !fxt_shape_fill_thread(shape, tables) : !fill_scheduling(shape))
        return false;
    const uint8_t *at = start_of_args(record);
    for (size_t i = 0; i < record->arg_count; i++) {
        const uint64_t header = load_le64(at);
        if ((uint32_t)header != shape->arg_headers[i])
            return false;
        const bool is_wide = fxt_get(header, FXT_ARG_WORDS) == 2;
        shape->args[i].value = is_wide ? load_le64(at + FXT_WORD) : fxt_narrow_value(header);
        at += is_wide ? 2 * FXT_WORD : FXT_WORD;
    }
    record->ticks = load_le64(record->bytes + FXT_WORD);
    if (is_event) {
        record->type = (uint8_t)fxt_get(record->header, FXT_EVENT_TYPE);
        if (fxt_event_has_extra(record->type, at < record->bytes + record->size))
            record->extra = load_le64(at);
    }
    fxt_record_set_times(record, clock);
    return true;
}
