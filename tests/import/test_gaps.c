// Pauses and full buffers: both are ordinary, both are marked, and nothing is drawn across them.
#include "support/story.h"

enum {
    USABLE_MEBIBYTE = 1024 * 1024 - 256,
};

// Thread a is in a syscall on CPU 0 when tracing stops at tick 200.
static struct capture stopped(void)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_channel(&in, 150, THREAD_A, 2000, 2001);
    kt_enter(&in, 200, 0, SYS_NANOSLEEP);
    return in;
}

TEST(no_run_or_slice_crosses_a_pause)
{
    struct capture in = stopped();
    const size_t offset = in.size;
    kt_live_names(&in);
    kt_enter(&in, 9000, 0, SYS_CHANNEL_READ);
    kt_exit(&in, 9100, 0, SYS_CHANNEL_READ);
    kt_switch(&in, 9200, 0, THREAD_B, KT_BLOCKED, THREAD_IDLE);
    struct story *story = story_of(&in, NULL);
    assert_story(story, RUNS | SLICES | ARGS,
                 "100..200 cpu 0 runs a, then blocked\n"
                 "200..200 a: nanosleep unfinished=true\n"
                 "9000..9200 cpu 0 runs b, then blocked\n"
                 "9000..9100 b: channel_read\n");
    assert_int_equal(story_count(story, EVENTS, "200 ktrace2fxt: tracing paused"), 1);
    assert_int_equal(story_count(story, EVENTS, "duration_ns=8800"), 1);
    const struct ktrace2fxt_warning *warning = story_warning(story, "tracing-paused");
    assert_non_null(warning);
    assert_int_equal(warning->first_offset, offset);
    assert_false(warning->is_damage);
    assert_null(story_warning(story, "missing-switch"));
    story_free(story);
}

TEST(an_exit_after_a_pause_is_not_joined_to_an_entry_before_it)
{
    struct capture in = stopped();
    kt_live_names(&in);
    kt_switch(&in, 9000, 1, THREAD_IDLE, KT_READY, THREAD_A);
    kt_exit(&in, 9100, 1, SYS_NANOSLEEP);
    assert_told(&in, NULL, SLICES | ARGS,
                "200..200 a: nanosleep unfinished=true\n"
                "9000..9100 a: nanosleep began_before_trace=true\n");
}

TEST(events_may_precede_the_names_that_show_the_pause)
{
    struct capture in = stopped();
    kt_switch(&in, 9000, 1, THREAD_IDLE, KT_READY, THREAD_B);
    kt_live_names(&in);
    kt_switch(&in, 9200, 1, THREAD_B, KT_BLOCKED, THREAD_IDLE);
    assert_told(&in, NULL, RUNS,
                "100..200 cpu 0 runs a, then blocked\n"
                "9000..9200 cpu 1 runs b, then blocked\n");
}

TEST(a_long_silence_is_no_pause)
{
    struct capture in = stopped();
    kt_exit(&in, 5000000000, 0, SYS_NANOSLEEP);
    struct story *story = story_of(&in, NULL);
    assert_story(story, SLICES | ARGS, "200..5000000000 a: nanosleep\n");
    assert_null(ktrace2fxt_warning(story->converter, 0));
    story_free(story);
}

TEST(each_pause_is_marked)
{
    struct capture in = stopped();
    for (uint64_t ticks = 10000; ticks <= 30000; ticks += 10000) {
        kt_live_names(&in);
        for (uint64_t i = 0; i < 100; i++)
            kt_probe(&in, ticks + i, THREAD_A, 0);
    }
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, INSTANTS, "tracing paused"), 3);
    assert_int_equal(story_warning(story, "tracing-paused")->count, 3);
    story_free(story);
}

// The first write may have been read in the pause.
TEST(messages_pair_anew_after_a_pause)
{
    struct capture in = stopped();
    kt_write(&in, 210, THREAD_C, 2000, 8);
    kt_live_names(&in);
    kt_write(&in, 9000, THREAD_C, 2000, 8);
    kt_read(&in, 9100, THREAD_B, 2001, 8);
    assert_told(&in, NULL, ARROWS, "9000 c write -> 9100 b read inferred\n");
}

TEST(a_named_flow_does_not_cross_a_pause)
{
    struct capture in = stopped();
    kt_named(&in, 210, (struct kt_named){KT_SCHED, KT_FLOW | KT_BEGIN, 0, THREAD_C, 2, {7, 0}});
    kt_live_names(&in);
    kt_named(&in, 9000, (struct kt_named){KT_SCHED, KT_FLOW | KT_END, 0, THREAD_B, 2, {7, 0}});
    assert_told(&in, NULL, ARROWS, "");
}

TEST(a_kernel_threads_address_may_change_hands_in_a_pause)
{
    struct capture in = kt_start();
    kt_name(&in, KT_KTHREAD_NAME, 0x60009000, 0, "before");
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, 0x60009000);
    kt_switch(&in, 200, 0, 0x60009000, KT_BLOCKED, THREAD_IDLE);
    kt_live_names(&in);
    kt_name(&in, KT_KTHREAD_NAME, 0x60009000, 0, "after");
    kt_switch(&in, 9000, 0, THREAD_IDLE, KT_READY, 0x60009000);
    kt_switch(&in, 9100, 0, 0x60009000, KT_BLOCKED, THREAD_IDLE);
    assert_told(&in, NULL, RUNS,
                "100..200 cpu 0 runs before, then blocked\n"
                "9000..9100 cpu 0 runs after, then blocked\n");
}

// `kept` bytes of the last record, a quad, lie within `size`.
static struct story *convert_filled(size_t size, size_t kept)
{
    struct capture in = stopped();
    uint64_t ticks = 1000;
    if ((size - kept - in.size) % 16 != 0)
        kt_named(&in, ticks++, (struct kt_named){KT_PROBE, 0, 0, THREAD_A, 1, {0}});
    while (in.size < size - kept)
        kt_probe(&in, ticks++, THREAD_A, 0);
    kt_delete(&in, ticks, THREAD_A, 3000);
    in.size = size;
    return story_of(&in, NULL);
}

TEST(a_full_buffer_is_marked_wherever_it_cuts_its_last_record)
{
    for (size_t kept = 8; kept <= 32; kept += 8) {
        struct story *story = convert_filled(USABLE_MEBIBYTE, kept);
        assert_int_equal(story_count(story, INSTANTS, "ktrace2fxt: buffer full"), 1);
        assert_int_equal(story->trace.buffer_full_events, 1);
        assert_non_null(story_warning(story, "buffer-full"));
        assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
        assert_int_equal(story_figure(story, KTRACE2FXT_BYTES_SKIPPED), kept % 32);
        story_free(story);
    }
}

TEST(a_buffer_that_is_nearly_full_is_whole)
{
    struct story *story = convert_filled(USABLE_MEBIBYTE - 8, 32);
    assert_int_equal(story_count(story, INSTANTS, "ktrace2fxt: "), 0);
    assert_int_equal(story->trace.buffer_full_events, 0);
    assert_null(ktrace2fxt_warning(story->converter, 0));
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_run_or_slice_crosses_a_pause),
        cmocka_unit_test(an_exit_after_a_pause_is_not_joined_to_an_entry_before_it),
        cmocka_unit_test(events_may_precede_the_names_that_show_the_pause),
        cmocka_unit_test(a_long_silence_is_no_pause),
        cmocka_unit_test(each_pause_is_marked),
        cmocka_unit_test(messages_pair_anew_after_a_pause),
        cmocka_unit_test(a_named_flow_does_not_cross_a_pause),
        cmocka_unit_test(a_kernel_threads_address_may_change_hands_in_a_pause),
        cmocka_unit_test(a_full_buffer_is_marked_wherever_it_cuts_its_last_record),
        cmocka_unit_test(a_buffer_that_is_nearly_full_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
