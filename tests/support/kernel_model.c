#include "support/kernel_model.h"

#include <stdlib.h>
#include <string.h>

enum {
    CPUS = 3,
    ALL_CPUS = (1 << CPUS) - 1,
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
    bool is_span_traced; // tracing was on at its start
    bool is_in_call;
};

struct cpu {
    uint64_t ring[RING_WORDS];
    size_t used;
    uint64_t dropped, first_drop, last_drop;
    uint64_t last_read;
    uint64_t dropped_since; // as a notice in the ring says, or 0
    struct thread *thread;  // NULL if idle
};

enum buffer {
    RINGS,
    SINGLE_BUFFER,
    RINGS_AND_PROVIDER,
};

struct model {
    struct model_trace trace;
    struct thread threads[MODEL_THREADS];
    struct cpu cpus[CPUS];
    enum buffer buffer;
    uint64_t now;
    uint64_t rate;
    uint64_t stopped_at;
    uint64_t reads;
    unsigned rings_given_up; // by the provider in its next read, a bit for each
    bool is_paused;
    bool is_saving; // else what is read is an earlier trace's
    bool has_header;
    bool shows_restart;
    unsigned segment;          // 1 before a pause and 2 after it
    bool has_timed_records[3]; // by segment
    bool is_header_read;
    bool has_overflowed;
    bool has_leftovers;
    bool hides_leftovers;
};

static void save(struct model *model, const uint64_t *words, size_t count)
{
    struct model_trace *trace = &model->trace;
    uint8_t *bytes = realloc(trace->bytes, trace->size + count * 8 + 1);
    if (bytes == NULL)
        abort();
    trace->bytes = bytes;
    for (size_t i = 0; i < count * 8 && model->is_saving; i++)
        bytes[trace->size++] = (uint8_t)(words[i / 8] >> i % 8 * 8);
}

static void doubt(struct model *model, unsigned cpus, uint64_t from)
{
    struct model_trace *trace = &model->trace;
    if (trace->doubt_count < MODEL_DOUBTS)
        trace->doubts[trace->doubt_count++] = (struct model_doubt){from, 0, 0};
    trace->doubts[trace->doubt_count - 1].to = model->now;
    trace->doubts[trace->doubt_count - 1].cpus |= cpus;
}

static void read_rings(struct model *model)
{
    for (unsigned i = 0; i < CPUS; i++) {
        struct cpu *cpu = &model->cpus[i];
        if ((model->rings_given_up >> i & 1) == 0) {
            save(model, cpu->ring, cpu->used);
        } else if (cpu->used > 0) {
            model->has_overflowed = model->trace.has_losses = model->trace.has_evidence = true;
            doubt(model, 1U << i, cpu->dropped_since != 0 ? cpu->dropped_since : cpu->last_read);
        }
        cpu->used = cpu->dropped_since = 0;
        cpu->last_read = model->now;
    }
    model->reads += model->has_header;
    model->is_header_read = model->has_header;
    model->rings_given_up = 0;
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
    model->has_timed_records[model->segment] |=
        count > 0 && (words[0] % 16 == 4 || words[0] % 16 == 8);
    if (model->buffer == SINGLE_BUFFER) {
        uint64_t record[8] = {0};
        memcpy(record, words != NULL ? words : record, count * 8);
        record[0] |= count << 4;
        save(model, record, count);
        return;
    }
    if (cpu->used + count + (cpu->dropped > 0 ? DROP_STATS_WORDS : 0) > RING_WORDS) {
        cpu->first_drop = cpu->dropped++ == 0 ? model->now : cpu->first_drop;
        cpu->last_drop = model->now;
        model->trace.has_losses |= model->is_saving;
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
    if (cpu->dropped > 0) {
        append(cpu, stats, DROP_STATS_WORDS);
        cpu->dropped_since = cpu->dropped_since != 0 ? cpu->dropped_since : cpu->first_drop;
    }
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
    for (struct thread *thread = model->threads; thread < model->threads + MODEL_THREADS; thread++)
        thread->since = model->now;
    if (model->buffer != SINGLE_BUFFER || !model->has_header) {
        WRITE(model, model->cpus, UINT64_C(0x0016547846040010));
        if (model->cpus[0].dropped > 0)
            doubt(model, ALL_CPUS, model->stopped_at);
        else
            model->shows_restart = model->has_header;
        WRITE(model, model->cpus, 1, model->rate);
        model->is_header_read = false;
    }
    model->shows_restart |= model->has_header && model->buffer == SINGLE_BUFFER;
    model->segment += model->is_saving;
    model->has_header = model->is_saving;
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

static void count_run(struct model *model, struct thread *thread)
{
    if (thread != NULL && !model->is_paused && model->is_saving)
        model->trace.cpu_ticks[thread - model->threads] += model->now - thread->since;
}

static void stop(struct model *model)
{
    for (size_t i = 0; i < CPUS; i++) {
        write_words(model, &model->cpus[i], NULL, 0);
        count_run(model, model->cpus[i].thread);
    }
    model->is_paused = true;
    model->stopped_at = model->now;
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
        count_run(model, out);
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
        if (thread->is_span_traced)
            WRITE(model, cpu, event_header(COMPLETE, thread->is_in_call ? CONTENTION : VM),
                  thread->span_start, PID, tid, model->now);
        thread->span_start = 0;
    } else if (choice % 4 == 0) {
        thread->span_start = model->now;
        thread->is_span_traced = !model->is_paused;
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
    } else if (action == 84 && choice < 64 && model->is_saving) {
        // The provider gives up the rest of a read. Its first has the header.
        if (model->buffer == RINGS_AND_PROVIDER && model->is_header_read && choice < 24)
            model->rings_given_up = ALL_CPUS << choice % CPUS & ALL_CPUS;
        read_rings(model);
    }
}

// An earlier trace ends, and a second passes. Without a rewind, what it left unread stays.
static void end_earlier_trace(struct model *model, bool rewinds)
{
    stop(model);
    model->now += model->rate;
    rewinds |= model->buffer != RINGS || model->cpus[0].used > RING_WORDS / 2;
    for (struct cpu *cpu = model->cpus; cpu < model->cpus + CPUS && rewinds; cpu++)
        cpu->used = cpu->dropped = cpu->dropped_since = 0;
    // Only CPU 0's ring has a header to set them apart.
    model->has_leftovers = !rewinds;
    model->hides_leftovers = !rewinds && model->cpus[0].used == 0;
}

static void start_saving(struct model *model, struct cpu *caller)
{
    const uint64_t provider[] = {UINT64_C(0x0016547846040010),
                                 2 << 4 | 1 << 16 | 1 << 20 | UINT64_C(6) << 52,
                                 word_of("ktrace", 0), 0x21, model->rate};
    model->is_saving = true;
    model->trace.doubt_count = 0;
    if (model->hides_leftovers)
        doubt(model, ALL_CPUS, 0);
    for (struct cpu *cpu = model->cpus; cpu < model->cpus + CPUS; cpu++)
        cpu->last_read = model->now;
    if (model->buffer == RINGS_AND_PROVIDER)
        save(model, provider, sizeof provider / sizeof provider[0]);
    start(model, caller);
}

static void finish(struct model *model)
{
    stop(model);
    for (unsigned i = 0; i < CPUS; i++) {
        const struct cpu *cpu = &model->cpus[i];
        // A full ring shows by its size, unless its part runs together with another.
        if (cpu->dropped > 0 && (model->reads > 0 || model->has_leftovers))
            doubt(model, 1U << i, cpu->first_drop);
    }
    read_rings(model);
    if (model->has_overflowed)
        save(model, (const uint64_t[]){1 << 4 | 3 << 16 | 1 << 20}, 1);
    // A pause with nothing on one side of it lies outside the trace.
    model->trace.has_evidence |=
        model->shows_restart && model->has_timed_records[1] && model->has_timed_records[2];
    model->trace.has_evidence |= model->trace.has_losses && model->trace.doubt_count == 0;
    model->trace.is_of_provider = model->buffer == RINGS_AND_PROVIDER;
}

// The first two choices are the plan, and each later pair is a step. The machine is at work before
// the trace starts, and in a pause.
struct model_trace model_run(const uint8_t *choices, size_t count)
{
    const unsigned plan = count > 1 ? choices[0] | (unsigned)choices[1] << 8 : 0;
    const uint64_t rates[] = {1000000000, 2400000000, 24000000, 62500000};
    const enum buffer buffers[] = {RINGS, RINGS, SINGLE_BUFFER, RINGS_AND_PROVIDER};
    const bool has_earlier_trace = (plan & 0x400) != 0;
    struct model model = {.now = 1000000,
                          .rate = rates[plan % 4],
                          .is_paused = true,
                          .buffer = buffers[plan >> 8 & 3]};
    struct cpu *caller = &model.cpus[plan / 4 % CPUS];
    const size_t steps = count / 2;
    for (size_t i = 1; i < steps; i++) {
        if (has_earlier_trace && i == 1 && steps >= 64)
            start(&model, caller);
        if (has_earlier_trace && i == steps / 12 && steps >= 64)
            read_rings(&model);
        if (has_earlier_trace && i == steps / 10 && steps >= 64)
            end_earlier_trace(&model, (plan & 0x800) != 0);
        if (i == steps / 8 + 1)
            start_saving(&model, caller);
        else if (model.is_paused && model.is_saving && i == steps * 3 / 4 + 1)
            start(&model, caller);
        if ((plan & 0x60) == 0x60 && i == steps / 2 + 1 && i < steps * 3 / 4) {
            stop(&model);
            model.now += model.rate;
        }
        if ((plan & 0x80) != 0 && i % 64 == 0 && model.is_saving)
            read_rings(&model);
        step(&model, choices[2 * i], choices[2 * i + 1]);
    }
    finish(&model);
    return model.trace;
}
