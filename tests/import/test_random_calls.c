// Random calls whose true requests and replies are known, to catch false arrows that no scene
// foresaw. Clients share an end, and servers read ahead, hand work over and answer in any order.
#include "support/story.h"

enum {
    CHANNELS = 3,
    CLIENTS = 3, // of each channel
    SERVERS = 2, // at most
    CREW = CLIENTS + SERVERS,
    THREADS_IN_ALL = CHANNELS * CREW,
    STEPS = 12000,
    STEP_TICKS = 100,
    LONGEST_QUEUE = 6,
    SEEDS = 4,
    TIMED_OUT = -21,
};

struct habits {
    uint32_t servers;
    uint32_t batch;         // how many requests a server may hold
    uint32_t plain_percent; // of what clients send
    uint32_t timeout_percent;
    uint32_t preempted_percent; // of callers, who then block late or never
    bool hands_over;            // a server may answer what another has read
    bool are_channels_old;
};

struct message {
    uint32_t step; // at which it was sent
    uint32_t caller;
    uint32_t reader;
    bool is_call;
};

struct messages {
    struct message at[2 * LONGEST_QUEUE];
    size_t count;
};

struct actor {
    uint32_t call_step; // 0 unless it is in a call
    uint32_t reply_step;
    bool is_blocked;
    bool is_woken;
    bool is_preempted;
};

struct world {
    struct habits habits;
    struct capture in;
    uint64_t random;
    uint32_t step;
    struct actor actors[THREADS_IN_ALL];
    struct messages queued[CHANNELS];
    struct messages held[CHANNELS];
    uint32_t source[STEPS]; // of the arrow that may end at each step
    size_t answered;
    size_t plain;
};

static uint32_t below(struct world *world, uint32_t limit)
{
    world->random = world->random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(world->random >> 33) % limit;
}

static uint64_t now(const struct world *world, uint32_t offset)
{
    return (uint64_t)world->step * STEP_TICKS + offset;
}

static struct message take(struct messages *messages, size_t index)
{
    const struct message message = messages->at[index];
    for (messages->count--; index < messages->count; index++)
        messages->at[index] = messages->at[index + 1];
    return message;
}

// Each actor has a thread, a CPU and a wait queue of its own.
static uint32_t tid_of(uint32_t actor)
{
    return 3000 + actor;
}

static void log_queue(struct world *world, uint32_t offset, enum kt_event event, uint32_t actor,
                      uint32_t waiter, int status)
{
    kt_quad(&world->in, now(world, offset), event, tid_of(actor), 0xffffff80, 64 * waiter,
            (uint32_t)status, 0);
}

static void block(struct world *world, uint32_t actor)
{
    log_queue(world, 40, KT_KWAIT_BLOCK, actor, actor, 0);
    kt_switch(&world->in, now(world, 45), (uint8_t)actor, tid_of(actor), KT_BLOCKED, THREAD_IDLE);
    world->actors[actor].is_blocked = true;
}

static bool wake(struct world *world, uint32_t actor, uint32_t waiter)
{
    if (!world->actors[waiter].is_blocked || world->actors[waiter].is_woken)
        return false;
    log_queue(world, 15, KT_KWAIT_WAKE, actor, waiter, 0);
    world->actors[waiter].is_woken = true;
    return true;
}

static void resume(struct world *world, uint32_t actor, uint32_t syscall, int status)
{
    if (world->actors[actor].is_blocked) {
        kt_switch(&world->in, now(world, 5), (uint8_t)actor, THREAD_IDLE, KT_READY, tid_of(actor));
        log_queue(world, 10, KT_KWAIT_UNBLOCK, actor, actor, status);
    }
    kt_exit(&world->in, now(world, 20), (uint8_t)actor, syscall);
    world->actors[actor] = (struct actor){0};
}

static uint32_t end_of(uint32_t actor)
{
    return 2000 + 10 * (actor / CREW) + (actor % CREW >= CLIENTS);
}

static void send(struct world *world, uint32_t actor)
{
    struct messages *queued = &world->queued[actor / CREW];
    const bool is_call = below(world, 100) >= world->habits.plain_percent;
    if (queued->count == LONGEST_QUEUE)
        return;
    queued->at[queued->count++] = (struct message){world->step, actor, 0, is_call};
    kt_enter(&world->in, now(world, 10), (uint8_t)actor,
             is_call ? SYS_CHANNEL_CALL_NORETRY : SYS_CHANNEL_WRITE);
    const uint32_t server = actor / CREW * CREW + CLIENTS;
    if (!wake(world, actor, server))
        wake(world, actor, server + 1);
    if (!is_call) {
        kt_write(&world->in, now(world, 20), tid_of(actor), end_of(actor), 64);
        kt_exit(&world->in, now(world, 30), (uint8_t)actor, SYS_CHANNEL_WRITE);
        return;
    }
    world->actors[actor].call_step = world->step;
    world->actors[actor].is_preempted = below(world, 100) < world->habits.preempted_percent;
    if (!world->actors[actor].is_preempted)
        block(world, actor);
}

static void act_as_client(struct world *world, uint32_t actor)
{
    const struct actor *client = &world->actors[actor];
    if (client->call_step == 0) {
        if (below(world, 4) == 0)
            send(world, actor);
    } else if (client->reply_step != 0) {
        world->source[world->step] = client->reply_step;
        world->answered++;
        resume(world, actor, SYS_CHANNEL_CALL_NORETRY, 0);
    } else if (!client->is_blocked) {
        if (below(world, 4) == 0)
            block(world, actor);
    } else if (below(world, 100) < world->habits.timeout_percent) {
        resume(world, actor, SYS_CHANNEL_CALL_NORETRY, TIMED_OUT);
    }
}

static void reply(struct world *world, uint32_t actor, struct message request)
{
    struct actor *client = &world->actors[request.caller];
    kt_enter(&world->in, now(world, 10), (uint8_t)actor, SYS_CHANNEL_WRITE);
    if (client->call_step == request.step) {
        wake(world, actor, request.caller);
        client->reply_step = world->step;
    }
    kt_write(&world->in, now(world, 20), tid_of(actor), end_of(actor), 64);
    kt_exit(&world->in, now(world, 30), (uint8_t)actor, SYS_CHANNEL_WRITE);
}

static void receive(struct world *world, uint32_t actor)
{
    struct messages *held = &world->held[actor / CREW];
    struct message message = take(&world->queued[actor / CREW], 0);
    kt_enter(&world->in, now(world, 10), (uint8_t)actor, SYS_CHANNEL_READ);
    kt_read(&world->in, now(world, 20), tid_of(actor), end_of(actor), 64);
    kt_exit(&world->in, now(world, 30), (uint8_t)actor, SYS_CHANNEL_READ);
    world->source[world->step] = message.step;
    world->plain += !message.is_call;
    message.reader = actor;
    if (message.is_call)
        held->at[held->count++] = message;
}

static void act_as_server(struct world *world, uint32_t actor)
{
    struct messages *held = &world->held[actor / CREW];
    if (world->actors[actor].is_blocked) {
        if (world->actors[actor].is_woken)
            resume(world, actor, SYS_OBJECT_WAIT_ONE, 0);
        return;
    }
    size_t own[LENGTH_OF(held->at)];
    uint32_t count = 0;
    for (size_t i = 0; i < held->count; i++) {
        if (world->habits.hands_over || held->at[i].reader == actor)
            own[count++] = i;
    }
    if (world->queued[actor / CREW].count > 0 && count < world->habits.batch) {
        receive(world, actor);
    } else if (count > 0) {
        reply(world, actor, take(held, own[below(world, count)]));
    } else {
        kt_enter(&world->in, now(world, 10), (uint8_t)actor, SYS_OBJECT_WAIT_ONE);
        block(world, actor);
    }
}

struct score {
    size_t wanted;
    size_t right;
    size_t wrong;
    size_t wrong_and_sure; // not marked as inferred
};

struct scores {
    struct score requests, replies, plain;
};

static void play(struct habits habits, uint64_t seed, struct scores *scores)
{
    struct world world = {.habits = habits, .in = kt_start(), .random = seed};
    for (uint32_t actor = 0; actor < THREADS_IN_ALL; actor++) {
        kt_switch(&world.in, 10 + actor, (uint8_t)actor, THREAD_IDLE, KT_READY, tid_of(actor));
        if (!habits.are_channels_old && actor % CREW == 0)
            kt_channel(&world.in, 10 + actor, tid_of(actor), end_of(actor), end_of(actor) + 1);
    }
    for (world.step = 1; world.step < STEPS; world.step++) {
        const uint32_t actor = below(&world, THREADS_IN_ALL);
        if (actor % CREW < CLIENTS)
            act_as_client(&world, actor);
        else if (actor % CREW < CLIENTS + habits.servers)
            act_as_server(&world, actor);
    }

    struct story *story = story_of(&world.in, NULL);
    scores->requests.wanted += world.answered;
    scores->replies.wanted += world.answered;
    scores->plain.wanted += world.plain;
    for (size_t i = 0; i < story->trace.arrows.count; i++) {
        const struct seen_arrow *arrow = &story->trace.arrows.at[i];
        if (seen_text_is(arrow->to->name, "woken"))
            continue;
        struct score *score = seen_text_is(arrow->from->name, "call")  ? &scores->requests
                              : seen_text_is(arrow->to->name, "reply") ? &scores->replies
                                                                       : &scores->plain;
        const bool is_right =
            arrow->from->ticks / STEP_TICKS == world.source[arrow->to->ticks / STEP_TICKS];
        score->right += is_right;
        score->wrong += !is_right;
        score->wrong_and_sure += !is_right && !seen_has_arg(&story->trace, arrow->to, "inferred");
    }
    story_free(story);
}

static void hold(const char *what, struct score score, size_t right_percent, size_t wrong_per_mille)
{
    print_message("%s: %zu of %zu; %zu false, %zu of them unmarked\n", what, score.right,
                  score.wanted, score.wrong, score.wrong_and_sure);
    assert_int_equal(score.wrong_and_sure, 0);
    assert_true(1000 * score.wrong <= wrong_per_mille * score.wanted);
    assert_true(100 * score.right >= right_percent * score.wanted);
}

// A sure arrow is never false. Inferred ones may be, for at most `wrong_per_mille` of each sort: a
// call that is still open at the end can be taken for the plain message behind it.
static void judge(struct habits habits, size_t right_percent, size_t wrong_per_mille)
{
    struct scores scores = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        play(habits, seed, &scores);
    hold("requests", scores.requests, right_percent, wrong_per_mille);
    hold("replies", scores.replies, right_percent, wrong_per_mille);
    hold("plain messages", scores.plain, right_percent, wrong_per_mille);
}

TEST(servers_that_answer_each_request_in_turn)
{
    judge((struct habits){.servers = 1, .batch = 1}, 100, 0);
    judge((struct habits){.servers = 2, .batch = 1}, 100, 0);
}

TEST(servers_that_read_ahead_and_answer_in_any_order)
{
    judge((struct habits){.servers = 1, .batch = 3}, 95, 0);
    judge((struct habits){.servers = 2, .batch = 3, .hands_over = true}, 95, 0);
}

TEST(plain_messages_of_the_same_size_among_the_requests)
{
    judge((struct habits){.servers = 1, .batch = 1, .plain_percent = 30}, 95, 2);
    judge((struct habits){.servers = 1, .batch = 3, .plain_percent = 30}, 80, 2);
    judge((struct habits){.servers = 2, .batch = 3, .plain_percent = 30, .hands_over = true}, 80,
          2);
}

TEST(channels_older_than_the_trace)
{
    judge((struct habits){.servers = 1, .batch = 1, .plain_percent = 30, .are_channels_old = true},
          90, 2);
    judge((struct habits){.servers = 1, .batch = 3, .plain_percent = 30, .are_channels_old = true},
          50, 2);
}

TEST(calls_that_time_out)
{
    judge((struct habits){.servers = 1, .batch = 1, .timeout_percent = 3}, 70, 0);
    judge((struct habits){.servers = 1, .batch = 3, .timeout_percent = 3}, 50, 0);
    judge((struct habits){.servers = 1, .batch = 3, .timeout_percent = 3, .plain_percent = 30}, 50,
          2);
}

TEST(callers_that_block_late_or_never)
{
    judge((struct habits){.servers = 1, .batch = 1, .preempted_percent = 50}, 50, 0);
    judge((struct habits){.servers = 1, .batch = 3, .preempted_percent = 50}, 40, 0);
    judge((struct habits){.servers = 2, .batch = 1, .preempted_percent = 50, .plain_percent = 30},
          40, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(servers_that_answer_each_request_in_turn),
        cmocka_unit_test(servers_that_read_ahead_and_answer_in_any_order),
        cmocka_unit_test(plain_messages_of_the_same_size_among_the_requests),
        cmocka_unit_test(channels_older_than_the_trace),
        cmocka_unit_test(calls_that_time_out),
        cmocka_unit_test(callers_that_block_late_or_never),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
