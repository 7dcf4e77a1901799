#include "fxt/writer.h"

size_t fxt_put_text(uint64_t *words, const char *text, size_t length)
{
    for (size_t at = 0; at < length; at += FXT_WORD) {
        uint8_t padded[FXT_WORD] = {0};
        memcpy(padded, text + at, min_size(FXT_WORD, length - at));
        words[at / FXT_WORD] = load_le64(padded);
    }
    return fxt_words_for(length);
}

void fxt_write_magic(struct fxt_output *output)
{
    *fxt_output_room(output) = FXT_MAGIC;
    fxt_output_commit(output, 1);
}

void fxt_write_provider(struct fxt_output *output, uint32_t provider_id)
{
    fxt_write_named_provider(output, provider_id, FXT_OWN_PROVIDER);
}

void fxt_write_named_provider(struct fxt_output *output, uint32_t provider_id, const char *name)
{
    const size_t words = 1 + fxt_put_text(fxt_output_room(output) + 1, name, strlen(name));
    fxt_finish_record(output, FXT_RECORD_METADATA,
                      fxt_put(FXT_METADATA_TYPE, FXT_METADATA_PROVIDER_INFO) |
                          fxt_put(FXT_PROVIDER_ID, provider_id) |
                          fxt_put(FXT_PROVIDER_NAME_LENGTH, strlen(name)),
                      words);
}

void fxt_write_rate(struct fxt_output *output, uint64_t ticks_per_second)
{
    fxt_output_room(output)[1] = ticks_per_second;
    fxt_finish_record(output, FXT_RECORD_INITIALIZATION, 0, 2);
}

void fxt_use_rate(struct fxt_writer *writer, uint64_t ticks_per_second)
{
    if (writer->ticks_per_second != ticks_per_second)
        fxt_write_rate(writer->output, ticks_per_second);
    writer->ticks_per_second = ticks_per_second;
}

static void write_of_provider(struct fxt_output *output, uint64_t type, uint32_t provider_id)
{
    fxt_output_room(output);
    fxt_finish_record(output, FXT_RECORD_METADATA,
                      fxt_put(FXT_METADATA_TYPE, type) | fxt_put(FXT_PROVIDER_ID, provider_id), 1);
}

void fxt_write_section(struct fxt_output *output, uint32_t provider_id)
{
    write_of_provider(output, FXT_METADATA_PROVIDER_SECTION, provider_id);
}

void fxt_write_buffer_full(struct fxt_output *output, uint32_t provider_id)
{
    write_of_provider(output, FXT_METADATA_PROVIDER_EVENT, provider_id);
}

// For a record that may be longer than the output's room.
static void put_word(struct fxt_output *output, uint64_t word)
{
    *fxt_output_room(output) = word;
    output->next++;
}

static void write_string(struct fxt_output *output, size_t ref, const struct interned *string)
{
    put_word(output, fxt_put(FXT_RECORD_TYPE, FXT_RECORD_STRING) |
                         fxt_put(FXT_RECORD_WORDS, 1 + fxt_words_for(string->length)) |
                         fxt_put(FXT_STRING_INDEX, ref) |
                         fxt_put(FXT_STRING_LENGTH, string->length));
    for (size_t at = 0; at < string->length; at += FXT_WORD) {
        uint64_t word = 0;
        fxt_put_text(&word, string->text + at, min_size(FXT_WORD, string->length - at));
        put_word(output, word);
    }
    output->records++;
}

void fxt_writer_init(struct fxt_writer *writer, struct fxt_strings *strings)
{
#define AS_TEXT(id, text) FXT_KEY_##id,
    static const char *const keys[] = {FXT_KEYS(AS_TEXT)};
    *writer = (struct fxt_writer){.strings = strings};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        fxt_define_string(writer, fxt_intern(strings, keys[i]));
}

struct fxt_writer *fxt_writer_new(struct heap *heap)
{
    struct fxt_strings *strings = heap_alloc(heap, 1, sizeof *strings);
    struct fxt_writer *writer = heap_alloc(heap, 1, sizeof *writer);
    fxt_strings_init(strings, heap);
    fxt_writer_init(writer, strings);
    return writer;
}

void fxt_writer_start(struct fxt_writer *writer, struct fxt_output *output,
                      uint64_t ticks_per_second)
{
    writer->output = output;
    writer->ticks_per_second = 0;
    writer->last_thread_ref = 0;
    memset(writer->tid_at, 0, sizeof writer->tid_at);
    memset(writer->ref_by_tid, 0, sizeof writer->ref_by_tid);
    fxt_use_rate(writer, ticks_per_second);
    for (size_t i = 0; i < writer->texts.count; i++)
        write_string(output, i + 1, writer->texts.items[i]);
}

uint16_t fxt_define_string(struct fxt_writer *writer, struct interned *string)
{
    if (string->length == 0)
        return 0;
    size_t ref = writer->texts.count + 1;
    if (fxt_has_free_refs(writer))
        string->ref = (uint16_t)ref;
    if (ref <= FXT_MAX_STRING_INDEX) {
        list_add(&writer->texts, writer->strings->heap, string);
    } else {
        ref = FXT_LAST_PERMANENT_REF + 1U + writer->last_lent++ % FXT_LENT_REFS;
        writer->texts.items[ref - 1] = string;
    }
    if (writer->output != NULL)
        write_string(writer->output, ref, string);
    return (uint16_t)ref;
}

static uint64_t define_label(struct fxt_writer *writer, struct fxt_label *label)
{
    const uint16_t category = fxt_string_ref(writer, label->category);
    const uint16_t name = fxt_string_ref(writer, label->name);
    const uint64_t refs = fxt_put(FXT_EVENT_CATEGORY, category) | fxt_put(FXT_EVENT_NAME, name);
    if (category <= FXT_LAST_PERMANENT_REF && name <= FXT_LAST_PERMANENT_REF)
        label->refs = refs;
    return refs;
}

uint8_t fxt_define_thread(struct fxt_writer *writer, uint64_t pid, uint64_t tid)
{
    const uint8_t ref = (uint8_t)(writer->last_thread_ref % FXT_MAX_THREAD_INDEX + 1);
    writer->last_thread_ref = writer->ref_by_tid[tid % FXT_THREAD_HINTS] = ref;
    uint64_t *record = fxt_output_room(writer->output);
    record[1] = fxt_koid(writer, writer->pid_at[ref] = pid);
    record[2] = fxt_koid(writer, writer->tid_at[ref] = tid);
    fxt_finish_record(writer->output, FXT_RECORD_THREAD, fxt_put(FXT_THREAD_INDEX, ref), 3);
    return ref;
}

void fxt_write_event(struct fxt_writer *writer, const struct fxt_event *event)
{
    const uint64_t refs =
        event->label->refs != 0 ? event->label->refs : define_label(writer, event->label);
    fxt_update_ref(writer, event->thread);
    fxt_output_room(writer->output);
    fxt_put_event(writer, event, refs);
}

// An object's name is used once, so it goes inline and takes no index.
static void write_object(struct fxt_output *output, enum fxt_object_type type, uint64_t koid,
                         const char *name, const struct fxt_arg *owner)
{
    const size_t length = strlen(name);
    uint64_t *record = fxt_output_room(output);
    record[1] = koid;
    size_t words = 2 + fxt_put_text(record + 2, name, length);
    if (owner != NULL) {
        record[words++] = owner->header;
        record[words++] = owner->value;
    }
    fxt_finish_record(output, FXT_RECORD_KERNEL_OBJECT,
                      fxt_put(FXT_OBJECT_TYPE, type) |
                          fxt_put(FXT_OBJECT_NAME, FXT_INLINE_STRING | length) |
                          fxt_put(FXT_OBJECT_ARG_COUNT, owner != NULL),
                      words);
}

void fxt_write_process(struct fxt_output *output, uint64_t pid, const char *name)
{
    write_object(output, FXT_OBJECT_PROCESS, pid, name, NULL);
}

void fxt_write_thread(struct fxt_output *output, struct fxt_koids koids, const char *name)
{
    const struct fxt_arg owner = fxt_any_arg(FXT_ARG_KOID, KEY_PROCESS, koids.pid);
    write_object(output, FXT_OBJECT_THREAD, koids.tid, name, &owner);
}

void fxt_write_wakeup(struct fxt_writer *writer, uint64_t ticks, uint8_t cpu, uint32_t tid,
                      uint32_t waker)
{
    uint64_t *record = fxt_output_room(writer->output);
    record[1] = ticks;
    record[2] = tid;
    record[3] = fxt_any_arg(FXT_ARG_KOID, KEY_WAKER, waker).header;
    record[4] = waker;
    fxt_finish_record(writer->output, FXT_RECORD_SCHEDULING,
                      fxt_put(FXT_SCHEDULING_TYPE, FXT_WAKEUP) | fxt_put(FXT_SCHEDULING_CPU, cpu) |
                          fxt_put(FXT_SCHEDULING_ARG_COUNT, waker != 0),
                      waker != 0 ? 5 : 3);
}

// ---- Any record ----

static uint64_t any_thread_ref(struct fxt_writer *writer, struct fxt_koids koids)
{
    const uint8_t ref = writer->ref_by_tid[koids.tid % FXT_THREAD_HINTS];
    return ref != 0 && writer->tid_at[ref] == koids.tid && writer->pid_at[ref] == koids.pid
               ? ref
               : fxt_define_thread(writer, koids.pid, koids.tid);
}

// A record's words but for its arguments.
struct frame {
    uint64_t header;
    enum fxt_field count_field;
    uint64_t before[8];
    size_t before_count;
    size_t own_args; // that end `before`
    bool has_after;
    uint64_t after;
};

static void write_framed(struct fxt_output *output, const struct frame *frame,
                         const struct fxt_any_record *record)
{
    const size_t count = frame->own_args + record->args.count;
    const size_t added = min_size(record->added_count, FXT_MAX_ARGS - count);
    const size_t words = 1 + frame->before_count + record->args.size + added + frame->has_after;
    put_word(output, frame->header | fxt_put(FXT_RECORD_WORDS, words) |
                         fxt_put(frame->count_field, count + added));
    for (size_t i = 0; i < frame->before_count; i++)
        put_word(output, frame->before[i]);
    for (size_t i = 0; i < record->args.size; i++)
        put_word(output, record->args.words[i]);
    for (size_t i = 0; i < added; i++)
        put_word(output, record->added_args[i].header);
    if (frame->has_after)
        put_word(output, frame->after);
    output->records++;
}

void fxt_write_any_event(struct fxt_writer *writer, const struct fxt_any_record *record,
                         struct fxt_label *label, uint64_t extra)
{
    const uint64_t refs = label->refs != 0 ? label->refs : define_label(writer, label);
    const struct frame frame = {
        .header = refs | fxt_put(FXT_RECORD_TYPE, FXT_RECORD_EVENT) |
                  fxt_put(FXT_EVENT_TYPE, record->subtype) |
                  fxt_put(FXT_EVENT_THREAD, any_thread_ref(writer, record->thread.koids)),
        .count_field = FXT_EVENT_ARG_COUNT,
        .before = {record->ticks},
        .before_count = 1,
        .has_after = fxt_event_has_extra(record->subtype, true),
        .after = extra,
    };
    write_framed(writer->output, &frame, record);
}

static void write_legacy_switch(struct fxt_writer *writer, uint64_t ticks, struct fxt_scheduled out,
                                struct fxt_scheduled in, uint64_t fields)
{
    uint64_t out_ref = any_thread_ref(writer, out.koids);
    const uint64_t in_ref = any_thread_ref(writer, in.koids);
    // The second may have taken the first one's index.
    if (in_ref == out_ref && (in.koids.tid != out.koids.tid || in.koids.pid != out.koids.pid))
        out_ref = fxt_define_thread(writer, out.koids.pid, out.koids.tid);
    fxt_output_room(writer->output)[1] = ticks;
    fxt_finish_record(writer->output, FXT_RECORD_SCHEDULING,
                      fields | fxt_put(FXT_LEGACY_OUT_THREAD, out_ref) |
                          fxt_put(FXT_LEGACY_IN_THREAD, in_ref) |
                          fxt_put(FXT_LEGACY_OUT_PRIORITY, (uint8_t)out.weight) |
                          fxt_put(FXT_LEGACY_IN_PRIORITY, (uint8_t)in.weight),
                      2);
}

static void add_own_arg(struct frame *frame, struct fxt_arg arg)
{
    frame->before[frame->before_count] = arg.header;
    frame->before[frame->before_count + 1] = arg.value;
    frame->before_count += fxt_arg_words(arg);
    frame->own_args++;
}

void fxt_write_any_scheduling(struct fxt_writer *writer, const struct fxt_any_record *record,
                              struct fxt_scheduled other, uint16_t cpu, uint8_t state)
{
    if (record->subtype == FXT_LEGACY_SWITCH) {
        write_legacy_switch(writer, record->ticks, record->thread, other,
                            fxt_put(FXT_LEGACY_CPU, cpu) | fxt_put(FXT_LEGACY_STATE, state));
        return;
    }
    const bool is_switch = record->subtype == FXT_SWITCH;
    struct frame frame = {
        .header = fxt_put(FXT_RECORD_TYPE, FXT_RECORD_SCHEDULING) |
                  fxt_put(FXT_SCHEDULING_TYPE, record->subtype) | fxt_put(FXT_SCHEDULING_CPU, cpu) |
                  fxt_put(FXT_SWITCH_STATE, is_switch ? state : 0),
        .count_field = FXT_SCHEDULING_ARG_COUNT,
        .before = {record->ticks, fxt_koid(writer, record->thread.koids.tid),
                   fxt_koid(writer, other.koids.tid)},
        .before_count = is_switch ? 3 : 2,
    };
    if (record->args.count == 0 && is_switch && record->thread.has_weight)
        add_own_arg(&frame, fxt_int32_arg(KEY_OUTGOING_WEIGHT, record->thread.weight));
    if (record->args.count == 0 && is_switch && other.has_weight)
        add_own_arg(&frame, fxt_int32_arg(KEY_INCOMING_WEIGHT, other.weight));
    if (record->args.count == 0 && !is_switch && other.koids.tid != 0)
        add_own_arg(&frame,
                    fxt_any_arg(FXT_ARG_KOID, KEY_WAKER, fxt_koid(writer, other.koids.tid)));
    write_framed(writer->output, &frame, record);
}
