// Each generation of ktrace is recognised from its bytes, and read as its kernel meant it.
#include "support/damage.h"
#include "support/layouts.h"

#include <stdio.h>

static const char TIMELINE[] = "100..200 cpu 0 runs a, then blocked\n"
                               "120 a write -> 220 b read\n"
                               "200..300 cpu 0 runs b, then dead\n"
                               "400..500 cpu 0 runs a, then blocked\n";

static void assert_shown(struct capture *capture, const char *options, const char *words)
{
    struct story *story = story_of(capture, options);
    if (story_count(story, EVERYTHING | THREADS | CATEGORIES, words) != 1)
        fail_msg("\"%s\" is not once in:\n%s", words, story->text);
    assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
    story_free(story);
}

// The story without its last switch, so that thread a runs on.
static struct capture continued(enum layout layout)
{
    struct capture capture = layout_story(layout);
    capture.size -= layout == LAYOUT_2022 ? 56 : 32;
    return capture;
}

TEST(one_story_gives_one_timeline_in_every_layout)
{
    for (enum layout layout = 0; layout < LAYOUTS; layout++) {
        struct capture capture = layout_story(layout);
        const uint64_t records = capture.records;
        struct story *story = story_of(&capture, NULL);
        assert_string_equal(ktrace2fxt_generation(story->converter), layout_name(layout));
        assert_story(story, RUNS | ARROWS, TIMELINE);
        assert_int_equal(story_count(story, THREADS, "thread a in p\n"), 1);
        assert_int_equal(story_count(story, THREADS, "thread b in q\n"), 1);
        assert_int_equal(story_count(story, EVENTS, "a: page_fault vaddr=0x100002000 flags=51"),
                         layout >= LAYOUT_2016_09);
        assert_int_equal(story_count(story, SLICES, "130..140 a: page_fault"),
                         layout >= LAYOUT_2017_11);
        assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_CONVERTED), records);
        assert_int_equal(story_warning(story, "idle-threads-assumed") != NULL,
                         layout == LAYOUT_MAGENTA_V1);
        assert_null(story_warning(story, "generation-assumed"));
        story_free(story);
    }
}

TEST(every_generation_can_be_asked_for_by_name)
{
    for (enum layout layout = 0; layout < LAYOUTS; layout++) {
        char option[64];
        snprintf(option, sizeof option, "generation=%s-x86", layout_name(layout));
        struct capture capture = layout_story(layout);
        assert_told(&capture, option, RUNS | ARROWS, TIMELINE);
    }
    assert_refused("", 0, "generation=1999", "magenta-v1");
}

TEST(the_option_overrides_what_the_bytes_show)
{
    struct capture capture = layout_story(LAYOUT_2018_09);
    assert_shown(&capture, "generation=2019", "runs b, then suspended");
}

static struct capture nameless_switch(unsigned raw_state)
{
    struct capture capture = {0};
    kt_header(&capture, 1000000);
    kt_switch(&capture, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&capture, 200, 0, THREAD_A, raw_state, THREAD_IDLE);
    return capture;
}

TEST(doubt_is_told_only_where_it_changes_the_result)
{
    struct capture capture = nameless_switch(6);
    assert_outcome(&capture, .warning = "generation-assumed", .records = 4);
    capture = nameless_switch(3);
    assert_outcome(&capture, .records = 4);
    capture = nameless_switch(7);
    assert_outcome(&capture, .records = 4);
}

TEST(threads_that_never_return_from_state_6_have_died)
{
    struct capture capture = nameless_switch(6);
    for (uint32_t i = 1; i <= 4; i++) {
        kt_switch(&capture, 200 + i * 100, 0, THREAD_IDLE, KT_READY, 3000 + i);
        kt_switch(&capture, 250 + i * 100, 0, 3000 + i, 6, THREAD_IDLE);
    }
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, RUNS, "then dead"), 5);
    story_free(story);
}

TEST(state_0_was_suspended_in_2016)
{
    struct capture capture = continued(LAYOUT_2016_09);
    kt_quad(&capture, 600, KT_CONTEXT_SWITCH, THREAD_A, 0, 0, 0x9000, 0x801000);
    assert_shown(&capture, NULL, "400..600 cpu 0 runs a, then suspended");
}

TEST(old_statuses_and_signals_keep_their_meaning)
{
    static const struct {
        enum layout layout;
        uint32_t signals;
        int32_t status;
        const char *words;
    } cases[] = {
        {LAYOUT_2017_04_03, 0, -23, "ZX_ERR_TIMED_OUT"},
        {LAYOUT_2017_04_03, 0, -24, "ZX_ERR_CANCELED"},
        {LAYOUT_2017_04_03, 0, -25, "ZX_ERR_PEER_CLOSED"},
        {LAYOUT_2017_04_03, 0, -21, "status -21"},
        {LAYOUT_2017_04_13, 0, -23, "ZX_ERR_CANCELED"},
        {LAYOUT_MAGENTA_V1, 1 << 3, 0, "USER_SIGNAL_0"},
        {LAYOUT_2017_03, 1 << 3, 0, "SIGNALED"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        const enum layout layout = cases[i].layout;
        struct capture capture = continued(layout);
        layout_quad(&capture, layout, 600, KT_WAIT_ONE, THREAD_A, 77, 1, 5000, 0);
        layout_quad(&capture, layout, 700, KT_WAIT_ONE_DONE, THREAD_A, 77, cases[i].signals,
                    (uint32_t)cases[i].status, 0);
        assert_shown(&capture, NULL, cases[i].words);
    }
}

TEST(vectors_are_named_as_their_kernel_numbered_them)
{
    static const struct {
        enum layout layout;
        uint32_t vector;
        const char *words;
    } cases[] = {
        {LAYOUT_2017_10, 0xf3, "irq 0xf3 (IPI generic)"},
        {LAYOUT_2017_10, 0xf5, "irq 0xf5 (IPI halt)"},
        {LAYOUT_2017_11, 0xf4, "irq 0xf4 (IPI generic)"},
        {LAYOUT_2018_03, 0xf6, "irq 0xf6 (IPI halt)"},
        {LAYOUT_2019, 0xf7, "irq 0xf7 (IPI halt)"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct capture capture = continued(cases[i].layout);
        kt_tiny(&capture, 600, KT_IRQ_ENTER, 0, cases[i].vector);
        kt_tiny(&capture, 610, KT_IRQ_EXIT, 0, cases[i].vector);
        assert_shown(&capture, NULL, cases[i].words);
    }
}

TEST(old_vcpu_exits_take_their_names_from_the_one_table)
{
    struct capture capture = continued(LAYOUT_2018_05);
    kt_quad(&capture, 600, KT_VCPU_ENTER, THREAD_A, 0, 0, 0, 0);
    kt_quad(&capture, 700, KT_VCPU_EXIT, THREAD_A, KT_EXIT_CPUID, 0, 0, 0);
    assert_shown(&capture, NULL, "exit:cpuid\n");

    // The first ones were short, and had a CPU for a thread.
    capture = continued(LAYOUT_2018_03);
    kt_tiny(&capture, 600, KT_VCPU_ENTER, 0, 0);
    kt_name(&capture, KT_VCPU_META, 9, 0, "exit:hlt");
    kt_tiny(&capture, 700, KT_VCPU_EXIT, 0, 0);
    assert_shown(&capture, NULL, "exit:hlt\n");
}

TEST(old_processor_trace_numbers_follow_from_process_creation)
{
    struct capture capture = continued(LAYOUT_2017_03);
    kt_quad(&capture, 600, KT_PROC_CREATE, THREAD_A, 3000, 0, 0, 0);
    kt_quad(&capture, 610, KT_EVENT(KT_ARCH, 0x202), THREAD_A, 3000, 0, 0x5000, 0);
    kt_quad(&capture, 620, KT_EVENT(KT_ARCH, 0x201), THREAD_A, 0, 0, 0, 0);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, EVENTS, "610 a: ipt_process_create process=3000"), 1);
    assert_int_equal(story_count(story, EVENTS, "620 a: ipt_stop"), 1);
    story_free(story);
}

TEST(later_groups_and_events_are_read)
{
    struct capture capture = continued(LAYOUT_2021);
    kt_name(&capture, KT_PROBE_NAME, 3, 0, "load");
    kt_tiny(&capture, 600, KT_EVENT(0x100, 0x032), 0, SYS_NANOSLEEP);
    kt_tiny(&capture, 610, KT_EVENT(0x100, 0x033), 0, SYS_NANOSLEEP);
    kt_quad(&capture, 620, KT_EVENT(0x200, 0x036), THREAD_A, 1, 2, 0x22, 0);
    kt_quad(&capture, 630, KT_EVENT(0x200, 0x037), THREAD_A, 1, 2, 0x22, 0);
    const unsigned counter = KT_ON_CPU | KT_BEGIN | KT_END;
    kt_named(&capture, 640, (struct kt_named){KT_SCHED, counter, 3, 0, 2, {2, (uint64_t)-7}});
    const unsigned parts[] = {KT_BEGIN, KT_BEGIN | KT_END, KT_END};
    for (uint32_t i = 0; i < LENGTH_OF(parts); i++)
        kt_named(&capture, 650 + 10 * i,
                 (struct kt_named){KT_SCHED, KT_ON_CPU | KT_FLOW | parts[i], 3, i, 2, {0, 0}});
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, SLICES, "600..610 a: nanosleep"), 1);
    assert_int_equal(story_count(story, EVENTS, "620..630 a: access_fault vaddr=0x100000002"), 1);
    assert_int_equal(story_count(story, EVENTS, "640 cpu-0: counter load 2 arg0=-7"), 1);
    assert_story(story, ARROWS,
                 "120 a write -> 220 b read\n"
                 "650 cpu-0 load -> 660 cpu-1 load\n"
                 "660 cpu-1 load -> 670 cpu-2 load\n");
    story_free(story);
}

TEST(a_deadline_is_neither_a_priority_nor_an_address)
{
    struct capture capture = continued(LAYOUT_2021);
    kt_name(&capture, KT_THREAD_NAME, 1040, 0, "worker");
    kt_quad(&capture, 600, KT_CONTEXT_SWITCH, THREAD_A, 1040, 0x1f100300, 0, 10000000);
    kt_quad(&capture, 700, KT_CONTEXT_SWITCH, 1040, THREAD_A, 0x101f0300, 10000000, 0);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, RUNS, "600..700 cpu 0 runs worker, then blocked"), 1);
    assert_int_equal(story_count(story, THREADS, "thread worker in kernel"), 1);
    story_free(story);
}

TEST(padding_of_any_size_is_skipped_whatever_it_holds)
{
    for (uint8_t words = 1; words <= 14; words++) {
        struct capture capture = continued(LAYOUT_2021);
        const size_t padding = kt_raw(&capture, NULL, 8);
        const uint64_t records = capture.records - 1;
        for (size_t i = 0; i < 7; i++)
            kt_enter(&capture, 450, 0, SYS_NANOSLEEP);
        capture.size = padding + (size_t)words * 8;
        capture.bytes[padding] = words;
        kt_probe(&capture, 600, THREAD_A, 0);
        assert_outcome(&capture, .records = records + 1);
    }
}

// The names are kept, and then come the newest records, hours later.
TEST(a_circular_buffer_starts_in_the_middle_of_things)
{
    const uint64_t late = UINT64_C(20000000000000);
    struct capture capture = {0};
    kt_header(&capture, 1000000);
    kt_name(&capture, KT_SYSCALL_NAME, SYS_NANOSLEEP, 0, "nanosleep");
    kt_name(&capture, KT_THREAD_NAME, 1030, 0, "idle 0");
    kt_raw(&capture, "\x01\0\0\0old", 8);
    kt_tiny(&capture, late, KT_EVENT(0x100, 0x033), 0, SYS_NANOSLEEP);
    kt_read(&capture, late + 10, 5000, 2001, 8);
    kt_quad(&capture, late + 20, KT_CONTEXT_SWITCH, 5000, 1030, 0x00100300, 0, 0);
    struct story *story = story_of(&capture, NULL);
    assert_null(ktrace2fxt_warning(story->converter, 0));
    assert_int_equal(story_count(story, THREADS, "thread thread 5000 in unknown process"), 1);
    assert_int_equal(story_count(story, RUNS, "20000000000020 cpu 0 runs thread 5000"), 1);
    story_free(story);
}

TEST(a_record_may_lag_behind_the_oldest_that_a_circular_buffer_kept)
{
    const uint64_t first = UINT64_C(20000000000);
    struct capture capture = {0};
    kt_header(&capture, 1000000);
    kt_name(&capture, KT_THREAD_NAME, 1030, 0, "idle 0");
    for (uint64_t i = 0; i < 40; i++)
        kt_read(&capture, i == 30 ? first - 14000000 : first + i, 5000, 2001, 8);
    struct story *story = story_of(&capture, NULL);
    assert_null(ktrace2fxt_warning(story->converter, 0));
    assert_int_equal(story_count(story, EVENTS, ": read"), 40);
    story_free(story);
}

static struct capture with_vector_14(const char *exit_name)
{
    struct capture capture = nameless_switch(KT_BLOCKED);
    if (exit_name != NULL)
        kt_name(&capture, KT_VCPU_EXIT_META, 2, 0, exit_name);
    kt_switch(&capture, 300, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_tiny(&capture, 310, KT_IRQ_ENTER, 0, 14);
    kt_tiny(&capture, 320, KT_IRQ_EXIT, 0, 14);
    return capture;
}

TEST(vector_14_is_an_ordinary_interrupt_on_arm64)
{
    const char *const interrupt = "310..320 cpu-0: irq 0xe\n";
    struct capture capture = with_vector_14("exit:wfi_instruction");
    assert_told(&capture, NULL, SLICES, interrupt);
    capture = with_vector_14(NULL);
    assert_told(&capture, "generation=arm64", SLICES, interrupt);
    capture = with_vector_14(NULL);
    assert_outcome(&capture, .warning = "architecture-assumed", .records = 7);
}

TEST(an_unknown_version_needs_the_option)
{
    struct capture capture = layout_story(LAYOUT_2019);
    capture.bytes[18] = 3;
    assert_refused(capture.bytes, capture.size, NULL, "--generation");
    assert_told(&capture, "generation=2019", RUNS | ARROWS, TIMELINE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_story_gives_one_timeline_in_every_layout),
        cmocka_unit_test(every_generation_can_be_asked_for_by_name),
        cmocka_unit_test(the_option_overrides_what_the_bytes_show),
        cmocka_unit_test(doubt_is_told_only_where_it_changes_the_result),
        cmocka_unit_test(threads_that_never_return_from_state_6_have_died),
        cmocka_unit_test(state_0_was_suspended_in_2016),
        cmocka_unit_test(old_statuses_and_signals_keep_their_meaning),
        cmocka_unit_test(vectors_are_named_as_their_kernel_numbered_them),
        cmocka_unit_test(old_vcpu_exits_take_their_names_from_the_one_table),
        cmocka_unit_test(old_processor_trace_numbers_follow_from_process_creation),
        cmocka_unit_test(later_groups_and_events_are_read),
        cmocka_unit_test(a_deadline_is_neither_a_priority_nor_an_address),
        cmocka_unit_test(padding_of_any_size_is_skipped_whatever_it_holds),
        cmocka_unit_test(a_circular_buffer_starts_in_the_middle_of_things),
        cmocka_unit_test(a_record_may_lag_behind_the_oldest_that_a_circular_buffer_kept),
        cmocka_unit_test(vector_14_is_an_ordinary_interrupt_on_arm64),
        cmocka_unit_test(an_unknown_version_needs_the_option),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
