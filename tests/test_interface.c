// Holds the header of release 1.0. A later release may add to this file, and must change nothing.
#include "ktrace2fxt.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot stand in parentheses
#define HAS_TYPE(expression, type) _Static_assert(_Generic(expression, type : 1), #expression)

typedef struct ktrace2fxt *converter;
typedef const struct ktrace2fxt *const_converter;
typedef enum ktrace2fxt_status status;
typedef bool (*writer)(void *, const void *, size_t);

HAS_TYPE(&ktrace2fxt_version, const char *(*)(void));
HAS_TYPE(&ktrace2fxt_new, converter (*)(writer, void *));
HAS_TYPE(&ktrace2fxt_free, void (*)(converter));
HAS_TYPE(&ktrace2fxt_set, status (*)(converter, const char *, const char *));
HAS_TYPE(&ktrace2fxt_feed, status (*)(converter, const void *, size_t));
HAS_TYPE(&ktrace2fxt_finish, status (*)(converter));
HAS_TYPE(&ktrace2fxt_error, const char *(*)(const_converter));
HAS_TYPE(&ktrace2fxt_figure, uint64_t (*)(const_converter, enum ktrace2fxt_figure));
HAS_TYPE(&ktrace2fxt_generation, const char *(*)(const_converter));
HAS_TYPE(&ktrace2fxt_warning, const struct ktrace2fxt_warning *(*)(const_converter, size_t));
HAS_TYPE(&ktrace2fxt_write_report, status (*)(const_converter, writer, void *));

static bool discard(void *context, const void *bytes, size_t size)
{
    (void)context;
    (void)bytes;
    (void)size;
    return true;
}

static void enumerators_keep_their_numbers(void **state)
{
    (void)state;
    const status statuses[] = {
        KTRACE2FXT_OK,        KTRACE2FXT_BAD_INPUT,    KTRACE2FXT_BAD_OPTION,
        KTRACE2FXT_NO_MEMORY, KTRACE2FXT_WRITE_FAILED, KTRACE2FXT_MISUSE,
    };
    const enum ktrace2fxt_figure figures[] = {
        KTRACE2FXT_INPUT_BYTES,
        KTRACE2FXT_BYTES_SKIPPED,
        KTRACE2FXT_RECORDS_READ,
        KTRACE2FXT_RECORDS_CONVERTED,
        KTRACE2FXT_RECORDS_FILTERED,
        KTRACE2FXT_RECORDS_DROPPED,
        KTRACE2FXT_OUTPUT_BYTES,
        KTRACE2FXT_OUTPUT_RECORDS,
        KTRACE2FXT_TICKS_PER_SECOND,
        KTRACE2FXT_DURATION_NS,
        KTRACE2FXT_CPUS,
        KTRACE2FXT_DAMAGED,
    };
    for (size_t i = 0; i < sizeof statuses / sizeof statuses[0]; i++)
        assert_int_equal(statuses[i], i);
    for (size_t i = 0; i < sizeof figures / sizeof figures[0]; i++)
        assert_int_equal(figures[i], i);
}

static void a_warning_keeps_its_layout(void **state)
{
    (void)state;
    struct released {
        const char *code;
        const char *message;
        uint64_t count;
        uint64_t first_offset;
        bool is_damage;
    };
#define ASSERT_FIELD_KEPT(field)                                                                   \
    assert_int_equal(offsetof(struct ktrace2fxt_warning, field), offsetof(struct released, field))
    ASSERT_FIELD_KEPT(code);
    ASSERT_FIELD_KEPT(message);
    ASSERT_FIELD_KEPT(count);
    ASSERT_FIELD_KEPT(first_offset);
    ASSERT_FIELD_KEPT(is_damage);
}

static void options_keep_their_names(void **state)
{
    (void)state;
    const char *const options[][2] = {
        {"groups", "sched,syscall"}, {"from", "40us"},       {"to", "1.5s"},
        {"process", "name"},         {"process", "1697"},    {"ticks-per-second", "62500000"},
        {"provider-id", "2"},        {"generation", "2019"}, {"wakeups", NULL},
    };
    converter made = ktrace2fxt_new(discard, NULL);
    for (size_t i = 0; i < sizeof options / sizeof options[0]; i++)
        assert_int_equal(ktrace2fxt_set(made, options[i][0], options[i][1]), KTRACE2FXT_OK);
    ktrace2fxt_free(made);
}

static void a_newer_caller_gets_a_plain_answer(void **state)
{
    (void)state;
    converter made = ktrace2fxt_new(discard, NULL);
    assert_int_equal(ktrace2fxt_set(made, "from-the-future", "1"), KTRACE2FXT_BAD_OPTION);
    assert_non_null(strstr(ktrace2fxt_error(made), "from-the-future"));
    assert_int_equal(ktrace2fxt_set(made, "wakeups", NULL), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_figure(made, (enum ktrace2fxt_figure)1000), 0);
    assert_string_equal(ktrace2fxt_version(), KTRACE2FXT_VERSION);
    ktrace2fxt_free(made);
}

// ---- Added in release 1.1 ----

typedef bool (*storer)(void *, uint64_t, const void *, size_t);
typedef bool (*loader)(void *, uint64_t, void *, size_t);

HAS_TYPE((ktrace2fxt_store_fn *)NULL, storer);
HAS_TYPE((ktrace2fxt_load_fn *)NULL, loader);
HAS_TYPE(&ktrace2fxt_set_scratch, status (*)(converter, storer, loader, void *));
HAS_TYPE(&ktrace2fxt_next_input, status (*)(converter));

static void options_of_1_1_keep_their_names(void **state)
{
    (void)state;
    const char *const options[][2] = {
        {"thread", "name"}, {"thread", "1716"}, {"merge", "second"}, {"merge", "third"},
        {"from", "@7.25s"}, {"to", "@8s"},      {"repair", NULL},
    };
    converter made = ktrace2fxt_new(discard, NULL);
    for (size_t i = 0; i < sizeof options / sizeof options[0]; i++)
        assert_int_equal(ktrace2fxt_set(made, options[i][0], options[i][1]), KTRACE2FXT_OK);
    ktrace2fxt_free(made);
}

static void the_version_is_1_1_or_a_later_1_x(void **state)
{
    (void)state;
    assert_memory_equal(ktrace2fxt_version(), "1.", 2);
    assert_in_range(ktrace2fxt_version()[2], '1', '9');
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enumerators_keep_their_numbers),
        cmocka_unit_test(a_warning_keeps_its_layout),
        cmocka_unit_test(options_keep_their_names),
        cmocka_unit_test(a_newer_caller_gets_a_plain_answer),
        cmocka_unit_test(options_of_1_1_keep_their_names),
        cmocka_unit_test(the_version_is_1_1_or_a_later_1_x),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
