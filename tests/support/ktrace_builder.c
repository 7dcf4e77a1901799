#include "support/ktrace_builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_NAME = 31,
    THREAD_STRUCT_SIZE = 0x400,
    DEFAULT_PRIORITY = 16,
};

size_t kt_raw(struct capture *capture, const void *bytes, size_t size)
{
    const size_t offset = capture->size;
    if (offset + size >= capture->capacity) {
        capture->capacity = 2 * (offset + size) + 64;
        uint8_t *grown = realloc(capture->bytes, capture->capacity);
        if (grown == NULL)
            abort();
        capture->bytes = grown;
    }
    if (bytes != NULL)
        memcpy(capture->bytes + offset, bytes, size);
    else
        memset(capture->bytes + offset, 0, size);
    capture->size += size;
    return offset;
}

void kt_free(struct capture *capture)
{
    free(capture->bytes);
    *capture = (struct capture){0};
}

struct capture kt_load(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", TESTDATA_DIR, name);
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        perror(path);
        abort();
    }
    struct capture capture = {0};
    uint8_t piece[4096];
    for (size_t size = sizeof piece; size == sizeof piece;) {
        size = fread(piece, 1, sizeof piece, file);
        kt_raw(&capture, piece, size);
    }
    fclose(file);
    return capture;
}

static void put_number(struct capture *capture, uint64_t value, size_t size)
{
    uint8_t bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
    kt_raw(capture, bytes, size);
}

static size_t start_record(struct capture *capture, enum kt_event event, unsigned flags,
                           size_t size, uint32_t id)
{
    const size_t offset = capture->size;
    put_number(capture, (uint64_t)event << 8 | flags << 4 | size / 8, 4);
    put_number(capture, id, 4);
    capture->records++;
    return offset;
}

size_t kt_name(struct capture *capture, enum kt_event event, uint32_t id, uint32_t arg,
               const char *text)
{
    const size_t length = strnlen(text, LONGEST_NAME);
    const size_t size = (13 + length + 7) / 8 * 8;
    const size_t offset = start_record(capture, event, 0, size, id);
    put_number(capture, arg, 4);
    kt_raw(capture, text, length);
    kt_raw(capture, NULL, size - 12 - length);
    return offset;
}

size_t kt_tiny(struct capture *capture, uint64_t ticks, enum kt_event event, uint8_t cpu,
               uint32_t number)
{
    const size_t offset = start_record(capture, event, 0, 16, number << 8 | cpu);
    put_number(capture, ticks, 8);
    return offset;
}

size_t kt_quad(struct capture *capture, uint64_t ticks, enum kt_event event, uint32_t tid,
               uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    const size_t offset = start_record(capture, event, 0, 32, tid);
    put_number(capture, ticks, 8);
    put_number(capture, (uint64_t)b << 32 | a, 8);
    put_number(capture, (uint64_t)d << 32 | c, 8);
    return offset;
}

static uint32_t koid_of(uint32_t thread)
{
    return thread < KT_KERNEL_BASE ? thread : 0;
}

static uint32_t address_of(uint32_t thread, uint32_t cpu)
{
    if (thread == THREAD_IDLE)
        return THREAD_IDLE + cpu * THREAD_STRUCT_SIZE;
    return thread < KT_KERNEL_BASE ? 0x80000000 + thread * THREAD_STRUCT_SIZE : thread;
}

static uint32_t priority_of(uint32_t thread)
{
    return thread == THREAD_IDLE ? 0 : DEFAULT_PRIORITY;
}

size_t kt_switch(struct capture *capture, uint64_t ticks, uint8_t cpu, uint32_t outgoing,
                 unsigned state, uint32_t incoming)
{
    const uint32_t word =
        cpu | state << 8 | priority_of(outgoing) << 16 | priority_of(incoming) << 24;
    return kt_quad(capture, ticks, KT_CONTEXT_SWITCH, koid_of(outgoing), koid_of(incoming), word,
                   address_of(outgoing, cpu), address_of(incoming, cpu));
}

size_t kt_named(struct capture *capture, uint64_t ticks, struct kt_named event)
{
    const size_t offset = start_record(capture, KT_EVENT(event.group, 0x800 | event.name),
                                       event.flags, 16 + 8 * event.words, event.owner);
    put_number(capture, ticks, 8);
    for (size_t i = 0; i < event.words; i++)
        put_number(capture, event.payload[i], 8);
    return offset;
}

void kt_header(struct capture *capture, uint64_t ticks_per_ms)
{
    kt_quad(capture, 0, KT_VERSION, 0, 0x00020000, 0, 0, 0);
    kt_quad(capture, 0, KT_TICKS_PER_MS, 0, (uint32_t)ticks_per_ms, (uint32_t)(ticks_per_ms >> 32),
            0, 0);
}

void kt_kernel_names(struct capture *capture)
{
    // The last three date the kernel.
    static const char *const syscalls[] = {
        "clock_get",       "nanosleep",  "channel_read", "channel_write", "channel_call_noretry",
        "object_wait_one", "port_wait",  "futex_wait",   "thread_exit",   "pager_supply_pages",
        "job_set_policy",  "port_cancel"};
    for (uint32_t i = 0; i < sizeof syscalls / sizeof syscalls[0]; i++)
        kt_name(capture, KT_SYSCALL_NAME, i, 0, syscalls[i]);
    kt_name(capture, KT_PROBE_NAME, 0, 0, "ktrace_ready");
    kt_name(capture, KT_VCPU_META, 0, 0, "wait:interrupt");
    kt_name(capture, KT_VCPU_META, 1, 0, "wait:port");
    kt_name(capture, KT_VCPU_EXIT_META, KT_EXIT_CPUID, 0, "exit:cpuid");
}

void kt_live_names(struct capture *capture)
{
    kt_name(capture, KT_PROC_NAME, PROCESS_P, 0, "p");
    kt_name(capture, KT_PROC_NAME, PROCESS_Q, 0, "q");
    kt_name(capture, KT_THREAD_NAME, THREAD_A, PROCESS_P, "a");
    kt_name(capture, KT_THREAD_NAME, THREAD_B, PROCESS_Q, "b");
    kt_name(capture, KT_THREAD_NAME, THREAD_C, PROCESS_P, "c");
    kt_name(capture, KT_THREAD_NAME, THREAD_D, PROCESS_Q, "d");
    kt_name(capture, KT_KTHREAD_NAME, THREAD_DPC, 0, "dpc");
    kt_name(capture, KT_KTHREAD_NAME, THREAD_REAPER, 0, "reaper");
    for (uint32_t cpu = 0; cpu < KT_CPUS; cpu++) {
        char name[16];
        snprintf(name, sizeof name, "idle %u", (unsigned)cpu);
        kt_name(capture, KT_KTHREAD_NAME, address_of(THREAD_IDLE, cpu), 0, name);
    }
}

struct capture kt_start(void)
{
    struct capture capture = {0};
    kt_header(&capture, 1000000);
    kt_kernel_names(&capture);
    kt_live_names(&capture);
    return capture;
}

size_t kt_enter(struct capture *capture, uint64_t ticks, uint8_t cpu, uint32_t syscall)
{
    return kt_tiny(capture, ticks, KT_SYSCALL_ENTER, cpu, syscall);
}

size_t kt_exit(struct capture *capture, uint64_t ticks, uint8_t cpu, uint32_t syscall)
{
    return kt_tiny(capture, ticks, KT_SYSCALL_EXIT, cpu, syscall);
}

size_t kt_probe(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t name)
{
    return kt_named(capture, ticks,
                    (struct kt_named){.group = KT_PROBE, .name = name, .owner = tid});
}

size_t kt_channel(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t end0,
                  uint32_t end1)
{
    return kt_quad(capture, ticks, KT_CHANNEL_CREATE, tid, end0, end1, 0, 0);
}

size_t kt_write(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t end, uint32_t bytes)
{
    return kt_quad(capture, ticks, KT_CHANNEL_WRITE, tid, end, bytes, 0, 0);
}

size_t kt_read(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t end, uint32_t bytes)
{
    return kt_quad(capture, ticks, KT_CHANNEL_READ, tid, end, bytes, 0, 0);
}

size_t kt_delete(struct capture *capture, uint64_t ticks, uint32_t tid, uint32_t object)
{
    return kt_quad(capture, ticks, KT_OBJECT_DELETE, tid, object, 0, 0, 0);
}
