// A timeline's unit: one FXT event or scheduling record, cut down to 32 bytes so that millions can
// quickly be put in time order.
#ifndef TIMELINE_TIMELINE_EVENT_H
#define TIMELINE_TIMELINE_EVENT_H

#include <stdint.h>

enum timeline_event_type {
    EVENT_SPAN, // an instant or a complete slice
    EVENT_BEGIN,
    EVENT_END,
    EVENT_ASYNC_BEGIN,
    EVENT_ASYNC_INSTANT,
    EVENT_ASYNC_END,
    EVENT_FLOW_BEGIN,
    EVENT_FLOW_STEP,
    EVENT_FLOW_END,
    EVENT_SWITCH,
    EVENT_WAKEUP,
};

// The converter's boolean arguments that say how far an event can be trusted.
enum mark {
    MARK_UNFINISHED = 1 << 0,
    MARK_BEGAN_BEFORE_TRACE = 1 << 1,
    MARK_CONTINUED = 1 << 2,
    MARK_CLIPPED = 1 << 3,
    MARK_INFERRED = 1 << 4,
    // These two stand for a wait's `reason`.
    MARK_FOR_MUTEX = 1 << 5,
    MARK_FOR_READ_LOCK = 1 << 6,
};

enum {
    EVENT_LABEL_BITS = 20
};

// In place of a track, in a switch.
#define IDLE_TRACK UINT32_MAX

struct timeline_event {
    uint64_t ns;
    union {
        uint64_t end_ns;
        uint64_t id; // of a flow or an async span
        struct {
            uint32_t incoming; // of a wakeup: the waker
            uint16_t cpu;
            uint8_t state;
        };
    };
    uint32_t word;   // where its record starts in the file
    uint32_t track;  // of a switch: the outgoing one
    uint32_t detail; // a message's size, a lock's number, or 1 more than a loss's CPU
    unsigned label : EVENT_LABEL_BITS;
    unsigned type : 4;  // enum timeline_event_type
    unsigned marks : 8; // enum mark
};

static inline uint64_t timeline_event_offset(const struct timeline_event *event)
{
    return (uint64_t)event->word * sizeof(uint64_t);
}

#endif
