// Arrows from a channel write to its read. Each scene is played twice: with the syscalls and
// switches around its messages, and bare, as a trace with only the IPC group has it.
#include "support/story.h"

#include <string.h>

enum {
    LEFT = 2000,
    RIGHT = 2001,
    MARGIN = 3, // between a message's record and each end of its syscall
};

enum deed {
    DO_CREATE,
    DO_DELETE,
    DO_WRITE,
    DO_READ,
    DO_CALL,
    DO_YIELD,
};

struct act {
    enum deed deed;
    uint32_t since;
    uint32_t ticks;
    uint32_t thread;
    uint32_t end;
    uint32_t size;
};

#define ACT(...) ((struct act){__VA_ARGS__})
#define CREATE(end, peer) ACT(DO_CREATE, 0, 20, THREAD_A, end, peer)
#define DELETE(ticks, thread, end) ACT(DO_DELETE, 0, ticks, THREAD_##thread, end, 0)
#define SLOW_WRITE(since, ticks, thread, end, size)                                                \
    ACT(DO_WRITE, since, ticks, THREAD_##thread, end, size)
#define WRITE(ticks, thread, end, size) SLOW_WRITE((ticks)-MARGIN, ticks, thread, end, size)
#define READ(ticks, thread, end, size)                                                             \
    ACT(DO_READ, (ticks)-MARGIN, ticks, THREAD_##thread, end, size)
#define CALL(since, ticks, thread) ACT(DO_CALL, since, ticks, THREAD_##thread, 0, 0)
#define PREEMPTED(since, ticks, thread) ACT(DO_YIELD, since, ticks, THREAD_##thread, 0, 0)

static const uint32_t THREAD_ON_CPU[KT_CPUS] = {THREAD_A, THREAD_B, THREAD_C, THREAD_D};

static void log_surroundings(struct capture *in, const struct act *act, uint64_t now)
{
    uint8_t cpu = 0;
    while (cpu + 1 < KT_CPUS && THREAD_ON_CPU[cpu] != act->thread)
        cpu++;
    const uint32_t syscall = act->deed == DO_WRITE  ? SYS_CHANNEL_WRITE
                             : act->deed == DO_READ ? SYS_CHANNEL_READ
                                                    : SYS_CHANNEL_CALL_NORETRY;
    if (act->deed == DO_YIELD && now == act->since)
        kt_switch(in, now, cpu, act->thread, KT_READY, THREAD_IDLE);
    else if (act->deed == DO_YIELD && now == act->ticks)
        kt_switch(in, now, cpu, THREAD_IDLE, KT_READY, act->thread);
    else if (act->deed != DO_YIELD && now == act->since)
        kt_enter(in, now, cpu, syscall);
    else if (act->deed != DO_YIELD && now == act->ticks + MARGIN)
        kt_exit(in, now, cpu, syscall);
}

static struct story *play(const struct act *acts, size_t count, bool is_bare)
{
    struct capture in = kt_start();
    for (uint8_t cpu = 0; cpu < KT_CPUS && !is_bare; cpu++)
        kt_switch(&in, 10, cpu, THREAD_IDLE, KT_READY, THREAD_ON_CPU[cpu]);
    for (uint64_t now = 11; now < 2000; now++) {
        for (const struct act *act = acts; act < acts + count; act++) {
            if (!is_bare && act->deed >= DO_WRITE)
                log_surroundings(&in, act, now);
            if (now != act->ticks)
                continue;
            if (act->deed == DO_CREATE)
                kt_channel(&in, now, act->thread, act->end, act->size);
            else if (act->deed == DO_DELETE)
                kt_delete(&in, now, act->thread, act->end);
            else if (act->deed == DO_WRITE)
                kt_write(&in, now, act->thread, act->end, act->size);
            else if (act->deed == DO_READ)
                kt_read(&in, now, act->thread, act->end, act->size);
        }
    }
    return story_of(&in, NULL);
}

#define PLAY(acts, is_bare) play(acts, LENGTH_OF(acts), is_bare)

// Each arrow drawn must be in `truth`, and each that has no "?" there must be drawn. Where `truth`
// says "inferred", so must the arrow. Every message is an instant, with an arrow or without.
static void judge(const struct act *acts, size_t count, const char *truth)
{
    size_t messages = 0;
    for (size_t i = 0; i < count; i++)
        messages += acts[i].deed == DO_WRITE || acts[i].deed == DO_READ;
    for (int is_bare = 0; is_bare < 2; is_bare++) {
        struct story *story = play(acts, count, is_bare);
        assert_int_equal(story_count(story, EVENTS, "num_bytes="), messages);
        size_t true_arrows = 0;
        bool is_complete = true;
        for (const char *line = truth; *line != '\0'; line += strcspn(line, "\n") + 1) {
            char arrow[80] = "";
            memcpy(arrow, line, strcspn(line, "?\n"));
            const size_t found = story_count(story, ARROWS, arrow);
            true_arrows += found;
            is_complete &= found == 1 || line[strlen(arrow)] == '?';
        }
        if (!is_complete || true_arrows != story->trace.arrows.count)
            fail_msg("%s, expected:\n%sbut got:\n%s", is_bare ? "bare" : "with syscalls", truth,
                     story_text(story, ARROWS));
        story_free(story);
    }
}

#define JUDGE(acts, truth) judge(acts, LENGTH_OF(acts), truth)

TEST(a_plain_message_is_two_instants_and_a_sure_arrow)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), WRITE(100, A, LEFT, 64),
                               READ(200, B, RIGHT, 64)};
    for (int is_bare = 0; is_bare < 2; is_bare++) {
        struct story *story = PLAY(acts, is_bare);
        assert_story(story, INSTANTS | ARGS | ARROWS,
                     "20 a: channel_create channel0=2000 channel1=2001 options=0\n"
                     "100 a: write channel=2000 num_bytes=64 num_handles=0\n"
                     "100 a write -> 200 b read\n"
                     "200 b: read channel=2001 num_bytes=64 num_handles=0\n");
        story_free(story);
    }
}

TEST(channels_do_not_share_arrows)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),    CREATE(2002, 2077),
                               WRITE(100, A, LEFT, 8), WRITE(200, C, 2002, 8),
                               READ(300, D, 2077, 8),  READ(400, B, RIGHT, 8)};
    JUDGE(acts, "100 a write -> 400 b read\n"
                "200 c write -> 300 d read\n");
}

TEST(each_direction_has_its_own_queue)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), WRITE(100, A, LEFT, 8), WRITE(200, B, RIGHT, 8),
                               READ(300, A, LEFT, 8), READ(400, B, RIGHT, 8)};
    JUDGE(acts, "100 a write -> 400 b read\n"
                "200 b write -> 300 a read\n");
}

TEST(messages_outlive_their_writers_end)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),    WRITE(100, A, LEFT, 8),
                               WRITE(200, A, LEFT, 8), READ(300, B, RIGHT, 8),
                               DELETE(400, A, LEFT),   READ(500, B, RIGHT, 8)};
    JUDGE(acts, "100 a write -> 300 b read\n"
                "200 a write -> 500 b read\n");
}

TEST(a_write_logged_after_its_read_moves_to_just_before_it)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), SLOW_WRITE(100, 300, A, LEFT, 8),
                               READ(200, B, RIGHT, 8), WRITE(400, A, LEFT, 8),
                               READ(500, B, RIGHT, 8)};
    JUDGE(acts, "199 a write -> 200 b read\n"
                "400 a write -> 500 b read\n");
    struct story *story = PLAY(acts, false);
    assert_int_equal(story_count(story, EVENTS, "moved"), 1);
    assert_int_equal(story_count(story, EVENTS,
                                 "199 a: write channel=2000 num_bytes=8 num_handles=0 moved=true"),
                     1);
    story_free(story);
}

TEST(a_preempted_writers_write_moves_to_when_it_last_ran)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), SLOW_WRITE(100, 300, A, LEFT, 8),
                               PREEMPTED(150, 250, A), READ(200, B, RIGHT, 8)};
    struct story *story = PLAY(acts, false);
    assert_story(story, ARROWS, "150 a write -> 200 b read\n");
    story_free(story);
    JUDGE(acts, " a write -> 200 b read\n");
}

TEST(a_write_whose_syscall_began_after_the_read_is_not_its_write)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), READ(200, B, RIGHT, 8), WRITE(300, A, LEFT, 8)};
    struct story *story = PLAY(acts, false);
    assert_story(story, ARROWS, "");
    story_free(story);
}

#define A_CALL_OF_48_ANSWERED_BY_24                                                                \
    CALL(100, 180, A), READ(120, B, RIGHT, 48), WRITE(140, B, RIGHT, 24)

TEST(a_call_has_no_arrow)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), A_CALL_OF_48_ANSWERED_BY_24};
    JUDGE(acts, "");
}

TEST(plain_messages_of_the_replys_size_follow_a_call)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),      A_CALL_OF_48_ANSWERED_BY_24,
                               WRITE(200, B, RIGHT, 24), READ(300, A, LEFT, 24),
                               WRITE(400, B, RIGHT, 24), READ(500, A, LEFT, 24),
                               WRITE(600, B, RIGHT, 24), READ(700, A, LEFT, 24)};
    JUDGE(acts, "200 b write -> 300 a read\n"
                "400 b write -> 500 a read\n"
                "600 b write -> 700 a read\n");
}

TEST(plain_messages_of_the_requests_size_follow_a_call)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),     A_CALL_OF_48_ANSWERED_BY_24,
                               WRITE(200, A, LEFT, 48), READ(300, B, RIGHT, 48),
                               WRITE(400, A, LEFT, 48), READ(500, B, RIGHT, 48)};
    JUDGE(acts, "200 a write -> 300 b read\n"
                "400 a write -> 500 b read\n");
}

TEST(an_unread_message_of_the_requests_size_follows_a_call)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), A_CALL_OF_48_ANSWERED_BY_24,
                               WRITE(200, A, LEFT, 48)};
    struct story *story = PLAY(acts, false);
    assert_story(story, ARROWS, "");
    story_free(story);
    // Bare, this is also how a write looks that was logged late.
    JUDGE(acts, "119 a write -> 120 b read inferred?\n");
}

TEST(a_message_waits_in_the_queue_ahead_of_a_call_of_its_size)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),      WRITE(50, A, LEFT, 48),
                               CALL(100, 180, A),        READ(110, B, RIGHT, 48),
                               READ(130, B, RIGHT, 48),  WRITE(150, B, RIGHT, 24),
                               WRITE(200, A, LEFT, 48),  READ(300, B, RIGHT, 48),
                               WRITE(400, B, RIGHT, 24), READ(500, A, LEFT, 24)};
    JUDGE(acts, "50 a write -> 110 b read\n"
                "200 a write -> 300 b read\n"
                "400 b write -> 500 a read\n");
}

TEST(a_server_sends_an_event_before_its_reply)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),      CALL(100, 180, A),
                               READ(120, B, RIGHT, 48),  WRITE(140, B, RIGHT, 16),
                               WRITE(160, B, RIGHT, 24), READ(200, A, LEFT, 16),
                               WRITE(300, B, RIGHT, 24), READ(400, A, LEFT, 24)};
    JUDGE(acts, "140 b write -> 200 a read\n"
                "300 b write -> 400 a read\n");
}

TEST(a_message_from_the_kernel_shifts_nothing)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),     READ(100, B, RIGHT, 80),
                               WRITE(200, B, RIGHT, 8), READ(300, A, LEFT, 8),
                               WRITE(400, B, RIGHT, 8), READ(500, A, LEFT, 8)};
    JUDGE(acts, "200 b write -> 300 a read\n"
                "400 b write -> 500 a read\n");
}

TEST(a_discarded_message_shifts_nothing)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT),       WRITE(100, A, LEFT, 4096),
                               WRITE(200, A, LEFT, 8),    READ(300, B, RIGHT, 8),
                               WRITE(400, A, LEFT, 4096), READ(500, B, RIGHT, 4096),
                               WRITE(600, A, LEFT, 8),    READ(700, B, RIGHT, 8)};
    JUDGE(acts, "200 a write -> 300 b read\n"
                "400 a write -> 500 b read\n"
                "600 a write -> 700 b read\n");
}

TEST(handle_counts_must_agree)
{
    struct capture in = kt_start();
    kt_channel(&in, 20, THREAD_A, LEFT, RIGHT);
    kt_quad(&in, 100, KT_CHANNEL_WRITE, THREAD_A, LEFT, 8, 3, 0);
    kt_write(&in, 200, THREAD_A, LEFT, 8);
    kt_read(&in, 300, THREAD_B, RIGHT, 8);
    assert_told(&in, NULL, ARROWS, "200 a write -> 300 b read\n");
}

TEST(an_old_channels_arrows_are_inferred)
{
    const struct act acts[] = {WRITE(100, A, 2001, 8), READ(200, B, 2002, 8),
                               WRITE(300, B, 2002, 16), READ(400, A, 2001, 16)};
    JUDGE(acts, "100 a write -> 200 b read inferred\n"
                "300 b write -> 400 a read inferred\n");
}

TEST(old_ends_that_are_not_neighbours_keep_their_instants)
{
    const struct act acts[] = {WRITE(100, A, 2000, 8), READ(200, B, 2050, 8)};
    JUDGE(acts, "");
}

TEST(two_old_channels_with_adjacent_koids_and_their_own_sizes)
{
    const struct act acts[] = {WRITE(100, A, 2000, 8), WRITE(200, C, 2002, 16),
                               READ(300, B, 2001, 8), READ(400, D, 2003, 16)};
    JUDGE(acts, "100 a write -> 300 b read inferred\n"
                "200 c write -> 400 d read inferred\n");
}

TEST(two_old_channels_with_adjacent_koids_and_one_size)
{
    const struct act acts[] = {WRITE(100, C, 2002, 8), WRITE(200, A, 2000, 8),
                               READ(300, B, 2001, 8), READ(400, D, 2003, 8)};
    JUDGE(acts, "200 a write -> 300 b read inferred?\n"
                "100 c write -> 400 d read inferred?\n");
}

TEST(an_old_end_that_fits_both_neighbours_gets_no_arrow)
{
    const struct act acts[] = {WRITE(100, A, 2000, 8), WRITE(200, C, 2002, 8),
                               READ(300, B, 2001, 8)};
    JUDGE(acts, "");
}

TEST(an_old_end_is_not_joined_to_a_new_channels_end)
{
    const struct act acts[] = {CREATE(2002, 2003), WRITE(100, C, 2002, 8), READ(200, B, 2001, 8)};
    JUDGE(acts, "");
}

// Channels (2000, 2001) and (2002, 2003) serve calls. The callers log nothing, so the two servers'
// ends are all that is seen, and they are neighbours.
TEST(two_old_servers_of_calls_are_not_each_others_peers)
{
    const struct act acts[] = {CALL(100, 180, A), READ(120, B, 2001, 24), WRITE(140, B, 2001, 24),
                               CALL(200, 280, C), READ(220, D, 2002, 24), WRITE(240, D, 2002, 24),
                               CALL(300, 380, A), READ(320, B, 2001, 24), WRITE(340, B, 2001, 24),
                               CALL(400, 480, C), READ(420, D, 2002, 24), WRITE(440, D, 2002, 24)};
    struct story *story = PLAY(acts, false);
    assert_story(story, ARROWS, "");
    story_free(story);
}

TEST(a_message_queued_before_the_trace_shifts_nothing)
{
    const struct act acts[] = {READ(50, B, RIGHT, 8),  WRITE(100, A, LEFT, 8),
                               READ(200, B, RIGHT, 8), WRITE(300, A, LEFT, 8),
                               READ(400, B, RIGHT, 8), WRITE(500, A, LEFT, 8),
                               READ(600, B, RIGHT, 8)};
    struct story *story = PLAY(acts, false);
    assert_int_equal(story->trace.arrows.count, 3);
    story_free(story);
    // Bare, it could as well be that every write was logged late.
    JUDGE(acts, "100 a write -> 200 b read inferred?\n"
                "300 a write -> 400 b read inferred?\n"
                "500 a write -> 600 b read inferred?\n");
}

TEST(overlapping_writes_of_two_threads_are_told_apart_by_size)
{
    const struct act acts[] = {CREATE(LEFT, RIGHT), SLOW_WRITE(100, 300, A, LEFT, 8),
                               WRITE(200, C, LEFT, 16), READ(400, B, RIGHT, 8),
                               READ(500, B, RIGHT, 16)};
    JUDGE(acts, "300 a write -> 400 b read?\n"
                "200 c write -> 500 b read?\n");
}

TEST(a_thread_cannot_read_a_write_that_it_logs_later)
{
    struct capture in = kt_start();
    kt_channel(&in, 50, THREAD_A, 2000, 2001);
    kt_read(&in, 100, THREAD_A, 2001, 8);
    kt_write(&in, 200, THREAD_A, 2000, 8);
    assert_told(&in, NULL, ARROWS, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_message_is_two_instants_and_a_sure_arrow),
        cmocka_unit_test(channels_do_not_share_arrows),
        cmocka_unit_test(each_direction_has_its_own_queue),
        cmocka_unit_test(messages_outlive_their_writers_end),
        cmocka_unit_test(a_write_logged_after_its_read_moves_to_just_before_it),
        cmocka_unit_test(a_preempted_writers_write_moves_to_when_it_last_ran),
        cmocka_unit_test(a_write_whose_syscall_began_after_the_read_is_not_its_write),
        cmocka_unit_test(a_call_has_no_arrow),
        cmocka_unit_test(plain_messages_of_the_replys_size_follow_a_call),
        cmocka_unit_test(plain_messages_of_the_requests_size_follow_a_call),
        cmocka_unit_test(an_unread_message_of_the_requests_size_follows_a_call),
        cmocka_unit_test(a_message_waits_in_the_queue_ahead_of_a_call_of_its_size),
        cmocka_unit_test(a_server_sends_an_event_before_its_reply),
        cmocka_unit_test(a_message_from_the_kernel_shifts_nothing),
        cmocka_unit_test(a_discarded_message_shifts_nothing),
        cmocka_unit_test(handle_counts_must_agree),
        cmocka_unit_test(an_old_channels_arrows_are_inferred),
        cmocka_unit_test(old_ends_that_are_not_neighbours_keep_their_instants),
        cmocka_unit_test(two_old_channels_with_adjacent_koids_and_their_own_sizes),
        cmocka_unit_test(two_old_channels_with_adjacent_koids_and_one_size),
        cmocka_unit_test(an_old_end_that_fits_both_neighbours_gets_no_arrow),
        cmocka_unit_test(an_old_end_is_not_joined_to_a_new_channels_end),
        cmocka_unit_test(two_old_servers_of_calls_are_not_each_others_peers),
        cmocka_unit_test(a_message_queued_before_the_trace_shifts_nothing),
        cmocka_unit_test(overlapping_writes_of_two_threads_are_told_apart_by_size),
        cmocka_unit_test(a_thread_cannot_read_a_write_that_it_logs_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
