// Memory follows what is alive in a trace, not its length.
#include "support/story.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    ROUNDS = 60000, // more than any window or queue holds
    SLACK_BYTES = 64 * 1024,
};

// A sanitizer has an allocator of its own.
size_t sanitizer_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

// 0 where the C library does not tell.
static size_t bytes_in_use(void)
{
    if (sanitizer_bytes != NULL)
        return sanitizer_bytes();
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
#else
    return 0;
#endif
}

static bool discard(void *context, const void *bytes, size_t size)
{
    (void)context;
    (void)bytes;
    (void)size;
    return true;
}

// `koid` and the three after it are new in each round.
typedef void round_fn(struct capture *in, uint64_t ticks, uint32_t koid);

// How much more is in use after twice as many rounds.
static size_t growth_of(round_fn *log_round)
{
    if (bytes_in_use() == 0)
        skip();
    struct ktrace2fxt *converter = ktrace2fxt_new(discard, NULL);
    assert_int_equal(ktrace2fxt_set(converter, "wakeups", NULL), KTRACE2FXT_OK);
    struct capture in = kt_start();
    kt_switch(&in, 10, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_channel(&in, 20, THREAD_A, 2000, 2001);
    size_t halfway = 0;
    for (uint32_t round = 1; round <= 2 * ROUNDS; round++) {
        log_round(&in, 100 * (uint64_t)round, 4000 + 4 * round);
        assert_int_equal(ktrace2fxt_feed(converter, in.bytes, in.size), KTRACE2FXT_OK);
        in.size = 0;
        if (round == ROUNDS)
            halfway = bytes_in_use();
    }
    const size_t at_end = bytes_in_use();
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_OK);
    ktrace2fxt_free(converter);
    kt_free(&in);
    return at_end > halfway ? at_end - halfway : 0;
}

#define assert_bounded(log_round) assert_in_range(growth_of(log_round), 0, SLACK_BYTES)

static void keep_a_channel(struct capture *in, uint64_t ticks, uint32_t koid)
{
    kt_channel(in, ticks, THREAD_A, koid, koid + 1);
}

TEST(the_measure_sees_things_that_stay_alive)
{
    assert_true(growth_of(keep_a_channel) > SLACK_BYTES);
}

static void write_unread(struct capture *in, uint64_t ticks, uint32_t koid)
{
    kt_write(in, ticks, THREAD_A, 2000, koid % 1000);
}

TEST(messages_that_are_never_read)
{
    assert_bounded(write_unread);
}

static void serve_a_call(struct capture *in, uint64_t ticks, uint32_t koid)
{
    kt_read(in, ticks, THREAD_A, 2000, koid % 1000);
    kt_write(in, ticks + 10, THREAD_A, 2000, 24);
}

TEST(replies_to_calls)
{
    assert_bounded(serve_a_call);
}

static void use_a_new_channel(struct capture *in, uint64_t ticks, uint32_t koid)
{
    kt_channel(in, ticks, THREAD_A, koid, koid + 1);
    kt_write(in, ticks + 10, THREAD_A, koid, 8);
    kt_delete(in, ticks + 20, THREAD_A, koid);
    kt_delete(in, ticks + 30, THREAD_A, koid + 1);
}

TEST(channels_that_die_with_a_message_queued)
{
    assert_bounded(use_a_new_channel);
}

static void use_an_old_channel(struct capture *in, uint64_t ticks, uint32_t koid)
{
    kt_write(in, ticks, THREAD_A, koid, 8);
    kt_delete(in, ticks + 10, THREAD_A, koid);
    kt_read(in, ticks + 20, THREAD_A, koid + 1, koid % 8 == 0 ? 8 : 16);
    kt_delete(in, ticks + 30, THREAD_A, koid + 1);
}

TEST(old_channels_that_die_whether_paired_or_not)
{
    assert_bounded(use_an_old_channel);
}

static void run_a_process(struct capture *in, uint64_t ticks, uint32_t koid)
{
    kt_quad(in, ticks, KT_PROC_CREATE, THREAD_A, koid, 0, 0, 0);
    kt_name(in, KT_PROC_NAME, koid, 0, "brief");
    kt_quad(in, ticks + 10, KT_THREAD_CREATE, THREAD_A, koid + 1, koid, 0, 0);
    kt_name(in, KT_THREAD_NAME, koid + 1, koid, "main");
    kt_switch(in, ticks + 20, 0, THREAD_A, KT_READY, koid + 1);
    kt_enter(in, ticks + 30, 0, SYS_THREAD_EXIT);
    kt_switch(in, ticks + 40, 0, koid + 1, KT_DEAD, THREAD_A);
    kt_delete(in, ticks + 50, THREAD_A, koid + 1);
    kt_delete(in, ticks + 60, THREAD_A, koid);
}

TEST(processes_that_come_and_go)
{
    assert_bounded(run_a_process);
}

static void run_two_threads(struct capture *in, uint64_t ticks, uint32_t koid)
{
    const uint32_t kernel_thread = 0x60100000 + koid;
    kt_switch(in, ticks, 0, THREAD_A, KT_READY, koid);
    kt_switch(in, ticks + 10, 0, koid, KT_DEAD, kernel_thread);
    kt_switch(in, ticks + 20, 0, kernel_thread, KT_DEAD, THREAD_A);
}

TEST(threads_whose_death_shows_only_in_a_switch)
{
    assert_bounded(run_two_threads);
}

static void wake_and_flow(struct capture *in, uint64_t ticks, uint32_t koid)
{
    kt_quad(in, ticks, KT_KWAIT_WAKE, THREAD_A, 1, koid, 0, 0);
    kt_named(in, ticks + 10,
             (struct kt_named){KT_SCHED, KT_FLOW | KT_BEGIN, 0, THREAD_A, 2, {koid}});
    kt_named(in, ticks + 20, (struct kt_named){KT_SCHED, KT_FLOW | KT_END, 0, THREAD_A, 2, {koid}});
    kt_quad(in, ticks + 30, KT_INHERIT_PRIORITY_START, THREAD_A, koid, 0, 0, 0);
    kt_quad(in, ticks + 40, KT_INHERIT_PRIORITY, THREAD_A, koid, THREAD_B, 0, 0x200);
}

TEST(wait_queues_flows_and_chains_that_are_used_once)
{
    assert_bounded(wake_and_flow);
}

TEST(arrows_stay_true_after_the_oldest_unread_messages_are_forgotten)
{
    const uint64_t delay = 10 * ROUNDS;
    struct capture in = kt_start();
    kt_channel(&in, 20, THREAD_A, 2000, 2001);
    for (uint64_t i = 0; i < ROUNDS; i++)
        kt_write(&in, 100 + 10 * i, THREAD_A, 2000, 8);
    for (uint64_t i = 0; i < ROUNDS; i++)
        kt_read(&in, 100 + 10 * i + delay, THREAD_B, 2001, 8);
    struct story *story = story_of(&in, NULL);
    assert_non_null(story_warning(story, "message-limit"));
    assert_in_range(story->trace.arrows.count, 32768, ROUNDS);
    for (size_t i = 0; i < story->trace.arrows.count; i++) {
        const struct seen_arrow *arrow = &story->trace.arrows.at[i];
        assert_int_equal(arrow->to->ticks - arrow->from->ticks, delay);
    }
    assert_int_equal(story_count(story, INSTANTS, "a: write"), ROUNDS);
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_measure_sees_things_that_stay_alive),
        cmocka_unit_test(messages_that_are_never_read),
        cmocka_unit_test(replies_to_calls),
        cmocka_unit_test(channels_that_die_with_a_message_queued),
        cmocka_unit_test(old_channels_that_die_whether_paired_or_not),
        cmocka_unit_test(processes_that_come_and_go),
        cmocka_unit_test(threads_whose_death_shows_only_in_a_switch),
        cmocka_unit_test(wait_queues_flows_and_chains_that_are_used_once),
        cmocka_unit_test(arrows_stay_true_after_the_oldest_unread_messages_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
