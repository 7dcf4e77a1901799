// The small parts that all else stands on.
#include "base/clock.h"
#include "base/map.h"
#include "base/options.h"
#include "base/stream.h"
#include "base/utf8.h"
#include "model/selection.h"
#include "support/story.h"

#include <string.h>

TEST(a_map_agrees_with_an_array)
{
    enum {
        KEYS = 700
    };
    static char places[KEYS + 2];
    void *expected[KEYS] = {0};
    size_t count = 0;
    struct heap heap = {0};
    struct map map;
    map_init(&map, &heap);
    uint64_t random = 1;
    for (int step = 0; step < 100000; step++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        const size_t index = (size_t)(random >> 33) % KEYS;
        const uint64_t key = (uint64_t)(index / 2) << 32 | index % 2;
        void *value = random >> 63 == 0 ? NULL : &places[index + (random >> 62 & 1)];
        assert_ptr_equal(map_get(&map, key), expected[index]);
        if (value != NULL)
            map_put(&map, key, value);
        else
            assert_ptr_equal(map_remove(&map, key), expected[index]);
        count = count + (value != NULL) - (expected[index] != NULL);
        expected[index] = value;
        assert_int_equal(map.count, count);
    }
    heap_release(&heap);
}

enum {
    REACH = 16
};

struct parsed {
    struct capture bytes;
    int endings;
};

// Takes whole records, whose first byte is their length.
static size_t take_records(void *context, const struct stream_chunk *stretch)
{
    struct parsed *parsed = context;
    assert_int_equal(stretch->offset, parsed->bytes.size);
    size_t used = 0;
    while (used < stretch->size && stretch->bytes[used] <= stretch->size - used)
        used += stretch->bytes[used];
    kt_raw(&parsed->bytes, stretch->bytes, used);
    parsed->endings += stretch->is_last;
    return used;
}

TEST(a_stream_gives_each_byte_once_however_it_is_cut)
{
    struct capture in = {0};
    for (unsigned i = 0; i < 100; i++) {
        const uint8_t record[REACH] = {(uint8_t)(1 + i * 7 % REACH), (uint8_t)i};
        kt_raw(&in, record, record[0]);
    }
    for (size_t piece = 1; piece <= in.size; piece += 1 + piece / 64) {
        struct heap heap = {0};
        struct parsed parsed = {0};
        struct stream stream;
        stream_init(&stream, &heap, REACH, take_records, &parsed);
        for (size_t at = 0; at < in.size; at += piece)
            stream_feed(&stream, in.bytes + at, piece < in.size - at ? piece : in.size - at);
        stream_finish(&stream);
        assert_int_equal(parsed.bytes.size, in.size);
        assert_memory_equal(parsed.bytes.bytes, in.bytes, in.size);
        assert_int_equal(parsed.endings, 1);
        kt_free(&parsed.bytes);
        heap_release(&heap);
    }
    kt_free(&in);
}

TEST(clock_conversions_are_exact_round_down_and_saturate)
{
    assert_int_equal(ticks_to_ns(2421543000, 2421543000), 1000000000);
    assert_int_equal(ticks_to_ns(2421542999, 2421543000), 999999999);
    assert_int_equal(ticks_to_ns(UINT64_MAX, 1000000000), UINT64_MAX);
    assert_int_equal(ticks_to_ns(UINT64_MAX, 2000000000), UINT64_MAX / 2);
    assert_int_equal(ticks_to_ns(999999999999, 1000000000000), 999999999);
    assert_int_equal(ticks_to_ns(UINT64_MAX - 1, UINT64_MAX), 999999999);
    assert_int_equal(ticks_to_ns(UINT64_MAX / 2, 1), UINT64_MAX);
    assert_int_equal(ns_to_ticks(15, 62500000), 0);
    assert_int_equal(ns_to_ticks(16, 62500000), 1);
    assert_int_equal(ns_to_ticks(86400000000001, 2421543000), 209221315200002);
    assert_int_equal(ns_to_ticks(UINT64_MAX / 2, 3000000000), UINT64_MAX);
}

#define BAD UTF8_REPLACEMENT

TEST(utf8_is_repaired_byte_by_byte)
{
    static const char *const cases[][2] = {
        {"a\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf", "a\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf"},
        {"\x80z", BAD "z"},
        {"\xc0\xaf", BAD BAD},                 // overlong
        {"\xe0\x9f\xbf", BAD BAD BAD},         // overlong
        {"\xed\xa0\x80", BAD BAD BAD},         // a surrogate
        {"\xf4\x90\x80\x80", BAD BAD BAD BAD}, // past U+10FFFF
        {"z\xe2\x82", "z" BAD BAD},            // cut
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        char out[32];
        assert_int_equal(
            utf8_repair(out, sizeof out, (const uint8_t *)cases[i][0], strlen(cases[i][0])),
            strlen(cases[i][1]));
        assert_string_equal(out, cases[i][1]);
    }
}

TEST(utf8_stops_at_a_nul_or_a_whole_character)
{
    char out[4];
    assert_int_equal(utf8_repair(out, sizeof out, (const uint8_t *)"a\0b", 3), 1);
    assert_int_equal(utf8_repair(out, sizeof out, (const uint8_t *)"ab\xc3\xa9", 4), 2);
    assert_string_equal(out, "ab");
}

static bool set(struct options *options, struct heap *heap, const char *name, const char *value)
{
    char error[OPTIONS_MAX_ERROR] = "";
    const bool is_set = options_set(options, heap, name, value, error);
    assert_int_equal(is_set, error[0] == '\0');
    return is_set;
}

TEST(times_are_read_exactly)
{
    static const struct {
        const char *text;
        uint64_t ns;
    } times[] = {{"0", 0},       {"1.5s", 1500000000}, {"200ms", 200000000},        {".25us", 250},
                 {"500ns", 500}, {"0.000000001s", 1},  {"86400.1s", 86400100000000}};
    struct heap heap = {0};
    struct options options;
    options_init(&options);
    for (size_t i = 0; i < LENGTH_OF(times); i++) {
        assert_true(set(&options, &heap, "from", times[i].text));
        assert_int_equal(options.from.ns, times[i].ns);
    }
    heap_release(&heap);
}

TEST(bad_values_change_nothing)
{
    static const char *const cases[][2] = {
        {"from", "5"},         {"from", "-1s"},
        {"from", "s"},         {"from", ".s"},
        {"from", "1e3s"},      {"from", "1 s"},
        {"to", "0"},           {"to", "99999999999999999999s"},
        {"groups", ","},       {"process", ""},
        {"provider-id", "0"},  {"provider-id", "4294967296"},
        {"provider-id", "-1"}, {"ticks-per-second", "1.5"},
    };
    struct heap heap = {0};
    struct options options;
    options_init(&options);
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_false(set(&options, &heap, cases[i][0], cases[i][1]));
    assert_false(options_have_filter(&options) || options.has_provider_id);
    assert_true(set(&options, &heap, "to", "1s"));
    assert_false(set(&options, &heap, "from", "1s"));
    assert_int_equal(options.from.ns, 0);
    heap_release(&heap);
}

static bool keeps_process(struct selection *selection, uint64_t pid, const char *name)
{
    task_table_name_process(&selection->tasks, pid, fxt_text_of(name));
    return task_table_process(&selection->tasks, pid)->is_chosen;
}

TEST(groups_and_processes_match_whole_words)
{
    struct heap heap = {0};
    struct options options;
    options_init(&options);
    assert_true(set(&options, &heap, "groups", "sched,kernel:irq"));
    assert_true(set(&options, &heap, "process", "devmgr"));
    assert_true(set(&options, &heap, "process", "1200"));
    struct selection selection;
    selection_init(&selection, &heap, &options);
    assert_true(selection_keeps_category(&selection, fxt_text_of("kernel:sched")));
    assert_true(selection_keeps_category(&selection, fxt_text_of("irq")));
    assert_false(selection_keeps_category(&selection, fxt_text_of("kernel:sche")));
    assert_true(keeps_process(&selection, 7, "devmgr"));
    assert_true(keeps_process(&selection, 1200, "q"));
    assert_false(keeps_process(&selection, 120, "dev"));
    heap_release(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_stream_gives_each_byte_once_however_it_is_cut),
        cmocka_unit_test(clock_conversions_are_exact_round_down_and_saturate),
        cmocka_unit_test(utf8_is_repaired_byte_by_byte),
        cmocka_unit_test(utf8_stops_at_a_nul_or_a_whole_character),
        cmocka_unit_test(times_are_read_exactly),
        cmocka_unit_test(bad_values_change_nothing),
        cmocka_unit_test(groups_and_processes_match_whole_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
