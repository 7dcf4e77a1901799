// A simulated Zircon machine: its CPUs, threads and scheduler, and the records that they log.
#ifndef GENERATOR_MACHINE_H
#define GENERATOR_MACHINE_H

#include "records.h"

#include <stdbool.h>

enum {
    MAX_CPUS = 32,
    MAX_LIVE_THREADS = 65536,
    KERNEL_ADDRESS_HIGH = -128, // the upper word of a kernel address
    PRIORITY = 16,
};

enum thread_state {
    STATE_READY = 1,
    STATE_BLOCKED = 3,
    STATE_DEATH = 7,
};

// machine.c has their names.
enum syscall {
    CLOCK_GET,
    VMO_READ,
    VMO_WRITE,
    OBJECT_SIGNAL,
    EVENT_CREATE,
    HANDLE_CLOSE,
    OBJECT_WAIT_ONE,
    CHANNEL_CREATE_CALL,
    CHANNEL_READ_CALL,
    CHANNEL_WRITE_CALL,
    PORT_QUEUE_CALL,
    PORT_WAIT_CALL,
    FUTEX_WAIT_CALL,
    FUTEX_WAKE_CALL,
    PROCESS_CREATE_CALL,
    PROCESS_START_CALL,
    THREAD_CREATE_CALL,
    THREAD_START_CALL,
    THREAD_EXIT_CALL,
    NO_SYSCALL,
};

// Each process has two threads, joined by a channel.
struct thread {
    uint32_t tid;
    uint32_t pid;
    uint32_t address;
    uint32_t channel;
    uint32_t port;
    uint32_t messages_sent;
    uint32_t messages_read;
    enum syscall blocked_in; // until it runs again
    bool is_waiting;         // until it is woken
    bool has_timed_out;
    bool is_dead;
    struct thread *peer;
    struct thread *next; // in a queue
};

struct queue {
    struct thread *first;
    struct thread *last;
};

struct cpu {
    uint32_t number;
    uint64_t ticks;        // of its last record
    struct thread *thread; // NULL when idle
};

struct machine {
    uint64_t ticks;
    uint64_t random_state;
    uint32_t next_koid;
    uint32_t cpu_count;
    struct cpu cpus[MAX_CPUS];
    struct queue ready;
};

// Logs what starts every trace.
void machine_boot(struct machine *machine, uint32_t cpu_count);

// The same numbers on every run, each below `limit`.
uint32_t random_below(struct machine *machine, uint32_t limit);

void queue_push_front(struct queue *queue, struct thread *thread);
void queue_push_back(struct queue *queue, struct thread *thread);
struct thread *queue_pop(struct queue *queue); // NULL if empty

void log_quad(struct machine *machine, struct cpu *cpu, enum tag tag, struct fields fields);
void log_tiny(struct machine *machine, struct cpu *cpu, enum tag tag, uint32_t number);

// Gives the CPU to the first ready thread, or to its idle thread.
void reschedule(struct machine *machine, struct cpu *cpu, enum thread_state outgoing_state);

#endif
