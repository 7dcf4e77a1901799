// Input that holds FXT: wrapped in ktrace records, a kernel's own buffer, or a finished file.
#include "support/damage.h"
#include "support/layouts.h"
#include "support/repair_oracle.h"

#include <string.h>

#define MAGIC UINT64_C(0x0016547846040010)

static const struct fx_thread A = {PROCESS_P, THREAD_A};

// As the kernel writes one: with indexed strings, and no scope word.
static void add_indexed_instant(struct fxt_file *file, uint64_t ticks, uint64_t name)
{
    fx_record(file, 4 | name << 32 | name << 48);
    fx_word(file, ticks);
    fx_word(file, A.pid);
    fx_word(file, A.tid);
}

TEST(a_wrapped_string_leaves_a_legacy_probe_its_name)
{
    struct capture capture = kt_start();
    struct fxt_file records = {0};
    kt_name(&capture, KT_PROBE_NAME, 1, 0, "legacy");
    kt_probe(&capture, 100, THREAD_A, 1);
    fx_string(&records, 0x4001, "wrapped");
    fx_string(&records, 1, "low index");
    add_indexed_instant(&records, 110, 0x4001);
    add_indexed_instant(&records, 115, 1);
    kt_wrap(&capture, KT_PROBE_NAME, &records);
    kt_probe(&capture, 120, THREAD_A, 1);
    assert_told(&capture, NULL, INSTANTS,
                "100 a: legacy\n110 a: wrapped\n115 a: low index\n120 a: legacy\n");
}

TEST(legacy_switches_keep_their_addresses_among_wrapped_records)
{
    struct capture capture = kt_start();
    struct fxt_file records = {0};
    fx_string(&records, 0x4001, "wrapped");
    kt_wrap(&capture, KT_PROBE_NAME, &records);
    kt_switch(&capture, 100, 0, THREAD_IDLE, KT_READY, THREAD_DPC);
    kt_switch(&capture, 200, 0, THREAD_DPC, KT_BLOCKED, THREAD_IDLE);
    assert_told(&capture, NULL, RUNS, "100..200 cpu 0 runs dpc, then blocked\n");
}

TEST(wrapped_events_keep_their_form_and_arguments)
{
    struct capture capture = layout_story_goes_on(LAYOUT_2022);
    struct fxt_file records = {0};
    fx_event(&records, FX_BEGIN, 600, A, "kernel:syscall/port_wait", 0);
    fx_arg(&records, FX_INT32, "n", (uint32_t)-1);
    fx_event(&records, FX_COMPLETE, 610, A, "kernel:vm/map", 620);
    fx_string_arg(&records, "how", "fast");
    fx_event(&records, FX_END, 630, A, "kernel:syscall/port_wait", 0);
    fx_event(&records, FX_COUNTER, 640, (struct fx_thread){0, 0x71000001}, "kernel:sched/load", 1);
    fx_arg(&records, FX_INT64, "arg0", 9);
    kt_wrap(&capture, KT_SYSCALL_ENTER, &records);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, EVENTS, "600..630 a: port_wait n=-1"), 1);
    assert_int_equal(story_count(story, EVENTS, "610..620 a: map how=fast"), 1);
    assert_int_equal(story_count(story, EVENTS, "640 cpu-1: counter load 1 arg0=9"), 1);
    story_free(story);
}

// Each is logged at its end, so the first is written before the second is known.
TEST(wrapped_complete_events_nest_however_they_overlap)
{
    const uint64_t second_starts[] = {600, 610, 615, 620, 700};
    for (size_t i = 0; i < LENGTH_OF(second_starts); i++) {
        struct capture capture = layout_story_goes_on(LAYOUT_2022);
        struct fxt_file records = {0};
        fx_event(&records, FX_COMPLETE, 610, A, "kernel:vm/first", 620);
        fx_event(&records, FX_COMPLETE, second_starts[i], A, "kernel:vm/second", 630);
        kt_wrap(&capture, KT_PAGE_FAULT, &records);
        struct story *story = story_of(&capture, NULL);
        assert_int_equal(story_count(story, EVENTS, "610..620 a: first"), 1);
        assert_int_equal(story_count(story, EVENTS, "a: second"), 1);
        story_free(story);
    }
}

TEST(wrapped_complete_events_keep_their_times_in_either_order)
{
    for (size_t outer_at = 0; outer_at < 2; outer_at++) {
        struct capture capture = layout_story_goes_on(LAYOUT_2022);
        struct fxt_file records = {0};
        for (size_t i = 0; i < 2; i++) {
            if (i == outer_at)
                fx_event(&records, FX_COMPLETE, 610, A, "kernel:vm/outer", 690);
            else
                fx_event(&records, FX_COMPLETE, 620, A, "kernel:vm/inner", 630);
        }
        kt_wrap(&capture, KT_PAGE_FAULT, &records);
        struct story *story = story_of(&capture, NULL);
        assert_int_equal(story_count(story, EVENTS, "610..690 a: outer"), 1);
        assert_int_equal(story_count(story, EVENTS, "620..630 a: inner"), 1);
        story_free(story);
    }
}

TEST(a_wrapped_thread_that_runs_after_state_5_only_slept)
{
    struct capture capture = kt_start();
    struct fxt_file records = {0};
    const struct fx_thread b = {PROCESS_Q, THREAD_B};
    fx_switch(&records, 100, 0, b, A, 1);
    fx_switch(&records, 200, 0, A, b, 5);
    fx_switch(&records, 300, 0, b, A, 3);
    kt_wrap(&capture, KT_CONTEXT_SWITCH, &records);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, RUNS, "100..200 cpu 0 runs a, then blocked"), 1);
    story_free(story);
}

TEST(a_wrapper_whose_sizes_differ_is_skipped_by_its_tag)
{
    struct capture capture = layout_story(LAYOUT_2022);
    struct fxt_file records = {0};
    add_indexed_instant(&records, 600, 0);
    const size_t bad = kt_wrap(&capture, KT_PROBE_NAME, &records);
    capture.bytes[bad + 8] += 1 << 4;
    kt_probe(&capture, 700, THREAD_A, 0);
    assert_outcome(&capture, "bad-record", bad, true, capture.records);
}

TEST(an_empty_wrapper_is_no_damage)
{
    struct capture capture = layout_story(LAYOUT_2022);
    kt_raw(&capture, "\x01\x25\x10\x80\0\0\0", 8);
    kt_probe(&capture, 700, THREAD_A, 0);
    assert_outcome(&capture, .records = capture.records + 1);
}

static struct story *copy_of(struct fxt_file *file, const char *options)
{
    struct story *story = story_of_bytes(
        file->bytes, file->size, (struct story_setup){.options = options, .is_copied_fxt = true});
    seen_free(&story->trace);
    check_fxt(story->output.bytes, story->output.size, CHECK_RECORDS, &story->trace);
    assert_string_equal(story->trace.problem, "");
    fx_free(file);
    return story;
}

static struct fxt_file kernel_buffer(uint64_t rate, uint64_t cpu_koid)
{
    struct fxt_file file = {0};
    FX_RAW(&file, MAGIC);
    fx_rate(&file, rate);
    fx_name_thread(&file, (struct fx_thread){0, cpu_koid}, "cpu-0");
    fx_event(&file, FX_COMPLETE, 1000, (struct fx_thread){0, cpu_koid}, "kernel:irq/irq", 3000);
    return file;
}

TEST(a_kernel_buffer_is_repaired)
{
    struct fxt_file file = kernel_buffer(2000000, 0x71000000);
    FX_RAW(&file, 3 << 4, UINT64_MAX, 0, 1 << 4);
    fx_event(&file, FX_INSTANT, 4000, A, "kernel:probe/after padding", 0);
    const size_t cut = fx_event(&file, FX_INSTANT, 5000, A, "kernel:probe/cut", 0);
    file.size -= 3;
    struct story *story = copy_of(&file, NULL);
    assert_string_equal(ktrace2fxt_generation(story->converter), "fxt-kernel");
    assert_int_equal(story->trace.ticks_per_second, 2000000000);
    assert_int_equal(story->trace.events.count, 5); // a begin, an end, and marks at both edges
    assert_true(seen_text_is(seen_task(&story->trace, 0, true)->name, "kernel"));
    assert_non_null(story_warning(story, "rate-per-millisecond"));
    assert_non_null(
        strstr(story_warning(story, "not-recorded")->message, "earlier ones were lost"));
    assert_null(story_warning(story, "buffer-full"));
    assert_int_equal(story_warning(story, "cut-record")->first_offset, cut);

    struct story *again = story_of_bytes(story->output.bytes, story->output.size,
                                         (struct story_setup){.is_copied_fxt = true});
    assert_string_equal(ktrace2fxt_generation(again->converter), "fxt");
    assert_int_equal(again->output.size, story->output.size);
    story_free(again);
    story_free(story);
}

// All CPUs wrote to it, so a complete event follows those inside it, and names can come late.
TEST(the_single_buffer_of_2023_is_put_in_order)
{
    const struct fx_thread idle = {0, 50};
    struct fxt_file file = kernel_buffer(1000000, 0x71000000);
    fx_switch(&file, 3100, 1, idle, A, FX_PREEMPTED);
    fx_event(&file, FX_COMPLETE, 3300, A, "kernel:vm/inner", 3400);
    FX_RAW(&file, 2 << 4, 0);
    fx_event(&file, FX_COMPLETE, 3200, A, "kernel:vm/outer", 3500);
    fx_event(&file, FX_BEGIN, 3600, A, "kernel:syscall/nanosleep", 0);
    fx_switch(&file, 3700, 1, A, idle, FX_BLOCKED);
    fx_name_thread(&file, A, "late");
    assert_null(repair_fault_of_bytes(file.bytes, file.size));
    struct story *story = copy_of(&file, NULL);
    const struct fxt_file output = {.bytes = story->output.bytes, .size = story->output.size};
    struct inspection *dump = inspect_file(QUESTION_DUMP, &output, NULL);
    const char *at = dump->text;
    const char *const in_order[] = {"late", "irq", "outer", "inner", "nanosleep", "unfinished"};
    for (size_t i = 0; i < LENGTH_OF(in_order); i++)
        assert_non_null(at = strstr(at, in_order[i]));
    assert_int_equal(story->trace.ticks_per_second, 1000000000);
    assert_non_null(story_warning(story, "not-recorded")); // it has wrapped
    assert_null(ktrace2fxt_warning(story->converter, 2));
    inspection_free(dump);
    story_free(story);
}

TEST(a_slow_clock_of_a_later_kernel_keeps_its_rate)
{
    struct fxt_file file = kernel_buffer(1000000, 1025);
    struct story *story = copy_of(&file, NULL);
    assert_int_equal(story->trace.ticks_per_second, 1000000);
    assert_null(ktrace2fxt_warning(story->converter, 0));
    story_free(story);
}

TEST(a_kernel_buffer_with_no_magic_and_no_rate_gets_both)
{
    struct fxt_file file = kernel_buffer(0, 1025);
    file.size -= 8;
    memmove(file.bytes, file.bytes + 8, file.size);
    assert_refused(file.bytes, file.size, NULL, "--ticks-per-second");
    struct story *story = copy_of(&file, "ticks-per-second=25000000");
    assert_int_equal(story->trace.ticks_per_second, 25000000);
    story_free(story);
}

TEST(a_kernel_buffer_is_read_past_zeros)
{
    for (size_t records_behind = 0; records_behind < 2; records_behind++) {
        struct fxt_file file = kernel_buffer(1000000000, 1025);
        const size_t end = file.size;
        FX_RAW(&file, 0, 0, 0);
        if (records_behind > 0)
            fx_event(&file, FX_INSTANT, 4000, A, "kernel:probe/behind", 0);
        struct story *story = copy_of(&file, NULL);
        assert_int_equal(story->trace.events.count,
                         2 + 3 * records_behind); // a hole and its CPU are marked
        assert_int_equal(
            story_warning(story, records_behind > 0 ? "hole" : "zero-tail")->first_offset, end);
        story_free(story);
    }
}

static void assert_unchanged(struct fxt_file *file)
{
    struct story *story = story_of_bytes(
        file->bytes, file->size, (struct story_setup){.piece_size = 1000, .is_copied_fxt = true});
    assert_int_equal(story->output.size, file->size);
    assert_memory_equal(story->output.bytes, file->bytes, file->size);
    assert_false(story_warning(story, "already-fxt")->is_damage);
    story_free(story);
    fx_free(file);
}

TEST(a_finished_file_is_unchanged)
{
    struct fxt_file file = fx_story();
    const uint64_t large_words = 50000;
    FX_RAW(&file, 15 | large_words << 4 | UINT64_C(1) << 40);
    for (uint64_t i = 1; i < large_words; i++)
        FX_RAW(&file, 0);
    fx_event(&file, FX_INSTANT, 100, FX_A, "app/tick", 0);

    assert_unchanged(&file);

    // Its provider record need not come first.
    file = kernel_buffer(1000, 0x71000000);
    fx_provider(&file, 1, "app");
    assert_unchanged(&file);
}

TEST(a_wrapped_complete_event_starts_while_its_thread_runs)
{
    struct capture capture = layout_story_goes_on(LAYOUT_2022);
    struct fxt_file records = {0};
    fx_event(&records, FX_COMPLETE, 520, A, "kernel:vm/early", 620);
    fx_event(&records, FX_COUNTER, 640, A, "kernel:sched/mood", 1);
    fx_string_arg(&records, "is", "good");
    kt_wrap(&capture, KT_PAGE_FAULT, &records);
    struct story *story = story_of(&capture, NULL);
    assert_int_equal(story_count(story, EVENTS, "550..620 a: early"), 1);
    assert_int_equal(story_count(story, EVENTS, "640 a: mood is=good"), 1);
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrapped_string_leaves_a_legacy_probe_its_name),
        cmocka_unit_test(legacy_switches_keep_their_addresses_among_wrapped_records),
        cmocka_unit_test(wrapped_events_keep_their_form_and_arguments),
        cmocka_unit_test(wrapped_complete_events_nest_however_they_overlap),
        cmocka_unit_test(wrapped_complete_events_keep_their_times_in_either_order),
        cmocka_unit_test(a_wrapped_thread_that_runs_after_state_5_only_slept),
        cmocka_unit_test(a_wrapper_whose_sizes_differ_is_skipped_by_its_tag),
        cmocka_unit_test(an_empty_wrapper_is_no_damage),
        cmocka_unit_test(a_kernel_buffer_is_repaired),
        cmocka_unit_test(the_single_buffer_of_2023_is_put_in_order),
        cmocka_unit_test(a_slow_clock_of_a_later_kernel_keeps_its_rate),
        cmocka_unit_test(a_kernel_buffer_with_no_magic_and_no_rate_gets_both),
        cmocka_unit_test(a_kernel_buffer_is_read_past_zeros),
        cmocka_unit_test(a_finished_file_is_unchanged),
        cmocka_unit_test(a_wrapped_complete_event_starts_while_its_thread_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
