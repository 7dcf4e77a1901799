// Remembers pieces of printed text, as a trace has the same threads and names over and over.
//
//     if (!memo_recall(memo, out, key)) {
//         ...print what the key alone decides...
//         memo_keep(memo, out);
//     }
#ifndef ANALYSIS_DUMP_MEMO_H
#define ANALYSIS_DUMP_MEMO_H

#include "base/map.h"
#include "base/printer.h"

enum {
    MEMO_BITS = 9,
    MEMO_MAX_TEXT = 100, // a longer piece is printed afresh each time
};

struct memo_key {
    uint64_t a, b, c;
};

struct memo_slot {
    struct memo_key key;
    uint32_t length; // 0 if it holds nothing
    char text[MEMO_MAX_TEXT];
};

// Starts as all zeros.
struct memo {
    struct memo_slot slots[1 << MEMO_BITS];
    struct memo_slot *missed;
    uint64_t missed_at; // a position of the printer
};

// Prints the key's text and returns true, if that is known.
static inline bool memo_recall(struct memo *memo, struct printer *out, struct memo_key key)
{
    struct memo_slot *slot =
        &memo->slots[cache_slot(key.a + (key.b << 20) + (key.c << 40), MEMO_BITS)];
    if (slot->key.a == key.a && slot->key.b == key.b && slot->key.c == key.c && slot->length > 0) {
        print_bytes(out, slot->text, slot->length);
        return true;
    }
    slot->key = key;
    slot->length = 0;
    memo->missed = slot;
    memo->missed_at = printer_position(out);
    return false;
}

static inline void memo_keep(struct memo *memo, const struct printer *out)
{
    const uint64_t length = printer_position(out) - memo->missed_at;
    if (length > MEMO_MAX_TEXT || length > out->used)
        return;
    memcpy(memo->missed->text, out->buffer + out->used - length, (size_t)length);
    memo->missed->length = (uint32_t)length;
}

#endif
