// Builds FXT files for tests, and runs the inspection modes on them. The layouts are written out
// from the format's description and share nothing with src/fxt, so a fault there cannot hide.
#ifndef SUPPORT_FXT_BUILDER_H
#define SUPPORT_FXT_BUILDER_H

#include "pipeline/pipeline.h"

// Starts as all zeros.
struct fxt_file {
    uint8_t *bytes;
    size_t size;
    size_t last_record; // its offset
};

struct fx_thread {
    uint64_t pid;
    uint64_t tid;
};

// The threads that fx_story() names: a and c in process p, b in process q.
#define FX_IDLE ((struct fx_thread){0, 0})
#define FX_A ((struct fx_thread){100, 101})
#define FX_B ((struct fx_thread){200, 201})
#define FX_C ((struct fx_thread){100, 102})

enum fx_state {
    FX_PREEMPTED = 1,
    FX_BLOCKED = 3,
};

enum fx_event_type {
    FX_INSTANT,
    FX_COUNTER,
    FX_BEGIN,
    FX_END,
    FX_COMPLETE,
    FX_ASYNC_BEGIN,
    FX_ASYNC_INSTANT,
    FX_ASYNC_END,
    FX_FLOW_BEGIN,
    FX_FLOW_STEP,
    FX_FLOW_END,
};

enum fx_arg_type {
    FX_NULL,
    FX_INT32,
    FX_UINT32,
    FX_INT64,
    FX_UINT64,
    FX_DOUBLE,
    FX_STRING,
    FX_POINTER,
    FX_KOID,
    FX_BOOL,
};

void fx_free(struct fxt_file *file);

// ---- Word by word. A record's size grows with what is put in it. ----

// Returns the record's offset, as do the functions for whole records below.
size_t fx_record(struct fxt_file *file, uint64_t header_without_size);
void fx_word(struct fxt_file *file, uint64_t word);
void fx_text(struct fxt_file *file, const char *text);
uint64_t fx_inline_ref(const char *text);

// Adds words that belong to no record.
void fx_raw(struct fxt_file *file, const uint64_t *words, size_t count);
#define FX_RAW(file, ...)                                                                          \
    fx_raw(file, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / 8)

// ---- Whole records, with every string and thread inline ----

// The magic, a provider whose tick is a nanosecond, and the names of FX_A, FX_B and FX_C.
struct fxt_file fx_story(void);

size_t fx_provider(struct fxt_file *file, uint32_t id, const char *name);
size_t fx_rate(struct fxt_file *file, uint64_t ticks_per_second);
size_t fx_string(struct fxt_file *file, uint32_t index, const char *text);
size_t fx_name_process(struct fxt_file *file, uint64_t pid, const char *name);
size_t fx_name_thread(struct fxt_file *file, struct fx_thread thread, const char *name);
size_t fx_switch(struct fxt_file *file, uint64_t ticks, uint8_t cpu, struct fx_thread outgoing,
                 struct fx_thread incoming, unsigned state);
size_t fx_wakeup(struct fxt_file *file, uint64_t ticks, struct fx_thread thread);

// `label` is "category/name". `extra` is left out of a begin or an end.
size_t fx_event(struct fxt_file *file, enum fx_event_type type, uint64_t ticks,
                struct fx_thread thread, const char *label, uint64_t extra);

// These add an argument to the last record.
void fx_arg(struct fxt_file *file, enum fx_arg_type type, const char *name, uint64_t value);
void fx_string_arg(struct fxt_file *file, const char *name, const char *value);

// ---- Inspecting ----

struct inspection {
    struct ktrace2fxt *inspector;
    enum ktrace2fxt_status status; // the first that was not OK
    char *text;
    size_t length;
};

// `options` is NULL, or words such as "json from=20ns process=p".
struct inspection *inspect_file(enum question_kind mode, const struct fxt_file *file,
                                const char *options);
void inspection_free(struct inspection *inspection);

// Returns the warning with that code, or NULL.
const struct ktrace2fxt_warning *inspection_warning(const struct inspection *inspection,
                                                    const char *code);

// Fails the test unless the output holds `expected`.
void assert_printed(const struct inspection *inspection, const char *expected);

// Reads any file, given by its path from the top of the repository.
struct fxt_file fx_load(const char *path);

#endif
