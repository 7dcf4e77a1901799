// Cached threads and skimmed streaks change nothing.
#include "support/damage.h"
#include "support/fxt_builder.h"
#include "support/repair_oracle.h"
#include "support/story.h"

enum {
    SAME_PLACE = 8192 // threads this far apart share a place in every cache
};

enum string_index {
    SYSCALL = 1,
    IPC,
    EMPTY,
    FIRST_NAME,
    NAMES = 3,
};

// A kernel's buffer whose tick is a nanosecond, as far as its strings.
static void add_header(struct fxt_file *file)
{
    static const char *const texts[] = {"kernel:syscall", "kernel:ipc", "", "a", "b", "c"};
    FX_RAW(file, 0x0016547846040010, 0x21, 1000000000);
    for (uint32_t i = 0; i < LENGTH_OF(texts); i++)
        fx_string(file, i + 1, texts[i]);
}

static void add_bare(struct fxt_file *file, enum fx_event_type type, uint64_t ticks,
                     struct fx_thread thread, uint64_t category, uint64_t name)
{
    FX_RAW(file, 0x44 | (uint64_t)type << 16 | category << 32 | name << 48, ticks, thread.pid,
           thread.tid);
}

static void add_call(struct fxt_file *file, uint64_t from, uint64_t to, struct fx_thread thread)
{
    add_bare(file, FX_BEGIN, from, thread, SYSCALL, FIRST_NAME);
    add_bare(file, FX_END, to, thread, SYSCALL, FIRST_NAME);
}

TEST(threads_that_share_a_place_keep_their_own_calls)
{
    const struct fx_thread threads[] = {{100, 101}, {200, 101 + SAME_PLACE}};
    struct fxt_file file = {0};
    add_header(&file);
    for (uint8_t cpu = 0; cpu < 2; cpu++) {
        const uint64_t start = 1000 + cpu * UINT64_C(100000);
        fx_switch(&file, start, cpu, FX_IDLE, threads[cpu], FX_PREEMPTED);
        for (uint64_t i = 1; i <= 500; i++)
            add_call(&file, start + 100 * i, start + 100 * i + 10 + cpu, threads[cpu]);
    }
    struct story *story =
        story_of_bytes(file.bytes, file.size, (struct story_setup){.is_copied_fxt = true});
    assert_int_equal(story_reported(story, "records read"), 2 + 6 + 2 * 1001);
    assert_int_equal(story_reported(story, "input duration_ns"), 150011);
    const struct fxt_file output = {.bytes = story->output.bytes, .size = story->output.size};
    struct inspection *first = inspect_file(QUESTION_STATS, &output, "json process=100");
    struct inspection *second = inspect_file(QUESTION_STATS, &output, "json process=200");
    assert_printed(first, "\"count\": 500, \"total_ns\": 5000,");
    assert_printed(second, "\"count\": 500, \"total_ns\": 5500,");
    inspection_free(first);
    inspection_free(second);
    story_free(story);
    fx_free(&file);
}

// One ring of mostly whole calls, among all that must end a streak.
static void add_random_ring(struct fxt_file *file, uint8_t cpu, uint64_t now, uint64_t *seed)
{
    const struct fx_thread threads[] = {
        FX_IDLE,
        {100, 101U + cpu},
        {100, 111U + cpu},
        {0, 121U + cpu},
        {100, 101U + cpu + SAME_PLACE},
    };
    struct fx_thread running = threads[1];
    for (unsigned step = next_random(seed) % 150; step > 0; step--) {
        const uint32_t choice = next_random(seed) % 120;
        const uint64_t category = choice % 8 == 0 ? IPC : SYSCALL;
        const uint64_t name = choice == 20 ? EMPTY : FIRST_NAME + next_random(seed) % NAMES;
        const struct fx_thread other = threads[next_random(seed) % LENGTH_OF(threads)];
        now += next_random(seed) % 4 * 50;
        if (choice < 5) {
            fx_switch(file, now, cpu, choice == 0 ? other : running, other, FX_PREEMPTED);
            running = other;
        } else if (choice < 9) {
            add_bare(file, choice < 7 ? FX_BEGIN : FX_END, now, running, category, name);
        } else if (choice == 9) {
            add_bare(file, FX_INSTANT, now, running, category, name);
        } else if (choice == 10) {
            fx_event(file, FX_COMPLETE, now - 120, running, "kernel:vm/page_fault", now);
        } else if (choice < 14) {
            fx_event(file, choice < 13 ? FX_FLOW_BEGIN : FX_FLOW_END, now, running, "kernel:ipc/f",
                     1);
        } else if (choice == 14) {
            add_call(file, now, now, (struct fx_thread){999, running.tid});
        } else if (choice == 15) {
            add_call(file, now - 70, now + next_random(seed) % 3 * UINT64_C(700000000), running);
        } else if (choice == 16) {
            now += next_random(seed) % 3 * UINT64_C(600000000);
        } else if (choice == 17 && cpu == 0 && step % 4 == 0) {
            add_header(file);
        } else {
            const struct fx_thread caller = choice == 18 ? other : running;
            add_bare(file, FX_BEGIN, now, caller, category, name);
            now += next_random(seed) % 3 * 10;
            add_bare(file, FX_END, now, caller, category, name + (choice == 19));
        }
    }
}

TEST(random_calls_convert_as_they_do_one_record_at_a_time)
{
    for (uint64_t round = 0; round < 1500; round++) {
        uint64_t seed = round;
        struct fxt_file file = {0};
        add_header(&file);
        for (uint64_t cpu = 0; cpu <= round % 3; cpu++)
            add_random_ring(&file, (uint8_t)cpu, 5000000000 + next_random(&seed) % 10000, &seed);
        const char *fault = repair_fault_of_bytes(file.bytes, file.size);
        if (fault != NULL)
            fail_msg("round %u: %s", (unsigned)round, fault);
        fx_free(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_share_a_place_keep_their_own_calls),
        cmocka_unit_test(random_calls_convert_as_they_do_one_record_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
