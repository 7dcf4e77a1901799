// Most of a kernel's records are bare: a header, a time and a thread. Sorting costs by the byte, so
// such a record travels as its time and two places in these tables.
#ifndef STAGES_REPAIR_PACKING_H
#define STAGES_REPAIR_PACKING_H

#include "fxt/record.h"

enum {
    PACKING_HEADER_BITS = 12,
    PACKING_THREAD_BITS = 13,
    PACKING_THREAD_AT = 2 * FXT_WORD,
    PACKING_THREAD_BYTES = 2 * FXT_WORD,
};

// Starts as all zeros. A place belongs for good to the first that takes it.
struct packing {
    uint64_t headers[1 << PACKING_HEADER_BITS];
    uint8_t threads[1 << PACKING_THREAD_BITS][PACKING_THREAD_BYTES];
    bool has_thread[1 << PACKING_THREAD_BITS];
    uint8_t unpacked[FXT_BARE_BYTES];
};

struct packed_places {
    uint16_t header;
    uint16_t thread;
};

static inline struct packed_places packing_places_of(const uint8_t *bytes)
{
    const uint64_t tid = load_le64(bytes + PACKING_THREAD_AT + FXT_WORD);
    return (struct packed_places){(uint16_t)cache_slot(load_le64(bytes), PACKING_HEADER_BITS),
                                  (uint16_t)(tid % (1 << PACKING_THREAD_BITS))};
}

// For any FXT_BARE_BYTES. If the tables hold their header and thread, they are a sound bare event.
static inline bool packing_holds(const struct packing *packing, const uint8_t *bytes,
                                 struct packed_places at)
{
    return load_le64(bytes) != 0 && packing->headers[at.header] == load_le64(bytes) &&
           packing->has_thread[at.thread] &&
           memcmp(packing->threads[at.thread], bytes + PACKING_THREAD_AT, PACKING_THREAD_BYTES) ==
               0;
}

// For a sound bare event. Returns false if another has one of its places.
static inline bool packing_take(struct packing *packing, const uint8_t *bytes,
                                struct packed_places at)
{
    if (packing->headers[at.header] == 0)
        packing->headers[at.header] = load_le64(bytes);
    if (!packing->has_thread[at.thread]) {
        memcpy(packing->threads[at.thread], bytes + PACKING_THREAD_AT, PACKING_THREAD_BYTES);
        packing->has_thread[at.thread] = true;
    }
    return packing_holds(packing, bytes, at);
}

// Valid until the next call.
static inline const uint8_t *packing_unpack(struct packing *packing, struct packed_places at,
                                            uint64_t ticks)
{
    store_le64(packing->unpacked, packing->headers[at.header]);
    store_le64(packing->unpacked + FXT_WORD, ticks);
    memcpy(packing->unpacked + PACKING_THREAD_AT, packing->threads[at.thread],
           PACKING_THREAD_BYTES);
    return packing->unpacked;
}

#endif
