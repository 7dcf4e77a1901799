// Converts any bytes. The output must pass the independent check and our own --check, the report
// must add up, and neither may depend on how the input is cut.
#include "ktrace2fxt.h"
#include "support/fxt_check.h"
#include "support/own_check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct buffer {
    uint8_t *bytes;
    size_t size;
};

struct conversion {
    struct ktrace2fxt *converter;
    enum ktrace2fxt_status status;
    struct buffer output;
    struct buffer report;
};

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "fuzz_convert: %s\n", what);
        abort();
    }
}

static bool keep(void *context, const void *bytes, size_t size)
{
    struct buffer *buffer = context;
    uint8_t *grown = realloc(buffer->bytes, buffer->size + size + 1);
    if (grown == NULL)
        abort();
    memcpy(grown + buffer->size, bytes, size);
    buffer->bytes = grown;
    buffer->size += size;
    return true;
}

// Half of all lengths give no options.
static void set_options(struct ktrace2fxt *converter, size_t length)
{
    static const char *const options[][2] = {
        {"wakeups", NULL},
        {"from", "200ns"},
        {"to", "2ms"},
        {"groups", "sched,channel"},
        {"groups", "syscall,irq,probe"},
        {"process", "0"},
        {"process", "p"},
        {"provider-id", "7"},
        {"ticks-per-second", "1000"},
        {"ticks-per-second", "2400000000"},
        {"generation", "2016-09"},
        {"generation", "2018-03"},
        {"generation", "2022-arm64"},
    };
    const size_t count = sizeof options / sizeof options[0];
    uint32_t choice = (uint32_t)length * UINT32_C(2654435761) >> 8;
    const uint32_t how_many = choice % 2 == 0 ? 0 : 1 + choice / 2 % 3;
    choice /= 6;
    for (uint32_t i = 0; i < how_many; i++, choice /= (uint32_t)count) {
        const char *const *option = options[choice % count];
        require(ktrace2fxt_set(converter, option[0], option[1]) == KTRACE2FXT_OK,
                "a good option was refused");
    }
}

static void convert(struct conversion *result, const uint8_t *data, size_t size, size_t piece)
{
    *result = (struct conversion){0};
    result->converter = ktrace2fxt_new(keep, &result->output);
    require(result->converter != NULL, "no converter");
    // The options come from the length, so that a seed is a plain capture.
    set_options(result->converter, size);
    for (size_t at = 0; at < size; at += piece)
        ktrace2fxt_feed(result->converter, data + at, piece < size - at ? piece : size - at);
    result->status = ktrace2fxt_finish(result->converter);
    if (result->status == KTRACE2FXT_OK)
        ktrace2fxt_write_report(result->converter, keep, &result->report);
}

static void release(struct conversion *conversion)
{
    ktrace2fxt_free(conversion->converter);
    free(conversion->output.bytes);
    free(conversion->report.bytes);
}

static bool are_same(const struct buffer *a, const struct buffer *b)
{
    return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
}

static void check_figures(const struct conversion *result, size_t input_size)
{
    uint64_t figures[KTRACE2FXT_DAMAGED + 1];
    for (size_t i = 0; i <= KTRACE2FXT_DAMAGED; i++)
        figures[i] = ktrace2fxt_figure(result->converter, (enum ktrace2fxt_figure)i);
    const uint64_t read = figures[KTRACE2FXT_RECORDS_READ];
    const uint64_t converted = figures[KTRACE2FXT_RECORDS_CONVERTED];
    const uint64_t skipped = figures[KTRACE2FXT_BYTES_SKIPPED];
    require(converted <= read && read - converted == figures[KTRACE2FXT_RECORDS_FILTERED] +
                                                         figures[KTRACE2FXT_RECORDS_DROPPED],
            "the records do not add up");
    require(figures[KTRACE2FXT_INPUT_BYTES] == input_size, "the input's size is wrong");
    require(skipped <= input_size && read <= (input_size - skipped) / 8,
            "more was read than there is");
    require(figures[KTRACE2FXT_OUTPUT_BYTES] == result->output.size, "the output's size is wrong");
    for (size_t i = 0; i < result->report.size; i++)
        require(result->report.bytes[i] >= ' ' || result->report.bytes[i] == '\n',
                "a control code in the report");
}

static void check_output(const struct conversion *result)
{
    // FXT input is copied, faults and all. A record too large to hold back stays cut.
    const bool is_copy = strncmp(ktrace2fxt_generation(result->converter), "fxt", 3) == 0;
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(result->converter, i)) != NULL; i++) {
        if (is_copy && strstr(warning->message, "large record") != NULL)
            return;
    }
    struct seen_trace trace;
    const bool is_sound = check_fxt(result->output.bytes, result->output.size,
                                    is_copy ? CHECK_FRAMING : CHECK_EVERYTHING, &trace);
    require(is_sound, trace.problem);
    require(trace.records == ktrace2fxt_figure(result->converter, KTRACE2FXT_OUTPUT_RECORDS),
            "the count of output records is wrong");
    seen_free(&trace);
    const char *problem = is_copy ? NULL : own_check(result->output.bytes, result->output.size);
    require(problem == NULL, problem);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct conversion whole;
    convert(&whole, data, size, size);
    if (whole.status == KTRACE2FXT_OK) {
        check_figures(&whole, size);
        check_output(&whole);
    } else {
        require(whole.status == KTRACE2FXT_BAD_INPUT || whole.status == KTRACE2FXT_BAD_OPTION,
                "an unexpected failure");
        require(whole.output.size == 0, "output before a refusal");
        require(ktrace2fxt_error(whole.converter)[0] != '\0', "a refusal with no message");
    }
    // Only some inputs are also run in pieces, which keeps the fuzzer fast.
    if (size % 11 == 1) {
        struct conversion cut;
        convert(&cut, data, size, 1 + size % 97);
        require(cut.status == whole.status && are_same(&cut.output, &whole.output) &&
                    are_same(&cut.report, &whole.report),
                "the result depends on how the input is cut");
        release(&cut);
    }
    release(&whole);
    return 0;
}
