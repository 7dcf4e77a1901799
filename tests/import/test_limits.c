// Past each limit of docs/limits.md the conversion goes on, says so, and stays sound.
#include "support/damage.h"

#include <stdio.h>

enum {
    FIRST_KOID = 10000
};

// The story is checked as it is made. What follows the excess must still be right.
static void assert_degrades(struct capture *capture, uint64_t ticks, const char *code)
{
    kt_switch(capture, ticks + 100, 3, THREAD_IDLE, KT_READY, THREAD_D);
    kt_switch(capture, ticks + 200, 3, THREAD_D, KT_SUSPENDED, THREAD_IDLE);
    const uint64_t records = capture->records;
    struct story *story = story_of(capture, NULL);
    assert_non_null(story_warning(story, code));
    assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_READ), records);
    assert_int_equal(story_count(story, RUNS, "then suspended"), 1);
    story_free(story);
}

TEST(forty_thousand_threads_keep_their_names)
{
    const uint32_t count = 40000;
    char name[32];
    struct capture capture = kt_start();
    for (uint32_t i = 0; i < count; i++) {
        snprintf(name, sizeof name, "worker-%u", (unsigned)i);
        kt_name(&capture, KT_THREAD_NAME, FIRST_KOID + i, PROCESS_P, name);
    }
    for (uint32_t i = 0; i < count; i++)
        kt_probe(&capture, 100 + i, FIRST_KOID + i, 0);
    struct story *story = story_of(&capture, NULL);
    assert_null(ktrace2fxt_warning(story->converter, 0));
    for (uint32_t i = 0; i < count; i++) {
        snprintf(name, sizeof name, "worker-%u", (unsigned)i);
        assert_true(seen_text_is(seen_task(&story->trace, FIRST_KOID + i, false)->name, name));
    }
    story_free(story);
}

TEST(too_many_live_threads)
{
    const uint32_t count = 140000;
    struct capture capture = kt_start();
    for (uint32_t i = 0; i < count; i++) {
        kt_switch(&capture, 100 + 2 * i, 0, FIRST_KOID + i, KT_BLOCKED, FIRST_KOID + i + 1);
        kt_enter(&capture, 101 + 2 * i, 0, SYS_PORT_WAIT);
    }
    assert_degrades(&capture, 100 + 2 * count, "thread-limit");
}

TEST(too_many_channel_ends)
{
    const uint32_t count = 70000;
    struct capture capture = kt_start();
    for (uint32_t i = 0; i < count; i++)
        kt_channel(&capture, 100 + i, THREAD_A, FIRST_KOID + 2 * i, FIRST_KOID + 2 * i + 1);
    assert_degrades(&capture, 100 + count, "channel-limit");
}

TEST(too_many_unread_messages)
{
    const uint32_t count = 60000;
    struct capture capture = kt_start();
    kt_channel(&capture, 50, THREAD_A, 2000, 2001);
    for (uint32_t i = 0; i < count; i++)
        kt_write(&capture, 100 + i, THREAD_A, 2000, 8);
    assert_degrades(&capture, 100 + count, "message-limit");
}

TEST(too_many_open_flows)
{
    const uint32_t count = 140000;
    struct capture capture = kt_start();
    for (uint32_t i = 0; i < count; i++)
        kt_named(&capture, 100 + i,
                 (struct kt_named){KT_SCHED, KT_FLOW | KT_BEGIN, 0, THREAD_A, 2, {i, 0}});
    assert_degrades(&capture, 100 + count, "flow-limit");
}

TEST(slices_nested_too_deep)
{
    const uint32_t depth = 300;
    struct capture capture = kt_start();
    for (uint32_t i = 0; i < 2 * depth; i++)
        kt_named(&capture, 100 + i,
                 (struct kt_named){KT_SCHED, i < depth ? KT_BEGIN : KT_END, 0, THREAD_A, 0, {0}});
    assert_degrades(&capture, 100 + 2 * depth, "depth-limit");
}

TEST(too_many_names)
{
    const uint32_t count = 270000;
    struct capture capture = kt_start();
    for (uint32_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "probe-%u", (unsigned)i);
        kt_name(&capture, KT_PROBE_NAME, 1, 0, name);
        kt_probe(&capture, 100 + i, THREAD_A, 1);
    }
    assert_degrades(&capture, 100 + count, "name-limit");
}

TEST(all_256_cpus_can_be_used)
{
    struct capture capture = kt_start();
    for (uint32_t i = 0; i < 512; i++) {
        const uint32_t thread = FIRST_KOID + i % 256;
        kt_switch(&capture, 100 + i, (uint8_t)i, i < 256 ? THREAD_IDLE : thread,
                  i < 256 ? KT_READY : KT_BLOCKED, i < 256 ? thread : THREAD_IDLE);
    }
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_figure(story, KTRACE2FXT_CPUS), 256);
    assert_int_equal(story_count(story, RUNS, "then blocked"), 256);
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forty_thousand_threads_keep_their_names),
        cmocka_unit_test(too_many_live_threads),
        cmocka_unit_test(too_many_channel_ends),
        cmocka_unit_test(too_many_unread_messages),
        cmocka_unit_test(too_many_open_flows),
        cmocka_unit_test(slices_nested_too_deep),
        cmocka_unit_test(too_many_names),
        cmocka_unit_test(all_256_cpus_can_be_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
