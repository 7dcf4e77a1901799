// FXT as other tools write it: what is read, what is counted apart, and what is said about the
// rest.
#include "support/fxt_builder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define MAGIC UINT64_C(0x0016547846040010)
#define MS UINT64_C(1000000)

static void expect_text(enum question_kind mode, const struct fxt_file *file, const char *options,
                        const char *text)
{
    struct inspection *result = inspect_file(mode, file, options);
    assert_printed(result, text);
    inspection_free(result);
}

// `code` is NULL for no warning at all.
static void expect_stats_warning(const struct fxt_file *file, const char *code)
{
    struct inspection *stats = inspect_file(QUESTION_STATS, file, NULL);
    assert_int_equal(stats->status, KTRACE2FXT_OK);
    if (code != NULL)
        assert_false(inspection_warning(stats, code)->is_damage);
    assert_null(ktrace2fxt_warning(stats->inspector, code != NULL));
    inspection_free(stats);
}

static void expect_generation(const struct fxt_file *file, const char *generation)
{
    struct inspection *check = inspect_file(QUESTION_CHECK, file, NULL);
    assert_string_equal(ktrace2fxt_generation(check->inspector), generation);
    inspection_free(check);
}

static void keeps_apart_threads_that_share_an_id(void **state)
{
    (void)state;
    const struct fx_thread client = {100, 1};
    const struct fx_thread server = {200, 1};
    struct fxt_file file = fx_story();
    fx_name_thread(&file, client, "client");
    fx_name_thread(&file, server, "server");
    fx_event(&file, FX_BEGIN, 0, client, "app/ask", 0);
    fx_event(&file, FX_BEGIN, 5 * MS, server, "app/serve", 0);
    fx_event(&file, FX_END, 10 * MS, client, "app/ask", 0);
    fx_event(&file, FX_END, 15 * MS, server, "app/serve", 0);
    expect_text(QUESTION_STATS, &file, "json thread=client", "\"total_ns\": 10000000");
    expect_text(QUESTION_STATS, &file, "json process=q", "\"total_ns\": 10000000");
    expect_text(QUESTION_DUMP, &file, "groups=app thread=client", "1:client ");
    expect_text(QUESTION_CHECK, &file, NULL, " 0 problems");
    expect_stats_warning(&file, NULL);
    fx_free(&file);
}

static void keeps_apart_long_names_that_differ_late(void **state)
{
    (void)state;
    char label[400] = "app/";
    memset(label + 4, 'n', 300);
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 0, FX_A, label, 111);
    label[303] = 'm';
    fx_event(&file, FX_COMPLETE, 1000, FX_A, label, 1222);
    expect_text(QUESTION_STATS, &file, "json", "\"total_ns\": 111");
    expect_text(QUESTION_STATS, &file, "json", "\"total_ns\": 222");
    fx_free(&file);
}

static void warns_of_inconsistency_only_when_a_figure_is_affected(void **state)
{
    (void)state;
    const struct fx_thread nameless = {10, 11};
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 0, nameless, "app/work", MS);
    expect_text(QUESTION_CHECK, &file, NULL, " 0 problems, 2 warnings");
    fx_event(&file, FX_FLOW_END, 10, nameless, "app/flow", 1);
    expect_stats_warning(&file, NULL);
    fx_event(&file, FX_COMPLETE, 20, nameless, "app/late", 2 * MS);
    expect_stats_warning(&file, "inconsistent-trace");
    fx_free(&file);
}

static void says_that_perfettos_packets_are_not_counted(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 0, FX_A, "app/work", MS);
    fx_record(&file, 5 | UINT64_C(2) << 32 | UINT64_C(3) << 48);
    fx_word(&file, 0x0a);
    expect_stats_warning(&file, "not-counted");
    fx_free(&file);
}

static void warns_of_a_rate_that_the_provider_resets(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    FX_RAW(&file, MAGIC);
    fx_rate(&file, 1000000);
    fx_provider(&file, 1, "app");
    struct fxt_file repeated = {0};
    fx_raw(&repeated, (const uint64_t *)(const void *)file.bytes, file.size / 8);
    fx_rate(&repeated, 1000000);
    fx_event(&file, FX_COMPLETE, 0, FX_A, "app/work", 1000);
    fx_event(&repeated, FX_COMPLETE, 0, FX_A, "app/work", 1000);
    expect_stats_warning(&file, "rate-before-provider");
    expect_stats_warning(&repeated, NULL);
    fx_free(&file);
    fx_free(&repeated);
}

static void takes_a_file_without_provider_for_a_kernels_only_on_a_sign(void **state)
{
    (void)state;
    for (int sign = 0; sign < 4; sign++) {
        struct fxt_file file = {0};
        FX_RAW(&file, MAGIC);
        fx_rate(&file, 1000 * MS);
        fx_name_thread(&file, FX_A, sign == 1 ? "cpu-0" : "main");
        expect_generation(&file, "fxt-kernel");
        fx_event(&file, FX_COMPLETE, 0, FX_A, sign == 2 ? "kernel:probe/work" : "app/work", MS);
        if (sign == 3)
            fx_switch(&file, 2 * MS, 0, FX_A, FX_IDLE, FX_BLOCKED);
        expect_generation(&file, sign == 0 ? "fxt" : "fxt-kernel");
        fx_free(&file);
    }
}

static void reads_a_nameless_provider_without_magic(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    fx_provider(&file, 6, "");
    fx_rate(&file, 1000 * MS);
    fx_event(&file, FX_COMPLETE, 0, FX_A, "app/work", 123);
    expect_text(QUESTION_STATS, &file, "json", "\"total_ns\": 123");
    expect_text(QUESTION_CHECK, &file, NULL, "problem: no-magic");
    fx_free(&file);
}

static void start_on_thread_a(struct fxt_file *file, uint64_t header)
{
    fx_record(file, header);
    fx_word(file, 10);
    fx_word(file, FX_A.pid);
    fx_word(file, FX_A.tid);
}

static void dumps_blob_arguments(void **state)
{
    (void)state;
    for (uint64_t length = 3; length <= 9; length += 6) {
        struct fxt_file file = fx_story();
        start_on_thread_a(&file, 4 | FX_BEGIN << 16 | 1 << 20);
        fx_word(&file, 10 | 3 << 4 | fx_inline_ref("data") << 16 | length << 32);
        fx_text(&file, "data");
        fx_word(&file, 0xff0041);
        expect_text(QUESTION_DUMP, &file, NULL,
                    length == 3 ? " data=hex:4100ff\n" : "impossible size");
        if (length == 3)
            expect_text(QUESTION_DUMP, &file, "json", "{\"data\":\"hex:4100ff\"}");
        fx_free(&file);
    }
}

static void dumps_profiler_records_and_says_that_they_are_not_counted(void **state)
{
    (void)state;
    const uint64_t module = UINT64_C(7) << 28;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 0, FX_A, "app/work", MS);
    start_on_thread_a(&file, 10 | module | UINT64_C(4) << 44 | UINT64_C(2) << 52);
    fx_text(&file, "libc");
    fx_word(&file, 0xcdab);
    start_on_thread_a(&file, 10 | 1 << 16 | module | UINT64_C(5) << 44);
    fx_word(&file, 0x1000);
    fx_word(&file, 8192);
    fx_word(&file, 0x3000);
    start_on_thread_a(&file, 10 | 2 << 16 | UINT64_C(2) << 28);
    fx_word(&file, 0x1010);
    fx_word(&file, 0x1f20);
    expect_text(QUESTION_DUMP, &file, NULL, " libc module=7 build_id=hex:abcd\n");
    expect_text(QUESTION_DUMP, &file, NULL,
                " module=7 flags=5 address=0x1000 size=8192 vaddr=0x3000\n");
    expect_text(QUESTION_DUMP, &file, "thread=a", " frames=0x1010,0x1f20\n");
    expect_stats_warning(&file, "not-counted");
    start_on_thread_a(&file, 10 | 2 << 16 | UINT64_C(2) << 28);
    expect_text(QUESTION_CHECK, &file, NULL, "problem: bad-record");
    fx_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_apart_threads_that_share_an_id),
        cmocka_unit_test(keeps_apart_long_names_that_differ_late),
        cmocka_unit_test(warns_of_inconsistency_only_when_a_figure_is_affected),
        cmocka_unit_test(says_that_perfettos_packets_are_not_counted),
        cmocka_unit_test(warns_of_a_rate_that_the_provider_resets),
        cmocka_unit_test(takes_a_file_without_provider_for_a_kernels_only_on_a_sign),
        cmocka_unit_test(reads_a_nameless_provider_without_magic),
        cmocka_unit_test(dumps_blob_arguments),
        cmocka_unit_test(dumps_profiler_records_and_says_that_they_are_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
