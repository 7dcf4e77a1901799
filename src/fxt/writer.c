#include "fxt/writer.h"

#include "fxt/names.h"

#include "base/bytes.h"

#include <string.h>

// The last string indexes are lent for one record at a time, once all others are taken. A record
// holds at most 32 strings.
enum {
    SCRATCH_REFS = 64,
    LAST_PERMANENT_REF = FXT_MAX_STRING_INDEX - SCRATCH_REFS,
};

// Returns how many words the text takes.
static size_t put_text(uint64_t *words, const char *text, size_t length)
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
    const char name[] = FXT_OWN_PROVIDER;
    const size_t words = 1 + put_text(fxt_output_room(output) + 1, name, strlen(name));
    fxt_finish_record(output, FXT_RECORD_METADATA,
                      fxt_put(FXT_METADATA_TYPE, FXT_METADATA_PROVIDER_INFO) |
                          fxt_put(FXT_PROVIDER_ID, provider_id) |
                          fxt_put(FXT_PROVIDER_NAME_LENGTH, strlen(name)),
                      words);
}

void fxt_write_provider_section(struct fxt_output *output, uint32_t provider_id)
{
    fxt_output_room(output);
    fxt_finish_record(output, FXT_RECORD_METADATA,
                      fxt_put(FXT_METADATA_TYPE, FXT_METADATA_PROVIDER_SECTION) |
                          fxt_put(FXT_PROVIDER_ID, provider_id),
                      1);
}

void fxt_write_rate(struct fxt_output *output, uint64_t ticks_per_second)
{
    fxt_output_room(output)[1] = ticks_per_second;
    fxt_finish_record(output, FXT_RECORD_INITIALIZATION, 0, 2);
}

void fxt_write_buffer_full(struct fxt_output *output, uint32_t provider_id)
{
    fxt_output_room(output);
    fxt_finish_record(output, FXT_RECORD_METADATA,
                      fxt_put(FXT_METADATA_TYPE, FXT_METADATA_PROVIDER_EVENT) |
                          fxt_put(FXT_PROVIDER_ID, provider_id),
                      1);
}

void fxt_write_source_note(struct fxt_output *output, uint8_t kind, bool is_stand_in)
{
    fxt_output_room(output);
    fxt_finish_record(output, FXT_RECORD_METADATA,
                      fxt_put(FXT_METADATA_TYPE, FXT_METADATA_SOURCE) |
                          fxt_put(FXT_SOURCE_KIND, kind) |
                          fxt_put(FXT_SOURCE_IS_STAND_IN, is_stand_in),
                      1);
}

void fxt_writer_start(struct fxt_writer *writer, struct fxt_output *output,
                      struct fxt_strings *strings, const char *const *fixed, size_t fixed_count)
{
    *writer = (struct fxt_writer){.output = output};
    for (size_t i = 0; i < fixed_count; i++)
        fxt_define_string(writer, fxt_intern(strings, fixed[i]));
    writer->process_ref = fxt_string_ref(writer, fxt_intern(strings, "process"));
}

uint16_t fxt_define_string(struct fxt_writer *writer, struct interned *string)
{
    if (string->length == 0)
        return 0;
    uint16_t ref = 0;
    if (writer->last_string_ref < LAST_PERMANENT_REF) {
        ref = string->ref = ++writer->last_string_ref;
    } else {
        writer->last_scratch = (uint16_t)((writer->last_scratch + 1) % SCRATCH_REFS);
        ref = (uint16_t)(LAST_PERMANENT_REF + 1 + writer->last_scratch);
    }
    const size_t words =
        1 + put_text(fxt_output_room(writer->output) + 1, string->text, string->length);
    fxt_finish_record(writer->output, FXT_RECORD_STRING,
                      fxt_put(FXT_STRING_INDEX, ref) | fxt_put(FXT_STRING_LENGTH, string->length),
                      words);
    return ref;
}

static uint64_t define_label(struct fxt_writer *writer, struct fxt_label *label)
{
    const uint16_t category = fxt_string_ref(writer, label->category);
    const uint16_t name = fxt_string_ref(writer, label->name);
    const uint64_t refs = fxt_put(FXT_EVENT_CATEGORY, category) | fxt_put(FXT_EVENT_NAME, name);
    if (category <= LAST_PERMANENT_REF && name <= LAST_PERMANENT_REF)
        label->refs = refs;
    return refs;
}

void fxt_define_thread(struct fxt_writer *writer, struct fxt_thread *thread)
{
    writer->last_thread_ref = (uint8_t)(writer->last_thread_ref % FXT_MAX_THREAD_INDEX + 1);
    writer->ref_by_tid[thread->tid % FXT_THREAD_HINTS] = writer->last_thread_ref;
    thread->ref = writer->last_thread_ref;
    writer->tid_at[thread->ref] = thread->tid;
    uint64_t *record = fxt_output_room(writer->output);
    record[1] = thread->pid;
    record[2] = thread->tid;
    fxt_finish_record(writer->output, FXT_RECORD_THREAD, fxt_put(FXT_THREAD_INDEX, thread->ref), 3);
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
static void write_object(struct fxt_output *output, enum fxt_object_type type, uint32_t koid,
                         const char *name, const struct fxt_arg *owner)
{
    const size_t length = strlen(name);
    uint64_t *record = fxt_output_room(output);
    record[1] = koid;
    size_t words = 2 + put_text(record + 2, name, length);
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

void fxt_write_process(struct fxt_output *output, uint32_t pid, const char *name)
{
    write_object(output, FXT_OBJECT_PROCESS, pid, name, NULL);
}

void fxt_write_thread(struct fxt_writer *writer, const struct fxt_thread *thread, const char *name)
{
    const struct fxt_arg owner = fxt_any_arg(FXT_ARG_KOID, writer->process_ref, thread->pid);
    write_object(writer->output, FXT_OBJECT_THREAD, thread->tid, name, &owner);
}

void fxt_write_wakeup(struct fxt_writer *writer, uint64_t ticks, uint8_t cpu, uint32_t tid,
                      const struct fxt_arg *waker)
{
    uint64_t *record = fxt_output_room(writer->output);
    record[1] = ticks;
    record[2] = tid;
    size_t words = 3;
    if (waker != NULL) {
        record[words++] = waker->header;
        record[words++] = waker->value;
    }
    fxt_finish_record(writer->output, FXT_RECORD_SCHEDULING,
                      fxt_put(FXT_SCHEDULING_TYPE, FXT_WAKEUP) | fxt_put(FXT_SCHEDULING_CPU, cpu) |
                          fxt_put(FXT_SCHEDULING_ARG_COUNT, waker != NULL),
                      words);
}
