// Writes FXT records, and keeps the string and thread tables that make them short. It defines an
// index before its first use and reuses indexes when a table is full, so callers never think of
// either. The inline functions serve the importer, and those named "any" take every id and record.
#ifndef FXT_WRITER_H
#define FXT_WRITER_H

#include "base/hints.h"
#include "base/list.h"
#include "fxt/names.h"
#include "fxt/output.h"
#include "fxt/strings.h"
#include "fxt/tables.h"
#include "fxt/writer_args.h"

// A tid is never 0, and always comes with the same pid.
struct fxt_thread {
    uint32_t pid;
    uint32_t tid;
    uint32_t ref; // where it last was in the table; checked at each use, so copies are fine
};

// An event's category and name.
struct fxt_label {
    uint64_t refs; // both, as header bits, once they have permanent indexes; 0 until then
    struct interned *category;
    struct interned *name;
};

struct fxt_event {
    enum fxt_event_type type;
    struct fxt_thread *thread;
    struct fxt_label *label;
    uint64_t ticks;
    const struct fxt_arg *args;
    size_t arg_count;
    uint64_t extra; // an end time, or the id of a counter, flow or async span
};

struct fxt_switch {
    uint64_t ticks;
    struct fxt_thread out;
    struct fxt_thread in;
    uint8_t cpu;
    uint8_t out_state; // enum fxt_thread_state
    uint8_t out_priority;
    uint8_t in_priority;
};

// A thread with its priority or, in a switch of subtype 1, its weight.
struct fxt_scheduled {
    struct fxt_koids koids;
    int32_t weight;
    bool has_weight;
};

struct fxt_any_record {
    uint64_t ticks;
    uint8_t subtype; // enum fxt_event_type, or enum fxt_scheduling_type
    struct fxt_scheduled thread;
    struct fxt_args args;
    const struct fxt_arg *added_args; // of one word each; left out if there is no room
    size_t added_count;
};

enum {
    FXT_THREAD_HINTS = 1024,
    // The last string indexes are lent for one record at a time, once all others are taken. A
    // record holds at most 32 strings.
    FXT_LENT_REFS = 64,
    FXT_LAST_PERMANENT_REF = FXT_MAX_STRING_INDEX - FXT_LENT_REFS,
};

struct fxt_writer {
    struct fxt_output *output; // NULL until it is started
    uint64_t tid_at[FXT_MAX_THREAD_INDEX + 1];
    uint64_t pid_at[FXT_MAX_THREAD_INDEX + 1];
    uint8_t ref_by_tid[FXT_THREAD_HINTS]; // finds a thread whose own ref is out of date
    uint8_t last_thread_ref;
    uint16_t last_lent;
    uint64_t ticks_per_second;
    struct fxt_strings *strings;
    struct list texts; // struct interned, by ref from 1

    // Unless it is NULL, the writer is given numbers for threads and processes, which this knows.
    uint64_t (*koid_of)(const void *numbering, uint64_t number);
    const void *numbering;
};

static inline uint64_t fxt_koid(const struct fxt_writer *writer, uint64_t id)
{
    return writer->koid_of != NULL ? writer->koid_of(writer->numbering, id) : id;
}

static inline struct fxt_koids fxt_koids(const struct fxt_writer *writer, struct fxt_koids ids)
{
    return (struct fxt_koids){fxt_koid(writer, ids.pid), fxt_koid(writer, ids.tid)};
}

// Strings can be given their refs from then on. Starting it writes those, and the rate.
void fxt_writer_init(struct fxt_writer *writer, struct fxt_strings *strings);
void fxt_writer_start(struct fxt_writer *writer, struct fxt_output *output,
                      uint64_t ticks_per_second);

// A writer with strings of its own, as fxt_writer_init() leaves it.
struct fxt_writer *fxt_writer_new(struct heap *heap);

// Writes a rate, unless it holds already.
void fxt_use_rate(struct fxt_writer *writer, uint64_t ticks_per_second);

// These come before fxt_writer_start(), or stand alone around copied records.
void fxt_write_magic(struct fxt_output *output);
void fxt_write_provider(struct fxt_output *output, uint32_t provider_id);
void fxt_write_named_provider(struct fxt_output *output, uint32_t provider_id, const char *name);
void fxt_write_section(struct fxt_output *output, uint32_t provider_id);
void fxt_write_rate(struct fxt_output *output, uint64_t ticks_per_second);

// Names are UTF-8 of at most FXT_MAX_TEXT bytes.
void fxt_write_process(struct fxt_output *output, uint64_t pid, const char *name);
void fxt_write_thread(struct fxt_output *output, struct fxt_koids koids, const char *name);

void fxt_write_buffer_full(struct fxt_output *output, uint32_t provider_id);

// `waker` is a tid, or 0.
void fxt_write_wakeup(struct fxt_writer *writer, uint64_t ticks, uint8_t cpu, uint32_t tid,
                      uint32_t waker);
void fxt_write_event(struct fxt_writer *writer, const struct fxt_event *event);

void fxt_write_any_event(struct fxt_writer *writer, const struct fxt_any_record *record,
                         struct fxt_label *label, uint64_t extra);

// `other` is the incoming thread, or the waker. Without `args`, the weights and the waker make
// them.
void fxt_write_any_scheduling(struct fxt_writer *writer, const struct fxt_any_record *record,
                              struct fxt_scheduled other, uint16_t cpu, uint8_t state);

// Whether Perfetto takes this side of a struct fxt_switch for idle.
static inline bool fxt_is_idle(struct fxt_thread thread, uint8_t priority)
{
    return thread.pid == 0 && priority == 0;
}

// What makes Perfetto take a thread of process 0 for idle, in a switch of this subtype.
static inline struct fxt_scheduled fxt_idle(struct fxt_koids koids, uint8_t subtype)
{
    return (struct fxt_scheduled){koids, subtype == FXT_LEGACY_SWITCH ? 0 : INT32_MIN, true};
}

// Returns how many words the text takes.
size_t fxt_put_text(uint64_t *words, const char *text, size_t length);

static inline bool fxt_has_free_refs(const struct fxt_writer *writer)
{
    return writer->texts.count < FXT_LAST_PERMANENT_REF;
}

uint16_t fxt_define_string(struct fxt_writer *writer, struct interned *string);
uint8_t fxt_define_thread(struct fxt_writer *writer, uint64_t pid, uint64_t tid);

// When the table is full, a ref holds only for the next record.
static inline uint16_t fxt_string_ref(struct fxt_writer *writer, struct interned *string)
{
    return string->ref != 0 ? string->ref : fxt_define_string(writer, string);
}

// Puts the header on the record that has been built in the output's room.
static inline void fxt_finish_record(struct fxt_output *output, enum fxt_record_type type,
                                     uint64_t fields, size_t words)
{
    *output->next = fxt_put(FXT_RECORD_TYPE, type) | fxt_put(FXT_RECORD_WORDS, words) | fields;
    fxt_output_commit(output, words);
}

// What is left of writing an event when all is defined and there is room. `refs` is the label's.
static ALWAYS_INLINE void fxt_put_event(struct fxt_writer *writer, const struct fxt_event *event,
                                        uint64_t refs)
{
    struct fxt_output *output = writer->output;
    uint64_t *record = output->next;
    const uint64_t header = refs | fxt_put(FXT_RECORD_TYPE, FXT_RECORD_EVENT) |
                            fxt_put(FXT_EVENT_THREAD, event->thread->ref) |
                            fxt_put(FXT_EVENT_TYPE, event->type) |
                            fxt_put(FXT_EVENT_ARG_COUNT, event->arg_count);
    size_t words = 2;
    for (size_t i = 0; i < event->arg_count; i++) {
        record[words] = event->args[i].header;
        record[words + 1] = event->args[i].value;
        words += fxt_arg_words(event->args[i]);
    }
    if (event->type != FXT_BEGIN && event->type != FXT_END)
        record[words++] = event->extra;
    record[0] = header | fxt_put(FXT_RECORD_WORDS, words);
    fxt_output_commit(output, words);
    record[1] = event->ticks; // apart from the header, or gcc joins the two stores at a loss
    // Another core has just read this buffer.
    PREFETCH(record + FXT_ROOM_WORDS);
}

// Does nothing, and returns false, if anything must be defined or flushed first.
static ALWAYS_INLINE bool fxt_write_event_fast(struct fxt_writer *writer,
                                               const struct fxt_event *event)
{
    if (event->label->refs == 0 || writer->tid_at[event->thread->ref] != event->thread->tid ||
        writer->output->next >= writer->output->limit)
        return false;
    fxt_put_event(writer, event, event->label->refs);
    return true;
}

// Brings the thread's ref up to date. Returns whether that took an index from another thread.
static inline bool fxt_update_ref(struct fxt_writer *writer, struct fxt_thread *thread)
{
    if (writer->tid_at[thread->ref] == thread->tid)
        return false;
    thread->ref = writer->ref_by_tid[thread->tid % FXT_THREAD_HINTS];
    if (writer->tid_at[thread->ref] == thread->tid)
        return false;
    thread->ref = fxt_define_thread(writer, thread->pid, thread->tid);
    return true;
}

static inline void fxt_write_switch(struct fxt_writer *writer, struct fxt_switch *change)
{
    fxt_update_ref(writer, &change->out);
    if (fxt_update_ref(writer, &change->in))
        fxt_update_ref(writer, &change->out);
    fxt_output_room(writer->output)[1] = change->ticks;
    fxt_finish_record(writer->output, FXT_RECORD_SCHEDULING,
                      fxt_put(FXT_LEGACY_CPU, change->cpu) |
                          fxt_put(FXT_LEGACY_STATE, change->out_state) |
                          fxt_put(FXT_LEGACY_OUT_THREAD, change->out.ref) |
                          fxt_put(FXT_LEGACY_IN_THREAD, change->in.ref) |
                          fxt_put(FXT_LEGACY_OUT_PRIORITY, change->out_priority) |
                          fxt_put(FXT_LEGACY_IN_PRIORITY, change->in_priority),
                      2);
}

#endif
