// --check on small FXT files, each with one fault. tests/perfetto/test_check.py compares it with
// Perfetto; these also cover what Perfetto cannot see, and the offsets.
#include "support/fxt_builder.h"
#include "support/own_check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static size_t instant(struct fxt_file *file, uint64_t ns, struct fx_thread thread)
{
    return fx_event(file, FX_INSTANT, ns, thread, "test/moment", 0);
}

static size_t begin(struct fxt_file *file, uint64_t ns, struct fx_thread thread)
{
    return fx_event(file, FX_BEGIN, ns, thread, "test/work", 0);
}

static size_t end(struct fxt_file *file, uint64_t ns, struct fx_thread thread)
{
    return fx_event(file, FX_END, ns, thread, "test/work", 0);
}

static size_t span(struct fxt_file *file, uint64_t from, uint64_t to, struct fx_thread thread)
{
    return fx_event(file, FX_COMPLETE, from, thread, "test/span", to);
}

static size_t flow(struct fxt_file *file, enum fx_event_type type, uint64_t ns,
                   struct fx_thread thread)
{
    return fx_event(file, type, ns, thread, "test/flow", 1);
}

// The file has this fault, once, and no other. It is then replaced with a fresh story.
static void expect_fault(struct fxt_file *file, bool is_problem, const char *code, size_t offset)
{
    struct inspection *check = inspect_file(QUESTION_CHECK, file, NULL);
    assert_printed(check, code);
    assert_printed(check, is_problem ? ", 1 problem, 0 warnings\n" : ", 0 problems, 1 warning\n");
    const struct ktrace2fxt_warning *warning = inspection_warning(check, code);
    assert_int_equal(warning->is_damage, is_problem);
    assert_int_equal(warning->first_offset, offset);
    assert_non_null(own_check(file->bytes, file->size));
    inspection_free(check);
    fx_free(file);
    *file = fx_story();
}

static void expect_only(struct fxt_file *file, const char *code, size_t offset)
{
    expect_fault(file, true, code, offset);
}

static void expect_warning(struct fxt_file *file, const char *code, size_t offset)
{
    expect_fault(file, false, code, offset);
}

static void expect_clean(const struct fxt_file *file, const char *options)
{
    struct inspection *check = inspect_file(QUESTION_CHECK, file, options);
    assert_printed(check, ", 0 problems, 0 warnings\n");
    inspection_free(check);
}

static void passes_events_in_any_order(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    for (uint64_t ns = 30000; ns > 0; ns -= 10) {
        end(&file, ns + 9, FX_A);
        span(&file, ns + 2, ns + 9, FX_A);
        begin(&file, ns, FX_A);
        begin(&file, ns, FX_B); // ties keep their order
        end(&file, ns, FX_B);
    }
    instant(&file, 8, FX_B);
    flow(&file, FX_FLOW_END, 8, FX_B);
    instant(&file, 5, FX_A);
    flow(&file, FX_FLOW_BEGIN, 5, FX_A);
    expect_clean(&file, NULL);
    fx_free(&file);
}

static void allows_a_slice_in_the_nanosecond_of_a_switch(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_switch(&file, 10, 0, FX_A, FX_IDLE, FX_BLOCKED);
    instant(&file, 10, FX_A);
    instant(&file, 20, FX_A);
    fx_switch(&file, 20, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    expect_clean(&file, NULL);
    fx_switch(&file, 30, 0, FX_A, FX_IDLE, FX_BLOCKED);
    const size_t too_early = instant(&file, 39, FX_A);
    fx_switch(&file, 40, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    expect_only(&file, "slice-off-cpu", too_early);
    fx_free(&file);
}

static void finds_damaged_framing(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    instant(&file, 10, FX_A);
    const size_t last = instant(&file, 20, FX_A);
    file.size -= 3;
    expect_only(&file, "cut-record", last);

    instant(&file, 10, FX_A);
    FX_RAW(&file, 0, 1);
    expect_only(&file, "zero-size-record", file.size - 16);

    instant(&file, 10, FX_A);
    expect_only(&file, "bad-record", fx_rate(&file, 0));

    fx_record(&file, 4 | UINT64_C(9) << 32 | fx_inline_ref("n") << 48);
    fx_word(&file, 10);
    fx_word(&file, FX_A.pid);
    fx_word(&file, FX_A.tid);
    fx_text(&file, "n");
    expect_only(&file, "undefined-string", file.last_record);
    fx_free(&file);
}

static void finds_slices_that_do_not_pair_or_nest(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    span(&file, 10, 30, FX_A);
    expect_only(&file, "end-without-begin", end(&file, 20, FX_A));

    expect_warning(&file, "slice-never-ends", begin(&file, 10, FX_A));
    expect_warning(&file, "end-without-begin", end(&file, 10, FX_A));

    span(&file, 10, 30, FX_A);
    instant(&file, 40, FX_B);
    expect_only(&file, "slice-never-ends", begin(&file, 20, FX_A));

    begin(&file, 10, FX_A);
    end(&file, 20, FX_A);
    expect_only(&file, "slice-overlap", span(&file, 15, 25, FX_A));

    instant(&file, 10, FX_A);
    expect_only(&file, "time-overflow", instant(&file, UINT64_C(1) << 63, FX_A));

    fx_event(&file, FX_COUNTER, 10, FX_A, "test/depth", 1);
    fx_string_arg(&file, "value", "seven");
    expect_only(&file, "counter-not-numeric", file.last_record);
    fx_free(&file);
}

static void pairs_slices_past_the_depth_limit(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    for (uint64_t depth = 0; depth < 1000; depth++) {
        begin(&file, depth, FX_A);
        end(&file, 5000 - depth, FX_A);
    }
    struct inspection *check = inspect_file(QUESTION_CHECK, &file, NULL);
    assert_printed(check, "warning: slice-too-deep: ");
    assert_printed(check, "problem: slice-too-deep: ");
    assert_int_equal(inspection_warning(check, "slice-too-deep")->count, 512 - 254);
    assert_printed(check, ", 488 problems, ");
    assert_int_equal(inspection_warning(check, "depth-limit")->count, 1000 - 512);
    assert_null(ktrace2fxt_warning(check->inspector, 3));
    inspection_free(check);
    fx_free(&file);
}

static void finds_flows_that_perfetto_loses_in_silence(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    instant(&file, 10, FX_A);
    expect_warning(&file, "flow-never-ends", flow(&file, FX_FLOW_BEGIN, 10, FX_A));

    instant(&file, 30, FX_B);
    flow(&file, FX_FLOW_END, 30, FX_B);
    span(&file, 10, 25, FX_A);
    instant(&file, 15, FX_A);
    expect_only(&file, "flow-stale-slice", flow(&file, FX_FLOW_BEGIN, 20, FX_A));
    fx_free(&file);
}

static void finds_threads_that_perfetto_merges_or_splits(void **state)
{
    (void)state;
    const struct fx_thread twin = {100, (UINT64_C(1) << 32) + 101};
    const struct fx_thread late = {100, 103};
    struct fxt_file file = fx_story();
    fx_name_thread(&file, twin, "twin");
    instant(&file, 10, FX_A);
    expect_only(&file, "thread-id-collision", instant(&file, 20, twin));

    fx_switch(&file, 10, 0, FX_IDLE, late, FX_PREEMPTED);
    expect_warning(&file, "thread-split", fx_name_thread(&file, late, "late"));
    fx_free(&file);
}

static void blames_the_slice_that_the_ends_names_point_to(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_BEGIN, 10, FX_A, "app/frame", 0);
    size_t inner = fx_event(&file, FX_BEGIN, 20, FX_A, "app/decode", 0);
    fx_event(&file, FX_END, 30, FX_A, "app/frame", 0);
    begin(&file, 40, FX_A);
    end(&file, 50, FX_A);
    expect_only(&file, "slice-never-ends", inner);

    fx_event(&file, FX_BEGIN, 10, FX_A, "app/frame", 0);
    inner = fx_event(&file, FX_BEGIN, 20, FX_A, "app/decode", 0);
    fx_event(&file, FX_END, 30, FX_A, "app/frame", 0);
    fx_event(&file, FX_END, 40, FX_A, "app/decode", 0);
    expect_only(&file, "slice-overlap", inner);

    fx_event(&file, FX_BEGIN, 10, FX_A, "app/frame", 0);
    fx_event(&file, FX_BEGIN, 20, FX_A, "app/decode", 0);
    fx_event(&file, FX_END, 30, FX_A, "app/", 0);
    fx_event(&file, FX_END, 40, FX_A, "app/done", 0);
    expect_clean(&file, NULL);
    fx_free(&file);
}

static void pairs_async_events_within_a_process(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_ASYNC_BEGIN, 10, FX_A, "app/request", 1);
    fx_event(&file, FX_ASYNC_END, 20, FX_C, "app/request", 1);
    expect_clean(&file, NULL);
    const size_t lone_end = fx_event(&file, FX_ASYNC_END, 15, FX_B, "app/request", 1);
    const size_t lone_begin = fx_event(&file, FX_ASYNC_BEGIN, 12, FX_A, "app/request", 2);
    struct inspection *check = inspect_file(QUESTION_CHECK, &file, NULL);
    assert_printed(check, ", 0 problems, 2 warnings\n");
    assert_int_equal(inspection_warning(check, "async-without-begin")->first_offset, lone_end);
    assert_int_equal(inspection_warning(check, "async-never-ends")->first_offset, lone_begin);
    inspection_free(check);
    fx_free(&file);
}

static size_t anchored_flow(struct fxt_file *file, enum fx_event_type type, uint64_t ns,
                            struct fx_thread thread)
{
    instant(file, ns, thread);
    return flow(file, type, ns, thread);
}

static void looks_for_a_flow_in_its_own_process_first(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    anchored_flow(&file, FX_FLOW_BEGIN, 10, FX_A);
    size_t second = anchored_flow(&file, FX_FLOW_BEGIN, 20, FX_B);
    anchored_flow(&file, FX_FLOW_END, 30, FX_C);
    anchored_flow(&file, FX_FLOW_END, 40, FX_B);
    expect_warning(&file, "flow-id-in-use", second);

    anchored_flow(&file, FX_FLOW_BEGIN, 10, FX_A);
    second = anchored_flow(&file, FX_FLOW_BEGIN, 20, FX_C);
    anchored_flow(&file, FX_FLOW_END, 30, FX_B);
    expect_only(&file, "flow-id-in-use", second);
    fx_free(&file);
}

static void finds_records_that_perfetto_rejects(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    instant(&file, 10, FX_A);
    fx_record(&file, 7 | 2 << 16); // a thread's object record, with no name
    fx_word(&file, 103);
    fx_arg(&file, FX_UINT64, "process", 100);
    expect_only(&file, "argument-type", file.last_record);

    fx_record(&file, 8 | UINT64_C(32768) << 20 | UINT64_C(2) << 60); // a wakeup
    fx_word(&file, 10);
    fx_word(&file, FX_A.tid);
    expect_only(&file, "cpu-too-high", file.last_record);

    fx_record(&file, 4 | FX_COUNTER << 16 | 1 << 20);
    fx_word(&file, 10);
    fx_word(&file, FX_A.pid);
    fx_word(&file, FX_A.tid);
    fx_word(&file, 10 | 2 << 4 | UINT64_C(1) << 32); // a blob of one byte
    fx_word(&file, 'x');
    fx_word(&file, 0);
    expect_only(&file, "counter-not-numeric", file.last_record);
    fx_free(&file);
}

static void forgives_what_follows_from_thread_0_or_from_having_no_switches(void **state)
{
    (void)state;
    const struct fx_thread unknown = {100, 0};
    struct fxt_file file = fx_story();
    fx_name_thread(&file, unknown, "unknown");
    fx_switch(&file, 10, 0, unknown, FX_A, FX_BLOCKED);
    fx_switch(&file, 20, 1, unknown, FX_B, FX_BLOCKED);
    struct inspection *check = inspect_file(QUESTION_CHECK, &file, NULL);
    assert_printed(check, "warning: switch-out-while-not-running: ");
    assert_printed(check, ", 0 problems, 2 warnings\n");
    inspection_free(check);
    fx_free(&file);

    file = fx_story();
    fx_wakeup(&file, 10, FX_A);
    expect_warning(&file, "slice-off-cpu", instant(&file, 20, FX_A));
    fx_free(&file);
}

static void lists_each_kind_once_with_its_offsets(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    assert_int_equal(end(&file, 10, FX_A), 232);
    assert_int_equal(end(&file, 20, FX_A), 280);
    fx_record(&file, 3 << 16 | 1 << 20); // provider 1 filled its buffer
    span(&file, 5, 25, FX_A);

    struct inspection *check = inspect_file(QUESTION_CHECK, &file, NULL);
    assert_string_equal(
        check->text,
        "problem: end-without-begin: slice 'work' of thread 101 ends but never "
        "began, at byte 232 (2 in all; also at 280)\n"
        "warning: buffer-full: the buffer of provider 'test' filled up and its records were "
        "lost, at byte 328\n"
        "failed: 12 FXT records, 2 problems, 1 warning\n");
    inspection_free(check);

    check = inspect_file(QUESTION_CHECK, &file, "json");
    assert_printed(check, "\"records\": 12, \"ok\": false");
    assert_printed(check, "{\"code\": \"end-without-begin\", \"count\": 2, \"first_offset\": 232, "
                          "\"offsets\": [232, 280]");
    inspection_free(check);
    fx_free(&file);
}

static void looks_only_at_what_the_filters_keep(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_INSTANT, 100, FX_B, "other/moment", 0);
    end(&file, 200, FX_A);
    instant(&file, 300, FX_B);
    expect_clean(&file, "process=q");
    expect_clean(&file, "groups=other");
    expect_clean(&file, "to=99ns");
    expect_clean(&file, "from=101ns");
    struct inspection *check =
        inspect_file(QUESTION_CHECK, &file, "process=p groups=test from=100ns");
    assert_non_null(inspection_warning(check, "end-without-begin"));
    inspection_free(check);
    fx_free(&file);
}

static void gives_a_conversions_verdict_on_ktrace(void **state)
{
    (void)state;
    struct fxt_file file = fx_load("testdata/good-full-1mb.ktrace");
    struct inspection *check = inspect_file(QUESTION_CHECK, &file, NULL);
    assert_printed(check, "warning: buffer-full: ");
    assert_printed(check, "ok: 45,068 ktrace records, 0 problems");
    inspection_free(check);
    fx_free(&file);

    file = fx_load("testdata/bad-irq-only-unwritten-slot.ktrace");
    check = inspect_file(QUESTION_CHECK, &file, NULL);
    assert_printed(check, "failed: 10,525 ktrace records, 1 problem");
    assert_int_equal(inspection_warning(check, "hole")->first_offset, 179944);
    inspection_free(check);
    fx_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_events_in_any_order),
        cmocka_unit_test(allows_a_slice_in_the_nanosecond_of_a_switch),
        cmocka_unit_test(finds_damaged_framing),
        cmocka_unit_test(finds_slices_that_do_not_pair_or_nest),
        cmocka_unit_test(pairs_slices_past_the_depth_limit),
        cmocka_unit_test(finds_flows_that_perfetto_loses_in_silence),
        cmocka_unit_test(finds_threads_that_perfetto_merges_or_splits),
        cmocka_unit_test(blames_the_slice_that_the_ends_names_point_to),
        cmocka_unit_test(pairs_async_events_within_a_process),
        cmocka_unit_test(looks_for_a_flow_in_its_own_process_first),
        cmocka_unit_test(finds_records_that_perfetto_rejects),
        cmocka_unit_test(forgives_what_follows_from_thread_0_or_from_having_no_switches),
        cmocka_unit_test(lists_each_kind_once_with_its_offsets),
        cmocka_unit_test(looks_only_at_what_the_filters_keep),
        cmocka_unit_test(gives_a_conversions_verdict_on_ktrace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
