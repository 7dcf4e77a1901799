// The repair of today's buffers. Each file of testdata/today has one shape, and a tick of 1 ns.
#include "support/fxt_builder.h"
#include "support/repair_oracle.h"
#include "support/story.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct fxt_file load(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "testdata/today/%s.fxt", name);
    return fx_load(path);
}

// Some line of the text holds all the parts of `words` that lie between bars.
static bool has_line(const char *text, const char *words)
{
    for (const char *line = text; *line != '\0'; line += strcspn(line, "\n") + 1) {
        bool has_all = true;
        for (const char *part = words; has_all && *part != '\0'; part += *part == '|') {
            char wanted[128];
            snprintf(wanted, sizeof wanted, "%.*s", (int)strcspn(part, "|"), part);
            const char *found = strstr(line, wanted);
            has_all = found != NULL && found < line + strcspn(line, "\n");
            part += strlen(wanted);
        }
        if (has_all)
            return true;
    }
    return false;
}

TEST(each_shape_has_its_right_figures)
{
    static const struct {
        const char *name;
        const char *warning; // its only one
        const char *lines[3];
    } shapes[] = {
        {"cpu-order", NULL, {"'a'|'cpu_ns': 4000000,|'wakeup_latency_total_ns': 1000000,"}},
        {"names-last", NULL, {"'tid': 2001, 'name': 'a', 'pid': 2000, 'process': 'client'"}},
        {"full", "buffer-full", {"'a'|'cpu_ns': 1000000,", "'losses': ['buffer full']"}},
        {"drop-stats", "records-dropped", {"'a'|'cpu_ns': 2000000,", "['records dropped']"}},
        {"paused", "tracing-paused", {"'a'|'cpu_ns': 0,", "'losses': ['tracing paused']"}},
        {"edges", NULL, {"'ktrace_control'|'unfinished': 1, 'began_before_trace': 1"}},
        {"thread-exit", NULL, {"'thread_exit'|'total_ns': 1000000,|'unfinished': 1"}},
        {"blocked-before", NULL, {"'port_wait'|'began_before_trace': 1"}},
        {"first-run", NULL, {"'cpu': 0, 'busy_ns': 99000000,", "'a'|'cpu_ns': 99000000,"}},
        {"channel",
         NULL,
         {"'sender': 'client'|'receiver': 'server'|'messages': 1,|'bytes': null|"
          "'queue_total_ns': 2000000,"}},
        {"futex", NULL, {"'futex'|'waits': 1,|'total_ns': 4000000,"}},
        {"futex-timeout", NULL, {"'futex'|'waits': 1,|'total_ns': 3000000,"}},
        {"irq", NULL, {"'irq 0xf1'|'total_ns': 1000000,", "'irq 0x21'|'total_ns': 6000000,"}},
        {"ok-other-shapes", NULL, {"'restricted mode'|'total_ns': 1000000,", "'Rate'|871"}},
    };
    for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
        struct fxt_file file = load(shapes[i].name);
        struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
        for (char *quote = stats->text; (quote = strchr(quote, '"')) != NULL;)
            *quote = '\'';
        for (const char *const *line = shapes[i].lines; *line != NULL; line++) {
            if (!has_line(stats->text, *line))
                fail_msg("%s lacks %s:\n%s", shapes[i].name, *line, stats->text);
        }
        const bool is_whole = shapes[i].warning == NULL;
        assert_printed(stats, is_whole ? "'complete': true" : "'complete': false");
        struct inspection *check = inspect_file(QUESTION_CHECK, &file, NULL);
        assert_true(is_whole || !inspection_warning(check, shapes[i].warning)->is_damage);
        assert_null(ktrace2fxt_warning(check->inspector, is_whole ? 0 : 1));
        assert_null(repair_fault_of_bytes(file.bytes, file.size));
        inspection_free(check);
        inspection_free(stats);
        fx_free(&file);
    }
}

// The dump of what the file converts to. It frees the file.
static struct inspection *repaired(struct fxt_file file)
{
    struct story *story =
        story_of_bytes(file.bytes, file.size, (struct story_setup){.is_copied_fxt = true});
    const struct fxt_file output = {.bytes = story->output.bytes, .size = story->output.size};
    struct inspection *dump = inspect_file(QUESTION_DUMP, &output, NULL);
    story_free(story);
    fx_free(&file);
    return dump;
}

TEST(marks_are_added_and_other_records_are_kept)
{
    static const char *const lines[][2] = {
        {"drop-stats", "0.003000000|records dropped|num_records=5000|duration_ns=87000000"},
        {"full", "0.002000000|buffer full|cpu=0"},
        {"paused", "0.001000000|tracing paused|duration_ns=100000000"},
        {"ok-other-shapes", "utc|koid=4000"},
        {"ok-other-shapes", "incoming_weight=-1001000"},
        {"ok-other-shapes", "counter|Rate|CPU=871"},
        {"ok-other-shapes", "end|restricted mode|reason=0"},
        {"ok-other-shapes", "irq|=SError"},
        {"ok-other-shapes", "Thread Energy|(nJ)\"=5"},
    };
    for (size_t i = 0; i < LENGTH_OF(lines); i++) {
        struct inspection *dump = repaired(load(lines[i][0]));
        if (!has_line(dump->text, lines[i][1]))
            fail_msg("%s lacks %s:\n%s", lines[i][0], lines[i][1], dump->text);
        inspection_free(dump);
    }
}

TEST(a_later_read_is_refused_as_one)
{
    struct fxt_file file = load("second-read");
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, NULL);
    assert_int_equal(stats->status, KTRACE2FXT_BAD_INPUT);
    assert_non_null(strstr(ktrace2fxt_error(stats->inspector), "later read of a running trace"));
    inspection_free(stats);
    fx_free(&file);
}

TEST(a_thread_with_an_empty_name_gets_one)
{
    struct fxt_file file = load("irq");
    fx_name_thread(&file, (struct fx_thread){2000, 2002}, "");
    fx_event(&file, FX_INSTANT, 9500000, (struct fx_thread){2000, 2002}, "kernel:probe/p", 0);
    struct inspection *dump = repaired(file);
    assert_true(has_line(dump->text, "2002:thread_2002|instant"));
    inspection_free(dump);
}

TEST(flows_past_the_limit_are_dropped_with_a_warning)
{
    const uint64_t limit = 131072;
    const struct fx_thread a = {2000, 2001};
    struct fxt_file file = load("irq");
    for (uint64_t i = 0; i <= limit; i++)
        fx_event(&file, FX_FLOW_BEGIN, 10000000 + i, a, "kernel:ipc/f", i);
    struct story *story =
        story_of_bytes(file.bytes, file.size, (struct story_setup){.is_copied_fxt = true});
    assert_int_equal(story_warning(story, "flow-limit")->count, 1);
    assert_int_equal(story_reported(story, "dropped unpaired-flow"), limit + 1);
    story_free(story);
    fx_free(&file);
}

// A kernel's buffer whose tick is a nanosecond, as far as its rate.
static struct fxt_file opened(struct fxt_file file)
{
    FX_RAW(&file, 0x0016547846040010, 0x21, 1000000000);
    return file;
}

static void expect_warning(struct fxt_file file, const char *code, const char *words)
{
    struct inspection *check = inspect_file(QUESTION_CHECK, &file, NULL);
    if (!has_line(check->text, words))
        fail_msg("no %s in:\n%s", words, check->text);
    assert_non_null(inspection_warning(check, code));
    assert_null(ktrace2fxt_warning(check->inspector, 1));
    assert_null(repair_fault_of_bytes(file.bytes, file.size));
    inspection_free(check);
    fx_free(&file);
}

TEST(slices_past_the_depth_limit_leave_the_others_as_they_were)
{
    struct fxt_file file = opened((struct fxt_file){0});
    char words[64];
    for (uint64_t i = 0; i < 300; i++) {
        const size_t offset = fx_event(&file, FX_BEGIN, 1000 + i, FX_A,
                                       i == 0 ? "kernel:arch/outer" : "kernel:arch/inner", 0);
        if (i == 200)
            snprintf(words, sizeof words, "more than 200 deep at byte %zu", offset);
    }
    for (uint64_t i = 0; i < 300; i++)
        fx_event(&file, FX_END, 2000 + i, FX_A,
                 i == 299 ? "kernel:arch/outer" : "kernel:arch/inner", 0);
    for (uint64_t i = 0; i < 200; i++)
        fx_event(&file, FX_COMPLETE, 3200 - i, FX_A, "kernel:arch/inner", 3300 + i);
    fx_event(&file, FX_COMPLETE, 4000, FX_A, "kernel:arch/later", 4007);
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    assert_true(has_line(stats->text, "outer|\"total_ns\": 1299,"));
    assert_true(has_line(stats->text, "later|\"total_ns\": 7,"));
    assert_int_equal(inspection_warning(stats, "depth-limit")->count, 100);
    inspection_free(stats);
    expect_warning(file, "depth-limit", words);
}

TEST(cpus_and_times_past_their_limits_are_dropped_with_a_warning)
{
    struct fxt_file cpus = opened((struct fxt_file){0});
    for (uint64_t cpu = 1023; cpu <= 1024; cpu++)
        FX_RAW(&cpus, 0x48 | cpu << 20 | UINT64_C(1) << 60, 1000, cpu + 1000, cpu + 2000);
    expect_warning(cpus, "bad-record", "cannot show, at byte 56");
    struct fxt_file times = opened((struct fxt_file){0});
    fx_switch(&times, 1000, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    fx_switch(&times, UINT64_C(1) << 55, 0, FX_A, FX_B, FX_PREEMPTED);
    fx_switch(&times, UINT64_C(1) << 56, 0, FX_B, FX_IDLE, FX_PREEMPTED);
    expect_warning(times, "bad-record", "cannot show, at byte 120");
}

TEST(each_drop_is_reported_at_its_own_byte)
{
    struct fxt_file file = opened((struct fxt_file){0});
    const struct fx_thread cpu = {0, 900};
    fx_event(&file, FX_INSTANT, 500, FX_A, "kernel:probe/p", 0);
    const size_t later = fx_event(&file, FX_COMPLETE, 5000, cpu, "kernel:meta/drop_stats", 6000);
    const size_t first = fx_event(&file, FX_COMPLETE, 1000, cpu, "kernel:meta/drop_stats", 2000);
    char words[96];
    snprintf(words, sizeof words, "first at byte %zu;|also at %zu)", first, later);
    expect_warning(file, "records-dropped", words);
}

// The thread runs on the CPU for 1 ms from `ms` on.
static void add_run(struct fxt_file *file, uint8_t cpu, struct fx_thread thread, uint64_t ms)
{
    fx_switch(file, ms * 1000000, cpu, FX_IDLE, thread, FX_PREEMPTED);
    fx_switch(file, (ms + 1) * 1000000, cpu, thread, FX_IDLE, FX_BLOCKED);
}

TEST(a_wake_at_the_tick_of_a_switch_in_belongs_to_that_run)
{
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 0, FX_A, 1);
    add_run(&file, 0, FX_A, 100);
    fx_switch(&file, 500000, 1, FX_IDLE, FX_B, FX_PREEMPTED);
    fx_wakeup(&file, 1000000, FX_A);
    fx_wakeup(&file, 99999500, FX_A);
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    assert_true(has_line(stats->text, "\"tid\": 101,|\"runnable_ns\": 500"));
    inspection_free(stats);
    fx_free(&file);
}

TEST(a_short_syscall_leaves_a_programs_flow_on_its_slice)
{
    struct fxt_file file = fx_story();
    fx_event(&file, FX_BEGIN, 1000, FX_A, "app/produce", 0);
    fx_event(&file, FX_FLOW_BEGIN, 4000, FX_A, "app/job", 7);
    fx_event(&file, FX_END, 5000, FX_A, "app/produce", 0);
    fx_event(&file, FX_INSTANT, 6000, FX_B, "app/consume", 0);
    fx_event(&file, FX_FLOW_END, 6000, FX_B, "app/job", 7);
    fx_provider(&file, 9, "ktrace_provider");
    file = opened(file);
    for (uint64_t ns = 2000; ns < 4000; ns += 500) {
        fx_event(&file, FX_BEGIN, ns, FX_A, "kernel:syscall/clock_get", 0);
        fx_event(&file, FX_END, ns + 100, FX_A, "kernel:syscall/clock_get", 0);
    }
    struct inspection *check = inspect_file(QUESTION_CHECK, &file, "repair");
    assert_null(ktrace2fxt_warning(check->inspector, 0));
    inspection_free(check);
    fx_free(&file);
}

TEST(a_pause_ends_by_the_next_record_of_cpu_0_in_any_later_read)
{
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 0, FX_A, 1);
    file = opened(file);
    add_run(&file, 1, FX_B, 1);
    add_run(&file, 0, FX_A, 10);
    add_run(&file, 0, FX_A, 500);
    expect_warning(file, "tracing-paused", "from @0.002000000s to @0.010000000s");
}

TEST(a_pause_lies_where_a_switch_is_missing)
{
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 0, FX_A, 1);
    file = opened(file);
    add_run(&file, 0, FX_A, 500);
    fx_switch(&file, 100000000, 1, FX_IDLE, FX_B, FX_PREEMPTED);
    fx_switch(&file, 110000000, 1, FX_C, FX_IDLE, FX_BLOCKED);
    expect_warning(file, "tracing-paused", "from @0.100000000s to @0.110000000s");
}

TEST(what_follows_a_header_is_not_of_the_cpu_before_it)
{
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 3, FX_A, 1);
    file = opened(file);
    fx_event(&file, FX_INSTANT, 50000000, FX_B, "kernel:probe/p", 0);
    fx_event(&file, FX_INSTANT, 51000000, FX_B, "kernel:probe/p", 0);
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    assert_printed(stats, "{\"cpu\": 3, \"busy_ns\": 1000000,");
    inspection_free(stats);
    expect_warning(file, "tracing-paused", "from @0.002000000s to @0.050000000s");
}

// Adds names until the file is less than one short of `size`.
static void fill_with_names(struct fxt_file *file, size_t size)
{
    while (file->size + 24 <= size)
        fx_name_process(file, 100, "p");
}

// CPU 0's ring fills at 2 ms. From then on b runs on CPU 1, and logs at 10 and at 60 ms.
static struct fxt_file behind_a_full_cpu_0(bool has_second_list)
{
    struct fxt_file file = opened((struct fxt_file){0});
    fx_name_process(&file, 0, "kernel");
    fill_with_names(&file, 4096 - 96);
    add_run(&file, 0, FX_A, 1);
    fx_switch(&file, 500000, 1, FX_IDLE, FX_C, FX_PREEMPTED);
    fx_switch(&file, 2000000, 1, FX_C, FX_B, FX_BLOCKED);
    fx_event(&file, FX_INSTANT, 10000000, FX_B, "kernel:probe/p", 0);
    if (has_second_list)
        fx_name_process(&file, 0, "kernel");
    fx_event(&file, FX_INSTANT, 60000000, FX_B, "kernel:probe/p", 0);
    fx_switch(&file, 61000000, 1, FX_B, FX_IDLE, FX_BLOCKED);
    return file;
}

// `pause` is a part of that warning, or NULL for none.
static void expect_pause(struct fxt_file file, const char *pause, const char *figures)
{
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    const struct ktrace2fxt_warning *warning = inspection_warning(stats, "tracing-paused");
    assert_int_equal(warning != NULL ? warning->count : 0, pause != NULL);
    if (warning != NULL && pause != NULL && strstr(warning->message, pause) == NULL)
        fail_msg("no %s in: %s", pause, warning->message);
    assert_null(inspection_warning(stats, "missing-switch"));
    assert_printed(stats, figures);
    assert_null(repair_fault_of_bytes(file.bytes, file.size));
    inspection_free(stats);
    fx_free(&file);
}

TEST(a_pause_that_cpu_0_could_not_log_shows_in_another_ring)
{
    expect_pause(behind_a_full_cpu_0(false), NULL, "{\"cpu\": 1, \"busy_ns\": 60500000,");
    const char *words = "seems to have been paused from @0.010000000s to @0.060000000s";
    const char *figures = "{\"cpu\": 1, \"busy_ns\": 10500000,";
    expect_pause(behind_a_full_cpu_0(true), words, figures);
    struct fxt_file file = behind_a_full_cpu_0(false);
    fx_switch(&file, 10000000, 2, FX_IDLE, FX_C, FX_PREEMPTED);
    fx_switch(&file, 60000000, 2, FX_A, FX_IDLE, FX_BLOCKED);
    expect_pause(file, words, figures);
}

// After a pause CPU 0's ring fills, so b's switch at 90 ms may follow a second one.
TEST(a_switch_behind_a_full_cpu_0_does_not_show_who_ran_since_a_pause)
{
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 0, FX_A, 1);
    file = opened(file);
    fill_with_names(&file, 4096 - 96);
    add_run(&file, 0, FX_A, 20);
    add_run(&file, 1, FX_C, 1);
    fx_switch(&file, 90000000, 1, FX_B, FX_IDLE, FX_BLOCKED);
    expect_pause(file, "from @0.002000000s to @0.020000000s", "{\"cpu\": 1, \"busy_ns\": 1000000,");
}

// CPU 1 lacks a switch between its records at 10 and 60 ms, and CPU 0 drops records twice.
static struct fxt_file two_drops(uint64_t from_ms, uint64_t to_ms)
{
    const struct fx_thread cpu = {0, 900};
    struct fxt_file file = opened((struct fxt_file){0});
    fx_name_thread(&file, cpu, "cpu-0");
    fx_event(&file, FX_COMPLETE, 1000000, cpu, "kernel:irq/irq", 1001000);
    fx_event(&file, FX_COMPLETE, from_ms * 1000000, cpu, "kernel:meta/drop_stats", to_ms * 1000000);
    fx_event(&file, FX_COMPLETE, 59900000, cpu, "kernel:meta/drop_stats", 59950000);
    fx_event(&file, FX_INSTANT, 59800000, FX_B, "kernel:probe/p", 0);
    fx_switch(&file, 10000000, 1, FX_IDLE, FX_C, FX_PREEMPTED);
    fx_switch(&file, 60000000, 1, FX_A, FX_IDLE, FX_BLOCKED);
    return file;
}

TEST(a_pause_can_end_among_the_drops_of_cpu_0)
{
    const char *words = "seems to have been paused from @0.010000000s to @0.059000000s";
    // Nothing shows that a ran before its switch.
    expect_pause(two_drops(5, 59), words, "{\"cpu\": 1, \"busy_ns\": 0,");
    // A drop starts with a record that was refused, so tracing was on by then.
    words = "seems to have been paused from @0.010000000s to @0.058000000s";
    expect_pause(two_drops(58, 59), words, "{\"cpu\": 1, \"busy_ns\": 0,");
}

TEST(a_switch_that_is_missing_while_cpu_0_has_room_is_damage)
{
    struct fxt_file file = two_drops(5, 10);
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, NULL);
    assert_null(inspection_warning(stats, "tracing-paused"));
    assert_true(inspection_warning(stats, "missing-switch")->is_damage);
    inspection_free(stats);
    fx_free(&file);
}

TEST(a_pause_with_no_silence_costs_a_tenth_of_a_millisecond)
{
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 0, FX_A, 1);
    file = opened(file);
    fx_switch(&file, 1000000, 1, FX_IDLE, FX_B, FX_PREEMPTED);
    for (uint64_t ns = 1000000; ns < 10000000; ns += 80000)
        fx_event(&file, FX_INSTANT, ns, FX_B, "kernel:probe/p", 0);
    fx_switch(&file, 10000000, 1, FX_B, FX_IDLE, FX_BLOCKED);
    expect_pause(file, "from @0.002000000s to @0.002100000s", "{\"cpu\": 1, \"busy_ns\": 8900000,");
}

// Between CPU 0's records at 2 and 42 ms, b runs throughout and logs twice, 1 ms apart.
static struct fxt_file two_silences(uint64_t first_log_ms)
{
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 0, FX_A, 1);
    file = opened(file);
    add_run(&file, 0, FX_A, 42);
    fx_switch(&file, 1000000, 1, FX_IDLE, FX_B, FX_PREEMPTED);
    fx_event(&file, FX_INSTANT, first_log_ms * 1000000, FX_B, "kernel:probe/p", 0);
    fx_event(&file, FX_INSTANT, (first_log_ms + 1) * 1000000, FX_B, "kernel:probe/p", 0);
    fx_switch(&file, 43000000, 1, FX_B, FX_IDLE, FX_BLOCKED);
    return file;
}

TEST(no_run_crosses_a_silence_that_may_be_the_pause)
{
    expect_pause(two_silences(5), "paused from @0.006000000s to @0.042000000s",
                 "{\"cpu\": 1, \"busy_ns\": 6000000,");
    expect_pause(two_silences(15), "a part of the time from @0.002000000s to @0.042000000s",
                 "{\"cpu\": 1, \"busy_ns\": 3000000,");
    // CPU 0 logs nothing behind its header, and the longest silence follows b's run.
    struct fxt_file open_ended = opened((struct fxt_file){0});
    add_run(&open_ended, 0, FX_A, 1);
    open_ended = opened(open_ended);
    fx_switch(&open_ended, 1000000, 1, FX_IDLE, FX_B, FX_PREEMPTED);
    fx_switch(&open_ended, 32000000, 1, FX_B, FX_IDLE, FX_BLOCKED);
    add_run(&open_ended, 1, FX_C, 82);
    expect_pause(open_ended, "a part of the time from @0.002000000s to @0.082000000s",
                 "{\"cpu\": 1, \"busy_ns\": 2000000,");
    struct fxt_file file = two_silences(15);
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, NULL);
    assert_true(has_line(stats->text, "cpu 1|100.0%|3.0 ms"));
    inspection_free(stats);
    struct inspection *dump = repaired(file);
    assert_true(has_line(dump->text, "0.002000000|tracing paused|=13000000|inferred=true"));
    assert_true(has_line(dump->text, "0.016000000|tracing paused|=26000000|inferred=true"));
    inspection_free(dump);
}

TEST(a_ring_is_full_whatever_lies_at_its_edges)
{
    // It fills inside the header of a second start.
    struct fxt_file file = opened((struct fxt_file){0});
    add_run(&file, 0, FX_A, 1);
    file = opened(file);
    fill_with_names(&file, 4096);
    add_run(&file, 1, FX_B, 1);
    expect_warning(file, "buffer-full", "the ring of CPU 0 filled up at byte 120,");

    // The next ring starts with a name.
    file = opened((struct fxt_file){0});
    fill_with_names(&file, 4096 - 96);
    add_run(&file, 0, FX_A, 5);
    fx_name_thread(&file, FX_B, "b");
    add_run(&file, 1, FX_B, 1);
    expect_warning(file, "buffer-full", "the ring of CPU 0 filled up");

    // The time does not fall, and only their threads tell the rings' events apart.
    file = opened((struct fxt_file){0});
    fill_with_names(&file, 4096 - 48 - 2 * 56);
    fx_switch(&file, 1000000, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    for (uint64_t i = 0; i < 4; i++)
        fx_event(&file, FX_BEGIN, 2000000 + i, i < 2 ? FX_A : FX_B, "kernel:probe/p", 0);
    fx_switch(&file, 3000000, 1, FX_B, FX_IDLE, FX_BLOCKED);
    expect_warning(file, "buffer-full", "the ring of CPU 0 filled up|whole until @0.002000001s");

    // The ring before it holds only the header.
    file = opened((struct fxt_file){0});
    fill_with_names(&file, 1000);
    for (uint64_t ms = 1; ms < 2 * (4096 / 96); ms += 2)
        add_run(&file, 1, FX_B, ms);
    fx_switch(&file, 99000000, 1, FX_IDLE, FX_B, FX_PREEMPTED);
    expect_warning(file, "buffer-full", "the ring of CPU 1 filled up");
}

static uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*seed >> 33);
}

TEST(random_kernels_are_repaired_even_with_flipped_bits)
{
    for (unsigned round = 0; round < 300; round++) {
        uint64_t seed = round;
        uint8_t choices[4000];
        const size_t count = 600 + next_random(&seed) % (sizeof choices - 600);
        for (size_t i = 0; i < count; i++)
            choices[i] = (uint8_t)next_random(&seed);
        const struct model_trace trace = model_run(choices, count);
        const char *fault = repair_fault_of_model(&trace);
        for (size_t i = 0; i < 4; i++)
            trace.bytes[next_random(&seed) % trace.size] ^= (uint8_t)(1U << (round + i) % 8);
        fault = fault != NULL ? fault : repair_fault_of_bytes(trace.bytes, trace.size);
        if (fault != NULL)
            fail_msg("round %u: %s", round, fault);
        free(trace.bytes);
    }
}

// From 7 s on, a runs for 3 ms on CPU 0 and logs twice, and CPU 1 logs for 90 ms more.
static struct fxt_file two_rings(uint64_t first_probe_ns)
{
    const uint64_t start = 7000000000;
    struct fxt_file file = opened((struct fxt_file){0});
    fx_switch(&file, start, 1, FX_IDLE, FX_B, FX_PREEMPTED);
    fx_switch(&file, start + 90000000, 1, FX_B, FX_IDLE, FX_BLOCKED);
    fx_switch(&file, start, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    fx_event(&file, FX_INSTANT, first_probe_ns, FX_A, "kernel:probe/p", 0);
    fx_event(&file, FX_INSTANT, start + 2000000, FX_A, "kernel:probe/p", 0);
    fx_switch(&file, start + 3000000, 0, FX_A, FX_IDLE, FX_BLOCKED);
    return file;
}

static void expect_damage(struct fxt_file file, const char *code, const char *figures)
{
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    assert_true(inspection_warning(stats, code)->is_damage);
    assert_printed(stats, "\"duration_ns\": 90000000,");
    assert_printed(stats, figures);
    assert_null(repair_fault_of_bytes(file.bytes, file.size));
    inspection_free(stats);
    fx_free(&file);
}

TEST(a_wrong_time_harms_only_its_record)
{
    expect_damage(two_rings(0), "wild-timestamp", "{\"cpu\": 0, \"busy_ns\": 3000000,");
    expect_damage(two_rings(35000000000), "wild-timestamp", "{\"cpu\": 0, \"busy_ns\": 3000000,");
}

TEST(a_run_ends_at_its_last_record_before_damage)
{
    struct fxt_file cut = two_rings(7001000000);
    cut.size -= 8;
    expect_damage(cut, "cut-record", "{\"cpu\": 0, \"busy_ns\": 2000000,");
    struct fxt_file holed = two_rings(7001000000);
    memset(holed.bytes + holed.last_record, 0, 8);
    expect_damage(holed, "hole", "{\"cpu\": 0, \"busy_ns\": 2000000,");
}

// Three rings fill within 8 us, so the time hardly falls where the next one starts.
static void expect_true_repair_of_model(const char *path_of_choices)
{
    struct fxt_file choices = fx_load(path_of_choices);
    const struct model_trace trace = model_run(choices.bytes, choices.size);
    assert_null(repair_fault_of_model(&trace));
    free(trace.bytes);
    fx_free(&choices);
}

TEST(rings_that_fill_at_once_are_told_apart)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-rings-full-at-once");
}

static void expect_sound_repair(const char *path)
{
    struct fxt_file file = fx_load(path);
    assert_null(repair_fault_of_bytes(file.bytes, file.size));
    fx_free(&file);
}

TEST(thread_0_is_idle_whatever_the_arguments_of_its_switch)
{
    expect_sound_repair("tests/fuzz/seeds/found-thread-zero-with-arguments.fxt");
}

TEST(an_interrupt_ends_inside_one_that_lacks_its_vector)
{
    expect_sound_repair("tests/fuzz/seeds/found-nested-interrupts.fxt");
}

TEST(a_name_that_only_the_leftovers_define_is_still_defined)
{
    expect_sound_repair("tests/fuzz/seeds/found-string-among-leftovers.fxt");
}

TEST(a_slice_that_starts_a_read_can_have_switches_inside)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-slice-that-starts-a-read");
}

TEST(a_cpu_that_never_switches_is_no_sign_of_damage)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-cpu-that-never-switches");
}

TEST(a_lone_record_behind_a_pause_is_not_wild)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-one-record-behind-a-pause");
}

TEST(a_record_that_may_be_of_either_ring_hides_no_full_one)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-wakeup-between-full-rings");
}

TEST(a_full_ring_that_never_names_its_cpu_is_told_from_its_neighbours)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-full-ring-without-a-name");
    expect_true_repair_of_model("tests/fuzz/seeds/found-full-ring-before-a-named-one");
    expect_true_repair_of_model("tests/fuzz/seeds/found-full-ring-behind-a-small-fall");
    expect_true_repair_of_model("tests/fuzz/seeds/found-full-ring-before-last-wakeups");
    expect_true_repair_of_model("tests/fuzz/seeds/found-full-ring-with-room-for-a-wakeup");
}

TEST(a_thread_that_logs_where_two_rings_meet_runs_only_where_it_was_switched_in)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-event-between-two-rings");
}

TEST(a_thread_runs_where_a_switch_shows_it_and_not_where_its_events_seem_to_lie)
{
    expect_true_repair_of_model("tests/fuzz/seeds/found-sighted-and-switched-out");
    expect_true_repair_of_model("tests/fuzz/seeds/found-sighted-before-a-drop");
    expect_true_repair_of_model("tests/fuzz/seeds/found-sighted-before-its-switch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_has_its_right_figures),
        cmocka_unit_test(marks_are_added_and_other_records_are_kept),
        cmocka_unit_test(a_later_read_is_refused_as_one),
        cmocka_unit_test(a_thread_with_an_empty_name_gets_one),
        cmocka_unit_test(flows_past_the_limit_are_dropped_with_a_warning),
        cmocka_unit_test(slices_past_the_depth_limit_leave_the_others_as_they_were),
        cmocka_unit_test(cpus_and_times_past_their_limits_are_dropped_with_a_warning),
        cmocka_unit_test(each_drop_is_reported_at_its_own_byte),
        cmocka_unit_test(a_wake_at_the_tick_of_a_switch_in_belongs_to_that_run),
        cmocka_unit_test(a_short_syscall_leaves_a_programs_flow_on_its_slice),
        cmocka_unit_test(a_pause_ends_by_the_next_record_of_cpu_0_in_any_later_read),
        cmocka_unit_test(a_pause_lies_where_a_switch_is_missing),
        cmocka_unit_test(what_follows_a_header_is_not_of_the_cpu_before_it),
        cmocka_unit_test(a_pause_that_cpu_0_could_not_log_shows_in_another_ring),
        cmocka_unit_test(a_switch_behind_a_full_cpu_0_does_not_show_who_ran_since_a_pause),
        cmocka_unit_test(a_pause_can_end_among_the_drops_of_cpu_0),
        cmocka_unit_test(a_switch_that_is_missing_while_cpu_0_has_room_is_damage),
        cmocka_unit_test(a_pause_with_no_silence_costs_a_tenth_of_a_millisecond),
        cmocka_unit_test(no_run_crosses_a_silence_that_may_be_the_pause),
        cmocka_unit_test(
            a_thread_runs_where_a_switch_shows_it_and_not_where_its_events_seem_to_lie),
        cmocka_unit_test(a_ring_is_full_whatever_lies_at_its_edges),
        cmocka_unit_test(random_kernels_are_repaired_even_with_flipped_bits),
        cmocka_unit_test(a_wrong_time_harms_only_its_record),
        cmocka_unit_test(a_run_ends_at_its_last_record_before_damage),
        cmocka_unit_test(rings_that_fill_at_once_are_told_apart),
        cmocka_unit_test(a_record_that_may_be_of_either_ring_hides_no_full_one),
        cmocka_unit_test(a_full_ring_that_never_names_its_cpu_is_told_from_its_neighbours),
        cmocka_unit_test(a_lone_record_behind_a_pause_is_not_wild),
        cmocka_unit_test(thread_0_is_idle_whatever_the_arguments_of_its_switch),
        cmocka_unit_test(an_interrupt_ends_inside_one_that_lacks_its_vector),
        cmocka_unit_test(a_cpu_that_never_switches_is_no_sign_of_damage),
        cmocka_unit_test(a_slice_that_starts_a_read_can_have_switches_inside),
        cmocka_unit_test(a_name_that_only_the_leftovers_define_is_still_defined),
        cmocka_unit_test(
            a_thread_that_logs_where_two_rings_meet_runs_only_where_it_was_switched_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
