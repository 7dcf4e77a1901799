#include "support/damage.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*seed >> 32);
}

void fill_with_noise(uint8_t *bytes, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(next_random(seed) >> 24);
}

size_t record_offset(const struct capture *capture, size_t index)
{
    size_t offset = 0;
    for (size_t i = 0; i < index; i++) {
        assert_true(offset < capture->size);
        offset += (capture->bytes[offset] & 0xfU) * 8;
    }
    return offset;
}

void pad_to(struct capture *capture, size_t block)
{
    kt_raw(capture, NULL, (block - capture->size % block) % block);
}

struct capture start_of(const struct capture *capture, size_t size)
{
    struct capture start = {0};
    kt_raw(&start, capture->bytes, size);
    return start;
}

void compare_outcome(struct capture *capture, struct outcome expected, const char *file, int line)
{
    struct story *story = story_of(capture, NULL);
    char wanted[256] = "";
    char actual[2048] = "";
    size_t used = 0;
    if (expected.warning != NULL)
        used = (size_t)snprintf(wanted, sizeof wanted, "%s at %" PRIu64 " x1\n", expected.warning,
                                expected.offset);
    snprintf(wanted + used, sizeof wanted - used, "damaged %d, %" PRIu64 " records\n",
             expected.is_damage, expected.records);

    used = 0;
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(story->converter, i)) != NULL; i++) {
        if (strcmp(warning->code, "missing-switch") != 0)
            used += (size_t)snprintf(actual + used, sizeof actual - used,
                                     "%s at %" PRIu64 " x%" PRIu64 "\n", warning->code,
                                     warning->first_offset, warning->count);
    }
    snprintf(actual + used, sizeof actual - used, "damaged %" PRIu64 ", %" PRIu64 " records\n",
             story_figure(story, KTRACE2FXT_DAMAGED), story_figure(story, KTRACE2FXT_RECORDS_READ));
    story_free(story);
    compare_story(actual, wanted, file, line);
}

void assert_refused(const void *bytes, size_t size, const char *options, const char *words)
{
    struct story *story =
        story_of_bytes(bytes, size, (struct story_setup){.options = options, .may_fail = true});
    const char *message = ktrace2fxt_error(story->converter);
    if (strstr(message, words) == NULL)
        fail_msg("\"%s\" is not in \"%s\"", words, message);
    assert_int_not_equal(story->status, KTRACE2FXT_OK);
    assert_int_equal(story->output.size, 0);
    story_free(story);
}
