// --dump, against the files of tests/golden/, and the inspector's own calls.
#include "support/fxt_builder.h"
#include "support/ktrace_builder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void assert_golden(const struct fxt_file *file, const char *options, const char *name)
{
    char path[256];
    snprintf(path, sizeof path, "%s/../tests/golden/%s", TESTDATA_DIR, name);
    struct inspection *dump = inspect_file(QUESTION_DUMP, file, options);
    if (getenv("KTRACE2FXT_UPDATE_GOLDEN") != NULL) {
        FILE *stream = fopen(path, "wb");
        assert_non_null(stream);
        fputs(dump->text, stream);
        fclose(stream);
    }
    snprintf(path, sizeof path, "tests/golden/%s", name);
    struct fxt_file golden = fx_load(path);
    golden.bytes[golden.size] = '\0';
    assert_string_equal(dump->text, (const char *)golden.bytes);
    fx_free(&golden);
    inspection_free(dump);
}

static size_t count_lines(const struct fxt_file *file, const char *options, const char *with)
{
    struct inspection *dump = inspect_file(QUESTION_DUMP, file, options);
    size_t count = 0;
    for (char *line = strtok(dump->text, "\n"); line != NULL; line = strtok(NULL, "\n"))
        count += strstr(line, with) != NULL;
    inspection_free(dump);
    return count;
}

static void add_every_event(struct fxt_file *file)
{
    fx_event(file, FX_INSTANT, 2000, FX_A, "app/every argument", 2);
    fx_arg(file, FX_NULL, "null", 0);
    fx_arg(file, FX_INT32, "int32", 0x80000000);
    fx_arg(file, FX_UINT32, "uint32", 0xffffffff);
    fx_arg(file, FX_INT64, "int64", UINT64_C(1) << 63);
    fx_arg(file, FX_UINT64, "uint64", UINT64_MAX);
    fx_arg(file, FX_DOUBLE, "double", 0x3fb999999999999a); // 0.1
    fx_arg(file, FX_DOUBLE, "infinite", 0xfff0000000000000);
    fx_string_arg(file, "string", "two\nlines, \"quoted\", \x1b[2J \xff");
    fx_arg(file, FX_POINTER, "pointer", 0xffffffff00001234);
    fx_arg(file, FX_KOID, "koid", 1024);
    fx_arg(file, FX_BOOL, "bool", 1);
    for (enum fx_event_type type = FX_COUNTER; type <= FX_FLOW_END; type++)
        fx_event(file, type, 2000 + 2 * (uint64_t)type, FX_B, "app/step", 2100);
}

static void add_every_scheduling_record(struct fxt_file *file)
{
    fx_switch(file, 3000, 2, FX_A, FX_B, FX_BLOCKED);
    fx_wakeup(file, 3002, FX_A);
    fx_record(file, 8 | 300 << 20 | UINT64_C(5) << 36 | UINT64_C(1) << 60);
    fx_word(file, 3004);
    fx_word(file, FX_B.tid);
    fx_word(file, FX_A.tid);
    fx_arg(file, FX_INT32, "incoming_weight", 7);
}

static void add_every_blob(struct fxt_file *file)
{
    fx_record(file, 5 | 1 << 16 | UINT64_C(5) << 32 | UINT64_C(2) << 48);
    fx_text(file, "12345");
    fx_record(file, 15);
    fx_word(file, fx_inline_ref("app") | 1 << 16 | UINT64_C(3) << 36);
    fx_text(file, "app");
    fx_word(file, 4000);
    fx_arg(file, FX_UINT32, "width", 3);
    fx_word(file, 9);
    fx_text(file, "123456789");
    fx_record(file, 15 | UINT64_C(1) << 40);
    fx_word(file, 1 | fx_inline_ref("core") << 16);
    fx_text(file, "core");
    fx_word(file, 0);
}

// At two ticks a nanosecond.
static struct fxt_file every_record(void)
{
    struct fxt_file file = fx_story();
    fx_record(&file, 2 << 16 | 1 << 20); // provider section
    fx_rate(&file, 2000000000);
    fx_string(&file, 1, "indexed");
    FX_RAW(&file, 0x30033, FX_C.pid, FX_C.tid); // thread 3
    add_every_event(&file);
    add_every_scheduling_record(&file);
    add_every_blob(&file);
    fx_record(&file, 6 | 3 << 16 | 1 << 24); // userspace object, in the process of thread 3
    fx_word(&file, 0x7000);
    fx_record(&file, 6 | 1 << 24); // the same, with its process inline
    fx_word(&file, 0x8000);
    fx_word(&file, FX_B.pid);
    FX_RAW(&file, 0x01040027, 1234);                    // a channel
    fx_record(&file, 9 | 11 << 16 | UINT64_C(3) << 32); // log
    fx_word(&file, 5000000000);
    fx_text(&file, "hello world");
    fx_record(&file, 3 << 16 | 1 << 20);     // buffer full
    FX_RAW(&file, 0x20, 0xdead);             // padding
    FX_RAW(&file, 0x2c, 0);                  // record type 12
    FX_RAW(&file, 0x0009000003020024, 6000); // string 9 is not defined
    FX_RAW(&file, 0x00040014);               // too short
    return file;
}

static void shows_every_kind_of_fxt_record(void **state)
{
    (void)state;
    struct fxt_file file = every_record();
    assert_golden(&file, NULL, "every-record.txt");
    assert_golden(&file, "json", "every-record.jsonl");
    struct inspection *dump = inspect_file(QUESTION_DUMP, &file, NULL);
    assert_true(inspection_warning(dump, "bad-record")->is_damage);
    assert_int_equal(inspection_warning(dump, "unknown-record")->count, 1);
    inspection_free(dump);
    fx_free(&file);
}

static void filters_fxt_lines(void **state)
{
    (void)state;
    struct fxt_file file = every_record();
    assert_int_equal(count_lines(&file, "groups=sched", ""), 3);
    assert_int_equal(count_lines(&file, "groups=sched process=q", " switch "), 2);
    assert_int_equal(count_lines(&file, "groups=meta process=q", ""), 3);
    // Only the complete slice, from 1004 to 1050 ns, reaches into this window.
    assert_int_equal(count_lines(&file, "from=20ns to=30ns", ""), 1);
    assert_int_equal(count_lines(&file, "from=20ns to=30ns", " complete "), 1);
    fx_free(&file);
}

// The counts are those of testdata/README.md.
static void gives_each_ktrace_record_one_line(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        size_t records;
    } captures[] = {
        {"testdata/good-known-workload.ktrace", 5362},
        {"testdata/good-paused.ktrace", 12253},
        {"testdata/good-full-1mb.ktrace", 45068},
        {"testdata/good-rawdump-stale-tail.ktrace", 3355},
        {"testdata/good-2021-sched-detail.ktrace", 36712},
        {"testdata/bad-irq-only-unwritten-slot.ktrace", 10525},
    };
    for (size_t i = 0; i < sizeof captures / sizeof captures[0]; i++) {
        struct fxt_file file = fx_load(captures[i].path);
        assert_int_equal(count_lines(&file, NULL, ""), captures[i].records);
        fx_free(&file);
    }
}

static void shows_the_known_workload(void **state)
{
    (void)state;
    struct fxt_file file = fx_load("testdata/good-known-workload.ktrace");
    assert_int_equal(count_lines(&file, "json groups=channel",
                                 "\"tid\":1742,\"thread_name\":\"ping\",\"channel\":1728,"
                                 "\"num_bytes\":64,"),
                     100);
    assert_int_equal(count_lines(&file, "groups=syscall", " SYSCALL_ENTER "), 859);
    assert_int_equal(
        count_lines(&file, NULL, "1775:sleeper             SYSCALL_ENTER    nanosleep "), 1);
    assert_int_equal(count_lines(&file, "process=known-a groups=probe", "arg1=0xdeadbeef"), 3);
    assert_int_equal(count_lines(&file, "json", "\"ticks\":18554912394,"), 1);
    assert_golden(&file, "from=100ms to=110ms", "known-workload.txt");
    fx_free(&file);
}

static void takes_the_rate_that_it_is_given(void **state)
{
    (void)state;
    struct fxt_file file = fx_load("testdata/good-known-workload.ktrace");
    assert_int_equal(count_lines(&file, "ticks-per-second=1000000000", " 18.554912394 "), 1);
    fx_free(&file);
}

// The text of a thread and of a syscall is remembered from line to line.
static void shows_a_new_name_from_its_record_on(void **state)
{
    (void)state;
    struct capture capture = kt_start();
    kt_switch(&capture, 1000, 0, THREAD_IDLE, KT_READY, THREAD_A);
    for (uint64_t i = 0; i < 3000; i++) {
        if (i == 1000)
            kt_name(&capture, KT_THREAD_NAME, THREAD_A, PROCESS_P, "new name");
        if (i == 2500)
            kt_name(&capture, KT_SYSCALL_NAME, SYS_NANOSLEEP, 0, "nap");
        kt_enter(&capture, 2000 + 20 * i, 0, SYS_NANOSLEEP);
        kt_exit(&capture, 2010 + 20 * i, 0, SYS_NANOSLEEP);
    }
    const struct fxt_file file = {.bytes = capture.bytes, .size = capture.size};
    static const struct {
        const char *options;
        const char *text;
        size_t lines;
    } expected[] = {
        {NULL, " 1101:a                   SYSCALL_ENTER    nanosleep syscall=1", 1000},
        {NULL, " 1101:new_name            SYSCALL_ENTER    nanosleep syscall=1", 1500},
        {NULL, " 1101:new_name            SYSCALL_EXIT     nap syscall=1", 500},
        {"json", ",\"thread_name\":\"a\",\"name\":\"nanosleep\",\"syscall\":1}", 2000},
        {"json", ",\"thread_name\":\"new name\",\"name\":\"nap\",\"syscall\":1}", 1000},
    };
    for (size_t i = 0; i < sizeof expected / sizeof expected[0]; i++)
        assert_int_equal(count_lines(&file, expected[i].options, expected[i].text),
                         expected[i].lines);
    kt_free(&capture);
}

static bool refuse_text(void *context, const void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    ++*(size_t *)context;
    return false;
}

static void stops_at_the_first_failed_write(void **state)
{
    (void)state;
    struct fxt_file file = fx_load("testdata/good-full-1mb.ktrace");
    size_t writes = 0;
    struct ktrace2fxt *inspector = ktrace2fxt_new(refuse_text, &writes);
    pipeline_ask(inspector, (struct question){.kind = QUESTION_DUMP});
    assert_int_equal(ktrace2fxt_feed(inspector, file.bytes, file.size), KTRACE2FXT_WRITE_FAILED);
    assert_int_equal(ktrace2fxt_finish(inspector), KTRACE2FXT_WRITE_FAILED);
    assert_int_equal(writes, 1);
    ktrace2fxt_free(inspector);
    fx_free(&file);
}

static void refuses_bad_options_and_calls_out_of_order(void **state)
{
    (void)state;
    size_t writes = 0;
    struct ktrace2fxt *inspector = ktrace2fxt_new(refuse_text, &writes);
    pipeline_ask(inspector, (struct question){.kind = QUESTION_STATS});
    assert_int_equal(ktrace2fxt_set(inspector, "generation", "1999"), KTRACE2FXT_BAD_OPTION);
    assert_non_null(strstr(ktrace2fxt_error(inspector), "2019"));
    assert_int_equal(ktrace2fxt_set(inspector, "from", "soon"), KTRACE2FXT_BAD_OPTION);
    assert_int_equal(ktrace2fxt_feed(inspector, "\x1f\x8b\x08", 3), KTRACE2FXT_OK);
    assert_int_equal(ktrace2fxt_set(inspector, "from", "1s"), KTRACE2FXT_MISUSE);
    assert_int_equal(ktrace2fxt_finish(inspector), KTRACE2FXT_BAD_INPUT);
    assert_non_null(strstr(ktrace2fxt_error(inspector), "gzip"));
    assert_int_equal(writes, 0);
    ktrace2fxt_free(inspector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shows_every_kind_of_fxt_record),
        cmocka_unit_test(filters_fxt_lines),
        cmocka_unit_test(gives_each_ktrace_record_one_line),
        cmocka_unit_test(shows_the_known_workload),
        cmocka_unit_test(takes_the_rate_that_it_is_given),
        cmocka_unit_test(shows_a_new_name_from_its_record_on),
        cmocka_unit_test(stops_at_the_first_failed_write),
        cmocka_unit_test(refuses_bad_options_and_calls_out_of_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
