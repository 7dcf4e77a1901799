// Runs every mode that prints on any bytes. Beyond not crashing, each must print only safe text,
// and the same text however the input is cut. --why itself asserts that its steps add up.
#include "base/bytes.h"
#include "base/utf8.h"
#include "pipeline/pipeline.h"

#include <stdlib.h>
#include <string.h>

struct transcript {
    char *text;
    size_t length;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool keep_text(void *context, const void *bytes, size_t size)
{
    // Indexed strings can make a dump thousands of times longer than its input.
    const size_t enough = (size_t)1 << 20;
    struct transcript *transcript = context;
    if (transcript->length > enough)
        return false;
    char *text = realloc(transcript->text, transcript->length + size);
    if (text == NULL)
        abort();
    transcript->text = text;
    memcpy(text + transcript->length, bytes, size);
    transcript->length += size;
    return true;
}

static void require_safe(const char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint32_t code_point = (uint8_t)text[at];
        const size_t size = code_point < 0x80
                                ? 1
                                : utf8_decode((const uint8_t *)text + at, length - at, &code_point);
        require(size > 0);
        require(code_point == '\n' || (code_point >= ' ' && code_point < 0x7f) ||
                code_point >= 0xa0);
        at += size;
    }
}

static void set_filters(struct ktrace2fxt *inspector, size_t choice)
{
    static const char *const filters[][2] = {
        {"from", "20ns"}, {"to", "2ms"},    {"groups", "sched,syscall,channel"},
        {"process", "0"}, {"process", "p"},
    };
    for (size_t i = 0; i < COUNT_OF(filters) && choice % 4 == 0; i++) {
        if ((choice / 4 >> i & 1) != 0)
            require(ktrace2fxt_set(inspector, filters[i][0], filters[i][1]) == KTRACE2FXT_OK);
    }
}

static struct transcript inspect(enum question_kind mode, const uint8_t *data, size_t size,
                                 size_t piece)
{
    // The options come from the length, so that a seed is a plain trace file.
    const size_t choice = size / 8;
    struct transcript transcript = {0};
    struct ktrace2fxt *inspector = ktrace2fxt_new(keep_text, &transcript);
    require(inspector != NULL);
    struct transcript saved = {0};
    const bool saves = mode == QUESTION_WHY && choice % 2 == 0;
    pipeline_ask(inspector, (struct question){.kind = mode,
                                              .as_json = choice % 3 == 0,
                                              .save = saves ? keep_text : NULL,
                                              .save_context = &saved});
    if (mode == QUESTION_SLOWEST && choice % 5 == 0)
        require(ktrace2fxt_set(inspector, "top", "0") == KTRACE2FXT_OK);
    if (mode == QUESTION_WHY && choice % 5 == 0)
        require(ktrace2fxt_set(inspector, "at", "300ns") == KTRACE2FXT_OK);
    if (mode == QUESTION_DIAGNOSE && choice % 4 != 0)
        require(ktrace2fxt_set(inspector, "over", "1ns") == KTRACE2FXT_OK);
    if (mode >= QUESTION_SLOWEST && choice % 11 == 0)
        require(ktrace2fxt_set(inspector, "name", "*a*") == KTRACE2FXT_OK);
    set_filters(inspector, choice);
    for (size_t at = 0; at < size; at += piece)
        ktrace2fxt_feed(inspector, data + at, min_size(piece, size - at));
    const enum ktrace2fxt_status status = ktrace2fxt_finish(inspector);
    require(status != KTRACE2FXT_MISUSE && status != KTRACE2FXT_NO_MEMORY);
    if (status == KTRACE2FXT_OK)
        require_safe(transcript.text, transcript.length);
    require_safe(ktrace2fxt_error(inspector), strlen(ktrace2fxt_error(inspector)));
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(inspector, i)) != NULL; i++)
        require_safe(warning->message, strlen(warning->message));
    ktrace2fxt_free(inspector);
    free(saved.text);
    return transcript;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const enum question_kind modes[] = {QUESTION_DUMP,    QUESTION_CHECK, QUESTION_STATS,
                                        QUESTION_SLOWEST, QUESTION_WHY,   QUESTION_DIAGNOSE};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const struct transcript whole = inspect(modes[i], data, size, size);
        // One mode in turn is also run in pieces, which keeps the fuzzer fast.
        if (size % 7 == i) {
            const struct transcript cut = inspect(modes[i], data, size, 13);
            require(cut.length == whole.length);
            require(whole.length == 0 || memcmp(cut.text, whole.text, whole.length) == 0);
            free(cut.text);
        }
        free(whole.text);
    }
    return 0;
}
