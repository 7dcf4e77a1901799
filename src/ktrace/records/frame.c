#include "ktrace/records/frame.h"

enum {
    MAX_PADDING_TAG = 0x0e,
    MAX_NAME_SIZE = 48,
    EARLY_NAME_TEXT_AT = 24
};

// The event numbers until 2016-09-19.
static const struct {
    uint16_t number;
    enum ktrace_kind kind;
} EARLY_NUMBERS[] = {
    {0x000, KTRACE_VERSION},       {0x001, KTRACE_TICKS_PER_MS},   {0x010, KTRACE_CONTEXT_SWITCH},
    {0x011, KTRACE_OBJECT_DELETE}, {0x020, KTRACE_KTHREAD_NAME},   {0x030, KTRACE_THREAD_CREATE},
    {0x031, KTRACE_THREAD_NAME},   {0x032, KTRACE_THREAD_START},   {0x033, KTRACE_THREAD_EXIT},
    {0x040, KTRACE_PROC_CREATE},   {0x041, KTRACE_PROC_NAME},      {0x042, KTRACE_PROC_START},
    {0x043, KTRACE_PROC_EXIT},     {0x050, KTRACE_CHANNEL_CREATE}, {0x051, KTRACE_CHANNEL_WRITE},
    {0x052, KTRACE_CHANNEL_READ},  {0x060, KTRACE_PORT_CREATE},    {0x061, KTRACE_PORT_QUEUE},
    {0x062, KTRACE_PORT_WAIT},     {0x063, KTRACE_PORT_WAIT_DONE}, {0x070, KTRACE_WAIT_ONE},
    {0x071, KTRACE_WAIT_ONE_DONE},
};

void ktrace_framer_init(struct ktrace_framer *framer, enum ktrace_generation generation)
{
    framer->generation = generation;
    memset(framer->kinds, KTRACE_UNKNOWN, sizeof framer->kinds);
    if (generation < KTRACE_GEN_2016_09) {
        for (size_t i = 0; i < COUNT_OF(EARLY_NUMBERS); i++)
            framer->kinds[EARLY_NUMBERS[i].number] = (uint8_t)EARLY_NUMBERS[i].kind;
        return;
    }
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        const uint16_t number = ktrace_describe((enum ktrace_kind)kind)->number;
        if (number != KTRACE_NO_NUMBER)
            framer->kinds[number] = (uint8_t)kind;
    }
}

static bool is_one_group(uint32_t group)
{
    return group != 0 && (group & (group - 1)) == 0;
}

static bool is_usual_group(enum ktrace_generation generation, enum ktrace_kind kind, uint32_t group)
{
    if (group == ktrace_describe(kind)->group)
        return true;
    if (kind == KTRACE_SYSCALL_ENTER || kind == KTRACE_SYSCALL_EXIT)
        return group == KTRACE_GROUP_SYSCALL;
    if (kind == KTRACE_PAGE_FAULT || kind == KTRACE_PAGE_FAULT_EXIT)
        return group == KTRACE_GROUP_VM;
    return generation < KTRACE_GEN_2016_09 && ktrace_is_name(kind) && group == KTRACE_GROUP_TASKS;
}

static bool has_usual_size(enum ktrace_generation generation, enum ktrace_kind kind, size_t size)
{
    switch (ktrace_describe(kind)->shape) {
    case KTRACE_SHAPE_TINY:
        return size == KTRACE_TINY_SIZE;
    case KTRACE_SHAPE_NAME:
        return size >= (generation < KTRACE_GEN_2016_09 ? EARLY_NAME_TEXT_AT : KTRACE_TINY_SIZE);
    case KTRACE_SHAPE_OTHER:
        return size >= KTRACE_TINY_SIZE;
    default:
        // For two days in March 2018 these were short.
        return size == KTRACE_QUAD_SIZE ||
               (size == KTRACE_TINY_SIZE &&
                (kind == KTRACE_VCPU_ENTER || kind == KTRACE_VCPU_EXIT));
    }
}

static enum ktrace_kind named_kind(uint32_t flags, size_t size)
{
    // By KTRACE_FLAG_FLOW, _END and _BEGIN, as a number of three bits.
    static const enum ktrace_kind kinds[] = {
        KTRACE_PROBE,   KTRACE_DURATION_BEGIN, KTRACE_DURATION_END, KTRACE_COUNTER,
        KTRACE_UNKNOWN, KTRACE_FLOW_BEGIN,     KTRACE_FLOW_END,     KTRACE_FLOW_STEP,
    };
    const enum ktrace_kind kind = kinds[flags / KTRACE_FLAG_BEGIN];
    const bool needs_payload = flags >= (KTRACE_FLAG_BEGIN | KTRACE_FLAG_END);
    return size == KTRACE_QUAD_SIZE || (size < KTRACE_QUAD_SIZE && !needs_payload) ? kind
                                                                                   : KTRACE_UNKNOWN;
}

// A wrapper is a tag, a zero, and one FXT record. One whose two sizes differ fits loosely.
static struct ktrace_frame frame_wrapper(const uint8_t *bytes, size_t available)
{
    struct ktrace_frame frame = {KTRACE_FIT_LOOSE, KTRACE_WRAPPED_EVENT,
                                 ktrace_tag_size(load_le32(bytes)), 0};
    const uint32_t legacy_group = ktrace_tag_group(load_le32(bytes)) & ~(uint32_t)KTRACE_GROUP_FXT;
    if (frame.size == 0 || (available >= FXT_WORD && load_le32(bytes + 4) != 0) ||
        (legacy_group != 0 && !is_one_group(legacy_group)))
        return (struct ktrace_frame){0};
    if (frame.size < KTRACE_TINY_SIZE || available < KTRACE_TINY_SIZE)
        return frame;
    const uint64_t header = load_le64(bytes + FXT_WORD);
    if (fxt_record_words(header) != frame.size / FXT_WORD - 1)
        return frame;
    frame.fit = KTRACE_FIT_EXACT;
    const uint64_t type = fxt_get(header, FXT_RECORD_TYPE);
    if ((type == FXT_RECORD_EVENT || type == FXT_RECORD_SCHEDULING) &&
        frame.size > KTRACE_TINY_SIZE) {
        // A complete event is logged at its end, which is its last word.
        const bool is_complete =
            type == FXT_RECORD_EVENT && fxt_get(header, FXT_EVENT_TYPE) == FXT_COMPLETE;
        frame.time_at = is_complete ? frame.size - FXT_WORD : KTRACE_TINY_SIZE;
    }
    return frame;
}

static struct ktrace_frame frame_named(uint32_t tag)
{
    const size_t size = ktrace_tag_size(tag);
    const enum ktrace_kind kind = named_kind(ktrace_tag_flags(tag), size);
    const bool is_usual = kind != KTRACE_UNKNOWN && is_one_group(ktrace_tag_group(tag));
    return (struct ktrace_frame){is_usual ? KTRACE_FIT_EXACT : KTRACE_FIT_LOOSE, kind, size, 8};
}

static struct ktrace_frame frame_fixed(const struct ktrace_framer *framer, uint32_t tag,
                                       size_t size)
{
    const enum ktrace_kind kind = framer->kinds[ktrace_tag_number(tag)];
    const uint32_t group = ktrace_tag_group(tag);
    if (ktrace_tag_flags(tag) != 0 || !is_one_group(group) ||
        !has_usual_size(framer->generation, kind, size))
        return (struct ktrace_frame){0};
    const bool is_usual = kind != KTRACE_UNKNOWN && is_usual_group(framer->generation, kind, group);
    if (ktrace_is_name(kind) || ktrace_describe(kind)->shape == KTRACE_SHAPE_HEADER) {
        // With no time to vouch for it, the tag must.
        const bool is_long = framer->generation >= KTRACE_GEN_2016_09 && size > MAX_NAME_SIZE;
        const enum ktrace_fit fit = is_long ? KTRACE_FIT_LOOSE : KTRACE_FIT_EXACT;
        return (struct ktrace_frame){is_usual ? fit : KTRACE_FIT_NONE, kind, size, 0};
    }
    return (struct ktrace_frame){is_usual ? KTRACE_FIT_EXACT : KTRACE_FIT_LOOSE, kind, size, 8};
}

struct ktrace_frame ktrace_frame_at(const struct ktrace_framer *framer, const uint8_t *bytes,
                                    size_t available)
{
    const uint32_t tag = load_le32(bytes);
    const size_t size = ktrace_tag_size(tag);
    const bool is_named = (ktrace_tag_number(tag) & KTRACE_NAMED_BIT) != 0;
    if (framer->generation == KTRACE_GEN_MAGENTA_V1)
        return size == 0 && !is_named ? frame_fixed(framer, tag, KTRACE_QUAD_SIZE)
                                      : (struct ktrace_frame){0};
    if ((ktrace_tag_group(tag) & KTRACE_GROUP_FXT) != 0)
        return frame_wrapper(bytes, available);
    if (tag != 0 && tag <= MAX_PADDING_TAG)
        return (struct ktrace_frame){.fit = KTRACE_FIT_PADDING, .size = size};
    if (size < KTRACE_TINY_SIZE || ktrace_tag_group(tag) == 0)
        return (struct ktrace_frame){0};
    return is_named ? frame_named(tag) : frame_fixed(framer, tag, size);
}

bool ktrace_starts_capture(const uint8_t *bytes, size_t size)
{
    const uint32_t rate_number = 1 << 8;
    if (size < KTRACE_HEADER_SIZE)
        return false;
    const uint32_t tag = load_le32(bytes);
    return (tag == KTRACE_VERSION_1_TAG || tag == KTRACE_VERSION_2_TAG) &&
           load_le32(bytes + KTRACE_VERSION_AT) ==
               (tag == KTRACE_VERSION_1_TAG ? KTRACE_VERSION_1 : KTRACE_VERSION_2) &&
           load_le32(bytes + KTRACE_QUAD_SIZE) == (tag | rate_number);
}

bool ktrace_next_exact(const struct ktrace_framer *framer, const uint8_t *bytes, size_t size,
                       size_t *at, struct ktrace_frame *frame)
{
    // A transfer can drop or add single bytes, so every offset is tried.
    for (const size_t start = *at; *at + KTRACE_TINY_SIZE <= size; ++*at) {
        if (ktrace_tag_group(load_le32(bytes + *at)) == 0)
            continue;
        *frame = ktrace_frame_at(framer, bytes + *at, size - *at);
        if (frame->fit == KTRACE_FIT_EXACT && frame->size <= size - *at &&
            (*at == start || ktrace_has_distinctive_tag(frame)))
            return true;
    }
    return false;
}
