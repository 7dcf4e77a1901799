// Cutting FXT, whoever wrote it, and the rules that a capture and its FXT share.
#include "support/damage.h"
#include "support/fxt_builder.h"
#include "support/own_check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OUTLINE (RUNS | SLICES | INSTANTS | ARROWS | WAKEUPS)

static struct story *cut_of(const struct fxt_file *file, const char *options, bool is_plain)
{
    return story_of_bytes(file->bytes, file->size,
                          (struct story_setup){.options = options, .is_copied_fxt = !is_plain});
}

static struct fxt_file output_of(const struct story *story)
{
    return (struct fxt_file){.bytes = story->output.bytes, .size = story->output.size};
}

static void assert_answer(enum question_kind kind, const struct fxt_file *file, const char *options,
                          const char *expected)
{
    struct inspection *answer = inspect_file(kind, file, options);
    assert_printed(answer, expected);
    inspection_free(answer);
}

static void assert_cut_answer(enum question_kind kind, const struct fxt_file *file,
                              const char *options, const char *expected)
{
    struct story *story = cut_of(file, options, false);
    const struct fxt_file output = output_of(story);
    assert_answer(kind, &output, "json", expected);
    story_free(story);
}

TEST(a_capture_and_its_fxt_are_cut_alike)
{
    const char *const names[] = {
        "good-paused.ktrace",    "good-switches-kernel-threads.ktrace", "good-irq-only.ktrace",
        "good-2021-boot.ktrace", "good-arm64-known-workload.ktrace",    "good-vcpu-arm64.ktrace",
        "good-calls-1cpu.ktrace"};
    const char *const filters[] = {"from=77ms to=133ms", "groups=sched,irq,vcpu",
                                   "process=kernel process=worker from=10ms",
                                   "thread=ping thread=pong thread=cpu-1 thread=vcpu-0"};
    for (size_t name = 0; name < LENGTH_OF(names); name++) {
        struct capture capture = kt_load(names[name]);
        struct story *whole =
            story_of_bytes(capture.bytes, capture.size, (struct story_setup){.options = "wakeups"});
        const struct fxt_file fxt = output_of(whole);
        for (size_t filter = 0; filter < LENGTH_OF(filters); filter++) {
            char options[128];
            snprintf(options, sizeof options, "wakeups %s", filters[filter]);
            struct story *of_capture = story_of_bytes(capture.bytes, capture.size,
                                                      (struct story_setup){.options = options});
            struct story *of_fxt = cut_of(&fxt, options, true);
            assert_story(of_fxt, EVERYTHING | CATEGORIES,
                         story_text(of_capture, EVERYTHING | CATEGORIES));
            assert_true(story_figure(of_fxt, KTRACE2FXT_RECORDS_FILTERED) > 0);
            story_free(of_capture);
            story_free(of_fxt);
        }
        story_free(whole);
        kt_free(&capture);
    }
}

// Nested slices of every form on three threads, in the order of their ends, with async spans.
static void add_random_slices(struct fxt_file *file, struct fx_thread thread, uint64_t *seed)
{
    static const char *const labels[] = {"app/draw", "app/load", "io/read"};
    struct {
        uint64_t start;
        const char *label;
    } open[6];
    size_t depth = 0;
    for (uint64_t ticks = 10; ticks < 2000 || depth > 0; ticks += 1 + next_random(seed) % 20) {
        const uint32_t choice = next_random(seed) % 8;
        if (depth < LENGTH_OF(open) && choice < 4 && ticks < 2000) {
            open[depth].start = ticks;
            open[depth++].label = labels[next_random(seed) % 3];
        } else if (depth > 0 && choice % 2 == 0) {
            depth--;
            fx_event(file, FX_COMPLETE, open[depth].start, thread, open[depth].label, ticks);
        } else if (depth > 0) {
            depth--;
            fx_event(file, choice == 7 ? FX_ASYNC_END : FX_END, ticks, thread, open[depth].label,
                     thread.tid * ticks);
            fx_event(file, choice == 7 ? FX_ASYNC_BEGIN : FX_BEGIN, open[depth].start, thread,
                     open[depth].label, thread.tid * ticks);
        }
    }
}

TEST(the_tables_of_a_window_are_those_of_its_cut)
{
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        struct fxt_file file = fx_story();
        fx_rate(&file, round % 2 == 0 ? 1000000000 : 62500000);
        fx_event(&file, FX_BEGIN, 1, FX_C, "app/never ends", 0);
        fx_switch(&file, 2, 1, FX_IDLE, FX_C, FX_PREEMPTED);
        add_random_slices(&file, FX_A, &seed);
        add_random_slices(&file, FX_B, &seed);
        char options[64];
        const uint32_t scale = round % 2 == 0 ? 1 : 16;
        const uint32_t from = next_random(&seed) % (900 * scale);
        snprintf(options, sizeof options, "json from=%uns to=%uns", from,
                 from + 40 + next_random(&seed) % (900 * scale));
        struct story *story = cut_of(&file, options + strlen("json "), false);
        const struct fxt_file output = output_of(story);
        struct inspection *of_whole = inspect_file(QUESTION_STATS, &file, options);
        struct inspection *of_cut = inspect_file(QUESTION_STATS, &output, "json");
        assert_string_equal(strstr(of_cut->text, "\"recorded\""),
                            strstr(of_whole->text, "\"recorded\""));
        assert_null(own_check(output.bytes, output.size));
        inspection_free(of_whole);
        inspection_free(of_cut);
        story_free(story);
        fx_free(&file);
    }
}

TEST(a_flow_that_loses_a_stop_becomes_two)
{
    const struct fx_thread stops[] = {FX_A, FX_C, FX_B, FX_A, FX_C};
    struct fxt_file file = fx_story();
    for (size_t i = 0; i < LENGTH_OF(stops); i++) {
        fx_event(&file, FX_INSTANT, 10 + 10 * i, stops[i], "app/stop", 0);
        fx_event(&file,
                 i == 0   ? FX_FLOW_BEGIN
                 : i == 4 ? FX_FLOW_END
                          : FX_FLOW_STEP,
                 10 + 10 * i, stops[i], "link/flow", 7);
    }
    const char *const cases[][2] = {
        {"process=p", "begin 10, end 20, begin 40, end 50, "},
        {"from=@15ns to=@45ns", "begin 20, step 30, end 40, "},
        {"groups=link", ""},
        {"groups=app", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct story *story = cut_of(&file, cases[i][0], false);
        seen_free(&story->trace);
        assert_true(
            check_fxt(story->output.bytes, story->output.size, CHECK_RECORDS, &story->trace));
        char flows[128] = "";
        for (size_t j = 0; j < story->trace.events.count; j++) {
            const struct seen_event *event = &story->trace.events.at[j];
            if (event->type >= SEEN_FLOW_BEGIN)
                snprintf(flows + strlen(flows), sizeof flows - strlen(flows), "%s %u, ",
                         (const char *[]){"begin", "step", "end"}[event->type - SEEN_FLOW_BEGIN],
                         (unsigned)event->ticks);
        }
        assert_string_equal(flows, cases[i][1]);
        story_free(story);
    }
    fx_free(&file);
}

TEST(a_cut_begin_keeps_its_meaning_when_indexes_and_providers_change)
{
    struct fxt_file file = fx_story();
    fx_string(&file, 1, "first");
    fx_record(&file, 4 | FX_BEGIN << 16 | UINT64_C(1) << 32 | UINT64_C(1) << 48);
    fx_word(&file, 10);
    fx_word(&file, FX_A.pid);
    fx_word(&file, FX_A.tid);
    fx_arg(&file, (enum fx_arg_type)13, "later", 0x1122334455667788);
    fx_arg(&file, FX_INT32, "n", (uint32_t)-2);
    fx_string(&file, 1, "second");
    fx_event(&file, FX_END, 500, FX_A, "other/", 0);
    FX_RAW(&file, 0x2c, 0xfeedfacefeedface); // a record of type 12
    fx_provider(&file, 2, "slow");
    fx_rate(&file, 10000000);
    fx_event(&file, FX_COMPLETE, 0, FX_B, "first/long", 9);
    const char *options = "from=@100ns to=@300ns groups=first";
    assert_cut_answer(QUESTION_DUMP, &file, options,
                      "\"ticks\":100,\"ns\":100,\"pid\":100,\"tid\":101,\"thread_name\":\"a\","
                      "\"category\":\"first\",\"name\":\"first\",");
    assert_cut_answer(QUESTION_DUMP, &file, options, "\"n\":-2,\"clipped\":true}");
    assert_cut_answer(QUESTION_DUMP, &file, options, "\"type\":\"end\",\"ticks\":300,\"ns\":300,");
    assert_cut_answer(QUESTION_DUMP, &file, options,
                      "\"type\":\"complete\",\"ticks\":1,\"ns\":100,");
    assert_cut_answer(QUESTION_DUMP, &file, options, "\"type\":\"unknown\",\"header\":\"0x2c\"");
    struct story *story = cut_of(&file, options, false);
    size_t found = 0;
    for (size_t at = 0; at < story->output.size; at += 8)
        found += memcmp(story->output.bytes + at, "\x88\x77\x66\x55\x44\x33\x22\x11", 8) == 0;
    assert_int_equal(found, 1);
    story_free(story);
    fx_free(&file);
}

TEST(a_renamed_process_is_found_by_either_name)
{
    struct capture capture = kt_start();
    kt_probe(&capture, 100, THREAD_A, 0);
    kt_probe(&capture, 110, THREAD_B, 0);
    kt_name(&capture, KT_PROC_NAME, PROCESS_P, 0, "new");
    struct story *whole = story_of_bytes(capture.bytes, capture.size, (struct story_setup){0});
    const struct fxt_file inputs[] = {output_of(whole),
                                      {.bytes = capture.bytes, .size = capture.size}};
    for (size_t i = 0; i < 4; i++) {
        struct story *story = cut_of(&inputs[i % 2], i < 2 ? "process=p" : "process=new", true);
        assert_story(story, OUTLINE, "100 a: ktrace_ready\n");
        story_free(story);
    }
    story_free(whole);
    kt_free(&capture);
}

TEST(a_cut_that_ends_before_the_buffer_filled_has_lost_nothing)
{
    struct capture capture = kt_load("good-full-1mb.ktrace");
    const struct fxt_file file = {.bytes = capture.bytes, .size = capture.size};
    assert_cut_answer(QUESTION_STATS, &file, "to=1s", "\"complete\": true");
    assert_cut_answer(QUESTION_STATS, &file, "from=1s groups=irq", "\"losses\": [\"buffer full\"]");
    assert_answer(QUESTION_STATS, &file, "json to=1s", "\"complete\": true");
    kt_free(&capture);
}

TEST(choosing_a_thread_changes_nothing_in_its_row)
{
    struct capture capture = kt_load("good-restarted.ktrace");
    const struct fxt_file file = {.bytes = capture.bytes, .size = capture.size};
    struct inspection *all = inspect_file(QUESTION_STATS, &file, "json");
    const char *const filters[] = {"json process=worker", "json thread=dpc-1", "json thread=1050"};
    for (size_t i = 0; i < LENGTH_OF(filters); i++) {
        struct inspection *some = inspect_file(QUESTION_STATS, &file, filters[i]);
        assert_non_null(strstr(some->text, "{\"tid\""));
        for (char *row = strstr(some->text, "{\"tid\""); row != NULL;) {
            char *end = strchr(row, '}');
            *end = '\0';
            assert_printed(all, row);
            row = strstr(end + 1, "{\"tid\"");
        }
        inspection_free(some);
    }
    inspection_free(all);
    kt_free(&capture);
}

TEST(every_mode_agrees_on_an_fxt_file)
{
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 0, FX_A, "app/long", 2000000000);
    fx_event(&file, FX_INSTANT, 10000000, FX_B, "app/last to start", 0);
    FX_RAW(&file, 0, 0, 0);
    struct story *story =
        cut_of(&file, "wakeups provider-id=3 ticks-per-second=5 generation=2019", false);
    assert_int_equal(story_figure(story, KTRACE2FXT_DURATION_NS), 2000000000);
    assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
    assert_int_equal(story_warning(story, "option-ignored")->count, 4);
    story_free(story);
    for (enum question_kind kind = QUESTION_DUMP; kind <= QUESTION_STATS; kind++) {
        struct inspection *answer = inspect_file(kind, &file, "groups=app,vcpu");
        assert_false(inspection_warning(answer, "zero-tail")->is_damage);
        assert_null(ktrace2fxt_warning(answer->inspector, 1));
        inspection_free(answer);
    }
    fx_free(&file);
}

static bool discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return true;
}

static bool store_nothing(void *context, uint64_t offset, const void *bytes, size_t size)
{
    return !discard(context, bytes, size + (size_t)offset);
}

static bool load_nothing(void *context, uint64_t offset, void *bytes, size_t size)
{
    return store_nothing(context, offset, bytes, size);
}

TEST(a_full_scratch_space_is_a_clear_error)
{
    struct capture capture = kt_load("good-full-1mb.ktrace");
    struct ktrace2fxt *converter = ktrace2fxt_new(discard, NULL);
    assert_int_equal(ktrace2fxt_set(converter, "process", "worker-1"), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_set_scratch(converter, store_nothing, load_nothing, NULL),
                     KTRACE2FXT_OK);
    ktrace2fxt_feed(converter, capture.bytes, capture.size);
    assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_BAD_INPUT);
    assert_non_null(strstr(ktrace2fxt_error(converter), "scratch space"));
    ktrace2fxt_free(converter);
    kt_free(&capture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_and_its_fxt_are_cut_alike),
        cmocka_unit_test(the_tables_of_a_window_are_those_of_its_cut),
        cmocka_unit_test(a_flow_that_loses_a_stop_becomes_two),
        cmocka_unit_test(a_cut_begin_keeps_its_meaning_when_indexes_and_providers_change),
        cmocka_unit_test(a_renamed_process_is_found_by_either_name),
        cmocka_unit_test(a_cut_that_ends_before_the_buffer_filled_has_lost_nothing),
        cmocka_unit_test(choosing_a_thread_changes_nothing_in_its_row),
        cmocka_unit_test(every_mode_agrees_on_an_fxt_file),
        cmocka_unit_test(a_full_scratch_space_is_a_clear_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
