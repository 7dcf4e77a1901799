// What each row of the event table becomes. A new row fails here until it has a scene, and a line
// in the manual.
#include "support/story.h"

#include <stdio.h>
#include <string.h>

static const char *const TABLE_NAMES[] = {
#define KTRACE_EVENT(name, ...) #name,
#include "ktrace/records/event_table.h"
#undef KTRACE_EVENT
};

enum {
    GROUP_VM = 0x200,
    GROUP_FXT = 0x800,
};

#define USER_OWNED UINT32_C(0x80000000)

struct quad {
    enum kt_event event;
    uint32_t a, b, c, d;
};

// Thread a logs the first at tick 100 and the second, if there is one, at 200.
static const struct {
    struct quad quads[2];
    const char *expected;
} SCENES[] = {
    {{{KT_PAGE_FAULT, 1, 0x2000, 0x33, 0}, {KT_PAGE_FAULT_EXIT, 1, 0x2000, 0x33, 0}},
     "100..200 a: [kernel:irq] page_fault vaddr=0x100002000 flags=51 "
     "flag_names=WRITE|USER|NOT_PRESENT|HW_FAULT\n"},
    {{{KT_EVENT(GROUP_VM, 0x036), 1, 2, 0x28, 0}, {KT_EVENT(GROUP_VM, 0x037), 1, 2, 0x28, 0}},
     "100..200 a: [kernel:vm] access_fault vaddr=0x100000002 flags=40 "
     "flag_names=INSTRUCTION|HW_FAULT\n"},
    {{{KT_INHERIT_PRIORITY_START, 7, 0, 0, 0},
      {KT_INHERIT_PRIORITY, 7, THREAD_B, 0x18ff1810, 0x200}},
     "100 a: [kernel:sched] inherit_prio chain=7\n"
     "100 a inherit_prio -> 200 a inherit_prio\n"
     "200 a: [kernel:sched] inherit_prio chain=7 tid=1201 tid_type=user_mode old_effective_prio=16 "
     "new_effective_prio=24 old_inherited_prio=-1 new_inherited_prio=24\n"},
    {{{KT_FUTEX_WAIT, 0x2000, 1, THREAD_B, 0}, {KT_FUTEX_WOKE, 0x3000, 1, (uint32_t)-21, 0}},
     "100..200 a: [kernel:sched] futex_wait futex_id=0x100002000 new_owner_TID=1201 "
     "wait_result=-21 status=ZX_ERR_TIMED_OUT\n"
     "200 a: [kernel:sched] Thread_woke_from_futex_wait wait_result=-21 status=ZX_ERR_TIMED_OUT "
     "futex_id=0x100003000\n"},
    {{{KT_FUTEX_WAKE, 0x2000, 1, THREAD_B, 0x8000ff00}, {KT_FUTEX_WAKE, 8, 0, 0, 0x40000100}},
     "100 a: [kernel:sched] futex_wake futex_id=0x100002000 new_owner_TID=1201 count=4294967295 "
     "futex_was_active=true was_requeue=false\n"
     "200 a: [kernel:sched] futex_wake futex_id=0x8 new_owner_TID=0 count=1 "
     "futex_was_active=false was_requeue=true\n"},
    {{{KT_FUTEX_REQUEUE, 8, 0, 0, 0x80000200}},
     "100 a: [kernel:sched] futex_requeue futex_id=0x8 new_owner_TID=0 count=2 "
     "futex_was_active=true\n"},
    {{{KT_KERNEL_MUTEX_ACQUIRE, 64, 0, 0, 0}, {KT_KERNEL_MUTEX_RELEASE, 64, 4096, 2, 0}},
     "100 a: [kernel:sched] kernel_mutex_acquire mutex_id=64 tid=0 tid_type=none waiter_count=0\n"
     "200 a: [kernel:sched] kernel_mutex_release mutex_id=64 tid=4096 tid_type=kernel_mode "
     "waiter_count=2\n"},
    {{{KT_KERNEL_MUTEX_BLOCK, 64, THREAD_B, 1, USER_OWNED}},
     "100..100 a: [kernel:sched] kernel_mutex_block mutex_id=64 tid=1201 tid_type=user_mode "
     "waiter_count=1 unfinished=true\n"},
    {{{KT_PORT_CREATE, 3000, 0, 0, 0}, {KT_OBJECT_DELETE, 3000, 0, 0, 0}},
     "100 a: [kernel:ipc] port_create port=3000\n"
     "200 a: [kernel:lifecycle] object_delete object=3000\n"},
    {{{KT_THREAD_CREATE, 1301, PROCESS_Q, 0, 0}, {KT_THREAD_START, 1301, 0, 0, 0}},
     "100 a: [kernel:tasks] thread_create thread=1301 process=1200\n"
     "200 a: [kernel:tasks] thread_start thread=1301\n"},
    {{{KT_PROC_CREATE, 1300, 0, 0, 0}, {KT_PROC_START, 1301, 1300, 0, 0}},
     "100 a: [kernel:tasks] proc_create process=1300\n"
     "200 a: [kernel:tasks] proc_start thread=1301 process=1300\n"},
    {{{KT_THREAD_EXIT, 0, 0, 0, 0}, {KT_PROC_EXIT, PROCESS_P, 0, 0, 0}},
     "100 a: [kernel:tasks] thread_exit\n"
     "200 a: [kernel:tasks] proc_exit process=1100\n"},
    {{{KT_CHANNEL_CREATE, 2000, 2001, 0, 0}, {KT_PORT_QUEUE, 3000, 48, 0, 0}},
     "100 a: [kernel:ipc] channel_create channel0=2000 channel1=2001 options=0\n"
     "200 a: [kernel:ipc] port_queue port=3000 size=48\n"},
    {{{KT_CHANNEL_WRITE, 2000, 64, 2, 0}, {KT_CHANNEL_READ, 2000, 8, 1, 0}},
     "100 a: [kernel:channel] write channel=2000 num_bytes=64 num_handles=2\n"
     "200 a: [kernel:channel] read channel=2000 num_bytes=8 num_handles=1\n"},
    {{{KT_PORT_WAIT, 3000, 0, 0, 0}, {KT_PORT_WAIT_DONE, 3000, (uint32_t)-21, 0, 0}},
     "100..200 a: [kernel:ipc] port_wait object=3000 status=ZX_ERR_TIMED_OUT\n"},
    {{{KT_WAIT_ONE, 2000, 5, 2, 1}, {KT_WAIT_ONE_DONE, 2000, 0x01000002, (uint32_t)-21, 0}},
     "100..200 a: [kernel:ipc] wait_one object=2000 signals=READABLE|PEER_CLOSED "
     "deadline=4294967298 observed=WRITABLE|USER_SIGNAL_0 status=ZX_ERR_TIMED_OUT\n"},
    {{{KT_WAIT_ONE, 2000, 8, UINT32_MAX, INT32_MAX}, {KT_WAIT_ONE_DONE, 2000, 1 << 23, 0, 0}},
     "100..200 a: [kernel:ipc] wait_one object=2000 signals=SIGNALED "
     "deadline=9223372036854775807 observed=HANDLE_CLOSED status=ZX_ERR_CANCELED\n"},
    {{{KT_KWAIT_BLOCK, 1, 0x2000, 0, 0}, {KT_KWAIT_UNBLOCK, 1, 0x2000, (uint32_t)-502, 0}},
     "100..200 a: [kernel:sched] blocked queue=0x100002000 status=ZX_ERR_INTERNAL_INTR_KILLED\n"},
    {{{KT_KWAIT_WAKE, 1, 0x2000, 0, 0}}, "100 a: [kernel:sched] wake queue=0x100002000\n"},
    {{{KT_VCPU_ENTER, 0, 0, 0, 0}, {KT_VCPU_EXIT, 3, 0x2000, 1, 0}},
     "100..200 a: [kernel:vcpu] exit 0x3 exit_address=0x100002000\n"},
    {{{KT_VCPU_BLOCK, 1, 0, 0, 0}, {KT_VCPU_UNBLOCK, 1, 0, 0, 0}},
     "100..200 a: [kernel:vcpu] wait:port\n"},
    {{{KT_VCPU_BLOCK, 5, 0, 0, 0}, {KT_VCPU_UNBLOCK, 5, 0, 0, 0}},
     "100..200 a: [kernel:vcpu] meta 0x5\n"},
    {{{KT_IPT_START, 24, 0, 0x2000, 1}, {KT_IPT_CPU_INFO, 1, 6, 85, 4}},
     "100 a: [kernel:arch] ipt_start nominal_frequency=24 kernel_cr3=0x100002000\n"
     "200 a: [kernel:arch] ipt_cpu_info processor_type=1 family=6 model=85 stepping=4\n"},
    {{{KT_IPT_PROCESS_CREATE, 1300, 0, 0x2000, 1}, {KT_IPT_STOP, 0, 0, 0, 0}},
     "100 a: [kernel:arch] ipt_process_create process=1300 cr3=0x100002000\n"
     "200 a: [kernel:arch] ipt_stop\n"},
    {{{KT_EVENT(KT_ARCH, 0x204), 0, 0, 0, 0}, {KT_EVENT(KT_ARCH, 0x205), 0, 0, 0, 0}},
     "100 a: [kernel:arch] ipm_start\n"
     "200 a: [kernel:arch] ipm_stop\n"},
    {{{KT_EVENT(KT_ARCH, 0x2f0), 1, 2, 3, 4}},
     "100 a: [kernel:unknown] event 0x2f0 tag=0x802f004 tid=1101 a=0x1 b=0x2 c=0x3 d=0x4\n"},
};

static bool is_proved[LENGTH_OF(TABLE_NAMES)];

static void prove(struct capture *in, const char *expected)
{
    struct story *story = story_of(in, NULL);
    assert_story(story, EVERYTHING | CATEGORIES, expected);
    for (size_t i = 0; i < LENGTH_OF(TABLE_NAMES); i++) {
        char keys[80];
        snprintf(keys, sizeof keys, "events %s converted", TABLE_NAMES[i]);
        is_proved[i] |= story_reported(story, keys) > 0;
    }
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_DROPPED), 0);
    story_free(story);
}

TEST(records_of_32_bytes)
{
    for (size_t scene = 0; scene < LENGTH_OF(SCENES); scene++) {
        struct capture in = kt_start();
        for (size_t i = 0; i < 2 && SCENES[scene].quads[i].event != 0; i++) {
            const struct quad *quad = &SCENES[scene].quads[i];
            kt_quad(&in, 100 + 100 * i, quad->event, THREAD_A, quad->a, quad->b, quad->c, quad->d);
        }
        prove(&in, SCENES[scene].expected);
    }
}

TEST(switches_syscalls_and_interrupts)
{
    struct capture in = kt_start();
    kt_name(&in, KT_IRQ_NAME, 0x21, 0, "uart");
    kt_switch(&in, 100, 2, THREAD_IDLE, KT_READY, THREAD_A);
    for (uint32_t i = 0; i < 2; i++) {
        kt_enter(&in, 110 + 50 * i, 2, i == 0 ? SYS_NANOSLEEP : 0x77);
        kt_tiny(&in, 120 + 50 * i, KT_IRQ_ENTER, 2, 0x20 + i);
        kt_tiny(&in, 130 + 50 * i, KT_IRQ_EXIT, 2, 0x20 + i);
        kt_exit(&in, 140 + 50 * i, 2, i == 0 ? SYS_NANOSLEEP : 0x77);
    }
    kt_switch(&in, 200, 2, THREAD_A, KT_BLOCKED, THREAD_IDLE);
    prove(&in, "100..200 cpu 2 runs a, then blocked\n"
               "110..140 a: [kernel:syscall] nanosleep\n"
               "120..130 cpu-2: [kernel:irq] irq 0x20\n"
               "160..190 a: [kernel:syscall] syscall 0x77\n"
               "170..180 cpu-2: [kernel:irq] uart\n");
}

TEST(probes_of_each_size)
{
    struct capture in = kt_start();
    kt_probe(&in, 100, THREAD_A, 0);
    kt_named(&in, 200, (struct kt_named){KT_PROBE, 0, 1, THREAD_A, 1, {0x200000001}});
    kt_named(&in, 300, (struct kt_named){KT_PROBE, KT_ON_CPU, 0x7ff, 3, 2, {0x200000001, 9}});
    prove(&in, "100 a: [kernel:probe] ktrace_ready\n"
               "200 a: [kernel:probe] probe 0x1 arg0=1 arg1=2\n"
               "300 cpu-3: [kernel:probe] probe 0x7ff arg0=8589934593 arg1=9\n");
}

TEST(durations_flows_and_counters)
{
    struct capture in = kt_start();
    kt_name(&in, KT_PROBE_NAME, 1, 0, "work");
    const unsigned both = KT_BEGIN | KT_END;
    kt_named(&in, 100, (struct kt_named){KT_IPC, KT_BEGIN, 1, THREAD_A, 2, {3, 4}});
    kt_named(&in, 200, (struct kt_named){KT_IPC, KT_END, 1, THREAD_A, 0, {0}});
    kt_named(&in, 300, (struct kt_named){KT_SCHED, KT_FLOW | KT_BEGIN, 1, THREAD_A, 2, {0, 9}});
    kt_named(&in, 400, (struct kt_named){KT_SCHED, KT_FLOW | both | KT_ON_CPU, 1, 1, 2, {0, 9}});
    kt_named(&in, 500, (struct kt_named){KT_SCHED, KT_FLOW | KT_END, 1, THREAD_B, 2, {0, 9}});
    kt_named(&in, 600, (struct kt_named){KT_SCHED, both | KT_ON_CPU, 1, 1, 2, {3, UINT64_MAX}});
    prove(&in, "100..200 a: [kernel:ipc] work arg0=3 arg1=4\n"
               "300 a: [kernel:sched] work flow_id=0\n"
               "300 a work -> 400 cpu-1 work\n"
               "400 cpu-1: [kernel:sched] work flow_id=0\n"
               "400 cpu-1 work -> 500 b work\n"
               "500 b: [kernel:sched] work flow_id=0\n"
               "600 cpu-1: [kernel:sched] counter work 3 arg0=-1\n");
}

static void wrap(struct capture *in, enum kt_event event, const uint64_t *words, size_t count)
{
    const uint64_t tag = (uint64_t)GROUP_FXT << 20 | (uint64_t)event << 8 | (count + 1);
    for (size_t i = 0; i < 8 * (count + 1); i++)
        kt_raw(in, &(uint8_t){(uint8_t)((i < 8 ? tag : words[i / 8 - 1]) >> i % 8 * 8)}, 1);
}

TEST(wrapped_records)
{
    const uint64_t string_io[] = {0x0000000240010022, 0x6f69};
    const uint64_t instant_io[] = {0x4001400100000054, 100, PROCESS_P, THREAD_A, 0};
    struct capture in = kt_start();
    wrap(&in, KT_PROBE_NAME, string_io, LENGTH_OF(string_io));
    wrap(&in, KT_EVENT(KT_PROBE, 0x801), instant_io, LENGTH_OF(instant_io));
    prove(&in, "100 a: [io] io\n");
}

// After the tests above. The two left out stand for no usable record.
TEST(every_event_has_been_seen_to_give_output)
{
    for (size_t i = 0; i < LENGTH_OF(TABLE_NAMES); i++) {
        const char *name = TABLE_NAMES[i];
        if (!is_proved[i] && strcmp(name, "UNUSABLE") != 0 && strcmp(name, "GAP") != 0)
            fail_msg("no scene shows what %s becomes", name);
    }
}

TEST(every_event_is_in_the_manual)
{
    struct capture page = kt_load("../docs/trace.md");
    kt_raw(&page, NULL, 1);
    for (size_t i = 0; i < LENGTH_OF(TABLE_NAMES); i++) {
        char quoted[80];
        snprintf(quoted, sizeof quoted, "`%s`", TABLE_NAMES[i]);
        if (strstr((const char *)page.bytes, quoted) == NULL)
            fail_msg("docs/trace.md does not name %s", quoted);
    }
    kt_free(&page);
}

// testdata/README.md says what the guest did.
TEST(a_real_guests_exits_and_waits)
{
    static const struct {
        const char *words;
        size_t count;
    } slices[] = {
        {"[kernel:vcpu] exit:", 311},
        {"vcpu-0: [kernel:vcpu] exit:smc_instruction", 20},
        {"vcpu-1: [kernel:vcpu] exit:smc_instruction", 30},
        {"exit:system_instruction", 50},
        {"exit:data_abort", 3 * 50 + 2},
        {"exit:wfi_instruction exit_address=0x1070", 50},
        {"exit:instruction_abort", 1},
        {"exit:physical_interrupt", 8},
        {"[kernel:vcpu] wait:port\n", 50},
        {"[kernel:vcpu] wait:interrupt\n", 50},
        {"[kernel:vcpu]", 311 + 2 * 50},
    };
    struct capture in = kt_load("good-vcpu-arm64.ktrace");
    struct story *story = story_of(&in, NULL);
    for (size_t i = 0; i < LENGTH_OF(slices); i++)
        assert_int_equal(story_count(story, SLICES | CATEGORIES | ARGS, slices[i].words),
                         slices[i].count);
    assert_null(ktrace2fxt_warning(story->converter, 0));
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_of_32_bytes),
        cmocka_unit_test(switches_syscalls_and_interrupts),
        cmocka_unit_test(probes_of_each_size),
        cmocka_unit_test(durations_flows_and_counters),
        cmocka_unit_test(wrapped_records),
        cmocka_unit_test(every_event_has_been_seen_to_give_output),
        cmocka_unit_test(every_event_is_in_the_manual),
        cmocka_unit_test(a_real_guests_exits_and_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
