// Slices nest and end, whatever the kernel left out or logged out of order.
#include "support/story.h"

enum {
    PAGE_FAULT_VECTOR = 14,
    OUTER = 1,
    INNER = 2,
};

// Thread a runs on CPU 0.
static struct capture start(void)
{
    struct capture in = kt_start();
    kt_name(&in, KT_PROBE_NAME, OUTER, 0, "outer");
    kt_name(&in, KT_PROBE_NAME, INNER, 0, "inner");
    kt_switch(&in, 10, 0, THREAD_IDLE, KT_READY, THREAD_A);
    return in;
}

static void duration(struct capture *in, uint64_t ticks, unsigned flags, uint32_t name,
                     uint32_t owner)
{
    kt_named(in, ticks, (struct kt_named){KT_SCHED, flags, name, owner, 0, {0}});
}

// A record that only makes the trace last until `ticks`.
static void go_on_until(struct capture *in, uint64_t ticks)
{
    kt_switch(in, ticks, 3, THREAD_IDLE, KT_READY, THREAD_D);
}

TEST(a_syscall_follows_its_thread_to_another_cpu)
{
    struct capture in = start();
    kt_enter(&in, 100, 0, SYS_NANOSLEEP);
    kt_switch(&in, 110, 0, THREAD_A, KT_SLEEPING, THREAD_B);
    kt_enter(&in, 120, 0, SYS_NANOSLEEP);
    kt_switch(&in, 200, 1, THREAD_IDLE, KT_READY, THREAD_A);
    kt_exit(&in, 210, 1, SYS_NANOSLEEP);
    kt_exit(&in, 300, 0, SYS_NANOSLEEP);
    assert_told(&in, NULL, EVENTS,
                "100..210 a: nanosleep\n"
                "120..300 b: nanosleep\n");
}

TEST(syscalls_that_never_return_end_at_death_or_with_the_trace)
{
    struct capture in = start();
    kt_enter(&in, 100, 0, SYS_THREAD_EXIT);
    kt_switch(&in, 150, 0, THREAD_A, KT_DEAD, THREAD_B);
    kt_enter(&in, 200, 0, SYS_FUTEX_WAIT);
    kt_switch(&in, 250, 0, THREAD_B, KT_BLOCKED, THREAD_IDLE);
    go_on_until(&in, 900);
    assert_told(&in, NULL, EVENTS,
                "100..150 a: thread_exit unfinished=true\n"
                "200..900 b: futex_wait unfinished=true\n");
}

TEST(a_syscall_that_began_before_the_trace_is_marked)
{
    struct capture in = start();
    kt_switch(&in, 100, 1, THREAD_IDLE, KT_READY, THREAD_B);
    kt_quad(&in, 110, KT_PORT_WAIT_DONE, THREAD_B, 3000, 0, 0, 0);
    kt_exit(&in, 120, 1, SYS_PORT_WAIT);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, EVENTS, "..120 b: port_wait began_before_trace=true"), 1);
    assert_int_equal(story_count(story, EVENTS, "began_before_trace=true"), 2);
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_DROPPED), 0);
    story_free(story);
}

TEST(a_lost_exit_does_not_swallow_later_syscalls)
{
    struct capture in = start();
    kt_enter(&in, 100, 0, SYS_CHANNEL_READ);
    kt_enter(&in, 200, 0, SYS_CHANNEL_WRITE);
    kt_exit(&in, 210, 0, SYS_CHANNEL_WRITE);
    assert_told(&in, NULL, EVENTS,
                "100..200 a: channel_read unfinished=true\n"
                "200..210 a: channel_write\n");
}

TEST(a_lone_end_is_marked_and_closes_nothing)
{
    struct capture in = start();
    kt_enter(&in, 20, 0, SYS_CHANNEL_READ);
    kt_exit(&in, 30, 0, SYS_CHANNEL_READ);
    kt_enter(&in, 100, 0, SYS_NANOSLEEP);
    duration(&in, 110, KT_END, OUTER, THREAD_A);
    kt_quad(&in, 120, KT_VCPU_UNBLOCK, THREAD_A, 1, 0, 0, 0);
    kt_exit(&in, 200, 0, SYS_NANOSLEEP);
    struct story *story = story_of(&in, NULL);
    assert_story(story, SLICES | ARGS,
                 "20..30 a: channel_read\n"
                 "100..200 a: nanosleep\n");
    assert_int_equal(story_count(story, EVENTS, "began_before_trace"), 2);
    story_free(story);
}

TEST(a_slice_whose_start_is_missing_starts_while_its_thread_runs)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_A, KT_BLOCKED, THREAD_B);
    kt_switch(&in, 200, 0, THREAD_B, KT_BLOCKED, THREAD_A);
    kt_quad(&in, 250, KT_KWAIT_UNBLOCK, THREAD_A, 0, 0x5000, 0, 0);
    kt_exit(&in, 300, 0, SYS_NANOSLEEP);
    assert_told(&in, NULL, SLICES, "200..300 a: nanosleep\n208..250 a: blocked\n");
}

// Found by fuzzing: the thread is put on a CPU at a time before events that it has logged.
TEST(slices_without_a_start_nest_when_their_thread_is_placed_late)
{
    struct capture in = kt_start();
    kt_probe(&in, 100, THREAD_A, 0);
    kt_quad(&in, 700, KT_WAIT_ONE_DONE, THREAD_A, 77, 1, 0, 0);
    kt_switch(&in, 300, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_quad(&in, 800, KT_KWAIT_UNBLOCK, THREAD_A, 0, 0x5000, 0, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, EVENTS, "began_before_trace"), 2);
    story_free(story);
}

// Found by fuzzing: the thread is put on a CPU while it has a slice open.
TEST(a_slice_without_a_start_does_not_start_inside_another)
{
    struct capture in = kt_start();
    kt_probe(&in, 100, THREAD_A, 0);
    kt_quad(&in, 200, KT_KWAIT_BLOCK, THREAD_A, 0, 0x5000, 0, 0);
    kt_switch(&in, 300, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_quad(&in, 400, KT_KWAIT_UNBLOCK, THREAD_A, 0, 0x5000, 0, 0);
    kt_exit(&in, 500, 0, SYS_NANOSLEEP);
    struct story *story = story_of(&in, NULL);
    assert_story(story, SLICES, "100..500 a: nanosleep\n200..400 a: blocked\n");
    story_free(story);

    // Its first run is too short for the start, and the next starts inside the open slice.
    in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_quad(&in, 103, KT_KWAIT_BLOCK, THREAD_A, 0, 0x5000, 0, 0);
    kt_switch(&in, 104, 0, THREAD_A, KT_READY, THREAD_IDLE);
    kt_switch(&in, 300, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_quad(&in, 400, KT_KWAIT_UNBLOCK, THREAD_A, 0, 0x5000, 0, 0);
    kt_exit(&in, 500, 0, SYS_NANOSLEEP);
    story = story_of(&in, NULL);
    assert_story(story, SLICES, "103..400 a: blocked\n");
    assert_int_equal(story_count(story, EVENTS, "500 a: nanosleep"), 1);
    story_free(story);
}

TEST(an_instant_keeps_a_time_that_was_stamped_early)
{
    struct capture in = kt_start();
    kt_probe(&in, 50, THREAD_A, 0);
    kt_probe(&in, 200, THREAD_A, 0);
    kt_probe(&in, 100, THREAD_A, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, EVENTS, "100 a: "), 1);
    story_free(story);
}

TEST(without_switches_syscalls_are_on_their_cpu)
{
    struct capture in = kt_start();
    kt_enter(&in, 100, 0, SYS_CHANNEL_READ);
    kt_exit(&in, 110, 0, SYS_CHANNEL_READ);
    kt_exit(&in, 200, 0, SYS_NANOSLEEP);
    assert_told(&in, NULL, RUNS | SLICES | INSTANTS,
                "100..110 cpu-0: channel_read\n"
                "200 cpu-0: nanosleep\n");
}

TEST(a_page_fault_that_blocks_is_one_slice_on_its_thread)
{
    struct capture in = start();
    kt_tiny(&in, 100, KT_IRQ_ENTER, 0, PAGE_FAULT_VECTOR);
    kt_quad(&in, 110, KT_PAGE_FAULT, THREAD_A, 1, 0x2000, 0x33, 0);
    kt_switch(&in, 120, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    kt_tiny(&in, 130, KT_IRQ_ENTER, 0, KT_TIMER_VECTOR);
    kt_tiny(&in, 140, KT_IRQ_EXIT, 0, KT_TIMER_VECTOR);
    kt_switch(&in, 200, 1, THREAD_IDLE, KT_READY, THREAD_A);
    kt_quad(&in, 210, KT_PAGE_FAULT_EXIT, THREAD_A, 1, 0x2000, 0x33, 1);
    kt_tiny(&in, 220, KT_IRQ_EXIT, 1, PAGE_FAULT_VECTOR);
    struct story *story = story_of(&in, NULL);
    assert_story(story, SLICES | INSTANTS,
                 "110..210 a: page_fault\n"
                 "130..140 cpu-0: irq 0xf1 (APIC timer)\n");
    assert_int_equal(story_count(story, EVENTS, "page_fault vaddr=0x100002000 flags=51 "), 1);
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_DROPPED), 0);
    story_free(story);
}

TEST(a_fault_in_no_address_space_ends_with_its_exception)
{
    struct capture in = start();
    kt_tiny(&in, 100, KT_IRQ_ENTER, 0, PAGE_FAULT_VECTOR);
    kt_quad(&in, 110, KT_PAGE_FAULT, THREAD_A, 0x8000, 0, 0x32, 0);
    kt_tiny(&in, 120, KT_IRQ_EXIT, 0, PAGE_FAULT_VECTOR);
    go_on_until(&in, 900);
    assert_told(&in, NULL, SLICES, "110..120 a: page_fault\n");
}

TEST(other_exceptions_are_the_threads_too)
{
    struct capture in = start();
    kt_tiny(&in, 100, KT_IRQ_ENTER, 0, 13);
    kt_switch(&in, 120, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    kt_switch(&in, 200, 1, THREAD_IDLE, KT_READY, THREAD_A);
    kt_tiny(&in, 220, KT_IRQ_EXIT, 1, 13);
    assert_told(&in, NULL, EVENTS, "100..220 a: irq 0xd (general protection)\n");
}

TEST(an_interrupt_that_lost_its_exit_swallows_no_other)
{
    struct capture in = start();
    kt_tiny(&in, 100, KT_IRQ_ENTER, 0, 0x20);
    kt_enter(&in, 150, 0, SYS_CHANNEL_READ);
    kt_exit(&in, 160, 0, SYS_CHANNEL_READ);
    kt_tiny(&in, 200, KT_IRQ_ENTER, 0, 0x21);
    kt_tiny(&in, 210, KT_IRQ_EXIT, 0, 0x21);
    go_on_until(&in, 900);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, EVENTS, "cpu-0: irq 0x20 unfinished=true"), 1);
    assert_int_equal(story_count(story, EVENTS, "100..900"), 0);
    assert_int_equal(story_count(story, EVENTS, "200..210 cpu-0: irq 0x21\n"), 1);
    story_free(story);
}

TEST(a_cpus_duration_goes_on_where_its_thread_next_runs)
{
    struct capture in = start();
    duration(&in, 100, KT_ON_CPU | KT_BEGIN, OUTER, 0);
    kt_switch(&in, 120, 0, THREAD_A, KT_BLOCKED, THREAD_B);
    duration(&in, 130, KT_ON_CPU | KT_BEGIN, OUTER, 0);
    duration(&in, 140, KT_ON_CPU | KT_END, OUTER, 0);
    kt_switch(&in, 200, 1, THREAD_IDLE, KT_READY, THREAD_A);
    duration(&in, 220, KT_ON_CPU | KT_END, OUTER, 1);
    assert_told(&in, NULL, EVENTS,
                "100..120 cpu-0: outer\n"
                "130..140 cpu-0: outer\n"
                "200..220 cpu-1: outer continued=true\n");
}

TEST(an_outer_end_closes_an_inner_slice_as_unfinished)
{
    struct capture in = start();
    duration(&in, 100, KT_BEGIN, OUTER, THREAD_A);
    duration(&in, 110, KT_BEGIN, INNER, THREAD_A);
    duration(&in, 120, KT_END, OUTER, THREAD_A);
    assert_told(&in, NULL, EVENTS,
                "100..120 a: outer\n"
                "110..120 a: inner unfinished=true\n");
}

TEST(a_duration_in_the_probe_group_is_a_slice)
{
    struct capture in = start();
    kt_named(&in, 100, (struct kt_named){KT_PROBE, KT_BEGIN, OUTER, THREAD_A, 0, {0}});
    kt_named(&in, 120, (struct kt_named){KT_PROBE, KT_END, OUTER, THREAD_A, 2, {7, 8}});
    assert_told(&in, NULL, EVENTS | CATEGORIES, "100..120 a: [kernel:probe] outer arg0=7 arg1=8\n");
}

TEST(a_repeated_vcpu_enter_starts_anew)
{
    struct capture in = start();
    kt_quad(&in, 200, KT_VCPU_ENTER, THREAD_A, 0, 0, 0, 0);
    kt_quad(&in, 400, KT_VCPU_ENTER, THREAD_A, 0, 0, 0, 0);
    kt_quad(&in, 500, KT_VCPU_EXIT, THREAD_A, KT_EXIT_CPUID, 0x2000, 1, 0);
    kt_quad(&in, 600, KT_VCPU_ENTER, THREAD_A, 0, 0, 0, 0);
    go_on_until(&in, 900);
    assert_told(&in, NULL, EVENTS,
                "200..400 a: guest unfinished=true\n"
                "400..500 a: exit:cpuid exit_address=0x100002000\n"
                "600..900 a: guest unfinished=true\n");
}

TEST(a_name_logged_later_names_earlier_events)
{
    struct capture in = start();
    kt_probe(&in, 100, THREAD_A, 7);
    kt_enter(&in, 110, 0, 77);
    kt_tiny(&in, 120, KT_IRQ_ENTER, 0, 0x20);
    kt_name(&in, KT_PROBE_NAME, 7, 0, "checkpoint");
    kt_name(&in, KT_SYSCALL_NAME, 77, 0, "vmo_read");
    kt_name(&in, KT_IRQ_NAME, 0x20, 0, "uart");
    kt_tiny(&in, 130, KT_IRQ_EXIT, 0, 0x20);
    kt_exit(&in, 140, 0, 77);
    kt_probe(&in, 150, THREAD_A, 7);
    assert_told(&in, NULL, EVENTS,
                "100 a: checkpoint\n"
                "110..140 a: vmo_read\n"
                "120..130 cpu-0: uart\n"
                "150 a: checkpoint\n");
}

TEST(falling_times_give_no_negative_duration)
{
    struct capture in = start();
    kt_enter(&in, 200, 0, SYS_CHANNEL_READ);
    kt_exit(&in, 190, 0, SYS_CHANNEL_READ);
    assert_told(&in, NULL, EVENTS, "200..200 a: channel_read\n");
}

// The clock was read for the probe, and then its thread was preempted for a while.
TEST(a_record_that_lags_in_the_file_keeps_its_time)
{
    struct capture in = start();
    kt_enter(&in, 100, 0, SYS_CHANNEL_WRITE);
    kt_switch(&in, 120, 0, THREAD_A, KT_READY, THREAD_B);
    kt_switch(&in, 500, 1, THREAD_IDLE, KT_READY, THREAD_A);
    kt_probe(&in, 110, THREAD_A, 0);
    kt_exit(&in, 520, 1, SYS_CHANNEL_WRITE);
    assert_told(&in, NULL, EVENTS,
                "100..520 a: channel_write\n"
                "110 a: ktrace_ready\n");
}

TEST(nesting_stops_at_what_perfetto_can_show)
{
    enum {
        DEPTH = 600
    };
    struct capture in = start();
    for (uint64_t i = 0; i < DEPTH; i++)
        duration(&in, 100 + i, KT_BEGIN, OUTER, THREAD_A);
    for (uint64_t i = 0; i < DEPTH; i++)
        duration(&in, 1000 + i, KT_END, OUTER, THREAD_A);
    struct story *story = story_of(&in, NULL);
    assert_non_null(story_warning(story, "depth-limit"));
    assert_int_equal(story_count(story, SLICES, "100..1599 a: outer"), 1);
    assert_int_equal(2 * story_count(story, SLICES, "outer") + story_reported(story, "too-deep"),
                     2 * DEPTH);
    story_free(story);
}

TEST(an_end_has_the_category_and_name_of_its_begin)
{
    struct capture in = kt_start();
    kt_name(&in, KT_PROBE_NAME, 5, 0, "old");
    kt_named(&in, 100, (struct kt_named){KT_SCHED, KT_BEGIN, 5, THREAD_A, 0, {0}});
    kt_probe(&in, 200, THREAD_A, 5);
    kt_name(&in, KT_PROBE_NAME, 5, 0, "new");
    kt_probe(&in, 300, THREAD_A, 5);
    kt_named(&in, 400, (struct kt_named){KT_IPC, KT_END, 5, THREAD_A, 0, {0}});
    struct story *story = story_of(&in, NULL);
    assert_story(story, EVENTS | CATEGORIES,
                 "100..400 a: [kernel:sched] old\n"
                 "200 a: [kernel:probe] old\n"
                 "300 a: [kernel:probe] new\n");
    const struct seen_event *end = story->trace.events.at[0].partner;
    assert_true(seen_text_is(end->category, "kernel:sched") && seen_text_is(end->name, "old"));
    story_free(story);
}

// With three ticks to a nanosecond, different times can tie. story_of() checks the nesting.
TEST(a_slice_without_a_start_never_ties_with_one_inside_it)
{
    for (uint64_t start = 1000; start < 1040; start++) {
        struct capture in = {0};
        kt_header(&in, 3000000);
        kt_switch(&in, 1002, 0, THREAD_B, KT_BLOCKED, THREAD_A);
        kt_quad(&in, start, KT_PORT_WAIT, THREAD_A, 1, 0, 0, 0);
        kt_quad(&in, 2000, KT_PORT_WAIT_DONE, THREAD_A, 1, 0, 0, 0);
        kt_quad(&in, 3000, KT_WAIT_ONE_DONE, THREAD_A, 1, 0, 0, 0);
        struct story *story = story_of(&in, NULL);
        assert_int_equal(story_count(story, EVENTS, "began_before_trace"), 1);
        story_free(story);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_syscall_follows_its_thread_to_another_cpu),
        cmocka_unit_test(syscalls_that_never_return_end_at_death_or_with_the_trace),
        cmocka_unit_test(a_syscall_that_began_before_the_trace_is_marked),
        cmocka_unit_test(a_lost_exit_does_not_swallow_later_syscalls),
        cmocka_unit_test(a_lone_end_is_marked_and_closes_nothing),
        cmocka_unit_test(a_slice_whose_start_is_missing_starts_while_its_thread_runs),
        cmocka_unit_test(slices_without_a_start_nest_when_their_thread_is_placed_late),
        cmocka_unit_test(a_slice_without_a_start_does_not_start_inside_another),
        cmocka_unit_test(an_instant_keeps_a_time_that_was_stamped_early),
        cmocka_unit_test(without_switches_syscalls_are_on_their_cpu),
        cmocka_unit_test(a_page_fault_that_blocks_is_one_slice_on_its_thread),
        cmocka_unit_test(a_fault_in_no_address_space_ends_with_its_exception),
        cmocka_unit_test(other_exceptions_are_the_threads_too),
        cmocka_unit_test(an_interrupt_that_lost_its_exit_swallows_no_other),
        cmocka_unit_test(a_cpus_duration_goes_on_where_its_thread_next_runs),
        cmocka_unit_test(an_outer_end_closes_an_inner_slice_as_unfinished),
        cmocka_unit_test(a_duration_in_the_probe_group_is_a_slice),
        cmocka_unit_test(a_repeated_vcpu_enter_starts_anew),
        cmocka_unit_test(a_name_logged_later_names_earlier_events),
        cmocka_unit_test(falling_times_give_no_negative_duration),
        cmocka_unit_test(a_record_that_lags_in_the_file_keeps_its_time),
        cmocka_unit_test(nesting_stops_at_what_perfetto_can_show),
        cmocka_unit_test(an_end_has_the_category_and_name_of_its_begin),
        cmocka_unit_test(a_slice_without_a_start_never_ties_with_one_inside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
