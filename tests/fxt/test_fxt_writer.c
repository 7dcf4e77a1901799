// The FXT writer: its bit layouts, and its tables once they are full.
#include "fxt/writer.h"
#include "support/story.h"

#include <stdio.h>
#include <string.h>

struct bench {
    struct heap heap;
    struct capture file;
    struct fxt_output output;
    struct fxt_strings strings;
    struct fxt_writer writer;
    struct seen_trace trace;
};

static bool collect(void *context, const void *bytes, size_t size)
{
    kt_raw(context, bytes, size);
    return true;
}

static void start(struct bench *bench)
{
    memset(bench, 0, sizeof *bench);
    fxt_output_init(&bench->output, &bench->heap, collect, &bench->file);
    fxt_strings_init(&bench->strings, &bench->heap);
    fxt_write_magic(&bench->output);
    fxt_write_provider(&bench->output, 1);
    fxt_writer_init(&bench->writer, &bench->strings);
    fxt_writer_start(&bench->writer, &bench->output, 1000000000);
}

static void read_back(struct bench *bench)
{
    fxt_output_flush(&bench->output);
    if (!check_fxt(bench->file.bytes, bench->file.size, CHECK_RECORDS, &bench->trace))
        fail_msg("%s", bench->trace.problem);
}

static void finish(struct bench *bench)
{
    seen_free(&bench->trace);
    kt_free(&bench->file);
    heap_release(&bench->heap);
}

static struct interned *numbered(struct bench *bench, char letter, size_t number)
{
    char text[32];
    snprintf(text, sizeof text, "%c%zu", letter, number);
    return fxt_intern(&bench->strings, text);
}

static void assert_numbered(struct seen_text text, char letter, size_t number)
{
    char expected[32];
    snprintf(expected, sizeof expected, "%c%zu", letter, number);
    assert_true(seen_text_is(text, expected));
}

static struct capture file_of(const uint64_t *words, size_t count)
{
    struct capture file = {0};
    for (size_t i = 0; i < 8 * count; i++)
        kt_raw(&file, &(uint8_t){(uint8_t)(words[i / 8] >> i % 8 * 8)}, 1);
    return file;
}

static void assert_is_the_example(const struct seen_trace *trace)
{
    assert_int_equal(trace->provider_id, 1);
    assert_int_equal(trace->ticks_per_second, 1000000000);
    assert_int_equal(trace->events.count, 1);
    const struct seen_event *event = trace->events.at;
    assert_int_equal(event->type, SEEN_COMPLETE);
    assert_true(event->pid == 1100 && event->tid == 1101);
    assert_true(event->ticks == 10 && event->end == 25);
    assert_true(seen_text_is(event->category, "io") && seen_text_is(event->name, "read"));
    assert_int_equal(event->arg_count, 1);
    const struct seen_arg *arg = &trace->args.at[event->first_arg];
    assert_true(arg->type == 2 && arg->value == 7 && seen_text_is(arg->name, "n"));
}

// The example puts two names inline, where the writer gives them indexes, so both are read back.
TEST(the_formats_example_is_written_as_it_is_meant)
{
    const uint64_t words[] = {0x0016547846040010,
                              0x0010000000110020,
                              0x6b,
                              0x21,
                              0x3b9aca00,
                              0x0000000200010022,
                              0x6f69,
                              0x10033,
                              0x44c,
                              0x44d,
                              0x8004000101140064,
                              0xa,
                              0x64616572,
                              0x0000000780010022,
                              0x6e,
                              0x19};
    struct capture example = file_of(words, LENGTH_OF(words));
    struct seen_trace meant;
    assert_true(check_fxt(example.bytes, example.size, CHECK_RECORDS, &meant));
    assert_is_the_example(&meant);

    struct bench bench;
    start(&bench);
    struct fxt_label label = {.category = fxt_intern(&bench.strings, "io"),
                              .name = fxt_intern(&bench.strings, "read")};
    const struct fxt_arg arg =
        fxt_uint32_arg(fxt_string_ref(&bench.writer, fxt_intern(&bench.strings, "n")), 7);
    struct fxt_thread thread = {.pid = 1100, .tid = 1101};
    fxt_write_event(&bench.writer,
                    &(struct fxt_event){FXT_COMPLETE, &thread, &label, 10, &arg, 1, 25});
    read_back(&bench);
    assert_is_the_example(&bench.trace);
    assert_memory_equal(bench.file.bytes, example.bytes, 8);
    finish(&bench);
    seen_free(&meant);
    kt_free(&example);
}

// Each event has 32 strings of its own, the most that a record can hold. All are used twice.
TEST(strings_stay_right_past_the_tables_end)
{
    enum {
        EVENT_COUNT = 1500,
        ARG_COUNT = 15
    };
    struct bench bench;
    start(&bench);
    struct fxt_thread thread = {.pid = 1100, .tid = 1101};
    static struct fxt_label labels[EVENT_COUNT];
    for (size_t turn = 0; turn < (size_t)2 * EVENT_COUNT; turn++) {
        const size_t i = turn % EVENT_COUNT;
        struct fxt_arg args[ARG_COUNT];
        for (size_t arg = 0; arg < ARG_COUNT; arg++)
            args[arg] =
                fxt_string_arg(fxt_string_ref(&bench.writer, numbered(&bench, 'k', 16 * i + arg)),
                               fxt_string_ref(&bench.writer, numbered(&bench, 'v', 16 * i + arg)));
        labels[i].category = numbered(&bench, 'c', i);
        labels[i].name = numbered(&bench, 'n', i);
        fxt_write_event(&bench.writer, &(struct fxt_event){FXT_INSTANT, &thread, &labels[i], i,
                                                           args, ARG_COUNT, 0});
    }
    read_back(&bench);
    assert_int_equal(bench.trace.events.count, 2 * EVENT_COUNT);
    for (size_t turn = 0; turn < bench.trace.events.count; turn++) {
        const struct seen_event *event = &bench.trace.events.at[turn];
        const size_t i = turn % EVENT_COUNT;
        assert_numbered(event->category, 'c', i);
        assert_numbered(event->name, 'n', i);
        for (size_t arg = 0; arg < ARG_COUNT; arg++) {
            assert_numbered(bench.trace.args.at[event->first_arg + arg].name, 'k', 16 * i + arg);
            assert_numbered(bench.trace.args.at[event->first_arg + arg].text, 'v', 16 * i + arg);
        }
    }
    finish(&bench);
}

TEST(a_conversion_stays_right_past_the_string_tables_end)
{
    const uint32_t count = 40000;
    struct capture in = kt_start();
    kt_switch(&in, 10, 0, THREAD_IDLE, KT_READY, THREAD_A);
    for (uint32_t i = 0; i < 2 * count; i++) {
        char name[32];
        snprintf(name, sizeof name, "s%u", (unsigned)i);
        if (i < count)
            kt_name(&in, KT_SYSCALL_NAME, 100 + i, 0, name);
        kt_enter(&in, 100 + 10 * i, 0, 100 + i % count);
        kt_exit(&in, 105 + 10 * i, 0, 100 + i % count);
    }
    struct story *story = story_of(&in, NULL);
    size_t slices = 0;
    for (size_t i = 0; i < story->trace.events.count; i++) {
        if (story->trace.events.at[i].type != SEEN_END)
            assert_numbered(story->trace.events.at[i].name, 's', slices++ % count);
    }
    assert_int_equal(slices, 2 * count);
    story_free(story);
}

// The koids are 1024 apart as well as 1, so that they collide in any small table.
static uint32_t thread_in_turn(uint64_t turn, uint32_t count)
{
    const uint32_t index = (uint32_t)(turn * turn % 7919 + turn) % count;
    return 5000 + index / 2 * 1024 + index % 2;
}

TEST(threads_stay_right_past_the_tables_end)
{
    const uint32_t counts[] = {254, 255, 256, 1000};
    const uint64_t turns = 6000;
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        struct capture in = kt_start();
        for (uint64_t turn = 0; turn < turns; turn++) {
            const uint32_t thread = thread_in_turn(turn, counts[i]);
            kt_switch(&in, 100 + 100 * turn, 0, THREAD_A, KT_READY, thread);
            kt_probe(&in, 110 + 100 * turn, thread, 0);
            kt_switch(&in, 150 + 100 * turn, 0, thread, KT_READY, THREAD_A);
        }
        struct story *story = story_of(&in, NULL);
        const struct seen_trace *trace = &story->trace;
        assert_int_equal(trace->events.count, turns);
        for (const struct seen_event *event = trace->events.at; event < trace->events.at + turns;
             event++)
            assert_int_equal(event->tid, thread_in_turn(event->ticks / 100 - 1, counts[i]));
        assert_true(trace->runs.count >= 2 * turns - 1);
        for (size_t run = 0; run < trace->runs.count; run++) {
            const struct seen_run *seen = &trace->runs.at[run];
            const bool is_turn = seen->start % 100 == 0 && seen->end > seen->start;
            assert_int_equal(seen->tid,
                             is_turn ? thread_in_turn(seen->start / 100 - 1, counts[i]) : THREAD_A);
        }
        story_free(story);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_formats_example_is_written_as_it_is_meant),
        cmocka_unit_test(strings_stay_right_past_the_tables_end),
        cmocka_unit_test(a_conversion_stays_right_past_the_string_tables_end),
        cmocka_unit_test(threads_stay_right_past_the_tables_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
