// Who is who, and who runs where: names, processes, kernel threads and the chains of switches.
#include "support/story.h"

#include <stdio.h>

enum {
    NEW_THREAD = 1301,
    NEW_KERNEL_THREAD = 0x60009000,
    LONGER_THAN_THE_WINDOW = 40000,
};

TEST(a_cpus_first_and_last_runs_are_counted)
{
    struct capture in = kt_start();
    kt_probe(&in, 100, THREAD_A, 0);
    kt_switch(&in, 200, 0, THREAD_A, KT_BLOCKED, THREAD_B);
    kt_enter(&in, 300, 0, SYS_NANOSLEEP);
    assert_told(&in, NULL, THREADS | RUNS,
                "thread a in p\n"
                "thread b in q\n"
                "100..200 cpu 0 runs a, then blocked\n"
                "200..300 cpu 0 runs b, then ready\n");
}

TEST(switches_of_two_cpus_keep_their_times_when_logged_out_of_order)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&in, 300, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    kt_switch(&in, 200, 1, THREAD_IDLE + 0x1000, KT_READY, THREAD_B);
    kt_switch(&in, 250, 1, THREAD_B, KT_BLOCKED, THREAD_IDLE + 0x1000);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, RUNS, "100..300 cpu 0 runs a"), 1);
    assert_int_equal(story_count(story, RUNS, "200..250 cpu 1 runs b"), 1);
    story_free(story);
}

TEST(a_thread_that_runs_before_its_start_is_logged_is_in_its_process)
{
    const uint32_t records[] = {KT_THREAD_CREATE, KT_PROC_START};
    for (size_t i = 0; i < LENGTH_OF(records); i++) {
        struct capture in = kt_start();
        kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, NEW_THREAD);
        kt_quad(&in, 150, records[i], THREAD_A, NEW_THREAD, PROCESS_Q, 0, 0);
        struct story *story = story_of(&in, NULL);
        assert_int_equal(story_count(story, THREADS, "thread 1301 in q"), 1);
        story_free(story);
    }
}

TEST(two_threads_without_priorities_are_not_both_idle)
{
    struct capture in = {0};
    kt_header(&in, 1000000);
    kt_quad(&in, 100, KT_CONTEXT_SWITCH, THREAD_A, THREAD_B, KT_BLOCKED << 8, 0, 0);
    kt_quad(&in, 200, KT_CONTEXT_SWITCH, THREAD_B, THREAD_A, KT_BLOCKED << 8, 0, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, RUNS, "100..200 cpu 0 runs thread"), 1);
    story_free(story);
}

TEST(states_become_the_nearest_that_fxt_has)
{
    const unsigned states[] = {KT_READY,    KT_BLOCKED,   KT_READ_LOCKED,
                               KT_SLEEPING, KT_SUSPENDED, KT_DEAD};
    struct capture in = kt_start();
    for (size_t i = 0; i < LENGTH_OF(states); i++) {
        kt_switch(&in, 100 + 20 * i, 0, THREAD_IDLE, KT_READY, THREAD_A);
        kt_switch(&in, 110 + 20 * i, 0, THREAD_A, states[i], THREAD_IDLE);
    }
    assert_told(&in, NULL, RUNS,
                "100..110 cpu 0 runs a, then ready\n"
                "120..130 cpu 0 runs a, then blocked\n"
                "140..150 cpu 0 runs a, then blocked\n"
                "160..170 cpu 0 runs a, then blocked\n"
                "180..190 cpu 0 runs a, then suspended\n"
                "200..210 cpu 0 runs a, then dead\n");
}

TEST(an_unknown_state_warns_and_harms_nothing)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    const size_t offset = kt_switch(&in, 200, 0, THREAD_A, 9, THREAD_IDLE);
    struct story *story = story_of(&in, NULL);
    assert_story(story, RUNS, "100..200 cpu 0 runs a, then blocked\n");
    assert_non_null(story_warning(story, "unknown-state"));
    assert_int_equal(story_warning(story, "unknown-state")->first_offset, offset);
    story_free(story);
}

TEST(only_idle_is_a_gap_whatever_the_priorities)
{
    struct capture in = kt_start();
    kt_quad(&in, 100, KT_CONTEXT_SWITCH, 0, THREAD_A, 0x1f000100, THREAD_IDLE, 0xa000);
    kt_quad(&in, 200, KT_CONTEXT_SWITCH, THREAD_A, THREAD_B, 0x001f0100, 0xa000, 0xb000);
    kt_quad(&in, 300, KT_CONTEXT_SWITCH, THREAD_B, 0, 0x00000100, 0xb000, THREAD_DPC);
    kt_quad(&in, 400, KT_CONTEXT_SWITCH, 0, 0, 0x00000300, THREAD_DPC, THREAD_IDLE);
    assert_told(&in, NULL, RUNS | PRIORITIES,
                "100..200 cpu 0 runs a at 31, then ready\n"
                "200..300 cpu 0 runs b at 0, then ready\n"
                "300..400 cpu 0 runs dpc at 1, then blocked\n");
}

TEST(a_thread_named_late_is_in_its_process_throughout)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, NEW_THREAD);
    kt_name(&in, KT_THREAD_NAME, NEW_THREAD, 1300, "late");
    kt_switch(&in, 200, 0, NEW_THREAD, KT_BLOCKED, THREAD_IDLE);
    kt_name(&in, KT_PROC_NAME, 1300, 0, "later");
    assert_told(&in, NULL, THREADS | RUNS,
                "thread late in later\n"
                "100..200 cpu 0 runs late, then blocked\n");
}

TEST(a_name_beyond_the_window_still_names_the_thread)
{
    struct capture in = kt_start();
    for (uint64_t i = 0; i < LONGER_THAN_THE_WINDOW; i++)
        kt_probe(&in, 100 + i, NEW_THREAD, 0);
    kt_name(&in, KT_THREAD_NAME, NEW_THREAD, PROCESS_Q, "late");
    kt_probe(&in, 100000, NEW_THREAD, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, THREADS, "thread "), 1);
    assert_int_equal(story_count(story, INSTANTS, " late: "), LONGER_THAN_THE_WINDOW + 1);
    story_free(story);
}

TEST(a_creation_gives_a_nameless_thread_its_process)
{
    struct capture in = kt_start();
    kt_quad(&in, 100, KT_THREAD_CREATE, THREAD_A, NEW_THREAD, PROCESS_Q, 0, 0);
    kt_probe(&in, 200, NEW_THREAD, 0);
    kt_probe(&in, 300, 1796, 0);
    assert_told(&in, NULL, THREADS,
                "thread a in p\n"
                "thread thread 1301 in q\n"
                "thread thread 1796 in unknown process\n");
}

TEST(names_are_made_valid_utf8)
{
    struct capture in = kt_start();
    kt_name(&in, KT_PROC_NAME, 1300, 0, "\xff\xfe");
    kt_name(&in, KT_THREAD_NAME, NEW_THREAD, 1300, "012345678901234567890123456789\xc3\xa9");
    kt_probe(&in, 100, NEW_THREAD, 0);
    assert_told(&in, NULL, THREADS,
                "thread 012345678901234567890123456789\xef\xbf\xbd in \xef\xbf\xbd\xef\xbf\xbd\n");
}

TEST(an_empty_name_is_made_up)
{
    struct capture in = kt_start();
    kt_name(&in, KT_PROC_NAME, 1300, 0, "");
    kt_name(&in, KT_THREAD_NAME, NEW_THREAD, 1300, "");
    kt_probe(&in, 100, NEW_THREAD, 0);
    assert_told(&in, NULL, THREADS, "thread thread 1301 in process 1300\n");
}

TEST(a_dead_kernel_threads_address_is_a_new_thread)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_DPC);
    kt_switch(&in, 200, 0, THREAD_DPC, KT_DEAD, THREAD_IDLE);
    kt_switch(&in, 300, 0, THREAD_IDLE, KT_READY, THREAD_DPC);
    kt_switch(&in, 400, 0, THREAD_DPC, KT_BLOCKED, THREAD_IDLE);
    struct story *story = story_of(&in, NULL);
    assert_story(story, THREADS | RUNS,
                 "thread dpc in kernel\n"
                 "thread kernel thread 0x60001000 in kernel\n"
                 "100..200 cpu 0 runs dpc, then dead\n"
                 "300..400 cpu 0 runs kernel thread 0x60001000, then blocked\n");
    story_free(story);
}

TEST(a_kernel_threads_address_may_equal_a_koid)
{
    struct capture in = kt_start();
    kt_name(&in, KT_KTHREAD_NAME, THREAD_A, 0, "twin");
    kt_quad(&in, 100, KT_CONTEXT_SWITCH, 0, 0, 0x10000100, THREAD_IDLE, THREAD_A);
    kt_quad(&in, 200, KT_CONTEXT_SWITCH, 0, THREAD_A, 0x10100300, THREAD_A, 0xa000);
    kt_switch(&in, 300, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    assert_told(&in, NULL, RUNS,
                "100..200 cpu 0 runs twin, then blocked\n"
                "200..300 cpu 0 runs a, then blocked\n");
}

TEST(made_up_ids_stay_apart_past_a_thousand_kernel_threads)
{
    enum {
        COUNT = 3000
    };
    struct capture in = kt_start();
    for (uint32_t i = 0; i < COUNT; i++) {
        kt_switch(&in, 100 + 20 * i, 0, THREAD_A, KT_READY, NEW_KERNEL_THREAD);
        kt_switch(&in, 110 + 20 * i, 0, NEW_KERNEL_THREAD, KT_DEAD, THREAD_A);
    }
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, THREADS, "in kernel"), COUNT);
    assert_int_equal(story_count(story, THREADS, "thread a in p"), 1);
    assert_null(seen_task(&story->trace, PROCESS_P, false));
    story_free(story);
}

TEST(events_before_a_cpus_first_switch_find_their_thread)
{
    struct capture in = kt_start();
    kt_enter(&in, 100, 1, SYS_CHANNEL_READ);
    kt_exit(&in, 110, 1, SYS_CHANNEL_READ);
    kt_quad(&in, 120, KT_PAGE_FAULT, THREAD_A, 0, 0x1000, 0x32, 0);
    kt_quad(&in, 130, KT_PAGE_FAULT_EXIT, THREAD_A, 0, 0x1000, 0x32, 0);
    kt_switch(&in, 200, 1, THREAD_B, KT_BLOCKED, THREAD_D);
    assert_told(&in, NULL, SLICES,
                "100..110 b: channel_read\n"
                "120..130 a: page_fault\n");
}

TEST(a_kernel_threads_probe_is_on_that_thread)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_DPC);
    kt_probe(&in, 150, 0, 0);
    kt_switch(&in, 160, 1, THREAD_IDLE, KT_READY, THREAD_REAPER);
    kt_probe(&in, 170, 0, 0);
    assert_told(&in, NULL, INSTANTS,
                "150 dpc: ktrace_ready\n"
                "170 unknown thread: ktrace_ready\n");
}

TEST(a_syscall_shows_that_a_kernel_thread_has_left)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_DPC);
    kt_enter(&in, 200, 0, SYS_CHANNEL_READ);
    kt_exit(&in, 210, 0, SYS_CHANNEL_READ);
    kt_switch(&in, 300, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    struct story *story = story_of(&in, NULL);
    assert_story(story, SLICES, "200..210 a: channel_read\n");
    assert_non_null(story_warning(story, "missing-switch"));
    story_free(story);
}

TEST(a_lost_switch_is_added)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&in, 200, 1, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&in, 300, 0, THREAD_B, KT_BLOCKED, THREAD_IDLE);
    kt_switch(&in, 400, 1, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, RUNS, "200..400 cpu 1 runs a, then blocked"), 1);
    assert_int_equal(story_count(story, RUNS, "..300 cpu 0 runs b, then blocked"), 1);
    assert_non_null(story_warning(story, "missing-switch"));
    story_free(story);
}

// The first switch of CPU 1 takes out b, but b was on CPU 0 when the trace began.
TEST(a_thread_is_not_on_two_cpus_at_the_start)
{
    struct capture in = kt_start();
    kt_enter(&in, 100, 0, SYS_CHANNEL_READ);
    kt_switch(&in, 200, 0, THREAD_B, KT_READY, THREAD_A);
    kt_switch(&in, 300, 1, THREAD_B, KT_BLOCKED, THREAD_IDLE);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, RUNS, "100..200 cpu 0 runs b, then ready"), 1);
    assert_int_equal(story_count(story, SLICES, "b: channel_read"), 1);
    story_free(story);
}

static struct capture a_keeps_cpu_0(bool logs_its_koid)
{
    struct capture in = kt_start();
    kt_switch(&in, 10, 1, THREAD_IDLE, KT_READY, THREAD_B);
    for (uint64_t ticks = 100; ticks < 100 + 15 * LONGER_THAN_THE_WINDOW; ticks += 30) {
        kt_enter(&in, ticks, 0, SYS_CHANNEL_WRITE);
        if (logs_its_koid)
            kt_write(&in, ticks + 5, THREAD_A, 2000, 8);
        kt_probe(&in, ticks + 7, THREAD_B, 0);
        kt_exit(&in, ticks + 10, 0, SYS_CHANNEL_WRITE);
    }
    kt_switch(&in, 1000000, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    return in;
}

TEST(a_cpu_with_no_switch_in_sight_is_known_by_its_threads_records)
{
    struct capture in = a_keeps_cpu_0(true);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, SLICES, " a: channel_write"), LONGER_THAN_THE_WINDOW / 2);
    assert_int_equal(story_count(story, RUNS, "10..1000000 cpu 0 runs a"), 1);
    story_free(story);
}

TEST(a_cpu_with_no_switch_in_sight_gives_its_syscalls_to_no_other_thread)
{
    struct capture in = a_keeps_cpu_0(false);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, SLICES, " a: channel_write") +
                         story_count(story, SLICES, " cpu-0: channel_write"),
                     LONGER_THAN_THE_WINDOW / 2);
    assert_int_equal(story_count(story, RUNS, "cpu 0 runs b"), 0);
    story_free(story);
}

TEST(every_cpu_number_has_its_own_track)
{
    struct capture in = kt_start();
    for (unsigned cpu = 0; cpu < 256; cpu++) {
        kt_tiny(&in, 1000 + cpu, KT_IRQ_ENTER, (uint8_t)cpu, 0x20);
        kt_tiny(&in, 1000 + cpu, KT_IRQ_EXIT, (uint8_t)cpu, 0x20);
    }
    struct story *story = story_of(&in, NULL);
    for (unsigned cpu = 0; cpu < 256; cpu++) {
        char line[64];
        snprintf(line, sizeof line, "%u..%u cpu-%u: irq 0x20\n", 1000 + cpu, 1000 + cpu, cpu);
        assert_int_equal(story_count(story, SLICES, line), 1);
    }
    assert_int_equal(story_figure(story, KTRACE2FXT_CPUS), 256);
    story_free(story);
}

TEST(an_event_after_its_threads_switch_out_is_on_no_thread)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_A, KT_BLOCKED, THREAD_B);
    const size_t offset = kt_write(&in, 200, THREAD_A, 2000, 8);
    kt_switch(&in, 300, 0, THREAD_B, KT_BLOCKED, THREAD_A);
    kt_probe(&in, 400, THREAD_A, 0);
    struct story *story = story_of(&in, NULL);
    assert_story(story, INSTANTS,
                 "200 unknown thread: write\n"
                 "400 a: ktrace_ready\n");
    assert_int_equal(story_warning(story, "missing-switch")->first_offset, offset);
    story_free(story);
}

TEST(a_long_dead_threads_koid_does_not_bring_it_back)
{
    struct capture in = kt_start();
    kt_switch(&in, 100, 0, THREAD_A, KT_DEAD, NEW_THREAD);
    for (uint32_t i = 0; i < 1000; i++)
        kt_switch(&in, 200 + i, 0, NEW_THREAD + i, KT_DEAD, NEW_THREAD + i + 1);
    kt_probe(&in, 2000, THREAD_A, 0);
    assert_told(&in, NULL, INSTANTS, "2000 thread 1101: ktrace_ready\n");
}

TEST(a_switch_that_is_logged_late_keeps_its_time_anywhere_in_any_mode)
{
    const char *const options[] = {"no-wakeups", "wakeups"};
    const uint64_t earlier_runs[] = {0, 4094, 4095, 4096, 4200, 10000};
    for (size_t i = 0; i < 2 * LENGTH_OF(earlier_runs); i++) {
        struct capture in = kt_start();
        kt_switch(&in, 50, 1, THREAD_B, KT_BLOCKED, THREAD_IDLE);
        for (uint64_t run = 0; run < earlier_runs[i / 2]; run++) {
            kt_switch(&in, 100 + 20 * run, 0, THREAD_IDLE, KT_READY, THREAD_A);
            kt_switch(&in, 110 + 20 * run, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
        }
        kt_switch(&in, 900500, 0, THREAD_IDLE, KT_READY, THREAD_A);
        kt_switch(&in, 900100, 1, THREAD_IDLE, KT_READY, THREAD_B);
        kt_switch(&in, 901000, 1, THREAD_B, KT_BLOCKED, THREAD_IDLE);
        struct story *story = story_of(&in, options[i % 2]);
        assert_int_equal(story_count(story, RUNS, "900100..901000 cpu 1 runs b"), 1);
        story_free(story);
    }
}

TEST(a_capture_with_no_events_gives_a_sound_empty_trace)
{
    struct capture in = kt_start();
    assert_told(&in, NULL, EVERYTHING, "");
}

TEST(a_slice_that_is_closed_off_the_cpu_makes_no_room_for_late_events)
{
    struct capture in = kt_start();
    kt_enter(&in, 100, 0, SYS_NANOSLEEP);
    kt_switch(&in, 200, 0, THREAD_A, KT_BLOCKED, THREAD_B);
    kt_delete(&in, 300, THREAD_B, THREAD_A);
    kt_switch(&in, 400, 0, THREAD_B, KT_BLOCKED, THREAD_A);
    kt_probe(&in, 300, THREAD_A, 0);
    assert_told(&in, NULL, INSTANTS,
                "300 b: object_delete\n"
                "400 a: ktrace_ready\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpus_first_and_last_runs_are_counted),
        cmocka_unit_test(switches_of_two_cpus_keep_their_times_when_logged_out_of_order),
        cmocka_unit_test(a_thread_that_runs_before_its_start_is_logged_is_in_its_process),
        cmocka_unit_test(two_threads_without_priorities_are_not_both_idle),
        cmocka_unit_test(states_become_the_nearest_that_fxt_has),
        cmocka_unit_test(an_unknown_state_warns_and_harms_nothing),
        cmocka_unit_test(only_idle_is_a_gap_whatever_the_priorities),
        cmocka_unit_test(a_thread_named_late_is_in_its_process_throughout),
        cmocka_unit_test(a_name_beyond_the_window_still_names_the_thread),
        cmocka_unit_test(a_creation_gives_a_nameless_thread_its_process),
        cmocka_unit_test(names_are_made_valid_utf8),
        cmocka_unit_test(an_empty_name_is_made_up),
        cmocka_unit_test(a_dead_kernel_threads_address_is_a_new_thread),
        cmocka_unit_test(a_kernel_threads_address_may_equal_a_koid),
        cmocka_unit_test(made_up_ids_stay_apart_past_a_thousand_kernel_threads),
        cmocka_unit_test(events_before_a_cpus_first_switch_find_their_thread),
        cmocka_unit_test(a_kernel_threads_probe_is_on_that_thread),
        cmocka_unit_test(a_syscall_shows_that_a_kernel_thread_has_left),
        cmocka_unit_test(a_lost_switch_is_added),
        cmocka_unit_test(a_thread_is_not_on_two_cpus_at_the_start),
        cmocka_unit_test(a_cpu_with_no_switch_in_sight_is_known_by_its_threads_records),
        cmocka_unit_test(a_cpu_with_no_switch_in_sight_gives_its_syscalls_to_no_other_thread),
        cmocka_unit_test(every_cpu_number_has_its_own_track),
        cmocka_unit_test(an_event_after_its_threads_switch_out_is_on_no_thread),
        cmocka_unit_test(a_long_dead_threads_koid_does_not_bring_it_back),
        cmocka_unit_test(a_switch_that_is_logged_late_keeps_its_time_anywhere_in_any_mode),
        cmocka_unit_test(a_capture_with_no_events_gives_a_sound_empty_trace),
        cmocka_unit_test(a_slice_that_is_closed_off_the_cpu_makes_no_room_for_late_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
