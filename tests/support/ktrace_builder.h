// Builds ktrace buffers of May 2019 for tests. The layouts are written out from the format's
// description and share nothing with src/ktrace, so a fault there cannot hide.
#ifndef SUPPORT_KTRACE_BUILDER_H
#define SUPPORT_KTRACE_BUILDER_H

#include <stddef.h>
#include <stdint.h>

// Starts as all zeros.
struct capture {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    uint64_t records; // raw bytes do not count
};

enum kt_group {
    KT_META = 0x01,
    KT_LIFECYCLE = 0x02,
    KT_SCHED = 0x04,
    KT_TASKS = 0x08,
    KT_IPC = 0x10,
    KT_IRQ = 0x20,
    KT_PROBE = 0x40,
    KT_ARCH = 0x80,
};

// Each is a tag with no length, shifted down by 8 bits: the group, then the number.
enum kt_event {
    KT_VERSION = 0x01000,
    KT_TICKS_PER_MS = 0x01001,
    KT_KTHREAD_NAME = 0x01020,
    KT_THREAD_NAME = 0x01021,
    KT_PROC_NAME = 0x01022,
    KT_SYSCALL_NAME = 0x01023,
    KT_IRQ_NAME = 0x01024,
    KT_PROBE_NAME = 0x01025,
    KT_VCPU_META = 0x01026,
    KT_VCPU_EXIT_META = 0x01027,
    KT_IRQ_ENTER = 0x20030,
    KT_IRQ_EXIT = 0x20031,
    KT_SYSCALL_ENTER = 0x20032,
    KT_SYSCALL_EXIT = 0x20033,
    KT_PAGE_FAULT = 0x20034,
    KT_PAGE_FAULT_EXIT = 0x20035,
    KT_CONTEXT_SWITCH = 0x04040,
    KT_INHERIT_PRIORITY_START = 0x04041,
    KT_INHERIT_PRIORITY = 0x04042,
    KT_FUTEX_WAIT = 0x04043,
    KT_FUTEX_WOKE = 0x04044,
    KT_FUTEX_WAKE = 0x04045,
    KT_FUTEX_REQUEUE = 0x04046,
    KT_KERNEL_MUTEX_ACQUIRE = 0x04047,
    KT_KERNEL_MUTEX_RELEASE = 0x04048,
    KT_KERNEL_MUTEX_BLOCK = 0x04049,
    KT_OBJECT_DELETE = 0x02100,
    KT_THREAD_CREATE = 0x08110,
    KT_THREAD_START = 0x08111,
    KT_THREAD_EXIT = 0x08112,
    KT_PROC_CREATE = 0x08120,
    KT_PROC_START = 0x08121,
    KT_PROC_EXIT = 0x08122,
    KT_CHANNEL_CREATE = 0x10130,
    KT_CHANNEL_WRITE = 0x10131,
    KT_CHANNEL_READ = 0x10132,
    KT_PORT_WAIT = 0x10140,
    KT_PORT_WAIT_DONE = 0x10141,
    KT_PORT_CREATE = 0x10142,
    KT_PORT_QUEUE = 0x10143,
    KT_WAIT_ONE = 0x10150,
    KT_WAIT_ONE_DONE = 0x10151,
    KT_KWAIT_BLOCK = 0x04160,
    KT_KWAIT_WAKE = 0x04161,
    KT_KWAIT_UNBLOCK = 0x04162,
    KT_VCPU_ENTER = 0x08170,
    KT_VCPU_EXIT = 0x08171,
    KT_VCPU_BLOCK = 0x08172,
    KT_VCPU_UNBLOCK = 0x08173,
    KT_IPT_START = 0x80200,
    KT_IPT_CPU_INFO = 0x80201,
    KT_IPT_STOP = 0x80202,
    KT_IPT_PROCESS_CREATE = 0x80203,
};

// Any other event, such as an unknown one.
#define KT_EVENT(group, number) ((enum kt_event)((group) << 12 | (number)))

enum kt_flag {
    KT_ON_CPU = 1,
    KT_BEGIN = 2,
    KT_END = 4,
    KT_FLOW = 8,
};

enum kt_state {
    KT_READY = 1,
    KT_BLOCKED = 3,
    KT_READ_LOCKED = 4,
    KT_SLEEPING = 5,
    KT_SUSPENDED = 6,
    KT_DEAD = 7,
};

// What kt_start() names. Threads a and c are in process p, b and d in process q. A thread is given
// by its koid or, from KT_KERNEL_BASE up, is a kernel thread given by its address.
enum kt_cast {
    PROCESS_P = 1100,
    THREAD_A = 1101,
    THREAD_C = 1102,
    PROCESS_Q = 1200,
    THREAD_B = 1201,
    THREAD_D = 1202,
    KT_KERNEL_BASE = 0x60000000,
    THREAD_DPC = 0x60001000,
    THREAD_REAPER = 0x60002000,
    THREAD_IDLE = 0x70000000, // kt_switch() turns it into the CPU's own idle thread
};

enum kt_syscall {
    SYS_NANOSLEEP = 1,
    SYS_CHANNEL_READ,
    SYS_CHANNEL_WRITE,
    SYS_CHANNEL_CALL_NORETRY,
    SYS_OBJECT_WAIT_ONE,
    SYS_PORT_WAIT,
    SYS_FUTEX_WAIT,
    SYS_THREAD_EXIT,
};

enum {
    KT_CPUS = 4,
    KT_TIMER_VECTOR = 0xf1,
    KT_EXIT_CPUID = 2,
};

// The start of an x86 trace whose tick is a nanosecond: the header, then both lists of names.
struct capture kt_start(void);
void kt_free(struct capture *capture);

// A file of testdata/, such as "good-tiny.ktrace".
struct capture kt_load(const char *name);

void kt_header(struct capture *capture, uint64_t ticks_per_ms);
// What a rewind logs: syscalls, probe 0 as "ktrace_ready", and x86's VCPU codes.
void kt_kernel_names(struct capture *capture);
// What a start logs: the cast, with the idle threads of KT_CPUS CPUs. A repeat shows a pause.
void kt_live_names(struct capture *capture);

// ---- Each of these adds one record, and returns its offset ----

size_t kt_raw(struct capture *capture, const void *bytes, size_t size); // NULL gives zeros
size_t kt_name(struct capture *capture, enum kt_event event, uint32_t id, uint32_t arg,
               const char *text);
size_t kt_tiny(struct capture *capture, uint64_t ticks, enum kt_event event, uint8_t cpu,
               uint32_t number);
size_t kt_quad(struct capture *capture, uint64_t ticks, enum kt_event event, uint32_t tid,
               uint32_t a, uint32_t b, uint32_t c, uint32_t d);

// Idle has priority 0 and every other thread 16.
size_t kt_switch(struct capture *capture, uint64_t ticks, uint8_t cpu, uint32_t outgoing,
                 unsigned state, uint32_t incoming);

struct kt_named {
    enum kt_group group;
    unsigned flags;
    uint32_t name;
    uint32_t owner; // a thread, or with KT_ON_CPU a CPU
    size_t words;   // of payload: 0, 1 or 2
    uint64_t payload[2];
};

size_t kt_named(struct capture *capture, uint64_t ticks, struct kt_named event);

// ---- Short forms ----

size_t kt_enter(struct capture *capture, uint64_t ticks, uint8_t cpu, uint32_t syscall);
size_t kt_exit(struct capture *capture, uint64_t ticks, uint8_t cpu, uint32_t syscall);
size_t kt_probe(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t name);
size_t kt_channel(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t end0,
                  uint32_t end1);
size_t kt_write(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t end,
                uint32_t bytes);
size_t kt_read(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t end, uint32_t bytes);
size_t kt_delete(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t object);

#endif
