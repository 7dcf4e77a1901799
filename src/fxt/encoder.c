#include "fxt/encoder.h"

#include "fxt/names.h"

#include <assert.h>

struct fxt_record *fxt_draft_start(struct fxt_draft *draft, const struct fxt_record *record)
{
    draft->record = *record;
    draft->record.args = draft->args;
    for (size_t i = 0; i < record->arg_count; i++)
        draft->args[i] = record->args[i];
    return &draft->record;
}

void fxt_draft_set_arg(struct fxt_draft *draft, const char *name, enum fxt_arg_type type,
                       uint64_t value)
{
    const struct fxt_decoded_arg *old = fxt_find_arg(&draft->record, name);
    if (old != NULL || draft->record.arg_count < FXT_MAX_ARGS)
        draft->args[old != NULL ? old - draft->args : draft->record.arg_count++] =
            (struct fxt_decoded_arg){type, fxt_text_of(name), fxt_text_of(""), value};
}

void fxt_draft_make_idle(struct fxt_draft *draft, bool is_incoming, struct fxt_koids idle)
{
    struct fxt_record *change = &draft->record;
    *(is_incoming ? &change->incoming : &change->thread) = idle;
    *(is_incoming ? &change->incoming_priority : &change->outgoing_priority) = 0;
    change->state = is_incoming ? change->state : FXT_THREAD_RUNNING;
    fxt_draft_set_arg(draft, is_incoming ? FXT_KEY_INCOMING_WEIGHT : FXT_KEY_OUTGOING_WEIGHT,
                      FXT_ARG_INT32, FXT_IDLE_WEIGHT);
}

// What does not fit is only counted.
static void put_word_at(struct fxt_draft *draft, size_t at, uint64_t word)
{
    if (at < sizeof draft->bytes)
        store_le64(draft->bytes + at, word);
}

static void put_word(struct fxt_draft *draft, uint64_t word)
{
    put_word_at(draft, draft->size, word);
    draft->size += FXT_WORD;
}

// Returns the text's ref.
static uint64_t put_text(struct fxt_draft *draft, struct fxt_text text, size_t longest)
{
    const size_t length = min_size(text.length, longest);
    const size_t at = draft->size;
    for (size_t i = 0; i < fxt_words_for(length); i++)
        put_word(draft, 0);
    if (draft->size <= sizeof draft->bytes)
        memcpy(draft->bytes + at, text.bytes, length);
    return length > 0 ? FXT_INLINE_STRING | length : 0;
}

static void put_args(struct fxt_draft *draft, size_t longest)
{
    for (size_t i = 0; i < draft->record.arg_count; i++) {
        const struct fxt_decoded_arg *arg = &draft->args[i];
        const size_t at = draft->size;
        put_word(draft, 0);
        const uint64_t name = put_text(draft, arg->name, longest);
        const uint64_t text = put_text(draft, arg->text, longest);
        const bool is_wide = fxt_arg_is_wide(arg->type);
        if (is_wide)
            put_word(draft, arg->value);
        const uint64_t value = arg->type == FXT_ARG_STRING ? text
                               : arg->type == FXT_ARG_BLOB ? text & ~(uint64_t)FXT_INLINE_STRING
                               : is_wide                   ? 0
                                                           : (uint32_t)arg->value;
        put_word_at(draft, at,
                    fxt_put(FXT_ARG_TYPE, arg->type) | fxt_put(FXT_ARG_NAME, name) |
                        fxt_put(FXT_ARG_VALUE, value) |
                        fxt_put(FXT_ARG_WORDS, (draft->size - at) / FXT_WORD));
    }
}

// Each of these three writes the words behind the header, and returns the header's own fields.
static uint64_t put_event(struct fxt_draft *draft, size_t longest)
{
    const struct fxt_record *record = &draft->record;
    put_word(draft, record->ticks);
    put_word(draft, record->thread.pid);
    put_word(draft, record->thread.tid);
    const uint64_t category = put_text(draft, record->category, longest);
    const uint64_t name = put_text(draft, record->name, longest);
    put_args(draft, longest);
    if (record->type != FXT_BEGIN && record->type != FXT_END)
        put_word(draft, record->extra);
    return fxt_put(FXT_RECORD_TYPE, FXT_RECORD_EVENT) | fxt_put(FXT_EVENT_TYPE, record->type) |
           fxt_put(FXT_EVENT_ARG_COUNT, record->arg_count) | fxt_put(FXT_EVENT_CATEGORY, category) |
           fxt_put(FXT_EVENT_NAME, name);
}

static uint64_t put_scheduling(struct fxt_draft *draft, size_t longest)
{
    const struct fxt_record *record = &draft->record;
    const uint64_t type = fxt_put(FXT_RECORD_TYPE, FXT_RECORD_SCHEDULING);
    put_word(draft, record->ticks);
    if (record->kind == FXT_KIND_LEGACY_SWITCH) {
        const uint64_t koids[] = {record->thread.pid, record->thread.tid, record->incoming.pid,
                                  record->incoming.tid};
        for (size_t i = 0; i < COUNT_OF(koids); i++)
            put_word(draft, koids[i]);
        return type | fxt_put(FXT_LEGACY_CPU, record->cpu) |
               fxt_put(FXT_LEGACY_STATE, record->state) |
               fxt_put(FXT_LEGACY_OUT_PRIORITY, record->outgoing_priority) |
               fxt_put(FXT_LEGACY_IN_PRIORITY, record->incoming_priority);
    }
    const bool is_switch = record->kind == FXT_KIND_SWITCH;
    put_word(draft, record->thread.tid);
    if (is_switch)
        put_word(draft, record->incoming.tid);
    put_args(draft, longest);
    return type | fxt_put(FXT_SCHEDULING_TYPE, is_switch ? FXT_SWITCH : FXT_WAKEUP) |
           fxt_put(FXT_SCHEDULING_ARG_COUNT, record->arg_count) |
           fxt_put(FXT_SCHEDULING_CPU, record->cpu) | fxt_put(FXT_SWITCH_STATE, record->state);
}

static uint64_t put_untimed(struct fxt_draft *draft, size_t longest)
{
    const struct fxt_record *record = &draft->record;
    if (record->kind == FXT_KIND_INITIALIZATION) {
        put_word(draft, record->extra);
        return fxt_put(FXT_RECORD_TYPE, FXT_RECORD_INITIALIZATION);
    }
    if (record->kind == FXT_KIND_KERNEL_OBJECT) {
        put_word(draft, record->id);
        const uint64_t name = put_text(draft, record->name, longest);
        put_args(draft, longest);
        return fxt_put(FXT_RECORD_TYPE, FXT_RECORD_KERNEL_OBJECT) |
               fxt_put(FXT_OBJECT_TYPE, record->type) | fxt_put(FXT_OBJECT_NAME, name) |
               fxt_put(FXT_OBJECT_ARG_COUNT, record->arg_count);
    }
    assert(record->kind >= FXT_KIND_PROVIDER_INFO && record->kind <= FXT_KIND_PROVIDER_EVENT);
    _Static_assert(FXT_KIND_PROVIDER_EVENT - FXT_KIND_PROVIDER_INFO ==
                       FXT_METADATA_PROVIDER_EVENT - FXT_METADATA_PROVIDER_INFO,
                   "the kinds are in the order of their types");
    const uint8_t length = (uint8_t)put_text(draft, record->name, UINT8_MAX);
    return fxt_put(FXT_METADATA_TYPE,
                   FXT_METADATA_PROVIDER_INFO + (uint64_t)record->kind - FXT_KIND_PROVIDER_INFO) |
           fxt_put(FXT_PROVIDER_ID, record->id) |
           fxt_put(FXT_PROVIDER_NAME_LENGTH, length | record->type);
}

void fxt_draft_encode(struct fxt_draft *draft)
{
    struct fxt_record *record = &draft->record;
    draft->size = SIZE_MAX;
    for (size_t longest = FXT_MAX_STRING_LENGTH; draft->size > sizeof draft->bytes; longest /= 2) {
        draft->size = FXT_WORD;
        record->header = record->kind == FXT_KIND_EVENT     ? put_event(draft, longest)
                         : fxt_record_is_scheduling(record) ? put_scheduling(draft, longest)
                                                            : put_untimed(draft, longest);
    }
    record->header |= fxt_put(FXT_RECORD_WORDS, draft->size / FXT_WORD);
    record->problem = FXT_PROBLEM_NONE;
    record->bytes = draft->bytes;
    record->size = draft->size;
    put_word_at(draft, 0, record->header);
}
