// --groups, --from, --to and --process. The checker holds every result to be a whole trace.
#include "support/story.h"

#include <stdio.h>
#include <string.h>

enum {
    NAME_RECORDS = 30, // with the header
};

#define OUTLINE (RUNS | SLICES | INSTANTS | ARROWS | WAKEUPS)

// From tick 1000 to 1900: a, in p, sends a message to b, in q, and wakes it.
static struct capture scene(void)
{
    struct capture in = kt_start();
    kt_switch(&in, 1000, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&in, 1010, 1, THREAD_IDLE, KT_READY, THREAD_B);
    kt_quad(&in, 1020, KT_KWAIT_BLOCK, THREAD_B, 0, 0x5000, 0, 0);
    kt_switch(&in, 1030, 1, THREAD_B, KT_BLOCKED, THREAD_IDLE);
    kt_enter(&in, 1100, 0, SYS_CHANNEL_WRITE);
    kt_quad(&in, 1200, KT_KWAIT_WAKE, THREAD_A, 0, 0x5000, 0, 0);
    kt_write(&in, 1300, THREAD_A, 2000, 8);
    kt_tiny(&in, 1320, KT_IRQ_ENTER, 0, 0x20);
    kt_tiny(&in, 1340, KT_IRQ_EXIT, 0, 0x20);
    kt_exit(&in, 1400, 0, SYS_CHANNEL_WRITE);
    kt_switch(&in, 1500, 0, THREAD_A, KT_BLOCKED, THREAD_B);
    kt_quad(&in, 1510, KT_KWAIT_UNBLOCK, THREAD_B, 0, 0x5000, 0, 0);
    kt_read(&in, 1700, THREAD_B, 2001, 8);
    kt_switch(&in, 1900, 0, THREAD_B, KT_BLOCKED, THREAD_IDLE);
    return in;
}

static struct story *filtered(const char *options)
{
    struct capture in = scene();
    return story_of(&in, options);
}

#define assert_filtered(options, parts, expected)                                                  \
    do {                                                                                           \
        struct capture in = scene();                                                               \
        assert_told(&in, options, parts, expected);                                                \
    } while (0)

TEST(filters_that_keep_everything_change_nothing)
{
    struct story *whole = filtered("wakeups");
    struct story *same = filtered(
        "wakeups to=1s process=p process=1200 process=kernel groups=sched,irq,syscall,channel");
    assert_story(same, EVERYTHING, story_text(whole, EVERYTHING));
    assert_int_equal(story_figure(same, KTRACE2FXT_RECORDS_FILTERED), 0);
    story_free(whole);
    story_free(same);
}

TEST(groups_keep_their_categories)
{
    assert_filtered("wakeups groups=syscall,kernel:channel", OUTLINE,
                    "1100..1400 a: channel_write\n"
                    "1300 a: write\n"
                    "1300 a write -> 1700 b read inferred\n"
                    "1700 b: read\n");
}

TEST(the_sched_group_has_the_runs_and_wakeups)
{
    assert_filtered("wakeups groups=sched", OUTLINE,
                    "1000..1500 cpu 0 runs a, then blocked\n"
                    "1010..1030 cpu 1 runs b, then blocked\n"
                    "1020..1510 b: blocked\n"
                    "1200 wakeup of b\n"
                    "1200 a: wake\n"
                    "1200 a wake -> 1500 b woken\n"
                    "1500..1900 cpu 0 runs b, then blocked\n"
                    "1500 b: woken\n");
}

TEST(a_process_keeps_its_threads_and_no_arrow_to_others)
{
    const char *const spellings[] = {"wakeups process=p", "wakeups process=1100"};
    for (size_t i = 0; i < LENGTH_OF(spellings); i++)
        assert_filtered(spellings[i], THREADS | OUTLINE,
                        "thread a in p\n"
                        "1000..1500 cpu 0 runs a, then blocked\n"
                        "1100..1400 a: channel_write\n"
                        "1200 a: wake\n"
                        "1300 a: write\n");
    assert_filtered("process=kernel", OUTLINE, "1320..1340 cpu-0: irq 0x20\n");
}

TEST(a_process_is_known_by_a_name_that_comes_late)
{
    struct capture in = kt_start();
    kt_probe(&in, 100, 1301, 0);
    kt_probe(&in, 110, THREAD_A, 0);
    kt_name(&in, KT_THREAD_NAME, 1301, 1300, "worker");
    kt_name(&in, KT_PROC_NAME, 1300, 0, "late");
    assert_told(&in, "process=late", OUTLINE, "100 worker: ktrace_ready\n");
}

TEST(a_window_cuts_runs_and_slices_at_its_edges)
{
    assert_filtered("wakeups from=250ns to=600ns", OUTLINE,
                    "1250 wakeup of b\n" // which was woken at 1200, and still waits
                    "1250..1500 cpu 0 runs a, then blocked\n"
                    "1250..1400 a: channel_write\n"
                    "1250..1510 b: blocked\n"
                    "1300 a: write\n"
                    "1320..1340 cpu-0: irq 0x20\n"
                    "1500..1600 cpu 0 runs b, then ready\n"
                    "1500 b: woken\n");
}

TEST(a_window_with_no_record_in_it_shows_what_goes_on)
{
    struct story *story = filtered("from=120ns to=180ns");
    assert_story(story, OUTLINE,
                 "1120..1180 cpu 0 runs a, then ready\n"
                 "1120..1180 a: channel_write\n"
                 "1120..1180 b: blocked\n");
    assert_int_equal(story_count(story, EVENTS, "clipped=true"), 2);
    assert_int_equal(story_count(story, EVENTS, "unfinished"), 0);
    assert_null(story_warning(story, "filter-matched-nothing"));
    story_free(story);
}

TEST(a_cut_slice_keeps_the_arguments_of_its_begin)
{
    struct story *story = filtered("from=250ns");
    assert_int_equal(story_count(story, EVENTS, "b: blocked"), 1);
    assert_int_equal(story_count(story, SLICES | ARGS, "queue=0x5000"), 1);
    story_free(story);
}

TEST(every_window_gives_a_whole_trace_within_it)
{
    for (unsigned from = 0; from < 900; from += 100) {
        for (unsigned to = from + 10; to < 1000; to += 95) {
            char options[64];
            snprintf(options, sizeof options, "wakeups from=%uns to=%uns", from, to);
            struct story *story = filtered(options);
            const struct seen_trace *trace = &story->trace;
            for (size_t i = 0; i < trace->events.count; i++)
                assert_in_range(trace->events.at[i].ticks, 1000 + from, 1000 + to);
            uint64_t busy = 0;
            for (size_t i = 0; i < trace->runs.count; i++)
                busy += trace->runs.at[i].cpu == 0 ? trace->runs.at[i].end - trace->runs.at[i].start
                                                   : 0;
            assert_int_equal(busy, (to < 900 ? to : 900) - from);
            assert_int_equal(trace->arrows.count,
                             (from <= 200 && to >= 500) + (from <= 300 && to >= 700));
            story_free(story);
        }
    }
}

TEST(the_report_counts_what_was_filtered)
{
    struct story *story = filtered("groups=syscall");
    assert_int_equal(story_reported(story, "records converted"), NAME_RECORDS + 2);
    assert_int_equal(story_reported(story, "records filtered"), 12);
    assert_int_equal(story_reported(story, "events CONTEXT_SWITCH filtered"), 5);
    assert_int_equal(story_reported(story, "events SYSCALL_EXIT converted"), 1);
    story_free(story);

    story = filtered("to=350ns");
    assert_int_equal(story_reported(story, "events CHANNEL_WRITE converted"), 1);
    assert_int_equal(story_reported(story, "events CHANNEL_READ filtered"), 1);
    assert_int_equal(story_reported(story, "records dropped"), 0);
    story_free(story);
}

TEST(a_filter_that_matches_nothing_says_what_there_is)
{
    const char *const filters[] = {"groups=vcpu", "process=nobody", "from=1s"};
    for (size_t i = 0; i < LENGTH_OF(filters); i++) {
        struct story *story = filtered(filters[i]);
        assert_story(story, EVERYTHING, "");
        const struct ktrace2fxt_warning *warning = story_warning(story, "filter-matched-nothing");
        assert_non_null(warning);
        assert_false(warning->is_damage);
        assert_non_null(strstr(warning->message, "syscall"));
        assert_non_null(strstr(warning->message, "p, q"));
        story_free(story);
    }
}

TEST(a_misspelt_name_among_good_ones_is_named)
{
    const char *const filters[] = {"groups=syscall,sycall", "process=p process=sycall"};
    for (size_t i = 0; i < LENGTH_OF(filters); i++) {
        struct story *story = filtered(filters[i]);
        const struct ktrace2fxt_warning *warning = story_warning(story, "filter-matched-nothing");
        assert_non_null(warning);
        assert_non_null(strstr(warning->message, "'sycall'"));
        story_free(story);
    }
    struct story *story = filtered("groups=syscall,vm");
    assert_null(story_warning(story, "filter-matched-nothing"));
    story_free(story);
}

TEST(a_filtered_trace_still_says_that_data_is_missing)
{
    struct capture in = scene();
    kt_live_names(&in);
    kt_probe(&in, 9000, THREAD_A, 0);
    kt_switch(&in, 9100, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    assert_told(&in, "groups=probe process=p", OUTLINE,
                "1900 ktrace2fxt: tracing paused\n"
                "9000 a: ktrace_ready\n");
}

TEST(real_captures_stay_whole_under_every_kind_of_filter)
{
    const char *const names[] = {"good-paused.ktrace", "good-switches-small.ktrace",
                                 "good-irq-only.ktrace", "good-2021-boot.ktrace"};
    const char *const filters[] = {"wakeups from=77ms to=333ms", "wakeups groups=sched,irq",
                                   "wakeups process=kernel process=worker from=10ms"};
    for (size_t name = 0; name < LENGTH_OF(names); name++) {
        for (size_t filter = 0; filter < LENGTH_OF(filters); filter++) {
            struct capture in = kt_load(names[name]);
            struct story *story = story_of(&in, filters[filter]);
            assert_true(story_figure(story, KTRACE2FXT_RECORDS_FILTERED) > 0);
            assert_true(story->trace.events.count > 0);
            story_free(story);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_that_keep_everything_change_nothing),
        cmocka_unit_test(groups_keep_their_categories),
        cmocka_unit_test(the_sched_group_has_the_runs_and_wakeups),
        cmocka_unit_test(a_process_keeps_its_threads_and_no_arrow_to_others),
        cmocka_unit_test(a_process_is_known_by_a_name_that_comes_late),
        cmocka_unit_test(a_window_cuts_runs_and_slices_at_its_edges),
        cmocka_unit_test(a_window_with_no_record_in_it_shows_what_goes_on),
        cmocka_unit_test(a_cut_slice_keeps_the_arguments_of_its_begin),
        cmocka_unit_test(every_window_gives_a_whole_trace_within_it),
        cmocka_unit_test(the_report_counts_what_was_filtered),
        cmocka_unit_test(a_filter_that_matches_nothing_says_what_there_is),
        cmocka_unit_test(a_misspelt_name_among_good_ones_is_named),
        cmocka_unit_test(a_filtered_trace_still_says_that_data_is_missing),
        cmocka_unit_test(real_captures_stay_whole_under_every_kind_of_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
