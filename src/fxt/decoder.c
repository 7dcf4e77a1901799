#include "fxt/decoder.h"

#include "base/hints.h"
#include "fxt/shapes.h"

enum {
    LARGE_TYPE_BLOB = 0,
    BLOB_FORMAT_EVENT = 0,
    BLOB_FORMAT_ATTACHMENT = 1,
    TRACE_INFO_MAGIC = 0,
};

// The unread part of a record or an argument. Reading past its end gives zeros and marks the
// record, so that a layout reads as a plain list of its parts.
struct cursor {
    uint64_t header;
    const uint8_t *at;
    size_t words_left;
    const struct fxt_tables *tables;
    struct fxt_record *record;
};

static const struct fxt_text empty_text = {"", 0, 0};

static ALWAYS_INLINE struct cursor start_cursor(struct fxt_record *record,
                                                const struct fxt_tables *tables)
{
    return (struct cursor){record->header, record->bytes + FXT_WORD, record->size / FXT_WORD - 1,
                           tables, record};
}

static void note(struct fxt_record *record, enum fxt_problem problem)
{
    if (problem > record->problem)
        record->problem = problem;
}

static ALWAYS_INLINE uint32_t header_field(const struct cursor *cursor, enum fxt_field field)
{
    return (uint32_t)fxt_get(cursor->header, field);
}

// Returns NULL if there are too few.
static ALWAYS_INLINE const uint8_t *take_words(struct cursor *cursor, size_t count)
{
    if (count > cursor->words_left) {
        note(cursor->record, FXT_PROBLEM_TOO_SHORT);
        cursor->words_left = 0;
        return NULL;
    }
    const uint8_t *start = cursor->at;
    cursor->at += count * FXT_WORD;
    cursor->words_left -= count;
    return start;
}

static ALWAYS_INLINE uint64_t take_word(struct cursor *cursor)
{
    const bool is_there = cursor->words_left > 0;
    const uint8_t *word = take_words(cursor, 1);
    return is_there ? load_le64(word) : 0;
}

static ALWAYS_INLINE struct fxt_text take_text(struct cursor *cursor, uint32_t length)
{
    const uint8_t *start = take_words(cursor, fxt_words_for(length));
    return start != NULL ? (struct fxt_text){(const char *)start, length, 0} : empty_text;
}

static ALWAYS_INLINE struct fxt_text take_string(struct cursor *cursor, uint64_t ref)
{
    if (ref >= FXT_INLINE_STRING) {
        if (ref - FXT_INLINE_STRING > FXT_MAX_STRING_LENGTH)
            note(cursor->record, FXT_PROBLEM_LONG_STRING);
        return take_text(cursor, (uint32_t)(ref - FXT_INLINE_STRING));
    }
    if (ref == 0)
        return empty_text;
    const struct fxt_text *text = fxt_tables_string(cursor->tables, (uint32_t)ref);
    if (text != NULL)
        return *text;
    note(cursor->record, FXT_PROBLEM_UNDEFINED_STRING);
    return empty_text;
}

static ALWAYS_INLINE struct fxt_koids take_thread(struct cursor *cursor, uint64_t ref)
{
    if (ref == 0) {
        const uint64_t pid = take_word(cursor);
        return (struct fxt_koids){pid, take_word(cursor)};
    }
    const struct fxt_koids *koids = fxt_tables_thread(cursor->tables, (uint32_t)ref);
    if (koids != NULL)
        return *koids;
    note(cursor->record, FXT_PROBLEM_UNDEFINED_THREAD);
    return (struct fxt_koids){0, 0};
}

static ALWAYS_INLINE void decode_arg(struct cursor *body, struct fxt_decoded_arg *arg)
{
    const uint64_t header = body->header;
    arg->type = (enum fxt_arg_type)fxt_get(header, FXT_ARG_TYPE);
    arg->name = take_string(body, fxt_get(header, FXT_ARG_NAME));
    arg->text = empty_text;
    arg->value = 0;
    switch (arg->type) {
    case FXT_ARG_NULL:
        break;
    case FXT_ARG_STRING:
        arg->text = take_string(body, fxt_get(header, FXT_ARG_STRING_REF));
        break;
    case FXT_ARG_BLOB:
        arg->value = fxt_get(header, FXT_ARG_VALUE);
        if (arg->value > body->words_left * FXT_WORD)
            note(body->record, FXT_PROBLEM_BAD_ARGUMENT);
        else
            arg->text = take_text(body, (uint32_t)arg->value);
        break;
    default:
        arg->value = fxt_arg_is_wide(arg->type) ? take_word(body) : fxt_narrow_value(header);
        if (arg->type > FXT_ARG_BOOL)
            arg->text = take_text(body, (uint32_t)(body->words_left * FXT_WORD));
        break;
    }
}

static ALWAYS_INLINE void take_args(struct cursor *cursor, uint64_t count)
{
    struct fxt_record *record = cursor->record;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t header = take_word(cursor);
        const size_t words = (size_t)fxt_get(header, FXT_ARG_WORDS);
        if (words == 0 || words - 1 > cursor->words_left) {
            note(record, FXT_PROBLEM_BAD_ARGUMENT);
            return;
        }
        struct cursor body = {header, take_words(cursor, words - 1), words - 1, cursor->tables,
                              record};
        decode_arg(&body, &record->args[record->arg_count++]);
    }
}

static enum fxt_kind decode_metadata(struct cursor *cursor, struct fxt_record *record)
{
    switch (header_field(cursor, FXT_METADATA_TYPE)) {
    case FXT_METADATA_PADDING:
        return FXT_KIND_PADDING;
    case FXT_METADATA_PROVIDER_INFO:
        record->id = header_field(cursor, FXT_PROVIDER_ID);
        record->name = take_text(cursor, header_field(cursor, FXT_PROVIDER_NAME_LENGTH));
        return FXT_KIND_PROVIDER_INFO;
    case FXT_METADATA_PROVIDER_SECTION:
        record->id = header_field(cursor, FXT_PROVIDER_ID);
        return FXT_KIND_PROVIDER_SECTION;
    case FXT_METADATA_PROVIDER_EVENT:
        record->id = header_field(cursor, FXT_PROVIDER_ID);
        record->type = (uint8_t)header_field(cursor, FXT_PROVIDER_EVENT);
        return FXT_KIND_PROVIDER_EVENT;
    case FXT_METADATA_TRACE_INFO:
        if (header_field(cursor, FXT_TRACE_INFO_TYPE) != TRACE_INFO_MAGIC)
            return FXT_KIND_UNKNOWN;
        if (record->header != FXT_MAGIC)
            note(record, FXT_PROBLEM_BAD_MAGIC);
        return FXT_KIND_MAGIC;
    default:
        return FXT_KIND_UNKNOWN;
    }
}

static enum fxt_kind decode_initialization(struct cursor *cursor, struct fxt_record *record)
{
    record->rate = take_word(cursor);
    if (record->rate == 0)
        note(record, FXT_PROBLEM_ZERO_RATE);
    return FXT_KIND_INITIALIZATION;
}

static enum fxt_kind decode_string(struct cursor *cursor, struct fxt_record *record)
{
    record->id = header_field(cursor, FXT_STRING_INDEX);
    record->name = take_text(cursor, header_field(cursor, FXT_STRING_LENGTH));
    if (record->id == 0)
        note(record, FXT_PROBLEM_ZERO_INDEX);
    return FXT_KIND_STRING;
}

static enum fxt_kind decode_thread(struct cursor *cursor, struct fxt_record *record)
{
    record->id = header_field(cursor, FXT_THREAD_INDEX);
    record->thread = take_thread(cursor, 0);
    if (record->id == 0)
        note(record, FXT_PROBLEM_ZERO_INDEX);
    return FXT_KIND_THREAD;
}

static enum fxt_kind decode_event(struct cursor *cursor, struct fxt_record *record)
{
    const uint32_t type = header_field(cursor, FXT_EVENT_TYPE);
    if (type > FXT_FLOW_END)
        return FXT_KIND_UNKNOWN;
    record->type = (uint8_t)type;
    record->ticks = take_word(cursor);
    record->thread = take_thread(cursor, header_field(cursor, FXT_EVENT_THREAD));
    record->category = take_string(cursor, header_field(cursor, FXT_EVENT_CATEGORY));
    record->name = take_string(cursor, header_field(cursor, FXT_EVENT_NAME));
    take_args(cursor, header_field(cursor, FXT_EVENT_ARG_COUNT));
    record->extra = fxt_event_has_extra(type, cursor->words_left > 0) ? take_word(cursor) : 0;
    return FXT_KIND_EVENT;
}

static enum fxt_kind decode_blob(struct cursor *cursor, struct fxt_record *record)
{
    record->type = (uint8_t)header_field(cursor, FXT_BLOB_TYPE);
    record->name = take_string(cursor, header_field(cursor, FXT_BLOB_NAME));
    record->payload_size = take_text(cursor, header_field(cursor, FXT_BLOB_LENGTH)).length;
    return FXT_KIND_BLOB;
}

static enum fxt_kind decode_userspace_object(struct cursor *cursor, struct fxt_record *record)
{
    const uint32_t ref = header_field(cursor, FXT_OBJECT_PROCESS_REF);
    record->id = take_word(cursor);
    record->thread.pid = ref == 0 ? take_word(cursor) : take_thread(cursor, ref).pid;
    record->name = take_string(cursor, header_field(cursor, FXT_OBJECT_NAME));
    take_args(cursor, header_field(cursor, FXT_OBJECT_ARG_COUNT));
    return FXT_KIND_USERSPACE_OBJECT;
}

static enum fxt_kind decode_kernel_object(struct cursor *cursor, struct fxt_record *record)
{
    record->type = (uint8_t)header_field(cursor, FXT_OBJECT_TYPE);
    record->id = take_word(cursor);
    record->name = take_string(cursor, header_field(cursor, FXT_OBJECT_NAME));
    take_args(cursor, header_field(cursor, FXT_OBJECT_ARG_COUNT));
    return FXT_KIND_KERNEL_OBJECT;
}

static enum fxt_kind decode_scheduling(struct cursor *cursor, struct fxt_record *record)
{
    const uint32_t type = header_field(cursor, FXT_SCHEDULING_TYPE);
    if (type > FXT_WAKEUP)
        return FXT_KIND_UNKNOWN;
    record->ticks = take_word(cursor);
    if (type == FXT_LEGACY_SWITCH) {
        record->cpu = (uint16_t)header_field(cursor, FXT_LEGACY_CPU);
        record->state = (uint8_t)header_field(cursor, FXT_LEGACY_STATE);
        record->outgoing_priority = (uint8_t)header_field(cursor, FXT_LEGACY_OUT_PRIORITY);
        record->incoming_priority = (uint8_t)header_field(cursor, FXT_LEGACY_IN_PRIORITY);
        record->thread = take_thread(cursor, header_field(cursor, FXT_LEGACY_OUT_THREAD));
        record->incoming = take_thread(cursor, header_field(cursor, FXT_LEGACY_IN_THREAD));
        return FXT_KIND_LEGACY_SWITCH;
    }
    record->cpu = (uint16_t)header_field(cursor, FXT_SCHEDULING_CPU);
    record->thread.tid = take_word(cursor);
    if (type == FXT_SWITCH) {
        record->state = (uint8_t)header_field(cursor, FXT_SWITCH_STATE);
        record->incoming.tid = take_word(cursor);
    }
    take_args(cursor, header_field(cursor, FXT_SCHEDULING_ARG_COUNT));
    return type == FXT_SWITCH ? FXT_KIND_SWITCH : FXT_KIND_WAKEUP;
}

static enum fxt_kind decode_log(struct cursor *cursor, struct fxt_record *record)
{
    record->ticks = take_word(cursor);
    record->thread = take_thread(cursor, header_field(cursor, FXT_LOG_THREAD));
    record->name = take_text(cursor, header_field(cursor, FXT_LOG_LENGTH));
    return FXT_KIND_LOG;
}

static struct fxt_decoded_arg *add_field(struct fxt_record *record, const char *name,
                                         enum fxt_arg_type type, uint64_t value)
{
    record->args[record->arg_count] =
        (struct fxt_decoded_arg){type, fxt_text_of(name), empty_text, value};
    return &record->args[record->arg_count++];
}

static enum fxt_kind decode_profiler(struct cursor *cursor, struct fxt_record *record)
{
    const uint32_t type = header_field(cursor, FXT_PROFILER_TYPE);
    if (type > FXT_PROFILER_BACKTRACE)
        return FXT_KIND_UNKNOWN;
    record->ticks = take_word(cursor);
    record->thread = take_thread(cursor, header_field(cursor, FXT_PROFILER_THREAD));
    if (type == FXT_PROFILER_BACKTRACE) {
        record->name = take_text(cursor, header_field(cursor, FXT_BACKTRACE_FRAMES) * FXT_WORD);
        return FXT_KIND_BACKTRACE;
    }
    record->id = header_field(cursor, FXT_MODULE_ID);
    if (type == FXT_PROFILER_MODULE) {
        const uint32_t length = header_field(cursor, FXT_MODULE_BUILD_ID_LENGTH);
        record->name = take_text(cursor, header_field(cursor, FXT_MODULE_NAME_LENGTH));
        add_field(record, "build_id", FXT_ARG_BLOB, length)->text = take_text(cursor, length);
        return FXT_KIND_MODULE;
    }
    add_field(record, "flags", FXT_ARG_UINT32, header_field(cursor, FXT_MAPPING_FLAGS));
    add_field(record, "address", FXT_ARG_POINTER, take_word(cursor));
    add_field(record, "size", FXT_ARG_UINT64, take_word(cursor));
    add_field(record, "vaddr", FXT_ARG_POINTER, take_word(cursor));
    return FXT_KIND_MAPPING;
}

static enum fxt_kind decode_large(struct cursor *cursor, struct fxt_record *record)
{
    const uint32_t format = header_field(cursor, FXT_LARGE_BLOB_FORMAT);
    if (header_field(cursor, FXT_LARGE_TYPE) != LARGE_TYPE_BLOB || format > BLOB_FORMAT_ATTACHMENT)
        return FXT_KIND_UNKNOWN;
    const uint64_t words_left_out =
        subtract_saturating(fxt_record_words(record->header), 1 + (uint64_t)cursor->words_left);
    const uint64_t refs = take_word(cursor);
    record->category = take_string(cursor, fxt_get(refs, FXT_LARGE_BLOB_CATEGORY));
    record->name = take_string(cursor, fxt_get(refs, FXT_LARGE_BLOB_NAME));
    if (format == BLOB_FORMAT_EVENT) {
        record->ticks = take_word(cursor);
        record->thread = take_thread(cursor, fxt_get(refs, FXT_LARGE_BLOB_THREAD));
        take_args(cursor, fxt_get(refs, FXT_LARGE_BLOB_ARG_COUNT));
    }
    record->payload_size = take_word(cursor);
    if (record->payload_size > (words_left_out + cursor->words_left) * FXT_WORD)
        note(record, FXT_PROBLEM_TOO_SHORT);
    return format == BLOB_FORMAT_EVENT ? FXT_KIND_LARGE_BLOB : FXT_KIND_ATTACHMENT;
}

static enum fxt_kind decode_fields(struct cursor *cursor, struct fxt_record *record)
{
    switch (header_field(cursor, FXT_RECORD_TYPE)) {
    case FXT_RECORD_METADATA:
        return decode_metadata(cursor, record);
    case FXT_RECORD_INITIALIZATION:
        return decode_initialization(cursor, record);
    case FXT_RECORD_STRING:
        return decode_string(cursor, record);
    case FXT_RECORD_THREAD:
        return decode_thread(cursor, record);
    case FXT_RECORD_EVENT:
        return decode_event(cursor, record);
    case FXT_RECORD_BLOB:
        return decode_blob(cursor, record);
    case FXT_RECORD_USERSPACE_OBJECT:
        return decode_userspace_object(cursor, record);
    case FXT_RECORD_KERNEL_OBJECT:
        return decode_kernel_object(cursor, record);
    case FXT_RECORD_SCHEDULING:
        return decode_scheduling(cursor, record);
    case FXT_RECORD_LOG:
        return decode_log(cursor, record);
    case FXT_RECORD_PROFILER:
        return decode_profiler(cursor, record);
    case FXT_RECORD_LARGE:
        return decode_large(cursor, record);
    default:
        return FXT_KIND_UNKNOWN;
    }
}

static enum fxt_problem update_tables(struct fxt_tables *tables, const struct fxt_record *record)
{
    const uint32_t id = (uint32_t)record->id;
    bool fitted = true;
    switch (record->kind) {
    case FXT_KIND_PROVIDER_SECTION:
        if (!fxt_tables_select_provider(tables, id))
            return FXT_PROBLEM_UNDEFINED_PROVIDER;
        break;
    case FXT_KIND_PROVIDER_INFO:
        fitted = fxt_tables_create_provider(tables, id);
        break;
    case FXT_KIND_INITIALIZATION:
        tables->current->ticks_per_second = record->rate;
        break;
    case FXT_KIND_STRING:
        fitted = fxt_tables_set_string(tables, id, record->name);
        break;
    case FXT_KIND_THREAD:
        fitted = fxt_tables_set_thread(tables, id, record->thread);
        break;
    default:
        break;
    }
    return fitted ? FXT_PROBLEM_NONE : FXT_PROBLEM_TABLES_FULL;
}

void fxt_decoder_init(struct fxt_decoder *decoder, struct heap *heap)
{
    fxt_tables_init(&decoder->tables, heap);
    decoder->shapes = heap_alloc(heap, 1 << FXT_SHAPE_BITS, sizeof *decoder->shapes);
    decoder->definitions = 1; // so that no empty place counts as a shape
}

// Field by field, as compilers turn an initializer of this size into a slow block fill.
static ALWAYS_INLINE void clear_fields(struct fxt_record *record)
{
    record->problem = FXT_PROBLEM_NONE;
    record->offset = record->ticks = record->id = record->extra = 0;
    record->thread.pid = record->thread.tid = record->incoming.pid = record->incoming.tid = 0;
    record->category = empty_text;
    record->name = empty_text;
    record->cpu = 0;
    record->type = record->state = record->arg_count = 0;
    record->outgoing_priority = record->incoming_priority = 0;
}

static NEVER_INLINE struct fxt_record *
decode_slow(struct fxt_decoder *decoder, const uint8_t *bytes, size_t size, struct fxt_shape *shape)
{
    struct fxt_record *record = &decoder->record;
    clear_fields(record);
    record->bytes = bytes;
    record->size = size;
    record->header = load_le64(bytes);
    record->args = decoder->args;
    struct cursor cursor = start_cursor(record, &decoder->tables);
    record->kind = decode_fields(&cursor, record);
    if (record->problem == FXT_PROBLEM_NONE)
        record->problem = update_tables(&decoder->tables, record);
    const struct fxt_provider *provider = decoder->tables.current;
    record->provider = provider->id;
    record->ticks_per_second =
        decoder->given_rate != 0 ? decoder->given_rate : provider->ticks_per_second;
    fxt_record_set_times(record, &decoder->clock);
    decoder->definitions +=
        record->kind == FXT_KIND_STRING || record->kind == FXT_KIND_INITIALIZATION ||
        record->kind == FXT_KIND_PROVIDER_INFO || record->kind == FXT_KIND_PROVIDER_SECTION;
    fxt_shape_learn(shape, record, decoder->definitions);
    return record;
}

static NEVER_INLINE struct fxt_record *decode_known(struct fxt_decoder *decoder,
                                                    struct fxt_shape *shape)
{
    return fxt_shape_fill(shape, &decoder->tables, &decoder->clock)
               ? &shape->record
               : decode_slow(decoder, shape->record.bytes, shape->record.size, shape);
}

struct fxt_record *fxt_decode(struct fxt_decoder *decoder, const uint8_t *bytes, size_t size)
{
    const uint64_t header = load_le64(bytes);
    const uint64_t key = fxt_shape_key(header);
    struct fxt_shape *shape = &decoder->shapes[cache_slot(key, FXT_SHAPE_BITS)];
    if (shape->key != key || shape->definitions != decoder->definitions)
        return decode_slow(decoder, bytes, size, shape);
    struct fxt_record *record = &shape->record;
    record->bytes = bytes;
    record->size = size;
    record->header = header;
    record->offset = 0;
    return shape->is_short && fxt_shape_fill_short(shape, &decoder->tables, &decoder->clock)
               ? record
               : decode_known(decoder, shape);
}

size_t fxt_event_extra_at(const struct fxt_record *event)
{
    const uint64_t refs[] = {fxt_get(event->header, FXT_EVENT_CATEGORY),
                             fxt_get(event->header, FXT_EVENT_NAME)};
    size_t words = fxt_get(event->header, FXT_EVENT_THREAD) == 0 ? 4 : 2;
    for (size_t i = 0; i < COUNT_OF(refs); i++)
        words +=
            refs[i] >= FXT_INLINE_STRING ? fxt_words_for((size_t)refs[i] - FXT_INLINE_STRING) : 0;
    for (size_t i = 0; i < event->arg_count; i++)
        words += (size_t)fxt_get(load_le64(event->bytes + words * FXT_WORD), FXT_ARG_WORDS);
    return words * FXT_WORD;
}
