#include "ktrace/generations/translate.h"

#include "base/utf8.h"
#include "ktrace/records/fields.h"
#include "ktrace/records/value_names.h"

static void unpack_name(struct ktrace_event *event, char text[KTRACE_MAX_NAME + 1],
                        enum ktrace_generation generation, const uint8_t *record, size_t size)
{
    size_t text_at = 12;
    if (generation == KTRACE_GEN_MAGENTA_V1) {
        text_at = 8;
        event->traits = KTRACE_NO_PROCESS;
    } else if (generation == KTRACE_GEN_MAGENTA_V2) {
        text_at = 24;
        event->id = load_le32(record + 16);
        event->a = load_le32(record + 20);
        event->traits = event->a == 0 ? KTRACE_NO_PROCESS : 0;
    } else {
        event->a = load_le32(record + 8);
    }
    utf8_repair(text, KTRACE_MAX_NAME + 1, record + text_at, size - text_at);
}

void ktrace_unpack(struct ktrace_event *event, char text[KTRACE_MAX_NAME + 1],
                   enum ktrace_generation generation, const struct ktrace_frame *frame,
                   const uint8_t *record)
{
    event->tag = load_le32(record) | (uint32_t)(frame->size / KTRACE_ALIGNMENT);
    event->id = load_le32(record + 4);
    event->kind = (uint8_t)frame->kind;
    if (ktrace_is_name(frame->kind)) {
        unpack_name(event, text, generation, record, frame->size);
        return;
    }
    uint8_t padded[KTRACE_QUAD_SIZE] = {0};
    memcpy(padded, record, min_size(frame->size, sizeof padded));
    event->ticks = frame->time_at != 0 ? load_le64(padded + frame->time_at) : 0;
    event->a = load_le32(padded + 16);
    event->b = load_le32(padded + 20);
    event->c = load_le32(padded + 24);
    event->d = load_le32(padded + 28);
}

static uint8_t translate_state(enum ktrace_generation generation, uint8_t state)
{
    static const uint8_t first[] = {KTRACE_STATE_SUSPENDED, KTRACE_STATE_READY,
                                    KTRACE_STATE_RUNNING,   KTRACE_STATE_BLOCKED,
                                    KTRACE_STATE_SLEEPING,  KTRACE_STATE_DEATH};
    if (generation < KTRACE_GEN_2017_04_03)
        return state < COUNT_OF(first) ? first[state] : (uint8_t)KTRACE_STATES;
    // The read lock's state was inserted later.
    return state >= KTRACE_STATE_BLOCKED_READ_LOCK && state < UINT8_MAX ? (uint8_t)(state + 1)
                                                                        : state;
}

static uint8_t priority_for(const struct ktrace_kernel *kernel, struct ktrace_switch_thread side)
{
    for (size_t i = 0; i < kernel->idle_count && side.koid == 0; i++) {
        if (kernel->idle_addresses[i] == side.word)
            return 0;
    }
    return 1;
}

static void translate_switch(const struct ktrace_kernel *kernel, struct ktrace_event *event)
{
    struct ktrace_switch change = ktrace_switch_of(event);
    if (kernel->generation < KTRACE_GEN_2018_09 && ktrace_is_old_switch_word(event->b)) {
        change.state = (uint8_t)(event->b >> 16);
        change.out.priority = priority_for(kernel, change.out);
        change.in.priority = priority_for(kernel, change.in);
        event->traits = KTRACE_NO_PRIORITIES;
    }
    event->b = ktrace_switch_word(change.cpu, translate_state(kernel->generation, change.state),
                                  change.out.priority, change.in.priority);
}

// A flag for guests was inserted as bit 2. Every logged fault is the hardware's.
static uint32_t translate_fault_flags(uint32_t flags)
{
    const uint32_t hw_fault = 0x20;
    return (flags & hw_fault) != 0 ? flags : (flags & 0x3) | (flags & 0xc) << 1 | hw_fault;
}

static uint32_t translate_status(enum ktrace_generation generation, uint32_t status)
{
    static const int32_t from_minus_23[] = {KTRACE_ERR_TIMED_OUT, KTRACE_ERR_CANCELED,
                                            KTRACE_ERR_PEER_CLOSED};
    const uint32_t magnitude = 0U - status;
    if (generation >= KTRACE_GEN_2017_04_13 || status == 0 || magnitude >= KTRACE_OLD_STATUSES)
        return status;
    return magnitude - 23 < COUNT_OF(from_minus_23) ? (uint32_t)from_minus_23[magnitude - 23]
                                                    : status + KTRACE_OLD_STATUS;
}

// User signals began at bit 3.
static uint32_t translate_signals(enum ktrace_generation generation, uint32_t signals)
{
    const uint32_t old_user_signals = 0xff << 3;
    if (generation >= KTRACE_GEN_2016_09)
        return signals;
    return (signals & ~old_user_signals) | (signals & old_user_signals) << 21;
}

static void translate_wait(enum ktrace_generation generation, struct ktrace_event *event)
{
    event->b = translate_signals(generation, event->b);
    // Times were unsigned, so "forever" had one more bit.
    if (join_words(event->d, event->c) == UINT64_MAX)
        event->d = INT32_MAX;
    if (generation < KTRACE_GEN_2017_04_13)
        event->traits = KTRACE_HAS_TIMEOUT;
}

static void translate_ipt(const struct ktrace_kernel *kernel, struct ktrace_event *event)
{
    const uint32_t number = ktrace_tag_number(event->tag);
    if (number == kernel->ipt_process_number)
        event->kind = KTRACE_IPT_PROCESS_CREATE;
    else if (event->kind == KTRACE_IPT_CPU_INFO && kernel->ipt_process_number == number + 1)
        event->kind = KTRACE_IPT_STOP;
}

// The short VCPU records have a CPU for a thread, and a name record on that CPU gives the exit.
static void translate_short_vcpu(struct ktrace_translator *translator, struct ktrace_event *event)
{
    uint32_t *code_plus_1 = &translator->last_exit_code_plus_1[(uint8_t)event->id];
    event->tag |= KTRACE_FLAG_CPU << 4;
    event->traits = KTRACE_NO_ADDRESS;
    event->a = *code_plus_1 != 0 ? *code_plus_1 - 1 : KTRACE_NO_EXIT_CODE;
    *code_plus_1 = 0;
}

static void translate_old(const struct ktrace_kernel *kernel, struct ktrace_event *event)
{
    switch (event->kind) {
    case KTRACE_CONTEXT_SWITCH:
        translate_switch(kernel, event);
        break;
    case KTRACE_PAGE_FAULT:
    case KTRACE_PAGE_FAULT_EXIT:
        if (kernel->generation < KTRACE_GEN_2017_10)
            event->c = translate_fault_flags(event->c);
        event->traits = kernel->faults_have_exits ? 0 : KTRACE_NO_EXIT;
        break;
    case KTRACE_WAIT_ONE:
        translate_wait(kernel->generation, event);
        break;
    case KTRACE_WAIT_ONE_DONE:
        event->b = translate_signals(kernel->generation, event->b);
        event->c = translate_status(kernel->generation, event->c);
        break;
    case KTRACE_PORT_WAIT_DONE:
        event->b = translate_status(kernel->generation, event->b);
        break;
    case KTRACE_VCPU_EXIT:
        event->traits = kernel->generation < KTRACE_GEN_2018_09 ? KTRACE_NO_ADDRESS : 0;
        break;
    case KTRACE_IPT_START:
    case KTRACE_IPT_CPU_INFO:
    case KTRACE_IPT_STOP:
        translate_ipt(kernel, event);
        break;
    default:
        break;
    }
}

bool ktrace_translate(struct ktrace_translator *translator, struct ktrace_event *event)
{
    const struct ktrace_kernel *kernel = translator->kernel;
    const enum ktrace_shape shape = ktrace_describe(event->kind)->shape;
    if (event->kind == KTRACE_VCPU_META && kernel->generation == KTRACE_GEN_2018_03)
        translator->last_exit_code_plus_1[(uint8_t)event->a] = event->id + 1;
    if (shape == KTRACE_SHAPE_QUAD && ktrace_tag_size(event->tag) == KTRACE_TINY_SIZE) {
        translate_short_vcpu(translator, event);
        return false;
    }
    if (shape == KTRACE_SHAPE_QUAD && kernel->generation < KTRACE_GEN_2019) {
        translate_old(kernel, event);
        return false;
    }
    if (event->kind == KTRACE_CONTEXT_SWITCH && kernel->switches_have_deadlines)
        event->traits = KTRACE_HAS_DEADLINES;
    return shape == KTRACE_SHAPE_QUAD || shape == KTRACE_SHAPE_TINY || shape == KTRACE_SHAPE_NAMED;
}
