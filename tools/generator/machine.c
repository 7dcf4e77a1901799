#include "machine.h"

#include <stdio.h>

enum {
    FIRST_KOID = 1024,
    TICKS_IN_A_MS = 2400000,
};

static uint32_t idle_address(const struct cpu *cpu)
{
    return 0x00400000 + cpu->number * 0x1000;
}

void machine_boot(struct machine *machine, uint32_t cpu_count)
{
    // The last three are never called. A reader dates the kernel by them.
    static const char *const syscalls[] = {
        "clock_get",      "vmo_read",           "vmo_write",      "object_signal", "event_create",
        "handle_close",   "object_wait_one",    "channel_create", "channel_read",  "channel_write",
        "port_queue",     "port_wait",          "futex_wait",     "futex_wake",    "process_create",
        "process_start",  "thread_create",      "thread_start",   "thread_exit",   "port_cancel",
        "job_set_policy", "pager_supply_pages",
    };
    *machine = (struct machine){
        .ticks = UINT64_C(3000000000),
        .random_state = 1,
        .next_koid = FIRST_KOID,
        .cpu_count = cpu_count,
    };
    write_quad(VERSION, 0, 0, (struct fields){.a = 0x00020000});
    write_quad(TICKS_PER_MS, 0, 0, (struct fields){.a = TICKS_IN_A_MS});
    for (uint32_t i = 0; i < sizeof syscalls / sizeof syscalls[0]; i++)
        write_name(SYSCALL_NAME, i, 0, syscalls[i]);
    write_name(PROBE_NAME, 0, 0, "ktrace_ready");
    write_name(VCPU_META, 0, 0, "wait:interrupt");
    write_name(VCPU_EXIT_META, 2, 0, "exit:cpuid");
    for (uint32_t i = 0; i < cpu_count; i++) {
        machine->cpus[i] = (struct cpu){.number = i, .ticks = machine->ticks};
        char name[32];
        snprintf(name, sizeof name, "idle %u", (unsigned)i);
        write_name(KTHREAD_NAME, idle_address(&machine->cpus[i]), 0, name);
    }
}

uint32_t random_below(struct machine *machine, uint32_t limit)
{
    machine->random_state = machine->random_state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)((machine->random_state >> 32) * limit >> 32);
}

void queue_push_front(struct queue *queue, struct thread *thread)
{
    if (queue->first == NULL)
        queue->last = thread;
    thread->next = queue->first;
    queue->first = thread;
}

void queue_push_back(struct queue *queue, struct thread *thread)
{
    thread->next = NULL;
    if (queue->first == NULL)
        queue->first = thread;
    else
        queue->last->next = thread;
    queue->last = thread;
}

struct thread *queue_pop(struct queue *queue)
{
    struct thread *thread = queue->first;
    if (thread != NULL)
        queue->first = thread->next;
    return thread;
}

static uint64_t read_clock(struct machine *machine, struct cpu *cpu)
{
    machine->ticks += 500 + random_below(machine, 5000);
    cpu->ticks = machine->ticks;
    return cpu->ticks;
}

void log_quad(struct machine *machine, struct cpu *cpu, enum tag tag, struct fields fields)
{
    write_quad(tag, cpu->thread != NULL ? cpu->thread->tid : 0, read_clock(machine, cpu), fields);
}

void log_tiny(struct machine *machine, struct cpu *cpu, enum tag tag, uint32_t number)
{
    write_tiny(tag, cpu->number, number, read_clock(machine, cpu));
}

void reschedule(struct machine *machine, struct cpu *cpu, enum thread_state outgoing_state)
{
    const struct thread *outgoing = cpu->thread;
    struct thread *incoming = queue_pop(&machine->ready);
    struct fields fields = {
        .b = cpu->number | (uint32_t)outgoing_state << 8,
        .c = idle_address(cpu),
        .d = idle_address(cpu),
    };
    if (outgoing != NULL) {
        fields.b |= PRIORITY << 16;
        fields.c = outgoing->address;
    }
    if (incoming != NULL) {
        fields.a = incoming->tid;
        fields.b |= PRIORITY << 24;
        fields.d = incoming->address;
    }
    log_quad(machine, cpu, CONTEXT_SWITCH, fields);
    cpu->thread = incoming;
}
