#include "support/kernel_model.h"

#include <stdlib.h>
#include <string.h>

enum {
    CPUS = 3,
    RING_WORDS = 4096 / 8,
    DROP_STATS_WORDS = 7,
    FIRST_CPU_TID = 900,
    FIRST_IDLE_TID = 100,
    PID = 1900,
};

enum event_type {
    BEGIN = 2,
    END,
    COMPLETE,
    FLOW_BEGIN = 8,
    FLOW_STEP,
    FLOW_END,
};

enum state {
    PREEMPTED = 0,
    BLOCKED = 3,
    DEAD = 5,
};

// A string's index. An event's category comes just before its name.
enum text {
    META = 1,
    SYSCALL = 3,
    IRQ = 5,
    VM = 7,
    IPC = 9,
    CONTENTION = 11,
    PROCESS = 13,
    OUTGOING_WEIGHT,
    INCOMING_WEIGHT,
    NUM_RECORDS,
    NUM_BYTES,
};

static const char *const texts[] = {
    "kernel:meta",    "drop_stats",        "kernel:syscall",
    "futex_wait",     "kernel:irq",        "irq",
    "kernel:vm",      "page_fault",        "kernel:ipc",
    "ChannelMessage", "kernel:contention", "Futex::Wait",
    "process",        "outgoing_weight",   "incoming_weight",
    "num_records",    "num_bytes",
};

struct thread {
    uint64_t since;      // of its run
    uint64_t span_start; // of its fault, or its futex wait; 0 for none
    enum state state;
    bool is_running;
    bool is_in_call;
};

struct cpu {
    uint64_t ring[RING_WORDS];
    size_t used;
    uint64_t dropped, first_drop, last_drop;
    struct thread *thread; // NULL if idle
};

struct model {
    struct model_trace trace;
    struct thread threads[MODEL_THREADS];
    struct cpu cpus[CPUS];
    uint64_t now;
    uint64_t rate;
    bool is_paused;
};

static void read_rings(struct model *model)
{
    struct model_trace *trace = &model->trace;
    for (struct cpu *cpu = model->cpus; cpu < model->cpus + CPUS; cpu++) {
        uint8_t *bytes = realloc(trace->bytes, trace->size + cpu->used * 8 + 1);
        if (bytes == NULL)
            abort();
        trace->bytes = bytes;
        for (size_t i = 0; i < cpu->used * 8; i++)
            bytes[trace->size++] = (uint8_t)(cpu->ring[i / 8] >> i % 8 * 8);
        cpu->used = 0;
    }
}

static uint64_t event_header(enum event_type type, uint64_t category)
{
    return 4 | (uint64_t)type << 16 | category << 32 | (category + 1) << 48;
}

static void append(struct cpu *cpu, const uint64_t *words, size_t count)
{
    memcpy(cpu->ring + cpu->used, words, count * 8);
    cpu->ring[cpu->used] |= count << 4;
    cpu->used += count;
}

// With no words, this only reports what was dropped, as a stop does.
static void write_words(struct model *model, struct cpu *cpu, const uint64_t *words, size_t count)
{
    if (model->is_paused)
        return;
    if (cpu->used + count + (cpu->dropped > 0 ? DROP_STATS_WORDS : 0) > RING_WORDS) {
        cpu->first_drop = cpu->dropped++ == 0 ? model->now : cpu->first_drop;
        cpu->last_drop = model->now;
        model->trace.has_losses = true;
        return;
    }
    const uint64_t stats[DROP_STATS_WORDS] = {event_header(COMPLETE, META) | 2 << 20,
                                              cpu->first_drop,
                                              0,
                                              FIRST_CPU_TID + (uint64_t)(cpu - model->cpus),
                                              2 | 1 << 4 | NUM_RECORDS << 16 | cpu->dropped << 32,
                                              2 | 1 << 4 | NUM_BYTES << 16 |
                                                  cpu->dropped * 40 << 32,
                                              cpu->last_drop};
    if (cpu->dropped > 0)
        append(cpu, stats, DROP_STATS_WORDS);
    cpu->dropped = 0;
    if (count > 0)
        append(cpu, words, count);
}

#define WRITE(model, cpu, ...)                                                                     \
    write_words(model, cpu, (const uint64_t[]){__VA_ARGS__},                                       \
                sizeof((const uint64_t[]){__VA_ARGS__}) / 8)

static uint64_t word_of(const char *text, size_t at)
{
    uint64_t word = 0;
    for (size_t i = 0; i < 8 && at + i < strlen(text); i++)
        word |= (uint64_t)text[at + i] << 8 * i;
    return word;
}

static void name_thread(struct model *model, struct cpu *cpu, uint64_t pid, uint64_t tid,
                        const char *name)
{
    WRITE(model, cpu, 7 | 2 << 16 | (0x8000 | (uint64_t)strlen(name)) << 24 | UINT64_C(1) << 40,
          tid, word_of(name, 0), 8 | 2 << 4 | PROCESS << 16, pid);
}

static void start(struct model *model, struct cpu *caller)
{
    model->is_paused = false;
    WRITE(model, model->cpus, UINT64_C(0x0016547846040010));
    model->trace.may_hide_loss |= model->cpus[0].dropped > 0;
    WRITE(model, model->cpus, 1, model->rate);
    for (uint64_t i = 0; i < sizeof texts / sizeof texts[0]; i++) {
        const uint64_t length = strlen(texts[i]);
        const uint64_t words[] = {2 | (i + 1) << 16 | length << 32, word_of(texts[i], 0),
                                  word_of(texts[i], 8), word_of(texts[i], 16)};
        write_words(model, model->cpus, words, (size_t)(1 + (length + 7) / 8));
    }
    for (unsigned i = 0; i < CPUS; i++)
        name_thread(model, model->cpus, 0, FIRST_CPU_TID + i,
                    (const char[]){'c', 'p', 'u', '-', (char)('0' + i), 0});
    WRITE(model, caller, 7 | 1 << 16 | UINT64_C(0x8006) << 24, 0, word_of("kernel", 0));
    WRITE(model, caller, 7 | 1 << 16 | UINT64_C(0x8003) << 24, PID, word_of("app", 0));
    for (unsigned i = 0; i < CPUS; i++)
        name_thread(model, caller, 0, FIRST_IDLE_TID + i, "idle");
    for (unsigned i = 0; i < MODEL_THREADS; i++)
        name_thread(model, caller, PID, MODEL_FIRST_TID + i, "worker");
}

static void stop(struct model *model)
{
    for (size_t i = 0; i < CPUS; i++)
        write_words(model, &model->cpus[i], NULL, 0);
    model->is_paused = true;
}

static uint64_t tid_of(const struct model *model, const struct cpu *cpu,
                       const struct thread *thread)
{
    return thread != NULL ? MODEL_FIRST_TID + (uint64_t)(thread - model->threads)
                          : FIRST_IDLE_TID + (uint64_t)(cpu - model->cpus);
}

static uint64_t weight_of(const struct thread *thread, uint64_t name)
{
    return 1 | 1 << 4 | name << 16 | (thread != NULL ? UINT64_C(1000) : UINT64_C(1) << 31) << 32;
}

static void reschedule(struct model *model, struct cpu *cpu, struct thread *in, enum state state)
{
    struct thread *out = cpu->thread;
    in = in != NULL && !in->is_running && in->state == PREEMPTED ? in : NULL;
    if (in == out)
        return;
    WRITE(model, cpu,
          8 | 2 << 16 | (uint64_t)(cpu - model->cpus) << 20 |
              (uint64_t)(out != NULL ? state : PREEMPTED) << 36 | UINT64_C(1) << 60,
          model->now, tid_of(model, cpu, out), tid_of(model, cpu, in),
          weight_of(out, OUTGOING_WEIGHT), weight_of(in, INCOMING_WEIGHT));
    if (out != NULL) {
        model->trace.cpu_ticks[out - model->threads] += model->now - out->since;
        out->is_running = false;
        out->state = state;
    }
    if (in != NULL) {
        in->since = model->now;
        in->is_running = true;
    }
    cpu->thread = in;
}

// The running thread enters or leaves a call, a fault or a wait, or passes a message.
static void work(struct model *model, struct cpu *cpu, unsigned choice)
{
    struct thread *thread = cpu->thread;
    const uint64_t tid = tid_of(model, cpu, thread);
    if (thread->span_start != 0) {
        WRITE(model, cpu, event_header(COMPLETE, thread->is_in_call ? CONTENTION : VM),
              thread->span_start, PID, tid, model->now);
        thread->span_start = 0;
    } else if (choice % 4 == 0) {
        thread->span_start = model->now;
    } else if (choice % 4 == 1 && thread->is_in_call) {
        WRITE(model, cpu, event_header(BEGIN, IPC), model->now, PID, tid);
        WRITE(model, cpu, event_header(FLOW_BEGIN + choice / 4 % 3, IPC), model->now, PID, tid,
              choice / 12 % 2);
        WRITE(model, cpu, event_header(END, IPC), model->now, PID, tid);
    } else {
        WRITE(model, cpu, event_header(thread->is_in_call ? END : BEGIN, SYSCALL), model->now, PID,
              tid);
        thread->is_in_call = !thread->is_in_call;
    }
}

static void step(struct model *model, unsigned action, unsigned choice)
{
    struct cpu *cpu = &model->cpus[action % CPUS];
    struct thread *other = &model->threads[choice % MODEL_THREADS];
    const uint64_t before = model->now;
    model->now += choice >= 192 ? model->rate / 1000 : 1 + choice / 8;
    action /= CPUS;
    if (action < 20) {
        reschedule(model, cpu, other, choice == 255 ? DEAD : action < 8 ? BLOCKED : PREEMPTED);
    } else if (action < 32 && other->state == BLOCKED) {
        other->state = PREEMPTED;
        WRITE(model, cpu, 8 | (uint64_t)(choice % CPUS) << 20 | UINT64_C(2) << 60, model->now,
              tid_of(model, cpu, other));
    } else if (action < 36) {
        WRITE(model, cpu, event_header(COMPLETE, IRQ), before + 1, 0,
              FIRST_CPU_TID + (uint64_t)(cpu - model->cpus), model->now);
    } else if (action < 84 && cpu->thread != NULL) {
        work(model, cpu, choice);
    } else if (action == 84 && choice < 64) {
        read_rings(model);
    }
}

struct model_trace model_run(const uint8_t *choices, size_t count)
{
    const unsigned plan = count > 0 ? choices[0] : 0;
    const uint64_t rates[] = {1000000000, 2400000000, 24000000, 62500000};
    struct model model = {.now = 1000000, .rate = rates[plan % 4], .is_paused = true};
    // The machine is at work before the trace starts, and in a pause.
    const size_t steps = count / 2;
    for (size_t i = 1; i < steps; i++) {
        if (i == steps / 8 + 1 || (model.is_paused && i == steps * 3 / 4 + 1))
            start(&model, &model.cpus[plan / 4 % CPUS]);
        if ((plan & 0x60) == 0x60 && i == steps / 2 + 1 && i < steps * 3 / 4) {
            stop(&model);
            model.now += model.rate;
            model.trace.has_losses = true;
        }
        if ((plan & 0x80) != 0 && i % 64 == 0)
            read_rings(&model);
        step(&model, choices[2 * i], choices[2 * i + 1]);
    }
    stop(&model);
    for (size_t i = 0; i < CPUS; i++)
        model.trace.may_hide_loss |= model.cpus[i].dropped > 0 && model.trace.size > 0;
    read_rings(&model);
    for (size_t i = 0; i < CPUS; i++)
        reschedule(&model, &model.cpus[i], NULL, PREEMPTED);
    return model.trace;
}
