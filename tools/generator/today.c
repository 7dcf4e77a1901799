#include "today.h"

#include "machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KOIDS = 1 << 20, // that can be alive at once
    FIRST_CPU_TID = 900,
    FIRST_IDLE_TID = 100,
    PAGE_FAULT_VECTOR = 14,
};

enum event_type {
    BEGIN = 2,
    END,
    COMPLETE,
    FLOW_BEGIN = 8,
    FLOW_END = 10,
};

// The index of each of `texts`.
enum text {
    SYSCALL = 1,
    IRQ,
    IRQ_NAME,
    IRQ_NUMBER,
    VM,
    FAULT,
    VADDR,
    IPC,
    MESSAGE,
    MESSAGE_FLOW,
    PROCESS,
    OUTGOING_WEIGHT,
    INCOMING_WEIGHT,
    WEIGHT,
    FIRST_SYSCALL,
};

static const char *const texts[] = {
    "kernel:syscall",  "kernel:irq",  "irq",     "irq #",
    "kernel:vm",       "page_fault",  "vaddr",   "kernel:ipc",
    "ChannelMessage",  "ChannelFlow", "process", "outgoing_weight",
    "incoming_weight", "weight",
};

static struct ring {
    FILE *file;
    uint32_t tid;   // that runs; 0 if it is idle
    uint64_t since; // of its interrupt or fault
} rings[MAX_CPUS];

// A thread, or a channel's end.
static struct object {
    uint32_t owner; // its process, or its peer
    uint32_t cpu;
    uint32_t written, read;
    bool is_ready;
} objects[KOIDS];

static uint32_t cpu_count;

static void require(bool is_done)
{
    if (!is_done) {
        perror("generate-ktrace");
        exit(EXIT_FAILURE);
    }
}

static void put(uint32_t cpu, const uint64_t *words, size_t count)
{
    uint8_t bytes[128];
    for (size_t i = 0; i < count * 8; i++)
        bytes[i] = (uint8_t)((words[i / 8] | (i < 8 ? count << 4 : 0)) >> i % 8 * 8);
    require(rings[cpu].file != NULL || (rings[cpu].file = tmpfile()) != NULL);
    require(fwrite(bytes, 8, count, rings[cpu].file) == count);
}

#define PUT(cpu, ...)                                                                              \
    put(cpu, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / 8)

// Returns the number of words.
static size_t pack(uint64_t *words, const char *text)
{
    for (size_t i = 0; text[i] != '\0'; i++)
        words[i / 8] |= (uint64_t)text[i] << i % 8 * 8;
    return (strlen(text) + 7) / 8;
}

static void put_string(uint64_t index, const char *text)
{
    uint64_t words[8] = {2 | index << 16 | (uint64_t)strlen(text) << 32};
    put(0, words, 1 + pack(words + 1, text));
}

static void put_object(bool is_thread, uint32_t koid, uint32_t pid, const char *name)
{
    uint64_t words[12] = {7 | (is_thread ? 2 << 16 | UINT64_C(1) << 40 : 1 << 16) |
                              (0x8000 | (uint64_t)strlen(name)) << 24,
                          koid};
    const size_t count = 2 + pack(words + 2, name);
    words[count] = 8 | 2 << 4 | PROCESS << 16;
    words[count + 1] = pid;
    put(0, words, is_thread ? count + 2 : count);
}

static uint64_t event(enum event_type type, uint64_t args, uint64_t category, uint64_t name)
{
    return 4 | (uint64_t)type << 16 | args << 20 | category << 32 | name << 48;
}

static uint64_t weight(uint64_t name, uint32_t tid)
{
    return 1 | 1 << 4 | name << 16 | (tid != 0 ? UINT64_C(1000) : UINT64_C(1) << 31) << 32;
}

static void put_switch(uint32_t tid, uint64_t ticks, struct fields fields)
{
    const uint64_t cpu = fields.b & 0xff;
    const uint32_t old_state = fields.b >> 8 & 0xff;
    const uint64_t state = old_state == STATE_READY ? 0 : old_state == STATE_DEATH ? 5 : 3;
    if (fields.a != 0 && !objects[fields.a % KOIDS].is_ready)
        PUT((uint32_t)cpu, 8 | 1 << 16 | cpu << 20 | UINT64_C(2) << 60, ticks - 100, fields.a,
            weight(WEIGHT, fields.a));
    PUT((uint32_t)cpu, 8 | 2 << 16 | cpu << 20 | state << 36 | UINT64_C(1) << 60, ticks,
        tid != 0 ? tid : FIRST_IDLE_TID + cpu, fields.a != 0 ? fields.a : FIRST_IDLE_TID + cpu,
        weight(OUTGOING_WEIGHT, tid), weight(INCOMING_WEIGHT, fields.a));
    objects[tid % KOIDS].is_ready = state == 0;
    objects[fields.a % KOIDS].cpu = (uint32_t)cpu;
    rings[cpu].tid = fields.a;
}

void today_quad(enum tag tag, uint32_t tid, uint64_t ticks, struct fields fields)
{
    const uint32_t cpu = objects[tid % KOIDS].cpu;
    const uint32_t pid = objects[tid % KOIDS].owner;
    struct object *end = &objects[fields.a % KOIDS];
    if (tag == TICKS_PER_MS) {
        PUT(0, UINT64_C(0x0016547846040010));
        PUT(0, 1, fields.a * UINT64_C(1000));
        for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++)
            put_string(i + 1, texts[i]);
    } else if (tag == CONTEXT_SWITCH) {
        put_switch(tid, ticks, fields);
    } else if (tag == PAGE_FAULT_EXIT) {
        PUT(cpu, event(COMPLETE, 1, VM, FAULT), rings[cpu].since, pid, tid,
            7 | 2 << 4 | VADDR << 16, (uint64_t)fields.a << 32 | fields.b, ticks);
    } else if (tag == CHANNEL_CREATE) {
        *end = (struct object){.owner = fields.b};
        objects[fields.b % KOIDS] = (struct object){.owner = fields.a};
    } else if (tag == CHANNEL_WRITE || tag == CHANNEL_READ) {
        const uint64_t flow = tag == CHANNEL_WRITE ? (uint64_t)end->owner << 32 | end->written++
                                                   : (uint64_t)fields.a << 32 | end->read++;
        PUT(cpu, event(BEGIN, 0, IPC, MESSAGE), ticks, pid, tid);
        PUT(cpu, event(tag == CHANNEL_WRITE ? FLOW_BEGIN : FLOW_END, 0, IPC, MESSAGE_FLOW), ticks,
            pid, tid, flow);
        PUT(cpu, event(END, 0, IPC, MESSAGE), ticks, pid, tid);
    }
}

void today_tiny(enum tag tag, uint32_t cpu, uint32_t number, uint64_t ticks)
{
    struct ring *ring = &rings[cpu];
    if (tag == IRQ_ENTER)
        ring->since = ticks;
    else if (tag == IRQ_EXIT && number != PAGE_FAULT_VECTOR)
        PUT(cpu, event(COMPLETE, 1, IRQ, IRQ_NAME), ring->since, 0, FIRST_CPU_TID + cpu,
            4 | 2 << 4 | IRQ_NUMBER << 16, number, ticks);
    else if (tag != IRQ_EXIT)
        PUT(cpu, event(tag == SYSCALL_ENTER ? BEGIN : END, 0, SYSCALL, FIRST_SYSCALL + number),
            ticks, objects[ring->tid % KOIDS].owner, ring->tid);
}

void today_name(enum tag tag, uint32_t id, uint32_t owner, const char *name)
{
    if (tag == SYSCALL_NAME) {
        put_string(FIRST_SYSCALL + id, name);
    } else if (tag == KTHREAD_NAME) {
        char track[16];
        snprintf(track, sizeof track, "cpu-%u", (unsigned)cpu_count);
        put_object(true, FIRST_CPU_TID + cpu_count, 0, track);
        put_object(true, FIRST_IDLE_TID + cpu_count++, 0, name);
    } else if (tag == THREAD_NAME || tag == PROC_NAME) {
        objects[id % KOIDS].owner = owner;
        put_object(tag == THREAD_NAME, id, owner, name);
    }
}

void today_finish(void)
{
    for (struct ring *ring = rings; ring < rings + MAX_CPUS; ring++) {
        if (ring->file == NULL)
            continue;
        require(fseek(ring->file, 0, SEEK_SET) == 0);
        uint8_t bytes[1 << 16];
        for (size_t size = 0; (size = fread(bytes, 1, sizeof bytes, ring->file)) > 0;)
            require(fwrite(bytes, 1, size, stdout) == size);
        require(ferror(ring->file) == 0 && fflush(stdout) == 0);
    }
}
