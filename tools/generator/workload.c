#include "workload.h"

#include "machine.h"

#include <stdio.h>

enum {
    VECTOR_PAGE_FAULT = 14,
    VECTOR_TIMER = 0xf1,
    VECTOR_RESCHEDULE = 0xf5,
    SIGNAL_READABLE = 1,
    SIGNAL_PEER_CLOSED = 4,
    STATUS_TIMED_OUT = -21,
    FAULT_USER_WRITE = 0x33,
    LAST_OF_CHAIN = 1 << 9,
    THREAD_STRUCT_SIZE = 0x400,
};

static struct machine machine;
static struct thread threads[MAX_LIVE_THREADS];
static struct queue sleepers; // blocked on a port or a futex
static uint32_t unread_channel;
static uint32_t chain_count;
static uint64_t threads_made;
static uint64_t threads_ended;
static uint64_t unread_written;

static void enter(struct cpu *cpu, enum syscall syscall)
{
    log_tiny(&machine, cpu, SYSCALL_ENTER, syscall);
}

static void leave(struct cpu *cpu, enum syscall syscall)
{
    log_tiny(&machine, cpu, SYSCALL_EXIT, syscall);
}

static void note(struct cpu *cpu, enum tag tag, struct fields fields)
{
    log_quad(&machine, cpu, tag, fields);
}

static void call(struct cpu *cpu, enum syscall syscall, enum tag tag, struct fields fields)
{
    enter(cpu, syscall);
    note(cpu, tag, fields);
    leave(cpu, syscall);
}

static void interrupt(struct cpu *cpu, uint32_t vector)
{
    log_tiny(&machine, cpu, IRQ_ENTER, vector);
    log_tiny(&machine, cpu, IRQ_EXIT, vector);
}

// ---- Waiting and waking ----

static struct fields wait_queue(const struct thread *thread, uint32_t status)
{
    return (struct fields){(uint32_t)KERNEL_ADDRESS_HIGH, thread->address + 0x100, status, 0};
}

static void block(struct cpu *cpu, enum syscall syscall)
{
    struct thread *thread = cpu->thread;
    thread->blocked_in = syscall;
    thread->is_waiting = true;
    note(cpu, KWAIT_BLOCK, wait_queue(thread, 0));
    reschedule(&machine, cpu, STATE_BLOCKED);
}

// The kernel logs no wake for a futex or a timeout.
static void wake(struct cpu *cpu, struct thread *thread, bool has_timed_out)
{
    if (thread->blocked_in != FUTEX_WAIT_CALL && !has_timed_out)
        note(cpu, KWAIT_WAKE, wait_queue(thread, 0));
    thread->is_waiting = false;
    thread->has_timed_out = has_timed_out;
    queue_push_front(&machine.ready, thread);
}

static void resume(struct cpu *cpu)
{
    struct thread *thread = cpu->thread;
    const uint32_t status = thread->has_timed_out ? (uint32_t)STATUS_TIMED_OUT : 0;
    const uint32_t signals = thread->peer->is_dead ? SIGNAL_PEER_CLOSED : SIGNAL_READABLE;
    note(cpu, KWAIT_UNBLOCK, wait_queue(thread, status));
    if (thread->blocked_in == OBJECT_WAIT_ONE)
        note(cpu, WAIT_ONE_DONE, (struct fields){.a = thread->channel, .b = signals});
    else if (thread->blocked_in == PORT_WAIT_CALL)
        note(cpu, PORT_WAIT_DONE, (struct fields){.a = thread->port, .b = status});
    leave(cpu, thread->blocked_in);
    thread->blocked_in = NO_SYSCALL;
}

static void wait_on_port(struct cpu *cpu)
{
    enter(cpu, PORT_WAIT_CALL);
    note(cpu, PORT_WAIT, (struct fields){.a = cpu->thread->port});
    queue_push_back(&sleepers, cpu->thread);
    block(cpu, PORT_WAIT_CALL);
}

static void wait_on_futex(struct cpu *cpu)
{
    const struct thread *owner = cpu->thread->peer;
    enter(cpu, FUTEX_WAIT_CALL);
    if (!owner->is_dead) {
        const uint32_t priorities = 8 | PRIORITY << 8 | 0xff << 16 | PRIORITY << 24;
        note(cpu, INHERIT_PRIORITY_START, (struct fields){.a = chain_count, .d = cpu->number});
        note(cpu, INHERIT_PRIORITY,
             (struct fields){chain_count++, owner->tid, priorities, cpu->number | LAST_OF_CHAIN});
    }
    queue_push_back(&sleepers, cpu->thread);
    block(cpu, FUTEX_WAIT_CALL);
}

static void wake_a_sleeper(struct cpu *cpu)
{
    struct thread *sleeper = queue_pop(&sleepers);
    const bool is_on_port = sleeper != NULL && sleeper->blocked_in == PORT_WAIT_CALL;
    const enum syscall syscall = is_on_port ? PORT_QUEUE_CALL : FUTEX_WAKE_CALL;
    enter(cpu, syscall);
    if (sleeper != NULL)
        wake(cpu, sleeper, false);
    leave(cpu, syscall);
}

// ---- Channels ----

static bool awaits_message(const struct thread *thread)
{
    return thread->is_waiting && thread->blocked_in == OBJECT_WAIT_ONE;
}

static struct fields message(uint32_t channel, uint32_t sequence)
{
    return (struct fields){.a = channel, .b = 16 + sequence % 7 * 24};
}

static void send_message(struct cpu *cpu)
{
    struct thread *thread = cpu->thread;
    enter(cpu, CHANNEL_WRITE_CALL);
    if (awaits_message(thread->peer))
        wake(cpu, thread->peer, false);
    note(cpu, CHANNEL_WRITE, message(thread->channel, thread->messages_sent++));
    leave(cpu, CHANNEL_WRITE_CALL);
}

// The two threads take turns, and the one with the lower tid begins.
static void converse(struct cpu *cpu)
{
    struct thread *thread = cpu->thread;
    const uint32_t lead = thread->tid < thread->peer->tid;
    if (thread->messages_read < thread->peer->messages_sent) {
        call(cpu, CHANNEL_READ_CALL, CHANNEL_READ,
             message(thread->channel, thread->messages_read++));
    } else if (thread->peer->is_dead) {
        wait_on_port(cpu);
    } else if (thread->messages_sent < thread->messages_read + lead) {
        send_message(cpu);
    } else {
        enter(cpu, OBJECT_WAIT_ONE);
        note(cpu, WAIT_ONE,
             (struct fields){thread->channel, SIGNAL_READABLE | SIGNAL_PEER_CLOSED, UINT32_MAX,
                             INT32_MAX});
        block(cpu, OBJECT_WAIT_ONE);
    }
}

// ---- Births and deaths ----

static void name_task(enum tag tag, uint32_t koid, uint32_t owner)
{
    char name[32];
    snprintf(name, sizeof name, "%s-%u", tag == PROC_NAME ? "service" : "worker", (unsigned)koid);
    write_name(tag, koid, owner, name);
}

// A pair's addresses are those of the pair before the last, as a heap would reuse them.
static void make_pair(struct thread *pair)
{
    const uint32_t pid = machine.next_koid;
    machine.next_koid += 7;
    for (uint32_t i = 0; i < 2; i++) {
        const uint32_t first_address =
            0x10000000 + (uint32_t)(&pair[i] - threads) * 2 * THREAD_STRUCT_SIZE;
        pair[i] = (struct thread){
            .pid = pid,
            .tid = pid + 1 + i,
            .channel = pid + 3 + i,
            .port = pid + 5 + i,
            .address = first_address + (pair[i].address == first_address ? THREAD_STRUCT_SIZE : 0),
            .blocked_in = NO_SYSCALL,
            .peer = &pair[1 - i],
        };
        queue_push_back(&machine.ready, &pair[i]);
    }
}

static void launch_pair(struct cpu *cpu, struct thread *pair)
{
    make_pair(pair);
    const uint32_t pid = pair->pid;
    enter(cpu, PROCESS_CREATE_CALL);
    note(cpu, PROC_CREATE, (struct fields){.a = pid});
    name_task(PROC_NAME, pid, 0);
    note(cpu, IPT_PROCESS_CREATE, (struct fields){.a = pid, .c = pid << 12});
    leave(cpu, PROCESS_CREATE_CALL);
    for (uint32_t i = 0; i < 2; i++) {
        enter(cpu, THREAD_CREATE_CALL);
        note(cpu, THREAD_CREATE, (struct fields){.a = pair[i].tid, .b = pid});
        name_task(THREAD_NAME, pair[i].tid, pid);
        leave(cpu, THREAD_CREATE_CALL);
    }
    call(cpu, CHANNEL_CREATE_CALL, CHANNEL_CREATE,
         (struct fields){.a = pair[0].channel, .b = pair[1].channel});
    call(cpu, PROCESS_START_CALL, PROC_START, (struct fields){.a = pair[0].tid, .b = pid});
    call(cpu, THREAD_START_CALL, THREAD_START, (struct fields){.a = pair[1].tid});
    threads_made += 2;
}

// The second of a pair to end launches a new pair in its place.
static void end_thread(struct cpu *cpu)
{
    struct thread *slot = cpu->thread;
    struct thread dying = *slot;
    const bool is_last = dying.peer->is_dead;
    slot->is_dead = true;
    cpu->thread = &dying;
    enter(cpu, HANDLE_CLOSE);
    if (awaits_message(dying.peer))
        wake(cpu, dying.peer, false);
    note(cpu, OBJECT_DELETE, (struct fields){.a = dying.channel});
    leave(cpu, HANDLE_CLOSE);
    if (is_last)
        launch_pair(cpu, slot < dying.peer ? slot : dying.peer);
    enter(cpu, THREAD_EXIT_CALL);
    if (is_last)
        note(cpu, PROC_EXIT, (struct fields){.a = dying.pid});
    reschedule(&machine, cpu, STATE_DEATH);
    note(cpu, OBJECT_DELETE, (struct fields){.a = dying.tid});
    if (is_last)
        note(cpu, OBJECT_DELETE, (struct fields){.a = dying.pid});
    threads_ended++;
}

static bool is_due_to_end(const struct plan *plan, const struct thread *thread)
{
    if (thread->peer->is_dead)
        return thread->messages_read == thread->peer->messages_sent;
    return threads_made < plan->new_threads &&
           threads_ended * plan->records < plan->new_threads * records_written();
}

// ---- One step of a CPU ----

static void fault(struct cpu *cpu)
{
    const struct fields fields = {0x4b00, random_below(&machine, 1 << 20) << 12, FAULT_USER_WRITE,
                                  cpu->number};
    log_tiny(&machine, cpu, IRQ_ENTER, VECTOR_PAGE_FAULT);
    note(cpu, PAGE_FAULT, fields);
    note(cpu, PAGE_FAULT_EXIT, fields);
    log_tiny(&machine, cpu, IRQ_EXIT, VECTOR_PAGE_FAULT);
}

static void use_an_event(struct cpu *cpu)
{
    enter(cpu, EVENT_CREATE);
    leave(cpu, EVENT_CREATE);
    call(cpu, HANDLE_CLOSE, OBJECT_DELETE, (struct fields){.a = machine.next_koid++});
}

// Now and then a record is stored long after its time was read, as on a real machine.
static void call_plainly(struct cpu *cpu)
{
    const enum syscall syscall = (enum syscall)random_below(&machine, EVENT_CREATE);
    if (random_below(&machine, 32) == 0)
        write_tiny(SYSCALL_ENTER, cpu->number, syscall, cpu->ticks + 1);
    else
        enter(cpu, syscall);
    leave(cpu, syscall);
}

static void take_timer(struct cpu *cpu)
{
    interrupt(cpu, VECTOR_TIMER);
}

static void be_preempted(struct cpu *cpu)
{
    struct thread *thread = cpu->thread;
    take_timer(cpu);
    if (machine.ready.first != NULL) {
        reschedule(&machine, cpu, STATE_READY);
        queue_push_back(&machine.ready, thread);
    }
}

static void act(struct cpu *cpu, enum mix mix)
{
    static const struct {
        void (*run)(struct cpu *);
        uint32_t percent[MIXES];
    } actions[] = {
        {call_plainly, {45, 23}}, {use_an_event, {11, 6}}, {be_preempted, {8, 19}},
        {take_timer, {5, 1}},     {fault, {3, 3}},         {converse, {15, 21}},
        {wait_on_port, {4, 11}},  {wait_on_futex, {1, 5}}, {wake_a_sleeper, {8, 11}},
    };
    size_t i = 0;
    for (uint32_t left = random_below(&machine, 100); left >= actions[i].percent[mix]; i++)
        left -= actions[i].percent[mix];
    actions[i].run(cpu);
}

static void idle(struct cpu *cpu)
{
    if (machine.ready.first != NULL) {
        interrupt(cpu, VECTOR_RESCHEDULE);
    } else {
        take_timer(cpu);
        if (sleepers.first == NULL)
            return;
        wake(cpu, queue_pop(&sleepers), true);
    }
    reschedule(&machine, cpu, STATE_READY);
}

static void step(const struct plan *plan, struct cpu *cpu)
{
    if (cpu->thread == NULL) {
        idle(cpu);
    } else if (cpu->thread->blocked_in != NO_SYSCALL) {
        resume(cpu);
    } else if (is_due_to_end(plan, cpu->thread)) {
        end_thread(cpu);
    } else {
        if (unread_written < plan->unread_messages)
            call(cpu, CHANNEL_WRITE_CALL, CHANNEL_WRITE,
                 message(unread_channel, (uint32_t)unread_written++));
        act(cpu, plan->mix);
    }
}

uint64_t workload_run(const struct plan *plan)
{
    machine_boot(&machine, (uint32_t)plan->cpus);
    for (uint64_t i = 0; i < plan->live_threads; i += 2) {
        make_pair(&threads[i]);
        name_task(PROC_NAME, threads[i].pid, 0);
        name_task(THREAD_NAME, threads[i].tid, threads[i].pid);
        name_task(THREAD_NAME, threads[i + 1].tid, threads[i].pid);
    }
    struct cpu *cpu = &machine.cpus[0];
    idle(cpu);
    unread_channel = machine.next_koid;
    machine.next_koid += 2;
    call(cpu, CHANNEL_CREATE_CALL, CHANNEL_CREATE,
         (struct fields){.a = unread_channel, .b = unread_channel + 1});

    while (records_written() < plan->records || threads_made < plan->new_threads ||
           unread_written < plan->unread_messages) {
        if (random_below(&machine, 4) == 0)
            cpu = &machine.cpus[random_below(&machine, machine.cpu_count)];
        step(plan, cpu);
    }
    return machine.ticks;
}
