// The report's account of a conversion.
#include "support/story.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TEST(the_input_is_described)
{
    struct capture in = {0};
    kt_header(&in, 2500000);
    kt_kernel_names(&in);
    kt_live_names(&in);
    kt_switch(&in, 1000, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&in, 3500, 2, THREAD_IDLE, KT_READY, THREAD_B);
    const struct capture built = in;
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story->trace.ticks_per_second, 2500000000);
    assert_string_equal(ktrace2fxt_generation(story->converter), "2019");
    const struct {
        const char *keys;
        enum ktrace2fxt_figure figure;
        uint64_t value;
    } figures[] = {
        {"input bytes", KTRACE2FXT_INPUT_BYTES, built.size},
        {"input ticks_per_second", KTRACE2FXT_TICKS_PER_SECOND, 2500000000},
        {"input cpus", KTRACE2FXT_CPUS, 3},
        {"input duration_ns", KTRACE2FXT_DURATION_NS, 1000},
        {"records read", KTRACE2FXT_RECORDS_READ, built.records},
        {"records converted", KTRACE2FXT_RECORDS_CONVERTED, built.records},
        {"bytes_skipped", KTRACE2FXT_BYTES_SKIPPED, 0},
        {"output bytes", KTRACE2FXT_OUTPUT_BYTES, story->output.size},
        {"output records", KTRACE2FXT_OUTPUT_RECORDS, story->trace.records},
    };
    for (size_t i = 0; i < LENGTH_OF(figures); i++) {
        assert_int_equal(story_reported(story, figures[i].keys), figures[i].value);
        assert_int_equal(story_figure(story, figures[i].figure), figures[i].value);
    }
    story_free(story);
}

TEST(a_dropped_record_has_its_event_and_its_reason)
{
    struct capture in = kt_start();
    const uint64_t deepest = 200;
    for (uint64_t i = 0; i < deepest + 3; i++)
        kt_named(&in, 100 + i, (struct kt_named){KT_SCHED, KT_BEGIN, 0, THREAD_A, 0, {0}});
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, SLICES, "ktrace_ready"), deepest);
    assert_int_equal(story_reported(story, "records dropped"), 3);
    assert_int_equal(story_reported(story, "DURATION_BEGIN read"), deepest + 3);
    assert_int_equal(story_reported(story, "DURATION_BEGIN dropped"), 3);
    assert_int_equal(story_reported(story, "too-deep"), 3);
    story_free(story);
}

TEST(a_warning_is_listed_once_with_its_count_and_first_offset)
{
    struct capture in = kt_start();
    const size_t offset = in.size;
    for (uint64_t ticks = 100; ticks <= 300; ticks += 100) {
        kt_quad(&in, ticks, KT_EVENT(KT_ARCH, 0x2f0), THREAD_A, 0, 0, 0, 0);
        kt_probe(&in, ticks + 10, THREAD_A, 0);
    }
    struct story *story = story_of(&in, NULL);
    assert_string_equal(ktrace2fxt_warning(story->converter, 0)->code, "unknown-event");
    assert_null(ktrace2fxt_warning(story->converter, 1));
    assert_int_equal(story_reported(story, "warnings count"), 3);
    assert_int_equal(story_reported(story, "warnings first_offset"), offset);
    assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
    story_free(story);
}

// The sum of the numbers in the object that follows `start`: all, or those after `key`.
static uint64_t sum_in(const char *report, const char *start, const char *key)
{
    const char *at = strstr(report, start);
    assert_non_null(at);
    uint64_t sum = 0;
    at += strlen(start);
    for (int depth = 1; depth > 0; at++) {
        depth += (*at == '{') - (*at == '}');
        if (strncmp(at, key, strlen(key)) == 0)
            sum += strtoull(at + strlen(key), NULL, 10);
    }
    return sum;
}

TEST(the_parts_add_up_on_real_captures)
{
    static const struct {
        const char *name;
        const char *options;
        uint64_t records;
    } cases[] = {
        {"good-known-workload.ktrace", NULL, 5362},
        {"good-paused.ktrace", "wakeups", 12253},
        {"good-full-1mb.ktrace", "from=1s", 45068},
        {"good-irq-only.ktrace", "groups=irq", 10829},
        {"good-switches-small.ktrace", "process=worker", 29652},
    };
    const char *const columns[] = {"read", "converted", "filtered", "dropped"};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct capture in = kt_load(cases[i].name);
        struct story *story = story_of(&in, cases[i].options);
        assert_int_equal(story_reported(story, "records read"), cases[i].records);
        for (size_t column = 0; column < LENGTH_OF(columns); column++) {
            char key[32];
            snprintf(key, sizeof key, "\"%s\":", columns[column]);
            assert_int_equal(sum_in(story->report, "\"events\": {", key),
                             sum_in(story->report, "\"records\": {", key));
        }
        assert_int_equal(sum_in(story->report, "\"dropped\": {", ":"),
                         story_reported(story, "records dropped"));
        story_free(story);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_input_is_described),
        cmocka_unit_test(a_dropped_record_has_its_event_and_its_reason),
        cmocka_unit_test(a_warning_is_listed_once_with_its_count_and_first_offset),
        cmocka_unit_test(the_parts_add_up_on_real_captures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
