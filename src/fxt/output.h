// Collects words and hands them to the callback as little-endian bytes. Two buffers take turns,
// so that a piece stays valid until the next one has been taken. A failed write is remembered,
// and later output is discarded.
#ifndef FXT_OUTPUT_H
#define FXT_OUTPUT_H

#include "base/bytes.h"
#include "base/heap.h"
#include "ktrace2fxt.h"

// The most that one fxt_output_room() provides.
enum {
    FXT_ROOM_WORDS = 64
};

struct fxt_output {
    uint64_t *next;
    uint64_t *limit;
    uint64_t records;
    uint64_t bytes; // handed over so far
    uint64_t *filling;
    uint64_t *resting;
    size_t piece_words;
    ktrace2fxt_write_fn *write;
    void *context;
    bool has_copies; // of an input's records
    bool failed;
};

void fxt_output_init(struct fxt_output *output, struct heap *heap, ktrace2fxt_write_fn *write,
                     void *context);

// For a taker that reads each piece at once, while it is in the cache. Call it before any record.
void fxt_output_use_small_pieces(struct fxt_output *output);

// Hands over one piece; fxt_output_finish() hands over all that is left.
void fxt_output_flush(struct fxt_output *output);
void fxt_output_finish(struct fxt_output *output);

void fxt_output_copy_slow(struct fxt_output *output, const uint8_t *bytes, size_t size);

// Appends bytes that are FXT already; `size` is a whole number of words.
static inline void fxt_output_copy(struct fxt_output *output, const uint8_t *bytes, size_t size)
{
    uint64_t *next = output->next;
    if (!host_is_little_endian() || size > FXT_ROOM_WORDS * sizeof *next || next >= output->limit) {
        fxt_output_copy_slow(output, bytes, size);
        return;
    }
    output->next += size / sizeof *next;
    copy_short((uint8_t *)next, bytes, size);
}

// Where to build the next record.
static inline uint64_t *fxt_output_room(struct fxt_output *output)
{
    if (output->next >= output->limit)
        fxt_output_flush(output);
    return output->next;
}

static inline void fxt_output_commit(struct fxt_output *output, size_t words)
{
    output->next += words;
    output->records++;
}

#endif
