// Random channel traffic whose true pairs are known, to catch false arrows that no scene foresaw.
// Clients send plain messages and make calls, and servers answer, as on a real system.
#include "support/story.h"

enum {
    CHANNELS = 8,
    SIDES = 2 * CHANNELS,
    STEPS = 4000,
    STEP_TICKS = 100,
    LONGEST_QUEUE = 4,
    SEEDS = 6,
};

struct habits {
    uint32_t sizes;         // how many different ones there are
    uint32_t calls_percent; // of what clients send
    bool are_channels_old;
    bool has_syscalls;
    bool replies_later; // a server may do other things between a request and its reply
};

struct message {
    uint32_t step; // 0 for a call's request
    uint32_t size;
};

struct queue {
    struct message messages[LONGEST_QUEUE];
    size_t count;
};

struct channel {
    struct queue from[2]; // the client, and the server
    bool is_calling;
    bool owes_reply;
};

struct world {
    struct habits habits;
    struct capture in;
    uint64_t random;
    uint32_t step;
    struct channel channels[CHANNELS];
    uint32_t write_step_of_read[STEPS];
    size_t messages;
};

static uint32_t below(struct world *world, uint32_t limit)
{
    world->random = world->random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(world->random >> 33) % limit;
}

// A side is one end of a channel, with a thread and a CPU of its own. Even sides are clients.
static void log_syscall(struct world *world, enum kt_event event, uint8_t side, uint32_t syscall)
{
    const uint64_t ticks = world->step * STEP_TICKS + (event == KT_SYSCALL_ENTER ? 10 : 30);
    if (world->habits.has_syscalls)
        kt_tiny(&world->in, ticks, event, side, syscall);
}

static void log_message(struct world *world, enum kt_event event, uint8_t side, uint32_t size)
{
    const uint32_t syscall = event == KT_CHANNEL_WRITE ? SYS_CHANNEL_WRITE : SYS_CHANNEL_READ;
    log_syscall(world, KT_SYSCALL_ENTER, side, syscall);
    kt_quad(&world->in, world->step * STEP_TICKS + 20, event, 3000U + side, 2000U + side, size, 0,
            0);
    log_syscall(world, KT_SYSCALL_EXIT, side, syscall);
}

static void receive(struct world *world, struct channel *channel, uint8_t side)
{
    struct queue *queue = &channel->from[1 - side % 2];
    const struct message message = queue->messages[0];
    queue->count--;
    for (size_t i = 0; i < queue->count; i++)
        queue->messages[i] = queue->messages[i + 1];
    log_message(world, KT_CHANNEL_READ, side, message.size);
    world->write_step_of_read[world->step] = message.step;
    world->messages += message.step != 0;
    channel->owes_reply |= message.step == 0;
}

static void take_turn(struct world *world, uint8_t side)
{
    struct channel *channel = &world->channels[side / 2];
    const bool is_client = side % 2 == 0;
    struct queue *out = &channel->from[side % 2];
    const uint32_t size = 16 + 8 * below(world, world->habits.sizes);
    if (is_client && channel->is_calling)
        return;
    if (!is_client && channel->owes_reply &&
        (!world->habits.replies_later || below(world, 2) > 0)) {
        log_message(world, KT_CHANNEL_WRITE, side, size);
        log_syscall(world, KT_SYSCALL_EXIT, side - 1, SYS_CHANNEL_CALL_NORETRY);
        channel->owes_reply = channel->is_calling = false;
    } else if (channel->from[1 - side % 2].count > 0 && below(world, 4) > 0) {
        receive(world, channel, side);
    } else if (out->count < LONGEST_QUEUE) {
        const bool is_call = is_client && below(world, 100) < world->habits.calls_percent;
        out->messages[out->count++] = (struct message){is_call ? 0 : world->step, size};
        channel->is_calling |= is_call;
        if (is_call)
            log_syscall(world, KT_SYSCALL_ENTER, side, SYS_CHANNEL_CALL_NORETRY);
        else
            log_message(world, KT_CHANNEL_WRITE, side, size);
    }
}

struct score {
    size_t messages;
    size_t right;
    size_t wrong;
    size_t wrong_and_sure; // not marked as inferred
};

static void play(struct habits habits, uint64_t seed, struct score *score)
{
    struct world world = {.habits = habits, .in = kt_start(), .random = seed};
    for (uint8_t side = 0; side < (uint8_t)SIDES; side++) {
        if (habits.has_syscalls)
            kt_switch(&world.in, 10U + side, side, THREAD_IDLE, KT_READY, 3000U + side);
        if (!habits.are_channels_old && side % 2 == 0)
            kt_channel(&world.in, 10U + side, 3000U + side, 2000U + side, 2001U + side);
    }
    for (world.step = 1; world.step < STEPS; world.step++)
        take_turn(&world, (uint8_t)below(&world, SIDES));

    struct story *story = story_of(&world.in, NULL);
    score->messages += world.messages;
    for (size_t i = 0; i < story->trace.arrows.count; i++) {
        const struct seen_arrow *arrow = &story->trace.arrows.at[i];
        const bool is_right = arrow->from->ticks / STEP_TICKS ==
                              world.write_step_of_read[arrow->to->ticks / STEP_TICKS];
        score->right += is_right;
        score->wrong += !is_right;
        score->wrong_and_sure += !is_right && !seen_has_arg(&story->trace, arrow->to, "inferred");
    }
    story_free(story);
}

// A sure arrow is never false. Guesses may be, for at most `wrong_per_mille` of the messages.
static void judge(struct habits habits, size_t right_percent, size_t wrong_per_mille)
{
    struct score score = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        play(habits, seed, &score);
    if (score.wrong_and_sure > 0 || 1000 * score.wrong > wrong_per_mille * score.messages ||
        100 * score.right < right_percent * score.messages)
        fail_msg("of %zu messages %zu have their arrow; %zu arrows are false, %zu of them unmarked",
                 score.messages, score.right, score.wrong, score.wrong_and_sure);
}

TEST(plain_messages_of_one_size)
{
    judge((struct habits){.sizes = 1, .has_syscalls = true}, 100, 0);
    judge((struct habits){.sizes = 1}, 100, 0);
}

TEST(plain_messages_on_old_channels)
{
    judge((struct habits){.sizes = 8, .are_channels_old = true, .has_syscalls = true}, 90, 0);
    judge((struct habits){.sizes = 8, .are_channels_old = true}, 90, 0);
}

TEST(plain_messages_of_one_size_on_old_channels)
{
    judge((struct habits){.sizes = 1, .are_channels_old = true, .has_syscalls = true}, 0, 0);
    judge((struct habits){.sizes = 1, .are_channels_old = true}, 0, 0);
}

TEST(calls_among_messages_of_many_sizes)
{
    judge((struct habits){.sizes = 32, .calls_percent = 20, .has_syscalls = true}, 90, 5);
}

TEST(calls_among_messages_of_few_sizes)
{
    judge((struct habits){.sizes = 3, .calls_percent = 20, .has_syscalls = true}, 50, 10);
}

TEST(calls_among_messages_of_one_size)
{
    judge((struct habits){.sizes = 1, .calls_percent = 20, .has_syscalls = true}, 0, 10);
}

TEST(calls_with_no_syscall_records)
{
    judge((struct habits){.sizes = 32, .calls_percent = 20}, 90, 10);
}

TEST(calls_among_few_sizes_with_no_syscall_records)
{
    judge((struct habits){.sizes = 3, .calls_percent = 20}, 0, 10);
}

TEST(calls_on_old_channels)
{
    judge(
        (struct habits){
            .sizes = 32, .calls_percent = 20, .are_channels_old = true, .has_syscalls = true},
        90, 5);
}

TEST(old_channels_on_which_clients_only_call)
{
    judge(
        (struct habits){
            .sizes = 1, .calls_percent = 100, .are_channels_old = true, .has_syscalls = true},
        0, 10);
    judge(
        (struct habits){
            .sizes = 3, .calls_percent = 100, .are_channels_old = true, .has_syscalls = true},
        0, 10);
}

TEST(replies_that_come_later_among_many_sizes)
{
    judge(
        (struct habits){
            .sizes = 32, .calls_percent = 20, .has_syscalls = true, .replies_later = true},
        90, 10);
}

TEST(replies_that_come_later_among_few_sizes)
{
    judge(
        (struct habits){
            .sizes = 3, .calls_percent = 20, .has_syscalls = true, .replies_later = true},
        50, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_messages_of_one_size),
        cmocka_unit_test(plain_messages_on_old_channels),
        cmocka_unit_test(plain_messages_of_one_size_on_old_channels),
        cmocka_unit_test(calls_among_messages_of_many_sizes),
        cmocka_unit_test(calls_among_messages_of_few_sizes),
        cmocka_unit_test(calls_among_messages_of_one_size),
        cmocka_unit_test(calls_with_no_syscall_records),
        cmocka_unit_test(calls_among_few_sizes_with_no_syscall_records),
        cmocka_unit_test(calls_on_old_channels),
        cmocka_unit_test(old_channels_on_which_clients_only_call),
        cmocka_unit_test(replies_that_come_later_among_many_sizes),
        cmocka_unit_test(replies_that_come_later_among_few_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
