// The rules of --compare, on runs whose figures can be worked out by hand, and on a made-up
// workload at three lengths. tests/cli/compare.sh has the real captures.
#include "support/fxt_builder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define US UINT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)

#define WRITE "kernel:syscall/vmo_write"
#define FUTEX "kernel:syscall/futex_wait"
#define FAULT "kernel:irq/page_fault"

static const struct compare_options usual = {.threshold = COMPARE_DEFAULT_THRESHOLD};

static char printed[1 << 16];

static bool keep_text(void *context, const void *bytes, size_t size)
{
    (void)context;
    assert_true(strlen(printed) + size < sizeof printed);
    strncat(printed, bytes, size);
    return true;
}

// Frees the runs, and leaves the JSON and then the text in `printed`. `option` may be NULL.
static void compare_with(struct compare_options rules, const char *option, const char *value,
                         struct fxt_file *runs, size_t count)
{
    rules.runs = count;
    struct comparison *comparison = compare_new(rules);
    for (size_t i = 0; i < count; i++) {
        struct ktrace2fxt *converter = ktrace2fxt_new(keep_text, NULL);
        pipeline_ask(converter, (struct question){.kind = QUESTION_COMPARE,
                                                  .file = i + 1 < count ? "old" : "new",
                                                  .comparison = comparison});
        if (option != NULL)
            assert_int_equal(ktrace2fxt_set(converter, option, value), KTRACE2FXT_OK);
        assert_int_equal(ktrace2fxt_feed(converter, runs[i].bytes, runs[i].size), KTRACE2FXT_OK);
        assert_int_equal(ktrace2fxt_finish(converter), KTRACE2FXT_OK);
        ktrace2fxt_free(converter);
        fx_free(&runs[i]);
    }
    printed[0] = '\0';
    struct printer printer = {.write = keep_text};
    compare_print_json(&printer, comparison, false);
    compare_print_text(&printer, comparison);
    assert_true(printer_flush(&printer));
    compare_free(comparison);
}

#define RUNS(...)                                                                                  \
    (struct fxt_file[]){__VA_ARGS__},                                                              \
        sizeof((struct fxt_file[]){__VA_ARGS__}) / sizeof(struct fxt_file)
#define COMPARE(...) compare_with(usual, NULL, NULL, RUNS(__VA_ARGS__))

static void expect_that(bool is_wanted, const char *text)
{
    if ((strstr(printed, text) != NULL) != is_wanted) {
        fprintf(stderr, "%s\n", printed);
        fail_msg("the output above %s: %s", is_wanted ? "lacks" : "has", text);
    }
}

static void expect(const char *text)
{
    expect_that(true, text);
}

static void expect_pass(void)
{
    expect("\"regressed\": false");
    expect("No regression");
}

static void expect_first(const char *process, const char *thread, const char *metric)
{
    char row[256];
    snprintf(row, sizeof row,
             "\"findings\": [\n  {\"process\": \"%s\", \"thread\": \"%s\", \"metric\": \"%s\"",
             process, thread, metric);
    expect(row);
}

// Thread c logs a syscall at either end, and so gives the run its length.
static struct fxt_file run_of(uint64_t length_ns)
{
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 0, FX_C, "kernel:syscall/ktrace_control", 1);
    fx_event(&file, FX_COMPLETE, length_ns - 1, FX_C, "kernel:syscall/ktrace_control", length_ns);
    return file;
}

// One after another, from `start_ns`.
static struct fxt_file with(struct fxt_file file, struct fx_thread thread, const char *label,
                            uint64_t start_ns, uint64_t count, uint64_t length_ns)
{
    for (uint64_t i = 0, ns = start_ns; i < count; i++, ns += length_ns + 1)
        fx_event(&file, FX_COMPLETE, ns, thread, label, ns + length_ns);
    return file;
}

static struct fxt_file running(struct fxt_file file, struct fx_thread thread, uint8_t cpu,
                               uint64_t start_ns, uint64_t length_ns)
{
    fx_switch(&file, start_ns, cpu, FX_IDLE, thread, FX_PREEMPTED);
    fx_switch(&file, start_ns + length_ns, cpu, thread, FX_IDLE, FX_BLOCKED);
    return file;
}

static struct fxt_file named(struct fxt_file file, struct fx_thread thread, const char *name)
{
    fx_name_thread(&file, thread, name);
    return file;
}

static struct fxt_file marked(struct fxt_file file, uint64_t ns, const char *label)
{
    fx_event(&file, FX_INSTANT, ns, (struct fx_thread){0, 9}, label, 0);
    return file;
}

static struct fxt_file writes_by(struct fx_thread thread, const char *name, uint64_t count)
{
    return with(named(run_of(SECOND), thread, name), thread, WRITE, MS, count, US);
}

static struct fxt_file writes(uint64_t count)
{
    return writes_by(FX_A, "a", count);
}

static struct fxt_file busy(uint64_t cpu_ns)
{
    return running(run_of(SECOND), FX_A, 0, MS, cpu_ns);
}

static struct fxt_file slices(const char *label, uint64_t count, uint64_t length_ns)
{
    return with(run_of(SECOND), FX_A, label, MS, count, length_ns);
}

static void a_rise_must_pass_the_threshold(void **state)
{
    (void)state;
    COMPARE(writes(1000), writes(1500));
    expect_pass();
    COMPARE(writes(1000), writes(1501));
    expect_first("p", "a", "count");
    expect(
        "\"name\": \"vmo_write\", \"category\": \"kernel:syscall\", \"old\": 1000, \"new\": 1501");
    expect("Regression: p/a calls vmo_write 1,501 times, up from 1,000.\n");
    compare_with((struct compare_options){.threshold = 20}, NULL, NULL,
                 RUNS(writes(1000), writes(1300)));
    expect_first("p", "a", "count");
}

static void a_rise_must_pass_the_floor(void **state)
{
    (void)state;
    COMPARE(writes(0), writes(80));
    expect_pass();
    COMPARE(writes(0), writes(81));
    expect("81 times, up from none");
    COMPARE(busy(MS), busy(16 * MS));
    expect_pass();
    COMPARE(busy(MS), busy(17 * MS));
    expect("Regression: p/a runs for 17.0 ms, up from 1.0 ms.");
    // Four times the length doubles it.
    COMPARE(run_of(4 * SECOND), with(run_of(4 * SECOND), FX_A, WRITE, MS, 162, US));
    expect("\"floor\": 160,");
}

static void a_count_must_rise_by_more_than_chance(void **state)
{
    (void)state;
    COMPARE(with(run_of(10 * MS), FX_A, WRITE, MS, 32, US),
            with(run_of(10 * MS), FX_A, WRITE, MS, 68, US));
    expect_pass();
    COMPARE(with(run_of(10 * MS), FX_A, WRITE, MS, 26, US),
            with(run_of(10 * MS), FX_A, WRITE, MS, 74, US));
    expect("\"floor\": 40,");
}

static void a_rise_must_pass_the_spread(void **state)
{
    (void)state;
    COMPARE(writes(500), writes(1500), writes(1900));
    expect_pass();
    COMPARE(writes(900), writes(1100), writes(1900));
    expect("\"old\": 1000, \"new\": 1900, \"old_min\": 900, \"old_max\": 1100");
    expect("up from 1,000 (900 to 1,100).");
    // A run without the call counts as 0.
    COMPARE(writes(0), writes(1000), writes(1400));
    expect_pass();
    expect("{\"metric\": \"count\", \"reason\": \"p/a rose from 0 to 1,400 in vmo_write, but "
           "the two OLD runs disagree");
}

static void one_wild_old_run_hides_nothing(void **state)
{
    (void)state;
    COMPARE(busy(100 * MS), busy(900 * MS), busy(104 * MS), busy(200 * MS));
    expect("p/a runs for 200.0 ms, up from 104.0 ms (100.0 ms to 900.0 ms).");
    COMPARE(writes(1000), writes(0), writes(1010), writes(1400));
    expect_pass();
    COMPARE(writes(200), writes(1000), writes(1800), writes(1700));
    expect_pass();
}

static void a_fall_is_an_improvement(void **state)
{
    (void)state;
    COMPARE(writes(1000), writes(0));
    expect_pass();
    expect("\"improvements\": [\n  {\"process\": \"p\", \"thread\": \"a\", \"metric\": \"count\"");
    expect("\nBetter ");
}

static void a_percentile_needs_samples(void **state)
{
    (void)state;
    COMPARE(slices("app/frame", 9, MS), slices("app/frame", 20, 4 * MS));
    expect_pass();
    COMPARE(slices("app/frame", 19, MS), slices("app/frame", 20, 2 * MS));
    expect_pass();
    COMPARE(slices("app/frame", 15, 20 * MS), slices("app/frame", 15, 64 * MS));
    expect_first("p", "a", "p50_ns");
    COMPARE(slices("app/frame", 10, 10 * US), slices("app/frame", 10, 600 * US));
    expect_first("p", "a", "p50_ns");
    COMPARE(slices("app/frame", 20, MS), slices("app/frame", 20, 2 * MS));
    expect_first("p", "a", "p50_ns");
    COMPARE(slices("app/frame", 5, 100 * US), slices("app/frame", 5, 6 * MS));
    expect_first("p", "a", "p50_ns");
    COMPARE(slices("app/frame", 20, MS), slices("app/frame", 20, 10 * MS));
    expect_first("p", "a", "p50_ns");
    expect("takes 10.0 ms for frame at the median, up from 1.0 ms.");
    expect("\n  ktrace2fxt --why --process p --thread a --name frame --at @0.006000000s new\n");

    COMPARE(slices("app/frame", 199, MS),
            with(slices("app/frame", 196, MS), FX_A, "app/frame", 500 * MS, 3, 10 * MS));
    expect_pass();
    expect("\"p99_ns\", \"reason\": \"no thread has 200 slices of one name in both runs");
    COMPARE(slices("app/frame", 200, MS),
            with(slices("app/frame", 197, MS), FX_A, "app/frame", 500 * MS, 3, 20 * MS));
    expect_first("p", "a", "p99_ns");
    expect("--at @0.510000000s new\n");
}

static struct fxt_file one_late(uint64_t length_ns)
{
    return with(slices("app/frame", 29, MS), FX_A, "app/frame", 100 * MS, 1, length_ns);
}

static void one_late_slice_is_a_finding(void **state)
{
    (void)state;
    COMPARE(one_late(MS), one_late(11 * MS));
    expect_pass();
    COMPARE(one_late(MS), one_late(12 * MS));
    expect("p/a takes 12.0 ms for its slowest frame, up from 1.0 ms.");
    COMPARE(one_late(10 * MS), one_late(40 * MS));
    expect_pass();
    COMPARE(one_late(10 * MS), one_late(41 * MS));
    expect_first("p", "a", "max_ns");
}

static struct fxt_file left_open(struct fxt_file file, const char *label, uint64_t length_ns)
{
    fx_event(&file, FX_BEGIN, SECOND - length_ns, FX_A, label, 0);
    return file;
}

static void a_call_that_never_returns_is_a_finding(void **state)
{
    (void)state;
    const char *call = "kernel:syscall/channel_call_noretry";
    const char *wait = "kernel:syscall/port_wait";
    COMPARE(slices(call, 100, 2 * MS), left_open(slices(call, 24, 2 * MS), call, 21 * MS));
    expect_first("p", "a", "hang");
    COMPARE(slices(call, 100, 2 * MS), left_open(slices(call, 99, 2 * MS), call, 20 * MS));
    expect_pass();
    // One that its thread never made before is held against that thread's others.
    COMPARE(slices(WRITE, 9, 2 * MS), left_open(slices(WRITE, 9, 2 * MS), call, 21 * MS));
    expect(
        "p/a never returns from a channel_call_noretry, which is open for 21.0 ms, up from none.");
    COMPARE(slices(WRITE, 9, 2 * MS), left_open(slices(WRITE, 9, 2 * MS), call, 20 * MS));
    expect_pass();
    // One that the old run left open too, and one that is there to wait.
    COMPARE(left_open(slices(call, 9, MS), call, 500 * MS),
            left_open(slices(call, 9, MS), call, 600 * MS));
    expect_pass();
    COMPARE(slices(wait, 9, MS), left_open(slices(wait, 9, MS), wait, 600 * MS));
    expect_pass();
}

// 32 threads of p, one after another on a CPU. `first_ns` is the first one's share.
static struct fxt_file crowd(const char *stem, unsigned first_letter, uint64_t first_ns,
                             uint64_t each_ns)
{
    struct fxt_file file = run_of(SECOND);
    for (unsigned i = 0; i < 32; i++) {
        const struct fx_thread thread = {100, 5000 + i};
        char name[32];
        snprintf(name, sizeof name, "%s%c%c", stem, (char)(first_letter + i / 8),
                 (char)(first_letter + i % 8));
        file = running(named(file, thread, name), thread, 0, i == 0 ? MS : (100 + 25 * i) * MS,
                       i == 0 ? first_ns : each_ns);
    }
    return file;
}

static void pools_and_processes_are_folded(void **state)
{
    (void)state;
    COMPARE(crowd("pool-", '0', 5 * MS, 5 * MS), crowd("pool-", '0', 17 * MS, 17 * MS));
    expect("Regression: p/pool-* runs for 544.0 ms, up from 160.0 ms.\n"
           "  ktrace2fxt --stats --process p --thread 'pool-*' new\n");
    expect_that(false, "Also worse");
    COMPARE(crowd("pool-", '0', 5 * MS, 5 * MS), crowd("pool-", '0', 24 * MS, 24 * MS));
    expect_first("p", "pool-*", "cpu_ns");
    expect_that(false, "Also worse");
    COMPARE(crowd("job-", 'a', 5 * MS, 5 * MS), crowd("job-", 'a', 17 * MS, 17 * MS));
    expect("Regression: p/* runs for 544.0 ms, up from 160.0 ms.\n"
           "  ktrace2fxt --stats --process p new\n");
    // One member that does more, and one that only got the others' work.
    COMPARE(crowd("pool-", '0', 5 * MS, 5 * MS), crowd("pool-", '0', 98 * MS, 5 * MS));
    expect_first("p", "pool-00", "cpu_ns");
    expect_that(false, "Also worse");
    COMPARE(crowd("pool-", '0', 5 * MS, 5 * MS), crowd("pool-", '0', 98 * MS, 2 * MS));
    expect_pass();
}

// 30 runs of a, of which the first may be longer, and an interrupt on its CPU.
static struct fxt_file stalled(uint64_t each_ns, uint64_t first_ns, uint64_t interrupt_ns)
{
    const struct fx_thread cpu = {0, 9};
    struct fxt_file file = named(run_of(SECOND), cpu, "cpu-0");
    file = running(file, FX_A, 0, MS, first_ns);
    for (uint64_t i = 1; i < 30; i++)
        file = running(file, FX_A, 0, (200 + 10 * i) * MS, each_ns);
    return with(file, cpu, "kernel:irq/irq 32", 600 * MS, 1, interrupt_ns);
}

static void a_stall_raises_the_floors_but_not_the_quartile(void **state)
{
    (void)state;
    COMPARE(stalled(3 * MS, 3 * MS, US), stalled(3 * MS, 150 * MS, US));
    expect_first("p", "a", "cpu_ns");
    expect("\"stalled_ns\": 0}");
    COMPARE(stalled(3 * MS, 3 * MS, US), stalled(3 * MS, 150 * MS, 100 * MS));
    expect_pass();
    expect("\"stalled_ns\": 100000000}");
    expect("{\"metric\": \"cpu_ns\", \"reason\": \"the host stalled NEW for 100.0 ms");
    COMPARE(stalled(3 * MS, 150 * MS, 100 * MS), stalled(6 * MS, 6 * MS, 100 * MS));
    expect("p/a runs for 180.0 ms, up from 90.0 ms, as inferred without the host's stalls.");
    // Only NEW's host stalls, and it adds a little to every run.
    COMPARE(stalled(100 * US, 100 * US, US), stalled(900 * US, 900 * US, 100 * MS));
    expect_pass();
    COMPARE(writes(1), writes(2));
    expect("\"stalled_ns\": null}");
}

static void slower_slices_must_cost_time_and_be_no_waits(void **state)
{
    (void)state;
    COMPARE(slices(WRITE, 100, US), slices(WRITE, 100, 10 * US));
    expect_pass();
    COMPARE(slices(WRITE, 1000, US), slices(WRITE, 1000, 10 * US));
    expect_first("p", "a", "p50_ns");
    COMPARE(slices("kernel:syscall/port_wait", 50, MS),
            slices("kernel:syscall/port_wait", 50, 10 * MS));
    expect_pass();
}

static void counts_only_leaves_times_out(void **state)
{
    (void)state;
    const struct compare_options counts = {.threshold = 50, .counts_only = true};
    compare_with(counts, NULL, NULL,
                 RUNS(with(busy(MS), FX_A, WRITE, MS, 50, US),
                      with(busy(900 * MS), FX_A, WRITE, MS, 50, 10 * MS)));
    expect_pass();
    expect("{\"metric\": \"cpu_ns\", \"reason\": \"--counts-only leaves out all times\"}");
    compare_with(counts, NULL, NULL, RUNS(slices(FAULT, 1, US), slices(FAULT, 100, US)));
    expect_first("p", "a", "page_faults");
}

static void a_lock_wait_counts_once_and_must_beat_chance(void **state)
{
    (void)state;
    COMPARE(writes(1),
            with(slices(FUTEX, 1, 10 * MS), FX_A, "kernel:sched/futex_wait", 2 * MS, 1, 8 * MS));
    expect("\"metric\": \"lock_wait_ns\", \"old\": 0, \"new\": 10000000,");
    struct fxt_file queued = with(writes(1), FX_A, "kernel:sched/blocked", 2 * MS, 1, 9 * MS);
    fx_string_arg(&queued, "reason", "mutex");
    COMPARE(writes(1), queued);
    expect("p/a waits 9.0 ms for locks");
    // One more wait like the old one, against many more of many.
    COMPARE(slices(FUTEX, 1, 20 * MS), slices(FUTEX, 2, 20 * MS));
    expect_pass();
    COMPARE(slices(FUTEX, 100, 200 * US), slices(FUTEX, 100, 400 * US));
    expect_first("p", "a", "lock_wait_ns");
    // A thread that logs nothing may have been waiting all along.
    COMPARE(run_of(SECOND), slices(FUTEX, 1, 900 * MS));
    expect_pass();
}

static struct fxt_file preempted_for(uint64_t ns)
{
    struct fxt_file file = run_of(SECOND);
    fx_switch(&file, MS, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    fx_switch(&file, 2 * MS, 0, FX_A, FX_B, FX_PREEMPTED);
    fx_switch(&file, 2 * MS + ns, 0, FX_B, FX_A, FX_BLOCKED);
    fx_switch(&file, 3 * MS + ns, 0, FX_A, FX_IDLE, FX_BLOCKED);
    return file;
}

static struct fxt_file late_beside_wait(uint64_t length_ns, struct fx_thread waiter)
{
    struct fxt_file file = one_late(length_ns);
    fx_switch(&file, 500 * MS, 0, waiter, FX_IDLE, FX_PREEMPTED);
    return running(file, waiter, 0, 620 * MS, MS);
}

static void a_rise_that_noise_may_explain_is_named(void **state)
{
    (void)state;
    COMPARE(late_beside_wait(MS, FX_B), late_beside_wait(200 * MS, FX_B));
    expect_first("p", "a", "max_ns");
    COMPARE(late_beside_wait(MS, FX_C), late_beside_wait(200 * MS, FX_C));
    expect_pass();
    expect("longest slices: p/a rose from 1.0 ms to 200.0 ms in frame, but its process waited");
    // With no interrupts, a brief syscall that once took long shows what the host can do.
    COMPARE(with(with(one_late(MS), FX_B, WRITE, MS, 9, US), FX_B, WRITE, 9 * MS, 1, 15 * MS),
            one_late(30 * MS));
    expect_pass();
    expect("p/a rose from 1.0 ms to 30.0 ms in frame, but a short stall");
}

static void the_cause_comes_before_its_effects(void **state)
{
    (void)state;
    COMPARE(preempted_for(MS), preempted_for(100 * MS));
    expect_first("q", "b", "cpu_ns");
    expect("\"thread\": \"a\", \"metric\": \"runnable_ns\", \"old\": 1000000, \"new\": 100000000");
    expect("ktrace2fxt --why --process p --thread a --at @0.002000000s..@0.102000000s new\n");

    COMPARE(with(busy(10 * MS), FX_A, FAULT, MS, 1, US),
            with(busy(110 * MS), FX_A, FAULT, MS, 500, US));
    expect_first("p", "a", "page_faults");
    COMPARE(writes(1), slices(FUTEX, 1000, 10 * US));
    expect_first("p", "a", "lock_wait_ns");
    // The run takes twice as long, so b ticks twice as often.
    COMPARE(with(busy(100 * MS), FX_B, WRITE, MS, 1000, US),
            with(running(run_of(2 * SECOND), FX_A, 0, MS, 200 * MS), FX_B, WRITE, MS, 2000, US));
    expect_first("p", "a", "cpu_ns");
}

static void threads_match_by_name_and_namesakes_add_up(void **state)
{
    (void)state;
    const struct fx_thread other = {100, 5000};
    const struct fx_thread third = {100, 6000};
    COMPARE(writes_by(other, "w", 400),
            with(named(writes_by(other, "w", 400), third, "w"), third, WRITE, MS, 400, US));
    expect("p/w calls vmo_write 800 times, up from 400.");
    expect("\"new_threads\": [],");
    COMPARE(writes_by(other, "thread 5000", 100), writes_by(third, "thread 6000", 400));
    expect("p/thread * calls vmo_write 400 times, up from 100.");
    COMPARE(writes_by(other, "", 100), writes_by(third, "thread 6000", 400));
    expect("p/thread * calls vmo_write 400 times, up from 100.");
    COMPARE(writes_by(other, "pthread_t:0x458932e7a000", 100),
            writes_by(third, "pthread_t:0x7e1000", 400));
    expect("p/pthread_t:* calls vmo_write 400 times, up from 100.");
    COMPARE(writes_by((struct fx_thread){0, 7}, "dpc-0", 400),
            writes_by((struct fx_thread){0, 8}, "dpc-3", 400));
    expect("\"new_threads\": [],");
}

static void a_new_thread_regresses_unless_it_replaces_one(void **state)
{
    (void)state;
    const struct fx_thread other = {100, 5000};
    COMPARE(run_of(SECOND), writes_by(other, "hog", 400));
    expect("Regression: the new thread p/hog calls vmo_write 400 times.\n");
    COMPARE(writes_by(other, "pool-1", 400), writes_by(other, "pool-2", 400));
    expect_pass();
    expect("New threads\n  p/pool-2\n\nVanished threads\n  p/pool-1\n");
}

static void the_next_command_survives_a_shell(void **state)
{
    (void)state;
    COMPARE(named(writes(1), FX_A, "it's $HOME"),
            named(slices(FUTEX, 1, 10 * MS), FX_A, "it's $HOME"));
    expect("--process p --thread 'it'\\''s $HOME' --at");
    COMPARE(named(writes(1), FX_A, ""), named(slices(FUTEX, 1, 10 * MS), FX_A, ""));
    expect("ktrace2fxt --why --thread 101 --at");
}

static void nothing_to_compare_is_an_error(void **state)
{
    (void)state;
    COMPARE(writes(400), fx_story());
    expect("\"error\": \"nothing can be compared: new has no thread's activity");
    COMPARE(fx_story(), writes(100), writes(400));
    expect("\"error\": \"nothing can be compared: old has");
    COMPARE(run_of(SECOND), named(run_of(SECOND), FX_C, "other"));
    expect("no thread is active in both");
    COMPARE(running(fx_story(), FX_A, 0, 0, SECOND), writes(400));
    expect("no kind of figure was recorded in every run");
    expect_that(false, "No regression");
}

static void what_one_run_did_not_trace_is_not_compared(void **state)
{
    (void)state;
    COMPARE(busy(MS), with(busy(2 * MS), FX_A, "kernel:vm/page_fault", MS, 900, US));
    expect_pass();
    expect("\"code\": \"groups-differ\", \"count\": 1, \"message\": \"new has 'page faults'");
    COMPARE(writes(1), busy(900 * MS));
    expect_pass();
    expect("new has 'context switches'");
    expect("CPU time, waits for a CPU: some run has no context switches\n");
}

static void messages_count_only_where_there_are_no_syscalls(void **state)
{
    (void)state;
    const char *label = "kernel:channel/write";
    COMPARE(slices(label, 100, 0), slices(label, 400, 0));
    expect_pass();
    compare_with(usual, "groups", "channel", RUNS(slices(label, 100, 0), slices(label, 400, 0)));
    expect("p/a logs write 400 times");
}

static struct fxt_file at_rate(uint64_t ticks_per_second)
{
    struct fxt_file file = fx_story();
    fx_rate(&file, ticks_per_second);
    return with(file, FX_A, WRITE, 0, 1, ticks_per_second);
}

static void warns_of_runs_that_are_not_alike(void **state)
{
    (void)state;
    COMPARE(busy(MS), running(run_of(1400 * MS), FX_A, 0, MS, MS));
    expect("\"warnings\": []");
    COMPARE(busy(MS), busy(MS));
    expect("same-run");
    COMPARE(with(slices(WRITE, 1, MS), FX_A, WRITE, 9 * MS, 1, 2 * MS),
            with(slices(WRITE, 1, 2 * MS), FX_A, WRITE, 9 * MS, 1, MS));
    expect_that(false, "same-run");
    COMPARE(run_of(SECOND), run_of(2 * SECOND));
    expect("old lasts 1.00 s and new lasts 2.00 s");
    COMPARE(busy(MS), running(run_of(SECOND), FX_A, 3, MS, MS));
    expect("old has 1 CPU and new has 4");
    COMPARE(at_rate(7180000000), at_rate(2410000000));
    expect("old claims 7,180,000,000 ticks a second and new claims 2,410,000,000");
    COMPARE(at_rate(2420000000), at_rate(2410000000));
    expect_that(false, "rates-differ");
    COMPARE(writes_by(FX_A, "x", 1),
            with(named(writes_by(FX_A, "y", 1), FX_B, "z"), FX_B, WRITE, MS, 1, US));
    expect("the runs share only 1 of 4 threads");
}

static struct fxt_file paused(void)
{
    return with(marked(writes(100), 300 * MS, "ktrace2fxt/tracing paused"), FX_A, WRITE, 600 * MS,
                100, US);
}

static void a_loss_counts_only_inside_the_window(void **state)
{
    (void)state;
    COMPARE(marked(writes(100), SECOND, "ktrace2fxt/buffer full"), writes(101));
    expect("old lost data (buffer full), so its sums are too low; all runs are whole with --to "
           "999999us");
    compare_with(usual, "to", "999999us",
                 RUNS(marked(writes(100), SECOND, "ktrace2fxt/buffer full"), writes(101)));
    expect("\"warnings\": []");
    COMPARE(writes(200), paused());
    expect("\"duration_ns\": 700000000, \"cpus\": 0, \"ticks_per_second\": 1000000000, "
           "\"complete\": false");
    compare_with(usual, "from", "400ms", RUNS(writes(200), paused()));
    expect("new lost data (tracing paused)");
    compare_with(usual, "from", "600ms", RUNS(writes(200), paused()));
    expect_that(false, "run-incomplete");

    struct fxt_file cut = writes(101);
    cut.size -= 8;
    compare_with(usual, "to", "500ms", RUNS(writes(100), cut));
    expect("new lost data (damaged input), so its sums are too low\"");
}

static struct fxt_file first_half(void)
{
    return marked(with(run_of(500 * MS), FX_A, WRITE, MS, 500, US), 500 * MS,
                  "ktrace2fxt/buffer full");
}

static void a_run_that_ends_early_makes_no_finding(void **state)
{
    (void)state;
    COMPARE(first_half(), writes(1000));
    expect_pass();
    COMPARE(writes(1000), first_half());
    expect("\"improvements\": []");
    COMPARE(first_half(), writes(3000));
    expect_first("p", "a", "count");
}

enum planted {
    NOTHING,
    SYSCALLS,
    CPU,
    FAULTS,
    LOCK,
};

// From 75% to 125% of `mean`.
static uint64_t vary(uint64_t *seed, uint64_t mean)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return mean * (750 + (*seed >> 33) % 501) / 1000;
}

// The workload of testdata/good-ab-*, in rounds of 12.5 ms: 30 are as long as those captures. Now
// and then a bystander meets a lock that is held, and a daemon wakes.
static struct fxt_file workload(uint64_t rounds, uint64_t seed, enum planted planted)
{
    const uint64_t round_ns = 12500 * US;
    const struct fx_thread daemon = {200, 2000 + seed};
    struct fxt_file file = named(run_of(rounds * round_ns), daemon, "daemon");
    for (uint64_t ns = US; ns < rounds * round_ns; ns += round_ns) {
        file = running(file, FX_A, 0, ns, vary(&seed, planted == CPU ? 7 * MS : 3500 * US));
        file = running(file, FX_B, 1, ns, vary(&seed, 3 * MS));
        file = with(file, FX_B, WRITE, ns, vary(&seed, planted == SYSCALLS ? 48 : 16),
                    vary(&seed, 2 * US));
        file = with(file, FX_B, FAULT, ns + MS, vary(&seed, 8), 10 * US);
        file = with(file, FX_A, FAULT, ns, planted == FAULTS ? vary(&seed, 30) : 0, 10 * US);
        file = with(file, FX_A, FUTEX, ns + MS, planted == LOCK, vary(&seed, 380 * US));
        file = with(file, FX_B, FUTEX, ns + 2 * MS, vary(&seed, 100) > 120, vary(&seed, 200 * US));
        if (vary(&seed, 1000) > 1245)
            file = with(running(file, daemon, 2, ns, MS), daemon, WRITE, ns, 10, 2 * US);
    }
    return file;
}

static void the_floors_serve_a_tenth_and_a_hundred_times_the_length(void **state)
{
    (void)state;
    static const struct {
        const char *process, *thread, *metric;
    } culprits[] = {
        [SYSCALLS] = {"q", "b", "count"},
        [CPU] = {"p", "a", "cpu_ns"},
        [FAULTS] = {"p", "a", "page_faults"},
        [LOCK] = {"p", "a", "lock_wait_ns"},
    };
    static const struct {
        uint64_t rounds, pairs;
    } lengths[] = {{3, 20}, {30, 20}, {3000, 2}};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        const uint64_t rounds = lengths[i].rounds;
        for (uint64_t seed = 0; seed < lengths[i].pairs; seed++) {
            COMPARE(workload(rounds, seed, NOTHING), workload(rounds, seed + 100, NOTHING));
            expect_pass();
            expect("\"improvements\": []");
            for (unsigned planted = SYSCALLS; planted <= LOCK; planted++) {
                COMPARE(workload(rounds, seed, NOTHING),
                        workload(rounds, seed + 100, (enum planted)planted));
                expect_first(culprits[planted].process, culprits[planted].thread,
                             culprits[planted].metric);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rise_must_pass_the_threshold),
        cmocka_unit_test(a_rise_must_pass_the_floor),
        cmocka_unit_test(a_count_must_rise_by_more_than_chance),
        cmocka_unit_test(a_rise_must_pass_the_spread),
        cmocka_unit_test(one_wild_old_run_hides_nothing),
        cmocka_unit_test(one_late_slice_is_a_finding),
        cmocka_unit_test(a_call_that_never_returns_is_a_finding),
        cmocka_unit_test(pools_and_processes_are_folded),
        cmocka_unit_test(a_stall_raises_the_floors_but_not_the_quartile),
        cmocka_unit_test(a_fall_is_an_improvement),
        cmocka_unit_test(a_percentile_needs_samples),
        cmocka_unit_test(slower_slices_must_cost_time_and_be_no_waits),
        cmocka_unit_test(counts_only_leaves_times_out),
        cmocka_unit_test(a_lock_wait_counts_once_and_must_beat_chance),
        cmocka_unit_test(a_rise_that_noise_may_explain_is_named),
        cmocka_unit_test(the_cause_comes_before_its_effects),
        cmocka_unit_test(threads_match_by_name_and_namesakes_add_up),
        cmocka_unit_test(a_new_thread_regresses_unless_it_replaces_one),
        cmocka_unit_test(the_next_command_survives_a_shell),
        cmocka_unit_test(nothing_to_compare_is_an_error),
        cmocka_unit_test(what_one_run_did_not_trace_is_not_compared),
        cmocka_unit_test(messages_count_only_where_there_are_no_syscalls),
        cmocka_unit_test(warns_of_runs_that_are_not_alike),
        cmocka_unit_test(a_loss_counts_only_inside_the_window),
        cmocka_unit_test(a_run_that_ends_early_makes_no_finding),
        cmocka_unit_test(the_floors_serve_a_tenth_and_a_hundred_times_the_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
