// --slowest, --why and --diagnose on small traces whose paths can be followed by hand, and on real
// captures whose programs logged the truth.
#include "support/fxt_builder.h"
#include "support/story.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL "kernel:syscall/channel_call_noretry"
#define CPU_0 ((struct fx_thread){0, 1})
#define HOG ((struct fx_thread){200, 202})

struct told_step {
    char thread[64];
    char state[16];
    uint64_t start_ns;
    uint64_t duration_ns;
    bool is_inferred;
};

static uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    assert_non_null(found);
    return strtoull(found + strlen(key), NULL, 10);
}

// Each step has a line of its own. `cursor` starts as NULL.
static bool next_step(const struct inspection *why, const char **cursor, struct told_step *step)
{
    const char *line = strchr(*cursor != NULL ? *cursor : strstr(why->text, "\"steps\""), '\n');
    if (strncmp(line, "\n  {", 4) != 0)
        return false;
    // A copy, as sscanf() and strstr() would each time measure all that follows.
    char copy[512];
    snprintf(copy, sizeof copy, "%.*s", (int)(strchr(line + 1, '\n') - line), line);
    assert_int_equal(sscanf(copy,
                            " {\"tid\": %*[0-9], \"thread\": \"%63[^\"]\", \"state\": \"%15[^\"]",
                            step->thread, step->state),
                     2);
    step->start_ns = number_after(copy, "\"start_ns\": ");
    step->duration_ns = number_after(copy, "\"duration_ns\": ");
    step->is_inferred = strstr(copy, "\"inferred\": true") != NULL;
    *cursor = line + 1;
    return true;
}

static struct inspection *ask(enum question_kind mode, const struct fxt_file *file,
                              const char *options)
{
    struct inspection *answer = inspect_file(mode, file, options);
    assert_int_equal(answer->status, KTRACE2FXT_OK);
    return answer;
}

// `expected` is such as "a running 100, b sleeping 50?", where a question mark means inferred.
static void expect_path(const struct fxt_file *file, const char *options, const char *expected)
{
    char words[128];
    char told[512] = "";
    snprintf(words, sizeof words, "json %s", options);
    struct inspection *why = ask(QUESTION_WHY, file, words);
    struct told_step step;
    for (const char *cursor = NULL; next_step(why, &cursor, &step);)
        snprintf(told + strlen(told), sizeof told - strlen(told), "%s%s %s %" PRIu64 "%s",
                 told[0] != '\0' ? ", " : "", step.thread, step.state, step.duration_ns,
                 step.is_inferred ? "?" : "");
    assert_string_equal(told, expected);
    inspection_free(why);
}

static void expect(enum question_kind mode, const struct fxt_file *file, const char *options,
                   const char *expected)
{
    struct inspection *answer = ask(mode, file, options);
    assert_printed(answer, expected);
    inspection_free(answer);
}

// ---- Building blocks ----

static struct fxt_file cast(void)
{
    struct fxt_file file = fx_story();
    fx_name_process(&file, 0, "kernel");
    fx_name_thread(&file, CPU_0, "cpu-0");
    fx_name_thread(&file, HOG, "hog");
    return file;
}

static void slice(struct fxt_file *file, struct fx_thread thread, const char *label, uint64_t from,
                  uint64_t to)
{
    fx_event(file, FX_COMPLETE, from, thread, label, to);
}

static void run(struct fxt_file *file, struct fx_thread thread, uint8_t cpu, uint64_t from,
                uint64_t to)
{
    fx_switch(file, from, cpu, FX_IDLE, thread, FX_PREEMPTED);
    fx_switch(file, to, cpu, thread, FX_IDLE, FX_BLOCKED);
}

static void wake(struct fxt_file *file, struct fx_thread waker, uint64_t ns, struct fx_thread woken,
                 uint64_t switch_in, bool is_inferred)
{
    fx_event(file, FX_INSTANT, ns, waker, "kernel:sched/wake", 0);
    fx_event(file, FX_FLOW_BEGIN, ns, waker, "kernel:sched/wake", ns);
    fx_event(file, FX_INSTANT, switch_in, woken, "kernel:sched/woken", 0);
    fx_arg(file, FX_BOOL, "inferred", is_inferred);
    fx_event(file, FX_FLOW_END, switch_in, woken, "kernel:sched/wake", ns);
}

static void wakeup_record(struct fxt_file *file, struct fx_thread waker, uint64_t ns,
                          struct fx_thread woken)
{
    // A scheduling record of subtype 2, with one argument: a koid with an inline name.
    fx_record(file, 8 | 1 << 16 | UINT64_C(2) << 60);
    fx_word(file, ns);
    fx_word(file, woken.tid);
    fx_word(file, FX_KOID | 3 << 4 | fx_inline_ref("waker") << 16);
    fx_text(file, "waker");
    fx_word(file, waker.tid);
}

// a is in a call from 100 to 1000, and off its CPU from 200 to 900.
static struct fxt_file a_calls(void)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, CALL, 100, 1000);
    run(&file, FX_A, 0, 10, 200);
    run(&file, FX_A, 0, 900, 1100);
    return file;
}

// b serves that call, and on the way waits for a futex that c holds while it sleeps.
static struct fxt_file three_in_a_row(void)
{
    struct fxt_file file = a_calls();
    slice(&file, FX_B, "kernel:syscall/futex_wait", 290, 720);
    slice(&file, FX_C, "kernel:syscall/nanosleep", 40, 610);
    run(&file, FX_C, 2, 20, 50);
    run(&file, FX_B, 1, 20, 300);
    run(&file, FX_C, 2, 600, 690);
    wake(&file, FX_C, 680, FX_B, 700, true);
    run(&file, FX_B, 1, 700, 880);
    wake(&file, FX_B, 850, FX_A, 900, false);
    return file;
}

static const char three_steps[] = "a running 100, b running 100, c sleeping 300?, c running 80?, "
                                  "b runnable 20?, b running 150, a runnable 50, a running 100";

// ---- The path ----

TEST(follows_wakers_only_while_they_are_waited_for)
{
    struct fxt_file file = three_in_a_row();
    expect_path(&file, "", three_steps);
    expect(QUESTION_WHY, &file, "json",
           "\"causes\": [\n  {\"tid\": 102, \"thread\": \"c\", \"state\": \"sleeping\", "
           "\"duration_ns\": 300, \"behind\": []");
    expect(QUESTION_WHY, &file, "json",
           "{\"state\": \"blocked\", \"reason\": \"call\", \"duration_ns\": 650}");
    expect(QUESTION_WHY, &file, NULL,
           "  101:a (p) was waiting for a reply in channel_call_noretry, until woken by\n"
           "  201:b (q) was waiting for a futex in futex_wait, until woken (inferred) by\n"
           "  102:c (p) was sleeping\n");
    expect(QUESTION_WHY, &file, NULL, "* 400 ns is inferred");
    expect(QUESTION_WHY, &file, "top=1", "--thread 101 --at @0.000000100s --save why.fxt -\n");
    fx_free(&file);
}

TEST(filters_hide_no_cause_and_cut_no_operation)
{
    struct fxt_file file = three_in_a_row();
    expect_path(&file, "thread=a", three_steps);
    expect_path(&file, "process=p groups=syscall", three_steps);
    expect_path(&file, "from=@400ns to=@500ns", three_steps);
    expect_path(&file, "from=@1000ns", "");
    expect_path(&file, "groups=irq", "");
    expect(QUESTION_WHY, &file, "json process=q", "\"operation\": null");
    fx_free(&file);
}

TEST(at_picks_what_is_under_way_even_a_wait)
{
    struct fxt_file file = three_in_a_row();
    const char *wait = "b running 10, c sleeping 300?, c running 80?, b runnable 20?, b running 20";
    expect_path(&file, "thread=b at=@290ns", wait);
    expect_path(&file, "thread=b at=280ns", wait);
    expect_path(&file, "thread=b at=279ns", "b unknown 10, b running 270");
    expect(QUESTION_WHY, &file, "thread=b at=@720ns", "the stretch on b took 380 ns");
    expect(QUESTION_WHY, &file, "thread=b at=@300ns over=1s", "No operation took 1.00 s or more");
    expect(QUESTION_WHY, &file, "thread=b at=@300ns name=x", "has no slice of such a name at");
    expect(QUESTION_WHY, &file, "thread=b at=@5000ns", "That thread has nothing to explain");
    fx_free(&file);
}

TEST(tells_faults_from_running)
{
    struct fxt_file file = a_calls();
    slice(&file, FX_B, "kernel:irq/page_fault", 150, 400);
    slice(&file, FX_B, "kernel:vm/page_fault", 500, 700);
    run(&file, FX_B, 1, 20, 900);
    wake(&file, FX_B, 800, FX_A, 900, false);
    expect_path(&file, "",
                "a running 100, b page_fault 200, b running 100, b page_fault 200, b running 100, "
                "a runnable 100, a running 100");
    expect(QUESTION_WHY, &file, NULL, "running, with 400 ns in page faults");
    fx_free(&file);
}

TEST(stops_at_a_wait_that_no_thread_ended)
{
    struct fxt_file file = a_calls();
    expect_path(&file, "", "a running 100, a blocked 700, a running 100");
    expect(QUESTION_WHY, &file, NULL, "stops for 700 ns at waits with no recorded wake");
    wake(&file, CPU_0, 800, FX_A, 900, false);
    expect_path(&file, "", "a running 100, a blocked 600, a runnable 100, a running 100");
    expect(QUESTION_WHY, &file, NULL, "stops for 600 ns at waits that an interrupt");
    fx_free(&file);
}

TEST(names_a_kernel_mutex_from_either_end_of_the_wait)
{
    for (int on_end = 0; on_end < 2; on_end++) {
        struct fxt_file file = a_calls();
        fx_event(&file, FX_BEGIN, 190, FX_A, "kernel:sched/blocked", 0);
        if (!on_end)
            fx_string_arg(&file, "reason", "mutex");
        fx_event(&file, FX_END, 910, FX_A, "kernel:sched/blocked", 0);
        if (on_end)
            fx_string_arg(&file, "reason", "mutex");
        expect(QUESTION_WHY, &file, NULL,
               "it was waiting for a kernel mutex in channel_call_noretry for 700 ns (77%)");
        fx_free(&file);
    }
}

// a is preempted by hog on CPU 0 from 200 to 900. b has CPU 1 from 20 until `b_leaves`.
static struct fxt_file preempted(uint64_t b_leaves)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, CALL, 100, 1000);
    fx_switch(&file, 10, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    fx_switch(&file, 200, 0, FX_A, HOG, FX_PREEMPTED);
    fx_switch(&file, 900, 0, HOG, FX_A, FX_BLOCKED);
    run(&file, FX_B, 1, 20, b_leaves);
    fx_switch(&file, 20, 2, FX_IDLE, FX_C, FX_PREEMPTED);
    return file;
}

TEST(blames_every_holder_only_while_no_cpu_is_idle)
{
    struct fxt_file file = preempted(500);
    expect_path(&file, "", "a running 100, a runnable 700, a running 100");
    expect(QUESTION_WHY, &file, "json",
           "\"behind\": [{\"tid\": 202, \"thread\": \"hog\", \"duration_ns\": 700}, "
           "{\"tid\": 201, \"thread\": \"b\", \"duration_ns\": 300}, {\"tid\": 102, \"thread\": "
           "\"c\", \"duration_ns\": 300}]");
    fx_free(&file);
    // With an idle CPU, and for a mere moment without one, the others are bystanders.
    for (uint64_t b_leaves = 150; b_leaves <= 250; b_leaves += 100) {
        file = preempted(b_leaves);
        expect(QUESTION_WHY, &file, "json",
               "\"behind\": [{\"tid\": 202, \"thread\": \"hog\", \"duration_ns\": 700}]");
        fx_free(&file);
    }
}

TEST(never_blames_an_idle_thread)
{
    struct fxt_file file = a_calls();
    run(&file, FX_B, 1, 20, 1000);
    wake(&file, FX_B, 210, FX_A, 900, false);
    expect(QUESTION_WHY, &file, "json",
           "\"state\": \"runnable\", \"duration_ns\": 690, \"behind\": [], \"idle_ns\": 690");
    expect(QUESTION_SLOWEST, &file, NULL, "for 690 ns (76%), though the CPU that it got was idle");
    fx_free(&file);
}

// b runs on CPU 0 meanwhile, and a wakeup record says that it woke a at 800.
static struct fxt_file woken_by_record(const char *operation)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, operation, 100, 1000);
    run(&file, FX_A, 1, 10, 200);
    run(&file, FX_B, 0, 20, 1000);
    wakeup_record(&file, FX_B, 800, FX_A);
    run(&file, FX_A, 1, 900, 1100);
    return file;
}

TEST(believes_a_records_waker_unless_it_was_only_interrupted)
{
    const char *unfollowed = "a running 100, a blocked 600, a runnable 100, a running 100";
    struct fxt_file file = woken_by_record(CALL);
    expect_path(&file, "", unfollowed); // b was in its own code
    slice(&file, FX_B, "kernel:syscall/channel_write", 750, 850);
    expect_path(&file, "", "a running 100, b running 600, a runnable 100, a running 100");
    slice(&file, CPU_0, "kernel:irq/irq", 790, 810);
    expect_path(&file, "", unfollowed);
    fx_free(&file);

    file = woken_by_record("kernel:syscall/nanosleep");
    slice(&file, FX_B, "kernel:syscall/channel_write", 750, 850);
    expect_path(&file, "thread=a at=@100ns",
                "a running 100, a sleeping 600, a runnable 100, a running 100");
    fx_free(&file);
}

TEST(a_futex_wait_that_timed_out_has_no_waker)
{
    struct fxt_file file = woken_by_record("kernel:syscall/futex_wait");
    slice(&file, FX_B, "kernel:syscall/channel_write", 750, 850);
    slice(&file, FX_A, "kernel:contention/Futex::Wait", 150, 950);
    fx_event(&file, FX_FLOW_BEGIN, 160, FX_A, "kernel:contention/contend_futex", 7);
    fx_event(&file, FX_FLOW_END, 960, FX_A, "kernel:contention/contend_futex", 7);
    expect_path(&file, "thread=a at=@100ns",
                "a running 100, a blocked 600, a runnable 100, a running 100");
    fx_free(&file);
}

TEST(threads_that_wake_each_other_at_once_make_no_circle)
{
    struct fxt_file file = a_calls();
    run(&file, FX_B, 1, 20, 200);
    run(&file, FX_B, 1, 900, 1000);
    wakeup_record(&file, FX_B, 900, FX_A);
    wake(&file, FX_A, 900, FX_B, 900, false);
    wake(&file, FX_B, 900, FX_A, 900, false);
    expect_path(&file, "", "a running 100, a blocked 700, a running 100");
    fx_free(&file);
}

// ---- Missing data ----

TEST(knows_nothing_without_switches)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, CALL, 100, 1000);
    expect_path(&file, "", "a unknown 900");
    expect(QUESTION_WHY, &file, NULL, "The trace has no context switches");
    expect(QUESTION_SLOWEST, &file, NULL, "The trace has no context switches");
    fx_free(&file);
}

TEST(does_not_take_a_pause_for_a_wait)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, "app/draw", 100, 1000);
    run(&file, FX_A, 0, 10, 200);
    fx_event(&file, FX_INSTANT, 300, CPU_0, "ktrace2fxt/tracing paused", 0);
    run(&file, FX_B, 1, 700, 750);
    run(&file, FX_A, 0, 900, 1100);
    expect_path(&file, "", "a running 100, a blocked 100, a unknown 600, a running 100");
    expect(QUESTION_WHY, &file, NULL,
           "Data is missing for 600 ns: the trace has the mark 'tracing paused'");
    // A wake after the pause shows that a waited then, but not since when.
    wake(&file, FX_B, 740, FX_A, 900, false);
    expect_path(&file, "",
                "a running 100, a blocked 100, a unknown 400, b running 40?, a runnable 160, a "
                "running 100");
    fx_free(&file);
}

TEST(doubts_a_run_across_dropped_records)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, "app/draw", 100, 1000);
    run(&file, FX_A, 0, 10, 1100);
    fx_event(&file, FX_INSTANT, 300, CPU_0, "ktrace2fxt/records dropped", 0);
    run(&file, FX_B, 1, 700, 750);
    expect_path(&file, "", "a running 200?, a unknown 400, a running 300?");
    fx_free(&file);
}

TEST(knows_nothing_where_a_switch_is_missing)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, CALL, 100, 1000);
    run(&file, FX_A, 0, 10, 200);
    fx_switch(&file, 500, 1, FX_A, FX_IDLE, FX_BLOCKED);
    fx_switch(&file, 600, 1, FX_IDLE, FX_A, FX_PREEMPTED);
    run(&file, FX_A, 0, 900, 1100);
    expect_path(&file, "",
                "a running 100, a unknown 300, a blocked 100, a unknown 300, a running 100");
    fx_free(&file);
}

TEST(before_its_first_switch_a_thread_is_known_only_by_its_wait)
{
    struct fxt_file file = a_calls();
    run(&file, FX_B, 1, 700, 880);
    wake(&file, FX_B, 800, FX_A, 900, false);
    expect_path(&file, "",
                "a running 100, b unknown 500, b running 100, a runnable 100, a running 100");
    slice(&file, FX_B, "kernel:syscall/nanosleep", 300, 710);
    expect_path(&file, "",
                "a running 100, b unknown 100, b sleeping 400, b running 100, a runnable 100, a "
                "running 100");
    fx_free(&file);
}

// ---- Bottlenecks ----

static void block(struct fxt_file *file, struct fx_thread thread, uint64_t from, uint64_t to,
                  const char *key, const char *word)
{
    slice(file, thread, "kernel:sched/blocked", from, to);
    fx_arg(file, FX_POINTER, "queue", 0x40);
    fx_string_arg(file, key, word);
}

TEST(holders_that_take_turns_are_one_bottleneck_and_one_row)
{
    struct fxt_file file = a_calls();
    block(&file, FX_A, 190, 910, "reason", "mutex");
    run(&file, FX_B, 1, 20, 150);
    run(&file, FX_C, 2, 20, 560);
    wake(&file, FX_C, 550, FX_B, 560, false);
    run(&file, FX_B, 1, 560, 950);
    wake(&file, FX_B, 890, FX_A, 900, false);
    expect(QUESTION_WHY, &file, "json",
           "\"bottleneck\": {\"kind\": \"lock\", \"lock\": {\"kind\": \"kernel_mutex\", "
           "\"address\": \"0x40\", \"pid\": 0}, \"duration_ns\": 690}");
    expect(QUESTION_WHY, &file, NULL,
           "lost 690 ns (76%) to the kernel mutex 0x40.\nThe largest single cause is that c was");
    expect(QUESTION_WHY, &file, NULL, "690 ns  101:a                       waiting for the kernel");
    expect(QUESTION_DIAGNOSE, &file, "json over=1ns",
           "\"culprits\": [\n   {\"process\": \"p\", \"thread\": \"c\", \"state\": \"running\", "
           "\"duration_ns\": 350},\n   {\"process\": \"q\", \"thread\": \"b\", \"state\": "
           "\"running\", \"duration_ns\": 330}");
    fx_free(&file);
}

TEST(a_writer_waits_for_the_rwlock_that_a_reader_has_shown)
{
    struct capture capture = kt_start();
    kt_switch(&capture, 1000, 0, THREAD_IDLE, KT_READY, THREAD_A);
    for (uint64_t at = 1000; at <= 2000; at += 1000) {
        kt_enter(&capture, at + 100, 0, SYS_CHANNEL_READ);
        kt_quad(&capture, at + 190, KT_KWAIT_BLOCK, THREAD_A, 0, 0x40, 0, 0);
        kt_switch(&capture, at + 200, 0, THREAD_A, at == 1000 ? KT_READ_LOCKED : KT_BLOCKED,
                  THREAD_IDLE);
        kt_switch(&capture, at + 900, 0, THREAD_IDLE, KT_READY, THREAD_A);
        kt_quad(&capture, at + 910, KT_KWAIT_UNBLOCK, THREAD_A, 0, 0x40, 0, 0);
        kt_exit(&capture, at + 950, 0, SYS_CHANNEL_READ);
    }
    const struct fxt_file file = {.bytes = capture.bytes, .size = capture.size};
    expect(QUESTION_WHY, &file, "json thread=a at=@2500ns", "\"reason\": \"write lock\"");
    expect(QUESTION_DIAGNOSE, &file, "over=1ns", "1.4 us (82%) went to the kernel rwlock 0x40");
    expect(QUESTION_STATS, &file, "json",
           "{\"kind\": \"kernel_rwlock\", \"address\": \"0x40\", \"pid\": 0, \"process\": "
           "\"kernel\", \"waits\": 2, \"threads\": 1, \"total_ns\": 1440");
    kt_free(&capture);
}

TEST(speaks_of_a_timeout_only_where_there_was_one)
{
    struct fxt_file file = a_calls();
    expect(QUESTION_WHY, &file, NULL, "at waits with no recorded wake.\n");
    block(&file, FX_A, 190, 910, "status", "ZX_ERR_TIMED_OUT");
    expect(QUESTION_WHY, &file, NULL, "stops for 700 ns at waits that timed out.\n");
    fx_free(&file);
}

TEST(gives_the_candidates_for_a_waker_in_doubt)
{
    struct fxt_file file = a_calls();
    block(&file, FX_A, 190, 910, "status", "ZX_OK");
    for (uint64_t i = 0; i < 3; i++) {
        const struct fx_thread wakers[] = {FX_B, FX_C, HOG};
        fx_event(&file, FX_INSTANT, 500 + i, wakers[i], "kernel:sched/wake", 0);
        fx_arg(&file, FX_POINTER, "queue", i < 2 ? 0x40 : 0x80);
    }
    expect(
        QUESTION_WHY, &file, "json",
        "\"candidates\": [{\"tid\": 102, \"thread\": \"c\"}, {\"tid\": 201, \"thread\": \"b\"}]");
    expect(QUESTION_WHY, &file, NULL, "perhaps woken by 102:c or 201:b\n");
    fx_free(&file);
}

TEST(a_wait_that_never_ends_has_its_mutex_and_no_candidates)
{
    struct fxt_file file = a_calls();
    block(&file, FX_A, 190, 910, "reason", "mutex");
    fx_event(&file, FX_BEGIN, 1050, FX_A, CALL, 0);
    fx_event(&file, FX_BEGIN, 1060, FX_A, "kernel:sched/blocked", 0);
    fx_arg(&file, FX_POINTER, "queue", 0x40);
    run(&file, FX_B, 1, 20, 2000);
    fx_event(&file, FX_INSTANT, 1500, FX_B, "kernel:sched/wake", 0);
    fx_arg(&file, FX_POINTER, "queue", 0x40);
    struct inspection *why = ask(QUESTION_WHY, &file, "thread=a at=@1500ns");
    assert_printed(why, "lost 900 ns (94%) to the kernel mutex 0x40");
    assert_null(strstr(why->text, "woken"));
    inspection_free(why);
    fx_free(&file);
}

TEST(a_wake_by_an_unknown_kernel_thread_has_those_that_ran_as_candidates)
{
    const struct fx_thread unknown = {0, 7};
    const struct fx_thread dpc = {0, 8};
    struct fxt_file file = a_calls();
    fx_name_thread(&file, dpc, "dpc");
    block(&file, FX_A, 190, 910, "reason", "mutex");
    run(&file, dpc, 1, 20, 1000);
    run(&file, FX_B, 2, 20, 1000);
    fx_event(&file, FX_INSTANT, 800, unknown, "kernel:sched/wake", 0);
    fx_arg(&file, FX_POINTER, "queue", 0x40);
    fx_event(&file, FX_FLOW_BEGIN, 800, unknown, "kernel:sched/wake", 1);
    fx_event(&file, FX_INSTANT, 900, FX_A, "kernel:sched/woken", 0);
    fx_event(&file, FX_FLOW_END, 900, FX_A, "kernel:sched/wake", 1);
    expect(QUESTION_WHY, &file, NULL, "perhaps woken by 8:dpc\n");
    fx_free(&file);
}

TEST(a_futex_has_its_candidates_in_its_own_process)
{
    struct fxt_file file = a_calls();
    slice(&file, FX_A, "kernel:syscall/futex_wait", 190, 910);
    slice(&file, FX_B, "kernel:syscall/futex_wake", 500, 600);
    slice(&file, FX_C, "kernel:syscall/futex_wake", 20, 30);
    struct inspection *why = ask(QUESTION_WHY, &file, "json");
    assert_null(strstr(why->text, "candidates"));
    inspection_free(why);
    slice(&file, FX_C, "kernel:syscall/futex_wake", 150, 950);
    expect(QUESTION_WHY, &file, "json thread=a",
           "\"candidates\": [{\"tid\": 102, \"thread\": \"c\"}]");
    fx_free(&file);
}

TEST(time_in_an_interrupt_is_the_interrupts)
{
    struct fxt_file file = cast();
    slice(&file, FX_A, CALL, 100, 1000);
    run(&file, FX_A, 0, 10, 1100);
    slice(&file, CPU_0, "kernel:irq/irq 0x21", 200, 900);
    expect_path(&file, "", "a running 100, a interrupted 700, a running 100");
    expect(
        QUESTION_WHY, &file, "json",
        "{\"kind\": \"interrupts\", \"lock\": null, \"name\": \"irq 0x21\", \"duration_ns\": 700}");
    fx_free(&file);
}

TEST(goes_on_in_the_creator_of_a_thread_that_did_not_exist)
{
    struct fxt_file file = a_calls();
    run(&file, FX_C, 2, 20, 700);
    fx_event(&file, FX_INSTANT, 600, FX_C, "kernel:tasks/thread_start", 0);
    fx_arg(&file, FX_KOID, "thread", FX_B.tid);
    run(&file, FX_B, 1, 650, 900);
    wake(&file, FX_B, 850, FX_A, 900, false);
    expect_path(&file, "",
                "a running 100, c running 400, b runnable 50, b running 200, a runnable 50, "
                "a running 100");
    expect(QUESTION_WHY, &file, NULL, "201:b (q) was not yet started, until started by\n");
    fx_free(&file);
}

TEST(inheritance_names_the_owners_of_a_lock)
{
    struct fxt_file file = fx_load("testdata/good-2021-boot.ktrace");
    const char *options = "thread=pi-high at=@1.4034s";
    expect(QUESTION_WHY, &file, options, "owned by a thread of lower priority:\n  1136:pi-mid");
    expect(QUESTION_WHY, &file, options, "1132:pi-low ");
    expect(QUESTION_WHY, &file, options, "a thread of lower priority held up one of higher");
    fx_free(&file);
}

// ---- Operations ----

TEST(a_name_chooses_slices_at_any_depth_and_over_the_long_ones)
{
    struct fxt_file file = cast();
    run(&file, FX_A, 0, 0, 9000);
    slice(&file, FX_A, "app/draw", 100, 600);
    slice(&file, FX_A, "app/layout", 150, 550);
    slice(&file, FX_A, "app/layout", 200, 300);
    slice(&file, FX_A, "app/lay", 700, 730);
    slice(&file, FX_A, "kernel:syscall/port_wait", 1000, 3000);
    fx_event(&file, FX_ASYNC_BEGIN, 10, FX_A, "app/load", 1);
    fx_event(&file, FX_ASYNC_END, 8000, FX_A, "app/load", 1);
    expect(QUESTION_SLOWEST, &file, "name=layout", "The only operation is layout on a, at 400 ns");
    expect(QUESTION_SLOWEST, &file, "name=l*y*", "The slowest of 2 operations is layout");
    expect(QUESTION_SLOWEST, &file, "name=l*y* over=31ns", "The only operation is layout");
    expect(QUESTION_SLOWEST, &file, "name=l*y* over=30ns", "--at @0.000000700s --name 'l*y*' -\n");
    expect(QUESTION_SLOWEST, &file, "name=*_wait name=load", "of 2 operations is load on a");
    expect(QUESTION_SLOWEST, &file, "name=la", "no slice that the filters keep has such a name");
    expect(QUESTION_SLOWEST, &file, "over=1ms", "No operation took 1.0 ms or more");
    expect(QUESTION_SLOWEST, &file, "thread=*a* process=p*", "is draw on a");
    expect(QUESTION_SLOWEST, &file, "thread=10*", "There is no operation");
    expect_path(&file, "thread=a at=@500ns..@1200ns", "a running 700");
    expect(QUESTION_WHY, &file, "thread=a at=@650ns", "--at @0.000000600s..@0.000000700s --save");
    fx_free(&file);
}

TEST(a_syscall_that_is_there_to_wait_is_no_operation)
{
    static const char *const waits[] = {"kernel:syscall/debug_read", "kernel:syscall/vcpu_enter",
                                        "kernel:syscall/vcpu_resume",
                                        "kernel:syscall/system_suspend_enter"};
    struct fxt_file file = a_calls();
    for (uint64_t i = 0; i < LENGTH_OF(waits); i++)
        slice(&file, FX_B, waits[i], 2000 * i, 2000 * i + 1900);
    expect(QUESTION_SLOWEST, &file, NULL, "The only operation is channel_call_noretry");
    fx_free(&file);
}

TEST(a_method_names_its_call)
{
    struct fxt_file file = a_calls();
    slice(&file, FX_A, "kernel:ipc/fuchsia.io/File.Read", 110, 120);
    fx_string_arg(&file, "method", "fuchsia.io/File.Read");
    slice(&file, FX_A, CALL, 1010, 1020);
    expect(QUESTION_SLOWEST, &file, "name=*.Read",
           "The only operation is fuchsia.io/File.Read on a, at 900 ns");
    expect(QUESTION_SLOWEST, &file, "json", "\"method\": \"fuchsia.io/File.Read\"");
    fx_free(&file);
}

TEST(a_chosen_threads_waits_for_a_lock_or_a_cpu_count_but_not_its_idling)
{
    struct fxt_file file = fx_load("testdata/good-late-mutex.ktrace");
    expect(QUESTION_WHY, &file, "thread=comp-server", "futex_wait on comp-server took 77.5 ms");
    fx_free(&file);
    file = preempted(500);
    fx_switch(&file, 1100, 0, FX_A, HOG, FX_PREEMPTED);
    fx_switch(&file, 3100, 0, HOG, FX_A, FX_BLOCKED);
    expect(QUESTION_WHY, &file, "thread=a", "a wait for a CPU on a took 2.0 us");
    expect(QUESTION_DIAGNOSE, &file, "json over=500ns", "\"operations\": 1, \"cpu_waits\": 1");
    for (uint64_t at = 4000; at < 7000; at += 1000) {
        expect(QUESTION_SLOWEST, &file, "thread=c", at == 4000 ? "no operation" : "futex_wait");
        slice(&file, FX_C, "kernel:syscall/futex_wait", at, at + 900);
    }
    expect(QUESTION_SLOWEST, &file, "thread=c", "There are only waits");
    fx_free(&file);
}

TEST(a_typical_time_needs_three_and_namesakes_have_their_ids)
{
    struct fxt_file file = a_calls();
    slice(&file, FX_A, CALL, 1010, 1020);
    struct inspection *slowest = ask(QUESTION_SLOWEST, &file, NULL);
    assert_null(strstr(slowest->text, "typically"));
    inspection_free(slowest);
    slice(&file, FX_A, CALL, 1030, 1050);
    fx_name_thread(&file, FX_B, "a");
    expect(QUESTION_WHY, &file, NULL, "typically one takes 20 ns");
    expect(QUESTION_WHY, &file, NULL, "channel_call_noretry on 101:a took");
    fx_free(&file);
}

TEST(a_call_hangs_if_it_is_open_ten_times_as_long_as_any_that_returned)
{
    for (uint64_t open_ns = 8999; open_ns <= 9000; open_ns++) {
        struct fxt_file file = a_calls();
        fx_event(&file, FX_BEGIN, 1050, FX_A, CALL, 0);
        fx_event(&file, FX_BEGIN, 30, FX_B, "kernel:syscall/thread_exit", 0);
        slice(&file, FX_C, "kernel:syscall/port_wait", 30, 40);
        fx_event(&file, FX_BEGIN, 50, FX_C, "kernel:syscall/port_wait", 0);
        run(&file, HOG, 1, 20, 1050 + open_ns);
        expect(QUESTION_DIAGNOSE, &file, "json over=1us",
               open_ns == 9000 ? "\"operations\": 1, \"cpu_waits\": 0, \"duration_ns\": 9000, "
                                 "\"complete\": true,\n \"findings\": [\n  {\"kind\": \"hang\""
                               : "\"findings\": []");
        fx_free(&file);
    }
}

TEST(lists_outermost_slices_but_no_waits_and_none_unfinished)
{
    struct fxt_file file = cast();
    run(&file, FX_A, 0, 0, 9000);
    slice(&file, FX_A, "app/draw", 100, 600);
    slice(&file, FX_A, "kernel:syscall/vmo_write", 150, 550);
    slice(&file, FX_A, "app/draw", 700, 730);
    slice(&file, FX_A, "app/draw", 800, 810);
    slice(&file, FX_A, "app/draw", 900, 920);
    slice(&file, FX_A, "kernel:syscall/port_wait", 1000, 3000);
    slice(&file, CPU_0, "kernel:irq/irq", 3000, 5000);
    fx_event(&file, FX_ASYNC_BEGIN, 10, FX_A, "app/load", 1);
    fx_event(&file, FX_ASYNC_END, 8000, FX_A, "app/load", 1);
    fx_event(&file, FX_BEGIN, 5000, FX_A, "kernel:syscall/thread_exit", 0);
    expect(QUESTION_SLOWEST, &file, "json",
           "\"operations\": 4,\n \"slowest\": [\n  {\"name\": \"draw\", \"tid\": 101, \"thread\": "
           "\"a\", \"pid\": 100, "
           "\"process\": \"p\", \"start_ns\": 100, \"duration_ns\": 500, \"typical_ns\": 20, "
           "\"cause\": "
           "{\"tid\": 101, \"thread\": \"a\", \"state\": \"running\", \"duration_ns\": 500");
    expect(QUESTION_SLOWEST, &file, "json to=@650ns", "\"duration_ns\": 500, \"typical_ns\": 20");
    expect(QUESTION_SLOWEST, &file, "groups=syscall",
           "The only operation is vmo_write on a, at 400 ns");
    expect(QUESTION_SLOWEST, &file, "groups=syscall", "--at @0.000000150s --groups syscall -\n");
    expect(QUESTION_SLOWEST, &file, "top=2", "--at @0.000000700s -\n\nEach command");
    expect(QUESTION_SLOWEST, &file, "top=0", "--at @0.000000800s -\n\nEach command");
    expect(QUESTION_WHY, &file, "thread=a at=@6000ns", "thread_exit on a took at least 4.0 us");
    fx_free(&file);
}

TEST(explains_a_capture_through_its_wait_queues)
{
    struct capture capture = kt_start();
    kt_switch(&capture, 1000, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_switch(&capture, 1000, 1, THREAD_IDLE, KT_READY, THREAD_B);
    kt_enter(&capture, 1100, 0, SYS_CHANNEL_READ);
    kt_quad(&capture, 1190, KT_KWAIT_BLOCK, THREAD_A, 0, 0x40, 0, 0);
    kt_switch(&capture, 1200, 0, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    kt_quad(&capture, 1800, KT_KWAIT_WAKE, THREAD_B, 0, 0x40, 1, 0);
    kt_switch(&capture, 1900, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_quad(&capture, 1910, KT_KWAIT_UNBLOCK, THREAD_A, 0, 0x40, 0, 0);
    kt_exit(&capture, 2000, 0, SYS_CHANNEL_READ);
    const struct fxt_file file = {.bytes = capture.bytes, .size = capture.size};
    expect_path(&file, "", "a running 100, b running 600, a runnable 100, a running 100");
    expect(QUESTION_WHY, &file, NULL,
           "channel_read on a took 900 ns, and lost 600 ns (66%) to the kernel mutex 0x40:\nb was "
           "running for 600 ns (66%).");
    kt_free(&capture);
}

// ---- Real captures ----

// `from` and `to` are what the program logged around its slow call.
static void expect_planted(const char *path, uint64_t from, uint64_t to, const char *cause)
{
    struct fxt_file file = fx_load(path);
    struct inspection *why = ask(QUESTION_WHY, &file, "json thread=frame");
    const uint64_t start_ns = number_after(why->text, "\"start_ns\": ");
    const uint64_t duration_ns = number_after(why->text, "\"duration_ns\": ");
    assert_in_range(start_ns, from, from + 10000);
    assert_in_range(start_ns + duration_ns, to - 10000, to);
    assert_in_range(number_after(why->text, "\"typical_ns\": "), 600000, 900000);
    const char *first = strstr(why->text, "\"causes\": [\n  ") + strlen("\"causes\": [\n  ");
    assert_memory_equal(first, cause, strlen(cause));
    assert_in_range(number_after(first, "\"duration_ns\": "), duration_ns / 100 * 98, duration_ns);
    assert_null(strstr(why->text, "index-scan"));
    assert_null(strstr(why->text, "stats-"));
    struct inspection *slowest = ask(QUESTION_SLOWEST, &file, "json");
    assert_int_equal(number_after(slowest->text, "\"start_ns\": "), start_ns);
    inspection_free(slowest);
    inspection_free(why);
    fx_free(&file);
}

TEST(finds_what_was_planted)
{
    expect_planted("testdata/good-late-mutex.ktrace", 1142925594, 1221704836,
                   "{\"tid\": 1214, \"thread\": \"cache-flusher\", \"state\": \"sleeping\"");
    expect_planted("testdata/good-late-hogs.ktrace", 943877606, 1024184578,
                   "{\"tid\": 1288, \"thread\": \"comp-server\", \"state\": \"runnable\"");
    struct fxt_file file = fx_load("testdata/good-late-hogs.ktrace");
    expect(QUESTION_WHY, &file, NULL, "%), behind encoder-");
    expect(QUESTION_WHY, &file, NULL, " and 3 others.\n");
    fx_free(&file);
}

// `row` is a line of --slowest, which must be just what --why says of the same operation.
static void expect_steps_to_add_up(const struct fxt_file *file, const char *row)
{
    char options[128];
    uint64_t ns = number_after(row, "\"start_ns\": ");
    const uint64_t end_ns = ns + number_after(row, "\"duration_ns\": ");
    snprintf(options, sizeof options, "json thread=%" PRIu64 " at=@%" PRIu64 "ns",
             number_after(row, "\"tid\": "), ns);
    struct inspection *why = ask(QUESTION_WHY, file, options);
    assert_memory_equal(strstr(why->text, "{\"name\""), row,
                        (size_t)(strstr(row, "\"category\"") - row));
    struct told_step step;
    for (const char *cursor = NULL; next_step(why, &cursor, &step); ns += step.duration_ns) {
        assert_int_equal(step.start_ns, ns);
        assert_true(step.duration_ns > 0);
    }
    assert_int_equal(ns, end_ns);
    inspection_free(why);
}

TEST(the_steps_of_random_operations_add_up)
{
    static const char *const paths[] = {
        "testdata/good-late-mutex.ktrace", "testdata/good-paused.ktrace",
        "testdata/good-2021-boot.ktrace",  "testdata/good-switches-small.ktrace",
        "testdata/good-vcpu-arm64.ktrace", "testdata/bad-irq-only-unwritten-slot.ktrace",
    };
    uint32_t random = 1;
    for (size_t i = 0; i < LENGTH_OF(paths); i++) {
        struct fxt_file file = fx_load(paths[i]);
        struct inspection *slowest = ask(QUESTION_SLOWEST, &file, "json top=0");
        size_t tried = 0;
        const char *row = strstr(slowest->text, "{\"name\"");
        // The strides grow, as the slow ones have the most steps.
        for (uint32_t stride = 1; row != NULL; stride += stride / 3 + 1, tried++) {
            expect_steps_to_add_up(&file, row);
            random = random * 1664525 + 1013904223;
            for (uint32_t skipped = 0; row != NULL && skipped <= (random >> 16) % stride; skipped++)
                row = strstr(row + 1, "{\"name\"");
        }
        assert_true(tried >= 8);
        inspection_free(slowest);
        fx_free(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_wakers_only_while_they_are_waited_for),
        cmocka_unit_test(filters_hide_no_cause_and_cut_no_operation),
        cmocka_unit_test(at_picks_what_is_under_way_even_a_wait),
        cmocka_unit_test(tells_faults_from_running),
        cmocka_unit_test(stops_at_a_wait_that_no_thread_ended),
        cmocka_unit_test(names_a_kernel_mutex_from_either_end_of_the_wait),
        cmocka_unit_test(blames_every_holder_only_while_no_cpu_is_idle),
        cmocka_unit_test(never_blames_an_idle_thread),
        cmocka_unit_test(believes_a_records_waker_unless_it_was_only_interrupted),
        cmocka_unit_test(a_futex_wait_that_timed_out_has_no_waker),
        cmocka_unit_test(threads_that_wake_each_other_at_once_make_no_circle),
        cmocka_unit_test(knows_nothing_without_switches),
        cmocka_unit_test(does_not_take_a_pause_for_a_wait),
        cmocka_unit_test(doubts_a_run_across_dropped_records),
        cmocka_unit_test(knows_nothing_where_a_switch_is_missing),
        cmocka_unit_test(before_its_first_switch_a_thread_is_known_only_by_its_wait),
        cmocka_unit_test(holders_that_take_turns_are_one_bottleneck_and_one_row),
        cmocka_unit_test(a_writer_waits_for_the_rwlock_that_a_reader_has_shown),
        cmocka_unit_test(speaks_of_a_timeout_only_where_there_was_one),
        cmocka_unit_test(gives_the_candidates_for_a_waker_in_doubt),
        cmocka_unit_test(a_wait_that_never_ends_has_its_mutex_and_no_candidates),
        cmocka_unit_test(a_wake_by_an_unknown_kernel_thread_has_those_that_ran_as_candidates),
        cmocka_unit_test(a_futex_has_its_candidates_in_its_own_process),
        cmocka_unit_test(time_in_an_interrupt_is_the_interrupts),
        cmocka_unit_test(goes_on_in_the_creator_of_a_thread_that_did_not_exist),
        cmocka_unit_test(inheritance_names_the_owners_of_a_lock),
        cmocka_unit_test(a_name_chooses_slices_at_any_depth_and_over_the_long_ones),
        cmocka_unit_test(a_syscall_that_is_there_to_wait_is_no_operation),
        cmocka_unit_test(a_method_names_its_call),
        cmocka_unit_test(a_chosen_threads_waits_for_a_lock_or_a_cpu_count_but_not_its_idling),
        cmocka_unit_test(a_typical_time_needs_three_and_namesakes_have_their_ids),
        cmocka_unit_test(a_call_hangs_if_it_is_open_ten_times_as_long_as_any_that_returned),
        cmocka_unit_test(lists_outermost_slices_but_no_waits_and_none_unfinished),
        cmocka_unit_test(explains_a_capture_through_its_wait_queues),
        cmocka_unit_test(finds_what_was_planted),
        cmocka_unit_test(the_steps_of_random_operations_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
