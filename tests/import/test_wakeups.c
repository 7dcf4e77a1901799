// Arrows from the wake of a wait queue to the switch-in of the thread that it woke.
#include "support/story.h"

enum {
    QUEUE = 0x5000,
    OTHER_QUEUE = 0x6000,
    TIMED_OUT = -21,
    SUSPENDED = -6,
    KILLED = -502,
};

static uint32_t koid_of(uint32_t thread)
{
    return thread < KT_KERNEL_BASE ? thread : 0;
}

// Threads a, b and c run on CPUs 0, 1 and 2.
static struct capture start(void)
{
    struct capture in = kt_start();
    kt_switch(&in, 10, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&in, 10, 1, THREAD_IDLE, KT_READY, THREAD_B);
    kt_switch(&in, 10, 2, THREAD_IDLE, KT_READY, THREAD_C);
    return in;
}

static void block(struct capture *in, uint64_t ticks, uint8_t cpu, uint32_t thread, uint32_t queue)
{
    kt_quad(in, ticks, KT_KWAIT_BLOCK, koid_of(thread), 0xffffff80, queue, 0, 0);
    kt_switch(in, ticks + 5, cpu, thread, KT_BLOCKED, THREAD_IDLE);
}

static void wake(struct capture *in, uint64_t ticks, uint32_t thread, uint32_t queue)
{
    kt_quad(in, ticks, KT_KWAIT_WAKE, koid_of(thread), 0xffffff80, queue, 0, 0);
}

static void release_mutex(struct capture *in, uint64_t ticks, uint32_t thread)
{
    kt_quad(in, ticks, KT_KWAIT_WAKE, thread, 0xffffff80, QUEUE, 1, 0);
}

static void resume(struct capture *in, uint64_t ticks, uint8_t cpu, uint32_t thread, int status)
{
    kt_switch(in, ticks, cpu, THREAD_IDLE, KT_READY, thread);
    kt_quad(in, ticks + 5, KT_KWAIT_UNBLOCK, koid_of(thread), 0xffffff80, QUEUE, (uint32_t)status,
            0);
}

static struct capture a_wakes_b(int status)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 3, THREAD_B, status);
    return in;
}

TEST(one_waiter_is_certain)
{
    struct capture in = a_wakes_b(0);
    assert_told(&in, "no-wakeups", EVENTS | ARROWS | WAKEUPS,
                "100..305 b: blocked queue=0xffffff8000005000 status=ZX_OK\n"
                "200 a: wake queue=0xffffff8000005000\n"
                "200 a wake -> 300 b woken\n"
                "300 b: woken queue=0xffffff8000005000\n");
}

TEST(wakeup_records_come_by_default)
{
    struct capture in = a_wakes_b(0);
    assert_told(&in, NULL, ARROWS | WAKEUPS,
                "200 wakeup of b\n"
                "200 a wake -> 300 b woken\n");
}

TEST(a_wait_that_ended_by_itself_has_no_waker)
{
    const int statuses[] = {TIMED_OUT, SUSPENDED, KILLED};
    for (size_t i = 0; i < LENGTH_OF(statuses); i++) {
        struct capture in = a_wakes_b(statuses[i]);
        assert_told(&in, "wakeups", ARROWS | WAKEUPS, "");
    }
}

TEST(other_queues_and_earlier_wakes_do_not_count)
{
    struct capture in = start();
    wake(&in, 50, THREAD_A, QUEUE);
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_A, OTHER_QUEUE);
    kt_quad(&in, 250, KT_KWAIT_WAKE, THREAD_A, 0xffffff81, QUEUE, 0, 0);
    resume(&in, 300, 1, THREAD_B, 0);
    assert_told(&in, NULL, ARROWS, "");
}

TEST(a_wake_of_all_has_an_arrow_to_each)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    block(&in, 110, 2, THREAD_C, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 2, THREAD_C, 0);
    resume(&in, 400, 1, THREAD_B, 0);
    assert_told(&in, "wakeups", ARROWS | WAKEUPS,
                "200 wakeup of c\n"
                "200 wakeup of b\n"
                "200 a wake -> 300 c woken\n"
                "200 a wake -> 400 b woken\n");
}

TEST(of_two_waiters_one_times_out)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    block(&in, 110, 2, THREAD_C, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 1, THREAD_B, TIMED_OUT);
    resume(&in, 400, 2, THREAD_C, 0);
    assert_told(&in, NULL, ARROWS, "200 a wake -> 400 c woken\n");
}

TEST(two_wakes_before_either_waiter_runs_leave_doubt)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    block(&in, 110, 2, THREAD_C, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    wake(&in, 210, THREAD_A, QUEUE);
    resume(&in, 300, 2, THREAD_C, 0);
    resume(&in, 400, 1, THREAD_B, 0);
    assert_told(&in, NULL, ARROWS, "");
}

TEST(waiters_that_leave_one_by_one_each_have_their_wake)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    block(&in, 110, 2, THREAD_C, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 2, THREAD_C, 0);
    wake(&in, 400, THREAD_C, QUEUE);
    resume(&in, 500, 1, THREAD_B, 0);
    assert_told(&in, NULL, ARROWS,
                "200 a wake -> 300 c woken\n"
                "400 c wake -> 500 b woken\n");
}

// The first wake woke b and c. While b waited for a CPU, c blocked again and was woken again.
TEST(a_slow_thread_of_a_wake_of_all_does_not_take_the_next_wake)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    block(&in, 110, 2, THREAD_C, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 2, THREAD_C, 0);
    block(&in, 400, 2, THREAD_C, QUEUE);
    wake(&in, 500, THREAD_A, QUEUE);
    resume(&in, 600, 1, THREAD_B, 0);
    resume(&in, 700, 2, THREAD_C, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, ARROWS, "500 a wake -> 600 b"), 0);
    assert_int_equal(story_count(story, ARROWS, "200 a wake -> 300 c"), 1);
    assert_int_equal(story_count(story, ARROWS, "500 a wake -> 700 c"), 1);
    story_free(story);
}

// d has waited since before the trace, so b was not alone, and either wake can be b's.
TEST(a_waiter_older_than_the_trace_makes_no_sure_arrow_false)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    wake(&in, 250, THREAD_C, QUEUE);
    resume(&in, 300, 3, THREAD_D, 0);
    resume(&in, 400, 1, THREAD_B, 0);
    assert_told(&in, NULL, ARROWS, "");
}

TEST(a_thread_that_blocked_before_the_trace_has_its_waker)
{
    struct capture in = start();
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 3, THREAD_D, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, ARROWS, "200 a wake -> 300 d woken"), 1);
    story_free(story);
}

// d was woken before the trace, and only now gets a CPU. The wake is b's.
TEST(a_thread_whose_block_was_not_seen_has_no_sure_waker)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 3, THREAD_D, 0);
    resume(&in, 400, 1, THREAD_B, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, ARROWS, "d woken\n"), 0);
    assert_int_equal(story_count(story, ARROWS, "200 a wake -> 400 b woken"), 1);
    story_free(story);
}

TEST(a_mutex_is_handed_down_its_waiters)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    block(&in, 110, 2, THREAD_C, QUEUE);
    release_mutex(&in, 200, THREAD_A);
    block(&in, 250, 0, THREAD_A, QUEUE);
    resume(&in, 300, 1, THREAD_B, 0);
    release_mutex(&in, 400, THREAD_B);
    resume(&in, 500, 2, THREAD_C, 0);
    release_mutex(&in, 600, THREAD_C);
    resume(&in, 700, 0, THREAD_A, 0);
    assert_told(&in, NULL, ARROWS,
                "200 a wake -> 300 b woken\n"
                "400 b wake -> 500 c woken\n"
                "600 c wake -> 700 a woken\n");
}

TEST(a_wake_in_an_interrupt_is_not_the_interrupted_threads)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    kt_tiny(&in, 190, KT_IRQ_ENTER, 0, KT_TIMER_VECTOR);
    wake(&in, 200, THREAD_A, QUEUE);
    kt_tiny(&in, 210, KT_IRQ_EXIT, 0, KT_TIMER_VECTOR);
    resume(&in, 300, 1, THREAD_B, 0);
    assert_told(&in, NULL, ARROWS, "200 cpu-0 wake -> 300 b woken\n");
}

TEST(a_wake_in_an_idle_cpus_interrupt_is_that_cpus)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    kt_tiny(&in, 180, KT_IRQ_ENTER, 0, KT_TIMER_VECTOR); // a record of it would name a
    kt_tiny(&in, 190, KT_IRQ_ENTER, 1, 0x20);
    wake(&in, 200, THREAD_IDLE, QUEUE);
    kt_tiny(&in, 210, KT_IRQ_EXIT, 1, 0x20);
    kt_tiny(&in, 220, KT_IRQ_EXIT, 0, KT_TIMER_VECTOR);
    resume(&in, 300, 1, THREAD_B, 0);
    assert_told(&in, NULL, ARROWS, "200 cpu-1 wake -> 300 b woken\n");
}

TEST(a_kernel_thread_wakes_and_is_woken)
{
    struct capture in = start();
    kt_switch(&in, 20, 3, THREAD_IDLE, KT_READY, THREAD_DPC);
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_DPC, QUEUE);
    resume(&in, 300, 1, THREAD_B, 0);
    block(&in, 400, 3, THREAD_DPC, QUEUE);
    wake(&in, 500, THREAD_B, QUEUE);
    resume(&in, 600, 3, THREAD_DPC, 0);
    assert_told(&in, NULL, SLICES | ARROWS,
                "100..305 b: blocked\n"
                "200 dpc wake -> 300 b woken\n"
                "400..605 dpc: blocked\n"
                "500 b wake -> 600 dpc woken\n");
}

TEST(an_interrupt_elsewhere_may_have_woken_a_queue_but_not_a_mutex)
{
    for (int is_mutex = 0; is_mutex < 2; is_mutex++) {
        struct capture in = start();
        kt_switch(&in, 20, 3, THREAD_IDLE, KT_READY, THREAD_DPC);
        block(&in, 100, 1, THREAD_B, QUEUE);
        kt_tiny(&in, 190, KT_IRQ_ENTER, 1, KT_TIMER_VECTOR);
        kt_quad(&in, 200, KT_KWAIT_WAKE, 0, 0xffffff80, QUEUE, (uint32_t)is_mutex, 0);
        kt_tiny(&in, 210, KT_IRQ_EXIT, 1, KT_TIMER_VECTOR);
        resume(&in, 300, 1, THREAD_B, 0);
        assert_told(&in, NULL, ARROWS,
                    is_mutex ? "200 dpc wake -> 300 b woken\n"
                             : "200 unknown thread wake -> 300 b woken\n");
    }
}

TEST(of_two_running_kernel_threads_neither_is_named_as_the_waker)
{
    struct capture in = start();
    kt_switch(&in, 20, 2, THREAD_C, KT_READY, THREAD_REAPER);
    kt_switch(&in, 30, 3, THREAD_IDLE, KT_READY, THREAD_DPC);
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_DPC, QUEUE);
    resume(&in, 300, 1, THREAD_B, 0);
    assert_told(&in, NULL, ARROWS, "200 unknown thread wake -> 300 b woken\n");
}

TEST(of_two_running_kernel_threads_the_one_that_leaves_has_blocked)
{
    struct capture in = start();
    kt_switch(&in, 20, 2, THREAD_C, KT_READY, THREAD_REAPER);
    kt_switch(&in, 30, 3, THREAD_IDLE, KT_READY, THREAD_DPC);
    block(&in, 100, 2, THREAD_REAPER, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    resume(&in, 300, 2, THREAD_REAPER, 0);
    assert_told(&in, NULL, SLICES | ARROWS,
                "100..305 reaper: blocked\n"
                "200 a wake -> 300 reaper woken\n");
}

TEST(no_arrow_crosses_a_pause)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    kt_live_names(&in);
    resume(&in, 9000, 1, THREAD_B, 0);
    assert_told(&in, "wakeups", ARROWS | WAKEUPS, "");
}

// The wake that woke b was lost in the pause. The logged one woke d, who blocked in the pause.
TEST(a_wake_after_a_pause_is_at_most_a_guess)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    kt_live_names(&in);
    wake(&in, 9000, THREAD_A, QUEUE);
    resume(&in, 9100, 1, THREAD_B, 0);
    resume(&in, 9200, 3, THREAD_D, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, ARROWS, "b woken\n"), 0);
    story_free(story);
}

TEST(a_wakeup_record_keeps_its_place_among_many_switches)
{
    struct capture in = start();
    block(&in, 100, 1, THREAD_B, QUEUE);
    wake(&in, 200, THREAD_A, QUEUE);
    for (uint64_t ticks = 1000; ticks < 5000; ticks += 20) {
        kt_switch(&in, ticks, 0, THREAD_A, KT_READY, THREAD_D);
        kt_switch(&in, ticks + 10, 0, THREAD_D, KT_READY, THREAD_A);
    }
    resume(&in, 6000, 1, THREAD_B, 0);
    assert_told(&in, "wakeups", WAKEUPS, "200 wakeup of b\n");
}

TEST(a_thread_that_logs_after_its_wake_gets_no_wakeup_record)
{
    struct capture in = kt_start();
    kt_quad(&in, 100, KT_KWAIT_WAKE, THREAD_B, 0, 0x5000, 0, 0);
    kt_probe(&in, 150, THREAD_A, 0);
    kt_switch(&in, 200, 0, THREAD_B, KT_BLOCKED, THREAD_A);
    kt_quad(&in, 210, KT_KWAIT_UNBLOCK, THREAD_A, 0, 0x5000, 0, 0);
    assert_told(&in, "wakeups", WAKEUPS, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_waiter_is_certain),
        cmocka_unit_test(wakeup_records_come_by_default),
        cmocka_unit_test(a_wait_that_ended_by_itself_has_no_waker),
        cmocka_unit_test(other_queues_and_earlier_wakes_do_not_count),
        cmocka_unit_test(a_wake_of_all_has_an_arrow_to_each),
        cmocka_unit_test(of_two_waiters_one_times_out),
        cmocka_unit_test(two_wakes_before_either_waiter_runs_leave_doubt),
        cmocka_unit_test(waiters_that_leave_one_by_one_each_have_their_wake),
        cmocka_unit_test(a_slow_thread_of_a_wake_of_all_does_not_take_the_next_wake),
        cmocka_unit_test(a_waiter_older_than_the_trace_makes_no_sure_arrow_false),
        cmocka_unit_test(a_thread_that_blocked_before_the_trace_has_its_waker),
        cmocka_unit_test(a_thread_whose_block_was_not_seen_has_no_sure_waker),
        cmocka_unit_test(a_mutex_is_handed_down_its_waiters),
        cmocka_unit_test(a_wake_in_an_interrupt_is_not_the_interrupted_threads),
        cmocka_unit_test(a_wake_in_an_idle_cpus_interrupt_is_that_cpus),
        cmocka_unit_test(a_kernel_thread_wakes_and_is_woken),
        cmocka_unit_test(an_interrupt_elsewhere_may_have_woken_a_queue_but_not_a_mutex),
        cmocka_unit_test(of_two_running_kernel_threads_neither_is_named_as_the_waker),
        cmocka_unit_test(of_two_running_kernel_threads_the_one_that_leaves_has_blocked),
        cmocka_unit_test(no_arrow_crosses_a_pause),
        cmocka_unit_test(a_wake_after_a_pause_is_at_most_a_guess),
        cmocka_unit_test(a_wakeup_record_keeps_its_place_among_many_switches),
        cmocka_unit_test(a_thread_that_logs_after_its_wake_gets_no_wakeup_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
