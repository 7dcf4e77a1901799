// The printing that does without printf(), against printf().
#include "analysis/dump/memo.h"
#include "base/format.h"
#include "support/story.h"

#include <inttypes.h>
#include <stdio.h>

static char printed[4 * PRINTER_BUFFER_SIZE];
static size_t printed_size;

static bool keep(void *context, const void *bytes, size_t size)
{
    (void)context;
    assert_true(size < sizeof printed - printed_size);
    memcpy(printed + printed_size, bytes, size);
    printed_size += size;
    return true;
}

static struct printer out = {.write = keep};

// All since the last call.
static const char *take_printed(void)
{
    assert_true(printer_flush(&out));
    printed[printed_size] = '\0';
    printed_size = 0;
    return printed;
}

static void assert_like_printf(uint64_t number)
{
    for (int width = 0; width <= 22; width++) {
        char expected[80];
        snprintf(expected, sizeof expected, "%*" PRIu64 "%0*" PRIu64 "%0*" PRIx64, width, number,
                 width, number, width, number);
        const size_t length = print_padded(&out, number, (size_t)width, ' ');
        print_padded(&out, number, (size_t)width, '0');
        print_hex(&out, number, (size_t)width);
        assert_string_equal(take_printed(), expected);
        assert_int_equal(length, snprintf(NULL, 0, "%*" PRIu64, width, number));
    }
}

TEST(numbers_of_every_length_are_as_printf_has_them)
{
    for (uint64_t number = 0; number < 300; number++)
        assert_like_printf(number);
    uint64_t power = 1;
    for (int digits = 1; digits <= 20; digits++, power *= 10) {
        assert_like_printf(power - 1);
        assert_like_printf(power);
        assert_like_printf(UINT64_MAX / power);
    }
}

TEST(text_longer_than_the_buffer_comes_out_whole)
{
    static char text[2 * PRINTER_BUFFER_SIZE + 100];
    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = (char)('a' + i % 23);
    print_char(&out, '>');
    print_text(&out, text);
    assert_string_equal(take_printed() + 1, text);
}

// Returns whether the text was recalled.
static bool print_by_memo(struct memo *memo, uint64_t key, size_t length)
{
    if (memo_recall(memo, &out, (struct memo_key){key, 0, 0}))
        return true;
    for (size_t i = 0; i < length; i++)
        print_char(&out, (char)('a' + i % 26));
    memo_keep(memo, &out);
    return false;
}

TEST(a_memo_keeps_only_what_it_has_seen_whole)
{
    static struct memo memo;
    print_spaces(&out, PRINTER_BUFFER_SIZE - 2);
    assert_false(print_by_memo(&memo, 0, 5));
    assert_false(print_by_memo(&memo, 0, 5));
    assert_true(print_by_memo(&memo, 0, 5));
    assert_string_equal(take_printed() + PRINTER_BUFFER_SIZE - 2, "abcdeabcdeabcde");
    assert_false(print_by_memo(&memo, 1, MEMO_MAX_TEXT + 1));
    assert_false(print_by_memo(&memo, 1, MEMO_MAX_TEXT + 1));
    assert_int_equal(strlen(take_printed()), 2 * (MEMO_MAX_TEXT + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_length_are_as_printf_has_them),
        cmocka_unit_test(text_longer_than_the_buffer_comes_out_whole),
        cmocka_unit_test(a_memo_keeps_only_what_it_has_seen_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
