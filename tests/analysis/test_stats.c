// --stats on small FXT files whose sums can be done by hand. tests/perfetto/test_stats.py compares
// it with Perfetto on real captures.
#include "support/fxt_builder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void expect(const struct fxt_file *file, const char *options, const char *expected)
{
    struct inspection *stats = inspect_file(QUESTION_STATS, file, options);
    assert_int_equal(stats->status, KTRACE2FXT_OK);
    assert_printed(stats, expected);
    inspection_free(stats);
}

static void add_flow_anchor(struct fxt_file *file, enum fx_event_type type, uint64_t ns,
                            struct fx_thread thread, const char *label, uint64_t id)
{
    fx_event(file, FX_INSTANT, ns, thread, label, 0);
    fx_arg(file, FX_UINT32, "num_bytes", 64);
    fx_event(file, type, ns, thread, label, id);
}

// On one CPU, from 1000 to 2000 ns: a runs for 300 and blocks in a call; b runs for 400, wakes a
// and is preempted; a runs for 200 more. The last 100 are idle but for an interrupt.
static struct fxt_file two_threads(void)
{
    const struct fx_thread cpu_track = {0, 1};
    struct fxt_file file = fx_story();
    fx_name_process(&file, 0, "kernel");
    fx_name_thread(&file, cpu_track, "cpu-0");
    fx_event(&file, FX_COMPLETE, 1100, FX_A, "kernel:syscall/futex_wait", 1750);
    fx_event(&file, FX_BEGIN, 1200, FX_A, "kernel:sched/futex_wait", 0);
    fx_arg(&file, FX_POINTER, "futex_id", 0xabc0);
    fx_event(&file, FX_END, 1720, FX_A, "kernel:sched/futex_wait", 0);
    fx_event(&file, FX_COMPLETE, 1310, FX_B, "kernel:irq/page_fault", 1330);
    add_flow_anchor(&file, FX_FLOW_BEGIN, 1050, FX_A, "kernel:channel/write", 1);
    add_flow_anchor(&file, FX_FLOW_END, 1400, FX_B, "kernel:channel/read", 1);
    add_flow_anchor(&file, FX_FLOW_BEGIN, 1640, FX_B, "kernel:sched/wake", 2);
    add_flow_anchor(&file, FX_FLOW_END, 1700, FX_A, "kernel:sched/woken", 2);
    fx_event(&file, FX_COMPLETE, 1970, cpu_track, "kernel:irq/irq 0x20", 2000);
    fx_switch(&file, 1000, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    fx_switch(&file, 1300, 0, FX_A, FX_B, FX_BLOCKED);
    fx_wakeup(&file, 1640, FX_A);
    fx_switch(&file, 1700, 0, FX_B, FX_A, FX_PREEMPTED);
    fx_switch(&file, 1900, 0, FX_A, FX_IDLE, FX_BLOCKED);
    return file;
}

static void sums_a_small_story(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    assert_printed(stats, "{\"schema\": 1, \"duration_ns\": 1000, \"complete\": true");
    assert_printed(
        stats,
        "{\"cpu\": 0, \"busy_ns\": 900, \"irq_ns\": 30, \"switches\": 3, \"known_ns\": 1000}");
    assert_printed(stats,
                   "{\"tid\": 101, \"name\": \"a\", \"pid\": 100, \"process\": \"p\", "
                   "\"cpu_ns\": 500, \"runs\": 2, \"preemptions\": 0, \"page_faults\": 0, "
                   "\"page_fault_ns\": 0, \"wakeups\": 1, \"wakeup_latency_total_ns\": 60, ");
    assert_printed(stats, "\"cpu_ns\": 400, \"runs\": 1, \"preemptions\": 1, \"page_faults\": 1, "
                          "\"page_fault_ns\": 20, \"wakeups\": 0");
    assert_printed(stats, "{\"name\": \"futex_wait\", \"count\": 1, \"total_ns\": 650, "
                          "\"on_cpu_ns\": 250, ");
    assert_printed(stats, "{\"name\": \"irq 0x20\", \"count\": 1, \"total_ns\": 30, ");
    assert_printed(stats, "\"sender\": \"p\", \"receiver_pid\": 200, \"receiver\": \"q\", "
                          "\"messages\": 1, \"bytes\": 64, \"queue_total_ns\": 350, ");
    assert_printed(stats, "{\"kind\": \"futex\", \"address\": \"0xabc0\", \"pid\": 100, "
                          "\"process\": \"p\", \"waits\": 1, \"threads\": 1, \"total_ns\": 520, ");
    assert_null(ktrace2fxt_warning(stats->inspector, 0));
    inspection_free(stats);
    fx_free(&file);
}

static void draws_bars_to_scale(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    expect(&file, NULL, "1.0 us, 1 CPU, 2 threads; complete\n");
    expect(&file, NULL,
           "cpu 0                       ###########.     93.0%    900 ns     30 ns         3\n");
    expect(&file, NULL,
           "101:a (p)                   ############    500 ns     60 ns         0      0 ns\n"
           "201:b (q)                   ##########..    400 ns    200 ns         1     20 ns\n");
    expect(&file, NULL,
           "futex_wait                  ############    250 ns         1    650 ns    650 ns\n");
    fx_free(&file);
}

static void cuts_slices_and_runs_at_the_window(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    const char *window = "json from=250ns to=500ns";
    expect(&file, window, "\"duration_ns\": 250,");
    expect(&file, window, "{\"cpu\": 0, \"busy_ns\": 250, \"irq_ns\": null, \"switches\": 2,");
    expect(&file, window, "\"count\": 1, \"total_ns\": 250, \"on_cpu_ns\": 50, ");
    expect(&file, window, "\"clipped\": 1");
    expect(&file, window, "\"channels\": []");
    fx_free(&file);
}

static void keeps_only_the_chosen_groups_and_processes(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    expect(&file, "json process=q", "\"busy_ns\": 400,");
    expect(&file, "json process=200", "\"syscalls\": []");
    expect(&file, "json process=p process=q", "\"messages\": 1,");
    expect(&file, "json groups=syscall", "\"total_ns\": 650, \"on_cpu_ns\": null,");
    expect(&file, "groups=syscall", "INTERRUPTS: not recorded, or filtered out\n");
    fx_free(&file);
}

#define HAS                                                                                        \
    "the trace lasts 0.001 ms from @0.000001000s; its groups: syscall, sched, irq, channel; its "

static void says_what_the_trace_has_when_a_filter_misses(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"process=r", "the filter's 'r' matches nothing; " HAS "processes: p, q, kernel"},
        {"process=p thread=b", "the filter matches nothing; " HAS "threads: a, c"},
        {"groups=sched,vn", "the filter's 'vn' matches nothing; " HAS "processes: p, q, kernel"},
        {"from=2ms", "the filter matches nothing; " HAS "processes: p, q, kernel"},
    };
    struct fxt_file file = two_threads();
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct inspection *stats = inspect_file(QUESTION_STATS, &file, cases[i][0]);
        const struct ktrace2fxt_warning *warning =
            inspection_warning(stats, "filter-matched-nothing");
        assert_string_equal(warning->message, cases[i][1]);
        assert_false(warning->is_damage);
        inspection_free(stats);
    }
    fx_free(&file);
}

static void ranks_percentiles_and_counts_partial_calls(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    for (uint64_t i = 0; i < 200; i++) {
        const uint64_t length = i * 7 % 200 + 1; // 1 to 200, shuffled
        fx_event(&file, FX_BEGIN, i * 1000, FX_A, "kernel:syscall/read", 0);
        fx_arg(&file, FX_BOOL, "began_before_trace", i == 0);
        fx_event(&file, FX_END, i * 1000 + length, FX_A, "kernel:syscall/read", 0);
        fx_arg(&file, FX_BOOL, "unfinished", i >= 198);
    }
    expect(&file, "json",
           "\"count\": 200, \"total_ns\": 20100, \"on_cpu_ns\": null, \"p50_ns\": 100, "
           "\"p99_ns\": 198, \"max_ns\": 200, \"unfinished\": 2, \"began_before_trace\": 1,");
    fx_free(&file);
}

static void says_not_recorded_rather_than_zero(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 10, FX_A, "app/paint", 40);
    expect(&file, NULL, "CPU TIME: not recorded\n\nSYSCALLS: not recorded\n");
    expect(&file, NULL, "LOCKS: not recorded\n");
    expect(&file, NULL, "\npaint   ");
    expect(&file, "json", "\"cpu_ns\": null, \"runs\": null, \"preemptions\": null");
    fx_free(&file);
}

static void tells_of_lost_data_whatever_the_filters(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    fx_event(&file, FX_INSTANT, 1010, FX_A, "ktrace2fxt/tracing paused", 0);
    expect(&file, "json process=q", "\"complete\": false, \"losses\": [\"tracing paused\"]");
    fx_record(&file, 3 << 16 | 1 << 20); // provider 1 filled its buffer
    fx_rate(&file, 1);
    file.size--;
    expect(&file, NULL, "INCOMPLETE: buffer full, tracing paused, damaged input\n");
    fx_free(&file);

    file = fx_load("testdata/good-full-1mb.ktrace");
    expect(&file, "json to=1ms", "\"duration_ns\": 1000000, \"complete\": true");
    expect(&file, "json from=1s groups=irq", "\"complete\": false");
    fx_free(&file);
}

static void reads_the_forms_that_fuchsia_writes(void **state)
{
    (void)state;
    const uint64_t idle_weight = 0x80000000;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_FLOW_BEGIN, 110, FX_A, "kernel:channel/write", 1);
    fx_arg(&file, FX_UINT32, "num_bytes", 48);
    fx_event(&file, FX_COMPLETE, 100, FX_A, "kernel:syscall/channel_write", 120);
    fx_event(&file, FX_FLOW_END, 180, FX_B, "kernel:channel/read", 1);
    fx_event(&file, FX_COMPLETE, 170, FX_B, "kernel:syscall/channel_read", 190);
    fx_wakeup(&file, 125, FX_B);
    for (uint64_t is_out = 0; is_out < 2; is_out++) { // switches of the later form, on CPU 300
        fx_record(&file, 8 | 300 << 20 | (uint64_t)FX_BLOCKED << 36 | UINT64_C(1) << 60);
        fx_word(&file, is_out ? 200 : 150);
        fx_word(&file, is_out ? FX_B.tid : 5);
        fx_word(&file, is_out ? 5 : FX_B.tid);
        fx_arg(&file, FX_INT32, is_out ? "incoming_weight" : "outgoing_weight", idle_weight);
    }
    expect(&file, "json", "\"messages\": 1, \"bytes\": 48, \"queue_total_ns\": 70,");
    expect(&file, "json",
           "[\n  {\"cpu\": 300, \"busy_ns\": 50, \"irq_ns\": null, \"switches\": 1,");
    expect(&file, "json", "\"wakeups\": 1, \"wakeup_latency_total_ns\": 25,");
    fx_free(&file);
}

static void repairs_the_rate_of_a_kernels_fxt_buffer(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    FX_RAW(&file, 0x0016547846040010);
    fx_rate(&file, 2000000); // for each millisecond
    fx_name_thread(&file, (struct fx_thread){0, 0x71000000}, "cpu-0");
    fx_name_process(&file, 100, "p");
    fx_name_thread(&file, FX_A, "a");
    fx_event(&file, FX_COMPLETE, 1000, FX_A, "kernel:syscall/read", 3000);
    expect(&file, "json", "\"count\": 1, \"total_ns\": 1000,");
    expect(&file, "json to=400ns", "\"count\": 1, \"total_ns\": 400,");
    fx_free(&file);
}

static void keeps_hostile_names_harmless(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    fx_name_thread(&file, FX_A, "\x1b[2J\"\xff");
    expect(&file, NULL, "101:\\u001b[2J\"\xef\xbf\xbd (p)         ####");
    expect(&file, "json", "\"name\": \"\\\\u001b[2J\\\"\xef\xbf\xbd\"");
    fx_free(&file);
}

static void points_to_check_when_the_trace_is_inconsistent(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    const size_t lost = fx_event(&file, FX_BEGIN, 1800, FX_A, "kernel:syscall/exit", 0);
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    assert_printed(stats,
                   "\"name\": \"exit\", \"count\": 1, \"total_ns\": 200, \"on_cpu_ns\": 100,");
    assert_int_equal(inspection_warning(stats, "inconsistent-trace")->first_offset, lost);
    assert_false(inspection_warning(stats, "inconsistent-trace")->is_damage);
    assert_null(ktrace2fxt_warning(stats->inspector, 1));
    inspection_free(stats);
    fx_free(&file);
}

// a is woken at 1640 and runs at 1700. b is preempted at 1700 and never runs again.
static void counts_waits_for_a_cpu_and_names_the_waker(void **state)
{
    (void)state;
    struct fxt_file file = two_threads();
    expect(&file, "json",
           "\"wakeup_latency_max_ns\": 60, \"runnable_ns\": 60, \"wakeup_latency_p99_ns\": 60, "
           "\"untimed_wakes\": 0}");
    expect(
        &file, "json",
        "{\"waker_tid\": 201, \"waker\": \"b\", \"tid\": 101, \"name\": \"a\", \"wakeups\": 1, ");
    expect(&file, "json",
           "{\"pid\": 200, \"name\": \"q\", \"threads\": 1, \"cpu_ns\": 400, \"page_faults\": 1, "
           "\"page_fault_ns\": 20}");
    expect(&file, "json from=100ns", "\"ticks_per_second\": 1000000000, \"start_ns\": 1100,");
    expect(&file, "top=1", "THREADS (1 of 2)");
    expect(&file, "json top=1",
           "\"runnable_ns\": 60, \"wakeup_latency_p99_ns\": 60, \"untimed_wakes\": 0}],");
    fx_free(&file);
}

static void leaves_a_pause_out_of_the_load(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_switch(&file, 0, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    fx_switch(&file, 100, 0, FX_A, FX_IDLE, FX_BLOCKED);
    fx_event(&file, FX_INSTANT, 100, FX_B, "ktrace2fxt/tracing paused", 0);
    fx_event(&file, FX_COMPLETE, 400, FX_A, "app/the kernel is still paused", 500);
    fx_event(&file, FX_COMPLETE, 900, FX_B, "kernel:vm/work", 1000);
    expect(&file, "json", "\"known_ns\": 100}"); // any thread may have had the CPU since
    fx_switch(&file, 1000, 0, FX_IDLE, FX_A, FX_PREEMPTED);
    expect(&file, NULL, "######......     50.0%    100 ns");
    fx_free(&file);
}

static void times_a_call_from_its_request_to_its_reply(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    for (uint64_t i = 1; i <= 3; i++) {
        fx_event(&file, FX_COMPLETE, i * 1000, FX_A, "kernel:syscall/channel_call_noretry",
                 i * 1000 + 900);
        add_flow_anchor(&file, FX_FLOW_BEGIN, i * 1000 + 10, FX_A, "kernel:ipc/call", 1);
        add_flow_anchor(&file, FX_FLOW_END, i * 1000 + 20, FX_B, "kernel:channel/read", 1);
        if (i == 3) // it times out
            continue;
        add_flow_anchor(&file, FX_FLOW_BEGIN, i * 1000 + 30, FX_B, "kernel:channel/write", 2);
        add_flow_anchor(&file, FX_FLOW_END, i * 1100 + 10, FX_A, "kernel:ipc/reply", 2);
    }
    expect(
        &file, "json",
        "{\"caller_pid\": 100, \"caller\": \"p\", \"server_pid\": 200, \"server\": \"q\", "
        "\"calls\": 2, "
        "\"total_ns\": 300, \"p50_ns\": 100, \"p99_ns\": 200, \"max_ns\": 200, \"method\": null}");
    expect(&file, "json", "\"channels\": [],");
    fx_free(&file);
}

static void add_message(struct fxt_file *file, enum fx_event_type type, uint64_t ns,
                        struct fx_thread thread, uint64_t id)
{
    fx_event(file, FX_BEGIN, ns, thread, "kernel:ipc/fuchsia.io/File.Read", 0);
    fx_event(file, type, ns, thread, "kernel:ipc/ChannelFlow", id);
    fx_event(file, FX_END, ns, thread, "kernel:ipc/fuchsia.io/File.Read", 0);
}

static void tells_todays_messages_and_calls_by_their_flows(void **state)
{
    (void)state;
    const uint64_t call = 0x580000009;
    struct fxt_file file = fx_story();
    add_message(&file, FX_FLOW_BEGIN, 100, FX_A, call);
    add_message(&file, FX_FLOW_STEP, 130, FX_B, call);
    add_message(&file, FX_FLOW_STEP, 500, FX_B, call);
    add_message(&file, FX_FLOW_END, 507, FX_A, call);
    add_message(&file, FX_FLOW_BEGIN, 600, FX_A, 0x500000009);
    add_message(&file, FX_FLOW_END, 650, FX_B, 0x500000009);
    expect(&file, "json",
           "\"receiver\": \"q\", \"messages\": 2, \"bytes\": null, \"queue_total_ns\": 80, ");
    expect(&file, "json",
           "\"receiver\": \"p\", \"messages\": 1, \"bytes\": null, \"queue_total_ns\": 7, ");
    expect(&file, "json", "\"server\": \"q\", \"calls\": 1, \"total_ns\": 407, ");
    expect(&file, "json", "\"channel_writes\": null, "); // only the syscalls would tell
    fx_free(&file);
}

static void gives_each_method_a_row_of_calls(void **state)
{
    (void)state;
    const uint64_t call = 0x580000009;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_BEGIN, 100, FX_A, "kernel:ipc/fuchsia.io/File.Read", 0);
    fx_string_arg(&file, "method", "fuchsia.io/File.Read");
    fx_event(&file, FX_FLOW_BEGIN, 100, FX_A, "kernel:ipc/ChannelFlow", call);
    fx_event(&file, FX_END, 100, FX_A, "kernel:ipc/ChannelMessage", 0);
    add_message(&file, FX_FLOW_STEP, 130, FX_B, call);
    add_message(&file, FX_FLOW_STEP, 500, FX_B, call);
    add_message(&file, FX_FLOW_END, 507, FX_A, call);
    expect(&file, "json", "\"max_ns\": 407, \"method\": \"fuchsia.io/File.Read\"}");
    expect(&file, NULL, "p > q: fuchsia.io/File.Read ");
    fx_free(&file);
}

static void folds_the_wakeups_within_a_pool(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_name_thread(&file, FX_A, "pool-1");
    fx_name_thread(&file, FX_C, "pool-12");
    const struct fx_thread turns[] = {FX_A, FX_C, FX_A, FX_B};
    for (uint64_t i = 0; i < 3; i++) {
        fx_event(&file, FX_INSTANT, 100 * i, turns[i], "kernel:sched/wake", 0);
        fx_event(&file, FX_FLOW_BEGIN, 100 * i, turns[i], "kernel:sched/wake", i + 1);
        fx_event(&file, FX_INSTANT, 100 * i + 10, turns[i + 1], "kernel:sched/woken", 0);
        fx_event(&file, FX_FLOW_END, 100 * i + 10, turns[i + 1], "kernel:sched/wake", i + 1);
    }
    expect(&file, NULL, "pool-* (p) > pool-* (p)     ############     20 ns         2 ");
    expect(&file, NULL, "101:pool-1 > 201:b          ######......     10 ns         1 ");
    fx_free(&file);
}

static void a_futex_whose_waits_all_time_out_is_no_lock_in_the_text(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_COMPLETE, 100, FX_A, "kernel:sched/futex_wait", 900);
    fx_arg(&file, FX_POINTER, "futex_id", 0x68);
    fx_string_arg(&file, "status", "ZX_ERR_TIMED_OUT");
    expect(&file, NULL, "LOCKS: only waits that timed out");
    expect(&file, "json", "\"max_ns\": 800, \"timeouts\": 1}");
    fx_event(&file, FX_COMPLETE, 1000, FX_A, "kernel:sched/futex_wait", 1100);
    fx_arg(&file, FX_POINTER, "futex_id", 0x68);
    expect(&file, NULL, "\n0x68 (p) ");
    fx_free(&file);
}

static void add_block(struct fxt_file *file, uint64_t from_ns, uint64_t to_ns, const char *reason)
{
    fx_event(file, FX_BEGIN, from_ns, FX_A, "kernel:sched/blocked", 0);
    fx_arg(file, FX_POINTER, "queue", 0x70);
    fx_event(file, FX_END, to_ns, FX_A, "kernel:sched/blocked", 0);
    fx_string_arg(file, "reason", reason);
}

static void counts_each_wait_for_a_kernel_lock_once(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    add_block(&file, 100, 140, "mutex");
    add_block(&file, 200, 290, "futex");
    fx_event(&file, FX_COMPLETE, 300, FX_A, "kernel:sched/kernel_mutex_block", 400);
    fx_arg(&file, FX_POINTER, "mutex_id", 0x68);
    add_block(&file, 310, 390, "mutex");
    fx_event(&file, FX_COMPLETE, 500, FX_B, "kernel:contention/ContendedReadAcquire", 505);
    expect(&file, "json",
           "\"address\": \"0x70\", \"pid\": 0, \"process\": \"\", \"waits\": 1, \"threads\": 1, "
           "\"total_ns\": 40, ");
    expect(&file, "json",
           "\"address\": \"0x68\", \"pid\": 0, \"process\": \"\", \"waits\": 1, \"threads\": 1, "
           "\"total_ns\": 100, ");
    expect(&file, "json", "{\"kind\": \"kernel_rwlock\", \"address\": null, ");
    fx_free(&file);
}

static void gives_self_time_and_async_spans(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    for (uint64_t level = 0; level < 3; level++) {
        fx_event(&file, FX_COMPLETE, 100 + level, FX_A, "app/descend", 1100 - level);
        fx_event(&file, FX_ASYNC_BEGIN, 100 + level, FX_A, "app/request", level);
        fx_event(&file, FX_ASYNC_END, 150 + level, FX_C, "app/request", level);
    }
    fx_event(&file, FX_COMPLETE, 103, FX_A, "app/leaf", 1097);
    expect(&file, "json",
           "\"descend\", \"count\": 3, \"total_ns\": 2994, \"self_ns\": 6, \"p50_ns\": 998, "
           "\"p99_ns\": 1000, ");
    expect(&file, "json", "\"request\", \"count\": 3, \"total_ns\": 150, ");
    fx_free(&file);
}

static void gives_each_counters_range_and_last_value(void **state)
{
    (void)state;
    static const struct {
        uint64_t ns;
        int64_t bytes;
    } samples[] = {{300, 5}, {100, 9}, {200, -2}};
    struct fxt_file file = fx_story();
    for (size_t i = 0; i < 3; i++) {
        fx_event(&file, FX_COUNTER, samples[i].ns, FX_A, "app/heap", 1);
        fx_arg(&file, FX_INT64, "bytes", (uint64_t)samples[i].bytes);
    }
    expect(&file, "json",
           "\"name\": \"heap\", \"argument\": \"bytes\", \"id\": 1, \"pid\": 100, \"samples\": 3, "
           "\"min\": -2, \"max\": 9, \"last\": 5}");
    expect(&file, "json to=150ns", "\"samples\": 2, \"min\": -2, \"max\": 9, \"last\": -2}");
    expect(&file, "json process=q", "\"counters\": []");
    fx_free(&file);
}

static void prints_a_long_name_whole_and_marks_partial_slices(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    fx_event(&file, FX_BEGIN, 10, FX_A, "app/a name that is much longer than its column", 0);
    fx_event(&file, FX_INSTANT, 50, FX_B, "app/tick", 0);
    expect(&file, NULL, "\na name that is much longer than its column *\n");
    expect(&file, NULL, "\n* some began before the trace or never ended");
    expect(&file, NULL,
           "tick                        ............         -         1         -         -\n");
    fx_free(&file);
}

static void add_indexed_slice(struct fxt_file *file, const char *name, uint64_t ticks)
{
    fx_rate(file, 1000000000);
    fx_string(file, 1, "work");
    fx_string(file, 2, name);
    fx_record(file, 4 | FX_COMPLETE << 16 | UINT64_C(1) << 32 | UINT64_C(2) << 48);
    const uint64_t words[] = {ticks, FX_A.pid, FX_A.tid, ticks + 10};
    for (size_t i = 0; i < sizeof words / sizeof words[0]; i++)
        fx_word(file, words[i]);
}

// The kernel's records are decoded a second time, by the repair.
static void a_kernel_and_a_program_that_number_their_strings_alike_keep_their_names(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    add_indexed_slice(&file, "of-program", 100);
    fx_provider(&file, 7, "ktrace_provider");
    FX_RAW(&file, 0x0016547846040010);
    add_indexed_slice(&file, "of-kernel", 200);
    struct inspection *stats = inspect_file(QUESTION_STATS, &file, "json");
    assert_printed(stats, "\"name\": \"of-program\", \"count\": 1,");
    assert_printed(stats, "\"name\": \"of-kernel\", \"count\": 1,");
    inspection_free(stats);
    fx_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_and_a_program_that_number_their_strings_alike_keep_their_names),
        cmocka_unit_test(sums_a_small_story),
        cmocka_unit_test(draws_bars_to_scale),
        cmocka_unit_test(cuts_slices_and_runs_at_the_window),
        cmocka_unit_test(keeps_only_the_chosen_groups_and_processes),
        cmocka_unit_test(says_what_the_trace_has_when_a_filter_misses),
        cmocka_unit_test(ranks_percentiles_and_counts_partial_calls),
        cmocka_unit_test(says_not_recorded_rather_than_zero),
        cmocka_unit_test(tells_of_lost_data_whatever_the_filters),
        cmocka_unit_test(reads_the_forms_that_fuchsia_writes),
        cmocka_unit_test(repairs_the_rate_of_a_kernels_fxt_buffer),
        cmocka_unit_test(keeps_hostile_names_harmless),
        cmocka_unit_test(points_to_check_when_the_trace_is_inconsistent),
        cmocka_unit_test(counts_waits_for_a_cpu_and_names_the_waker),
        cmocka_unit_test(leaves_a_pause_out_of_the_load),
        cmocka_unit_test(times_a_call_from_its_request_to_its_reply),
        cmocka_unit_test(tells_todays_messages_and_calls_by_their_flows),
        cmocka_unit_test(gives_each_method_a_row_of_calls),
        cmocka_unit_test(folds_the_wakeups_within_a_pool),
        cmocka_unit_test(a_futex_whose_waits_all_time_out_is_no_lock_in_the_text),
        cmocka_unit_test(counts_each_wait_for_a_kernel_lock_once),
        cmocka_unit_test(gives_self_time_and_async_spans),
        cmocka_unit_test(gives_each_counters_range_and_last_value),
        cmocka_unit_test(prints_a_long_name_whole_and_marks_partial_slices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
