// What only wakes and syscalls show: a call's two arrows, a futex's waker, and why a thread
// blocked.
#include "support/story.h"

enum {
    CLIENT_END = 2000,
    SERVER_END = 2001,
    QUEUE = 0x5000,
    OTHER_QUEUE = 0x6000,
    THREAD_E = 1103, // a third thread in process p
    SYS_FUTEX_WAKE = 50,
    SYS_FUTEX_REQUEUE,
    SYS_CALL_FINISH,
    SYS_HANDLE_CLOSE,
    TIMED_OUT = -21,
    SUSPENDED = -6,
};

// A thread that keeps to one CPU.
struct actor {
    uint32_t tid;
    uint8_t cpu;
};

static const struct actor A = {THREAD_A, 0}, B = {THREAD_B, 1}, C = {THREAD_C, 2},
                          E = {THREAD_E, 3};

static struct capture start(void)
{
    struct capture in = kt_start();
    kt_name(&in, KT_SYSCALL_NAME, SYS_FUTEX_WAKE, 0, "futex_wake");
    kt_name(&in, KT_SYSCALL_NAME, SYS_FUTEX_REQUEUE, 0, "futex_requeue");
    kt_name(&in, KT_SYSCALL_NAME, SYS_CALL_FINISH, 0, "channel_call_finish");
    kt_name(&in, KT_SYSCALL_NAME, SYS_HANDLE_CLOSE, 0, "handle_close");
    kt_name(&in, KT_THREAD_NAME, THREAD_E, PROCESS_P, "e");
    const struct actor cast[] = {A, B, C, E};
    for (size_t i = 0; i < LENGTH_OF(cast); i++)
        kt_switch(&in, 10, cast[i].cpu, THREAD_IDLE, KT_READY, cast[i].tid);
    kt_channel(&in, 20, THREAD_A, CLIENT_END, SERVER_END);
    return in;
}

static void log_queue(struct capture *in, uint64_t ticks, enum kt_event event, struct actor actor,
                      uint32_t queue, int value)
{
    kt_quad(in, ticks, event, actor.tid, 0, queue, (uint32_t)value, 0);
}

static void block(struct capture *in, uint64_t ticks, struct actor actor, uint32_t queue)
{
    log_queue(in, ticks, KT_KWAIT_BLOCK, actor, queue, 0);
    kt_switch(in, ticks + 5, actor.cpu, actor.tid, KT_BLOCKED, THREAD_IDLE);
}

static void unblock(struct capture *in, uint64_t ticks, struct actor actor, uint32_t queue,
                    int status)
{
    kt_switch(in, ticks, actor.cpu, THREAD_IDLE, KT_READY, actor.tid);
    log_queue(in, ticks + 5, KT_KWAIT_UNBLOCK, actor, queue, status);
}

static void wait_in(struct capture *in, uint64_t ticks, struct actor actor, uint32_t syscall,
                    uint32_t queue)
{
    kt_enter(in, ticks, actor.cpu, syscall);
    block(in, ticks + 10, actor, queue);
}

static void return_from(struct capture *in, uint64_t ticks, struct actor actor, uint32_t syscall,
                        uint32_t queue, int status)
{
    unblock(in, ticks, actor, queue, status);
    kt_exit(in, ticks + 20, actor.cpu, syscall);
}

static void brief_syscall(struct capture *in, uint64_t ticks, struct actor actor, uint32_t syscall)
{
    kt_enter(in, ticks, actor.cpu, syscall);
    kt_exit(in, ticks + 20, actor.cpu, syscall);
}

static void b_reads(struct capture *in, uint64_t ticks)
{
    kt_enter(in, ticks, B.cpu, SYS_CHANNEL_READ);
    kt_read(in, ticks + 10, B.tid, SERVER_END, 64);
    kt_exit(in, ticks + 20, B.cpu, SYS_CHANNEL_READ);
}

// It wakes nobody if `queue` is 0.
static void b_writes(struct capture *in, uint64_t ticks, uint32_t queue, uint32_t size)
{
    kt_enter(in, ticks, B.cpu, SYS_CHANNEL_WRITE);
    if (queue != 0)
        log_queue(in, ticks + 5, KT_KWAIT_WAKE, B, queue, 0);
    kt_write(in, ticks + 10, B.tid, SERVER_END, size);
    kt_exit(in, ticks + 20, B.cpu, SYS_CHANNEL_WRITE);
}

// ---- Calls ----

static struct capture b_has_read_a_call(void)
{
    struct capture in = start();
    wait_in(&in, 100, A, SYS_CHANNEL_CALL_NORETRY, QUEUE);
    b_reads(&in, 200);
    return in;
}

TEST(a_call_has_an_arrow_each_way)
{
    struct capture in = b_has_read_a_call();
    b_writes(&in, 300, QUEUE, 64);
    return_from(&in, 400, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, 0);
    struct story *story = story_of(&in, NULL);
    assert_story(story, ARROWS,
                 "100 a call -> 210 b read\n"
                 "305 b wake -> 400 a woken\n"
                 "310 b write -> 419 a reply\n");
    assert_int_equal(story_count(story, INSTANTS | CATEGORIES, "kernel:ipc"), 3);
    assert_int_equal(story_count(story, EVENTS, "reason=call"), 1);
    story_free(story);
}

TEST(a_reply_that_is_logged_after_the_return_is_moved)
{
    struct capture in = b_has_read_a_call();
    kt_enter(&in, 300, B.cpu, SYS_CHANNEL_WRITE);
    log_queue(&in, 305, KT_KWAIT_WAKE, B, QUEUE, 0);
    kt_switch(&in, 310, B.cpu, B.tid, KT_READY, A.tid);
    log_queue(&in, 315, KT_KWAIT_UNBLOCK, A, QUEUE, 0);
    kt_exit(&in, 320, B.cpu, SYS_CHANNEL_CALL_NORETRY);
    kt_switch(&in, 500, B.cpu, A.tid, KT_SLEEPING, B.tid);
    kt_write(&in, 510, B.tid, SERVER_END, 64);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, ARROWS, "310 b write -> 319 a reply"), 1);
    assert_int_equal(story_count(story, EVENTS, "moved=true"), 1);
    story_free(story);
}

TEST(a_server_that_reads_both_requests_first_has_each_joined_to_its_own)
{
    struct capture in = start();
    wait_in(&in, 100, A, SYS_CHANNEL_CALL_NORETRY, QUEUE);
    wait_in(&in, 150, C, SYS_CHANNEL_CALL_NORETRY, OTHER_QUEUE);
    b_reads(&in, 200);
    b_reads(&in, 250);
    b_writes(&in, 300, QUEUE, 64);
    b_writes(&in, 350, OTHER_QUEUE, 64);
    return_from(&in, 400, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, 0);
    return_from(&in, 450, C, SYS_CHANNEL_CALL_NORETRY, OTHER_QUEUE, 0);
    assert_told(&in, NULL, ARROWS,
                "100 a call -> 210 b read\n"
                "150 c call -> 260 b read\n"
                "305 b wake -> 400 a woken\n"
                "310 b write -> 419 a reply\n"
                "355 b wake -> 450 c woken\n"
                "360 b write -> 469 c reply\n");
}

TEST(requests_that_are_sent_at_once_and_read_ahead_get_no_arrows)
{
    struct capture in = start();
    kt_enter(&in, 95, C.cpu, SYS_CHANNEL_CALL_NORETRY);
    wait_in(&in, 100, A, SYS_CHANNEL_CALL_NORETRY, QUEUE);
    block(&in, 120, C, OTHER_QUEUE);
    b_reads(&in, 200);
    b_reads(&in, 250);
    b_writes(&in, 300, QUEUE, 64);
    b_writes(&in, 350, OTHER_QUEUE, 64);
    return_from(&in, 400, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, 0);
    return_from(&in, 450, C, SYS_CHANNEL_CALL_NORETRY, OTHER_QUEUE, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, ARROWS, "read"), 0);
    assert_int_equal(story_count(story, ARROWS, "reply"), 2);
    story_free(story);
}

TEST(a_call_that_times_out_has_no_reply)
{
    struct capture in = b_has_read_a_call();
    b_writes(&in, 300, 0, 64);
    return_from(&in, 400, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, TIMED_OUT);
    assert_told(&in, NULL, ARROWS, "");
}

TEST(a_call_whose_server_closes_has_no_reply)
{
    struct capture in = b_has_read_a_call();
    b_writes(&in, 250, 0, 64);
    kt_enter(&in, 300, B.cpu, SYS_HANDLE_CLOSE);
    log_queue(&in, 305, KT_KWAIT_WAKE, B, QUEUE, 0);
    kt_exit(&in, 310, B.cpu, SYS_HANDLE_CLOSE);
    b_writes(&in, 350, 0, 64);
    return_from(&in, 400, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "305 b wake -> 400 a woken\n");
}

TEST(a_mutex_that_a_writer_releases_is_no_reply)
{
    struct capture in = b_has_read_a_call();
    kt_enter(&in, 300, B.cpu, SYS_CHANNEL_WRITE);
    log_queue(&in, 305, KT_KWAIT_WAKE, B, QUEUE, 1);
    kt_write(&in, 310, B.tid, SERVER_END, 64);
    return_from(&in, 400, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, 0);
    struct story *story = story_of(&in, NULL);
    assert_story(story, ARROWS, "305 b wake -> 400 a woken\n");
    assert_int_equal(story_count(story, EVENTS, "reason=mutex"), 1);
    story_free(story);
}

TEST(a_call_goes_on_after_a_suspension)
{
    struct capture in = b_has_read_a_call();
    return_from(&in, 230, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, SUSPENDED);
    wait_in(&in, 260, A, SYS_CALL_FINISH, QUEUE);
    b_writes(&in, 300, QUEUE, 64);
    return_from(&in, 400, A, SYS_CALL_FINISH, QUEUE, 0);
    assert_told(&in, NULL, ARROWS,
                "100 a call -> 210 b read\n"
                "305 b wake -> 400 a woken\n"
                "310 b write -> 419 a reply\n");
}

static struct capture b_answers_at_once(uint32_t first_size)
{
    struct capture in = start();
    wait_in(&in, 50, B, SYS_PORT_WAIT, OTHER_QUEUE);
    kt_enter(&in, 100, A.cpu, SYS_CHANNEL_CALL_NORETRY);
    log_queue(&in, 105, KT_KWAIT_WAKE, A, OTHER_QUEUE, 0);
    return_from(&in, 150, B, SYS_PORT_WAIT, OTHER_QUEUE, 0);
    b_reads(&in, 200);
    if (first_size != 0)
        b_writes(&in, 250, 0, first_size);
    b_writes(&in, 300, 0, 64);
    kt_exit(&in, 420, A.cpu, SYS_CHANNEL_CALL_NORETRY);
    return in;
}

TEST(a_caller_that_never_blocked_is_joined_to_the_thread_that_it_woke)
{
    struct capture in = b_answers_at_once(0);
    assert_told(&in, NULL, ARROWS,
                "100 a call -> 210 b read inferred\n"
                "105 a wake -> 150 b woken\n"
                "310 b write -> 419 a reply inferred\n");
    in = b_answers_at_once(16);
    assert_told(&in, NULL, ARROWS, "105 a wake -> 150 b woken\n");
}

TEST(a_request_is_found_behind_thousands_of_other_messages)
{
    struct capture in = b_has_read_a_call();
    for (uint64_t i = 0; i < 5000; i++)
        kt_write(&in, 300 + 10 * i, C.tid, 3000, 8);
    b_writes(&in, 60000, QUEUE, 64);
    return_from(&in, 60100, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, 0);
    assert_told(&in, NULL, ARROWS,
                "100 a call -> 210 b read\n"
                "60005 b wake -> 60100 a woken\n"
                "60010 b write -> 60119 a reply\n");
}

// Enough for the reader to trust what follows it.
static void lose_a_record(struct capture *in, uint64_t ticks)
{
    kt_raw(in, NULL, 32);
    for (uint64_t i = 0; i < 20; i++)
        kt_probe(in, ticks + i, B.tid, 0);
}

TEST(no_call_is_joined_across_damage)
{
    struct capture in = b_has_read_a_call();
    lose_a_record(&in, 250);
    b_writes(&in, 300, QUEUE, 64);
    return_from(&in, 400, A, SYS_CHANNEL_CALL_NORETRY, QUEUE, 0);
    struct story *story = story_of(&in, NULL);
    assert_non_null(story_warning(story, "hole"));
    assert_int_equal(story_count(story, ARROWS, "call") + story_count(story, ARROWS, "reply"), 0);
    story_free(story);
}

TEST(a_call_needs_both_wakes_and_syscalls)
{
    struct capture in = start();
    kt_enter(&in, 100, A.cpu, SYS_CHANNEL_CALL_NORETRY);
    b_reads(&in, 200);
    b_writes(&in, 300, 0, 64);
    kt_exit(&in, 420, A.cpu, SYS_CHANNEL_CALL_NORETRY);
    assert_told(&in, NULL, ARROWS, "");

    in = start();
    block(&in, 100, A, QUEUE);
    kt_read(&in, 210, B.tid, SERVER_END, 64);
    log_queue(&in, 305, KT_KWAIT_WAKE, B, QUEUE, 0);
    kt_write(&in, 310, B.tid, SERVER_END, 64);
    unblock(&in, 400, A, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "305 b wake -> 400 a woken\n");
}

// ---- Futexes ----

static struct capture a_waits(void)
{
    struct capture in = start();
    wait_in(&in, 100, A, SYS_FUTEX_WAIT, QUEUE);
    return in;
}

TEST(the_only_thread_of_the_process_that_woke_a_futex_is_the_waker)
{
    struct capture in = start();
    brief_syscall(&in, 50, E, SYS_FUTEX_WAKE);
    wait_in(&in, 100, A, SYS_FUTEX_WAIT, QUEUE);
    brief_syscall(&in, 200, C, SYS_FUTEX_WAKE);
    brief_syscall(&in, 300, B, SYS_FUTEX_WAKE);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, 0);
    struct story *story = story_of(&in, "wakeups");
    assert_story(story, ARROWS, "200 c wake -> 400 a woken inferred\n");
    assert_int_equal(story_count(story, EVENTS, "queue=0x5000 inferred=true"), 2);
    assert_int_equal(story_count(story, EVENTS, "reason=futex"), 1);
    assert_int_equal(story->trace.wakeups.count, 1);
    assert_int_equal(story->trace.wakeups.at[0].waker, THREAD_C);
    story_free(story);
}

TEST(a_wake_of_all_is_one_instant_with_several_arrows)
{
    struct capture in = a_waits();
    wait_in(&in, 150, E, SYS_FUTEX_WAIT, QUEUE);
    kt_enter(&in, 200, C.cpu, SYS_FUTEX_WAKE);
    return_from(&in, 300, A, SYS_FUTEX_WAIT, QUEUE, 0);
    kt_exit(&in, 350, C.cpu, SYS_FUTEX_WAKE);
    return_from(&in, 400, E, SYS_FUTEX_WAIT, QUEUE, 0);
    struct story *story = story_of(&in, NULL);
    assert_int_equal(story_count(story, ARROWS, "200 c wake"), 2);
    assert_int_equal(story_count(story, INSTANTS, "c: wake"), 1);
    story_free(story);
}

TEST(a_requeue_is_not_taken_for_the_wake_that_follows_it)
{
    struct capture in = a_waits();
    brief_syscall(&in, 200, C, SYS_FUTEX_REQUEUE);
    brief_syscall(&in, 300, E, SYS_FUTEX_WAKE);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "");

    in = a_waits();
    brief_syscall(&in, 200, C, SYS_FUTEX_REQUEUE);
    brief_syscall(&in, 300, C, SYS_FUTEX_WAKE);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "");

    // The CPU went idle after the requeue, so that had woken nobody.
    in = a_waits();
    brief_syscall(&in, 200, C, SYS_FUTEX_REQUEUE);
    kt_switch(&in, 240, A.cpu, THREAD_IDLE, KT_READY, THREAD_D);
    kt_switch(&in, 250, A.cpu, THREAD_D, KT_SLEEPING, THREAD_IDLE);
    brief_syscall(&in, 300, E, SYS_FUTEX_WAKE);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "300 e wake -> 400 a woken inferred\n");
}

TEST(a_futex_wait_that_times_out_has_no_waker)
{
    struct capture in = a_waits();
    brief_syscall(&in, 200, C, SYS_FUTEX_WAKE);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, TIMED_OUT);
    assert_told(&in, NULL, ARROWS, "");
}

TEST(a_wake_that_may_be_lost_leaves_no_sure_waker)
{
    struct capture in = a_waits();
    brief_syscall(&in, 200, C, SYS_FUTEX_WAKE);
    lose_a_record(&in, 250);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "");

    in = a_waits();
    kt_exit(&in, 150, E.cpu, SYS_FUTEX_WAKE);
    brief_syscall(&in, 200, C, SYS_FUTEX_WAKE);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "");
}

TEST(a_wake_that_is_forgotten_leaves_no_sure_waker)
{
    struct capture in = a_waits();
    brief_syscall(&in, 150, E, SYS_FUTEX_WAKE);
    for (uint64_t i = 0; i < 300; i++)
        brief_syscall(&in, 200 + 30 * i, B, SYS_FUTEX_WAKE);
    brief_syscall(&in, 9500, C, SYS_FUTEX_WAKE);
    return_from(&in, 10000, A, SYS_FUTEX_WAIT, QUEUE, 0);
    assert_told(&in, NULL, ARROWS, "");
}

TEST(a_read_lock_in_a_futex_wait_is_no_futex)
{
    struct capture in = start();
    kt_enter(&in, 100, A.cpu, SYS_FUTEX_WAIT);
    log_queue(&in, 110, KT_KWAIT_BLOCK, A, QUEUE, 0);
    kt_switch(&in, 115, A.cpu, A.tid, KT_READ_LOCKED, THREAD_IDLE);
    brief_syscall(&in, 200, C, SYS_FUTEX_WAKE);
    return_from(&in, 400, A, SYS_FUTEX_WAIT, QUEUE, 0);
    struct story *story = story_of(&in, NULL);
    assert_story(story, ARROWS, "");
    assert_int_equal(story_count(story, EVENTS, "reason=read lock"), 1);
    story_free(story);
}

TEST(an_interrupt_is_not_named_as_a_waker)
{
    struct capture in = start();
    block(&in, 100, A, QUEUE);
    kt_tiny(&in, 200, KT_IRQ_ENTER, B.cpu, KT_TIMER_VECTOR);
    log_queue(&in, 205, KT_KWAIT_WAKE, B, QUEUE, 0);
    kt_tiny(&in, 210, KT_IRQ_EXIT, B.cpu, KT_TIMER_VECTOR);
    unblock(&in, 400, A, QUEUE, 0);
    struct story *story = story_of(&in, "wakeups");
    assert_int_equal(story->trace.wakeups.count, 1);
    assert_int_equal(story->trace.wakeups.at[0].waker, 0);
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_has_an_arrow_each_way),
        cmocka_unit_test(a_reply_that_is_logged_after_the_return_is_moved),
        cmocka_unit_test(a_server_that_reads_both_requests_first_has_each_joined_to_its_own),
        cmocka_unit_test(requests_that_are_sent_at_once_and_read_ahead_get_no_arrows),
        cmocka_unit_test(a_call_that_times_out_has_no_reply),
        cmocka_unit_test(a_call_whose_server_closes_has_no_reply),
        cmocka_unit_test(a_mutex_that_a_writer_releases_is_no_reply),
        cmocka_unit_test(a_call_goes_on_after_a_suspension),
        cmocka_unit_test(a_caller_that_never_blocked_is_joined_to_the_thread_that_it_woke),
        cmocka_unit_test(a_request_is_found_behind_thousands_of_other_messages),
        cmocka_unit_test(no_call_is_joined_across_damage),
        cmocka_unit_test(a_call_needs_both_wakes_and_syscalls),
        cmocka_unit_test(the_only_thread_of_the_process_that_woke_a_futex_is_the_waker),
        cmocka_unit_test(a_wake_of_all_is_one_instant_with_several_arrows),
        cmocka_unit_test(a_requeue_is_not_taken_for_the_wake_that_follows_it),
        cmocka_unit_test(a_futex_wait_that_times_out_has_no_waker),
        cmocka_unit_test(a_wake_that_may_be_lost_leaves_no_sure_waker),
        cmocka_unit_test(a_wake_that_is_forgotten_leaves_no_sure_waker),
        cmocka_unit_test(a_read_lock_in_a_futex_wait_is_no_futex),
        cmocka_unit_test(an_interrupt_is_not_named_as_a_waker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
