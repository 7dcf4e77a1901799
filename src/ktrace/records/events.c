#include "ktrace/records/events.h"

#include "base/bytes.h"

// clang-format off
#define AT(word) offsetof(struct ktrace_event, word)
#define BITS(name, format, word, shift, bits) {name, KTRACE_AS_##format, 0, AT(word), shift, bits}
#define WORD(name, format, word) BITS(name, format, word, 0, 32)
#define WIDE(name, format, high, low) {name, KTRACE_AS_##format, AT(high), AT(low), 0, 64}
#define CPU(word) {"cpu", KTRACE_AS_CPU, 0, AT(word), 0, 8}
#define NO_FIELDS {0}
#define NO_NUMBER KTRACE_NO_NUMBER
// clang-format on

static const struct ktrace_description DESCRIPTIONS[KTRACE_KINDS] = {
#define KTRACE_EVENT(name, number, shape, group, handler, ...)                                     \
    {#name, number, KTRACE_SHAPE_##shape, KTRACE_GROUP_##group, {__VA_ARGS__}},
#include "ktrace/records/event_table.h"
#undef KTRACE_EVENT
};

const struct ktrace_description *ktrace_describe(enum ktrace_kind kind)
{
    return &DESCRIPTIONS[kind];
}

static uint32_t word_at(const struct ktrace_event *event, size_t offset)
{
    // The reader copies 32 bytes even of a shorter record.
    if (DESCRIPTIONS[event->kind].shape == KTRACE_SHAPE_NAMED &&
        offset >= ktrace_tag_size(event->tag))
        return 0;
    return ktrace_word_at(event, offset);
}

uint64_t ktrace_field_value(const struct ktrace_field *field, const struct ktrace_event *event)
{
    const uint32_t low = word_at(event, field->low_word);
    if (field->bits == 64)
        return join_words(word_at(event, field->high_word), low);
    const uint64_t range = UINT64_C(1) << field->bits;
    const uint64_t value = low >> field->shift & (range - 1);
    return field->format == KTRACE_AS_SIGNED && value >= range / 2 ? value - range : value;
}

bool ktrace_event_cpu(const struct ktrace_event *event, uint8_t *cpu)
{
    const struct ktrace_field *first = &DESCRIPTIONS[event->kind].fields[0];
    if (first->format == KTRACE_AS_CPU) {
        *cpu = (uint8_t)word_at(event, first->low_word);
        return true;
    }
    *cpu = (uint8_t)event->id;
    return ktrace_is_on_cpu(event) && event->kind != KTRACE_UNKNOWN && ktrace_has_time(event);
}

bool ktrace_has_time(const struct ktrace_event *event)
{
    const enum ktrace_shape shape = DESCRIPTIONS[event->kind].shape;
    return shape == KTRACE_SHAPE_QUAD || shape == KTRACE_SHAPE_TINY ||
           shape == KTRACE_SHAPE_NAMED || event->kind == KTRACE_WRAPPED_EVENT ||
           event->kind == KTRACE_UNKNOWN;
}
