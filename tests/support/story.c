#include "support/story.h"

#include "support/own_check.h"

#include <stdlib.h>
#include <string.h>

static bool collect(void *context, const void *bytes, size_t size)
{
    kt_raw(context, bytes, size);
    return true;
}

static enum ktrace2fxt_status set_options(struct ktrace2fxt *converter, const char *options)
{
    char *words = strdup(options != NULL ? options : "");
    assert_non_null(words);
    enum ktrace2fxt_status status = KTRACE2FXT_OK;
    char *rest = NULL;
    for (char *name = strtok_r(words, " ", &rest); name != NULL && status == KTRACE2FXT_OK;
         name = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(name, '=');
        if (value != NULL)
            *value++ = '\0';
        status = ktrace2fxt_set(converter, name, value);
    }
    free(words);
    return status;
}

static void check_output(struct story *story, struct story_setup setup)
{
    if (!check_fxt(story->output.bytes, story->output.size,
                   setup.is_copied_fxt ? CHECK_FRAMING : CHECK_EVERYTHING, &story->trace))
        fail_msg("the output is unsound: %s", story->trace.problem);
    const char *problem =
        setup.is_copied_fxt ? NULL : own_check(story->output.bytes, story->output.size);
    if (problem != NULL)
        fail_msg("the output fails --check: %s", problem);
    if (setup.options != NULL && strstr(setup.options, "no-wakeups") != NULL)
        assert_int_equal(story->trace.wakeups.count, 0);
    assert_int_equal(story_figure(story, KTRACE2FXT_OUTPUT_BYTES), story->output.size);
    assert_int_equal(story_figure(story, KTRACE2FXT_OUTPUT_RECORDS), story->trace.records);
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_READ),
                     story_figure(story, KTRACE2FXT_RECORDS_CONVERTED) +
                         story_figure(story, KTRACE2FXT_RECORDS_FILTERED) +
                         story_figure(story, KTRACE2FXT_RECORDS_DROPPED));
}

struct story *story_of_bytes(const uint8_t *bytes, size_t size, struct story_setup setup)
{
    struct story *story = calloc(1, sizeof *story);
    if (story == NULL)
        abort();
    story->converter = ktrace2fxt_new(collect, &story->output);
    assert_non_null(story->converter);
    story->status = set_options(story->converter, setup.options);
    const size_t piece = setup.piece_size > 0 ? setup.piece_size : size;
    for (size_t at = 0; at < size && story->status == KTRACE2FXT_OK; at += piece)
        story->status =
            ktrace2fxt_feed(story->converter, bytes + at, piece < size - at ? piece : size - at);
    if (story->status == KTRACE2FXT_OK)
        story->status = ktrace2fxt_finish(story->converter);
    if (story->status != KTRACE2FXT_OK) {
        if (!setup.may_fail)
            fail_msg("the conversion failed: %s", ktrace2fxt_error(story->converter));
        return story;
    }
    struct capture report = {0};
    assert_int_equal(ktrace2fxt_write_report(story->converter, collect, &report), KTRACE2FXT_OK);
    kt_raw(&report, NULL, 1);
    story->report = (char *)report.bytes;
    check_output(story, setup);
    return story;
}

struct story *story_of(struct capture *capture, const char *options)
{
    struct story *story =
        story_of_bytes(capture->bytes, capture->size, (struct story_setup){.options = options});
    kt_free(capture);
    return story;
}

void story_free(struct story *story)
{
    ktrace2fxt_free(story->converter);
    seen_free(&story->trace);
    kt_free(&story->output);
    free(story->report);
    free(story->text);
    free(story);
}

size_t story_count(struct story *story, unsigned parts, const char *words)
{
    story_text(story, parts);
    size_t count = 0;
    for (char *line = story->text; *line != '\0';) {
        char *next = line + strcspn(line, "\n") + 1;
        const char first_of_next = *next;
        *next = '\0';
        count += strstr(line, words) != NULL;
        *next = first_of_next;
        line = next;
    }
    return count;
}

const struct ktrace2fxt_warning *story_warning(const struct story *story, const char *code)
{
    for (size_t i = 0;; i++) {
        const struct ktrace2fxt_warning *warning = ktrace2fxt_warning(story->converter, i);
        if (warning == NULL || strcmp(warning->code, code) == 0)
            return warning;
    }
}

uint64_t story_figure(const struct story *story, enum ktrace2fxt_figure figure)
{
    return ktrace2fxt_figure(story->converter, figure);
}

uint64_t story_reported(const struct story *story, const char *keys)
{
    const char *at = story->report;
    while (*keys != '\0') {
        const size_t length = strcspn(keys, " ");
        char quoted[80] = "\"";
        assert_true(length + 4 <= sizeof quoted);
        memcpy(quoted + 1, keys, length);
        memcpy(quoted + 1 + length, "\":", 3);
        at = strstr(at, quoted);
        if (at == NULL)
            return 0;
        at += length + 3;
        keys += length + (keys[length] == ' ');
    }
    return strtoull(at, NULL, 10);
}

void compare_story(const char *actual, const char *expected, const char *file, int line)
{
    if (strcmp(actual, expected) == 0)
        return;
    print_error("expected:\n%s", expected);
    print_error("but got:\n%s", actual);
    _fail(file, line);
}

void compare_told(struct capture *capture, const char *options, unsigned parts,
                  const char *expected, const char *file, int line)
{
    struct story *story = story_of(capture, options);
    compare_story(story_text(story, parts), expected, file, line);
    story_free(story);
}
