#include "support/fxt_builder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    WORD = 8,
    GROWTH = 1 << 16,
    TYPE_EVENT = 4,
    TYPE_SCHEDULING = 8,
    TYPE_LARGE = 15,
};

static void *resize(void *memory, size_t size)
{
    void *resized = realloc(memory, size);
    if (resized == NULL)
        abort();
    return resized;
}

static uint64_t word_at(const struct fxt_file *file, size_t offset)
{
    uint64_t word = 0;
    for (size_t i = WORD; i-- > 0;)
        word = word << 8 | file->bytes[offset + i];
    return word;
}

static void set_word(struct fxt_file *file, size_t offset, uint64_t word)
{
    for (size_t i = 0; i < WORD; i++)
        file->bytes[offset + i] = (uint8_t)(word >> 8 * i);
}

static void add_to_header(struct fxt_file *file, uint64_t amount)
{
    set_word(file, file->last_record, word_at(file, file->last_record) + amount);
}

void fx_free(struct fxt_file *file)
{
    free(file->bytes);
    *file = (struct fxt_file){0};
}

void fx_raw(struct fxt_file *file, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (file->size % GROWTH == 0)
            file->bytes = resize(file->bytes, file->size + GROWTH);
        set_word(file, file->size, words[i]);
        file->size += WORD;
    }
}

void fx_word(struct fxt_file *file, uint64_t word)
{
    fx_raw(file, &word, 1);
    add_to_header(file, 1 << 4);
}

size_t fx_record(struct fxt_file *file, uint64_t header_without_size)
{
    file->last_record = file->size;
    fx_word(file, header_without_size);
    return file->last_record;
}

void fx_text(struct fxt_file *file, const char *text)
{
    const size_t length = strlen(text);
    for (size_t at = 0; at < length; at += WORD) {
        fx_word(file, 0);
        memcpy(file->bytes + file->size - WORD, text + at, length - at < WORD ? length - at : WORD);
    }
}

uint64_t fx_inline_ref(const char *text)
{
    return *text != '\0' ? 0x8000 + strlen(text) : 0;
}

size_t fx_provider(struct fxt_file *file, uint32_t id, const char *name)
{
    fx_record(file, 1 << 16 | (uint64_t)id << 20 | (uint64_t)strlen(name) << 52);
    fx_text(file, name);
    return file->last_record;
}

size_t fx_rate(struct fxt_file *file, uint64_t ticks_per_second)
{
    fx_record(file, 1);
    fx_word(file, ticks_per_second);
    return file->last_record;
}

size_t fx_string(struct fxt_file *file, uint32_t index, const char *text)
{
    fx_record(file, 2 | index << 16 | (uint64_t)strlen(text) << 32);
    fx_text(file, text);
    return file->last_record;
}

static size_t name_object(struct fxt_file *file, uint64_t type, uint64_t koid, const char *name)
{
    fx_record(file, 7 | type << 16 | fx_inline_ref(name) << 24);
    fx_word(file, koid);
    fx_text(file, name);
    return file->last_record;
}

size_t fx_name_process(struct fxt_file *file, uint64_t pid, const char *name)
{
    return name_object(file, 1, pid, name);
}

size_t fx_name_thread(struct fxt_file *file, struct fx_thread thread, const char *name)
{
    name_object(file, 2, thread.tid, name);
    fx_arg(file, FX_KOID, "process", thread.pid);
    return file->last_record;
}

struct fxt_file fx_story(void)
{
    struct fxt_file file = {0};
    FX_RAW(&file, 0x0016547846040010);
    fx_provider(&file, 1, "test");
    fx_rate(&file, 1000000000);
    fx_name_process(&file, 100, "p");
    fx_name_process(&file, 200, "q");
    fx_name_thread(&file, FX_A, "a");
    fx_name_thread(&file, FX_B, "b");
    fx_name_thread(&file, FX_C, "c");
    return file;
}

static void put_thread(struct fxt_file *file, struct fx_thread thread)
{
    fx_word(file, thread.pid);
    fx_word(file, thread.tid);
}

size_t fx_switch(struct fxt_file *file, uint64_t ticks, uint8_t cpu, struct fx_thread outgoing,
                 struct fx_thread incoming, unsigned state)
{
    const uint64_t outgoing_priority = outgoing.tid != 0 ? 16 : 0;
    const uint64_t incoming_priority = incoming.tid != 0 ? 16 : 0;
    fx_record(file, TYPE_SCHEDULING | (uint64_t)cpu << 16 | state << 24 | outgoing_priority << 44 |
                        incoming_priority << 52);
    fx_word(file, ticks);
    put_thread(file, outgoing);
    put_thread(file, incoming);
    return file->last_record;
}

size_t fx_wakeup(struct fxt_file *file, uint64_t ticks, struct fx_thread thread)
{
    fx_record(file, TYPE_SCHEDULING | UINT64_C(2) << 60);
    fx_word(file, ticks);
    fx_word(file, thread.tid);
    return file->last_record;
}

size_t fx_event(struct fxt_file *file, enum fx_event_type type, uint64_t ticks,
                struct fx_thread thread, const char *label, uint64_t extra)
{
    char category[64] = "";
    const char *name = strchr(label, '/') + 1;
    memcpy(category, label, (size_t)(name - 1 - label));
    fx_record(file, TYPE_EVENT | (uint64_t)type << 16 | fx_inline_ref(category) << 32 |
                        fx_inline_ref(name) << 48);
    fx_word(file, ticks);
    put_thread(file, thread);
    fx_text(file, category);
    fx_text(file, name);
    if (type != FX_BEGIN && type != FX_END)
        fx_word(file, extra);
    return file->last_record;
}

static void count_arg(struct fxt_file *file)
{
    const uint64_t type = word_at(file, file->last_record) & 0xf;
    const size_t format_word = file->last_record + WORD;
    if (type == TYPE_LARGE)
        set_word(file, format_word, word_at(file, format_word) + (UINT64_C(1) << 32));
    else if (type == TYPE_EVENT)
        add_to_header(file, 1 << 20);
    else
        add_to_header(file, type == TYPE_SCHEDULING ? 1 << 16 : UINT64_C(1) << 40);
}

static void add_arg(struct fxt_file *file, enum fx_arg_type type, const char *name, uint64_t value,
                    const char *text)
{
    // An event's extra word follows its arguments, so it is taken off and put back.
    const uint64_t header = word_at(file, file->last_record);
    const uint64_t event_type = header >> 16 & 0xf;
    const bool has_extra =
        (header & 0xf) == TYPE_EVENT && event_type != FX_BEGIN && event_type != FX_END;
    const uint64_t extra = word_at(file, file->size - WORD);
    if (has_extra) {
        file->size -= WORD;
        add_to_header(file, 0 - UINT64_C(16));
    }
    const bool is_in_header = type <= FX_UINT32 || type == FX_STRING || type == FX_BOOL;
    const size_t start = file->size;
    fx_word(file, type | fx_inline_ref(name) << 16 | (is_in_header ? value << 32 : 0));
    fx_text(file, name);
    fx_text(file, text);
    if (!is_in_header)
        fx_word(file, value);
    set_word(file, start, word_at(file, start) | (file->size - start) / WORD << 4);
    count_arg(file);
    if (has_extra)
        fx_word(file, extra);
}

void fx_arg(struct fxt_file *file, enum fx_arg_type type, const char *name, uint64_t value)
{
    add_arg(file, type, name, value, "");
}

void fx_string_arg(struct fxt_file *file, const char *name, const char *value)
{
    add_arg(file, FX_STRING, name, fx_inline_ref(value), value);
}

struct fxt_file fx_load(const char *path)
{
    char full_path[1024];
    snprintf(full_path, sizeof full_path, "%s/../%s", TESTDATA_DIR, path);
    FILE *stream = fopen(full_path, "rb");
    assert_non_null(stream);
    struct fxt_file file = {0};
    for (size_t got = GROWTH; got == GROWTH; file.size += got) {
        file.bytes = resize(file.bytes, file.size + GROWTH);
        got = fread(file.bytes + file.size, 1, GROWTH, stream);
    }
    fclose(stream);
    return file;
}

static bool keep_text(void *context, const void *bytes, size_t size)
{
    struct inspection *inspection = context;
    inspection->text = resize(inspection->text, inspection->length + size + 1);
    memcpy(inspection->text + inspection->length, bytes, size);
    inspection->length += size;
    inspection->text[inspection->length] = '\0';
    return true;
}

struct inspection *inspect_file(enum question_kind mode, const struct fxt_file *file,
                                const char *options)
{
    char words[256];
    snprintf(words, sizeof words, "%s", options != NULL ? options : "");
    struct inspection *inspection = resize(NULL, sizeof *inspection);
    *inspection = (struct inspection){.status = KTRACE2FXT_OK};
    keep_text(inspection, "", 0);
    inspection->inspector = ktrace2fxt_new(keep_text, inspection);
    pipeline_ask(inspection->inspector,
                 (struct question){.kind = mode, .as_json = strstr(words, "json") != NULL});
    for (char *word = strtok(words, " "); word != NULL; word = strtok(NULL, " ")) {
        char *equals = strchr(word, '=');
        if (equals != NULL) {
            *equals = '\0';
            assert_int_equal(ktrace2fxt_set(inspection->inspector, word, equals + 1),
                             KTRACE2FXT_OK);
        }
    }
    inspection->status = ktrace2fxt_feed(inspection->inspector, file->bytes, file->size);
    if (inspection->status == KTRACE2FXT_OK)
        inspection->status = ktrace2fxt_finish(inspection->inspector);
    return inspection;
}

void inspection_free(struct inspection *inspection)
{
    ktrace2fxt_free(inspection->inspector);
    free(inspection->text);
    free(inspection);
}

const struct ktrace2fxt_warning *inspection_warning(const struct inspection *inspection,
                                                    const char *code)
{
    for (size_t i = 0;; i++) {
        const struct ktrace2fxt_warning *warning = ktrace2fxt_warning(inspection->inspector, i);
        if (warning == NULL || strcmp(warning->code, code) == 0)
            return warning;
    }
}

void assert_printed(const struct inspection *inspection, const char *expected)
{
    if (strstr(inspection->text, expected) == NULL) {
        fprintf(stderr, "%.4000s\n", inspection->text);
        fail_msg("the output above lacks: %s", expected);
    }
}
