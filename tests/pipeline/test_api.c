// What the public header promises of calls that are wrong, out of order, or cut in any way.
#include "support/story.h"

#include <string.h>

static bool count_bytes(void *context, const void *bytes, size_t size)
{
    (void)bytes;
    *(size_t *)context += size;
    return true;
}

static bool refuse(void *context, const void *bytes, size_t size)
{
    return !count_bytes(context, bytes, size);
}

TEST(calls_out_of_order_change_nothing)
{
    struct capture in = kt_load("good-tiny.ktrace");
    struct story *plain = story_of_bytes(in.bytes, in.size, (struct story_setup){0});
    size_t written = 0;
    struct ktrace2fxt *converter = ktrace2fxt_new(count_bytes, &written);
    assert_string_equal(ktrace2fxt_error(converter), "");
    assert_string_equal(ktrace2fxt_generation(converter), "");
    assert_null(ktrace2fxt_warning(converter, 0));

    assert_int_equal(ktrace2fxt_feed(converter, NULL, 0), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_feed(converter, in.bytes, 100), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_set(converter, "groups", "irq"), KTRACE2FXT_MISUSE);
    assert_string_not_equal(ktrace2fxt_error(converter), "");
    assert_int_equal(ktrace2fxt_feed(converter, in.bytes + 100, in.size - 100), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_MISUSE);
    assert_int_equal(ktrace2fxt_feed(converter, in.bytes, in.size), KTRACE2FXT_MISUSE);

    assert_int_equal(written, plain->output.size);
    assert_int_equal(ktrace2fxt_figure(converter, KTRACE2FXT_INPUT_BYTES), in.size);
    assert_int_equal(ktrace2fxt_figure(converter, (enum ktrace2fxt_figure)999), 0);
    assert_null(ktrace2fxt_warning(converter, SIZE_MAX));
    ktrace2fxt_free(converter);
    ktrace2fxt_free(NULL);
    story_free(plain);
    kt_free(&in);
}

TEST(a_bad_option_is_explained_and_not_final)
{
    const char *const options[][2] = {{"colour", "red"},     {"from", "soon"},     {"from", NULL},
                                      {"wakeups", "yes"},    {"generation", NULL}, {"", ""},
                                      {"generation", "1999"}};
    struct capture in = kt_start();
    size_t written = 0;
    struct ktrace2fxt *converter = ktrace2fxt_new(count_bytes, &written);
    for (size_t i = 0; i < LENGTH_OF(options); i++) {
        assert_int_equal(ktrace2fxt_set(converter, options[i][0], options[i][1]),
                         KTRACE2FXT_BAD_OPTION);
        assert_non_null(strstr(ktrace2fxt_error(converter), options[i][0]));
    }
    assert_int_equal(ktrace2fxt_feed(converter, in.bytes, in.size), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_OK);
    ktrace2fxt_free(converter);
    kt_free(&in);
}

TEST(what_is_not_a_trace_fails_for_good_with_nothing_written)
{
    const char text[] = "This is a letter, and no trace of any kernel.";
    size_t written = 0;
    struct ktrace2fxt *converter = ktrace2fxt_new(count_bytes, &written);
    ktrace2fxt_feed(converter, text, sizeof text);
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_BAD_INPUT);
    assert_int_equal(ktrace2fxt_feed(converter, text, sizeof text), KTRACE2FXT_BAD_INPUT);
    assert_int_equal(written, 0);
    ktrace2fxt_free(converter);
}

TEST(a_refused_write_is_final_and_not_tried_again)
{
    struct capture in = kt_load("good-full-1mb.ktrace");
    size_t offered = 0;
    struct ktrace2fxt *converter = ktrace2fxt_new(refuse, &offered);
    assert_int_equal(ktrace2fxt_feed(converter, in.bytes, in.size), KTRACE2FXT_WRITE_FAILED);
    const size_t offered_at_failure = offered;
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_WRITE_FAILED);
    assert_int_equal(offered, offered_at_failure);
    assert_int_equal(ktrace2fxt_write_report(converter, refuse, &offered), KTRACE2FXT_WRITE_FAILED);
    ktrace2fxt_free(converter);
    kt_free(&in);
}

struct lazy_store {
    struct capture stored;
    const void *pending;
    size_t pending_size;
};

// Reads each piece only at the last moment that the header allows.
static bool store_lazily(void *context, const void *bytes, size_t size)
{
    struct lazy_store *store = context;
    kt_raw(&store->stored, store->pending, store->pending_size);
    store->pending = bytes;
    store->pending_size = size;
    return true;
}

TEST(two_converters_share_nothing_and_their_pieces_last)
{
    struct capture in = kt_load("good-full-1mb.ktrace");
    struct story *alone = story_of_bytes(in.bytes, in.size, (struct story_setup){0});
    struct lazy_store stores[2] = {0};
    struct ktrace2fxt *converters[] = {ktrace2fxt_new(store_lazily, &stores[0]),
                                       ktrace2fxt_new(store_lazily, &stores[1])};
    for (size_t at = 0; at < in.size; at += 999) {
        const size_t size = in.size - at < 999 ? in.size - at : 999;
        for (size_t i = 0; i < 2; i++)
            assert_int_equal(ktrace2fxt_feed(converters[i], in.bytes + at, size), KTRACE2FXT_OK);
        memset(in.bytes + at, 0xff, size);
    }
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(ktrace2fxt_finish(converters[i]), KTRACE2FXT_OK);
        store_lazily(&stores[i], NULL, 0);
        assert_int_equal(stores[i].stored.size, alone->output.size);
        assert_memory_equal(stores[i].stored.bytes, alone->output.bytes, alone->output.size);
        ktrace2fxt_free(converters[i]);
        kt_free(&stores[i].stored);
    }
    story_free(alone);
    kt_free(&in);
}

TEST(options_set_the_provider_and_the_rate)
{
    struct capture in = kt_start();
    kt_probe(&in, 100, THREAD_A, 0);
    struct story *story = story_of(&in, "provider-id=4294967295 ticks-per-second=62500000");
    assert_int_equal(story->trace.provider_id, UINT32_MAX);
    assert_int_equal(story->trace.ticks_per_second, 62500000);
    assert_story(story, EVENTS, "100 a: ktrace_ready\n");
    story_free(story);
}

TEST(a_null_is_answered_with_a_status)
{
    struct ktrace2fxt *converter = ktrace2fxt_new(NULL, NULL);
    assert_int_equal(ktrace2fxt_set(converter, NULL, "1"), KTRACE2FXT_BAD_OPTION);
    assert_int_equal(ktrace2fxt_set_scratch(converter, NULL, NULL, NULL), KTRACE2FXT_MISUSE);
    assert_int_equal(ktrace2fxt_feed(converter, "\4\0\20", 4), KTRACE2FXT_MISUSE);
    assert_non_null(strstr(ktrace2fxt_error(converter), "NULL"));
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_MISUSE);
    assert_int_equal(ktrace2fxt_write_report(converter, NULL, NULL), KTRACE2FXT_MISUSE);
    assert_int_equal(ktrace2fxt_set(NULL, "wakeups", NULL), KTRACE2FXT_MISUSE);
    assert_int_equal(ktrace2fxt_feed(NULL, "", 0), KTRACE2FXT_MISUSE);
    ktrace2fxt_free(converter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_out_of_order_change_nothing),
        cmocka_unit_test(a_bad_option_is_explained_and_not_final),
        cmocka_unit_test(what_is_not_a_trace_fails_for_good_with_nothing_written),
        cmocka_unit_test(a_refused_write_is_final_and_not_tried_again),
        cmocka_unit_test(two_converters_share_nothing_and_their_pieces_last),
        cmocka_unit_test(options_set_the_provider_and_the_rate),
        cmocka_unit_test(a_null_is_answered_with_a_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
