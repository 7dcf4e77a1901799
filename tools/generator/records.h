// Writes records to standard output as the kernel of May 2019 lays them out, and counts them.
#ifndef GENERATOR_RECORDS_H
#define GENERATOR_RECORDS_H

#include <stdint.h>

// A tag without its length: the group, then the event number.
enum tag {
    VERSION = 0x01000,
    TICKS_PER_MS = 0x01001,
    KTHREAD_NAME = 0x01020,
    THREAD_NAME = 0x01021,
    PROC_NAME = 0x01022,
    SYSCALL_NAME = 0x01023,
    PROBE_NAME = 0x01025,
    VCPU_META = 0x01026,
    VCPU_EXIT_META = 0x01027,
    IRQ_ENTER = 0x20030,
    IRQ_EXIT = 0x20031,
    SYSCALL_ENTER = 0x20032,
    SYSCALL_EXIT = 0x20033,
    PAGE_FAULT = 0x20034,
    PAGE_FAULT_EXIT = 0x20035,
    CONTEXT_SWITCH = 0x04040,
    INHERIT_PRIORITY_START = 0x04041,
    INHERIT_PRIORITY = 0x04042,
    OBJECT_DELETE = 0x02100,
    THREAD_CREATE = 0x08110,
    THREAD_START = 0x08111,
    PROC_CREATE = 0x08120,
    PROC_START = 0x08121,
    PROC_EXIT = 0x08122,
    CHANNEL_CREATE = 0x10130,
    CHANNEL_WRITE = 0x10131,
    CHANNEL_READ = 0x10132,
    PORT_WAIT = 0x10140,
    PORT_WAIT_DONE = 0x10141,
    WAIT_ONE = 0x10150,
    WAIT_ONE_DONE = 0x10151,
    KWAIT_BLOCK = 0x04160,
    KWAIT_WAKE = 0x04161,
    KWAIT_UNBLOCK = 0x04162,
    IPT_PROCESS_CREATE = 0x80203,
};

struct fields {
    uint32_t a, b, c, d;
};

// The output becomes today's FXT. The counts stay those of the records that it restates.
void records_restate(void);

void write_quad(enum tag tag, uint32_t tid, uint64_t ticks, struct fields fields);
void write_tiny(enum tag tag, uint32_t cpu, uint32_t number, uint64_t ticks);
void write_name(enum tag tag, uint32_t id, uint32_t owner, const char *name);

// The first half of a record, as when a transfer breaks off. It is not counted.
void write_cut_record(uint64_t ticks);

uint64_t records_written(void);

// Flushes the output, and prints the counts to standard error as JSON.
void records_finish(void);

#endif
