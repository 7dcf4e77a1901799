// A timeline's unit: one FXT event or scheduling record, cut down to 32 bytes so that millions fit
// in memory and can be put in time order.
#ifndef INSPECT_MOMENT_H
#define INSPECT_MOMENT_H

#include "base/heap.h"

#include <stdint.h>

enum moment_type {
    MOMENT_SPAN, // an instant or a complete slice
    MOMENT_BEGIN,
    MOMENT_END,
    MOMENT_FLOW_BEGIN,
    MOMENT_FLOW_STEP,
    MOMENT_FLOW_END,
    MOMENT_SWITCH,
    MOMENT_WAKEUP,
};

// The converter's boolean arguments that say how far an event can be trusted.
enum mark {
    MARK_UNFINISHED = 1 << 0,
    MARK_BEGAN_BEFORE_TRACE = 1 << 1,
    MARK_CONTINUED = 1 << 2,
    MARK_CLIPPED = 1 << 3,
    MARK_INFERRED = 1 << 4,
};

enum {
    MOMENT_LABEL_BITS = 20
};

// In place of a track, in a switch.
#define IDLE_TRACK UINT32_MAX

struct moment {
    uint64_t ns;
    union {
        uint64_t end_ns;
        uint64_t flow_id;
        struct {
            uint32_t incoming;
            uint16_t cpu;
            uint8_t state;
        };
    };
    uint32_t word;   // where its record starts in the file
    uint32_t track;  // of a switch: the outgoing one
    uint32_t detail; // a message's size, or a lock's number
    unsigned label : MOMENT_LABEL_BITS;
    unsigned type : 4;  // enum moment_type
    unsigned marks : 8; // enum mark
};

static inline uint64_t moment_offset(const struct moment *moment)
{
    return (uint64_t)moment->word * sizeof(uint64_t);
}

// Sorts by time; ties keep their order. Nearly sorted input costs little time and spare memory.
void moments_sort(struct moment *moments, size_t count, struct heap *heap);

#endif
