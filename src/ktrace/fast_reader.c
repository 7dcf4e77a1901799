#include "ktrace/fast_reader.h"

#include "base/hints.h"

enum {
    KNOWN_TAGS = 1 << 16,
    ENDING_AT = offsetof(struct ktrace_event, kind),
};

// A switch's tag is kept apart, so that no other record pays for asking whether it is one.
struct ktrace_known_tag {
    uint32_t tag;
    uint32_t switch_tag;
    uint8_t ending[sizeof(struct ktrace_event) - ENDING_AT]; // of each event with this tag
};

// A tag's flags and event number find its place.
static size_t index_of(uint64_t tag)
{
    return (size_t)(tag >> 4 & (KNOWN_TAGS - 1));
}

void ktrace_fast_init(struct ktrace_fast_reader *fast, struct ktrace_window *window,
                      const struct ktrace_timing *timing)
{
    *fast = (struct ktrace_fast_reader){.window = window, .timing = timing};
    fast->known_tags = heap_alloc(window->heap, KNOWN_TAGS, sizeof(struct ktrace_known_tag));
    // An empty entry would match a tag of zeros.
    fast->known_tags[index_of(0)] =
        (struct ktrace_known_tag){.tag = UINT32_MAX, .switch_tag = UINT32_MAX};
}

void ktrace_fast_forget(struct ktrace_fast_reader *fast)
{
    memset(fast->known_tags + 1, 0, (KNOWN_TAGS - 1) * sizeof(struct ktrace_known_tag));
}

void ktrace_fast_learn(struct ktrace_fast_reader *fast, const struct ktrace_event *event)
{
    struct ktrace_known_tag *known = &fast->known_tags[index_of(event->tag)];
    const bool is_switch = event->kind == KTRACE_CONTEXT_SWITCH;
    known->tag = is_switch ? 0 : event->tag;
    known->switch_tag = is_switch ? event->tag : 0;
    memcpy(known->ending, (const char *)event + ENDING_AT, sizeof known->ending);
}

// An event starts as a quad does, so on most hosts its words need no conversion.
static inline void copy_words(struct ktrace_event *event, const uint8_t *record)
{
    _Static_assert(offsetof(struct ktrace_event, offset) == KTRACE_QUAD_SIZE, "no padding");
    if (host_is_little_endian())
        memcpy(event, record, KTRACE_QUAD_SIZE);
    else
        *event = (struct ktrace_event){
            .tag = load_le32(record),
            .id = load_le32(record + 4),
            .ticks = load_le64(record + 8),
            .a = load_le32(record + 16),
            .b = load_le32(record + 20),
            .c = load_le32(record + 24),
            .d = load_le32(record + 28),
        };
}

NEVER_INLINE size_t ktrace_fast_read(struct ktrace_fast_reader *fast, const uint8_t *bytes,
                                     size_t size, uint64_t offset)
{
    size_t room = 0;
    struct ktrace_event *const first = ktrace_window_room(fast->window, &room);
    // Each record is copied as 32 bytes, whatever its size.
    const struct ktrace_event *const end = first + min_size(room, size / KTRACE_QUAD_SIZE);
    const struct ktrace_known_tag *known_tags = fast->known_tags;
    const uint64_t too_late = fast->timing->low + fast->timing->span;
    uint64_t previous = fast->timing->low;
    struct ktrace_event *event = first;
    const uint8_t *record = bytes;
    for (; event != end && load_le64(record + 8) >= previous; event++) {
        const uint32_t tag = load_le32(record);
        const struct ktrace_known_tag *known = &known_tags[index_of(tag)];
        copy_words(event, record);
        previous = event->ticks;
        if (previous >= too_late)
            break;
        if (known->tag != tag) {
            if (known->switch_tag != tag || ktrace_breaks_chain(&fast->chains, event))
                break;
            ktrace_extend_chain(&fast->chains, event);
        }
        event->offset = offset;
        memcpy((char *)event + ENDING_AT, known->ending, sizeof known->ending);
        record += ktrace_tag_size(tag);
        offset += ktrace_tag_size(tag);
    }
    first->in_order = (uint16_t)(event - first);
    fast->window->added += first->in_order;
    return (size_t)(record - bytes);
}
