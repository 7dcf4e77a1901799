// What must hold of any input, tried on seeded damage. story_of_bytes() itself checks that each
// output is sound and that each report adds up.
#include "support/damage.h"
#include "support/layouts.h"

#include <string.h>

static const char *const CAPTURES[] = {
    "good-tiny.ktrace",
    "good-switches-kernel-threads.ktrace",
    "good-2021-sched-detail.ktrace",
    "good-2018-05-known-workload.ktrace",
    "good-rawdump-stale-tail.ktrace",
    "bad-irq-only-unwritten-slot.ktrace",
};

// Zeros, noise, flipped bits, copies of earlier bytes and lost bytes, all behind the header.
static void damage(struct capture *capture, size_t times, uint64_t *seed)
{
    const size_t header_size = 64;
    const size_t longest = 200;
    for (size_t i = 0; i < times; i++) {
        const size_t room = capture->size - header_size - longest;
        const size_t at = header_size + next_random(seed) % room;
        const size_t size = 1 + next_random(seed) % longest;
        uint8_t *place = capture->bytes + at;
        switch (next_random(seed) % 5) {
        case 0:
            memset(place, 0, size);
            break;
        case 1:
            fill_with_noise(place, size, seed);
            break;
        case 2:
            *place ^= (uint8_t)(1 << size % 8);
            break;
        case 3:
            memmove(place, place - next_random(seed) % (at - header_size + 1), size);
            break;
        default:
            capture->size -= size;
            memmove(place, place + size, capture->size - at);
        }
    }
}

TEST(any_split_gives_the_same_output_and_report)
{
    const size_t pieces[] = {1, 13, 4096, 8193, 100003};
    for (uint64_t round = 0; round < 2 * LENGTH_OF(CAPTURES); round++) {
        uint64_t seed = round;
        struct capture capture = kt_load(CAPTURES[round / 2]);
        damage(&capture, round % 2 * 200, &seed);
        struct story *whole = story_of_bytes(capture.bytes, capture.size, (struct story_setup){0});
        for (size_t i = 0; i < LENGTH_OF(pieces); i++) {
            struct story *split = story_of_bytes(capture.bytes, capture.size,
                                                 (struct story_setup){.piece_size = pieces[i]});
            assert_string_equal(split->report, whole->report);
            assert_memory_equal(split->output.bytes, whole->output.bytes, whole->output.size);
            story_free(split);
        }
        story_free(whole);
        kt_free(&capture);
    }
}

TEST(any_prefix_of_a_real_capture_gives_its_whole_records)
{
    struct capture capture = kt_load("good-tiny.ktrace");
    uint64_t seed = 1;
    for (size_t round = 0; round < 150; round++) {
        const size_t records = 2 + next_random(&seed) % 2221;
        const size_t end = record_offset(&capture, records);
        const size_t excess = round % 2 == 0 ? 0 : 1 + next_random(&seed) % 15;
        struct capture prefix = start_of(&capture, end + excess);
        assert_outcome(&prefix, excess > 0 ? "cut-record" : NULL, end, excess > 0, records);
    }
    kt_free(&capture);
}

TEST(any_prefix_of_any_layout_is_sound)
{
    for (enum layout layout = 0; layout < LAYOUTS; layout++) {
        struct capture capture = layout_story(layout);
        uint64_t records_before = 2;
        for (size_t size = 64; size <= capture.size; size += 12) {
            struct story *story = story_of_bytes(capture.bytes, size, (struct story_setup){0});
            const uint64_t records = story_figure(story, KTRACE2FXT_RECORDS_READ);
            assert_in_range(records, records_before, records_before + 1);
            records_before = records;
            story_free(story);
        }
        kt_free(&capture);
    }
}

// A fault puts the thread on one CPU, and then a switch behind a hole takes it off another.
TEST(damaged_switches_leave_no_thread_on_two_cpus)
{
    struct capture capture = kt_load("../tests/fuzz/seeds/found-thread-on-two-cpus.ktrace");
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 1);
    story_free(story);
}

TEST(damage_gives_a_sound_trace_under_any_options)
{
    static const char *const options[] = {NULL, "wakeups", "from=20ms to=90ms", "process=0",
                                          "groups=sched,channel"};
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        struct capture capture = kt_load(CAPTURES[round % 4]);
        capture.size = 50000;
        damage(&capture, 40, &seed);
        struct story *story = story_of(&capture, options[round % LENGTH_OF(options)]);
        assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 1);
        assert_in_range(story_figure(story, KTRACE2FXT_BYTES_SKIPPED), 1, 40 * 300);
        story_free(story);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_output_and_report),
        cmocka_unit_test(any_prefix_of_a_real_capture_gives_its_whole_records),
        cmocka_unit_test(any_prefix_of_any_layout_is_sound),
        cmocka_unit_test(damaged_switches_leave_no_thread_on_two_cpus),
        cmocka_unit_test(damage_gives_a_sound_trace_under_any_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
