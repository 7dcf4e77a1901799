// The one framer of FXT. It takes a stream in pieces of any size, and hands each record to a sink,
// decoded. Records of unknown types are handed over too. A very large record's payload follows it
// in pieces, so memory does not depend on it.
#ifndef FXT_READER_H
#define FXT_READER_H

#include "fxt/decoder.h"
#include "fxt/output.h"

enum fxt_ending {
    FXT_ENDING_WHOLE,
    FXT_ENDING_ZERO_TAIL,
    FXT_ENDING_CUT,       // inside a record
    FXT_ENDING_CUT_LARGE, // inside one that has been handed over
    FXT_ENDING_ZERO_SIZE, // at a record of no words, past which nothing can be framed
};

// From the first event or scheduling record to the last, of those that Perfetto takes.
struct fxt_extent {
    uint64_t first_ns; // above `last_ns` if there is none
    uint64_t last_ns;
    uint64_t ticks_per_second; // of the first
    uint32_t cpus;
};

#define FXT_NO_EXTENT ((struct fxt_extent){UINT64_MAX, 0, NS_PER_SECOND, 0})

// Lets a sink take the bare events after one that it has just had, undecoded. `skim` returns how
// many it took of the `most` that can follow in memory. It may be NULL.
struct fxt_skimmer {
    size_t (*skim)(void *context, const struct fxt_record *event, size_t most);
    void *context;
};

struct fxt_reader {
    struct fxt_decoder decoder;
    uint8_t *carry; // what a piece ended in the middle of
    size_t carried;
    uint64_t offset;
    struct fxt_sink sink;
    struct fxt_skimmer skimmer;
    uint64_t payload_left;

    // Complete when the sink is finished.

    uint64_t records;
    enum fxt_ending ending;
    uint64_t ending_offset; // of the record at fault
    uint64_t tail_bytes;    // that were not handed over
};

void fxt_reader_init(struct fxt_reader *reader, struct heap *heap, struct fxt_sink sink);
void fxt_reader_feed(struct fxt_reader *reader, const uint8_t *bytes, size_t size);

// The same, for a caller that has the reader as its context.
void fxt_reader_take(void *reader, const uint8_t *bytes, size_t size);

// Makes an output whose records go to the reader, by the next fxt_output_finish() at the latest.
void fxt_reader_attach(struct fxt_reader *reader, struct fxt_output *output, struct heap *heap);

// Hands over the last records. The caller then finishes the sink.
void fxt_reader_end(struct fxt_reader *reader);

// The size of the record that starts the bytes, or 0 if they do not hold a whole one.
static inline size_t fxt_whole_record_size(const uint8_t *bytes, size_t size)
{
    const uint64_t words = size >= FXT_WORD ? fxt_record_words(load_le64(bytes)) : 0;
    return words <= size / FXT_WORD ? (size_t)words * FXT_WORD : 0;
}

static inline void fxt_extent_join(struct fxt_extent *extent, const struct fxt_extent *other)
{
    if (other->first_ns < extent->first_ns) {
        extent->first_ns = other->first_ns;
        extent->ticks_per_second = other->ticks_per_second;
    }
    extent->last_ns = max_u64(extent->last_ns, other->last_ns);
    extent->cpus = other->cpus > extent->cpus ? other->cpus : extent->cpus;
}

static inline void fxt_extent_add(struct fxt_extent *extent, const struct fxt_record *record)
{
    if (fxt_record_is_timed(record) && fxt_record_is_usable(record) &&
        fxt_record_has_valid_times(record))
        fxt_extent_join(
            extent, &(struct fxt_extent){record->ns, record->end_ns, record->ticks_per_second,
                                         record->kind != FXT_KIND_EVENT ? record->cpu + 1U : 0});
}

static inline uint64_t fxt_extent_duration(const struct fxt_extent *extent)
{
    return subtract_saturating(extent->last_ns, extent->first_ns);
}

#endif
