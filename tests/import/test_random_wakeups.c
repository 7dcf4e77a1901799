// Random waiting and waking whose true wakers are known, to catch false arrows that no scene
// foresaw. As in the kernel, a wake is logged only if someone waits, and does not say whom it woke.
#include "support/story.h"

enum {
    THREAD_COUNT = 12,
    STEPS = 6000,
    STEP_TICKS = 100,
    SEEDS = 6,
    TIMED_OUT = -21,
};

struct habits {
    uint32_t queues;
    uint32_t wake_all_percent;
    uint32_t unseen_steps; // before tracing starts
    bool has_timeouts;
};

// Each has a CPU of its own. Thread 0 never blocks.
struct actor {
    enum {
        IS_RUNNING,
        IS_WAITING,
        IS_READY
    } state;
    uint32_t queue;
    uint32_t woken_in_step; // 0 after a timeout
};

struct world {
    struct habits habits;
    struct capture in;
    uint64_t random;
    uint32_t step;
    struct actor actors[THREAD_COUNT];
    uint32_t wake_step_of_switch[STEPS];
    size_t wakeups;
};

static uint32_t below(struct world *world, uint32_t limit)
{
    world->random = world->random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(world->random >> 33) % limit;
}

static void log_queue(struct world *world, uint64_t delay, enum kt_event event, uint8_t who,
                      uint32_t queue, int status)
{
    kt_quad(&world->in, (uint64_t)world->step * STEP_TICKS + delay, event, 3000U + who, 0,
            0x5000 + 64 * queue, (uint32_t)status, 0);
}

static void wake(struct world *world, uint8_t waker, uint32_t queue)
{
    const bool wakes_all = below(world, 100) < world->habits.wake_all_percent;
    const uint32_t first = below(world, THREAD_COUNT);
    bool has_woken = false;
    for (uint32_t i = 0; i < THREAD_COUNT && (wakes_all || !has_woken); i++) {
        struct actor *actor = &world->actors[(first + i) % THREAD_COUNT];
        if (actor->state != IS_WAITING || actor->queue != queue)
            continue;
        *actor = (struct actor){IS_READY, queue, world->step};
        has_woken = true;
    }
    if (has_woken)
        log_queue(world, 10, KT_KWAIT_WAKE, waker, queue, 0);
}

static void take_turn(struct world *world, uint8_t who)
{
    struct actor *actor = &world->actors[who];
    const uint64_t ticks = (uint64_t)world->step * STEP_TICKS + 20;
    const uint32_t queue = below(world, world->habits.queues);
    if (actor->state == IS_READY) {
        kt_switch(&world->in, ticks, who, THREAD_IDLE, KT_READY, 3000U + who);
        log_queue(world, 30, KT_KWAIT_UNBLOCK, who, actor->queue,
                  actor->woken_in_step == 0 ? TIMED_OUT : 0);
        world->wake_step_of_switch[world->step] = actor->woken_in_step;
        world->wakeups += actor->woken_in_step > world->habits.unseen_steps;
        actor->state = IS_RUNNING;
    } else if (actor->state == IS_WAITING) {
        if (world->habits.has_timeouts && below(world, 10) == 0)
            *actor = (struct actor){IS_READY, actor->queue, 0};
    } else if (who != 0 && below(world, 2) == 0) {
        log_queue(world, 10, KT_KWAIT_BLOCK, who, queue, 0);
        kt_switch(&world->in, ticks, who, 3000U + who, KT_BLOCKED, THREAD_IDLE);
        *actor = (struct actor){IS_WAITING, queue, 0};
    } else {
        wake(world, who, queue);
    }
}

struct score {
    size_t wakeups;
    size_t right;
    size_t wrong_and_sure;
};

static void play(struct habits habits, uint64_t seed, uint32_t steps, struct score *score)
{
    struct world world = {.habits = habits, .in = kt_start(), .random = seed};
    const size_t size_of_names = world.in.size;
    for (world.step = 1; world.step < steps; world.step++) {
        take_turn(&world, (uint8_t)below(&world, THREAD_COUNT));
        if (world.step <= habits.unseen_steps)
            world.in.size = size_of_names;
    }
    struct story *story = story_of(&world.in, "wakeups");
    score->wakeups += world.wakeups;
    for (size_t i = 0; i < story->trace.arrows.count; i++) {
        const struct seen_arrow *arrow = &story->trace.arrows.at[i];
        const bool is_right = arrow->from->ticks / STEP_TICKS ==
                              world.wake_step_of_switch[arrow->to->ticks / STEP_TICKS];
        score->right += is_right;
        score->wrong_and_sure += !is_right && !seen_has_arg(&story->trace, arrow->to, "inferred");
    }
    story_free(story);
}

static void judge(struct habits habits, uint64_t seeds, uint32_t steps, size_t right_percent)
{
    struct score score = {0};
    for (uint64_t seed = 1; seed <= seeds; seed++)
        play(habits, seed, steps, &score);
    if (score.wrong_and_sure > 0 || 100 * score.right < right_percent * score.wakeups)
        fail_msg("of %zu wakeups %zu have their arrow; %zu arrows are false and unmarked",
                 score.wakeups, score.right, score.wrong_and_sure);
}

TEST(queues_with_mostly_one_waiter)
{
    judge((struct habits){.queues = 40}, SEEDS, STEPS, 80);
}

TEST(crowded_queues_that_wake_one)
{
    judge((struct habits){.queues = 2}, SEEDS, STEPS, 10);
}

TEST(crowded_queues_that_wake_all)
{
    judge((struct habits){.queues = 2, .wake_all_percent = 100}, SEEDS, STEPS, 30);
}

TEST(crowded_queues_with_timeouts_and_both_kinds_of_wake)
{
    judge((struct habits){.queues = 2, .wake_all_percent = 30, .has_timeouts = true}, SEEDS, STEPS,
          10);
}

// Some threads are waiting when these traces start, and some have been woken already.
TEST(short_traces_of_a_busy_system)
{
    judge((struct habits){.queues = 2, .wake_all_percent = 30, .unseen_steps = 200}, 100, 400, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queues_with_mostly_one_waiter),
        cmocka_unit_test(crowded_queues_that_wake_one),
        cmocka_unit_test(crowded_queues_that_wake_all),
        cmocka_unit_test(crowded_queues_with_timeouts_and_both_kinds_of_wake),
        cmocka_unit_test(short_traces_of_a_busy_system),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
