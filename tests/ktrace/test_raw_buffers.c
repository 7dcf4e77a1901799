// Buffers as the kernel leaves them: dumps with leftovers, rewinds, full buffers. They are built
// from real captures, whose bytes hold the chance patterns that mislead a reader.
#include "support/damage.h"

#include <string.h>

enum {
    FIRST_TIMED_NUMBER = 0x030,
    BUFFER_LIMIT = MIB - 256,
};

static size_t size_at(const struct capture *capture, size_t offset)
{
    return (capture->bytes[offset] & 0xfU) * 8;
}

static bool has_time(const struct capture *capture, size_t offset)
{
    return (capture->bytes[offset + 1] | (capture->bytes[offset + 2] & 0xf) << 8) >=
           FIRST_TIMED_NUMBER;
}

// Moves every event on by 2^40 ticks, some minutes.
static struct capture later_run(const char *name)
{
    struct capture capture = kt_load(name);
    for (size_t at = 0; at < capture.size; at += size_at(&capture, at))
        capture.bytes[at + 13] += has_time(&capture, at);
    return capture;
}

static size_t count_records_from(const struct capture *capture, size_t from, size_t to)
{
    size_t count = 0;
    for (size_t at = 0; at + size_at(capture, at) <= to; at += size_at(capture, at))
        count += at >= from;
    return count;
}

// The first kilobytes of the older run hold lists of names, and then events of each size.
TEST(leftovers_are_left_out_wherever_they_start)
{
    struct capture older = kt_load("good-restarted.ktrace");
    struct capture newer = later_run("good-tiny.ktrace");
    const size_t records = 400;
    const size_t end = record_offset(&newer, records);
    for (size_t from = 5400; from < 7000; from += 8) {
        struct capture dump = start_of(&newer, end);
        kt_raw(&dump, older.bytes + from, 16384 - end);
        assert_outcome(&dump, "stale-tail", end, false, records);
    }
    kt_free(&older);
    kt_free(&newer);
}

TEST(nothing_in_long_leftovers_passes_for_an_event)
{
    static const char *const names[] = {"good-switches-small.ktrace", "good-paused.ktrace",
                                        "good-2021-sched-detail.ktrace", "good-full-1mb.ktrace"};
    struct capture newer = later_run("good-tiny.ktrace");
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        struct capture older = kt_load(names[i]);
        struct capture dump = start_of(&newer, newer.size);
        kt_raw(&dump, older.bytes + newer.size, older.size - newer.size);
        pad_to(&dump, MIB);
        assert_outcome(&dump, "stale-tail", newer.size, false, 2223);
        kt_free(&older);
    }
    kt_free(&newer);
}

// With one more probe than before, the new names are longer than those that they overwrite.
TEST(a_rewind_can_end_anywhere_in_an_old_record)
{
    const size_t names_end = 5416;
    const size_t old_end = 16384;
    struct capture old = kt_load("good-restarted.ktrace");
    size_t tried = 0;
    for (size_t probes = 1; probes < 60; probes++) {
        struct capture rewound = start_of(&old, 64);
        for (uint32_t id = 0; id < probes; id++)
            kt_name(&rewound, KT_PROBE_NAME, 100 + id, 0, "a probe");
        kt_raw(&rewound, old.bytes + 64, names_end - 64);
        const size_t seam = rewound.size;
        const size_t last = record_offset(&old, count_records_from(&old, 0, old_end));
        kt_raw(&rewound, old.bytes + seam, last - seam);
        const size_t records =
            count_records_from(&old, 0, names_end) + probes + count_records_from(&old, seam, last);
        // Names that end just where an old record starts leave no mark.
        if (record_offset(&old, count_records_from(&old, 0, seam)) == seam) {
            assert_outcome(&rewound, .records = records);
        } else {
            assert_outcome(&rewound, "rewound-not-restarted", seam, false, records);
            tried++;
        }
    }
    assert_true(tried > 20);
    kt_free(&old);
}

// Its last record, a switch, starts `room` bytes below the limit.
static struct capture overfull_buffer(size_t room)
{
    struct capture capture = kt_start();
    if ((BUFFER_LIMIT - room - capture.size) % 16 != 0)
        kt_name(&capture, KT_PROBE_NAME, 1, 0, "24 bytes");
    uint64_t ticks = 1000;
    while (capture.size < BUFFER_LIMIT - room)
        kt_probe(&capture, ticks++, THREAD_A, 0);
    kt_switch(&capture, ticks, 0, THREAD_IDLE, KT_READY, THREAD_B);
    return capture;
}

TEST(a_full_buffer_is_known_however_it_was_cut_and_padded)
{
    const size_t blocks[] = {8, 4096, 10240};
    for (size_t room = 8; room <= 32; room += 8) {
        struct capture whole = overfull_buffer(room);
        const bool is_cut = room < 32;
        for (size_t i = 0; i < LENGTH_OF(blocks); i++) {
            struct capture copy = start_of(&whole, BUFFER_LIMIT);
            pad_to(&copy, blocks[i]);
            assert_outcome(&copy, "buffer-full", is_cut ? BUFFER_LIMIT - room : BUFFER_LIMIT, false,
                           whole.records - is_cut);
        }
        const size_t end = whole.size;
        pad_to(&whole, MIB);
        assert_outcome(&whole, "buffer-full", end, false, whole.records);
    }
}

TEST(a_kernel_with_no_spare_bytes_fills_its_whole_buffer)
{
    for (size_t room = 0; room <= 256; room += 16) {
        struct capture capture = later_run("good-2021-boot.ktrace");
        if (capture.size % 16 != 0)
            kt_name(&capture, KT_PROBE_NAME, 99, 0, "24 bytes");
        for (uint64_t ticks = (UINT64_C(1) << 40) + 520000000; capture.size < MIB - room; ticks++)
            kt_named(&capture, ticks, (struct kt_named){.group = KT_PROBE, .flags = KT_ON_CPU});
        struct capture dump = start_of(&capture, capture.size);
        pad_to(&dump, MIB);
        // The longest record has 120 bytes; the spare bytes of earlier kernels are still known.
        const bool is_full = room < 120 || room == 256;
        if (is_full)
            assert_outcome(&dump, "buffer-full", MIB - room, false, capture.records + 12980);
        else
            kt_free(&dump);
        assert_outcome(&capture, is_full ? "buffer-full" : NULL, MIB - room, false,
                       capture.records + 12980);
    }
}

TEST(a_banner_before_a_capture_changes_only_offsets)
{
    static const char *const names[] = {"good-tiny.ktrace", "good-full-1mb.ktrace",
                                        "good-rawdump-stale-tail.ktrace"};
    static const char *const warnings[] = {NULL, "buffer-full", "stale-tail"};
    static const char banner[] = "$ cat /dev/misc/ktrace\r\n\0\xff$ ";
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        const size_t size = 24 + 2 * i - 1;
        struct capture plain = kt_load(names[i]);
        struct capture led = {0};
        kt_raw(&led, banner, size);
        kt_raw(&led, plain.bytes, plain.size);
        struct story *expected = story_of(&plain, NULL);
        struct story *story = story_of(&led, NULL);
        assert_int_equal(story_warning(story, "leading-bytes")->first_offset, size);
        assert_true(warnings[i] == NULL || story_warning(story, warnings[i]) != NULL);
        assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
        assert_story(story, RUNS | SLICES | ARROWS, story_text(expected, RUNS | SLICES | ARROWS));
        story_free(expected);
        story_free(story);
    }
}

TEST(a_cut_just_short_of_a_full_buffer_is_damage)
{
    struct capture capture = overfull_buffer(24);
    capture.size = BUFFER_LIMIT - 8;
    assert_outcome(&capture, "cut-record", BUFFER_LIMIT - 24, true, capture.records - 1);
}

TEST(a_zeroed_page_costs_only_its_own_records)
{
    const size_t page = 4096;
    static const char *const names[] = {"good-tiny.ktrace", "good-2021-boot.ktrace"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        struct capture whole = kt_load(names[i]);
        const size_t records = count_records_from(&whole, 0, 50000);
        whole.size = record_offset(&whole, records);
        for (size_t start = page; start + page < whole.size; start += page) {
            const size_t untouched = count_records_from(&whole, 0, start) +
                                     count_records_from(&whole, start + page, whole.size);
            struct capture damaged = start_of(&whole, whole.size);
            memset(damaged.bytes + start, 0, page);
            struct story *story = story_of(&damaged, NULL);
            // A record that lost only its last word can pass for whole.
            assert_in_range(story_figure(story, KTRACE2FXT_RECORDS_READ), untouched, untouched + 1);
            assert_int_equal(story_warning(story, "hole")->count, 1);
            assert_string_equal(ktrace2fxt_generation(story->converter), i == 0 ? "2019" : "2021");
            story_free(story);
        }
        kt_free(&whole);
    }
}

TEST(overwritten_records_cost_no_others)
{
    const size_t records = 2223;
    const size_t overwritten = 20;
    struct capture whole = kt_load("good-tiny.ktrace");
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        struct capture damaged = start_of(&whole, whole.size);
        // Far apart, in one run, or every second or third one.
        const size_t stride = round % 2 == 0 ? 100 : 1 + round % 3;
        size_t index = 2 + next_random(&seed) % (records - 2 - overwritten * stride);
        for (size_t i = 0; i < overwritten; i++, index += stride) {
            const size_t at = record_offset(&whole, index);
            memset(damaged.bytes + at, 0, size_at(&whole, at));
            if (next_random(&seed) % 4 != 0)
                fill_with_noise(damaged.bytes + at, size_at(&whole, at), &seed);
        }
        struct story *story = story_of(&damaged, NULL);
        assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_READ), records - overwritten);
        assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 1);
        story_free(story);
    }
    kt_free(&whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leftovers_are_left_out_wherever_they_start),
        cmocka_unit_test(nothing_in_long_leftovers_passes_for_an_event),
        cmocka_unit_test(a_rewind_can_end_anywhere_in_an_old_record),
        cmocka_unit_test(a_full_buffer_is_known_however_it_was_cut_and_padded),
        cmocka_unit_test(a_kernel_with_no_spare_bytes_fills_its_whole_buffer),
        cmocka_unit_test(a_banner_before_a_capture_changes_only_offsets),
        cmocka_unit_test(a_cut_just_short_of_a_full_buffer_is_damage),
        cmocka_unit_test(a_zeroed_page_costs_only_its_own_records),
        cmocka_unit_test(overwritten_records_cost_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
