// Each thing that can be wrong with a capture gets its own warning and offset, and costs no more
// than it must.
#include "support/damage.h"
#include "support/layouts.h"

#include <string.h>

#define SECOND UINT64_C(1000000000)

// Thread a runs from tick `from`, and makes `calls` syscalls, one every 100 ticks.
static void add_calls(struct capture *capture, uint64_t from, size_t calls)
{
    kt_switch(capture, from, 0, THREAD_IDLE, KT_READY, THREAD_A);
    for (size_t i = 0; i < calls; i++) {
        kt_enter(capture, from + 100 * i + 10, 0, SYS_NANOSLEEP);
        kt_exit(capture, from + 100 * i + 20, 0, SYS_NANOSLEEP);
    }
    kt_switch(capture, from + 100 * calls, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
}

static struct capture busy_capture(void)
{
    struct capture capture = kt_start();
    add_calls(&capture, 10 * SECOND, 20);
    return capture;
}

TEST(the_real_dumps_give_their_true_records)
{
    static const struct {
        const char *name;
        struct outcome outcome;
    } cases[] = {
        {"good-rawdump-zero-tail.ktrace", {"zero-tail", 224120, false, 9754}},
        {"good-rawdump-stale-tail.ktrace", {"stale-tail", 75216, false, 3355}},
        {"good-full-1mb.ktrace", {"buffer-full", MIB - 256 - 24, false, 45068}},
        {"good-full-1mb-rawdump.ktrace", {"buffer-full", MIB - 248, false, 45069}},
        {"good-rewound-not-restarted.ktrace", {"rewound-not-restarted", 5416, false, 173 + 9994}},
        {"good-paused.ktrace", {"tracing-paused", 149712, false, 12253}},
        {"bad-irq-only-unwritten-slot.ktrace", {"hole", 179944, true, 10525}},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct capture capture = kt_load(cases[i].name);
        compare_outcome(&capture, cases[i].outcome, cases[i].name, 0);
    }
}

TEST(a_cut_at_each_byte_of_a_third_switch_leaves_two)
{
    struct capture whole = kt_start();
    kt_switch(&whole, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&whole, 200, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    const size_t third = kt_switch(&whole, 300, 0, THREAD_IDLE, KT_READY, THREAD_B);
    for (size_t size = third + 1; size < whole.size; size++) {
        struct capture cut = start_of(&whole, size);
        assert_outcome(&cut, "cut-record", third, true, whole.records - 1);
        cut = start_of(&whole, size);
        assert_told(&cut, NULL, RUNS, "100..200 cpu 0 runs a, then blocked\n");
    }
    kt_free(&whole);
}

TEST(a_cut_that_was_padded_is_still_a_cut)
{
    for (size_t kept = 8; kept < 32; kept += 8) {
        struct capture capture = busy_capture();
        const size_t last = kt_switch(&capture, 11 * SECOND, 0, THREAD_IDLE, KT_READY, THREAD_B);
        capture.size = last + kept;
        pad_to(&capture, 4096);
        assert_outcome(&capture, "cut-record", last, true, capture.records - 1);
    }
}

TEST(a_copy_padded_to_a_block_is_no_damage)
{
    const uint8_t fillers[] = {0x00, 0x1a, 0xff};
    for (size_t i = 0; i < LENGTH_OF(fillers); i++) {
        struct capture capture = busy_capture();
        const size_t end = capture.size;
        pad_to(&capture, 1024);
        memset(capture.bytes + end, fillers[i], capture.size - end);
        assert_outcome(&capture, "zero-tail", end, false, capture.records);
    }
}

TEST(an_unwritten_slot_is_a_hole_whatever_it_holds)
{
    struct capture old = {0};
    kt_raw(&old, NULL, 16);
    kt_raw(&old, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff", 16);
    kt_enter(&old, 2 * SECOND, 1, SYS_PORT_WAIT);
    kt_switch(&old, 2 * SECOND, 1, THREAD_B, KT_BLOCKED, THREAD_D);
    kt_name(&old, KT_THREAD_NAME, THREAD_A, PROCESS_Q, "an old and longer name");
    const size_t starts[] = {0, 16, 32, 40, 48, 56, 64, 72, 80, 88};
    for (size_t i = 0; i < LENGTH_OF(starts); i++) {
        struct capture capture = busy_capture();
        const size_t slot = kt_raw(&capture, old.bytes + starts[i], 16);
        add_calls(&capture, 10 * SECOND + 5000, 1);
        assert_outcome(&capture, "hole", slot, true, capture.records);
    }
    kt_free(&old);
}

TEST(a_hole_is_marked_in_the_trace_and_counted)
{
    struct capture capture = busy_capture();
    kt_raw(&capture, NULL, 4096);
    add_calls(&capture, 500 * SECOND, 1);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, INSTANTS, "damaged input"), 1);
    assert_int_equal(story_count(story, SLICES, "a: nanosleep"), 21);
    assert_int_equal(story_figure(story, KTRACE2FXT_BYTES_SKIPPED), 4096);
    story_free(story);
}

TEST(records_are_found_again_after_bytes_were_added)
{
    for (size_t added = 1; added < 8; added++) {
        struct capture capture = busy_capture();
        const size_t hole = kt_raw(&capture, "\r\n\r\n\r\n\r", added);
        add_calls(&capture, 10 * SECOND + 5000, 20);
        assert_outcome(&capture, "hole", hole, true, capture.records);
    }
}

TEST(a_sparse_trace_goes_on_after_a_hole)
{
    struct capture capture = busy_capture();
    const size_t hole = kt_raw(&capture, NULL, 16);
    for (uint64_t i = 1; i <= 5; i++)
        kt_probe(&capture, 60 * SECOND * i, THREAD_A, 0);
    assert_outcome(&capture, "hole", hole, true, capture.records);
}

TEST(one_old_kernel_thread_name_is_no_pause)
{
    struct capture capture = kt_load("good-tiny.ktrace");
    struct capture slotted = start_of(&capture, record_offset(&capture, 1000));
    size_t at = 0;
    while (capture.bytes[at + 1] != (uint8_t)KT_KTHREAD_NAME)
        at += (capture.bytes[at] & 0xfU) * 8;
    const size_t slot = kt_raw(&slotted, capture.bytes + at, (capture.bytes[at] & 0xfU) * 8);
    kt_raw(&slotted, capture.bytes + slot, capture.size - slot);
    assert_outcome(&slotted, .records = 2223 + 1);
    kt_free(&capture);
}

TEST(noise_among_the_names_does_not_start_the_run)
{
    struct capture capture = kt_start();
    const size_t noise =
        kt_quad(&capture, UINT64_C(1) << 60, KT_EVENT(0x123, 0x900), 1, 2, 3, 4, 5);
    for (uint32_t i = 0; i < 300; i++)
        kt_name(&capture, KT_THREAD_NAME, 3000 + i, PROCESS_P, "worker");
    add_calls(&capture, SECOND, 20);
    assert_outcome(&capture, "hole", noise, true, capture.records - 1);
}

TEST(an_unknown_event_is_no_damage)
{
    struct capture capture = busy_capture();
    const size_t unknown =
        kt_quad(&capture, 10 * SECOND + 3000, KT_EVENT(KT_ARCH, 0x2f0), THREAD_A, 1, 2, 3, 4);
    assert_outcome(&capture, "unknown-event", unknown, false, capture.records);
}

TEST(a_wild_time_does_not_stretch_the_timeline)
{
    const uint64_t times[] = {UINT64_MAX, UINT64_C(1) << 63, UINT64_C(1) << 50, 15 * SECOND};
    for (size_t i = 0; i < LENGTH_OF(times); i++) {
        struct capture capture = busy_capture();
        const size_t wild = kt_probe(&capture, times[i], THREAD_A, 0);
        add_calls(&capture, 10 * SECOND + 5000, 1);
        struct story *story = story_of(&capture, NULL);
        assert_int_equal(story_warning(story, "wild-timestamp")->first_offset, wild);
        assert_int_equal(story_figure(story, KTRACE2FXT_DURATION_NS), 5100);
        assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_DROPPED), 1);
        story_free(story);
    }
}

TEST(tick_5_is_kept_and_the_last_possible_tick_is_not)
{
    struct capture capture = kt_start();
    kt_probe(&capture, 5, THREAD_A, 0);
    add_calls(&capture, 100, 1);
    kt_probe(&capture, UINT64_MAX, THREAD_A, 0);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, INSTANTS, "5 a: ktrace_ready"), 1);
    assert_int_equal(story_figure(story, KTRACE2FXT_DURATION_NS), 195);
    assert_non_null(story_warning(story, "wild-timestamp"));
    story_free(story);
}

TEST(long_silences_and_late_records_are_no_damage)
{
    struct capture capture = busy_capture();
    add_calls(&capture, 100000 * SECOND, 20);
    kt_probe(&capture, 99990 * SECOND, THREAD_B, 0);
    add_calls(&capture, 100001 * SECOND, 20);
    kt_probe(&capture, 100900 * SECOND, THREAD_B, 0);
    assert_outcome(&capture, .records = capture.records);
}

TEST(a_capture_with_no_header_needs_its_rate)
{
    struct capture capture = kt_load("good-tiny.ktrace");
    assert_refused(capture.bytes + 64, capture.size - 64, NULL, "--ticks-per-second");
    struct story *story =
        story_of_bytes(capture.bytes + 64, capture.size - 64,
                       (struct story_setup){.options = "ticks-per-second=2400000000"});
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_READ), 2223 - 2);
    assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
    assert_non_null(story_warning(story, "no-header"));
    story_free(story);

    memset(capture.bytes + 48, 0, 8);
    assert_refused(capture.bytes, capture.size, NULL, "--ticks-per-second");
    assert_refused(capture.bytes, 40, NULL, "cut");
    kt_free(&capture);
}

TEST(a_joined_capture_is_named_and_left_out)
{
    const enum layout layouts[] = {LAYOUT_MAGENTA_V1, LAYOUT_2019, LAYOUT_2022};
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        struct capture capture = busy_capture();
        struct capture second = layout_story(layouts[i]);
        const size_t joint = kt_raw(&capture, second.bytes, second.size);
        assert_outcome(&capture, "joined-captures", joint, true, capture.records);
        kt_free(&second);
    }
}

TEST(a_capture_joined_to_a_full_buffer_is_found_inside_its_cut_record)
{
    struct capture capture = kt_load("good-full-1mb.ktrace");
    struct capture second = busy_capture();
    kt_raw(&capture, second.bytes, second.size);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_warning(story, "joined-captures")->first_offset, MIB - 256);
    assert_non_null(story_warning(story, "buffer-full"));
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_READ), 45068);
    story_free(story);
    kt_free(&second);
}

TEST(a_name_ends_with_its_record)
{
    struct capture capture = kt_start();
    const size_t name = kt_name(&capture, KT_THREAD_NAME, 3000, PROCESS_P, "abc");
    capture.bytes[name + 15] = 'd';
    kt_name(&capture, KT_THREAD_NAME, 3001, PROCESS_P, "");
    kt_probe(&capture, 100, 3000, 0);
    kt_probe(&capture, 200, 3001, 0);
    struct story *story = story_of(&capture, NULL);
    assert_story(story, THREADS, "thread abcd in p\nthread thread 3001 in p\n");
    story_free(story);
}

TEST(names_become_valid_utf8)
{
    struct capture capture = kt_start();
    kt_name(&capture, KT_THREAD_NAME, 3000, PROCESS_P, "caf\xc3");
    kt_name(&capture, KT_THREAD_NAME, 3001, PROCESS_P, "\xff\"\nz");
    kt_probe(&capture, 100, 3000, 0);
    kt_probe(&capture, 200, 3001, 0);
    struct story *story = story_of(&capture, NULL);
    assert_true(seen_text_is(seen_task(&story->trace, 3000, false)->name, "caf\xef\xbf\xbd"));
    assert_memory_equal(seen_task(&story->trace, 3001, false)->name.bytes, "\xef\xbf\xbd\"", 4);
    story_free(story);
}

TEST(a_kernel_thread_whose_address_equals_a_koid_is_another_thread)
{
    struct capture capture = kt_start();
    kt_name(&capture, KT_KTHREAD_NAME, THREAD_A, 0, "twin");
    kt_switch(&capture, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_quad(&capture, 200, KT_CONTEXT_SWITCH, THREAD_A, 0, 0x10100300, 0x5000, THREAD_A);
    kt_quad(&capture, 300, KT_CONTEXT_SWITCH, 0, 0, 0x00100300, THREAD_A, THREAD_IDLE);
    assert_told(&capture, NULL, RUNS,
                "100..200 cpu 0 runs a, then blocked\n200..300 cpu 0 runs twin, then blocked\n");
}

TEST(lone_exits_close_nothing_else)
{
    struct capture capture = kt_start();
    kt_switch(&capture, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_exit(&capture, 110, 0, SYS_PORT_WAIT);
    kt_quad(&capture, 120, KT_PAGE_FAULT_EXIT, THREAD_A, 0, 0x1000, 0x33, 0);
    kt_enter(&capture, 130, 0, SYS_NANOSLEEP);
    kt_exit(&capture, 140, 0, SYS_NANOSLEEP);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, EVENTS, "130..140 a: nanosleep\n"), 1);
    assert_int_equal(story_count(story, SLICES, "..140"), 1);
    story_free(story);
}

TEST(a_thread_that_runs_before_its_name_is_one_thread)
{
    struct capture capture = kt_start();
    kt_switch(&capture, 100, 0, THREAD_IDLE, KT_READY, 3000);
    kt_name(&capture, KT_THREAD_NAME, 3000, PROCESS_Q, "late");
    kt_switch(&capture, 200, 0, 3000, KT_BLOCKED, THREAD_IDLE);
    assert_told(&capture, NULL, THREADS | RUNS,
                "thread late in q\n100..200 cpu 0 runs late, then blocked\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_real_dumps_give_their_true_records),
        cmocka_unit_test(a_cut_at_each_byte_of_a_third_switch_leaves_two),
        cmocka_unit_test(a_cut_that_was_padded_is_still_a_cut),
        cmocka_unit_test(a_copy_padded_to_a_block_is_no_damage),
        cmocka_unit_test(an_unwritten_slot_is_a_hole_whatever_it_holds),
        cmocka_unit_test(a_hole_is_marked_in_the_trace_and_counted),
        cmocka_unit_test(records_are_found_again_after_bytes_were_added),
        cmocka_unit_test(a_sparse_trace_goes_on_after_a_hole),
        cmocka_unit_test(one_old_kernel_thread_name_is_no_pause),
        cmocka_unit_test(noise_among_the_names_does_not_start_the_run),
        cmocka_unit_test(an_unknown_event_is_no_damage),
        cmocka_unit_test(a_wild_time_does_not_stretch_the_timeline),
        cmocka_unit_test(tick_5_is_kept_and_the_last_possible_tick_is_not),
        cmocka_unit_test(long_silences_and_late_records_are_no_damage),
        cmocka_unit_test(a_capture_with_no_header_needs_its_rate),
        cmocka_unit_test(a_joined_capture_is_named_and_left_out),
        cmocka_unit_test(a_capture_joined_to_a_full_buffer_is_found_inside_its_cut_record),
        cmocka_unit_test(a_name_ends_with_its_record),
        cmocka_unit_test(names_become_valid_utf8),
        cmocka_unit_test(a_kernel_thread_whose_address_equals_a_koid_is_another_thread),
        cmocka_unit_test(lone_exits_close_nothing_else),
        cmocka_unit_test(a_thread_that_runs_before_its_name_is_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
